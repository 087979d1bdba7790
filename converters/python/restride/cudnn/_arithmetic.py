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
    """`alpha * a + alpha_b * b + beta * out`, with the axes matched by letter.

    An operand repeats along the axes that it lacks or has with extent 1, so a vector along C adds to NCHW and to NHWC
    alike. The result has the axes of the operand that has them all, or else a's and then the rest of b's. Neither
    repeating nor a difference between dense orders costs a copy. `out` may be a or b. `propagate_nan` matters only to
    `minimum` and `maximum`.

    Example:

        >>> x = restride.wrap(np.float32([[1, 2, 3], [4, 5, 6]]), "CW").to("CW", device="cuda")
        >>> bias = restride.wrap(np.float32([10, 20]), "C").to("C", device="cuda")
        >>> print(np.asarray(cudnn.add(x, bias).to("CW", device="cpu")))
        [[11. 12. 13.]
         [24. 25. 26.]]
    """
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
    """`(alpha * a) * (alpha_b * b) + beta * out`. The operands repeat as in `add`, and `out` may be a or b.

    Example:

        >>> rows = restride.wrap(np.float32([1, 10]), "H").to("H", device="cuda")
        >>> columns = restride.wrap(np.float32([1, 2, 3]), "W").to("W", device="cuda")
        >>> print(np.asarray(cudnn.multiply(rows, columns).to("HW", device="cpu")))
        [[ 1.  2.  3.]
         [10. 20. 30.]]
    """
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
    """`min(alpha * a, alpha_b * b) + beta * out`. The operands repeat as in `add`, and `out` may be a or b.

    A NaN wins, unless `propagate_nan` is False.

    Example:

        >>> x = restride.wrap(np.float32([[1, 2, 3], [4, 5, 6]]), "CW").to("CW", device="cuda")
        >>> ceilings = restride.wrap(np.float32([2, 5]), "C").to("C", device="cuda")
        >>> print(np.asarray(cudnn.minimum(x, ceilings).to("CW", device="cpu")))
        [[1. 2. 2.]
         [4. 5. 5.]]
    """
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
    """`max(alpha * a, alpha_b * b) + beta * out`. The operands repeat as in `add`, and `out` may be a or b.

    A NaN wins, unless `propagate_nan` is False.

    Example:

        >>> x = restride.wrap(np.float32([-3, 1, -2]), "C").to("C", device="cuda")
        >>> print(np.asarray(cudnn.maximum(x, x, alpha_b=-1).to("C", device="cpu")))
        [3. 1. 2.]
    """
    return _cudnn.maximum(call, a, b, alpha, alpha_b, beta, propagate_nan)


@operation
def square_root(a: Tensor, *, alpha: float = 1, beta: float = 0, **call: Unpack[Call]) -> Tensor:
    """`sqrt(alpha * a) + beta * out`, for each element. a has any axes, and `out` may be a.

    Example:

        >>> a = restride.wrap(np.float32([1, 4, 9]), "C").to("C", device="cuda")
        >>> print(np.asarray(cudnn.square_root(a, alpha=4).to("C", device="cpu")).round(2))
        [2. 4. 6.]
    """
    return _cudnn.square_root(call, a, alpha, beta)


@operation
def complement(a: Tensor, *, alpha: float = 1, beta: float = 0, **call: Unpack[Call]) -> Tensor:
    """`1 - alpha * a + beta * out`, for each element, which is cuDNN's "not". a has any axes, and `out` may be a.

    Example:

        >>> gate = restride.wrap(np.float32([0, 0.25, 0.5]), "C").to("C", device="cuda")
        >>> print(np.asarray(cudnn.complement(gate).to("C", device="cpu")))
        [1.   0.75 0.5 ]
    """
    return _cudnn.complement(call, a, alpha, beta)


@operation
def scale(x: Tensor, alpha: float, **call: Unpack[Call]) -> Tensor:
    """`alpha * x`, for each element. x has any axes, and `out` may be x.

    Example:

        >>> x = restride.wrap(np.float32([2, 4, 6]), "C").to("C", device="cuda")
        >>> cudnn.scale(x, 0.5, out=x) is x
        True
        >>> print(np.asarray(x.to("C", device="cpu")))
        [1. 2. 3.]
    """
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
    """`alpha * reduction + beta * out`, over the letters in `axes`, or by default over all.

    The result lacks those axes, unless `format` or `out` has them with extent 1. x goes in without staging in any dense
    order, and the same call always gives the same bits.

    - `mode`: `"sum"`, `"product"`, `"min"`, `"max"`, `"absolute_max"`, `"mean"`, `"norm1"`, `"norm2"` or
      `"product_without_zeros"`.
    - `propagate_nan`: whether a NaN wins a minimum or maximum, or is passed over.

    The sum of no elements is 0, their product 1 and their mean NaN. A minimum or maximum of none is refused.

    Example:

        >>> x = restride.wrap(np.arange(24, dtype="float32").reshape(2, 3, 4), "CHW").to("CHW", device="cuda")
        >>> print(np.asarray(cudnn.reduce(x, "HW", "sum").to("C", device="cpu")))
        [ 66. 210.]
    """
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
    """`reduce` with the `mode` `"min"` or `"max"`, which also says where each extreme is. Returns `(values, indices)`.

    The indices are int32. They count through `axes` as you name them, whatever the layout: over `"HW"`, an index is
    `h * W + w`. Of equal extremes, any may be chosen.

    Example:

        >>> scores = restride.wrap(np.float32([[1, 7, 3], [9, 2, 4]]), "NC").to("NC", device="cuda")
        >>> best, classes = cudnn.reduce_with_indices(scores, "C", "max")
        >>> print(np.asarray(best.to("N", device="cpu")), np.asarray(classes.to("N", device="cpu")))
        [7. 9.] [1 0]
    """
    return _cudnn.reduce_with_indices(call, x, axes, mode, propagate_nan, alpha, beta)


@operation
def convolution_bias_gradient(dy: Tensor, *, alpha: float = 1, beta: float = 0, **call: Unpack[Call]) -> Tensor:
    """The gradient of a convolution's bias: `alpha` times the sum of `dy` over every axis but C, plus `beta * out`.

    Example:

        >>> dy = restride.wrap(np.ones((2, 4, 5, 3), "float32"), "NHWC").to("NHWC", device="cuda")
        >>> print(np.asarray(cudnn.convolution_bias_gradient(dy).to("C", device="cpu")))
        [40. 40. 40.]
    """
    return _cudnn.convolution_bias_gradient(call, dy, alpha, beta)
