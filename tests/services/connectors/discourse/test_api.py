import pytest

from askwho.services.sources import read
from askwho.shared.errors import AskwhoError
from tests.services.connectors.discourse.mock_forum import KEY, serving
from tests.services.connectors.fixtures import at, convert, of_type, post, threads


@pytest.fixture(autouse=True)
def topics(forum):
    for topic_id in range(1, 8):
        forum.add(post(1, 1, topic_id), post(2, 2, topic_id))


def pull(forum, key=""):
    forum.requests.clear()
    return convert([forum.url], {"discourse_url": forum.url, "discourse_api_key": key})[0]


def test_every_page_long_topic_and_muted_category_is_read(forum):
    forum.add(*(post(number, number, 8) for number in range(1, 66)))
    forum.add(post(1, 1, 9), category_id=5)
    forum.muted.add(5)
    found = threads(pull(forum))
    assert sorted(found) == list("123456789")
    assert len(found["8"].answers) == 64
    assert all(thread.is_public for thread in found.values())


def test_rate_limits_are_waited_out_and_passing_faults_retried(forum, waits):
    forum.faults["/t/3.json"] = [(429, {"Retry-After": "42"}, {}), (502, {}, {})]
    assert len(threads(pull(forum))) == 7
    assert 42 <= waits[0] < 43


def test_an_interrupted_download_resumes(forum, tmp_path):
    forum.faults["/t/5.json"] = [(503, {}, {})] * 5
    with pytest.raises(AskwhoError, match="HTTP 503"):
        pull(forum)
    assert len(threads(pull(forum))) == 7
    assert forum.fetched() == [5, 6, 7]
    assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("cache/askwho/*")} == {0o600}


def test_one_broken_topic_is_a_bad_row(forum):
    forum.faults["/t/5.json"] = [(200, {}, "<html>")]
    events, stats = convert([forum.url])
    assert (len(threads(events)), stats.bad_rows) == (6, 1)


def test_a_second_run_catches_up_and_fetches_only_what_changed(forum):
    forum.add(post(1, 1, 4), post(2, 2, 4, accepted_answer=True))
    before = pull(forum)
    assert (pull(forum), forum.fetched()) == (before, [])
    forum.add(post(1, 1, 1), post(2, 2, 1), post(3, 3, 1))
    forum.add(post(1, 1, 2))
    forum.add(post(1, 1, 3), post(2, 2, 3), title="Renamed")
    forum.add(post(1, 1, 4), post(2, 2, 4))
    forum.topics[5]["category_id"], forum.restricted[9] = 9, ["staff"]
    del forum.topics[6]
    found = threads(before + pull(forum))
    assert forum.fetched() == [1, 2, 3, 4, 5, 6]
    assert (found["1"].answerers, found["2"].answerers) == ({"2", "3"}, set())
    assert (found["3"].question.title, found["4"].accepted) == ("Renamed", None)
    assert [name for name, thread in found.items() if not thread.is_public] == ["5", "6"]


def test_with_a_key_a_private_category_goes_to_its_groups(forum):
    forum.topics[5]["category_id"], forum.restricted[9] = 9, ["staff"]
    before = pull(forum, KEY)
    assert threads(before)["5"].question.audience == ("staff",)
    assert threads(before)["4"].is_public
    forum.restricted[4] = ["members"]
    assert threads(before + pull(forum, KEY))["4"].question.audience == ("members",)


def test_the_key_goes_to_no_other_address(forum):
    convert([forum.url], {"discourse_url": "https://forum.example", "discourse_api_key": KEY})
    assert forum.keys == {None}
    with serving() as other:
        forum.faults["/latest.json"] = [(302, {"Location": other.url + "/latest.json"}, {})]
        with pytest.raises(AskwhoError, match="redirects to"):
            pull(forum, KEY)
        assert other.requests == []


def test_a_forum_that_needs_a_login_says_so(forum):
    forum.login_required = True
    with pytest.raises(AskwhoError, match="discourse_api_key"):
        read([forum.url])


@pytest.mark.parametrize("minutes_apart", [0, 2 * 24 * 60])
def test_topics_past_the_last_page_that_the_forum_allows_are_read(forum, minutes_apart):
    for topic_id in range(1, 41):
        forum.add(post(1, 1, topic_id * 2), created_at=at(100 + topic_id * minutes_apart))
    forum.last_page = 1
    assert set(threads(pull(forum))) == set(map(str, forum.topics))
    # Where the lists can be started at a date, no id has to be guessed.
    assert (set(forum.fetched()) == set(forum.topics)) is bool(minutes_apart)


def test_what_was_listed_before_a_failure_is_saved(forum):
    forum.faults["/latest.json"] = [(200, {}, forum._page(forum.topics, {"page": ["0"]}))]
    forum.faults["/latest.json"] += [(503, {}, {})] * 5
    with pytest.raises(AskwhoError, match="HTTP 503"):
        pull(forum)
    assert (len(threads(pull(forum))), forum.fetched()) == (7, [1, 2, 3, 4])


def test_a_topic_that_the_lists_hide_for_a_muted_tag_is_found(forum):
    forum.topics[3]["tags"], forum.muted_tags = ["noise"], {"noise"}
    assert len(threads(pull(forum))) == 7


@pytest.mark.parametrize("scopes", [("/posts",), ("/t/", "/latest"), ("/t/", "/latest", "/c/")])
def test_a_scoped_key_still_reads_the_public_topics_as_public(forum, scopes):
    forum.scopes = scopes
    assert [thread.is_public for thread in threads(pull(forum, KEY)).values()] == [True] * 7


def test_a_single_user_key_needs_no_username(forum):
    forum.key_user, forum.login_required = "robot", True
    assert len(threads(pull(forum, KEY))) == 7


@pytest.mark.parametrize("lacks", [(), ("/tag_groups",)])
def test_staff_only_tags_are_left_out(forum, lacks):
    forum.lacks, forum.restricted[9] = lacks, ["staff"]
    forum.topics[5]["category_id"] = 9
    for topic_id in (4, 5):
        forum.topics[topic_id]["tags"] = ["kafka", "churn-risk"]
    before = pull(forum, KEY)
    forum.hidden_tags = {"churn-risk"}
    assert {t.question.tags for t in threads(before + pull(forum, KEY)).values()} == {("kafka",)}


def test_a_moved_reply_is_not_taken_for_deleted(forum):
    pull(forum)
    moved = forum.posts(1)[1] | {"topic_id": 2, "post_number": 3}
    forum.add(post(1, 1, 1))
    forum.add(*forum.posts(2), moved)
    events = pull(forum)
    assert [event for event in of_type(events, "delete") if event.deleted] == []
    assert set(threads(events)["2"].answers) == {"1002", "2002"}


def test_a_like_that_was_taken_back_stops_counting(forum):
    events = []
    for likes in (3, 1, 2):
        forum.posts(1)[1]["actions_summary"] = [{"id": 2, "count": likes}]
        events += pull(forum)
        assert threads(events)["1"].scores == {"1002": likes}
