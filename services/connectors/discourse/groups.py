"""Discourse's groups: the label that stands for each in audiences, and their lists of members.

A group's label is the name that it had when askwho first saw it. People and questions hold the
label, so a rename changes nothing, and a new group that takes an old name gains no readers.
"""

import logging

from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.notes import (
    GROUPS,
    PEOPLE,
    GroupNote,
    Membership,
    PersonNote,
)
from askwho.services.connectors.discourse.payloads import DiscourseUser, Group, GroupUser, is_robot

log = logging.getLogger(__name__)


def known_groups(context: ForumContext) -> dict[str, GroupNote]:
    """By the group's id."""
    return context.notes.get(GROUPS, dict[str, GroupNote]) or {}


def learn_group(context: ForumContext, group: Group, is_current: bool = False) -> str:
    """Record a group's id and name, and return its label. A name that `is_current` is a rename."""
    known, key = known_groups(context), str(group.id)
    if group.id is None:
        return next((note.label for note in known.values() if note.name == group.name), group.name)
    if key not in known:
        is_taken = any(note.label == group.name for note in known.values())
        known[key] = GroupNote(f"{group.name} ({key})" if is_taken else group.name, group.name)
        context.notes.put(GROUPS, known)
        # A membership's webhook gives only the id, so these may have come before the name.
        for user_id, person in context.notes.find(PEOPLE, PersonNote).items():
            if (membership := person.groups.get(key)) and membership.is_member:
                context.emit_user(user_id, add_groups=[known[key].label])
    elif is_current and known[key].name != group.name:
        known[key].name = group.name
        context.notes.put(GROUPS, known)
    return known[key].label


def learn_all_groups(context: ForumContext) -> list[Group]:
    groups = context.ask(lambda forum: forum.groups(), "group", "").value or []
    for group in groups:
        learn_group(context, group, is_current=True)
    return groups


def group_destroyed(context: ForumContext, group: Group) -> None:
    """Discourse sends no webhook for each of its members."""
    label = learn_group(context, group)
    for user_id in sorted(context.journal.members_of(label)):
        set_membership(context, user_id, str(group.id), False)
        context.emit_user(user_id, remove_groups=[label])


def read_members_once(context: ForumContext, label: str) -> None:
    """Members may never log in again, so a group that may read a category is asked for."""
    if context.forum and context.forum.keyed:
        notes = [note for note in known_groups(context).values() if note.label == label]
        if notes and not notes[0].has_members:
            read_members(context, label)


def read_members(context: ForumContext, label: str) -> list[DiscourseUser] | None:
    """Emit the differences between the forum's list of a group's members and the journal's."""
    known = known_groups(context)
    key = next((key for key, note in known.items() if note.label == label), label)
    name = known[key].name if key in known else label
    members, failed = context.ask(lambda forum: forum.members(name), "group", label)
    if key in known and not failed:
        known[key].has_members = True
        context.notes.put(GROUPS, known)
    if members is None:
        if not failed:
            log.warning("can't list the members of %r: that takes an admin's key", name)
        return None
    members = [member for member in members if not is_robot(member.id)]
    held = context.journal.members_of(label)
    for member in members:
        user_id = str(member.id)
        if user_id not in held and not context.journal.is_erased(user_id):
            set_membership(context, user_id, key, True)
            context.emit_user(user_id, add_groups=[label])
            if member.username:
                context.emit(*context.usernames.record(user_id, member.username, context.now))
    # An id that isn't a number is from another source.
    for user_id in sorted(filter(str.isdecimal, held - {str(member.id) for member in members})):
        set_membership(context, user_id, key, False)
        context.emit_user(user_id, remove_groups=[label])
    return members


def set_membership(
    context: ForumContext, user_id: str, key: str, is_member: bool, named: GroupUser | None = None
) -> None:
    """Note that someone is in a group or not. `named` is the membership that a webhook gave."""
    person = context.notes.get(PEOPLE + user_id, PersonNote) or PersonNote()
    membership = person.groups.setdefault(key, Membership(is_member, context.now))
    membership.is_member, membership.at = is_member, context.now
    if named:
        membership.number, membership.since = named.id, named.created_at
    context.notes.put(PEOPLE + user_id, person)
