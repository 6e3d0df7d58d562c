import gc
import subprocess
import sys

from lanelife.server.workers import OBJECTS_PER_COLLECTION

gc.set_threshold(OBJECTS_PER_COLLECTION)  # as in Lanelife's own processes


def pytest_collection_finish():
    """Spares the collector every module and test, which all live on."""
    gc.freeze()


def pytest_sessionstart(session):
    """Compiles once before the workers start, so that they neither all do it nor time out on it."""
    if session.config.pluginmanager.has_plugin("dsession"):
        demo = [sys.executable, "-m", "lanelife.server.cli", "demo", "--headless", "--seconds", "1"]
        subprocess.run(demo, check=True, capture_output=True)
