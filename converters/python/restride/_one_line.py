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
    """einops's `rearrange`, for an array of NumPy, PyTorch, JAX or CuPy, or a list of them to stack.

        patches = restride.rearrange(images, "b c (h p) (w q) -> b (h w) (p q c)", p=16, q=16)

    The result is of the same library, on the same device. It is a view wherever strides allow, and else one copy.
    Raises ValueError for a pattern that is malformed or does not fit.
    """
    if isinstance(tensor, list):
        if not tensor:
            raise TypeError("rearrange: the list is empty, so there is nothing to stack")
        tensor = _library(tensor[0], "rearrange").stack(tensor)
    return _library(tensor, "rearrange").rearrange(tensor, pattern, sizes)  # type: ignore[no-any-return]


def contiguous(x: T, order: Literal["C", "F", "channels_last"] = "C", *, dtype: object = None) -> T:
    """x itself if it is dense in `order` and has that `dtype`, and else one copy that is.

        x = restride.contiguous(x, "channels_last", dtype=torch.bfloat16)

    "channels_last" makes axis 1 the fastest. A cast gives the values that x's own library gives.
    """
    torch: Any = sys.modules.get("torch")
    # A small copy takes only microseconds, so each further call in Python would show.
    if torch is not None and type(x) is torch.Tensor and order == "C" and dtype is None:
        tensor: Any = x
        if not torch.compiler.is_dynamo_compiling() and tensor.nbytes < (
            _steps.LEAST_ON_GPU * tensor.itemsize if tensor.is_cuda else _steps.LEAST_ON_HOST
        ):
            return tensor.contiguous()  # type: ignore[no-any-return]
    return _library(x, "contiguous").contiguous(x, order, dtype)  # type: ignore[no-any-return]
