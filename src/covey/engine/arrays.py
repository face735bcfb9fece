"""The type of every array. A comment beside each one gives its shape."""

from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
