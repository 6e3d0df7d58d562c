"""Clients may not import the kernel, so the wire repeats the enum values that they need."""

import pytest

from lanelife.clients.protocol import chunks, records
from lanelife.kernel import views


@pytest.mark.parametrize(
    "wire", [chunks.StripKind, chunks.Line, chunks.MarkKind, records.State, records.Show]
)
def test_the_wire_gives_the_kernels_values_the_same_names(wire):
    own = getattr(views, wire.__name__)
    assert {each.name: each.value for each in wire} == {each.name: own[each.name].value for each in wire}
