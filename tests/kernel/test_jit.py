import pickle

import numpy as np

from lanelife.kernel.jit import Compiler, Table, Tables
from lanelife.kernel.jit.cache import fingerprint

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
