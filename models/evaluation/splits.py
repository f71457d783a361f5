"""Splits a community's facts in time: the first 80% of questions train, and the rest are judged."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from askwho.shared.contracts.facts import Answered, Asked, Fact, Judged, Withdrawn
from askwho.shared.errors import AskwhoError

MIN_ANSWERED = 10
BUSIEST = 10


@dataclass(slots=True)
class QuestionOutcome:
    """A question, its index among the facts, and what came of it in the end."""

    question: Asked
    place: int
    answerers: list[str] = field(default_factory=list)
    """Those whose answers were not withdrawn, the earliest first."""
    accepted: str | None = None


class TemporalSplit:
    """The last 20% of questions are judged, from the first of them on.

    With `dev`, the history ends just before that question, and the 20% before it are judged.
    Raises `AskwhoError` if too few of the judged questions were answered.
    """

    def __init__(self, facts: Sequence[Fact], dev: bool = False) -> None:
        outcomes = _outcomes(facts)
        total, start = len(outcomes), len(outcomes) * 4 // 5
        if dev and outcomes:
            facts = facts[: outcomes[start].place]
            outcomes, start = _outcomes(facts), start * 3 // 4
        self.facts = facts
        self.questions = len(outcomes)
        self.judged = outcomes[start:]
        self.answered = [outcome for outcome in self.judged if outcome.answerers]
        self.answerers = {user for outcome in outcomes for user in outcome.answerers}
        """Everyone with an answer that was not withdrawn, of any time."""
        if not self.answerers:
            raise AskwhoError(
                f"nothing to evaluate: none of the {total:,} questions has an answer "
                "by a named person other than its asker"
            )
        if len(self.answered) < MIN_ANSWERED:
            raise AskwhoError(
                f"too little history: {len(self.judged):,} of the {total:,} questions would be "
                f"judged, and {len(self.answered)} of those were answered; it takes {MIN_ANSWERED}"
            )

    @property
    def split(self) -> int:
        """The index of the first judged question. Models may be fitted on all that is before it."""
        return self.judged[0].place

    def answer_counts(self) -> Counter[str]:
        """How many of the judged questions each person answered."""
        return Counter(user for outcome in self.answered for user in outcome.answerers)

    def busiest(self) -> set[str]:
        return {user for user, _ in self.answer_counts().most_common(BUSIEST)}


def _outcomes(facts: Sequence[Fact]) -> list[QuestionOutcome]:
    outcomes: dict[str, QuestionOutcome] = {}
    # For each question, the author and the accepts of each live answer.
    answers: dict[str, dict[str, tuple[str, int]]] = defaultdict(dict)
    for index, fact in enumerate(facts):
        if isinstance(fact, Asked) and not fact.edit:
            outcomes[fact.question_id] = QuestionOutcome(fact, index)
        elif isinstance(fact, Answered):
            answers[fact.question_id].setdefault(fact.answer_id, (fact.user_id, 0))
        elif isinstance(fact, Withdrawn) and not fact.edit:
            answers[fact.question_id].pop(fact.answer_id, None)
        elif isinstance(fact, Judged) and fact.answer_id in answers[fact.question_id]:
            user, accepts = answers[fact.question_id][fact.answer_id]
            answers[fact.question_id][fact.answer_id] = (user, accepts + fact.accepts)
    for question_id, outcome in outcomes.items():
        live = answers[question_id].values()
        outcome.answerers = list(dict.fromkeys(user for user, _ in live))
        outcome.accepted = next((user for user, accepts in live if accepts > 0), None)
    return list(outcomes.values())
