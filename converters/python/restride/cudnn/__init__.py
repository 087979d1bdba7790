"""cuDNN's operations on tensors in any layout.

The operands are `restride.Tensor`s on one GPU: nothing is uploaded for you. If a kernel cannot take an operand as it
lies, the call *stages* it, which means that it works on a temporary copy in another layout. `explain` says when.

A call queues its work and does not wait, and its operands may be dropped right after it. An invalid call raises before
anything is written. A result owns new memory, from the cache of PyTorch or CuPy if an operand is theirs, and otherwise
from restride's pool. It inherits the first library among its operands that has a current stream.

Every operation takes these keywords. Any option that is None has its default.

- `format`: the result's format. By default it follows the input. `"fastest"` leaves the bytes in the order that the
  kernel writes, so that a chain of calls converts only at its ends.
- `out`: a `Tensor` with any strides, which is written and returned. It excludes `format`, and may not overlap an input
  unless the operation says so. Where there are several results, both apply to the main one.
- `copy`: False raises `ValueError`, with the reason, instead of staging an operand.
- `measure`: time the candidate layouts and engines, conversions included, and remember the winner for these shapes.
  That first call waits for the stream. See `use_measurement_cache`.
- `batch_limit`: the most samples that cuDNN gets at once, which bounds the memory for staging.
- `roles`: other letters for the parts that axes play, such as `{"batch": "B", "space": "YX"}`. The keys are `batch`
  (N), `channel` (C), `time` (T), `beam` (B), `head` (H), `key_time` (K), `filter_output` (O), `filter_input` (I),
  `space` and `filter_space`.
- `stream`: as in `Tensor.to`. By default it is the current stream of the operands' library.
- `report`: a function, such as `print`, that receives the `Explanation` of what the call did.

An input's spatial axes are those beside N and C, and N may be absent. An option such as `stride` is one integer, or one
for each spatial axis in the order D, H, W, whatever the order of the subscripts. For other letters the values follow
the subscripts, or the role `space`. Operands are float16, bfloat16, float32 or float64, unless the operation says
otherwise. A bias or another vector along C need not be wrapped. Empty operands give an empty result, or the value of no
elements, such as zeros for a gradient.

Importing this module raises `ImportError` in a build without cuDNN. The examples assume `import numpy as np`,
`import restride` and `from restride import cudnn`.

Example:

    >>> x = restride.wrap(np.ones((2, 6, 8, 3), "float32"), "NHWC").to("NHWC", device="cuda")
    >>> kernel = restride.wrap(np.ones((3, 3, 3, 5), "float32"), "HWIO").to("HWIO", device="cuda")
    >>> hidden = cudnn.convolution(x, kernel, padding="same", activation="relu", format="fastest")
    >>> cudnn.pooling(hidden, 2, format="NCHW")
    <restride.Tensor NCHW (2, 5, 3, 4) float32 on cuda:0>
"""

from restride import _environment

try:
    from restride._cudnn import (
        AttentionWeights,
        Explanation,
        LibraryInfo,
        Passage,
        RnnGradients,
        RnnResult,
        RnnWeights,
        library_info,
        prefer_library,
        use_measurement_cache,
    )
except ModuleNotFoundError as error:
    raise ImportError(
        "this restride was built without cuDNN. Install CUDA's nvcc and the headers of cuDNN 9, name cuDNN's folder in "
        "CUDNN_ROOT, and reinstall with `pip install . -C cmake.define.RESTRIDE_CUDNN=ON`",
        name=__name__,
    ) from error

from restride.cudnn._arithmetic import (
    add,
    complement,
    convolution_bias_gradient,
    maximum,
    minimum,
    multiply,
    reduce,
    reduce_with_indices,
    scale,
    square_root,
)
from restride.cudnn._call import explain
from restride.cudnn._layers import (
    activation,
    activation_gradient,
    batch_norm,
    batch_norm_gradient,
    batch_norm_training,
    dropout,
    dropout_gradient,
    softmax,
    softmax_gradient,
)
from restride.cudnn._norms import (
    group_norm,
    group_norm_gradient,
    layer_norm,
    layer_norm_gradient,
    rms_norm,
    rms_norm_gradient,
)
from restride.cudnn._sequences import (
    attention,
    ctc_loss,
    ctc_loss_gradient,
    rnn,
    rnn_gradient,
    scaled_dot_product_attention,
    scaled_dot_product_attention_gradient,
    scaled_dot_product_attention_training,
)
from restride.cudnn._windows import (
    convolution,
    convolution_data_gradient,
    convolution_filter_gradient,
    pooling,
    pooling_gradient,
    prepare_filter,
    transform,
)

__all__ = [
    "AttentionWeights",
    "Explanation",
    "LibraryInfo",
    "Passage",
    "RnnGradients",
    "RnnResult",
    "RnnWeights",
    "activation",
    "activation_gradient",
    "add",
    "attention",
    "batch_norm",
    "batch_norm_gradient",
    "batch_norm_training",
    "complement",
    "convolution",
    "convolution_bias_gradient",
    "convolution_data_gradient",
    "convolution_filter_gradient",
    "ctc_loss",
    "ctc_loss_gradient",
    "dropout",
    "dropout_gradient",
    "explain",
    "group_norm",
    "group_norm_gradient",
    "layer_norm",
    "layer_norm_gradient",
    "library_info",
    "maximum",
    "minimum",
    "multiply",
    "pooling",
    "pooling_gradient",
    "prefer_library",
    "prepare_filter",
    "reduce",
    "reduce_with_indices",
    "rms_norm",
    "rms_norm_gradient",
    "rnn",
    "rnn_gradient",
    "scale",
    "scaled_dot_product_attention",
    "scaled_dot_product_attention_gradient",
    "scaled_dot_product_attention_training",
    "softmax",
    "softmax_gradient",
    "square_root",
    "transform",
    "use_measurement_cache",
]

prefer_library(_environment.preferred_cudnn())  # Nothing is loaded until the first call.
