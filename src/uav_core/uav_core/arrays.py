"""Names for the array types that cross module borders."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]

# A structured array and one of its elements. Kernels read an element's fields as attributes.
Records: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
