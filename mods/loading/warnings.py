"""Warns of what is valid in a mod, but has no effect."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from lanelife.kernel.catalog import Catalog
from lanelife.kernel.errors import shown, unknown
from lanelife.mods.loading.manifest import MANIFEST
from lanelife.mods.loading.reading import LoadedMod

USUAL_SCRIPT = "script.py"
OTHER_MODEL_SUFFIXES = (".gltf", ".obj", ".fbx", ".dae", ".stl", ".blend")
# Those that the viewer has a shape for. A game may have others, so a near miss is not refused.
VEHICLE_KINDS = (
    *("sedan", "suv", "compact", "pickup", "van", "ambulance", "bus", "tram", "train", "walker", "bicycle"),
    *("airliner", "light-plane", "helicopter", "boat", "sailboat", "barge", "ferry"),
    *("lorry", "tractor", "trailer", "cone", "barrier", "prop"),
)
HANDLING_KEYS = ("topSpeed", "accel", "brake", "grip", "turnRadius")


def warnings_for(mods: Sequence[LoadedMod], catalog: Catalog) -> Iterator[str]:
    with_types = {each.agent_class for each in catalog.types}
    for mod in mods:
        if not mod.bare and not mod.manifest.script and (mod.path / USUAL_SCRIPT).is_file():
            yield f'{mod.source}: {USUAL_SCRIPT} is not run; for that, add `script = "{USUAL_SCRIPT}"`'
        for file in () if mod.bare else sorted(mod.path.glob("[!.]*/*.types.json")):
            if not (file.parent / MANIFEST).exists():  # or else it is another mod's
                yield f"{file}: this pack is not loaded; for that, move it beside {MANIFEST}"
        for name in mod.manifest.classes:
            if name not in with_types:
                yield f"{mod.source}: classes.{name}: nothing will spawn, as no type has a role in this class"
    for each in catalog.types:
        match each.components.get("renderable"):
            case {"ref": str(ref)} if ref.strip().lower().endswith(OTHER_MODEL_SUFFIXES):
                yield f"{each.name}: the model {shown(ref)} is not sent to viewers; export it as .glb"
        match each.components.get("vehicle"):
            case {"kind": str(kind)} if kind not in VEHICLE_KINDS:
                for close in get_close_matches(kind, VEHICLE_KINDS, 1):
                    yield f'{each.name}: vehicle.kind: no shape {shown(kind)}; did you mean "{close}"?'
        if isinstance(handling := each.components.get("handling"), dict):
            yield from (f"{each.name}: handling: {problem}" for problem in _handling_problems(handling))


def _handling_problems(handling: dict[str, object]) -> Iterator[str]:
    for key, value in handling.items():
        if key not in HANDLING_KEYS:
            yield unknown("key", key, HANDLING_KEYS)
        elif not (isinstance(value, int | float) and 0.1 <= value <= 200):
            yield f"{key}: expected a number from 0.1 to 200, got {shown(value)}"
