"""Answers `why-not`: why someone was not invited, from the verdicts that the notifier recorded."""

from askwho.models.invitations.eligibility import EXPLANATIONS, Eligibility
from askwho.shared.contracts.queries import WaveVerdict, WhyNot
from askwho.shared.contracts.recommendations import Expert, Recommendation, decode_recommendation
from askwho.shared.contracts.verdicts import Verdicts
from askwho.shared.errors import NotFoundError
from askwho.shared.store import journal, ledger, people, routes
from askwho.shared.store.database import Connection

_UNROUTED = {
    "answered": "The question had an answer already.",
    "closed": "The question was closed.",
    "deleted": "The question was deleted.",
    "too_old": "The question was too old to be routed.",
    "asker_limit": "Its asker had asked too many questions within an hour.",
    "holdout": "The question was held out, to measure what inviting does.",
    "paused": "The community was paused.",
}


def why_not(connection: Connection, community: str, question_id: str, user_id: str) -> WhyNot:
    """Raises `NotFoundError` for a question that askwho has not seen."""
    entries = journal.entries_by_thread(connection, community, [question_id])[question_id]
    records = ledger.records_of(connection, community, question_id)
    if not records and journal.fold(entries).question is None:
        raise NotFoundError(f"there is no question {question_id!r} in the community {community!r}")
    waves = []
    for stored, packed in records:
        record, verdicts = decode_recommendation(stored), packed and ledger.decode_verdicts(packed)
        at = record.created_at.timestamp()
        # For people whom the notifier didn't have to look at, the rules are applied as of then.
        thread = journal.fold(entry for entry in entries if entry.at <= at)
        rules = Eligibility(thread, people.roster_at(connection, community, user_id, at), at, set())
        waves.append(_verdict(record, verdicts or None, user_id, rules))
    invited = next((wave for wave in waves if wave.verdict == "invited"), None)
    if waves:
        text = (invited or waves[0]).text
    elif routes.load(connection, community, [question_id]):
        text = "The question is waiting out its grace period."
    else:
        text = "The question came as history, or has not reached the notifier yet."
    return WhyNot(community, question_id, user_id, invited is not None, text, waves)


def _verdict(
    record: Recommendation, verdicts: Verdicts | None, user_id: str, rules: Eligibility
) -> WaveVerdict:
    if verdicts is None:
        return WaveVerdict(record.wave, record.status, _UNROUTED[record.status])
    place = verdicts.users.index(user_id) if user_id in verdicts.users else None
    score = None if place is None else round(verdicts.probabilities[place], 4)
    if any(expert.user_id == user_id for expert in record.experts):
        verdict, text = "invited", f"They were invited in wave {record.wave}."
    elif refusal := verdicts.refusals.get(user_id) or rules.refusal(user_id):
        verdict, text = refusal, EXPLANATIONS[refusal]
    elif verdicts.gains is None:
        verdict, text = "not_on_fallback_list", "They are not on the fallback list."
    elif place is None or score is None:
        verdict, text = "not_ranked", "Nothing that they had posted put them among the candidates."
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
    return WaveVerdict(record.wave, verdict, text, None if place is None else place + 1, score)


def _took_kept_place(expert: Expert) -> bool:
    return any(reason.kind in ("newcomer", "interests") for reason in expert.reasons)
