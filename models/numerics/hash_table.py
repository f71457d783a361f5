"""Open-addressing hash tables with linear probing, inside arrays of records.

A record needs the fields `key`, which is 0 in an empty row, and `weight`.
"""

from askwho.models.numerics.arrays import Records
from askwho.models.numerics.jit import inlined

LARGE = 8192
"""A smaller hash table must be grown before it fills. A large one drops light keys instead."""
_PROBES = 12


@inlined
def find(table: Records, start: int, size: int, key: int) -> int:
    """Where `key` is among the `size` (a power of two) rows from `start`, or -1. No key is 0."""
    found = -1
    for probe in range(size if size < LARGE else _PROBES):
        index = start + ((key + probe) & (size - 1))
        if table[index].key == key:
            found = index
            break
        if table[index].key == 0:
            break
    return found


@inlined
def slot_for(table: Records, start: int, size: int, key: int) -> int:
    """The row that has `key`, or else the one to give it: empty, or the lightest nearby."""
    chosen = start + (key & (size - 1))
    for probe in range(size if size < LARGE else _PROBES):
        index = start + ((key + probe) & (size - 1))
        if table[index].key == key or table[index].key == 0:
            chosen = index
            break
        if table[index].weight < table[chosen].weight:
            chosen = index
    return chosen
