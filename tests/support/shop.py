"""Compiled code that two processes share out."""

import sys
from pathlib import Path

import numpy as np

from lanelife.kernel.jit import Compiler, Table, Tables, compile_callees, sharing_work, touch

jit = Compiler(__file__)


class Shop(Tables):
    goods = Table([("price", "f4"), ("sold", "i4")])


@jit.inner
def checked(row):
    if row.price < 0:
        raise ValueError("a negative price")
    return row


@jit.inner
def look_up(shop: Shop, index: int) -> tuple[float, int]:
    touch(shop.goods, index, 0)
    return np.sqrt(checked(shop.goods[index]).price), shop.goods[index].sold


@jit.inner
def first(rows):
    return rows[0]


@jit.rare_entry
def first_of(shop, goods):
    return look_up(shop, 0), checked(first(shop.goods)).sold + first(goods).sold


def help_with():
    with sharing_work(Path(sys.argv[1])):
        compile_callees(first_of)
        shop = Shop(goods=[(0, 0)])
        jit.entry(lambda shop, goods: first(shop.goods).sold + first(goods).sold)(shop, shop.goods)
