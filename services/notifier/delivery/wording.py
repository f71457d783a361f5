"""The parts of a message that channels share. Users' text must stay text in each."""

import re

from askwho.shared.state.threads import Post
from askwho.shared.text import shortened

_TITLE_LENGTH = 150


def title_of(question: Post) -> str:
    return shortened(question.title or ", ".join(question.tags) or "a new question", _TITLE_LENGTH)


def link_of(question: Post) -> str | None:
    url = question.url or ""
    return url if re.fullmatch(r"https?://[^\s<>|\"]+", url) else None


def without_mentions(text: str) -> str:
    """On one line, and with a word joiner after each @, where a mention would begin."""
    return " ".join(text.split()).replace("@", "@\u2060")
