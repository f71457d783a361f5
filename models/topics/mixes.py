"""The shape of a topic mix. The scorer needs it without loading gensim or river."""

import numpy as np
from numpy.typing import NDArray

TOPICS = 32

Floats = NDArray[np.float32]
