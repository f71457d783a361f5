"""Handles `user_destroyed`, which Discourse sends for a merged account as for a deleted one.

A merge first gives every post to the surviving account. The `post_edited` webhooks for that may
come later or never, so the posts are handed over here, before the old account is erased.
"""

import re
from datetime import UTC, datetime
from typing import Any

from askwho.services.connectors.core.building import version_after
from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.payloads import DiscourseUser

PostId = tuple[str, str | None]
"""The id of a post's question, and its own if it is an answer."""

_TOPICS_TO_CHECK = 5


def user_destroyed(context: ForumContext, user: DiscourseUser) -> None:
    # `UserMerger` gives the old account an address of this form just before deleting it.
    placeholder = re.escape(user.username or "") + r"_[0-9a-f]+@no-email\.invalid"
    is_merge = bool(re.fullmatch(placeholder, user.email or "", re.IGNORECASE))
    if not finish_merge(context, user.id, is_merge):
        context.emit_user(user.id, suspended=True, accounts={"discourse": ""})
        context.recheck("merge", user.id)


def finish_merge(context: ForumContext, user_id: int, is_merge: bool = True) -> bool:
    """Hand over a person's posts and erase them. False if a merge's survivor isn't known yet."""
    source = str(user_id)
    owners = {post: _owner(context, post) for post in context.journal.posts_of(source)}
    own = [post for post, owner in owners.items() if owner == source]
    new_owners = [owner for owner in owners.values() if owner not in (None, source)]
    checked = _owners_on_forum(context, own, source)
    handed = {post: owner for post, owner in checked.items() if owner and owner != source}
    # A deleted account's posts go with it. Those of a merged one all have the same new owner.
    if is_merge or (len(handed) == len(checked) and len(set(handed.values())) == 1):
        survivor = next(iter(handed.values() or new_owners), None)
    else:
        survivor = new_owners[0] if new_owners and set(owners.values()) == {new_owners[0]} else None
    if is_merge and survivor is None and own:
        return False
    for post in own:
        if owner := handed.get(post, survivor):
            _hand_over(context, post, owner)
    if survivor:
        _carry_settings(context, source, survivor)
    context.emit(context.translate.event("erase", context.now, user_id=user_id))
    context.cancel_recheck("merge", user_id)
    return True


def _owners_on_forum(
    context: ForumContext, posts: list[PostId], source: str
) -> dict[PostId, str | None]:
    """The owners of the posts in a few of these topics. A post that is gone has none."""
    owners: dict[PostId, str | None] = {}
    topic_ids = list(dict.fromkeys(question_id for question_id, _ in posts))
    for topic_id in list(filter(str.isdecimal, topic_ids))[:_TOPICS_TO_CHECK]:
        wanted = [post for post in posts if post[0] == topic_id]
        owners |= _owners_in_topic(context, int(topic_id), wanted, source)
    return owners


def _owners_in_topic(
    context: ForumContext, topic_id: int, wanted: list[PostId], source: str
) -> dict[PostId, str | None]:
    found, _ = context.ask(lambda forum: forum.topic(topic_id), "merge", source)
    if found is None or found.topic.is_gone:
        return {}
    stream = found.topic.post_stream
    unread = {str(i) for i in stream.stream} - {str(post.id) for post in stream.posts}
    ids = [int(answer_id) for _, answer_id in wanted if answer_id and answer_id in unread]
    more, _ = context.ask(lambda forum: forum.posts(topic_id, ids), "merge", source)
    owners = {
        None if post.post_number == 1 else str(post.id): str(post.user_id)
        for post in [*stream.posts, *(more or ())]
        if post.user_id is not None and not post.is_removed
    }
    return {post: owners.get(post[1]) for post in wanted}


def _owner(context: ForumContext, post: PostId) -> str | None:
    question_id, answer_id = post
    thread = context.journal.thread(question_id)
    held = thread.answers.get(answer_id) if answer_id else thread.question
    return held.user_id if held and not thread.deleted else None


def _hand_over(context: ForumContext, post: PostId, owner: str) -> None:
    question_id, answer_id = post
    known = context.journal.version(question_id, answer_id)
    # Just after the stored version, so that the forum's own edit, if it comes, is still news.
    version = version_after(known, known) if known else context.now
    edit = {"question_id": question_id, "answer_id": answer_id, "user_id": owner}
    kind = "answer" if answer_id else "question"
    context.emit(context.translate.event(kind, context.now, updated_at=version, **edit))


def _carry_settings(context: ForumContext, source: str, survivor: str) -> None:
    """Both accounts are one person, so whichever asked for fewer invitations counts."""
    old, new = context.journal.member(source), context.journal.member(survivor)
    settings: dict[str, Any] = {}
    if old.opted_out:
        settings["opted_out"] = True
    if old.away_until > max(new.away_until, context.now.timestamp()):
        settings["away_until"] = datetime.fromtimestamp(old.away_until, UTC)
    if old.daily_limit is not None and (
        new.daily_limit is None or old.daily_limit < new.daily_limit
    ):
        settings["daily_limit"] = old.daily_limit
    if settings:
        context.emit_user(survivor, None, **settings)
    if old.groups and context.forum:
        # The survivor gets the old account's groups, with no webhook.
        context.recheck("person", survivor)
