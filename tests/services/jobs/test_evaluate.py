import json
from base64 import b64decode
from datetime import UTC, datetime, timedelta

import pytest
from selectolax.lexbor import LexborHTMLParser

from askwho.services.cli.main import main


def moment(hours):
    return (datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=hours)).isoformat()


def thread(number, *answerers, accept=None, **fields):
    ids = {"question_id": f"q{number}", **fields}
    events = [{"type": "question", "user_id": "asker", "title": "Why?", "tags": ["t"]}]
    events += [{"type": "answer", "answer_id": f"{number}{u}", "user_id": u} for u in answerers]
    events += [{"type": "accept", "answer_id": f"{number}{accept}"}] if accept else []
    return [{**e, **ids, "created_at": moment(number + n / 10)} for n, e in enumerate(events)]


def forum(**fields):
    """By count, ann always leads bob. The 20 judged questions go to known ranks."""
    answerers = [["ann"]] * 70 + [["bob"]] * 10
    answerers += [["ann"]] * 6 + [["bob", "ann"]] * 2 + [["bob"]] * 4
    answerers += [[f"stranger{n}"] for n in range(4)] + [["asker"], [], [], []]
    return [
        event
        for number, users in enumerate(answerers)
        for event in thread(number, *users, accept="bob" if "bob" in users else None, **fields)
    ]


@pytest.fixture
def evaluate(tmp_path, capsys):
    def run(events, *options, status=0):
        source = tmp_path / "events.jsonl"
        source.write_text("".join(json.dumps(event) + "\n" for event in events))
        assert main(["evaluate", str(source), "--models", "popular", *options]) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in options else out

    return run


def mrr(result, view="answered"):
    return result["models"][0]["views"][view]["measures"]["mrr"]["mean"]


def test_figures_are_those_worked_out_on_paper(evaluate):
    result = evaluate(forum(), "--json")
    assert (result["questions"], result["judged"], result["answered"]) == (100, 20, 16)
    assert mrr(result) == pytest.approx((8 + 4 / 2) / 16)
    assert mrr(result, "accepted") == pytest.approx(1 / 2)
    [verdict] = result["models"]
    assert verdict["views"]["accepted"]["questions"] == 6
    assert verdict["views"]["without_top_10"] == {"questions": 0, "measures": {}}
    assert verdict["load"]["places"] == [20, 20, 7]
    assert verdict["load"]["coverage"] == pytest.approx(3 / 6)


def test_dev_judges_the_fifth_before_and_sees_nothing_later(evaluate):
    late = {**thread(60, "bob")[1], "created_at": moment(90)}
    result = evaluate([*forum(), late], "--json", "--dev")
    assert (result["questions"], result["judged"]) == (80, 20)
    assert mrr(result) == pytest.approx((10 + 9 / 2) / 20)
    assert result["answers"] == [10, 10]


def test_a_question_is_judged_on_its_first_ranking_and_its_standing_answers(evaluate):
    edit = {**thread(92)[0], "title": "How?", "updated_at": moment(95), "created_at": moment(95)}
    delete = {"type": "delete", "question_id": "q80", "created_at": moment(200)}
    result = evaluate([*forum(), edit, delete], "--json")
    assert mrr(result) == pytest.approx((7 + 4 / 2) / 15)


def test_the_sampled_protocol_counts_the_first_answerer_alone(evaluate):
    result = evaluate(forum(), "--json", "--protocol", "sampled")
    assert mrr(result) == pytest.approx((6 + 2 + 4 / 2) / 16)
    assert result["models"][0]["load"] is None


def test_the_table_has_each_model_best_first(evaluate):
    lines = evaluate(forum(), "--models", "jaccard, popular", "-k", "5").splitlines()
    assert "ndcg@5" in lines[2]
    assert [line.split()[:2] for line in lines[4:6]] == [["jaccard", "0.625"], ["popular", "0.625"]]


@pytest.mark.parametrize(("protocol", "plots"), [("full", 4), ("sampled", 2)])
def test_the_report_stands_alone_and_keeps_text_as_text(evaluate, tmp_path, protocol, plots):
    name, report = '</title><script>"é"</script>', tmp_path / "report.html"
    evaluate(forum(community=name), "--report", str(report), "--protocol", protocol)
    page = LexborHTMLParser(report.read_text(encoding="utf-8"))
    assert page.css_first("bdi").text() == name
    assert not page.css("script, link, [href]")
    sources = [node.attributes["src"].split(",") for node in page.css("[src]")]
    assert [kind for kind, _ in sources] == ["data:image/svg+xml;base64"] * plots
    assert all(b"popular" in b64decode(data) for _, data in sources)
    assert "0.625" in page.css_first("table").text()


def test_one_of_several_communities_must_be_chosen(evaluate):
    events = forum(community="a") + thread(0, "ann", community="b")
    assert "--community: 'a', 'b'" in evaluate(events, status=1)
    assert "--community: 'a'" in evaluate(forum(community="a"), "--community", "c", status=1)
    assert evaluate(events, "--json", "--community", "a")["questions"] == 100


@pytest.mark.parametrize(
    ("events", "options", "cause"),
    [
        (thread(0) + thread(1, "asker"), [], "none of the 2 questions has an answer"),
        ([{"type": "user", "user_id": "ann"}], ["--dev"], "none of the 0 questions"),
        (thread(0, "ann") + thread(1, "ann"), [], "too little history"),
        (forum(), ["--models", "tags,hre"], "'hre' is not a model"),
        (forum(), ["-k", "101"], "-k must be from 1 to 100"),
        (forum(), ["--report", "events.jsonl"], "needs the name of an .html file"),
        (forum(), ["--report", "no/such/report.html"], "there is no folder"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_with_its_cause(evaluate, events, options, cause):
    assert cause in evaluate(events, *options, status=1)
