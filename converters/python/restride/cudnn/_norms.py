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
    """scale * (x - mean) / sqrt(variance + epsilon) + bias, with statistics over the named axes.

    The parameters have those axes, and a vector need not be wrapped. They have x's type, or float32 beside 16 bits.
    """
    return _cudnn.layer_norm(call, x, axes, scale, bias, epsilon)


@operation
def rms_norm(x: Tensor, axes: str, scale: object = None, *, epsilon: float = 1e-5, **call: Unpack[Call]) -> Tensor:
    """scale * x / sqrt(mean(x * x) + epsilon), with the mean over the named axes. The scale is as in `layer_norm`."""
    return _cudnn.rms_norm(call, x, axes, scale, epsilon)


@operation
def group_norm(
    x: Tensor, groups: int, scale: object = None, bias: object = None, *, epsilon: float = 1e-5, **call: Unpack[Call]
) -> Tensor:
    """`layer_norm` for each sample and each group of channels, with a scale and a bias for each channel.

    With a group for each channel, this is instance norm.
    """
    return _cudnn.group_norm(call, x, groups, scale, bias, epsilon)


@operation
def layer_norm_gradient(
    x: Tensor, dy: Tensor, axes: str, scale: object = None, *, epsilon: float = 1e-5, **call: Unpack[Call]
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """The gradients of (x, scale, bias). Without a scale, the last two are None."""
    return _cudnn.layer_norm_gradient(call, x, dy, axes, scale, epsilon)


@operation
def rms_norm_gradient(
    x: Tensor, dy: Tensor, axes: str, scale: object = None, *, epsilon: float = 1e-5, **call: Unpack[Call]
) -> tuple[Tensor, Tensor | None]:
    """The gradients of (x, scale). Without a scale, the last is None."""
    return _cudnn.rms_norm_gradient(call, x, dy, axes, scale, epsilon)


@operation
def group_norm_gradient(
    x: Tensor, dy: Tensor, groups: int, scale: object = None, *, epsilon: float = 1e-5, **call: Unpack[Call]
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """The gradients of (x, scale, bias). Without a scale, the last two are None."""
    return _cudnn.group_norm_gradient(call, x, dy, groups, scale, epsilon)
