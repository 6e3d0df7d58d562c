import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from lanelife.server.workers import OBJECTS_PER_COLLECTION
from support import forking

forking.is_wanted = True
# Hypothesis would otherwise fail an example for the time that it took.
settings.register_profile(
    "untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow], derandomize=True
)
settings.load_profile("untimed")
# As in Lanelife's own processes.
gc.set_threshold(OBJECTS_PER_COLLECTION)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Spreads the files that wait for servers among those that compute, and leaves none of them for last."""
    files = list(dict.fromkeys(item.path for item in items))
    waiting = [file for file in files if "serving(" in file.read_text(encoding="utf-8")]
    places = {file: index / len(files) for index, file in enumerate(files)}
    places |= {file: 0.7 * index / len(waiting) for index, file in enumerate(waiting)}
    items.sort(key=lambda item: (places[item.path], item.path))


def pytest_collection_finish():
    """Spares the collector every module and test, which all live on."""
    gc.freeze()


def pytest_sessionstart(session):
    """Compiles once before the workers start, so that they neither all do it nor time out on it."""
    if session.config.pluginmanager.has_plugin("dsession"):
        demo = [sys.executable, "-m", "lanelife.server.cli", "demo", "--headless", "--seconds", "1"]
        subprocess.run(demo, check=True, capture_output=True)
        subprocess.run([sys.executable, "-m", "support.template"], check=True, cwd=Path(__file__).parent)
