"""What the calls on files share: their arguments, and their warnings."""

import importlib
import operator
import os
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

Extents = Mapping[str, int] | Sequence[int]

Steps = str | Iterable[str | tuple[Any, Any]] | Mapping[Any, Any]
Progress = Callable[[str, int, int], object]


class FileWarning(UserWarning):
    """Something in a file was left out, or is not stored or loaded as one might expect. The call still succeeds.

    Example:

        >>> import warnings
        >>> np.save("days.npy", np.array(["2024-02-28", "2024-02-29"], "datetime64[D]"))
        >>> with warnings.catch_warnings(record=True) as caught:
        ...     warnings.simplefilter("always", restride.FileWarning)
        ...     days = restride.load("days.npy")
        >>> days.dtype, caught[0].category.__name__
        ('opaque8', 'FileWarning')
    """


def require_files() -> None:
    """Loads `restride._files`, which links the formats' libraries."""
    try:
        importlib.import_module("restride._files")
    except ImportError as error:
        raise ImportError(
            f"restride cannot load its support for files: {error}. Install the library that is missing, or reinstall "
            "restride without RESTRIDE_BUILD_TOOLS=OFF"
        ) from error


def warn(messages: Iterable[str]) -> None:
    """Blames the caller of the function that calls this."""
    for message in messages:
        warnings.warn(message, FileWarning, stacklevel=3)


def encode_path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"the path {path!r} holds a null byte")
    return encoded


def as_list(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def as_steps(steps: Steps) -> list[str]:
    """In a dict or a pair, either side may be a sequence of names, and `=` is a plain character."""

    def side(names: str | Iterable[str]) -> str:
        return re.sub(r"\\.|=", lambda found: "\\=" if found[0] == "=" else found[0], ",".join(as_list(names)))

    def text(step: object) -> str:
        if isinstance(step, str):
            return step
        if not isinstance(step, Sequence) or len(step) != 2:
            raise TypeError(f'a step is a text like "model.*=*", or a pair of its two sides, and not {step!r}')
        return f"{side(step[0])}={side(step[1])}"

    return (
        [steps] if isinstance(steps, str) else list(map(text, steps.items() if isinstance(steps, Mapping) else steps))
    )


def as_axes(axes: str | Sequence[str] | None) -> str | None:
    """The names of dimensions end with a comma, so that one alone is not taken for letters."""
    return axes if axes is None or isinstance(axes, str) else "".join(f"{name}," for name in axes)


def as_extents(extents: Extents | None) -> list[tuple[str, int]]:
    pairs = extents.items() if isinstance(extents, Mapping) else [("", extent) for extent in extents or ()]
    return [(name, operator.index(extent)) for name, extent in pairs]


def type_name(dtype: object) -> str:
    """`dtype` is a name, or a type of NumPy or PyTorch."""
    return (dtype.__name__ if isinstance(dtype, type) else str(dtype)).rpartition(".")[2]


def reading(
    format: str | None, dtype: object, shape: Sequence[int] | None, offset: int | None
) -> tuple[str, str, Sequence[int] | None, int | None]:
    if offset is not None and offset < 0:
        raise ValueError(f"offset is {offset}; give the number of bytes before the data")
    if shape is not None and any(extent < -1 for extent in shape):
        raise ValueError(f"shape is {shape}; extents are not negative, except that one may be -1")
    return format or "", "" if dtype is None else type_name(dtype), shape, offset
