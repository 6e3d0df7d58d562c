"""HTTP's requests and responses, as plain data."""

import gzip
import hashlib
import zlib
from collections.abc import Iterator
from http import HTTPStatus

from attrs import field, frozen

PIECE_BYTES = 1 << 16
COMPRESSION = 4  # a third of the time of level 6, for a tenth more bytes


@frozen
class Request:
    method: str
    path: str
    headers: list[tuple[bytes, bytes]] = field(repr=False)  # with lower-case names

    def header(self, name: str) -> str:
        """All of a header's values, or nothing."""
        wanted = name.encode()
        return b",".join(value for key, value in self.headers if key == wanted).decode("latin-1")


@frozen
class Body:
    """A response's content, which many responses share. It may be kept compressed."""

    data: bytes
    size: int  # uncompressed
    is_compressed: bool = False

    @classmethod
    def plain(cls, data: bytes) -> "Body":
        return cls(data, len(data))

    @classmethod
    def compressed(cls, data: bytes) -> "Body":
        return cls(gzip.compress(data, COMPRESSION, mtime=0), len(data), True)

    def pieces(self, expanded: bool) -> Iterator[bytes]:
        """Yields the bytes a little at a time, so that a slow reader holds no copy."""
        expander = zlib.decompressobj(zlib.MAX_WBITS + 16) if expanded and self.is_compressed else None
        for start in range(0, len(self.data), PIECE_BYTES):
            piece = self.data[start : start + PIECE_BYTES]
            if expander is None:
                yield piece
            while expander and (plain := expander.decompress(piece, PIECE_BYTES)):
                yield plain
                piece = expander.unconsumed_tail


@frozen
class Response:
    status: HTTPStatus
    headers: dict[str, str] = field(factory=dict)
    body: Body | None = None


class Refusal(Exception):
    """A request that is not served. Its reason never repeats what was sent."""

    def __init__(self, status: HTTPStatus, reason: str, headers: dict[str, str] | None = None) -> None:
        headers = {"content-type": "text/plain; charset=utf-8", "cache-control": "no-store"} | (headers or {})
        self.reason, self.response = reason, Response(status, headers, Body.plain(f"{reason}\n".encode()))


def tag_of(*parts: bytes) -> str:
    """An entity tag for what is made of these parts. It is weak, as compression does not change it."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8))
        digest.update(part)
    return f'W/"{digest.hexdigest()[:32]}"'
