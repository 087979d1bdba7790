"""Arithmetic on elements, and reductions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias

from restride import _cudnn
from restride._core import Tensor
from restride.cudnn._call import Call, operation

if TYPE_CHECKING:
    from typing_extensions import Unpack

ReductionMode: TypeAlias = Literal[
    "sum", "product", "min", "max", "absolute_max", "mean", "norm1", "norm2", "product_without_zeros"
]


@operation
def add(
    a: Tensor,
    b: Tensor,
    *,
    alpha: float = 1,
    alpha_b: float = 1,
    beta: float = 0,
    propagate_nan: bool = True,
    **call: Unpack[Call],
) -> Tensor:
    """alpha * a + alpha_b * b + beta * out, broadcast by axis name."""
    return _cudnn.add(call, a, b, alpha, alpha_b, beta, propagate_nan)


@operation
def multiply(
    a: Tensor,
    b: Tensor,
    *,
    alpha: float = 1,
    alpha_b: float = 1,
    beta: float = 0,
    propagate_nan: bool = True,
    **call: Unpack[Call],
) -> Tensor:
    """(alpha * a) * (alpha_b * b) + beta * out, broadcast by axis name."""
    return _cudnn.multiply(call, a, b, alpha, alpha_b, beta, propagate_nan)


@operation
def minimum(
    a: Tensor,
    b: Tensor,
    *,
    alpha: float = 1,
    alpha_b: float = 1,
    beta: float = 0,
    propagate_nan: bool = True,
    **call: Unpack[Call],
) -> Tensor:
    """min(alpha * a, alpha_b * b) + beta * out, broadcast by axis name."""
    return _cudnn.minimum(call, a, b, alpha, alpha_b, beta, propagate_nan)


@operation
def maximum(
    a: Tensor,
    b: Tensor,
    *,
    alpha: float = 1,
    alpha_b: float = 1,
    beta: float = 0,
    propagate_nan: bool = True,
    **call: Unpack[Call],
) -> Tensor:
    """max(alpha * a, alpha_b * b) + beta * out, broadcast by axis name."""
    return _cudnn.maximum(call, a, b, alpha, alpha_b, beta, propagate_nan)


@operation
def square_root(a: Tensor, *, alpha: float = 1, beta: float = 0, **call: Unpack[Call]) -> Tensor:
    """sqrt(alpha * a) + beta * out."""
    return _cudnn.square_root(call, a, alpha, beta)


@operation
def complement(a: Tensor, *, alpha: float = 1, beta: float = 0, **call: Unpack[Call]) -> Tensor:
    """1 - alpha * a + beta * out."""
    return _cudnn.complement(call, a, alpha, beta)


@operation
def scale(x: Tensor, alpha: float, **call: Unpack[Call]) -> Tensor:
    """alpha * x."""
    return _cudnn.scale(call, x, alpha)


@operation
def reduce(
    x: Tensor,
    axes: str | None = None,
    mode: ReductionMode = "sum",
    *,
    propagate_nan: bool = True,
    alpha: float = 1,
    beta: float = 0,
    **call: Unpack[Call],
) -> Tensor:
    """alpha * reduction + beta * out, over the named axes or all. The result lacks those axes."""
    return _cudnn.reduce(call, x, axes, mode, propagate_nan, alpha, beta)


@operation
def reduce_with_indices(
    x: Tensor,
    axes: str | None = None,
    mode: Literal["min", "max"] = "max",
    *,
    propagate_nan: bool = True,
    alpha: float = 1,
    beta: float = 0,
    **call: Unpack[Call],
) -> tuple[Tensor, Tensor]:
    """Returns (values, indices). Indices count through the axes as they are named, with the last fastest."""
    return _cudnn.reduce_with_indices(call, x, axes, mode, propagate_nan, alpha, beta)


@operation
def convolution_bias_gradient(dy: Tensor, *, alpha: float = 1, beta: float = 0, **call: Unpack[Call]) -> Tensor:
    """The sum of dy over every axis but the channel."""
    return _cudnn.convolution_bias_gradient(call, dy, alpha, beta)
