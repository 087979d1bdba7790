"""Named axes for any array: free views, and layout conversion at copy speed."""

import importlib
from typing import TYPE_CHECKING

from restride._core import Explanation, Tensor, __version__, empty, explain, shares_memory, wrap
from restride._file_calls import ArrayHeader, FileHeader, FileReport, convert_file, inspect, load, save
from restride._file_support import FileWarning

__all__ = [
    "ArrayHeader",
    "Explanation",
    "FileHeader",
    "FileReport",
    "FileWarning",
    "Tensor",
    "__version__",
    "convert_file",
    "empty",
    "explain",
    "inspect",
    "load",
    "save",
    "shares_memory",
    "wrap",
]

if TYPE_CHECKING:
    from restride import cudnn as cudnn
else:

    def __getattr__(name: str) -> object:
        if name == "cudnn":
            return importlib.import_module("restride.cudnn")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
