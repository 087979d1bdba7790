"""Operations that slide a window over space."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, TypeAlias

from restride import _cudnn
from restride._core import Tensor
from restride.cudnn._call import Activation, Call, PerAxis, operation

if TYPE_CHECKING:
    from typing_extensions import Unpack

Padding: TypeAlias = PerAxis | Literal["same", "valid"]
PoolingMode: TypeAlias = Literal["max", "max_deterministic", "average", "average_without_padding"]


@operation
def convolution(
    x: Tensor,
    filter: Tensor,
    *,
    stride: PerAxis = 1,
    padding: Padding = 0,
    padding_after: PerAxis | None = None,
    dilation: PerAxis = 1,
    groups: int = 1,
    flip: bool = False,
    alpha: float = 1,
    beta: float = 1,
    addend: Tensor | None = None,
    bias: object = None,
    activation: Activation | None = None,
    dtype: object = None,
    accumulate: object = None,
    tf32: bool = False,
    deterministic: bool = False,
    workspace_limit: int = 2**30,
    **call: Unpack[Call],
) -> Tensor:
    """activation(alpha * convolution + beta * addend + bias), over one to three spatial axes.

    x has the axes N (which may be absent), C and space. The filter has O, I and space.

    Options:
        stride, dilation: One value, or one for each spatial axis in the order D, H, W.
        padding: Zeros at both ends. "same" gives ceil(extent / stride) positions, and "valid" is 0.
        padding_after: Zeros at the far end, if they differ.
        groups: As many as x has channels make it depthwise.
        flip: True convolution, and not cross-correlation.
        addend: A Tensor like the result, which may be `out`.
        bias: One value for each channel of the result. It need not be wrapped.
        activation: A name, or a name and a coefficient such as ("elu", 0.5).
        dtype: The result's type for int8 operands: int8, int32 or float32.
        accumulate: The type of the sums. Naming float32 rules out the engines that say they round partial sums.
        tf32: Let tensor cores round float32 operands to 10 bits of mantissa.
        deterministic: Use only engines that give the same bits on every run.
        workspace_limit: In bytes.
    """
    return _cudnn.convolution(
        call,
        x,
        filter,
        stride,
        padding,
        padding_after,
        dilation,
        groups,
        flip,
        alpha,
        beta,
        addend,
        bias,
        activation,
        dtype,
        accumulate,
        tf32,
        deterministic,
        workspace_limit,
    )


@operation
def prepare_filter(
    x: Tensor,
    filter: Tensor,
    *,
    stride: PerAxis = 1,
    padding: Padding = 0,
    padding_after: PerAxis | None = None,
    dilation: PerAxis = 1,
    groups: int = 1,
    flip: bool = False,
    alpha: float = 1,
    beta: float = 1,
    addend: Tensor | None = None,
    bias: object = None,
    activation: Activation | None = None,
    dtype: object = None,
    accumulate: object = None,
    tf32: bool = False,
    deterministic: bool = False,
    workspace_limit: int = 2**30,
    **call: Unpack[Call],
) -> Tensor:
    """The same filter, stored so that `convolution` with these arguments need not stage it."""
    return _cudnn.prepare_filter(
        call,
        filter,
        x,
        stride,
        padding,
        padding_after,
        dilation,
        groups,
        flip,
        alpha,
        beta,
        addend,
        bias,
        activation,
        dtype,
        accumulate,
        tf32,
        deterministic,
        workspace_limit,
    )


@operation
def convolution_data_gradient(
    dy: Tensor,
    filter: Tensor,
    extents: PerAxis | None = None,
    *,
    stride: PerAxis = 1,
    padding: Padding = 0,
    padding_after: PerAxis | None = None,
    dilation: PerAxis = 1,
    groups: int = 1,
    flip: bool = False,
    alpha: float = 1,
    beta: float = 1,
    addend: Tensor | None = None,
    bias: object = None,
    activation: Activation | None = None,
    dtype: object = None,
    accumulate: object = None,
    tf32: bool = False,
    deterministic: bool = False,
    workspace_limit: int = 2**30,
    **call: Unpack[Call],
) -> Tensor:
    """The gradient of x, which is also the transposed convolution of dy.

    `extents` are the spatial extents of x: by default the smallest that give dy's, or with "same" padding the largest.

    The options are those of `convolution`.
    """
    return _cudnn.convolution_data_gradient(
        call,
        dy,
        filter,
        extents,
        stride,
        padding,
        padding_after,
        dilation,
        groups,
        flip,
        alpha,
        beta,
        addend,
        bias,
        activation,
        dtype,
        accumulate,
        tf32,
        deterministic,
        workspace_limit,
    )


@operation
def convolution_filter_gradient(
    x: Tensor,
    dy: Tensor,
    filter: Tensor,
    *,
    stride: PerAxis = 1,
    padding: Padding = 0,
    padding_after: PerAxis | None = None,
    dilation: PerAxis = 1,
    groups: int = 1,
    flip: bool = False,
    alpha: float = 1,
    beta: float = 1,
    addend: Tensor | None = None,
    bias: object = None,
    activation: Activation | None = None,
    dtype: object = None,
    accumulate: object = None,
    tf32: bool = False,
    deterministic: bool = False,
    workspace_limit: int = 2**30,
    **call: Unpack[Call],
) -> Tensor:
    """The gradient of the filter, in the shape and format of `filter`, whose elements are not read.

    The options are those of `convolution`.
    """
    return _cudnn.convolution_filter_gradient(
        call,
        x,
        dy,
        filter,
        stride,
        padding,
        padding_after,
        dilation,
        groups,
        flip,
        alpha,
        beta,
        addend,
        bias,
        activation,
        dtype,
        accumulate,
        tf32,
        deterministic,
        workspace_limit,
    )


@operation
def pooling(
    x: Tensor,
    window: PerAxis = 2,
    *,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    mode: PoolingMode = "max",
    propagate_nan: bool = True,
    alpha: float = 1,
    beta: float = 0,
    **call: Unpack[Call],
) -> Tensor:
    """alpha * pooling + beta * out, over one to three spatial axes.

    Options:
        stride: By default the window.
        padding: At both ends, and less than the window. "same" gives ceil(extent / stride) positions, and "valid" is 0.
        mode: "average" counts the padding as zeros. "max_deterministic" has the same gradient on every run.
        propagate_nan: Whether a NaN wins a maximum, or is passed over.
    """
    return _cudnn.pooling(call, x, window, stride, padding, mode, propagate_nan, alpha, beta)


@operation
def pooling_gradient(
    x: Tensor,
    y: Tensor,
    dy: Tensor,
    window: PerAxis = 2,
    *,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    mode: PoolingMode = "max",
    propagate_nan: bool = True,
    alpha: float = 1,
    beta: float = 0,
    **call: Unpack[Call],
) -> Tensor:
    """The gradient of x from dy, that of the result y.

    The options are those of `pooling`.
    """
    return _cudnn.pooling_gradient(call, x, y, dy, window, stride, padding, mode, propagate_nan, alpha, beta)


@operation
def transform(
    x: Tensor,
    *,
    pad: Mapping[str, tuple[int, int]] | None = None,
    fold: PerAxis | None = None,
    unfold: PerAxis | None = None,
    engine: Literal["restride", "cudnn"] = "restride",
    **call: Unpack[Call],
) -> Tensor:
    """A copy of x in another format, padded, folded or unfolded on the way.

    Options:
        pad: Zeros before and after named axes, such as {"H": (1, 2)}. A negative count crops.
        fold: Moves blocks of this size from space into the channels, as TensorFlow's space_to_depth does.
        unfold: The reverse.
        engine: Whose kernels do it. cuDNN's are slower, and do not keep NaN payloads.
    """
    return _cudnn.transform(call, x, pad, fold, unfold, engine)
