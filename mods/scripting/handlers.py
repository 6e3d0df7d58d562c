"""The decorators by which a script says what to call, and when."""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, get_type_hints

import attrs
from attrs import define, field, frozen

from lanelife.kernel.commands import Position
from lanelife.kernel.documents.values import positive
from lanelife.kernel.errors import CommandError, shown, unknown
from lanelife.mods.loading.manifest import NAME

if TYPE_CHECKING:
    from lanelife.kernel.selections import Query

Function = TypeVar("Function", bound=Callable[..., Any])
Role = Literal["spectator", "player", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)  # the least trusted first
WORLD_EVENTS = ("spawn", "remove", "contact", "arrived", "no_route", "boarded", "alighted")
PLAYER_EVENTS = ("join", "leave", "chat", "horn", "returned")
STREET_EVENTS = ("ran_red", "speeding", "wrong_way", "zone_enter", "zone_leave")
START = "start"
VIEWER_KEYS = "WASDEH"  # for moving, getting in and out, and the help
MAX_LABEL = 60
read_interval = positive(1e9)


class Refused(CommandError):
    """Raise this in the handler of a command or of chat to refuse it, with a reason for the caller."""


@frozen
class Presence:
    """The event of a player's joining or leaving."""

    kind: str
    tick: int
    player: int
    pos: Position | None = None  # where they joined
    key: str = ""
    name: str = ""


@frozen
class Start:
    """The event of a script's starting: with its world, after a restart, and after a reload."""

    kind: str
    tick: int


@frozen
class Custom:
    """An event that a mod emitted."""

    kind: str
    tick: int
    data: Any = None
    caller: Hashable = field(default=None, eq=False, repr=False)  # whose command led to it


@frozen
class NoArguments:
    """The schema of a command that takes none."""


@frozen(eq=False)
class Timer:
    """A handler that is called at an interval."""

    function: Callable[..., Any]
    seconds: float | None
    ticks: int | None = None
    query: "Query | None" = None  # makes it a behaviour

    def period(self, tick_rate: int) -> int:
        """The interval in ticks, which is at least one."""
        return self.ticks or max(1, round((self.seconds or 0) * tick_rate))


@frozen(eq=False)
class Listener:
    """A handler that is called for each event of a kind."""

    function: Callable[..., Any]
    event: str


@frozen(eq=False)
class CommandHandler:
    """A handler that clients, `ctl` and command files can call."""

    function: Callable[..., Any]
    name: str
    role: Role
    schema: type
    key: str | None = None  # that calls it in every viewer
    label: str = ""

    @property
    def takes_arguments(self) -> bool:
        return self.schema is not NoArguments


Handler = Timer | Listener | CommandHandler


def by_name(mod: str, handlers: list[Handler]) -> dict[str, Handler]:
    """Gives each handler a name that is unique, and the same in every process: "<mod>.<function>".

    Those that share a function's name are numbered from the second on, as "x.greet#2". They are counted in
    the order of what triggers them, since a script may have added them in the order of a set.
    """
    names: dict[Handler, str] = {}
    counts: Counter[str] = Counter()
    for handler in sorted(handlers, key=_trigger):
        name = f"{mod}.{getattr(handler.function, '__name__', 'handler')}"
        counts[name] += 1
        names[handler] = name if counts[name] == 1 else f"{name}#{counts[name]}"
    return {names[handler]: handler for handler in handlers}


def _trigger(handler: Handler) -> str:
    match handler:
        case CommandHandler():
            return f"command {handler.name}"
        case Listener():
            return f"on {handler.event}"
        case Timer():
            return f"every {handler.seconds} {handler.ticks} {handler.query}"


@define
class Mod:
    """A script's list of handlers. The script makes one, and decorates functions with its methods."""

    handlers: list[Handler] = field(factory=list, init=False)

    def every(
        self, seconds: float | None = None, *, ticks: int | None = None
    ) -> Callable[[Function], Function]:
        """Call `handler(ctx)` at this interval of simulated time."""
        if (seconds is None) == (ticks is None) or not isinstance(ticks, int | None):
            raise TypeError("give either seconds or a whole number of ticks, as in @mod.every(seconds=1)")
        read_interval(ticks if seconds is None else seconds)
        return self._adding(lambda function: Timer(_taking(function, "ctx"), seconds, ticks))

    def behaviour(
        self,
        *,
        role: str | None = None,
        agent_class: str | None = None,
        type: str | None = None,
        every: float = 0.5,
    ) -> Callable[[Function], Function]:
        """Call `handler(ctx, agents)` every so many seconds with all such agents, if there are any."""
        query, seconds = (role, agent_class, type), read_interval(every)
        return self._adding(lambda function: Timer(_taking(function, "ctx", "agents"), seconds, None, query))

    def on(self, event: str) -> Callable[[Function], Function]:
        """Call `handler(ctx, event)` on an event of the world or of a player, or on "a_mod.its_event"."""
        ours = (*WORLD_EVENTS, *PLAYER_EVENTS, *STREET_EVENTS, START)
        if event == "tick":
            raise ValueError("for ticks, use @mod.every(ticks=1)")
        if not isinstance(event, str) or (event not in ours and "." not in event):
            raise ValueError(f'{unknown("event", event, ours)} (a custom one is "a_mod.its_event")')
        return self._adding(lambda function: Listener(_taking(function, "ctx", "event"), event))

    def command(
        self,
        name: str | None = None,
        *,
        role: Role = "admin",
        key: str | None = None,
        label: str | None = None,
    ) -> Callable[[Function], Function]:
        """Offer "<mod>.<name>" to this role and above. It calls `handler(ctx)` or `handler(ctx, args)`.

        The annotation of `args`, an attrs class, is the schema. What the handler returns goes to the caller.
        `key`, a letter or a digit, calls it in every viewer, whose help shows `label`.
        """
        if role not in ROLES[1:]:  # spectators never change a world
            raise ValueError(unknown("role", role, ROLES[1:]))
        if name is not None and not (isinstance(name, str) and re.fullmatch(NAME, name)):
            raise ValueError(f'expected a lower_snake name, as in @mod.command("honk"), got {shown(name)}')
        if key is None and label is not None:
            raise ValueError('a label is for the help of a key, so give one too, as in key="J"')

        def make(function: Callable[..., Any]) -> CommandHandler:
            handler = self._command(function, name or function.__name__, role)
            return handler if key is None else self._with_key(handler, key, label)

        return self._adding(make)

    def _with_key(self, handler: CommandHandler, key: Any, label: Any) -> CommandHandler:
        if not (isinstance(key, str) and re.fullmatch("[A-Za-z0-9]", key)) or key.upper() in VIEWER_KEYS:
            raise ValueError(
                f"key: expected a letter or a digit but {', '.join(VIEWER_KEYS)}, got {shown(key)}"
            )
        for other in self.handlers:
            if isinstance(other, CommandHandler) and other.key == key.upper():
                raise ValueError(f"key: {other.key} calls {other.name} already")
        if needed := [each.name for each in attrs.fields(handler.schema) if each.default is attrs.NOTHING]:
            raise TypeError(f"a key gives a command no arguments, so give `{needed[0]}` a default")
        label = handler.name.replace("_", " ").capitalize() if label is None else label
        if not (isinstance(label, str) and 0 < len(label) <= MAX_LABEL and label.isprintable()):
            raise ValueError(f"label: expected text of 1 to {MAX_LABEL} characters, got {shown(label)}")
        return attrs.evolve(handler, key=key.upper(), label=label)

    def _command(self, function: Callable[..., Any], name: str, role: Role) -> CommandHandler:
        if any(isinstance(other, CommandHandler) and other.name == name for other in self.handlers):
            raise ValueError(f"there is already a command {shown(name)}")
        parameters = list(inspect.signature(function).parameters)
        if len(parameters) == 1:
            return CommandHandler(function, name, role, NoArguments)
        schema = get_type_hints(_taking(function, "ctx", "args")).get(parameters[1])
        if not (isinstance(schema, type) and attrs.has(schema)):
            raise TypeError(f"annotate `{parameters[1]}` with an attrs class, which is the command's schema")
        return CommandHandler(function, name, role, schema)

    def _adding(self, make: Callable[[Callable[..., Any]], Handler]) -> Callable[[Function], Function]:
        def decorate(function: Function) -> Function:
            self.handlers.append(make(function))
            return function

        return decorate


def _taking(function: Function, *parameters: str) -> Function:
    """Returns a function, or raises if it is not a plain one that takes these parameters."""
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise TypeError(f"{function.__name__} must be a plain function, with no async or yield")
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        raise TypeError(f"{function.__name__} must take ({', '.join(parameters)})") from None
    return function
