"""Named axes for any array: free views, and layout conversion at copy speed.

- `rearrange` and `contiguous` take an array of NumPy, PyTorch, JAX or CuPy, and return one of the same library.
- `wrap` names an array's axes and gives a `Tensor`, whose `to` converts it. `stack` makes a batch of many arrays.
- `convert_file`, `load`, `save` and `inspect` work on files.
- `restride.cudnn`, `restride.torch` and `restride.dask` build on those libraries. This module imports none of them.

The calls raise Python's own exceptions:

- `ValueError`: a bad format, axes or extents that disagree, overlap, a read-only destination, or a forbidden copy.
- `TypeError`: an object, element type or device that restride cannot take.
- `BufferError`: an export that the consumer's protocol cannot express, or that the producer refuses.
- `IndexError`, `OverflowError`, `MemoryError`: a position out of range, a size beyond 64 bits, or no memory.
- `RuntimeError`: no usable GPU, or a CUDA error.
- `OSError` and its subclasses, with the system's `errno`: a file that cannot be read or written.

Every example in the package assumes `import numpy as np` and `import restride`.

Example:

    >>> images = np.zeros((2, 4, 5, 3), "uint8")
    >>> planar = restride.wrap(images, "NHWC").to("NCHW")
    >>> planar
    <restride.Tensor NCHW (2, 3, 4, 5) uint8 on cpu>
    >>> np.asarray(planar).shape
    (2, 3, 4, 5)
"""

import importlib
from typing import TYPE_CHECKING

from restride._batches import stack
from restride._core import Explanation, Tensor, __version__, empty, explain, shares_memory, trim_memory, wrap
from restride._file_calls import ArrayHeader, FileHeader, FileReport, convert_file, inspect, load, save
from restride._file_support import FileWarning
from restride._one_line import contiguous, rearrange

__all__ = [
    "ArrayHeader",
    "Explanation",
    "FileHeader",
    "FileReport",
    "FileWarning",
    "Tensor",
    "__version__",
    "contiguous",
    "convert_file",
    "empty",
    "explain",
    "inspect",
    "load",
    "rearrange",
    "save",
    "shares_memory",
    "stack",
    "trim_memory",
    "wrap",
]

if TYPE_CHECKING:
    from restride import cudnn as cudnn
    from restride import torch as torch
else:

    def __getattr__(name: str) -> object:
        if name in {"cudnn", "torch"}:
            return importlib.import_module(f"restride.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
