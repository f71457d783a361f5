"""Parses a list that was saved as one string, such as `<a><b>`, `a, b` or `['a', 'b']`."""

import html
import json
import re

_DUMP_TAG = re.compile(r"[^<>|,;\s]++(?:[,;\s]++[^<>|,;\s]++)*+")
_BRACKETED = re.compile(r"(?:\[|\{|c?\()(.*)[\]})]", re.DOTALL)
_ITEM = re.compile(r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^,\s](?:[^,]*[^,\s])?)""")
_SEPARATOR = re.compile(r"[,;|\n]")


def split_tags(text: str, at_spaces: bool = True) -> list[str]:
    """The tags in `text`. Spaces separate them only if nothing else does.

    >>> split_tags("<c++><.net>"), split_tags("rye bread, yeast"), split_tags("rye yeast")
    (['c++', '.net'], ['rye bread', 'yeast'], ['rye', 'yeast'])
    """
    text = text.strip()
    if text.startswith("&lt;"):
        text = html.unescape(text)
    if text.startswith(("<", "|")):
        return _DUMP_TAG.findall(text)
    if (items := list_literal(text)) is not None:
        return items
    parts = _SEPARATOR.split(text)
    if len(parts) == 1 and at_spaces:
        parts = text.split()
    return [tag for part in parts if (tag := part.strip().strip("\"'"))]


def list_literal(text: str) -> list[str] | None:
    """The items of a list as Python, NumPy, JSON, R or PostgreSQL prints it; else None.

    >>> list_literal("['a' 'b']"), list_literal('{a,"b c"}'), list_literal("a")
    (['a', 'b'], ['a', 'b c'], None)
    """
    if not (match := _BRACKETED.fullmatch(text)):
        return None
    items = []
    # Stack Exchange's search syntax, `[a] [b]`, has the outer brackets of a list.
    for double, single, bare in _ITEM.findall(re.sub(r"\]\s*\[", ",", match[1])):
        if bare.startswith(("{", "[")):
            raise ValueError('is a nested list; write it like ["a", "b"]')
        items.append(_unescaped(double) or single.replace("\\'", "'") or bare)
    return [item for item in items if item]


def _unescaped(text: str) -> str:
    try:
        return str(json.loads(f'"{text}"'))
    except ValueError:
        return text
