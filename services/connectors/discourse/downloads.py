"""A topic as the API gave it, and how its replies differ from what was known before.

Discourse doesn't list what was deleted, recovered, moved or unliked, so that is found by comparing
with the previous download and with the journal.
"""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.notes import DELETIONS, DeletionNote
from askwho.services.connectors.discourse.payloads import DiscoursePost, PostStream, TopicView
from askwho.shared.contracts.events import NOBODY, seconds
from askwho.shared.state.threads import Audience, Thread

MAX_LIKES = 10_000


class Download(Struct):
    """The crawl's cache stores these, so a new field needs a default."""

    topic: TopicView
    audience: Audience
    at: datetime
    is_gone: bool = False
    has_text: bool = True
    deleted_posts: frozenset[int] = frozenset()
    rejudged_posts: frozenset[int] = frozenset()
    """Replies that became the solution, or stopped being it."""
    revised_posts: dict[int, datetime] = {}
    """Replies whose topic or owner changed, which may not have changed their `updated_at`."""
    moved_posts: frozenset[int] = frozenset()
    """Replies that the journal has in another topic."""
    restored_posts: dict[int, datetime] = {}
    most_likes: dict[int, int] = {}
    """The highest count of each reply whose likes must be counted again."""
    follows_category: bool = True
    """False if visitors are refused it though its category is public."""

    @property
    def answers(self) -> list[DiscoursePost]:
        return [post for post in self.topic.post_stream.posts if post.is_answer]

    @property
    def has_changes(self) -> bool:
        changes = (self.deleted_posts, self.rejudged_posts, self.revised_posts, self.restored_posts)
        return any(changes) or bool(self.most_likes)


def without_text(download: Download) -> Download:
    """Ids, times and counts alone: enough to tell what a later download changes."""
    stream = download.topic.post_stream
    blank = dict.fromkeys(("cooked", "raw", "username", "topic_title"))
    posts = [replace(post, **blank) for post in stream.posts]
    topic = replace(
        download.topic, title="", tags=None, post_stream=PostStream(posts, stream.stream)
    )
    return replace(download, topic=topic, has_text=False)


def gone(before: Download, at: datetime) -> Download:
    """A topic that was deleted or moved out of sight."""
    topic = replace(without_text(before).topic, post_stream=PostStream([]))
    deleted = before.deleted_posts | {post.id for post in before.answers}
    return Download(topic, NOBODY, at, is_gone=True, deleted_posts=deleted)


def compare_with_previous(download: Download, before: Download) -> None:
    """Add what changed since an earlier download to the changes that it had."""
    answers = {post.id: post for post in download.answers}
    download.deleted_posts = before.deleted_posts.difference(answers)
    download.rejudged_posts = before.rejudged_posts
    download.revised_posts = dict(before.revised_posts)
    download.most_likes = dict(before.most_likes)
    recovered = dict.fromkeys(before.deleted_posts.intersection(answers), download.at)
    download.restored_posts = before.restored_posts | recovered
    for old in before.answers:
        new = answers.get(old.id)
        if new is None:
            if _is_absent(download, old.id):
                download.deleted_posts |= {old.id}
            continue
        if bool(new.accepted_answer) != bool(old.accepted_answer):
            download.rejudged_posts |= {old.id}
        if new.user_id != old.user_id and new.version <= old.version:
            download.revised_posts[old.id] = download.at
        if new.likes < old.likes:
            download.most_likes[old.id] = max(old.likes, download.most_likes.get(old.id, 0))


def compare_with_journal(context: ForumContext, download: Download) -> set[int]:
    """Add what the journal has wrong to a download's changes. Returns the answers that it lacks."""
    journal, question_id = context.journal, str(download.topic.id)
    thread = journal.thread(question_id)
    answers = [post for post in download.answers if not context.is_erased(post.user_id)]
    if thread.deleted:
        return set()
    lacking = {post.id for post in answers if _compare_answer(context, download, thread, post)}
    for answer_id, held in thread.answers.items():
        is_older = held.at < download.at.timestamp()
        if answer_id.isdecimal() and is_older and _is_absent(download, int(answer_id)):
            download.deleted_posts |= {int(answer_id)}
    if thread.accepted not in {str(post.id) for post in answers if post.accepted_answer}:
        download.rejudged_posts |= {
            post.id
            for post in answers
            if str(post.id) in thread.answers
            and (post.accepted_answer or str(post.id) == thread.accepted)
        }
    return lacking


def _compare_answer(
    context: ForumContext, download: Download, thread: Thread, post: DiscoursePost
) -> bool:
    """Returns whether the topic's `thread` lacks this answer, its text or its owner."""
    journal, answer_id = context.journal, str(post.id)
    held = thread.answers.get(answer_id)
    place = str(post.topic_id) if held else journal.question_of(answer_id)
    home = thread if held or place is None else journal.thread(place)
    if answer_id not in home.answers:
        if context.notes.get(f"{DELETIONS}{post.id}", DeletionNote):
            download.restored_posts[post.id] = download.at
        elif place:
            return False  # The operator deleted it.
    if place and (score := home.scores.get(answer_id, 0)) != min(post.likes, MAX_LIKES):
        download.most_likes[post.id] = max(score, download.most_likes.get(post.id, 0))
    if held and (post.user_id is None or held.user_id == str(post.user_id)):
        is_empty = download.has_text and not (post.cooked or post.raw)
        if held.body or is_empty:
            return False
    if place and seconds(post.version) <= seconds(journal.version(place, answer_id)):
        download.revised_posts[post.id] = download.at
    if place and not held:
        download.moved_posts |= {post.id}
    return True


def _is_absent(download: Download, post_id: int) -> bool:
    stream = download.topic.post_stream
    if post := next((post for post in stream.posts if post.id == post_id), None):
        return not post.is_answer
    # A topic of over 10,000 posts comes without the list of their ids.
    return bool(stream.stream) and post_id not in stream.stream
