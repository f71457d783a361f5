"""Hands each of Discourse's webhooks to the module that turns it into events.

A payload can contradict its event (`accepted_solution` with `accepted_answer: false`), so the
event's name is what counts.
"""

from askwho.services.connectors.discourse import groups, people, questions, replies
from askwho.services.connectors.discourse.categories import category_changed
from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.merges import user_destroyed
from askwho.services.connectors.discourse.payloads import DiscoursePayload
from askwho.shared.errors import InvalidEventError

# The events that are used, and the part of the body that each must have.
PARTS = {
    **dict.fromkeys(questions.TOPIC_CHANGES, "topic"),
    **dict.fromkeys(("post_created", "post_edited", "post_destroyed", "post_recovered"), "post"),
    **dict.fromkeys(("accepted_solution", "unaccepted_solution"), "solved"),
    "post_liked": "like",
    **dict.fromkeys(("user_created", "user_approved", "user_confirmed_email"), "user"),
    **dict.fromkeys(("user_updated", "user_logged_in", "user_logged_out"), "user"),
    **dict.fromkeys(("user_suspended", "user_unsuspended"), "user"),
    **dict.fromkeys(("user_destroyed", "user_anonymized"), "user"),
    **dict.fromkeys(("user_added_to_group", "user_removed_from_group"), "group_user"),
    **dict.fromkeys(("group_created", "group_updated", "group_destroyed"), "group"),
    **dict.fromkeys(("category_created", "category_updated"), "category"),
}


def translate(context: ForumContext, name: str, payload: DiscoursePayload) -> None:
    """Emit the events of one delivery. Raises `InvalidEventError` for a bad one."""
    if name not in PARTS:
        return
    part = getattr(payload, PARTS[name])
    if part is None:
        raise InvalidEventError(f"{name} must have `{PARTS[name]}`")
    match PARTS[name]:
        case "topic":
            questions.topic_changed(context, name, part)
        case "post" if part.post_number == 1:
            questions.first_post_changed(context, name, part, payload.topic)
        case "post":
            replies.reply_changed(context, name, part)
        case "solved":
            replies.solution_changed(context, part, name == "accepted_solution")
        case "like":
            replies.reply_liked(context, part)
        case "user" if name == "user_anonymized":
            context.emit(context.translate.event("erase", context.now, user_id=part.id))
        case "user" if name == "user_destroyed":
            user_destroyed(context, part)
        case "user":
            people.user_changed(context, name, part)
        case "group_user":
            people.membership_changed(context, part, name == "user_added_to_group")
        case "group" if name == "group_destroyed":
            groups.group_destroyed(context, part)
        case "group":
            groups.learn_group(context, part, is_current=name == "group_updated")
        case "category":
            category_changed(context, part, is_new=name == "category_created")
