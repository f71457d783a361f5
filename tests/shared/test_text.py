import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askwho.shared import text


@pytest.mark.parametrize(
    ("given_text", "expected"),
    [
        ("C++, C# or .NET?", ["c++", "c#", "or", ".net"]),
        ("Où est le CAFE\u0301 ?", ["où", "est", "le", "café"]),
        ("如何配置Kafka队列", ["如何", "何配", "配置", "kafka", "队列"]),
        ("हिन्दी में प्रश्न", ["हिन्दी", "में", "प्रश्न"]),
        ("ＡＢＣ wait...what", ["abc", "wait", "what"]),
    ],
)
def test_words_of_any_language(given_text, expected):
    assert text.words(given_text) == expected


@pytest.mark.parametrize(
    "body",
    [
        "<p>First <b>bo</b>ld one</p><p>Second &amp; last<script>alert(1)</script></p>",
        '<div>\n\n    <p>First <a rel="nofollow" href="/x">bold</a> one</p>\n</div>'
        "<p>Second last</p>",
        "First **bold** [one](https://example.org/path)\n\n# Second last",
        "First bold one. Second https://example.org/path last",
    ],
)
def test_html_markdown_and_plain_text_read_alike(body):
    assert text.sentences("A title. Whole", body) == [
        ["a", "title", "whole"],
        ["first", "bold", "one"],
        ["second", "last"],
    ]


def test_code_keeps_its_angle_brackets():
    assert text.sentences(None, "Use `vector<int>`")[1] == ["use", "vector", "int"]


@pytest.mark.parametrize(
    "body",
    ["<div>" * 100_000, ">" * 100_000, "[" * 100_000, "word " * 100_000, "<frameset>"],
    ids=range(5),
)
def test_monstrous_posts_give_bounded_documents(body):
    assert len(text.document("Title", body).terms) <= text.MAX_WORDS


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(), st.text("<>/pa &#;`*[]()\n.\0é漢") | st.text())
def test_a_documents_sentences_cover_its_terms(title, body):
    document = text.document(title, body)
    assert document.lengths.sum() == len(document.terms) >= document.title_length
    assert document.lengths.all()
