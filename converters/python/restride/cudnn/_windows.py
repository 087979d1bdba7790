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
    """`activation(alpha * convolution + beta * addend + bias)`, over one to three spatial axes.

    x has the axes N, which may be absent, C and space. The filter has O, I and space. Both have one type: float16,
    bfloat16, float32, float64 or int8. They go in without staging if both are channels-first or both channels-last, and
    the other order is not expected to be faster, copies included.

    - `stride`, `dilation`: one integer, or one for each spatial axis in the order D, H, W.
    - `padding`: the same, for zeros at both ends. `"valid"` is none. `"same"` gives `ceil(extent / stride)` positions,
      with any odd zero at the far end.
    - `padding_after`: the zeros at the far end, if they differ.
    - `groups`: as many as x has channels make it depthwise.
    - `flip`: true convolution, as in Flux, and not cross-correlation.
    - `addend`: a `Tensor` with the result's extents and type. It may be `out`.
    - `bias`: one value for each channel of the result.
    - `activation`: as in the function `activation`, such as `"relu"` or `("elu", 0.5)`.
    - `dtype`: the result's type for int8 operands.
    - `accumulate`: the type of the sums, which is float32 for 16-bit operands. float16 may ask for float16.
    - `tf32`: let tensor cores round float32 operands to 10 bits of mantissa.
    - `deterministic`: use only engines that give the same bits on every run.
    - `workspace_limit`: in bytes. Engines that need more are not used.

    Some of cuDNN's fastest engines round partial sums to 16 bits, and PyTorch uses them too. The norm of their error
    stays within 0.4% of the result's norm for float16, and 3% for bfloat16. Naming float32 as `accumulate` rules out
    the engines that declare it, and halves those bounds. The bias and the activation are fused where cuDNN has a kernel
    for that, and what that makes of a NaN depends on the engine. Otherwise they take passes of their own, and the sums
    are first rounded to the result's type.

    int8 products are summed exactly, and the bias is float32. Nothing rescales the range, so choose `alpha` to make the
    values fit. With `dtype="int8"`, the default, they are rounded to nearest with ties to even, and clamped.
    `"float32"` loses bits above 2^24. `"int32"` gives the sums themselves: it takes no alpha, addend, bias or
    activation, and needs NVRTC and sm_80 or later.

    Example:

        >>> x = restride.wrap(np.ones((2, 3, 4, 6), "float32"), "NCHW").to("NCHW", device="cuda")
        >>> kernel = restride.wrap(np.ones((3, 3, 3, 5), "float32"), "HWIO").to("HWIO", device="cuda")
        >>> y = cudnn.convolution(x, kernel, padding="same", format="NHWC")
        >>> y
        <restride.Tensor NHWC (2, 4, 6, 5) float32 on cuda:0>
        >>> print(np.asarray(y.to("NHWC", device="cpu"))[0, :2, :, 0].round())
        [[12. 18. 18. 18. 18. 12.]
         [18. 27. 27. 27. 27. 18.]]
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
    """The same filter, stored so that `convolution` with these arguments need not stage it.

    Call it once for weights that do not change. The elements of x are not read, and the options are those of
    `convolution`. A filter that the route must extend with zeros, as for int8 channels that are no multiple of 4, is
    still staged on each call. To `explain` it, explain the convolution.

    Example:

        >>> x = restride.wrap(np.ones((2, 8, 6, 7), "float16"), "NCHW").to("NCHW@NHWC", device="cuda")
        >>> kernel = restride.wrap(np.ones((3, 3, 8, 16), "float16"), "HWIO").to("HWIO", device="cuda")
        >>> prepared = cudnn.prepare_filter(x, kernel)
        >>> [cudnn.explain(cudnn.convolution, x, filter).operands[1].copied for filter in (kernel, prepared)]
        [True, False]
    """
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
    """The gradient of x from `dy`, that of a convolution's result. This is also the transposed convolution of dy.

    `extents` are the spatial extents of x. By default they are the smallest that give dy's, or with `"same"` padding
    the largest. The options are those of `convolution`. `alpha`, `addend`, `bias` and `activation` apply to this call's
    own result.

    cuDNN gives wrong gradients when the padding is uneven, and 9.14 may crash on a stride together with a dilation.
    Such calls are made with explicit zeros in an operand instead. That may stage it whatever its layout, and an
    infinity or NaN that meets one of those zeros gives NaN.

    Example:

        >>> dy = restride.wrap(np.ones((2, 5, 3, 4), "float32"), "NCHW").to("NCHW", device="cuda")
        >>> filter = restride.wrap(np.ones((5, 3, 2, 2), "float32"), "OIHW").to("OIHW", device="cuda")
        >>> cudnn.convolution_data_gradient(dy, filter, stride=2)
        <restride.Tensor NCHW (2, 3, 6, 8) float32 on cuda:0>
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
    """The gradient of the filter from `dy`, in the shape and format of `filter`, whose elements are not read.

    The options are those of `convolution`. To accumulate gradients, give one tensor as both `addend` and `out`. Uneven
    padding is handled as in `convolution_data_gradient`. The batch is never split, so no operand may reach 2^31
    elements.

    Example:

        >>> x = restride.wrap(np.ones((2, 3, 6, 8), "float32"), "NCHW").to("NCHW", device="cuda")
        >>> dy = restride.wrap(np.ones((2, 5, 4, 7), "float32"), "NCHW").to("NCHW", device="cuda")
        >>> kernel = restride.empty("HWIO", (3, 2, 3, 5), "float32", device="cuda")
        >>> gradient = cudnn.convolution_filter_gradient(x, dy, kernel)
        >>> gradient
        <restride.Tensor HWIO (3, 2, 3, 5) float32 on cuda:0>
        >>> print(np.asarray(gradient.to("HWIO", device="cpu"))[0, 0, 0].round())
        [56. 56. 56. 56. 56.]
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
    """`alpha * pooling + beta * out`, over one to three spatial axes.

    x has a floating type or int8, and goes in without staging if it is channels-first or channels-last. Windows that
    would reach past the padding are left out.

    - `window`, `stride`: one integer, or one for each spatial axis in the order D, H, W. By default the stride is the
      window.
    - `padding`: at both ends, and less than the window. `"same"` gives `ceil(extent / stride)` positions, and `"valid"`
      is none. Where `"same"` is uneven, an `"average"` stages x with the odd zeros.
    - `mode`: `"max"`; `"max_deterministic"`, whose gradient is the same on every run; `"average"`, which counts the
      padding as zeros; or `"average_without_padding"`.
    - `propagate_nan`: whether a NaN wins a maximum, or is passed over.

    Example:

        >>> x = restride.wrap(np.arange(24, dtype="float32").reshape(1, 4, 6), "CHW").to("CHW", device="cuda")
        >>> print(np.asarray(cudnn.pooling(x, 2).to("CHW", device="cpu")))
        [[[ 7.  9. 11.]
          [19. 21. 23.]]]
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
    """The gradient of x from `dy`, that of the result `y`. It follows the format of x, and is not for int8.

    `y` is the result of `pooling` with `alpha` 1 and `beta` 0. Give the same options as in that call.

    Example:

        >>> x = restride.wrap(np.float32([[[1, 9, 2, 3], [4, 5, 6, 8]]]), "CHW").to("CHW", device="cuda")
        >>> dy = restride.wrap(np.float32([[[10, 20]]]), "CHW").to("CHW", device="cuda")
        >>> dx = cudnn.pooling_gradient(x, cudnn.pooling(x, 2), dy, 2)
        >>> print(np.asarray(dx.to("CHW", device="cpu")))
        [[[ 0. 10.  0.  0.]
          [ 0.  0.  0. 20.]]]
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
    """A copy of x in the call's `format` or `out`, which may be lengthened, cropped, folded or unfolded on the way.

    A plain copy takes any type and 1 to 8 axes. With the options below, x has C and up to three spatial axes, and goes
    in without staging if it is channels-first or channels-last.

    - `pad`: zeros before and after named axes, such as `{"H": (1, 2)}`. A negative count crops.
    - `fold`: moves blocks of this size from space into the channels, after `pad`. Channel c at place p of its block
      becomes `p * C + c`, as in TensorFlow's `space_to_depth` and unlike PyTorch's `pixel_unshuffle`. Zeros fill
      partial blocks.
    - `unfold`: the reverse. The fold's `pad`, negated, then crops the result.
    - `engine`: whose kernels do it. cuDNN's are slower, take only floating and 1-byte types and two spatial axes, and
      do not keep NaN payloads.

    Example:

        >>> x = restride.wrap(np.arange(8, dtype="float32").reshape(1, 2, 4), "CHW").to("CHW", device="cuda")
        >>> print(np.asarray(cudnn.transform(x, fold=2, format="HWC").to("HWC", device="cpu")))
        [[[0. 1. 4. 5.]
          [2. 3. 6. 7.]]]
    """
    return _cudnn.transform(call, x, pad, fold, unfold, engine)
