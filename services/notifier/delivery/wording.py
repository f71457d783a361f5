"""The parts of a message that channels share. Users' text must stay text in each."""

import re
from urllib.parse import quote

from askwho.shared.state.threads import Post
from askwho.shared.text import shortened

_TITLE_LENGTH = 150
_TERMINAL_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
# With those that reverse the direction of the text that follows them.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def title_of(question: Post) -> str:
    return shortened(question.title or ", ".join(question.tags) or "a new question", _TITLE_LENGTH)


def link_of(question: Post) -> str | None:
    """Its URL, with anything that a chat would read as markup or a mention percent-encoded."""
    url = question.url or ""
    if not re.fullmatch(r"https?://[^\s/@]+(/[^\s<>|\"]*)?", url):
        return None
    return quote(url, safe="/:?#=&%+,;!$").replace("~", "%7E")


def without_mentions(text: str) -> str:
    """Printable, on one line, and with a word joiner after each @, where a mention would begin."""
    plain = _TERMINAL_ESCAPE.sub("", text)
    return " ".join(_CONTROL.sub(" ", plain).split()).replace("@", "@\u2060")
