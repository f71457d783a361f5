"""Decodes a JSON file that must be held whole: an array, a data frame or a Discourse topic."""

import json
from codecs import BOM_UTF8
from contextlib import suppress
from typing import Any

import msgspec

from askwho.services.connectors.core.read_stats import UnrecognisedError
from askwho.services.connectors.files.archives import File

MAX_DOCUMENT_BYTES = 64 * 1024 * 1024


def decode_documents(file: File) -> list[Any]:
    """The JSON values in a file, one after another."""
    data = file.stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(data) > MAX_DOCUMENT_BYTES:
        raise UnrecognisedError(
            f"{file.name} is JSON of over {MAX_DOCUMENT_BYTES} bytes: write one event a line"
        )
    try:
        return msgspec.json.Decoder().decode_lines(data.removeprefix(BOM_UTF8))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        # Python writes a missing number as NaN, which only its own parser reads.
        with suppress(ValueError, RecursionError):
            return [json.loads(data.decode("utf-8-sig"))]
        raise UnrecognisedError(f"{file.name} isn't UTF-8 JSON: {error}") from None
