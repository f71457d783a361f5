"""The record of an event that was refused."""

from datetime import datetime

from msgspec import Struct


class DeadLetter(Struct, frozen=True):
    """An event that was refused. In JSON, `payload` is its bytes in base64."""

    origin: str
    cause: str
    payload: bytes
    created_at: datetime
