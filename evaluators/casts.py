"""NumPy's scalar types as kernels use them, typed as the plain numbers that kernels' signatures speak of.

A cast keeps arithmetic narrow, and spares a callee a second compilation for a constant or a small field.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

int64 = cast(Callable[[Any], int], np.int64)
float32 = cast(Callable[[Any], float], np.float32)
