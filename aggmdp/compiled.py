"""The one numba configuration, and the array types that the package passes around."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Seed = int | np.random.Generator | np.random.SeedSequence | None

# Reordering sums lets loops vectorise. Full fastmath would also assume away inf and NaN.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
kernel: Any = numba.njit(cache=True, **_OPTIONS)  # type: ignore[call-overload]
inlined: Any = numba.njit(cache=True, inline="always", **_OPTIONS)  # type: ignore[call-overload]
