"""Answers `why-not`: why someone was not invited, from the verdicts that the notifier recorded."""

from msgspec.structs import replace

from askwho.models.invitations.eligibility import EXPLANATIONS, Eligibility
from askwho.shared.contracts.queries import WaveVerdict, WhyNot
from askwho.shared.contracts.recommendations import (
    StoredExpert,
)
from askwho.shared.errors import AskwhoError, NotFoundError
from askwho.shared.store import early_edits, invitations, journal, ledger, outbox, people, routes
from askwho.shared.store.database import Connection
from askwho.shared.store.invitations import Invitation
from askwho.shared.store.ledger import LedgerRow

_UNROUTED = {
    "answered": "The question had an answer already.",
    "closed": "The question was closed.",
    "deleted": "The question was deleted.",
    "too_old": "The question was too old to be routed.",
    "asker_limit": "Its asker had asked too many questions within an hour.",
    "holdout": "The question was held out, to measure what inviting does.",
    "paused": "The community was paused.",
}
_ENDED = {
    "answered": "The question had been answered by then.",
    "closed": "The question had been closed by then.",
    "deleted": "The question had been deleted by then.",
}
_DAMAGED = "They were not chosen, and the record that says why is damaged."
_NAMED_PEOPLE = 5


def why_not(connection: Connection, community: str, question_id: str, person: str) -> WhyNot:
    """`person` is an id or a name. Raises `NotFoundError` if it or the question is unknown."""
    entries = journal.entries_by_thread(connection, community, [question_id])[question_id]
    rows = ledger.of_question(connection, community, question_id)
    if not rows and journal.fold(entries).question is None:
        if question_id in early_edits.question_ids(connection, community):
            raise NotFoundError(
                f"only an edit of {question_id!r} has come; it waits for its question"
            )
        raise NotFoundError(f"there is no question {question_id!r} in the community {community!r}")
    sent = invitations.to_questions(connection, community, [question_id])
    considered = {user for row in rows if row.verdicts for user in row.verdicts.refusals}
    is_known = person in considered or any(each.user_id == person for each in sent)
    user_id = person if is_known else _identify(connection, community, person)
    outcomes = {
        each.number: _outcome(
            each, outbox.waiting_channels(connection, community, each.number, user_id)
        )
        for each in sent
        if each.user_id == user_id
    }
    settings = people.user_entries_of(connection, community, [user_id])
    waves = []
    for row in rows:
        # For people whom the notifier didn't have to look at, the rules are applied as of then.
        at = row.record.created_at.timestamp()
        thread = journal.fold(entry for entry in entries if entry.at <= at)
        roster = people.fold(entry for entry in settings if entry.at <= at)
        rules = Eligibility(thread, roster, at, set())
        waves.append(_verdict(row, user_id, outcomes.pop(row.number, None), rules))
    waves = sorted([*waves, *outcomes.values()], key=lambda wave: wave.wave)  # of damaged records
    invited = next((wave for wave in waves if wave.verdict == "invited"), None)
    chosen = next((wave for wave in reversed(waves) if wave.state), None)
    routed = next((wave for wave in waves if wave.verdict not in _UNROUTED), None)
    if waves:
        text = (invited or chosen or routed or waves[-1]).text
    elif route := routes.load(connection, community, [question_id]).get(question_id):
        text = _DAMAGED if route.waves else "The question is waiting out its grace period."
    else:
        text = "The question came as history, or has not reached the notifier yet."
    return WhyNot(community, question_id, user_id, invited is not None, text, waves)


def _identify(connection: Connection, community: str, person: str) -> str:
    """An id wins over a name, which matches in any letter case and with or without an @."""
    if people.activity(connection, community, person, limit=1):
        return person
    wanted = _plain(person)
    maybe = people.described_with(connection, community, wanted) if wanted else set()
    roster = people.roster(connection, community, maybe)
    found = sorted(
        user_id
        for user_id in maybe
        if wanted in map(_plain, (roster[user_id].name, roster[user_id].accounts.discourse))
    )
    if len(found) > 1:
        ids = ", ".join(map(repr, found[:_NAMED_PEOPLE]))
        raise AskwhoError(
            f"{len(found)} people are called {person!r}; give one of their ids: {ids}"
        )
    if not found:
        raise NotFoundError(f"there is nobody called {person!r} in the community {community!r}")
    return found[0]


def _plain(name: str | None) -> str:
    return (name or "").strip().removeprefix("@").casefold()


def _verdict(
    row: LedgerRow, user_id: str, outcome: WaveVerdict | None, rules: Eligibility
) -> WaveVerdict:
    _, record, verdicts = row
    place = verdicts.users.index(user_id) if verdicts and user_id in verdicts.users else None
    score = round(verdicts.probabilities[place], 4) if verdicts and place is not None else None
    rank = None if place is None else place + 1
    if outcome:
        return replace(outcome, rank=rank, score=score)
    verdict: str
    if verdicts is None:
        verdict, text = record.status, _UNROUTED.get(record.status, _DAMAGED)
    elif refusal := verdicts.refusals.get(user_id) or rules.refusal(user_id):
        verdict, text = refusal, EXPLANATIONS[refusal]
    elif verdicts.gains is None:
        verdict, text = "not_on_fallback_list", "They are not on the fallback list."
    elif place is None or score is None:
        verdict = "not_ranked"
        text = f"They were not among the {len(verdicts.users)} people ranked for this question."
    elif any(expert.score < score and not _took_kept_place(expert) for expert in record.experts):
        verdict = "saved_for_later"
        text = (
            f"They ranked {place + 1}. They get only a few invitations a day, and askwho kept "
            "theirs for questions that suit them better."
        )
    elif any(expert.score < score for expert in record.experts):
        verdict = "place_kept"
        text = f"They ranked {place + 1}, but the last place was one kept for newcomers."
    else:
        verdict, text = "outranked", f"They ranked {place + 1}; others were likelier to answer."
    return WaveVerdict(record.wave, verdict, text, rank, score, None)


def _outcome(invitation: Invitation, waiting_channels: list[str]) -> WaveVerdict:
    cause, wave, state = invitation.cause or "", invitation.wave, invitation.state
    why = (_ENDED | EXPLANATIONS).get(cause)
    if state == "shadow":
        text = f"They were chosen in wave {wave}, in shadow mode: nothing was sent."
    elif state == "queued":
        text = f"They were chosen in wave {wave}, and the message is on its way."
    elif state == "delivered":
        text = f"They were invited in wave {wave}."
        if cause:
            text += f" A further message was withdrawn. {why}" if why else f" {_failure(cause)}"
        if waiting_channels:
            text += f" Not yet delivered: {', '.join(waiting_channels)}."
    else:
        text = f"They were chosen in wave {wave}, but never told. {why or _failure(cause)}"
    verdict = "invited" if state in ("queued", "delivered") else state
    return WaveVerdict(wave, verdict, text, None, None, state)


def _failure(cause: str) -> str:
    return f"A message was not delivered ({cause})."


def _took_kept_place(expert: StoredExpert) -> bool:
    return any(reason.kind in ("newcomer", "interests") for reason in expert.reasons)
