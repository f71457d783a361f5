import tarfile
import zipfile
from collections import Counter

import py7zr
import pytest

from askwho.services.sources import read
from askwho.shared.contracts.events import type_of
from askwho.shared.errors import AskwhoError
from tests.services.connectors.fixtures import (
    DATA,
    DUMP,
    POSTS,
    SAMPLES,
    convert,
    needs_samples,
    of_type,
    write,
)


def timeline(events):
    return [(type_of(event), f"{event.created_at:%d %H:%M}") for event in events]


def test_each_event_lies_when_it_could_first_be_known(tmp_path):
    write(tmp_path, DUMP)
    events, stats = convert([tmp_path])
    assert timeline(events) == [
        ("question", "01 09:00"),
        ("answer", "01 10:00"),
        ("user", "01 10:00"),
        ("comment", "01 10:05"),
        ("vote", "02 00:00"),
        ("vote", "06 00:00"),
        ("accept", "07 00:00"),
        ("question", "14 11:00"),
        ("close", "15 11:30"),
    ]
    assert [vote.value for vote in of_type(events, "vote")] == [1, -1]
    assert (events[2].name, events[3].question_id) == ("answerer", "1")
    assert (stats.left_out.total(), stats.bad_rows) == (5, 0)


def test_posts_alone_give_the_accept_and_the_score_days_after_the_answer(tmp_path):
    events, _ = convert(write(tmp_path, {"Posts.xml": POSTS}))
    assert timeline(events)[2:4] == [("accept", "03 10:00"), ("vote", "08 10:00")]
    assert events[3].value == 5


def test_both_tag_spellings_and_posts_without_an_owner(tmp_path):
    first, second = of_type(convert(write(tmp_path, {"Posts.xml": POSTS}))[0], "question")
    assert (first.tags, first.user_id, first.body) == (("c++", ".net"), "10", "<p>Crème?</p>")
    assert (second.tags, second.user_id) == (("a", "b"), None)


def pack(folder, kind):
    archive = folder.parent / f"site.{kind}"
    opener = {"7z": py7zr.SevenZipFile, "zip": zipfile.ZipFile}.get(kind)
    with opener(archive, "w") if opener else tarfile.open(archive, "w:xz") as packed:
        for path in sorted(folder.iterdir()):
            (packed.write if opener else packed.add)(path, f"site/{path.name}")
    return archive


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "site").mkdir()
    others = {"Badges.xml": "<badges/>", "license.txt": "Terms", "._Posts.xml": "\0"}
    write(tmp_path / "site", DUMP | others)
    return tmp_path / "site"


@pytest.mark.parametrize("kind", ["7z", "zip", "tar.xz"])
def test_an_archive_reads_like_its_folder_unless_it_is_truncated(folder, kind):
    archive = pack(folder, kind)
    assert list(read([archive])) == list(read([folder]))
    archive.write_bytes(archive.read_bytes()[:-20])
    with pytest.raises(AskwhoError, match="truncated or damaged"):
        read([archive])


@pytest.mark.parametrize("kind", ["7z", "zip"])
def test_an_archive_may_lie_in_another(folder, kind):
    outer = folder.parent / "outer.tar"
    with tarfile.open(outer, "w") as packed:
        packed.add(pack(folder, kind), f"site.{kind}")
    assert list(read([outer])) == list(read([folder]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("&#x0E;", ""),
        ("&#0;&#27;&#x1f;&#xFFFE;&#65535;&#xD800;&#x110000;", ""),
        ("\0\x08\x1b\ufffe\uffff\udc00", ""),
        ("&#xB;\f", "  "),
        ("&#xD83D;&#xDE00;\ud83d\ude00", "😀😀"),
        ("&#1;&#xA;&#60;&amp;#1;", "\n<&#1;"),
    ],
    ids=["one", "references", "raw", "spaces", "surrogate pairs", "beside legal ones"],
)
def test_a_character_that_xml_forbids_costs_only_itself(tmp_path, written, meant, encoding):
    text = POSTS.replace("Because.", f"Be{written}cause.").replace("utf-8", encoding)
    events, stats = convert(write(tmp_path, {"p.xml": text.encode(encoding, "surrogatepass")}))
    assert (of_type(events, "answer")[0].body, stats.bad_rows) == (f"Be{meant}cause.", 0)


@pytest.mark.parametrize("separator", ["\n", ""])
def test_a_long_file_loses_only_its_malformed_rows(tmp_path, caplog, separator):
    titles = [{0: "a & b", 1: "a&#2;"}.get(number % 1000, "a") for number in range(1, 5001)]
    row = '<row Id="{}" Title="{}" CreationDate="2024-01-01" />'
    rows = [row.format(number, title) for number, title in enumerate(titles, 1)]
    events, stats = convert(
        write(tmp_path, {"p.xml": separator.join(["<posts>", *rows, "</posts>"])})
    )
    assert [int(event.question_id) for event in events] == [n for n in range(5001) if n % 1000]
    assert stats.bad_rows == 5
    assert f"line {5001 if separator else 1}: " in caplog.messages[-1]


def test_tables_may_come_in_any_order(folder):
    assert list(read([folder / name for name in reversed(DUMP)])) == list(read([folder]))


@pytest.mark.parametrize(
    "content",
    [
        POSTS.replace("\n", "").encode(),
        POSTS.replace('" ', '"\r\n    ').encode("utf-8-sig"),
        POSTS.replace("utf-8", "utf-16").encode("utf-16"),
        ("\ufeff" + POSTS.replace("utf-8", "utf-16")).encode("utf-16-be"),
        POSTS.replace("<posts>", '<posts><!-- <row Id="8" /> -->').encode(),
        POSTS.replace("Tags=", "tags=").replace("OwnerUserId=", "owner_user_id=").encode(),
        POSTS.replace('ParentId="1"', 'ParentId="1.0" ClosedDate=""').replace('"20"', '"20.0"'),
        POSTS.replace("utf-8", "iso-8859-1").encode("latin-1"),
    ],
    ids=[
        *("one line", "a line an attribute", "utf-16", "utf-16 big-endian", "a comment"),
        *("other spellings", "from pandas", "latin-1"),
    ],
)
def test_the_layout_of_the_xml_does_not_matter(tmp_path, content):
    clean, other = write(tmp_path, {"a.xml": POSTS, "b.xml": content})
    assert list(read([other])) == list(read([clean]))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('<row Id="9" Body="a <b> c" />', "malformed XML"),
        ('<row Id="9" Body="&undefined;" />', "malformed XML"),
        ('<row Id="9" Body="never closed />', "malformed XML"),
        ('<row Id="9" Body="{huge}" />', "over the limit"),
        ('<row Id="9" Title="t" CreationDate="2024-01-01" Body="{long}" />', "the limit is"),
        ('<row Id="9" Title="t" />', "no CreationDate"),
        ('<row Id="9" Title="t" CreationDate="soon" />', "CreationDate 'soon'"),
        ('<row Id="9" Title="t" CreationDate="9999-01-01" />', "years from now"),
        ('<row Id="9" PostTypeId="2" CreationDate="2024-01-01" />', "no ParentId"),
        ('<row Id="1" Title="t" CreationDate="2020-01-01" />', "another post has the Id 1"),
    ],
)
def test_a_bad_row_is_named_and_costs_no_other(tmp_path, row, cause):
    lines = POSTS.splitlines()
    lines.insert(3, row.format(huge="x" * 4_500_000, long="x" * 600_000))
    clean, spoiled = write(tmp_path, {"clean.xml": POSTS, "Posts.xml": "\n".join(lines)})
    events, stats = convert([spoiled])
    assert events == list(read([clean]))
    assert stats.bad_rows == 1
    assert "Posts.xml, line 4: " in stats.first_bad_row
    assert cause in stats.first_bad_row


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (POSTS[:400], "truncated"),
        (POSTS.replace("</posts>", ""), "truncated"),
        (POSTS + POSTS, "give each table a file"),
        (POSTS + DUMP["Votes.xml"], "give each table a file"),
        ("<html><body/></html>", "holds <html>"),
        ('<!DOCTYPE posts [<!ENTITY a "b"><!ENTITY c "&a;&a;">]><posts>&c;</posts>', "DOCTYPE"),
        ('<!DOCTYPE posts [<!ENTITY a SYSTEM "other.txt">]><posts>&a;</posts>', "DOCTYPE"),
    ],
    ids=[
        "mid-row",
        "no end",
        "twice",
        "two tables",
        "not a dump",
        "nested entities",
        "external entity",
    ],
)
def test_xml_that_is_not_a_whole_dump_is_refused(tmp_path, content, cause):
    with pytest.raises(AskwhoError, match=cause):
        read(write(tmp_path, {"Posts.xml": content}))


@needs_samples
def test_the_published_archive_gives_the_events_of_the_prepared_file():
    prepared = list(read([DATA / "solana.jsonl.xz"]))
    events = read([SAMPLES / "stackexchange/solana.stackexchange.com.7z"])
    end = prepared[-1].created_at
    kept = [e for e in events if type_of(e) not in ("user", "close") and e.created_at <= end]
    assert Counter(kept) == Counter(prepared)


@needs_samples
@pytest.mark.parametrize(
    ("pattern", "questions", "answers"),
    [("dba*", 818, 1470), ("french*", 274, 487), ("data-explorer*", 100, 274)],
)
def test_real_exports_have_no_bad_rows(pattern, questions, answers):
    events = list(read(list((SAMPLES / "stackexchange").glob(pattern))))
    assert (len(of_type(events, "question")), len(of_type(events, "answer"))) == (
        questions,
        answers,
    )
    assert all(question.tags for question in of_type(events, "question"))
