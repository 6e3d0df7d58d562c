import pytest

from support.serving import admin_of, serving


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="package")
def server(folder):
    """Shared, so each test leaves it running and unpaused."""
    config = 'thinWhenOverloaded = false\nmetrics.bind = 0\nlog.format = "json"\n'
    config += "limits.teleportSeconds = 600\n"  # so that none is earned while a test runs
    with serving(folder, base=config, save=folder / "save") as server:
        yield server


@pytest.fixture
def admin(server):
    with admin_of(server) as admin:
        yield admin
