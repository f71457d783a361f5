"""The console's endpoints, on both databases."""

import json

import pytest

from tests.support import forum
from tests.support.forum import DAY, HOUR, NOON, answer, event, question, record_of, regulars
from tests.support.servers import HTTP

SECRET = "zanzibar"
HIDINGS = {
    "restricted": lambda id_: question(
        id_,
        NOON,
        audience=["staff"],
        updated_at=forum.stamp(NOON),
        title=None,
        tags=None,
        body="",
        user_id="spy",
    ),
    "deleted": lambda id_: event("delete", NOON, question_id=id_),
    "erased": lambda _: event("erase", NOON, user_id="spy"),
}


def busy_forum():
    """Enough for topics and clusters. A third of the questions are by one person, on a secret."""
    secrets = []
    for n in range(50):
        at = NOON - DAY - n * HOUR
        secrets += [question(f"s{n}", at, SECRET, "spy"), answer(f"s{n}", at + 60, "zed")]
    kafka = record_of("ann", 50, NOON - DAY, "kafka")
    return forum.in_order(secrets, kafka, record_of("pat", 50, NOON - DAY, "postgres"))


@pytest.mark.parametrize("hiding", HIDINGS)
def test_a_hidden_questions_words_leave_every_page_at_once(start_console, hiding):
    console = start_console()
    console.load(busy_forum())
    console.route(question("new", NOON, SECRET, "spy"))
    pages = [
        ("subjects", {}),
        ("profile", {"user_id": "zed"}),
        ("person", {"user_id": "zed"}),
        ("latest", {}),
        ("question", {"question_id": "new"}),
    ]

    def naming_it():
        return [name for name, query in pages if SECRET in json.dumps(console.get(name, **query))]

    assert naming_it() == [name for name, _ in pages]
    console.send(*map(HIDINGS[hiding], ["new", *(f"s{n}" for n in range(50))]))
    assert naming_it() == []
    assert any("kafka" in topic["words"] for topic in console.get("subjects")["topics"])


def test_a_public_question_stops_citing_one_that_was_hidden(start_console):
    console = start_console()
    console.load(
        [
            question("old", NOON - DAY, title=f"Tune {SECRET} kafka"),
            answer("old", NOON - HOUR, "ann"),
        ]
    )
    console.route(question("new", NOON))
    assert SECRET in json.dumps(console.get("question", question_id="new"))
    console.send(event("delete", NOON, question_id="old"))
    assert SECRET not in json.dumps(console.get("question", question_id="new"))


def test_a_profile_has_the_topics_that_a_person_answers(console):
    console.load(busy_forum())
    profile = console.get("profile", user_id="pat")
    assert "postgres" in profile["topics"][0]["words"]
    clusters = {each["number"]: each for each in console.get("subjects")["clusters"]}
    assert "pat" in clusters[profile["cluster"]["number"]]["members"]
    assert console.get("profile", user_id="spy") == {"topics": [], "cluster": None}


def test_thin_subjects_are_those_with_one_available_expert_or_none(console):
    unanswered = [question(f"r{n}", NOON - HOUR, "redis") for n in range(3)]
    rare = [question("z", NOON - HOUR, "zig")]
    console.load(forum.in_order(regulars(NOON), unanswered, rare))
    assert console.get("subjects")["thin"] == [
        {"subject": "postgres", "questions": 6, "unanswered": 0, "expert": "pat"},
        {"subject": "redis", "questions": 3, "unanswered": 3, "expert": None},
    ]
    console.send(event("user", NOON, user_id="pat", opted_out=True))
    assert console.get("subjects")["thin"][0]["expert"] is None


def test_a_persons_record_counts_posts_by_hour_and_invitations_by_day(console):
    console.load(record_of("ann", 3, NOON - HOUR, every=DAY))
    console.route(question("first", NOON))
    console.wait(DAY)
    for id_ in ("second", "third"):
        console.route(question(id_, console.now))
    console.send(event("user", NOON, user_id="ann", name="Ann", daily_limit=7))
    record = console.get("person", user_id="ann")
    assert (record["name"], record["answered"], record["preferences"]["daily_limit"]) == (
        "Ann",
        3,
        7,
    )
    assert record["hours"] == [3 * (hour == 11) for hour in range(24)]
    assert record["days"] == [0, 0, 0, 0, 0, 1, 2]
    assert record["invitations"][-1]["question"]["question_id"] == "first"
    assert console.get("quality")["load"] == {
        "shadow": False,
        "invitations": 3,
        "people": 1,
        "busiest": [["ann", 3]],
    }


def test_people_are_listed_by_answers_and_found_by_name_or_id(console):
    console.load([*regulars(NOON), event("user", NOON, user_id="u7", name="Zoë 100%")])

    def found(search):
        return [each["user_id"] for each in console.get("people", search=search)["people"]]

    assert found("") == ["ann", "bob", "cho", "dee", "pat", "eli", "fay"]
    assert (found("ZOË"), found("%"), found(" bo "), found("' OR 1=1")) == (
        ["u7"],
        ["u7"],
        ["bob"],
        [],
    )
    console.send(question("q", NOON, user_id="only-asks"), event("erase", NOON, user_id="ann"))
    assert (found("only-asks"), found("ann")) == (["only-asks"], [])
    assert console.request("person", user_id="ann").status == 404


def test_on_the_events_clock_the_windows_follow_the_journal(start_console):
    console = start_console(clock="event")
    console.now = NOON + 400 * DAY
    console.load(regulars(NOON))
    console.route(question("q", NOON))
    assert console.get("person", user_id="ann")["days"][-1] == 1


def test_the_hit_rate_has_its_interval_and_its_series(start_console):
    console = start_console(daily_limit=100, per_question=1)
    console.load(regulars(NOON))
    for n in range(25):
        console.route(question(f"q{n}", NOON, "postgres"))
    console.send(*(answer(f"q{n}", NOON + 60, "pat" if n < 20 else "ann") for n in range(25)))
    quality = console.get("quality")
    assert (quality["questions"], quality["baseline"]["value"]) == (25, 0.2)
    assert quality["invited"] == pytest.approx(
        {"value": 0.8, "low": 0.609, "high": 0.911}, abs=1e-3
    )
    assert [point["invited"] for point in quality["series"]] == [20 / n for n in range(20, 26)]


def test_communities_share_nothing_and_bad_requests_name_their_cause(console):
    console.load(regulars(NOON))
    console.send(community="other")
    assert console.get("people", community="other")["people"] == []
    for name, query, status, cause in [
        ("quality", {"community": "nowhere"}, 404, "no community 'nowhere'"),
        ("subjects", {"community": "nowhere"}, 404, "no community 'nowhere'"),
        ("question", {"question_id": "none"}, 404, "no question 'none'"),
        ("person", {"community": "other", "user_id": "ann"}, 404, "nobody called 'ann'"),
        ("person", {}, 400, "user_id"),
        ("people", {"search": "a\0b"}, 400, "search"),
    ]:
        response = console.request(name, **query)
        assert (response.status, cause in response.json()["error"]) == (status, True), response.data


def test_every_endpoint_is_described_and_needs_the_token(start_console):
    console = start_console(admin_token="secret")
    paths = HTTP.request("GET", f"{console.url}/openapi.json").json()["paths"]
    own = [(method, path) for path in paths for method in paths[path] if "/console/" in path]
    assert own
    assert {HTTP.request(method, console.url + path).status for method, path in own} == {401}


def test_without_tags_a_topic_is_the_subject(start_console):
    console = start_console()
    console.load([{k: v for k, v in each.items() if k != "tags"} for each in busy_forum()])
    thin = console.get("subjects")["thin"]
    assert any("postgres" in each["subject"] and each["expert"] == "pat" for each in thin)
