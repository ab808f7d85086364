"""NumPy's scalar types as kernels use them, typed as the plain numbers that kernels' signatures speak of.

A cast keeps arithmetic narrow, or gives a variable one type on every path.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

int64 = cast(Callable[[Any], int], np.int64)
float32 = cast(Callable[[Any], float], np.float32)
