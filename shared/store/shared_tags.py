"""Takes the tags of answers that are no longer public out of their authors' `shared_tags` reasons.

Such a reason names no question, so it can't be checked when it is worded. The tag goes even if the
person has other public answers under it.
"""

from collections import defaultdict

from msgspec.structs import replace
from sqlalchemy import Connection

from askwho.shared.contracts.facts import Withdrawn
from askwho.shared.contracts.rankings import Ranking
from askwho.shared.contracts.recommendations import StoredExpert
from askwho.shared.store import leases, ledger, routes
from askwho.shared.text import term


def remove(connection: Connection, community: str, answers: list[Withdrawn]) -> None:
    """From the stored records, and from the rankings of the waves to come."""
    terms: defaultdict[str, set[int]] = defaultdict(set)
    for answer in answers:
        for tag in answer.tags:
            terms[answer.user_id].add(term(tag))
    if not terms:
        return

    def cleaned_expert(expert: StoredExpert) -> StoredExpert:
        gone = terms.get(expert.user_id, ())
        reasons = [
            replace(reason, tag_terms=tuple(t for t in reason.tag_terms if t not in gone))
            for reason in expert.reasons
        ]
        return replace(expert, reasons=reasons)

    def cleaned_ranking(ranking: Ranking) -> Ranking:
        evidence = ranking.evidence.copy()
        bits = evidence["shared_tags"]
        for place, user_id in enumerate(ranking.users):
            if gone := terms.get(user_id):
                mask = sum(1 << bit for bit, tag in enumerate(ranking.tags) if term(tag) in gone)
                bits[place] = int(bits[place]) & ~mask
        return replace(ranking, packed_evidence=evidence.tobytes())

    leases.exclude(connection, community, "notifier")
    ledger.rewrite_experts(connection, community, list(terms), cleaned_expert)
    routes.rewrite_rankings(connection, community, cleaned_ranking)
