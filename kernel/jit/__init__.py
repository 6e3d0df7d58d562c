"""How the project uses Numba: decorators, a cache that notices every change, and bundles of arrays."""

from lanelife.kernel.jit.decorators import Compiler, Row
from lanelife.kernel.jit.prefetch import CACHE_LINE, prefetch, prefetch_early, prefetch_line
from lanelife.kernel.jit.tables import Table, Tables

__all__ = ["CACHE_LINE", "Compiler", "Row", "Table", "Tables", "prefetch", "prefetch_early", "prefetch_line"]
