"""import-linter holds which of the kernel's modules are public. These hold the names, and the benchmarks."""

import ast
import tomllib
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[2]
CONTRACTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
[SURFACE] = [contract for contract in CONTRACTS if contract.get("id") == "kernel-surface"]
PUBLIC = [line.split(" -> ")[1] for line in SURFACE["ignored_imports"]]


def test_the_surface_is_short_and_documented():
    page = (ROOT / "docs/kernel.md").read_text(encoding="utf-8")
    assert len(PUBLIC) <= 20
    for name in PUBLIC:
        module = import_module(name)
        assert module.__doc__ and all(hasattr(module, each) for each in module.__all__)
        assert f"| `{name.removeprefix('lanelife.kernel.')}` |" in page


def test_source_outside_the_kernel_uses_only_exported_names():
    allowed = {*PUBLIC, *(f"{name}.{each}" for name in PUBLIC for each in import_module(name).__all__)}
    private = []
    for folder in ("server", "mods", "configs", "benchmarks"):
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("lanelife.kernel"):
                    names = {f"{node.module}.{each.name}" for each in node.names}
                    private += [(path.name, name) for name in names - allowed]
                elif isinstance(node, ast.Attribute) and ast.unparse(node).endswith("world.core"):
                    private.append((path.name, "World.core"))
    assert not private
