// The docstrings of `restride._cudnn`, in Markdown. tests/docs/test_docstrings.py runs their examples.
#pragma once

namespace restride::python::cudnn_doc {

inline constexpr const char* passage = R"doc(
How one operand reaches the kernel, or how a result comes back from it. `Explanation.operands` lists them.

Example:

    >>> plan = cudnn.explain(cudnn.pooling, restride.empty("WHCN", (8, 6, 3, 2), "float32"))
    >>> [(operand.name, operand.copied) for operand in plan.operands]
    [('x', True), ('y', True)]
)doc";

inline constexpr const char* passage_name = R"doc(
The name of the operand or result, such as `"x"`, `"filter"` or `"y"`.

Example:

    >>> plan = cudnn.explain(cudnn.pooling, restride.empty("WHCN", (8, 6, 3, 2), "float32"))
    >>> [operand.name for operand in plan.operands]
    ['x', 'y']
)doc";

inline constexpr const char* passage_copied = R"doc(
Whether it is staged, which means that it goes through a temporary copy in another layout.

Example:

    >>> x = restride.empty("NCHW", (2, 3, 6, 8), "float32")
    >>> [cudnn.explain(cudnn.pooling, view).operands[0].copied for view in (x, x.flip("W"))]
    [False, True]
)doc";

inline constexpr const char* passage_reason = R"doc(
Why it is staged, for people to read. It is empty if the operand goes in directly.

Example:

    >>> plan = cudnn.explain(cudnn.pooling, restride.empty("WHCN", (8, 6, 3, 2), "float32"))
    >>> plan.operands[0].reason
    'it is stored in the order WHCN, not NHWC'
)doc";

inline constexpr const char* passage_order = R"doc(
The axes as they lie in memory for the kernel, slowest first.

Example:

    >>> plan = cudnn.explain(cudnn.pooling, restride.empty("WHCN", (8, 6, 3, 2), "float32"))
    >>> plan.operands[0].order
    'NHWC'
)doc";

inline constexpr const char* explanation = R"doc(
What an operation does with its operands, and why. It prints itself.

`explain` returns one without running anything, and the `report` option of a real call receives one.

Example:

    >>> print(cudnn.explain(cudnn.pooling, restride.empty("NHWC", (2, 6, 8, 3), "float32")))
    pooling, channels-last: 0 operands are staged
      x NCHW@NHWC (2, 3, 6, 8): direct
      y NCHW@NHWC (2, 3, 3, 4): direct
)doc";

inline constexpr const char* operation = R"doc(
The name of the operation.

Example:

    >>> cudnn.explain(cudnn.softmax, restride.empty("NC", (2, 3), "float32")).operation
    'softmax'
)doc";

inline constexpr const char* route = R"doc(
The way in which the operation runs, which is usually the layout that the kernel works in.

Example:

    >>> cudnn.explain(cudnn.pooling, restride.empty("NHWC", (2, 6, 8, 3), "float32")).route
    'channels-last'
)doc";

inline constexpr const char* kernel = R"doc(
What does the arithmetic: cuDNN, or one of restride's own kernels.

Example:

    >>> cudnn.explain(cudnn.pooling, restride.empty("NHWC", (2, 6, 8, 3), "float32")).kernel
    'cuDNN'
)doc";

inline constexpr const char* operands = R"doc(
A `Passage` for each operand and each result.

Example:

    >>> plan = cudnn.explain(cudnn.pooling, restride.empty("NHWC", (2, 6, 8, 3), "float32"), format="NCHW")
    >>> {operand.name: operand.copied for operand in plan.operands}
    {'x': False, 'y': True}
)doc";

inline constexpr const char* pieces = R"doc(
How many parts the batch is split into, to keep within `batch_limit` and cuDNN's limit of 2^31 - 1 elements.

Example:

    >>> cudnn.explain(cudnn.pooling, restride.empty("NHWC", (5, 6, 8, 3), "float32"), batch_limit=2).pieces
    3
)doc";

inline constexpr const char* staged_count = R"doc(
How many operands and results are staged. Each costs one copy.

Example:

    >>> x = restride.empty("WHCN", (8, 6, 3, 2), "float32")
    >>> [cudnn.explain(cudnn.pooling, x, format=format).staged_count for format in ("WHCN", "fastest")]
    [2, 1]
)doc";

inline constexpr const char* library_info_class = R"doc(
Which cuDNN is in use, from `library_info`. A version is `10000 * major + 100 * minor + patch`.

Example:

    >>> info = cudnn.library_info()
    >>> info.built_version // 10000, info.loaded_version // 10000
    (9, 9)
)doc";

inline constexpr const char* built_version = R"doc(
The version of the headers that restride was compiled with, such as 91400 for 9.14.0.

Example:

    >>> cudnn.library_info().built_version // 10000
    9
)doc";

inline constexpr const char* loaded_version = R"doc(
The version of the library that runs, such as 91400 for 9.14.0. restride takes 9.1 or a later 9.

Example:

    >>> cudnn.library_info().loaded_version >= 90100
    True
)doc";

inline constexpr const char* path = R"doc(
The file that the library was loaded from.

Example:

    >>> import os
    >>> os.path.isfile(cudnn.library_info().path)
    True
)doc";

inline constexpr const char* library_info = R"doc(
Loads cuDNN if no call has yet, and says which it is in a `LibraryInfo`. It needs no GPU.

restride takes the cuDNN that the process has already loaded. Otherwise it takes the file that the variable
`RESTRIDE_CUDNN_LIBRARY` names, or else the Python environment's, which is `nvidia/cudnn/lib` on `sys.path` or conda's,
and failing that the system's. So it shares PyTorch's, whichever is imported first.
Raises `TypeError`, naming the versions, if there is no cuDNN 9.

Example:

    >>> cudnn.library_info().loaded_version // 10000
    9
)doc";

inline constexpr const char* prefer_library = R"doc(
Names the `libcudnn.so.9` to load, in place of the Python environment's.

Call it before the first operation. A process can have only one cuDNN, so it has no effect once restride or another
library has loaded one.

Example:

    >>> loaded = cudnn.library_info().path
    >>> cudnn.prefer_library("/opt/cudnn/lib/libcudnn.so.9")  # Too late.
    >>> cudnn.library_info().path == loaded
    True
)doc";

inline constexpr const char* use_measurement_cache = R"doc(
Names the file in which `measure=True` keeps its winners, so that the next process starts tuned.

The file is created if it is missing. None names no file, and then nothing is written. Until this is called,
`RESTRIDE_CUDNN_CACHE` names it.

An entry is for one problem, on one model of GPU, with one version of cuDNN and of restride. Any other entry is ignored,
and so is a damaged one. Processes may share the file, since each only appends lines. Delete it to measure afresh.

Example:

    >>> import os
    >>> cudnn.use_measurement_cache("winners.txt")
    >>> x = restride.wrap(np.ones((2, 4, 7, 9), "float32"), "NCHW").to("NCHW", device="cuda")
    >>> filter = restride.wrap(np.ones((10, 4, 3, 2), "float32"), "OIHW").to("OIHW", device="cuda")
    >>> y = cudnn.convolution(x, filter, measure=True)
    >>> cudnn.use_measurement_cache(None)
    >>> os.path.isfile("winners.txt")
    True
)doc";

inline constexpr const char* rnn_result = R"doc(
What `rnn` returns: the output `y`, and the final states `h` and `c`.

After a call with `training=True`, it also keeps alive all that `rnn_gradient` reads.

Example:

    >>> x = restride.wrap(np.ones((6, 3, 7), "float32"), "TNC").to("TNC", device="cuda")
    >>> result = cudnn.rnn(x, cudnn.RnnWeights("lstm", 7, 5))
    >>> result.y.shape, result.h.shape, result.c.shape
    ((6, 3, 5), (1, 3, 5), (1, 3, 5))
)doc";

inline constexpr const char* rnn_y = R"doc(
The last layer's h at each step, in the format of x. C holds the forward direction, and then the reverse one.

Example:

    >>> x = restride.wrap(np.ones((6, 3, 7), "float32"), "TNC").to("TNC", device="cuda")
    >>> cudnn.rnn(x, cudnn.RnnWeights("gru", 7, 5, layers=2, bidirectional=True)).y
    <restride.Tensor TNC (6, 3, 10) float32 on cuda:0>
)doc";

inline constexpr const char* rnn_h = R"doc(
The final hidden state. It follows the format of the initial one, or else is LNC, where L counts layers and directions.

Example:

    >>> x = restride.wrap(np.ones((6, 3, 7), "float32"), "TNC").to("TNC", device="cuda")
    >>> cudnn.rnn(x, cudnn.RnnWeights("gru", 7, 5, layers=2, bidirectional=True)).h
    <restride.Tensor LNC (4, 3, 5) float32 on cuda:0>
)doc";

inline constexpr const char* rnn_c = R"doc(
An LSTM's final cell state, with the axes of `h`. It is None for the other cells.

Example:

    >>> x = restride.wrap(np.ones((6, 3, 7), "float32"), "TNC").to("TNC", device="cuda")
    >>> cudnn.rnn(x, cudnn.RnnWeights("lstm", 7, 5, layers=2)).c
    <restride.Tensor LNC (2, 3, 5) float32 on cuda:0>
)doc";

inline constexpr const char* rnn_gradients = R"doc(
What `rnn_gradient` returns: `dx`, `dh`, `dc` and `dweights`. Each follows the format of what it is the gradient of.

Example:

    >>> x = restride.wrap(np.ones((6, 3, 7), "float32"), "TNC").to("TNC", device="cuda")
    >>> result = cudnn.rnn(x, cudnn.RnnWeights("lstm", 7, 5, layers=2), training=True)
    >>> gradients = cudnn.rnn_gradient(result, result.y, weights=False)
    >>> gradients.dx.shape, gradients.dweights
    ((6, 3, 7), None)
)doc";

inline constexpr const char* rnn_dx = R"doc(
The gradient of x. It is zero past the end of a sequence.

Example:

    >>> x = restride.wrap(np.ones((6, 3, 7), "float32"), "TNC").to("TNC", device="cuda")
    >>> result = cudnn.rnn(x, cudnn.RnnWeights("lstm", 7, 5, layers=2), training=True)
    >>> cudnn.rnn_gradient(result, result.y).dx
    <restride.Tensor TNC (6, 3, 7) float32 on cuda:0>
)doc";

inline constexpr const char* rnn_dh = R"doc(
The gradient of the initial hidden state, even if that was left out.

Example:

    >>> x = restride.wrap(np.ones((6, 3, 7), "float32"), "TNC").to("TNC", device="cuda")
    >>> result = cudnn.rnn(x, cudnn.RnnWeights("lstm", 7, 5, layers=2), training=True)
    >>> cudnn.rnn_gradient(result, result.y).dh
    <restride.Tensor LNC (2, 3, 5) float32 on cuda:0>
)doc";

inline constexpr const char* rnn_dc = R"doc(
The gradient of an LSTM's initial cell state. It is None for the other cells.

Example:

    >>> x = restride.wrap(np.ones((6, 3, 7), "float32"), "TNC").to("TNC", device="cuda")
    >>> result = cudnn.rnn(x, cudnn.RnnWeights("lstm", 7, 5, layers=2), training=True)
    >>> cudnn.rnn_gradient(result, result.y).dc
    <restride.Tensor LNC (2, 3, 5) float32 on cuda:0>
)doc";

inline constexpr const char* rnn_dweights = R"doc(
The gradient of the weights, as an `RnnWeights` of the same network. It is None under `weights=False`.

Example:

    >>> x = restride.wrap(np.ones((6, 3, 7), "float32"), "TNC").to("TNC", device="cuda")
    >>> result = cudnn.rnn(x, cudnn.RnnWeights("lstm", 7, 5, layers=2), training=True)
    >>> cudnn.rnn_gradient(result, result.y).dweights.gates["weight_ih_l0.forget"].shape
    (5, 7)
)doc";

inline constexpr const char* rnn_weights = R"doc(
A recurrent network and its weights, which lie on a GPU in one buffer that cuDNN arranges. They start as zeros.

The object owns that buffer. The weights are packed when they are loaded, and never by a call to `rnn`.

- `cell`: `"relu"`, `"tanh"`, `"lstm"` or `"gru"`, with PyTorch's formulas.
- `input_size`, `hidden_size`: the channels of x, and of the state.
- `projection_size`: for an LSTM, the size to which h is projected, less than `hidden_size`. 0 is no projection.
- `layers`, `bidirectional`: as in PyTorch.
- `bias`: which products get one: `"both"`, `"input"`, `"recurrent"` or `"none"`.
- `skip_input`: the first layer has no input matrices, and adds x itself to each gate. x then has `hidden_size`
  channels.
- `dtype`: float16, which accumulates in float32, float32 or float64.
- `algorithm`: `"standard"`, `"persistent_static"`, `"persistent_dynamic"` or `"persistent_small"`. The persistent ones
  suit small batches. They take no projection and only full sequences, and cuDNN refuses some sizes and types.
- `tf32`: let tensor cores round float32 operands to 10 bits of mantissa.
- `device`: the GPU.

Example:

    >>> weights = cudnn.RnnWeights("lstm", 7, 5, layers=2)
    >>> weights.gates["weight_ih_l0.forget"].shape, weights.gates["weight_ih_l1.forget"].shape
    ((5, 7), (5, 5))
)doc";

inline constexpr const char* rnn_space = R"doc(
A view of all the weights along one axis W, for an optimiser. Only cuDNN knows their arrangement.

Example:

    >>> weights = cudnn.RnnWeights("gru", 7, 5)
    >>> restride.wrap(np.full(5, 8, "float32"), "O").copy_to(weights.gates["bias_ih_l0.new"])
    >>> _ = cudnn.scale(weights.space, 0.5, out=weights.space)  # Weight decay, in one call.
    >>> print(np.asarray(weights.gates["bias_ih_l0.new"].to("O", device="cpu")))
    [4. 4. 4. 4. 4.]
)doc";

inline constexpr const char* gates = R"doc(
A writable view of each matrix and bias, by name, with the axes OI or O. The views keep the weights alive.

A name is PyTorch's, with the gate if there are several: `weight_ih_l0.forget`, `bias_hh_l1_reverse.update`,
`weight_hr_l0`. An LSTM has the gates `input`, `forget`, `cell` and `output`, and a GRU `reset`, `update` and `new`.

Example:

    >>> gates = cudnn.RnnWeights("gru", 7, 5).gates
    >>> [name for name in gates if name.startswith("weight_ih")]
    ['weight_ih_l0.new', 'weight_ih_l0.reset', 'weight_ih_l0.update']
    >>> gates["weight_ih_l0.reset"].shape
    (5, 7)
)doc";

inline constexpr const char* over = R"doc(
The same network over `space`, another vector of this type and size, such as an optimiser's state. It copies nothing.

Example:

    >>> weights = cudnn.RnnWeights("lstm", 7, 5)
    >>> snapshot = weights.over(weights.space.to("W", copy=True))
    >>> restride.shares_memory(snapshot.gates["bias_ih_l0.forget"], weights.space)
    False
)doc";

inline constexpr const char* rnn_load_pytorch = R"doc(
Copies in `parameters`, the `state_dict()` of a `torch.nn.RNN`, `LSTM` or `GRU`.

The arrays have the network's type, and any library, strides and device. Nothing is written unless all of them fit. It
takes `stream`, and waits, as `Tensor.copy_to` does.

Example:

    >>> weights = cudnn.RnnWeights("gru", 4, 3, bias="none")
    >>> rows = np.arange(9, dtype="float32")[:, None]  # PyTorch stacks the gates reset, update and new.
    >>> weights.load_pytorch({"weight_ih_l0": rows.repeat(4, 1), "weight_hh_l0": rows.repeat(3, 1)})
    >>> print(np.asarray(weights.gates["weight_ih_l0.update"].to("OI", device="cpu"))[:, 0])
    [3. 4. 5.]
)doc";

inline constexpr const char* load_keras = R"doc(
Copies in `weights`, which are `get_weights()` of each Keras layer in turn.

That is the kernel, the recurrent kernel and any bias, with the forward direction before the backward one. It transposes
the kernels, and reorders a GRU's gates. Keras's activations must be the default ones, or `relu` for a `SimpleRNN`. The
arrays and `stream` are as in `load_pytorch`.

A GRU with `reset_after=False` computes another function, and raises `TypeError`. Its bias gives it away. If it has no
bias, pass on its `reset_after`.

Example:

    >>> weights = cudnn.RnnWeights("gru", 4, 3, bias="none")
    >>> columns = np.arange(9, dtype="float32")  # Keras stacks the gates update, reset and new.
    >>> weights.load_keras([np.tile(columns, (4, 1)), np.tile(columns, (3, 1))])
    >>> print(np.asarray(weights.gates["weight_ih_l0.update"].to("OI", device="cpu"))[:, 0])
    [0. 1. 2.]
)doc";

inline constexpr const char* to_pytorch = R"doc(
Copies of the weights, with the names, shapes and gate order of PyTorch's `state_dict()`.

They are new `Tensor`s on the same GPU. The copies are queued on `stream`, and the call does not wait.

Example:

    >>> parameters = cudnn.RnnWeights("lstm", 7, 5, bias="none").to_pytorch()
    >>> {name: tensor.shape for name, tensor in parameters.items()}
    {'weight_hh_l0': (20, 5), 'weight_ih_l0': (20, 7)}
)doc";

inline constexpr const char* attention_weights = R"doc(
A multi-head attention layer and its weights, which lie on a GPU in one buffer that cuDNN arranges.

The object owns that buffer. The weights start as zeros. They are packed when they are loaded, and never by a call to
`attention`.

- `heads`: their number.
- `query_size`, `key_size`, `value_size`: the channels of q, k and v. Each defaults to the one before it.
- `query_projection`, `key_projection`, `value_projection`: the size that each head projects to. With 0, every head
  takes the whole operand. Queries and keys must end up with one size.
- `output_projection`: the channels of the result. With 0, it holds the heads one after the other.
- `bias`: whether each projection has one.
- `dtype`: float16, which accumulates in float32, float32 or float64.
- `tf32`: let tensor cores round float32 operands to 10 bits of mantissa.
- `device`: the GPU.

Example:

    >>> sizes = {"query_projection": 4, "key_projection": 4, "value_projection": 4, "output_projection": 12}
    >>> weights = cudnn.AttentionWeights(3, 12, **sizes)  # As torch.nn.MultiheadAttention(12, 3).
    >>> x = restride.wrap(np.ones((5, 2, 12), "float32"), "TNC").to("TNC", device="cuda")
    >>> cudnn.attention(x, x, x, weights)
    <restride.Tensor TNC (5, 2, 12) float32 on cuda:0>
)doc";

inline constexpr const char* attention_space = R"doc(
A view of all the weights along one axis W. Only cuDNN knows their arrangement. It is empty if nothing is projected.

Example:

    >>> weights = cudnn.AttentionWeights(3, 6, value_projection=4, bias=False, dtype="float64")
    >>> weights.space.axes, restride.shares_memory(weights.space, weights.parts["value.weight"])
    ('W', True)
)doc";

inline constexpr const char* parts = R"doc(
A writable view of each matrix and bias of the projections, by names such as `query.weight` and `output.bias`.

A matrix has the axes HOI, where H counts heads. `output.bias` has the axis O, and the other biases HO. Copy any
framework's weights into them by letter: Keras's kernels are IHO, and its output kernel is HIO.

Example:

    >>> weights = cudnn.AttentionWeights(3, 6, value_projection=4, bias=False, dtype="float64")
    >>> {name: (part.axes, part.shape) for name, part in weights.parts.items()}
    {'value.weight': ('HOI', (3, 4, 6))}
    >>> restride.wrap(np.ones((6, 3, 4)), "IHO").copy_to(weights.parts["value.weight"])
)doc";

inline constexpr const char* attention_load_pytorch = R"doc(
Copies in `parameters`, the `state_dict()` of a `torch.nn.MultiheadAttention`. The layer needs all four projections.

The arrays have the layer's type, and any library, strides and device. Nothing is written unless all of them fit. It
takes `stream`, and waits, as `Tensor.copy_to` does.

Example:

    >>> sizes = {"query_projection": 4, "key_projection": 4, "value_projection": 4, "output_projection": 12}
    >>> weights = cudnn.AttentionWeights(3, 12, **sizes, bias=False)
    >>> rows = np.arange(36, dtype="float32")[:, None].repeat(12, 1)  # PyTorch stacks query, key and value.
    >>> weights.load_pytorch({"in_proj_weight": rows, "out_proj.weight": np.eye(12, dtype="float32")})
    >>> print(np.asarray(weights.parts["key.weight"].to("HOI", device="cpu"))[:, :, 0])
    [[12. 13. 14. 15.]
     [16. 17. 18. 19.]
     [20. 21. 22. 23.]]
)doc";

}  // namespace restride::python::cudnn_doc
