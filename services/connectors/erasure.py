"""Removes an erased person from what connectors keep outside the journal."""

from askwho.services.connectors.core.note_cache import NoteCache, NoteStore
from askwho.services.connectors.core.usernames import Usernames
from askwho.services.connectors.discourse.cache import erase_from_local_caches
from askwho.services.connectors.discourse.notes import erase_person


def erase_from_cache(notes: NoteStore, community: str, user_id: str) -> None:
    """Delete the notes about a person, and their text in this machine's crawl caches.

    It blocks, and opens its own transaction. Calling it twice does no harm.
    """
    cache = NoteCache(notes, community)
    for service in ("discourse", "github"):
        Usernames(cache, service).erase(user_id)
    erase_person(cache, user_id)
    cache.commit()
    if user_id.isascii() and user_id.isdecimal():
        erase_from_local_caches(int(user_id))
