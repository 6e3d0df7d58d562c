import subprocess
import sys


def pytest_sessionstart(session):
    """Compiles once before the workers start, so that they neither all do it nor time out on it."""
    if session.config.pluginmanager.has_plugin("dsession"):
        demo = [sys.executable, "-m", "lanelife.server.cli", "demo", "--headless", "--seconds", "1"]
        subprocess.run(demo, check=True, capture_output=True)
