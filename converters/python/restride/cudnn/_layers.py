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
    """`alpha * function(x) + beta * out`, for each element.

    x has any axes. It and the result need no staging in any dense orders, which may differ. `out` may be x.

    - `function`: `"relu"`, `"clipped_relu"`, `"sigmoid"`, `"tanh"`, `"elu"` or `"identity"`. A pair such as
      `("elu", 0.5)` also gives the ceiling of `clipped_relu`, by default 6, or the scale of `elu`, by default 1.
    - `propagate_nan`: whether `relu` and `clipped_relu` keep a NaN.

    Example:

        >>> x = restride.wrap(np.float32([-2, 1, 5]), "C").to("C", device="cuda")
        >>> print(np.asarray(cudnn.activation(x, ("clipped_relu", 3)).to("C", device="cpu")))
        [0. 1. 3.]
    """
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
    """The gradient of x from `dy`, that of the result `y`. It follows the format of x, and `out` may be dy.

    `y` is the result of `activation` with the same `function`, `alpha` 1 and `beta` 0. Here `alpha` and `beta` give
    `alpha * dx + beta * out`.

    Example:

        >>> x = restride.wrap(np.float32([-2, 1, 5]), "C").to("C", device="cuda")
        >>> dy = restride.wrap(np.float32([10, 20, 30]), "C").to("C", device="cuda")
        >>> dx = cudnn.activation_gradient(x, cudnn.activation(x, "relu"), dy, "relu")
        >>> print(np.asarray(dx.to("C", device="cpu")))
        [ 0. 20. 30.]
    """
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
    """`alpha * softmax + beta * out`, over the letters in `axes`, or by default over C. `out` may be x.

    `mode` is `"accurate"`, which subtracts the maximum first; `"fast"`, which does not, and so overflows on large
    values; or `"log"`, for the logarithm. x can go in without staging in any dense order in which `axes` are
    neighbours, but cuDNN is much slower unless they are innermost, so it is staged where that saves time.

    Example:

        >>> x = restride.wrap(np.log(np.float32([[1, 1, 2], [1, 3, 6]])), "NC").to("NC", device="cuda")
        >>> print(np.asarray(cudnn.softmax(x).to("NC", device="cpu")).round(2))
        [[0.25 0.25 0.5 ]
         [0.1  0.3  0.6 ]]
    """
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
    """The gradient of x from `dy`, that of the result `y`. It follows the format of y, and `out` may be dy.

    `y` is the result of `softmax` with the same `axes` and `mode`, `alpha` 1 and `beta` 0. Here `alpha` and `beta` give
    `alpha * dx + beta * out`.

    Example:

        >>> y = restride.wrap(np.float32([[0.25, 0.25, 0.5]]), "NC").to("NC", device="cuda")
        >>> dy = restride.wrap(np.float32([[16, 0, 0]]), "NC").to("NC", device="cuda")
        >>> print(np.asarray(cudnn.softmax_gradient(y, dy).to("NC", device="cpu")).round(2))
        [[ 3. -1. -2.]]
    """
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
    """Batch normalisation for inference: `scale * (x - mean) / sqrt(variance + epsilon) + bias`.

    x has the axes N, which may be absent, C and any others. It needs no staging in any dense order that the result
    shares.

    - `scale`, `bias`, `mean`, `variance`: float32, or float64 beside float64 data. They have the axis C.
    - `per_activation`: they have every axis but N instead. x is then staged unless N is outermost.
    - `alpha`, `beta`: the call gives `alpha * result + beta * out`.

    Example:

        >>> x = restride.wrap(np.float32([[3, 40], [5, 50], [7, 60]]), "NC").to("NC", device="cuda")
        >>> vectors = restride.wrap(np.float32([[1, 1], [0, 0], [1, 30], [4, 100]]), "PC").to("PC", device="cuda")
        >>> y = cudnn.batch_norm(x, scale=vectors[0], bias=vectors[1], mean=vectors[2], variance=vectors[3])
        >>> print(np.asarray(y.to("NC", device="cpu")).round(2))
        [[1. 1.]
         [2. 2.]
         [3. 3.]]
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
    """`batch_norm` by the batch's own statistics. Returns `(y, mean, inverse_deviation)`.

    `inverse_deviation` is `1 / sqrt(variance + epsilon)`, with the biased variance. `batch_norm_gradient` takes both
    statistics. The other options are as in `batch_norm`.

    `running_mean` and `running_variance` are updated in place as in PyTorch: each becomes
    `(1 - momentum) * old + momentum * new`, with the unbiased variance. An empty batch leaves them as they are.

    Example:

        >>> x = restride.wrap(np.float32([[1, 10, 2], [5, 30, 4]]), "NC").to("NC", device="cuda")
        >>> scale = restride.wrap(np.ones(3, "float32"), "C").to("C", device="cuda")
        >>> bias = restride.wrap(np.zeros(3, "float32"), "C").to("C", device="cuda")
        >>> y, mean, inverse_deviation = cudnn.batch_norm_training(x, scale, bias)
        >>> print(np.asarray(mean.to("C", device="cpu")).round(2))
        [ 3. 20.  3.]
        >>> print(np.asarray(y.to("NC", device="cpu")).round(2))
        [[-1. -1. -1.]
         [ 1.  1.  1.]]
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
    """The gradients `(dx, dscale, dbias)` of `batch_norm_training`, from `dy`, that of its result.

    `mean` and `inverse_deviation` are what that call returned. Give it the same `per_activation` and `epsilon`. `alpha`
    scales all three results, while `beta`, `format` and `out` are for dx alone.

    Example:

        >>> x = restride.wrap(np.float32([[1, 10, 2], [5, 30, 4]]), "NC").to("NC", device="cuda")
        >>> dy = restride.wrap(np.float32([[1, 1, 1], [2, 3, 4]]), "NC").to("NC", device="cuda")
        >>> ones = restride.wrap(np.ones(3, "float32"), "C").to("C", device="cuda")
        >>> y, mean, inverse_deviation = cudnn.batch_norm_training(x, ones, ones)
        >>> dx, dscale, dbias = cudnn.batch_norm_gradient(x, dy, ones, mean, inverse_deviation)
        >>> print(dx.shape, np.asarray(dscale.to("C", device="cpu")).round(2))
        (2, 3) [1. 2. 3.]
    """
    return _cudnn.batch_norm_gradient(call, x, dy, scale, mean, inverse_deviation, per_activation, epsilon, alpha, beta)


@operation
def dropout(
    x: Tensor, probability: float = 0.5, *, seed: int | None = None, **call: Unpack[Call]
) -> tuple[Tensor, Tensor]:
    """Zeroes elements at random, and divides the others by `1 - probability`. Returns `(y, mask)`.

    The mask is opaque, and only for `dropout_gradient`. x needs no staging in any dense order that the result shares,
    and which elements are dropped depends on that order. `out` may be x.

    - `probability`: that an element is dropped. It is at least 0, and less than 1.
    - `seed`: restarts the generator, so give it once: later calls continue the sequence. Each thread has a generator
      for each stream, which `rnn` shares, and which otherwise starts at random.

    Before capturing dropout in a CUDA graph, run it once on that stream. Each replay draws a new mask.

    Example:

        >>> x = restride.wrap(np.ones((20, 30), "float32"), "NC").to("NC", device="cuda")
        >>> y, mask = cudnn.dropout(x, 0.75, seed=1)
        >>> print(np.unique(np.asarray(y.to("NC", device="cpu"))))
        [0. 4.]
    """
    return _cudnn.dropout(call, x, probability, seed)


@operation
def dropout_gradient(dy: Tensor, mask: Tensor, probability: float, **call: Unpack[Call]) -> Tensor:
    """The gradient of x from `dy`, with the `mask` and `probability` of the forward call.

    Pass the mask as it was returned. dy may have any layout, and is staged unless it lies as x did. `out` may be dy.

    Example:

        >>> ones = restride.wrap(np.ones((20, 30), "float32"), "NC").to("NC", device="cuda")
        >>> y, mask = cudnn.dropout(ones, 0.5)
        >>> dx = cudnn.dropout_gradient(ones, mask, 0.5)
        >>> np.array_equal(dx.to("NC", device="cpu"), y.to("NC", device="cpu"))
        True
    """
    return _cudnn.dropout_gradient(call, dy, mask, probability)
