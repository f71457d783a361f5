from askwho.models.rankers.her.ranker import HER
from askwho.shared.contracts.facts import Asked
from askwho.shared.text import document
from askwho.shared.time_units import HOUR
from tests.models.forum import START, answer
from tests.models.rankers.her.test_slates import value


def test_quirks_tell_who_takes_which_form_of_question_on_one_subject():
    facts = []
    for n in range(30):
        opening, answerer = ("Why", "ann") if n % 2 else ("How", "bob")
        asked = Asked(START + 24 * n * HOUR, str(n), None, document(f"{opening} rebalance", None))
        facts += [asked, answer(asked, answerer, asked.at + 60)]
    ranker = HER(device="cpu")
    ranker.apply(facts)

    def quirks(opening, user_id):
        asked = Asked(START + 24 * 30 * HOUR, "new", None, document(f"{opening} rebalance", None))
        return value(ranker._slates, asked, user_id, "quirks")

    assert quirks("Why", "ann") > 1.3 * quirks("How", "ann")
    assert quirks("How", "bob") > 1.3 * quirks("Why", "bob")
