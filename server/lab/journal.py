"""Finished trials, written down as they come, so that an interrupted sweep goes on from where it was."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgpack
from platformdirs import user_cache_path

from lanelife.kernel.documents.schema import unstructure
from lanelife.server.lab.executors import code_digest
from lanelife.server.lab.trials import Bench, Figures, Trial

VERSION = 1


class Journal:
    """Its name is a digest of all that the figures depend on, so it is never read for another experiment."""

    def __init__(self, bench: Bench, notify: Callable[[str], None]) -> None:
        study, self._notify = bench.study, notify
        bench.stage(())
        facts = [
            code_digest(),
            bench.world.hash(),
            study.seconds,
            study.warm_up,
            study.cold_seeds,
            unstructure(study.setup),
        ]
        name = hashlib.blake2b(msgpack.packb(facts), digest_size=16).hexdigest()
        folder = Path(os.environ.get("LANELIFE_CACHE") or user_cache_path("lanelife")) / "sweeps"
        self.path, self.writable = folder / f"{name}.v{VERSION}.jsonl", True

    def read(self) -> dict[Trial, Figures]:
        found = {}
        with suppress(OSError):
            for line in self.path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a line that a crash cut short
                    change, seed, figures = json.loads(line)
                    found[Trial(change, seed)] = figures
        return found

    def add(self, trial: Trial, figures: Figures) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps([trial.change, trial.seed, figures]))
        except OSError as error:
            if self.writable:
                self._notify(f"{self.path}: cannot write, so this sweep could not resume: {error.strerror}")
            self.writable = False

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()
