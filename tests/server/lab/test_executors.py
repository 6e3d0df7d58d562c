import multiprocessing
import subprocess
import sys
from contextlib import ExitStack, nullcontext
from types import SimpleNamespace

import pytest

from lanelife.kernel.errors import InputError
from lanelife.mods.loading.scenes import scene_setup
from lanelife.server.lab import executors
from lanelife.server.lab.experiments import Execution, run_experiment
from lanelife.server.lab.options import Search
from support.lab import bottleneck_scene
from support.serving import PATIENCE

SEARCH = Search(seeds=4, stack=2)
MIDWAY = 10


def sweep(**execution):
    return run_experiment(scene_setup(bottleneck_scene()), SEARCH, Execution(**execution))


def midway(action):
    """A progress bar that does something once, when some runs are done."""
    done = []

    def advance(amount):
        done.append(amount)
        if len(done) == MIDWAY:
            action()

    return lambda text, total: nullcontext(advance)


@pytest.fixture(scope="module")
def alone():
    return sweep(workers=1)


def test_two_workers_give_the_same_leaderboard_even_when_one_is_killed(alone):
    others, killed = set(multiprocessing.active_children()), []

    def kill():
        killed.append((set(multiprocessing.active_children()) - others).pop())
        killed[0].kill()

    assert sweep(workers=2, bar=midway(kill)) == alone
    assert killed and set(multiprocessing.active_children()) <= others


def test_a_dask_cluster_gives_the_same_leaderboard_even_when_a_worker_is_killed(alone, tmp_path):
    distributed = pytest.importorskip("distributed")
    with ExitStack() as stack:
        cluster = distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        address = stack.enter_context(cluster).scheduler_address
        flags = ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1"]
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, *flags]
        workers = [subprocess.Popen([*command, "--local-directory", tmp_path]) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.wait)
            stack.callback(worker.kill)
        cluster.wait_for_workers(2, timeout=PATIENCE)
        assert sweep(scheduler=address, bar=midway(workers[0].kill)) == alone
        assert workers[0].poll() is not None


def test_an_interrupted_sweep_keeps_what_it_finished_and_goes_on_from_there(alone, tmp_path, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setenv("LANELIFE_CACHE", str(tmp_path))
    part = sweep(workers=1, resumable=True, bar=midway(interrupt))
    assert (part["complete"], part["runs"], len(part["leaderboard"])) == (False, MIDWAY, MIDWAY - 1)
    (journal,) = (tmp_path / "sweeps").iterdir()
    journal.write_bytes(journal.read_bytes()[:-20])
    notices = []
    assert sweep(workers=1, resumable=True, notify=notices.append) == alone
    assert notices == [f"going on from an interrupted sweep, with {MIDWAY - 1} runs done"]
    assert not journal.exists()


def test_a_pool_on_windows_keeps_to_its_limit(monkeypatch):
    monkeypatch.setattr(executors, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(executors, "os", SimpleNamespace(cpu_count=lambda: 128))
    assert executors.executor_for(None, None, None, print)._size == 61
    with pytest.raises(InputError, match="--workers: Windows allows at most 61"):
        executors.executor_for(None, 62, None, print)
