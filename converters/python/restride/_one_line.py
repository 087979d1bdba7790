"""The calls on the caller's own arrays. torch.compile follows this code, so it keeps no state."""

from __future__ import annotations

import sys
from typing import Any, Literal, TypeVar

from restride import _steps

T = TypeVar("T")


def _library(x: object, call: str) -> Any:  # noqa: ANN401
    """The module that serves x. An array's library has been imported already, and no other is."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(x, torch.Tensor):
        import restride._pytorch

        return restride._pytorch
    import restride._numpy

    return restride._numpy.library_of(x, call)


def rearrange(tensor: T | list[T], pattern: str, **sizes: int) -> T:
    """einops's `rearrange`, with all of its grammar, for an array of NumPy, PyTorch, JAX or CuPy.

    - `tensor`: the array, or a list of arrays, which is stacked first.
    - `pattern`: the axes before and after, such as `"b c (h p) w -> b (h w) (p c)"`.
    - `sizes`: the extents that the shape does not settle, by name.

    The result is of the same library, on the same device. It is a view wherever strides allow, and otherwise one copy,
    which that library allocates and which runs on its current stream. PyTorch's gradients pass through it. Small
    arrays, JAX's arrays, and code that is being compiled or traced use the library's own reshape and permute.

    Raises `ValueError` for a pattern that is malformed or does not fit.

    Example:

        >>> image = np.arange(24).reshape(4, 6)
        >>> print(restride.rearrange(image, "(h p) (w q) -> (h w) (p q)", p=2, q=3))
        [[ 0  1  2  6  7  8]
         [ 3  4  5  9 10 11]
         [12 13 14 18 19 20]
         [15 16 17 21 22 23]]
    """
    if isinstance(tensor, list):
        if not tensor:
            raise TypeError("rearrange: the list is empty, so there is nothing to stack")
        tensor = _library(tensor[0], "rearrange").stack(tensor)
    return _library(tensor, "rearrange").rearrange(tensor, pattern, sizes)  # type: ignore[no-any-return]


def contiguous(x: T, order: Literal["C", "F", "channels_last"] = "C", *, dtype: object = None) -> T:
    """x itself if it is dense in `order` and has that `dtype`, and otherwise one copy that is.

    - `x`: an array of NumPy, PyTorch, JAX or CuPy. The result has its library, device and shape.
    - `order`: `"C"` is row-major, `"F"` is column-major, and `"channels_last"` makes axis 1 the fastest.
    - `dtype`: a type of x's library. A cast gives the values that this library gives, so it is left to the library
      where libraries round differently: to integers, and from 32-bit integers or wider types to 16-bit floats.

    Memory, streams and gradients are as in `rearrange`.

    Example:

        >>> x = np.zeros((2, 3, 4, 5), "uint8")
        >>> restride.contiguous(x) is x
        True
        >>> y = restride.contiguous(x, "channels_last")
        >>> y.shape, y.strides
        ((2, 3, 4, 5), (60, 1, 15, 3))
    """
    # A small copy takes only microseconds, so each further call in Python would show.
    if order == "C" and dtype is None:
        array: Any = x
        torch: Any = sys.modules.get("torch")
        if torch is not None and type(x) is torch.Tensor:
            if not torch.compiler.is_dynamo_compiling() and array.nbytes < array.itemsize * (
                _steps.LEAST_ON_GPU if array.is_cuda else _steps.LEAST_ON_HOST
            ):
                return array.contiguous()  # type: ignore[no-any-return]
        elif (numpy := sys.modules.get("numpy")) and type(x) is numpy.ndarray and array.size < _steps.LEAST_ON_HOST:
            return numpy.asarray(x, None, "C")  # type: ignore[no-any-return]
    return _library(x, "contiguous").contiguous(x, order, dtype)  # type: ignore[no-any-return]
