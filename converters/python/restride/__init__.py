"""Named axes for any array: free views, and layout conversion at copy speed."""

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
