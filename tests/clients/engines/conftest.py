from functools import cache

import pytest

from support.declarations import write_library
from support.engines import HARNESSES, LANGUAGES, compile_csharp, running, tool


@pytest.fixture(scope="session")
def served_library(tmp_path_factory):
    return write_library(tmp_path_factory.mktemp("javascript") / "lanelife.mjs")


@pytest.fixture(scope="session")
def start(served_library, tmp_path_factory):
    """Starts a puppet. `engine` is the symbol that C# is compiled with."""

    @cache
    def compiled(engine):
        return compile_csharp(tmp_path_factory.mktemp("csharp"), *HARNESSES.glob("*.cs"), engine=engine)

    def start(language, engine="UNITY_5_3_OR_NEWER"):
        if language == "csharp":
            return running(tool("mono"), compiled(engine))
        node = [tool("node"), "--experimental-websocket", "--no-warnings"]
        return running(*node, HARNESSES / "puppet.js", served_library)

    return start


@pytest.fixture(scope="module", params=LANGUAGES)
def puppet(request, start):
    with start(request.param) as puppet:
        yield puppet
