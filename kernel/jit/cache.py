"""A disk cache keyed on source text. Numba's own misses a change to a callee in another file."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from numba.core.runtime import rtsys
from platformdirs import user_cache_path


def fingerprint(sources: Iterable[Path]) -> str:
    digest = hashlib.blake2b(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode(), digest_size=10)
    for source in sources:
        for file in sorted(source.rglob("*.py")) if source.is_dir() else [source]:
            digest.update(file.read_bytes())
    return digest.hexdigest()


def cache_for(function: Any, key: str) -> Any:
    folder = Path(os.environ.get("LANELIFE_CACHE") or user_cache_path("lanelife")) / "compiled" / key

    class Locator(caching.InTreeCacheLocator):
        def get_cache_path(self) -> str:
            return str(folder)

        def get_source_stamp(self) -> str:
            return key

    class Impl(caching.CompileResultCacheImpl):
        _locator_classes = (Locator,)

    class Cache(caching.FunctionCache):
        _impl_class = Impl

        def load_overload(self, signature: Any, context: Any) -> Any:
            # Numba's own would first import and register all that it can compile, to load machine code.
            rtsys.initialize(context)
            with self._guard_against_spurious_io_errors():
                return self._load_overload(signature, context)

    try:
        return Cache(function)
    except RuntimeError:  # nowhere to write, so compile in every process
        return caching.NullCache()
