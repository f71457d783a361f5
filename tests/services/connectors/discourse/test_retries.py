"""Seeded runs in which a forum changes, and its webhooks come late, twice and during outages."""

import random

import pytest

from askwho.services.connectors.core.building import is_wider
from askwho.shared.contracts.events import NOBODY
from tests.services.connectors.discourse.hook import category
from tests.services.connectors.discourse.mock_forum import GROUPS, user
from tests.services.connectors.fixtures import at, topic

_TOPIC_FIELDS = ("category_id", "visible", "closed", "deleted_at", "title")


def change(rng, forum, step):
    """Change the forum, and return the webhook that tells of it."""
    view, person = forum.topics[7], forum.users[3]
    match rng.choice(["move", "list", "close", "delete", "category", "group", "suspend", "login"]):
        case "category":
            groups = forum.restricted[9] = rng.sample(sorted(GROUPS), 2)
            return "category_updated", {"category": category(*groups, category_id=9)}
        case "group":
            is_member = bool(person["groups"])
            person["groups"] = user(3, *([] if is_member else ["legal"]))["groups"]
            person["joined"] = person["joined"] if is_member else step
            joined = {"user_id": 3, "group_id": GROUPS["legal"], "id": person["joined"]}
            name = "user_removed_from_group" if is_member else "user_added_to_group"
            return name, {"group_user": joined}
        case "suspend":
            till = person["suspended_till"] = None if person.get("suspended_till") else at(9**7)
            return "user_suspended" if till else "user_unsuspended", {"user": dict(person)}
        case "login":
            return "user_logged_in", {"user": dict(person)}
        case kind if kind == "delete" or view["deleted_at"]:
            view["deleted_at"] = None if view["deleted_at"] else at(step)
            name = "topic_destroyed" if view["deleted_at"] else "topic_recovered"
        case "move":
            view["category_id"], view["title"] = rng.choice([4, 8, 9]), f"Title {step}"
            name = "topic_edited"
        case "list":
            view["visible"], name = not view["visible"], "topic_visible_status_updated"
        case _:
            view["closed"], name = not view["closed"], "topic_closed_status_updated"
    return name, {"topic": topic(**{field: view[field] for field in _TOPIC_FIELDS})}


def readers(forum):
    view = forum.topics[7]
    is_hidden = view["deleted_at"] or not view["visible"]
    return NOBODY if is_hidden else tuple(sorted(forum.restricted.get(view["category_id"], ())))


@pytest.mark.parametrize("seed", range(10))
def test_a_late_delivery_never_widens_anything_and_in_the_end_all_is_as_on_the_forum(
    asking, forum, seed
):
    rng, sent = random.Random(seed), []
    forum.restricted, forum.users[3] = {8: ["staff"], 9: ["legal"]}, user(3)
    forum.users[3]["joined"] = 0
    asking.ask(visible=True, closed=False, deleted_at=None)
    asking.send("group_created", group={"id": GROUPS["legal"], "name": "legal"})
    for step in range(1, 25):
        sent.append(change(rng, forum, step))
        for name, body in [sent[-1], *rng.choices(sent, k=2)]:
            forum.is_down = rng.random() < 0.3
            asking.store.wait(rng.choice([1, 90]))
            asking.send(name, **body)
            member, person = asking.store.member(3), forum.users[3]
            assert not is_wider(asking.audience(), readers(forum)), (step, name)
            assert member.suspended >= bool(person.get("suspended_till")), (step, name)
            assert len(member.groups) <= len(person["groups"]), (step, name)
    forum.is_down = False
    asking.recheck(600)
    member = asking.store.member(3)
    assert asking.audience() == readers(forum)
    assert member.suspended == bool(person.get("suspended_till"))
    assert len(member.groups) == len(person["groups"])
