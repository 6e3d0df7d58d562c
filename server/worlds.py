"""Loads any WORLD, be it a scene, a network or a map, as a Setup."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from lanelife.kernel.documents.files import collector_paused, document_kind, file_error, parse_json, read_json
from lanelife.kernel.documents.network import Network, structure_network
from lanelife.kernel.documents.schema import structure
from lanelife.kernel.setup import Setup, starting_observer
from lanelife.mods.loading.finding import Mods
from lanelife.mods.loading.scenes import load_content, network_setup, scene_setup
from lanelife.mods.loading.trust import Approve, UnknownScript
from lanelife.server.baking.formats import is_map
from lanelife.server.consent import Ask, Consent, never
from lanelife.server.files import name_of
from lanelife.server.map_reading import NetworkReader, Progress, read_any_network
from lanelife.server.terminal import notice

MAX_SEED_DIGITS = 18  # fits 64 bits; a longer seed stays text


def load_setup(
    path: str | Path,
    *,
    mods: Mods = (),
    policy: dict[str, Any] | str | None = None,
    seed: int | str | None = None,
    standing_observer: bool = False,
    scripts: bool = True,
    ask: Ask = never,
    progress: Progress = lambda step: None,
    notify: Callable[[str], None] = notice,
    network_reader: NetworkReader | None = None,
) -> Setup:
    """Read a world and its mods.

    `policy` is a patch, or its JSON. A `seed` of digits is that number. With `standing_observer`, a bare
    network or map gets an observer where it is busiest. `notify` is told each of the Setup's notices.

    A script that the world brings, and that is not in `mods`, is refused unless the user has allowed it
    before or `ask` returns True. `scripts=False` is for a caller that will run none, and refuses none.
    """
    patch = parse_json(policy, "--policy") if isinstance(policy, str) else {} if policy is None else policy
    classes, read = list(patch) if isinstance(patch, dict) else [], network_reader or read_any_network
    approve = Consent(ask, notify) if scripts else None
    with collector_paused():
        setup = _read(
            Path(path), mods, classes, standing_observer, lambda file: read(file, progress), approve
        )
    setup = evolve(
        setup, policy=setup.policy.patched(patch, "--policy" if isinstance(policy, str) else "policy")
    )
    for text in setup.notices:
        notify(text)
    return setup if seed is None else evolve(setup, seed=_seed(seed))


def _read(
    path: Path,
    mods: Mods,
    classes: list[str],
    standing_observer: bool,
    read: Callable[[Path], Network],
    approve: Approve | None,
) -> Setup:
    a_map = is_map(path)
    data = None if a_map else read_json(path)
    kind = "map" if a_map else document_kind(data, str(path))
    if kind == "scene":
        return scene_setup(data, path, mods=mods, classes=classes, read_network=read, approve=approve)
    if kind not in ("map", "network"):
        raise file_error(path, f"expected a scene, a network or a map, but this is a {kind}")
    content = load_content(mods, classes, approve=approve)  # before a long bake, in case a mod is wrong
    network = read(path) if kind == "map" else structure_network(data, str(path))
    setup = network_setup(network, content, name=name_of(path))
    return evolve(setup, observers=(starting_observer(network),)) if standing_observer else setup


def allowed_mods(path: Path, mods: Mods, ask: Ask) -> list[str]:
    """Settles a world's scripts here, and returns the `--mod` values that let another process run them."""
    folders: list[str] = []

    def approve(scripts: Sequence[UnknownScript]) -> None:
        Consent(ask, notice)(scripts)
        folders.extend(str(each.folder) for each in scripts)

    _read(path, mods, [], False, lambda file: Network(()), approve)
    return [*map(str, mods), *folders]


def _seed(seed: int | str) -> int | str:
    if isinstance(seed, int):
        return structure(seed, int, "seed")
    text = structure(seed, str, "seed").strip()
    is_number = text.isascii() and text.removeprefix("-").isdigit() and len(text) <= MAX_SEED_DIGITS
    return int(text) if is_number else text
