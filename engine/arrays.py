"""Names for the kinds of array that the engine passes around.

Shapes in comments use these letters: R records, I items, C curves, Q nodes of an ability
grid, and M parameters of a curve. An axis of 2 holds the wrong answer, then the right one.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
