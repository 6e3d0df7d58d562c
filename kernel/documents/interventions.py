"""`lanelife/interventions@1`: a set of interventions that people can share."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from attrs import frozen

from lanelife.kernel.documents.demand import too_many
from lanelife.kernel.documents.problems import Problem
from lanelife.kernel.documents.schema import structure
from lanelife.kernel.documents.sniff import read_document
from lanelife.kernel.interventions.commands import MAX_INTERVENTIONS, InterventionData

FORMAT = "lanelife/interventions@1"


@frozen
class _File:
    format: Literal["lanelife/interventions@1"]
    interventions: tuple[InterventionData, ...]
    name: str | None = None

    def problems(self) -> Iterator[Problem]:
        return too_many("interventions", self.interventions, MAX_INTERVENTIONS)


def structure_interventions(data: Any, source: str) -> tuple[dict[str, Any], ...]:
    return structure(data, _File, source).interventions


def read_interventions(path: Path) -> tuple[dict[str, Any], ...]:
    return structure_interventions(read_document(path, "set of interventions"), str(path))


def dump_interventions(interventions: Sequence[dict[str, Any]], name: str) -> bytes:
    """With a line for each."""
    lines = ",".join(f"\n    {json.dumps(each)}" for each in interventions)
    head = f'{{\n  "format": "{FORMAT}",\n  "name": {json.dumps(name)},\n'
    return f'{head}  "interventions": [{lines}\n  ]\n}}\n'.encode()
