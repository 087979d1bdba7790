"""Layer, RMS and group norm."""

from __future__ import annotations

from typing import TYPE_CHECKING

from restride import _cudnn
from restride._core import Tensor
from restride.cudnn._call import Call, operation

if TYPE_CHECKING:
    from typing_extensions import Unpack


@operation
def layer_norm(
    x: Tensor, axes: str, scale: object = None, bias: object = None, *, epsilon: float = 1e-5, **call: Unpack[Call]
) -> Tensor:
    """`scale * (x - mean) / sqrt(variance + epsilon) + bias`, with statistics over the letters in `axes`.

    `scale` and `bias` have those axes, and may be left out. They have the type of x, or float32 beside 16-bit data. The
    variance is the biased one, as in PyTorch. `out` may be x.

    x goes in without staging in any dense order in which `axes` are neighbours. The kernel shares out the other axes,
    in runs of 32 bytes. If that gives under 256 pieces of work, x is staged with `axes` innermost where that is faster.

    Example:

        >>> x = restride.wrap(np.float32([[1, 20, 5], [3, 10, 9]]), "CT").to("CT", device="cuda")
        >>> print(np.asarray(cudnn.layer_norm(x, "C").to("CT", device="cpu")).round(2))
        [[-1.  1. -1.]
         [ 1. -1.  1.]]
    """
    return _cudnn.layer_norm(call, x, axes, scale, bias, epsilon)


@operation
def rms_norm(x: Tensor, axes: str, scale: object = None, *, epsilon: float = 1e-5, **call: Unpack[Call]) -> Tensor:
    """`scale * x / sqrt(mean(x * x) + epsilon)`, with the mean over the letters in `axes`.

    `scale`, `out` and the layouts that need no staging are as in `layer_norm`.

    Example:

        >>> x = restride.wrap(np.float32([[1, 7], [5, -5], [70, 10]]), "TC").to("TC", device="cuda")
        >>> print(np.asarray(cudnn.rms_norm(x, "C").to("TC", device="cpu")).round(2))
        [[ 0.2  1.4]
         [ 1.  -1. ]
         [ 1.4  0.2]]
    """
    return _cudnn.rms_norm(call, x, axes, scale, epsilon)


@operation
def group_norm(
    x: Tensor, groups: int, scale: object = None, bias: object = None, *, epsilon: float = 1e-5, **call: Unpack[Call]
) -> Tensor:
    """`layer_norm` for each sample, over space and over each of `groups` runs of channels.

    `scale` and `bias` have the axis C. With a group for each channel, this is instance norm. `out` may be x. It goes in
    without staging in any dense order in which N and C are neighbours, or one of them is outermost.

    Example:

        >>> x = restride.wrap(np.float32([[[1, 3, 50, 10]] * 3]), "NWC").to("NWC", device="cuda")
        >>> print(np.asarray(cudnn.group_norm(x, 2).to("NWC", device="cpu"))[0, 0].round(2))
        [-1.  1.  1. -1.]
    """
    return _cudnn.group_norm(call, x, groups, scale, bias, epsilon)


@operation
def layer_norm_gradient(
    x: Tensor, dy: Tensor, axes: str, scale: object = None, *, epsilon: float = 1e-5, **call: Unpack[Call]
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """The gradients `(dx, dscale, dbias)` of `layer_norm`, from `dy`, that of its result.

    Give the `axes`, `scale` and `epsilon` of that call. It takes the statistics afresh. Without a scale, the last two
    results are None.

    Example:

        >>> x = restride.wrap(np.float32([[1, 3], [10, 20], [9, 5]]), "TC").to("TC", device="cuda")
        >>> ones = restride.wrap(np.float32([1, 1]), "C").to("C", device="cuda")
        >>> dx, dscale, dbias = cudnn.layer_norm_gradient(x, ones.broadcast("T", 3), "C", ones)
        >>> print(dx.shape, np.asarray(dscale.to("C", device="cpu")).round(2))
        (3, 2) [-1.  1.]
    """
    return _cudnn.layer_norm_gradient(call, x, dy, axes, scale, epsilon)


@operation
def rms_norm_gradient(
    x: Tensor, dy: Tensor, axes: str, scale: object = None, *, epsilon: float = 1e-5, **call: Unpack[Call]
) -> tuple[Tensor, Tensor | None]:
    """The gradients `(dx, dscale)` of `rms_norm`, from `dy`, that of its result.

    Give the `axes`, `scale` and `epsilon` of that call. Without a scale, `dscale` is None.

    Example:

        >>> x = restride.wrap(np.float32([[1, 7], [5, -5], [70, 10]]), "TC").to("TC", device="cuda")
        >>> ones = restride.wrap(np.float32([1, 1]), "C").to("C", device="cuda")
        >>> dx, dscale = cudnn.rms_norm_gradient(x, ones.broadcast("T", 3), "C", ones)
        >>> print(dx.shape, np.asarray(dscale.to("C", device="cpu")).round(2))
        (3, 2) [2.6 0.6]
    """
    return _cudnn.rms_norm_gradient(call, x, dy, axes, scale, epsilon)


@operation
def group_norm_gradient(
    x: Tensor, dy: Tensor, groups: int, scale: object = None, *, epsilon: float = 1e-5, **call: Unpack[Call]
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """The gradients `(dx, dscale, dbias)` of `group_norm`, from `dy`, that of its result.

    Give the `groups`, `scale` and `epsilon` of that call. It takes the statistics afresh. Without a scale, the last two
    results are None.

    Example:

        >>> x = restride.wrap(np.float32([[[1, 3, 50, 10]] * 3]), "NWC").to("NWC", device="cuda")
        >>> dy = restride.wrap(np.ones((1, 3, 4), "float32"), "NWC").to("NWC", device="cuda")
        >>> scale = restride.wrap(np.ones(4, "float32"), "C").to("C", device="cuda")
        >>> dx, dscale, dbias = cudnn.group_norm_gradient(x, dy, 2, scale)
        >>> print(dx.shape, np.asarray(dscale.to("C", device="cpu")).round(2))
        (1, 3, 4) [-3.  3.  3. -3.]
    """
    return _cudnn.group_norm_gradient(call, x, dy, groups, scale, epsilon)
