"""Tenants' sealed keys, packed outside Python's heap.

As objects, those of 100,000 tenants take twice the memory, and slow every request of the process by a tenth.
"""

import mmap
import struct

_CHAINS = 2**18
_LINK = struct.Struct("I")
_RECORD = struct.Struct("III")
"""A link to the next in its chain, and the sizes of the name and the keys that follow."""


class PackedKeys:
    """Fills one half, and then the other anew. What is used moves along, so what is not is forgotten."""

    def __init__(self, most_bytes: int) -> None:
        self._half_bytes = most_bytes // 2
        self._newer, self._older = _Table(self._half_bytes), _Table(0)

    def get(self, name: str) -> bytes | None:
        if sealed := self._newer.find(name)[1]:
            return sealed
        if sealed := self._older.find(name)[1]:
            self.put(name, sealed)
        return sealed

    def put(self, name: str, sealed: bytes) -> None:
        self.drop(name)
        if not self._newer.add(name, sealed):
            self._newer, self._older = _Table(self._half_bytes), self._newer
            self._newer.add(name, sealed)

    def offer(self, name: str, sealed: bytes) -> None:
        """Takes it only if it replaces nothing, and pushes nothing out."""
        if not (self._newer.find(name)[1] or self._older.find(name)[1]):
            self._newer.add(name, sealed)

    def drop(self, name: str) -> None:
        self._newer.remove(name)
        self._older.remove(name)


class _Table:
    """A link to the start of each chain, and then the records. Pages that are never used take no memory."""

    def __init__(self, most_bytes: int) -> None:
        self._end = _CHAINS * _LINK.size
        self._memory = mmap.mmap(-1, self._end + most_bytes)

    def find(self, name: str) -> tuple[int, bytes | None]:
        """Where the link to its record is, or would be; and its keys."""
        memory, wanted, link = self._memory, name.encode(errors="replace"), hash(name) % _CHAINS * _LINK.size
        [at] = _LINK.unpack_from(memory, link)
        while at:
            following, name_size, keys_size = _RECORD.unpack_from(memory, at)
            start = at + _RECORD.size + name_size
            if memory[start - name_size : start] == wanted:
                return link, memory[start : start + keys_size]
            link, at = at, following
        return link, None

    def add(self, name: str, sealed: bytes) -> bool:
        """For a name that it lacks. False if there is no room."""
        encoded = name.encode()
        record = _RECORD.pack(0, len(encoded), len(sealed)) + encoded + sealed
        if (end := self._end + len(record)) > len(self._memory):
            return False
        self._memory[self._end : end] = record
        _LINK.pack_into(self._memory, self.find(name)[0], self._end)
        self._end = end
        return True

    def remove(self, name: str) -> None:
        link, sealed = self.find(name)
        if sealed is not None:
            [at] = _LINK.unpack_from(self._memory, link)
            _LINK.pack_into(self._memory, link, *_LINK.unpack_from(self._memory, at))
