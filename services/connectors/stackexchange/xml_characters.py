"""Removes the characters that XML 1.0 forbids, which published dumps nevertheless hold."""

import re

_REFERENCES = re.compile(rb"(?:&#(?:x[0-9a-fA-F]{1,16}|[0-9]{1,16});)+")
_CONTROLS = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
# U+FFFE, U+FFFF and surrogates. In another encoding these bytes are letters.
_UTF8_NONCHARACTERS = re.compile(rb"\xef\xbf[\xbe\xbf]|(?:\xed[\xa0-\xbf][\x80-\xbf])+")
_ILLEGAL = re.compile("[\x00-\x08\x0e-\x1f\ufffe\uffff]")


def without_illegal_characters(xml: bytes, is_utf8: bool) -> bytes:
    """`xml` without them, whether raw or written as references.

    A vertical tab or form feed becomes a space, and a pair of surrogates the character it encodes.

    >>> without_illegal_characters(b"a&#x0E;b&#12;c&#xD83D;&#xDE00;", True)
    b'ab&#32;c&#128512;'
    """
    xml = _REFERENCES.sub(lambda match: _legal_references(_referenced(match[0])), xml)
    xml = _CONTROLS.sub(_legal_bytes, xml)
    return _UTF8_NONCHARACTERS.sub(_legal_bytes, xml) if is_utf8 else xml


def _referenced(references: bytes) -> str:
    numbers = references[2:-1].split(b";&#")
    codes = (int(n[1:], 16) if n.startswith(b"x") else int(n) for n in numbers)
    return "".join(chr(code) for code in codes if code <= 0x10FFFF)


def _legal_bytes(match: re.Match[bytes]) -> bytes:
    return _legal_references(match[0].decode(errors="surrogatepass"))


def _legal_references(text: str) -> bytes:
    paired = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")
    legal = _ILLEGAL.sub("", paired).replace("\v", " ").replace("\f", " ")
    return b"".join(b"&#%d;" % ord(letter) for letter in legal)
