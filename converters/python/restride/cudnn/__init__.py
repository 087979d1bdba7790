"""cuDNN's operations on tensors in any layout.

    x = restride.wrap(images, "NCHW")
    y = cudnn.convolution(x, restride.wrap(weights, "OIHW"), padding="same", activation="relu")

The operands are tensors on one GPU. A call queues its work and does not wait. An option that is None has its default.
"""

import os
import sys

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


def _prefer_the_environments_library() -> None:
    """PyTorch and JAX load this one too, and a process can have only one. Nothing is loaded until the first call."""
    folders = [os.path.join(entry, "nvidia", "cudnn", "lib") for entry in sys.path if isinstance(entry, str)]
    if os.path.isdir(os.path.join(sys.prefix, "conda-meta")):
        folders.append(os.path.join(sys.prefix, "lib"))
    for folder in folders:
        if os.path.isfile(path := os.path.join(folder, "libcudnn.so.9")):
            prefer_library(os.path.abspath(path))
            return


_prefer_the_environments_library()
