"""Turns Discourse's user and membership webhooks into `user` events.

These carry no time, and a retry can arrive hours after a later change. So one that contradicts an
earlier webhook is checked with the forum, and failing that, the more private state stays.
"""

from datetime import datetime

from msgspec import UNSET

from askwho.services.connectors.core.usernames import Username, digest
from askwho.services.connectors.discourse.context import ForumContext, Reply
from askwho.services.connectors.discourse.groups import (
    known_groups,
    learn_all_groups,
    learn_group,
    set_membership,
)
from askwho.services.connectors.discourse.notes import PEOPLE, Membership, PersonNote, is_recent
from askwho.services.connectors.discourse.payloads import DiscourseUser, Group, GroupUser, is_robot

_FROM_FORUM = "look-up"


def user_changed(context: ForumContext, name: str, user: DiscourseUser) -> None:
    """Handle a webhook that holds a person's record."""
    if context.is_erased(user.id):
        return
    update = _Update(context, name, user)
    if update.is_disputed():
        current, failed = _look_up(context, user.id, user.username)
        if current and name == "user_suspended" and not update.may_be_unsuspended():
            # Nothing says that this suspension has been lifted since.
            current.suspended_till = current.suspended_till or user.suspended_till or context.now
        update = _Update(context, _FROM_FORUM, current) if current else update
        update.forum_failed = failed
    update.apply()


def check_person(context: ForumContext, user_id: int) -> bool:
    """Take a person's record from the forum. Returns whether it gave one."""
    current, _ = _look_up(context, user_id, context.journal.member(str(user_id)).name)
    if current and not context.is_erased(user_id):
        _Update(context, _FROM_FORUM, current).apply()
    return current is not None


def end_suspension(context: ForumContext, user_id: int) -> None:
    """Discourse sends no webhook when a suspension runs out."""
    note = _note(context, user_id)
    if note.suspended_until and note.suspended_until <= context.now:
        set_suspended(context, user_id, False, context.now)


def check_suspensions(context: ForumContext) -> None:
    """End the suspensions that webhooks told of and the forum's records no longer show."""
    for user_id, note in context.notes.find(PEOPLE, PersonNote).items():
        if note.suspended_until:
            current, _ = _look_up(context, int(user_id), context.journal.member(user_id).name)
            if current and not (current.suspended_till or current.silenced_till):
                set_suspended(context, int(user_id), False, context.now)


def set_suspended(
    context: ForumContext,
    user_id: int,
    suspended: bool,
    at: datetime,
    until: datetime | None = None,
    is_silenced: bool = False,
) -> None:
    note = _note(context, user_id)
    note.suspended_at, note.suspended_until = (at, until) if suspended else (None, None)
    note.is_silenced = is_silenced
    note.unsuspended_at = note.unsuspended_at if suspended else at
    context.notes.put(f"{PEOPLE}{user_id}", note)
    context.emit_user(user_id, at, suspended=suspended)
    if suspended and until and until > context.now:
        context.recheck("suspension", user_id, until)


def membership_changed(context: ForumContext, change: GroupUser, is_member: bool) -> None:
    """Handle `user_added_to_group` or `user_removed_from_group`."""
    user_id, key = str(change.user_id), str(change.group_id)
    if context.journal.is_erased(user_id):
        return
    known = _note(context, change.user_id).groups.get(key)
    if known and _order(change, known) < 0:
        return  # A webhook has told of a later membership.
    if known and not known.is_member and is_member and _order(change, known) == 0:
        check_person(context, change.user_id)
        return
    if key not in known_groups(context):
        learn_all_groups(context)
    set_membership(context, user_id, key, is_member, change)
    groups = known_groups(context)
    if key in groups:
        field = "add_groups" if is_member else "remove_groups"
        context.emit_user(user_id, None, **{field: [groups[key].label]})
    elif not check_person(context, change.user_id) and not is_member:
        # It may be any of their groups whose id isn't known.
        others = {note.label for note in groups.values()} if change.group_id is not None else set()
        if left := [g for g in context.journal.member(user_id).groups if g not in others]:
            context.emit_user(user_id, remove_groups=left)


def _order(change: GroupUser, known: Membership) -> int:
    """1 if the webhook is of a later membership than the known one, -1 if earlier, or else 0."""
    if change.id and known.number and change.id != known.number:
        return 1 if change.id > known.number else -1
    if change.created_at and known.since and change.created_at != known.since:
        return 1 if change.created_at > known.since else -1
    return int(bool(change.created_at and not known.since and change.created_at > known.at))


class _Update:
    """One record of a person, compared with what earlier ones said."""

    def __init__(self, context: ForumContext, name: str, user: DiscourseUser) -> None:
        self.forum_failed = False
        self._context = context
        self._name = name
        self._user = user
        self._is_current = name == _FROM_FORUM
        self._note = _note(context, user.id)
        self._listed = {_key(group): group for group in user.groups or ()}
        self._until = max(filter(None, (user.suspended_till, user.silenced_till)), default=None)
        self._is_suspended = name == "user_suspended" or bool(
            user.silenced_till if name == "user_unsuspended" else self._until
        )

    def is_disputed(self) -> bool:
        if self._is_suspended:
            suspension = self._note.suspended_at is None and self.may_be_unsuspended()
        else:
            suspension = self._note.suspended_at is not None
        return bool(suspension or self._rejoined() or self._missing() or self._is_renamed())

    def may_be_unsuspended(self) -> bool:
        return is_recent(self._note.unsuspended_at, self._context.now)

    def apply(self) -> None:
        context, user = self._context, self._user
        if user.username and (not self._is_renamed() or self._rename_holds()):
            context.emit(*context.usernames.record(str(user.id), user.username, context.now))
        if is_robot(user.id):
            context.emit_user(user.id, bot=True)
        if user.groups is not None:
            self._apply_groups()
        if self._is_suspended:
            is_silenced = user.silenced_till is not None
            set_suspended(context, user.id, True, context.now, self._until, is_silenced)
        elif self._lifts_suspension():
            set_suspended(context, user.id, False, context.now)

    def _apply_groups(self) -> None:
        context, user_id, known = self._context, str(self._user.id), self._note.groups
        labels = {k: learn_group(context, g, self._is_current) for k, g in self._listed.items()}
        for key in () if self._is_current else self._rejoined():
            del labels[key]
        groups = known_groups(context)
        for key in self._missing():
            if not self._predates(known[key]):
                set_membership(context, user_id, key, False)
            elif key in groups:
                labels[key] = groups[key].label
        for key in labels:
            if key not in known or not known[key].is_member:
                set_membership(context, user_id, key, True)
        context.emit_user(self._user.id, groups=list(labels.values()))

    def _rejoined(self) -> list[str]:
        """The groups that it lists, though they left them and it may be from before that."""
        return [
            key
            for key, known in self._note.groups.items()
            if key in self._listed
            and not known.is_member
            and not self._user.was_seen_after(known.at)
        ]

    def _missing(self) -> list[str]:
        """The groups that they are in, and that it doesn't list."""
        known = self._note.groups if self._user.groups is not None else {}
        return [key for key, each in known.items() if each.is_member and key not in self._listed]

    def _predates(self, joined: Membership) -> bool:
        """Whether it seems to be from before a webhook added them to a group."""
        if self._is_current or joined.since is None or self._user.last_seen_at is UNSET:
            return False
        recent = is_recent(joined.at, self._context.now)
        return recent and not self._user.was_seen_after(joined.since)

    def _is_renamed(self) -> bool:
        """Whether they were last seen with another username, or someone else with this one."""
        known, username = self._context.usernames.of(str(self._user.id)), self._user.username
        return bool(username and (self._rival() or (known and known.current != digest(username))))

    def _rival(self) -> Username | None:
        """The usernames of someone else who holds this one."""
        usernames = self._context.usernames
        holder = usernames.holder(self._user.username or "")
        return usernames.of(holder) if holder and holder != str(self._user.id) else None

    def _rename_holds(self) -> bool:
        usernames, user = self._context.usernames, self._user
        known, rival, mark = usernames.of(str(user.id)), self._rival(), digest(user.username or "")
        if self._is_current:
            return True
        if rival and not user.was_seen_after(rival.seen_at):
            # It may be from before the other person took the name.
            had_it = known is not None and mark in (known.current, *known.former)
            return not had_it and self._name in ("user_created", "user_updated")
        if known and user.was_seen_after(known.seen_at):
            return True
        if known is None:
            return self._name in ("user_created", "user_updated")
        # Only `user_updated` tells of a rename, and one to a former name may be a retry.
        is_retry = mark in known.former and is_recent(known.since, self._context.now)
        return not is_retry and (
            self._name == "user_updated" or not is_recent(known.since, self._context.now)
        )

    def _lifts_suspension(self) -> bool:
        """Only the forum's own suspension is lifted, so that an operator's stays."""
        note, now = self._note, self._context.now
        is_named = self._name == "user_unsuspended"
        if note.suspended_at is None:
            return is_named
        has_run_out = note.suspended_until and note.suspended_at < note.suspended_until <= now
        if self._is_current or has_run_out or self._user.was_seen_after(note.suspended_at):
            return True
        return is_named and not self.forum_failed and not self.may_be_unsuspended()


def _look_up(context: ForumContext, user_id: int, username: str | None) -> Reply[DiscourseUser]:
    return context.ask(lambda forum: forum.user(user_id, username), "person", user_id)


def _note(context: ForumContext, user_id: int) -> PersonNote:
    return context.notes.get(f"{PEOPLE}{user_id}", PersonNote) or PersonNote()


def _key(group: Group) -> str:
    return group.name if group.id is None else str(group.id)
