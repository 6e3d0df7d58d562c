"""The libraries for JavaScript and C#, each in a process that a test tells what to do."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

from support.display import unavailable
from support.pages import ROOT
from support.serving import PATIENCE, until

HARNESSES = ROOT / "tests/clients/engines"
LANGUAGES = ("javascript", "csharp")


def tool(name):
    """A program, or an npm package's folder. Where it is missing the test is skipped, but never in CI."""
    package = ROOT / "node_modules" / name
    if found := shutil.which(name) or (package.exists() and package):
        return found
    return unavailable(f"{name} is not installed")


def output(*command):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=PATIENCE, cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def validated(*files):
    """What Khronos' validator finds in each file: `faults`, which include warnings, and `triangles`."""
    tool("gltf-validator")
    return json.loads(output(tool("node"), ROOT / "tests/support/validate_gltf.js", *files))


def compile_csharp(folder, *sources, engine="UNITY_5_3_OR_NEWER", target="exe"):
    """The library with these sources, in the C# 7 that the oldest Unity with .NET Standard 2.0 takes."""
    flags = [
        "-warnaserror",
        "-warn:4",
        "-nowarn:1591",
        "-langversion:7",
        "-r:System.Net.Http",
        f"-d:{engine}",
    ]
    flags += [f"-t:{target}", f"-doc:{folder / engine}.xml", f"-out:{folder / engine}.exe"]
    output(tool("mcs"), *flags, *sorted((ROOT / "clients/csharp").glob("*.cs")), *sources)
    return folder / f"{engine}.exe"


class Puppet:
    def __init__(self, process):
        self._process = process

    def ask(self, action, /, **fields):
        """A map with the action's `result`, or its `error`."""
        print(json.dumps({"do": action, **fields}), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def do(self, action, /, **fields):
        answer = self.ask(action, **fields)
        assert "result" in answer, answer
        return answer["result"]

    def state(self, condition=lambda state: True, *clients):
        """Its state, once the condition holds."""
        states = []
        until(lambda: states.append(SimpleNamespace(**self.do("state"))) or condition(states[-1]), *clients)
        return states[-1]

    def join(self, link, **options):
        self.do("join", link=link, options=options)
        return self.state(lambda state: state.sequence or state.refusal)

    def outcome(self, number):
        """A request's `result` or `refusal`, in a map."""
        return self.state(lambda state: state.outcomes[number]).outcomes[number]

    def command(self, name, /, **payload):
        return self.outcome(self.do("command", name=name, payload=payload))


@contextmanager
def running(*command):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as process:
        try:
            yield Puppet(process)
            process.stdin.close()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
