"""The console in headless Chromium, on a phone's screen."""

import re
import time

import pytest
from playwright.sync_api import expect

from askwho.services.profiler import intake
from askwho.shared.store import dead_letters, people
from tests.support.forum import DAY, NOON, answer, event, names, question, regulars
from tests.support.servers import Process

pytestmark = pytest.mark.xdist_group("browser")


def hostile(label):
    return f"""{label} <img src=x onerror=alert(1)>"'</a>&id=x#/?%00 {"w" * 70}"""


def go(page, tab):
    page.get_by_role("navigation").get_by_role("link", name=tab).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(tab)


def shows(page, *texts):
    """The page has these as text, made no element of them, and fits the screen."""
    for text in texts:
        expect(page.locator("main")).to_contain_text(text)
    expect(page.locator("main img, .problem:visible")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_users_text_stays_text_on_every_page(page, start_console):
    community, user, name, tag, title = map(hostile, ("community", "user", "name", "tag", "title"))
    console = start_console()
    console.load(regulars(NOON))
    past = [event("user", NOON, user_id=user, name=name, groups=[hostile("group")])]
    for n in range(3):
        past += [
            question(f"q{n}", NOON - 2 * DAY, tag, title=title),
            answer(f"q{n}", NOON - DAY, user),
        ]
    console.send(
        *past, question(hostile("id"), NOON, tag, title=f"New {title}"), community=community
    )
    with console.database.write() as connection:
        letter = intake.refuse(
            intake.Message(b"", hostile("origin"), time.time()), hostile("cause")
        )
        dead_letters.add(connection, [letter])

    page.goto(console.url)
    page.get_by_label("Community").select_option(community)
    shows(page, title, name, tag, hostile("cause"), hostile("origin"))
    expect(page.locator("#simulated")).to_be_hidden()
    page.get_by_role("link", name=f"New {title}").click()
    page.get_by_label("User id").fill(user)
    page.keyboard.press("Enter")
    shows(page, hostile("id"), f"Answered “{title[:60]}", "They were invited in wave 1.")
    page.get_by_role("link", name=name).first.click()
    shows(page, user, hostile("group"), "No topics yet")
    for tab, text in {"Experts": user, "Topics": tag, "Quality": name}.items():
        go(page, tab)
        shows(page, text)
    go(page, "Ask")
    page.get_by_label("Tags").fill(tag)
    page.keyboard.press("Enter")
    shows(page, name)


@pytest.mark.parametrize("clock", ["wall", "event"])
def test_settings_saved_on_a_persons_page_hold_for_the_next_question(page, start_console, clock):
    console = start_console(clock=clock)
    console.load([*regulars(NOON), event("user", NOON, user_id="ann", name="Ann")])
    page.goto(f"{console.url}/#/person?id=ann")

    def save():
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("Saved.")).to_be_visible()
        return console.read(people.roster, "default")["ann"]

    page.get_by_label("Opted out").check()
    assert (
        save().opted_out,
        console.get("person", user_id="ann")["preferences"]["daily_limit"],
    ) == (True, None)
    assert "ann" not in names(console.route(question("q1", NOON)))
    page.get_by_label("Opted out").uncheck()
    page.get_by_label("Away until").fill("2024-03-04")
    page.get_by_label("Invitations a day").fill("9")
    member = save()
    assert (member.opted_out, member.away_until, member.daily_limit) == (False, NOON + 2.5 * DAY, 9)
    shows(page, "Away until 4 Mar")
    page.get_by_label("Away until").fill("")
    save()
    assert "ann" in names(console.route(question("q2", NOON)))
    page.goto(f"{console.url}/#/question?id=q1")
    page.get_by_label("User id").fill("asker-q1")
    page.keyboard.press("Enter")
    shows(page, "They asked the question.")


def test_the_token_is_asked_for_and_kept_for_the_tab(page, start_console):
    console = start_console(admin_token="sésame-鍵")
    console.load(regulars(NOON))
    page.goto(f"{console.url}/#/experts")
    page.get_by_label("Admin token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That token was refused.")
    page.keyboard.type("sésame-鍵")
    page.keyboard.press("Enter")
    shows(page, "ann")
    page.reload()
    shows(page, "ann")


def test_empty_pages_say_what_to_do_and_fill_by_themselves(page, start_console):
    console = start_console()
    page.goto(console.url)
    shows(page, "No recommendations yet")
    page.get_by_role("link", name="Topics").click()
    shows(page, "has no events yet")
    console.send()
    shows(page, "No topics yet", "No clusters yet")
    for tab, text in {
        "Experts": "Nobody found",
        "Quality": "No result yet",
        "Ask": "Nothing asked",
    }.items():
        go(page, tab)
        shows(page, text)
    page.get_by_label("Title").fill("Anyone?")
    page.keyboard.press("Enter")
    shows(page, "Nobody to suggest")


def test_failures_are_named_and_live_recovers(page, start_console):
    console = start_console()
    console.load(regulars(NOON))
    page.goto(f"{console.url}/#/person?id=nobody")
    expect(page.get_by_role("alert")).to_contain_text("There is nobody called 'nobody'")
    go(page, "Live")
    page.route("**/v1/**", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("The gateway does not answer.")
    page.unroute("**/v1/**")
    console.route(question("q", NOON, title="Back again?"))
    shows(page, "Back again?")


def test_the_holdouts_result_is_put_into_words(page, start_console):
    console = start_console(holdout=0.5, daily_limit=100)
    console.load(regulars(NOON))
    ids = [f"q{n}" for n in range(60)]
    console.send(*(question(id_, NOON) for id_ in ids))
    routed = [id_ for id_ in ids if names(console.records(id_)[0])]
    console.wait(600)
    console.send(*(answer(id_, NOON + 600, "ann") for id_ in routed))
    console.wait(2 * DAY)
    page.goto(f"{console.url}/#/quality")
    shows(page, "Inviting helps.", "+100.0 points", "10 min")


def test_the_demo_prints_its_address_and_fills_every_page_as_simulated(page):
    with Process("demo") as demo:
        page.goto(demo.ready().url)
        assert f"The console is at {demo.url}\n" in demo.log
        expect(page.locator("#simulated")).to_be_visible()
        expect(page.locator(".figure").first).to_have_text(re.compile(r"[1-9]"))
        shows(page, "1 ready", "Routed", "Answered “")
        go(page, "Ask")
        page.get_by_label("Title").fill("Why does my consumer group rebalance?")
        page.keyboard.press("Enter")
        expect(page.locator("mark").nth(3)).to_have_text("consumer")
        shades = page.locator("mark").evaluate_all(
            "all => all.map(e => getComputedStyle(e).backgroundColor)"
        )
        assert len(set(shades)) > 1
        go(page, "Topics")
        shows(page, "kafka", "Cluster ")
        go(page, "Quality")
        shows(page, "Simulated hit rate", "say nothing of how askwho does", "95% interval")
        page.emulate_media(color_scheme="dark")
        page.locator(".plot").hover()
        expect(page.locator(".legend")).to_contain_text(re.compile(r"askwho \d+%"))
        assert demo.stop() == 0
