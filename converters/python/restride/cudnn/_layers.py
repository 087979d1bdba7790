"""Activation, softmax, batch normalisation and dropout."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias

from restride import _cudnn
from restride._core import Tensor
from restride.cudnn._call import Activation, Call, operation

if TYPE_CHECKING:
    from typing_extensions import Unpack

SoftmaxMode: TypeAlias = Literal["accurate", "fast", "log"]


@operation
def activation(
    x: Tensor,
    function: Activation = "relu",
    *,
    propagate_nan: bool = True,
    alpha: float = 1,
    beta: float = 0,
    **call: Unpack[Call],
) -> Tensor:
    """alpha * function(x) + beta * out. A ceiling or scale is written ("elu", 0.5)."""
    return _cudnn.activation(call, x, function, propagate_nan, alpha, beta)


@operation
def activation_gradient(
    x: Tensor,
    y: Tensor,
    dy: Tensor,
    function: Activation = "relu",
    *,
    propagate_nan: bool = True,
    alpha: float = 1,
    beta: float = 0,
    **call: Unpack[Call],
) -> Tensor:
    """The gradient of x from dy, that of the result y."""
    return _cudnn.activation_gradient(call, x, y, dy, function, propagate_nan, alpha, beta)


@operation
def softmax(
    x: Tensor,
    axes: str | None = None,
    *,
    mode: SoftmaxMode = "accurate",
    alpha: float = 1,
    beta: float = 0,
    **call: Unpack[Call],
) -> Tensor:
    """alpha * softmax + beta * out, over the named axes or the channel."""
    return _cudnn.softmax(call, x, axes, mode, alpha, beta)


@operation
def softmax_gradient(
    y: Tensor,
    dy: Tensor,
    axes: str | None = None,
    *,
    mode: SoftmaxMode = "accurate",
    alpha: float = 1,
    beta: float = 0,
    **call: Unpack[Call],
) -> Tensor:
    """The gradient of x from dy, that of the result y."""
    return _cudnn.softmax_gradient(call, y, dy, axes, mode, alpha, beta)


@operation
def batch_norm(
    x: Tensor,
    scale: object,
    bias: object,
    mean: object,
    variance: object,
    *,
    per_activation: bool = False,
    epsilon: float = 1e-5,
    alpha: float = 1,
    beta: float = 0,
    **call: Unpack[Call],
) -> Tensor:
    """scale * (x - mean) / sqrt(variance + epsilon) + bias.

    The parameters are float32, or float64 beside float64 data. They have the axis C and need not be wrapped, or with
    `per_activation` they have every axis but N.
    """
    return _cudnn.batch_norm(call, x, scale, bias, mean, variance, per_activation, epsilon, alpha, beta)


@operation
def batch_norm_training(
    x: Tensor,
    scale: object,
    bias: object,
    running_mean: object = None,
    running_variance: object = None,
    *,
    momentum: float = 0.1,
    per_activation: bool = False,
    epsilon: float = 1e-5,
    alpha: float = 1,
    beta: float = 0,
    **call: Unpack[Call],
) -> tuple[Tensor, Tensor, Tensor]:
    """`batch_norm` by the batch's own statistics. Returns (y, mean, inverse_deviation).

    Each running statistic becomes (1 - momentum) * itself + momentum * the batch's, in place.
    """
    return _cudnn.batch_norm_training(
        call, x, scale, bias, running_mean, running_variance, momentum, per_activation, epsilon, alpha, beta
    )


@operation
def batch_norm_gradient(
    x: Tensor,
    dy: Tensor,
    scale: object,
    mean: object,
    inverse_deviation: object,
    *,
    per_activation: bool = False,
    epsilon: float = 1e-5,
    alpha: float = 1,
    beta: float = 0,
    **call: Unpack[Call],
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of (x, scale, bias), from the statistics that `batch_norm_training` returned."""
    return _cudnn.batch_norm_gradient(call, x, dy, scale, mean, inverse_deviation, per_activation, epsilon, alpha, beta)


@operation
def dropout(
    x: Tensor, probability: float = 0.5, *, seed: int | None = None, **call: Unpack[Call]
) -> tuple[Tensor, Tensor]:
    """Returns (y, mask). A seed restarts the generator: give it once, and later calls continue the sequence."""
    return _cudnn.dropout(call, x, probability, seed)


@operation
def dropout_gradient(dy: Tensor, mask: Tensor, probability: float, **call: Unpack[Call]) -> Tensor:
    """The gradient of x, with the mask and probability of the forward call."""
    return _cudnn.dropout_gradient(call, dy, mask, probability)
