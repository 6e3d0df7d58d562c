import os
import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from lanelife.kernel.jit import Compiler, Table, Tables, prefetch, prefetch_line, sharing_work, touch
from lanelife.kernel.jit.cache import fingerprint
from lanelife.kernel.jit.pipelines import InnerPipeline
from support import shop as shared

jit = Compiler(__file__)


class Shop(Tables):
    till = Table([("total", "f8")], single=True)
    goods = Table([("price", "f4"), ("sold", "i4")])


@jit.inner
def sell(shop, index, count):
    shop.goods[index].sold += count
    shop.till.total += shop.goods[index].price * count


@jit.entry
def sell_all(shop):
    for index in range(len(shop.goods)):
        sell(shop, index, 2)


def test_compiled_code_sees_an_array_that_was_swapped_in():
    shop = Shop()
    shop.goods = np.array([(1.5, 0), (2.0, 1)], shop.goods.dtype)
    sell_all(shop)
    assert shop.till["total"][0] == 7.0
    assert shop.goods["sold"].tolist() == [2, 3]


def test_compiled_code_cannot_call_an_entry_whose_cache_holds_no_code_to_link():
    with pytest.raises(Exception, match="cannot call an entry"):
        jit.entry(lambda shop: sell_all(shop))(Shop())


def test_a_pickled_copy_owns_its_arrays():
    shop = Shop(goods=[(1.0, 0)])
    copy = pickle.loads(pickle.dumps(shop))
    sell_all(copy)
    assert (shop.till["total"][0], copy.till["total"][0]) == (0.0, 2.0)


def test_the_cache_key_follows_every_source(tmp_path):
    (tmp_path / "callee.py").write_text("a = 1")
    before = fingerprint([tmp_path])
    (tmp_path / "callee.py").write_text("a = 2")
    assert fingerprint([tmp_path]) != before


def test_the_cache_key_does_not_depend_on_line_ends(tmp_path):
    (tmp_path / "callee.py").write_bytes(b"a = 1\nb = 2\n")
    before = fingerprint([tmp_path])
    (tmp_path / "callee.py").write_bytes(b"a = 1\r\nb = 2\r\n")
    assert fingerprint([tmp_path]) == before


def double(number):
    return 2 * number


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LANELIFE_CACHE", str(tmp_path))
    return tmp_path / "compiled"


def is_loaded_from_disk():
    """As by a new process."""
    compiled = jit.entry(double)
    assert compiled(21) == 42
    return bool(compiled.stats.cache_hits)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[::-1],
        lambda content: content[:1000] + bytes([content[1000] ^ 1]) + content[1001:],
    ],
)
def test_a_damaged_file_is_compiled_again(cache, damage):
    assert [is_loaded_from_disk(), is_loaded_from_disk()] == [False, True]
    [file] = cache.glob("*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert [is_loaded_from_disk(), is_loaded_from_disk()] == [False, True]


def test_code_runs_where_no_cache_can_be_written(cache):
    cache.write_text("a file, where the folder should be")
    assert [is_loaded_from_disk(), is_loaded_from_disk()] == [False, False]


def test_only_folders_that_went_unused_for_a_month_are_removed(cache):
    def aged(folder, days):
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder, (time.time() - days * 86_400,) * 2)
        return folder

    is_loaded_from_disk()
    in_use = aged(next(cache.iterdir()), 90)
    assert is_loaded_from_disk()
    recent, stale, foreign = (
        aged(cache / ("a" * 20), 29),
        aged(cache / ("b" * 20), 31),
        aged(cache / "mine", 90),
    )
    assert Compiler().entry(double)(1) == 2
    assert [folder.exists() for folder in (in_use, recent, stale, foreign)] == [True, True, False, True]


@jit.inner
def refuse(price):
    if price < 0:
        raise ValueError("a negative price")


@jit.inner
def check(shop, index):
    refuse(shop.goods[index].price)


@jit.entry
def check_all(shop):
    for index in range(len(shop.goods)):
        prefetch(shop.goods, index + 10**9)
        prefetch_line(shop.goods, -(10**9), 3)
        check(shop, index)
    return len(shop.goods)


def test_any_row_may_be_fetched_ahead():
    assert check_all(Shop(goods=[(1.0, 0)] * 3)) == 3


def test_an_error_comes_up_through_private_functions():
    with pytest.raises(ValueError, match="a negative price"):
        check_all(Shop(goods=[(1.0, 0), (-1.0, 0)]))


@jit.entry
def touch_all(shop, indices):
    for index in indices:
        touch(shop.goods, index, 0)
    return len(indices)


def test_touching_a_row_that_is_not_there_reads_nothing():
    indices = np.array([0, 1, -1, 2**40, -(2**40)])
    assert touch_all(Shop(goods=[(1.0, 0)]), indices) == touch_all(Shop(), indices) == 5


def test_a_process_uses_the_inner_functions_that_another_has_compiled(cache, monkeypatch):
    with sharing_work() as folder:
        helper = [sys.executable, "-c", "from support.shop import help_with; help_with()", folder]
        subprocess.run(helper, cwd=Path(shared.__file__).parents[1], check=True)
        monkeypatch.setattr(InnerPipeline, "_compile_core", None)  # so that this one can compile none
        shop = shared.Shop(goods=[(9.0, 2)])
        assert shared.first_of(shop, shop.goods) == ((3.0, 2), 4)
    with pytest.raises(ValueError, match="a negative price"):
        shared.first_of(shared.Shop(goods=[(-1.0, 0)]), shop.goods)
    assert not folder.exists()
