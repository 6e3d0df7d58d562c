"""Makes a Setup from a scene or a network, together with its mods."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from lanelife.kernel.documents.network import Network, read_network
from lanelife.kernel.documents.schema import salvage
from lanelife.kernel.errors import DocumentError, InputError, Problem, refuse
from lanelife.kernel.scenes import Scene
from lanelife.kernel.setup import Setup, scene_policy, setup_from_network, setup_from_scene
from lanelife.mods.loading.assets import AssetFolder
from lanelife.mods.loading.content import Content, build_content, with_templates
from lanelife.mods.loading.finding import (
    BASE,
    Mods,
    bundled_mods_defining,
    load_in_order,
    locate,
    locate_named,
)
from lanelife.mods.loading.reading import mod_folder
from lanelife.mods.loading.trust import Approve, approved


def load_content(
    mods: Mods = (),
    classes: Collection[str] = (),
    *,
    brought: Sequence[Path] = (),
    approve: Approve | None = None,
) -> Content:
    """Loads `base`, the mods that a file has `brought`, and those that the user named.

    Bundled mods are added for any of `classes` that these leave undefined. `approve` is given the scripts
    that the user did not ask for. Without it they load as data, and a ModRunner refuses them.
    """
    named = [locate_named(mod) for mod in ([mods] if isinstance(mods, str | Path) else mods)]
    loaded = load_in_order(paths := [*brought, *named])
    missing = set(classes).difference(*(mod.manifest.classes for mod in loaded))
    implied = bundled_mods_defining("classes", missing) if missing else []
    content = build_content(load_in_order(implied + paths) if implied else loaded)
    allowed = tuple(str(mod_folder(path).resolve()) for path in named)
    return evolve(content, allowed_scripts=approved(content.mods, allowed, approve) if approve else allowed)


def network_setup(network: Network, content: Content | None = None, name: str = "world") -> Setup:
    """Makes the Setup of a bare network, which runs every class of the content (`base` by default)."""
    content = content or load_content()
    setup = setup_from_network(network, content.catalog, name=name)
    return _with_content(
        evolve(setup, policy=content.policy_on(network, city=not network.is_molens)), content
    )


def scene_setup(
    data: Any,
    path: Path = Path("scene"),
    *,
    mods: Mods = (),
    classes: Iterable[str] = (),
    read_network: Callable[[Path], Network] = read_network,
    approve: Approve | None = None,
) -> Setup:
    """Makes the Setup of a scene's parsed JSON. Its files are found from the folder of `path`."""
    source = str(path)
    scene, problems = salvage(data, Scene, source)
    ambient = scene.ambient
    brought, own = _scene_mods(scene, path.parent, problems), [locate_named(mod) for mod in mods]
    named = {*ambient.classes, *ambient.density, *ambient.templates, *ambient.policy, *classes}
    network = ambient.network or Network(())
    try:
        content = load_content(own, named, brought=brought, approve=None if problems else approve)
        # Whoever asks for a mod wants to see its classes.
        asked = [mod_folder(each) for each in (*brought, *own)]
        chosen = [mod for mod in content.mods if mod.name != BASE and mod.path in asked]
        also = [
            name for mod in chosen for name in mod.manifest.classes if _is_new(name, mod.manifest.overrides)
        ]
        scene_policy(ambient, content.catalog, content.policy, also)  # so that all faults come at once
    except DocumentError as error:
        problems += error.problems
    try:
        network = read_network(path.parent / network) if isinstance(network, str) else network
    except DocumentError as error:
        problems += error.problems
    refuse(problems, source)
    assert isinstance(network, Network)
    policy = scene_policy(ambient, content.catalog, content.policy_on(network), also)
    assets = AssetFolder(path.parent)
    templates = {
        name: assets.resolve(
            scene.prefab_components(prefab, content.types), path, ("prefabs", prefab, "components")
        )
        for name, prefab in ambient.templates.items()
    }
    refuse(assets.problems)
    catalog = with_templates(content.catalog, templates)
    setup = setup_from_scene(scene, network, catalog, policy, content.types, source)
    return _with_content(evolve(setup, templates=templates, assets=assets.found), content)


def _is_new(agent_class: str, overrides: Collection[str]) -> bool:
    return f"classes.{agent_class}" not in overrides


def _scene_mods(scene: Scene, folder: Path, problems: list[Problem]) -> list[Path]:
    paths = []
    for index, mod in enumerate(scene.mods):
        try:
            paths += [] if mod is None else [locate(mod, folder)]
        except InputError as error:
            problems.append(Problem(("mods", index), str(error)))
    return paths


def _with_content(setup: Setup, content: Content) -> Setup:
    return evolve(
        setup,
        mods=tuple(mod.identity for mod in content.mods),
        mod_policy=content.policy.as_patch(),
        assets=setup.assets | content.assets,
        notices=setup.notices + content.notices,
        allowed_scripts=content.allowed_scripts,
    )
