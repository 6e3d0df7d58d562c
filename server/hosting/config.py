"""The server's TOML config."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

from attrs import evolve, field, frozen

from lanelife.clients.protocol.messages import MAX_MESSAGE_BYTES
from lanelife.kernel.documents.files import read_toml
from lanelife.kernel.documents.schema import structure
from lanelife.kernel.documents.values import Number, Whole, positive
from lanelife.kernel.views import LEAST_SIGHT, MOST_SIGHT
from lanelife.server.hosting.endpoints import LOOPBACK, Address, read_address
from lanelife.server.hosting.web import Web
from lanelife.server.maps.streaming.settings import Streaming
from lanelife.server.threads import MOST_THREADS

MAX_SPEED = 200  # the kernel takes no faster body
DAY = 86_400
MOST_MAP_REACH = 10_000
RESERVED_SEATS = 8  # past the limit on clients, so that an admin can always get in


@frozen
class Limits:
    clients: Annotated[int, Whole(1, 20_000)] = 1000
    clients_per_address: Annotated[int, Whole(1, 20_000)] = 32
    half_open: Annotated[int, Whole(1, 20_000)] = 1024
    handshake_seconds: Annotated[float, positive(60)] = 5.0
    silence_seconds: Annotated[float, positive(DAY)] = 15.0
    grace_seconds: Annotated[float, Number(0, DAY)] = 30.0
    message_bytes: Annotated[int, Whole(1024, MAX_MESSAGE_BYTES)] = 16_384
    messages_per_second: Annotated[int, Whole(50, 1_000_000)] = 200
    commands_per_second: Annotated[float, positive(1_000_000)] = 30.0
    bytes_per_second: Annotated[int, Whole(2000, 1 << 30)] = 1_000_000
    visible_agents: Annotated[int, Whole(16, 65_535)] = 8192
    range: Annotated[float, Number(1, 8)] = 4.0
    map_reach: Annotated[float, Number(0, MOST_MAP_REACH)] = 3000.0
    body_speed: Annotated[float, positive(MAX_SPEED)] = 70.0
    teleport_seconds: Annotated[float, positive(DAY)] = 2.0
    teleports: bool = True
    sight: Annotated[float, Number(LEAST_SIGHT, MOST_SIGHT)] | None = None
    chat_per_second: Annotated[float, Number(0, 100)] = 1.0


@frozen
class Saving:
    enabled: bool = True
    file: str | None = None
    keyframe_seconds: Annotated[float, positive(DAY)] = 30.0
    history_megabytes: Annotated[float, positive(1 << 24)] = 512.0


@frozen
class Rest:
    """Whether the standing observers' rings rest, and after how long with no session."""

    enabled: bool = True
    seconds: Annotated[float, positive(DAY)] = 60.0


@frozen
class Metrics:
    enabled: bool = True
    bind: Annotated[Address, read_address] | None = None  # loopback, one port above the server's


@frozen
class Log:
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["text", "json"] = "text"


@frozen
class Config:
    world: str | None = None
    mods: tuple[str, ...] = ()
    policy: dict[str, Any] = field(factory=dict)
    seed: int | str | None = None
    bind: Annotated[Address, read_address] = field(default=Address(LOOPBACK))
    advertise: Annotated[Address, read_address] | None = None
    encrypt: bool = False  # on loopback too; beyond it there is no choice
    guests: Literal["none", "spectator", "player"] | None = None  # the role of a client with no token
    threads: Annotated[int, Whole(1, MOST_THREADS)] | None = None
    thin_when_overloaded: bool = True
    rest: Rest = Rest()
    save: Saving = Saving()
    stream: Streaming = field(factory=Streaming)
    limits: Limits = Limits()
    web: Web = field(factory=Web)
    metrics: Metrics = Metrics()
    log: Log = Log()

    @property
    def is_public(self) -> bool:
        """Whether strangers can reach it.

        An advertised address means that a tunnel or a proxy lets the outside in.
        """
        return not self.bind.is_loopback or (self.advertise is not None and not self.advertise.is_loopback)

    @property
    def is_encrypted(self) -> bool:
        return self.encrypt or self.is_public

    @property
    def guest_role(self) -> Literal["none", "spectator", "player"]:
        return self.guests or ("none" if self.is_public or self.web.is_public(self.bind) else "player")


def bundled_town() -> Path:
    return Path(str(files("lanelife.configs") / "town.json"))


def read_config(path: Path) -> Config:
    """Reads a config file, whose paths are relative to its own folder."""
    config = structure(read_toml(path), Config, str(path))

    def located(name: str | None) -> str | None:
        return name and str(path.parent / Path(name.strip()).expanduser())

    return evolve(
        config,
        world=located(config.world),
        mods=tuple(_located_mod(mod, path.parent) for mod in config.mods),
        save=evolve(config.save, file=located(config.save.file)),
        web=evolve(config.web, certificate=located(config.web.certificate), key=located(config.web.key)),
    )


def _located_mod(name: str, folder: Path) -> str:
    from lanelife.mods.loading.finding import anchored  # it brings in the kernel, which takes a second

    return anchored(name.strip(), folder)
