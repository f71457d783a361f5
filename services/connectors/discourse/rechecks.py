"""Finishes later what a delivery had to leave open, mostly because the forum didn't answer.

Each recheck is a note, so it survives a restart. One that fails again waits twice as long.
"""

import logging
from datetime import datetime, timedelta

from askwho.services.connectors.core.note_cache import NoteCache
from askwho.services.connectors.discourse import groups, merges, people, topics
from askwho.services.connectors.discourse.categories import check_category
from askwho.services.connectors.discourse.context import FIRST_RECHECK, ForumContext
from askwho.services.connectors.discourse.notes import RECHECKS, Recheck
from askwho.shared.contracts.events import NOBODY
from askwho.shared.errors import InvalidEventError

log = logging.getLogger(__name__)

_LONGEST_WAIT = timedelta(minutes=10)


def pending(notes: NoteCache) -> dict[str, datetime]:
    """When each recheck is due, by its key."""
    return {key: recheck.due_at for key, recheck in notes.find(RECHECKS, Recheck).items()}


def run(context: ForumContext, key: str) -> None:
    recheck = context.notes.get(RECHECKS + key, Recheck)
    if recheck is None:
        return
    if recheck.due_at > context.now:  # Another gateway has tried it meanwhile.
        context.rechecks[key] = recheck.due_at
        return
    context.notes.delete(RECHECKS + key)
    try:
        _check(context, *key.split("/", 1))
    except (InvalidEventError, OverflowError) as error:
        log.warning("can't use the forum's answer for a recheck: %s", error)
    if key in context.rechecks:
        wait = min(FIRST_RECHECK * 2 ** min(recheck.attempts, 10), _LONGEST_WAIT)
        context.rechecks[key] = max(context.rechecks[key], context.now + wait)
        context.notes.put(RECHECKS + key, Recheck(context.rechecks[key], recheck.attempts + 1))


def _check(context: ForumContext, kind: str, subject: str) -> None:
    match kind:
        case "topic":
            topics.check_topic(context, int(subject))
        case "move":
            topics.check_move(context, *map(int, subject.split("/")))
        case "placement":
            _check_placement(context, int(subject))
        case "category":
            check_category(context, int(subject))
        case "person":
            people.check_person(context, int(subject))
        case "suspension":
            people.end_suspension(context, int(subject))
        case "merge" if not merges.finish_merge(context, int(subject)):
            context.recheck("merge", subject)
        case "group" if subject:
            groups.read_members_once(context, subject)
        case "group":
            groups.learn_all_groups(context)


def _check_placement(context: ForumContext, topic_id: int) -> None:
    """A topic whose category isn't known may be in one that has lost readers."""
    found, failed = context.ask(lambda forum: forum.topic(topic_id), "placement", topic_id)
    if found:
        topics.take_topic(context, found)
    elif context.forum and not failed and context.journal.thread(str(topic_id)).is_public:
        context.emit_audience(topic_id, NOBODY, topics.next_version(context, topic_id))
