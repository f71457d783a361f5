"""From HTML, Markdown or plain text, in any language, to sentences of words and to terms."""

import re
import unicodedata
from array import array
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from zlib import crc32

import pyromark
import regex
from selectolax.lexbor import LexborHTMLParser

from askwho.shared.contracts.facts import Document

# A post's subject is plain long before these; past them, pasted logs only cost time.
MAX_CHARACTERS = 20_000
MAX_WORDS = 400

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--[{_UNSPACED}]]"
# A word may end as "c++" or "c#" does, and begin as ".net" does.
_SHAPE = r"(?:{letter}|\.(?<!{letter}\.)(?<!\.\.)(?={latin})){letter}*(?:(?:\+\+|#)(?!{letter}))?"
_WORD = regex.compile(_SHAPE.format(letter=_LETTER, latin=r"\p{Latin}"), regex.V1)
_ASCII_WORD = re.compile(_SHAPE.format(letter="[a-z0-9_]", latin="[a-z]"))  # twice as fast
_UNSPACED_RUN = regex.compile(rf"([{_UNSPACED}]+)")
_SENTENCE_END = re.compile(r"[.!?\u2029。؟।](?:(?<![.!?])|\s|$)")
_HASHED_TAG = re.compile(r"\0[0-9a-f]{8}")
_LINK = re.compile(r"https?://\S+")
_BLOCK_TAG = re.compile(
    r"<(?=/?(?:p|div|br|hr|li|dt|dd|tr|td|th|h[1-6]|pre|blockquote|aside)\b)", re.IGNORECASE
)


def plain_text(markup: str) -> str:
    """Strip HTML and Markdown. Blocks are set apart by U+2029, the paragraph separator."""
    # Read as Markdown, the indented lines of an HTML post would turn into code, tags and all.
    is_html = _BLOCK_TAG.match(markup.lstrip()[:20]) and markup.rstrip().endswith(">")
    html = markup[:MAX_CHARACTERS] if is_html else pyromark.html(markup[:MAX_CHARACTERS])
    tree = LexborHTMLParser(_BLOCK_TAG.sub("\u2029<", html))
    tree.strip_tags(["script", "style", "template"])
    return tree.body.text() if tree.body else ""


def words(text: str) -> list[str]:
    """Lower-case words. Scripts that have no spaces give each pair of neighbouring characters.

    >>> words("C++ or .NET? Café 消息队列")
    ['c++', 'or', '.net', 'café', '消息', '息队', '队列']
    """
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text = unicodedata.normalize("NFKC", text).casefold()
    found: list[str] = []
    for place, part in enumerate(_UNSPACED_RUN.split(text)):
        if place % 2:
            found += [part[start : start + 2] for start in range(max(len(part) - 1, 1))]
        else:
            found += _WORD.findall(part)
    return found


def sentences(title: str | None, body: str | None) -> list[list[str]]:
    """The words of a post, by sentence. The title is plain text and one sentence, maybe empty."""
    found = [words(title)[:MAX_WORDS] if title else []]
    room = MAX_WORDS - len(found[0])
    for part in _SENTENCE_END.split(_LINK.sub(" ", plain_text(body))) if body else ():
        if room <= 0:
            break
        if sentence := words(part)[:room]:
            found.append(sentence)
            room -= len(sentence)
    return found


@lru_cache(maxsize=1 << 16)
def term(word: str) -> int:
    """The number that stands for a word in every model."""
    return int(word[1:], 16) if _HASHED_TAG.fullmatch(word) else crc32(word.encode())


def hashed_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """Stand-ins that have the tags' terms, and so mean the same to every model, but not their text.

    >>> term(hashed_tags(["kafka"])[0]) == term("kafka")
    True
    """
    return tuple(f"\0{term(tag):08x}" for tag in tags)


@lru_cache(maxsize=1 << 10)
def normal_tags(tags: tuple[str, ...]) -> tuple[str, ...]:
    """Tags without letter case, blanks or repeats."""
    return tuple(dict.fromkeys(filter(None, (tag.strip().casefold() for tag in tags))))


def document(title: str | None, body: str | None, tags: Iterable[str] = ()) -> Document:
    """A post as the models read it. Its sentences are the non-empty ones of `sentences`."""
    if not (title or body or tags):
        return Document()
    parts = sentences(title, body)
    return Document(
        packed_terms=array("I", map(term, chain.from_iterable(parts))).tobytes(),
        packed_lengths=array("H", filter(None, map(len, parts))).tobytes(),
        title_length=len(parts[0]),
        tags=normal_tags(tuple(tags)),
    )


def shortened(text: str, length: int) -> str:
    """The text on one line, cut to a length.

    >>> shortened("Why does\\n it fail?", 12)
    'Why does it…'
    """
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1] + "…"


def printable(text: str) -> str:
    """Users' text without the control characters that would command a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
