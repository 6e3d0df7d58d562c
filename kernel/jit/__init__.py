"""How the project uses Numba: decorators, a cache that notices every change, and bundles of arrays."""

from lanelife.kernel.jit.cache import fingerprint
from lanelife.kernel.jit.decorators import Compiler, Row, load
from lanelife.kernel.jit.fixed_fields import decoded, fixed_point
from lanelife.kernel.jit.inner import compile_callees
from lanelife.kernel.jit.prefetching import prefetch, prefetch_line, touch
from lanelife.kernel.jit.sharing import sharing_work
from lanelife.kernel.jit.tables import Table, Tables

__all__ = [
    "Compiler",
    "Row",
    "Table",
    "Tables",
    "compile_callees",
    "decoded",
    "fingerprint",
    "fixed_point",
    "load",
    "prefetch",
    "prefetch_line",
    "sharing_work",
    "touch",
]
