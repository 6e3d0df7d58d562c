"""Routes each path of the web address to a file of the page, a model or an asset."""

import re
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from http import HTTPStatus
from typing import Any, Protocol
from urllib.parse import unquote
from weakref import WeakValueDictionary

import trio

from lanelife.clients.protocol.messages import Catalog
from lanelife.kernel.errors import InputError
from lanelife.server.access.origins import network_of
from lanelife.server.streaming.chunk_map import ChunkMap
from lanelife.server.web.builds import Builds
from lanelife.server.web.messages import Body, Refusal, Request, Response, tag_of
from lanelife.server.web.page import meshes_version, page_files

GLB = "model/gltf-binary"
ASSET_TYPES = {
    "glb": GLB,
    "wav": "audio/wav",
    "ogg": "audio/ogg",
    "mp3": "audio/mpeg",
    "png": "image/png",
    "jpg": "image/jpeg",
}
CHECKED, FOREVER = "private, no-cache", "private, max-age=31536000, immutable"
WORLD_POLL_SECONDS = 0.1

Found = tuple[str, str, Body | Callable[[], Awaitable[Body]]]  # a type, a tag, and the body or what builds it


class Content(Protocol):
    """What a site needs of a gateway."""

    @property
    def chunk_map(self) -> ChunkMap | None:
        """The map, or None while the world is away."""

    @property
    def catalog(self) -> Catalog: ...

    @property
    def assets(self) -> Mapping[str, bytes]: ...

    @property
    def credit(self) -> str | None: ...

    def check_access(self, token: str | None, address: str) -> None:
        """Raises InputError for one who could not join."""


class Site:
    """Serves the page to anyone, and all that comes from the world to those who could join it."""

    def __init__(self, content: Content) -> None:
        self._content, self._builds = content, Builds()
        self._files: dict[str, tuple[str, str, Body]] = {}
        self._version, self._reading = b"", trio.Lock()
        self._turns: WeakValueDictionary[str, trio.Lock] = WeakValueDictionary()
        self._routes: dict[str, Callable[..., Awaitable[Found]]] = {
            r"/(raw/)?chunks/(-?[0-9]{1,6})_(-?[0-9]{1,6})\.glb": self._chunk,
            r"/(raw/)?types/([^/]+)\.glb": self._type,
            r"/assets/([0-9a-f]{64}\.(\w+))": self._asset,
            r"/raw/(fixtures\.glb|shading\.json)": self._shared,
        }

    def close(self) -> None:
        self._builds.close()

    async def answer(self, request: Request, address: str) -> Response:
        if request.method == "OPTIONS":
            return Response(HTTPStatus.NO_CONTENT)
        if not self._files:
            async with self._reading:
                self._version = await trio.to_thread.run_sync(meshes_version)
                self._files = await trio.to_thread.run_sync(page_files)
        if found := self._files.get(request.path):
            return await _response(request, found, "no-cache")
        for pattern, find in self._routes.items():
            if match := re.fullmatch(pattern, request.path):
                self._admit(request, address)
                # An address has one request under way, so its others wait behind everyone else's.
                turn = self._turns.setdefault(network_of(address), trio.Lock())
                async with turn:
                    caching = FOREVER if find == self._asset else CHECKED
                    return await _response(request, await find(await self._world(), *match.groups()), caching)
        raise _missing("page")

    def _admit(self, request: Request, address: str) -> None:
        scheme, _, token = request.header("authorization").partition(" ")
        try:
            self._content.check_access(token.strip() if scheme.lower() == "bearer" else None, address)
        except InputError as error:
            raise Refusal(HTTPStatus.UNAUTHORIZED, str(error), {"www-authenticate": "Bearer"}) from None

    async def _world(self) -> ChunkMap:
        while (chunk_map := self._content.chunk_map) is None:  # noqa: ASYNC110 (a restart is rare)
            await trio.sleep(WORLD_POLL_SECONDS)
        return chunk_map

    async def _chunk(self, chunk_map: ChunkMap, raw: str | None, column: str, row: str) -> Found:
        key, around = (int(column), int(row)), []
        for code in chunk_map.around(key):
            around.append(chunk_map.message(code))
            await trio.lowlevel.checkpoint()
        if not around:
            raise _missing("chunk")
        tag = tag_of(self._version, repr((key, raw, self._content.credit)).encode(), *around)
        return self._built(GLB, tag, "chunk", key, around, self._content.credit, bool(raw))

    async def _type(self, _: ChunkMap, raw: str | None, name: str) -> Found:
        catalog, name = self._content.catalog, unquote(name)
        if (kind := next((each for each in catalog.types if each.name == name), None)) is None:
            raise _missing("type")
        renderable, motion = kind.components.get("renderable"), catalog.classes[kind.agent_class].motion
        ref = str(renderable.get("ref")) if isinstance(renderable, dict) else ""
        model = self._content.assets.get(ref) if ref.endswith(".glb") else None
        tag = tag_of(self._version, repr((kind, motion, raw, model is None)).encode())
        if model and not raw:
            return GLB, tag, Body.plain(model)
        return self._built(GLB, tag, "agent", kind, motion, model, bool(raw))

    async def _asset(self, _: ChunkMap, name: str, suffix: str) -> Found:
        if (data := self._content.assets.get(name)) is None or suffix not in ASSET_TYPES:
            raise _missing("asset")
        return ASSET_TYPES[suffix], f'"{name}"', Body.plain(data)

    async def _shared(self, _: ChunkMap, file: str) -> Found:
        name, _dot, suffix = file.partition(".")
        return self._built(
            GLB if suffix == "glb" else "application/json", tag_of(self._version, file.encode()), name
        )

    def _built(self, kind: str, tag: str, name: str, *arguments: Any) -> Found:
        return kind, tag, partial(self._builds.build, tag, name, *arguments)


async def _response(request: Request, found: Found, caching: str) -> Response:
    kind, tag, body = found
    headers = {"etag": tag, "cache-control": caching}
    if tag.removeprefix("W/") in request.header("if-none-match"):
        return Response(HTTPStatus.NOT_MODIFIED, headers)
    return Response(
        HTTPStatus.OK, headers | {"content-type": kind}, body if isinstance(body, Body) else await body()
    )


def _missing(what: str) -> Refusal:
    return Refusal(HTTPStatus.NOT_FOUND, f"there is no such {what}")
