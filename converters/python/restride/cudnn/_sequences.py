"""Recurrent networks, attention and the CTC loss. A list of lengths may be any array of integers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from restride import _cudnn
from restride._core import Tensor
from restride._cudnn import AttentionWeights, RnnGradients, RnnResult, RnnWeights
from restride.cudnn._call import Call, operation

if TYPE_CHECKING:
    from typing_extensions import Unpack


@operation
def rnn(
    x: Tensor,
    weights: RnnWeights,
    *,
    h: Tensor | None = None,
    c: Tensor | None = None,
    lengths: object = None,
    packed: bool = False,
    training: bool = False,
    dropout: float = 0,
    seed: int | None = None,
    **call: Unpack[Call],
) -> RnnResult:
    """Runs the recurrent network of `weights` over x. Returns an `RnnResult`, whose `y` takes `format` and `out`.

    x has the weights' type, and the axes T, N, which may be absent, and C. It and y need no staging if both are stored
    TNC, or both NTC. T is at most 65535. The batch is never split, so no operand may reach 2^31 elements.

    - `h`, `c`: the initial states, zero by default. Only an LSTM has c. Besides N and C they have an axis of any
      letter, which counts the layers, and within each the directions. They need no staging if stored LNC.
    - `lengths`: the steps of each sequence, from 1 to the extent of T, in a list or any array of integers. Past the end
      of a sequence, y is zero.
    - `packed`: x and y have only T and C, as the `data` of PyTorch's `PackedSequence`. `lengths` come longest first.
    - `training`: keep what `rnn_gradient` needs, and apply the dropout.
    - `dropout`: the share of each layer's output that is zeroed on its way to the next. The first call with dropout
      waits for the default stream, so make it before capturing a graph.
    - `seed`: restarts the generator of that dropout. That is slow and repeats the masks, so give it on the first step
      only.

    Example:

        >>> weights = cudnn.RnnWeights("relu", 7, 5)
        >>> restride.wrap(np.ones(5, "float32"), "O").copy_to(weights.gates["bias_ih_l0"])
        >>> x = restride.wrap(np.zeros((3, 6, 7), "float32"), "NTC").to("NTC", device="cuda")
        >>> result = cudnn.rnn(x, weights, lengths=[6, 4, 1])
        >>> print(np.asarray(result.y.to("NTC", device="cpu"))[:, :, 0])
        [[1. 1. 1. 1. 1. 1.]
         [1. 1. 1. 1. 0. 0.]
         [1. 0. 0. 0. 0. 0.]]
    """
    return _cudnn.rnn(call, x, weights, h, c, lengths, packed, training, dropout, seed)


@operation
def rnn_gradient(
    forward: RnnResult,
    dy: Tensor,
    *,
    dh: Tensor | None = None,
    dc: Tensor | None = None,
    weights: bool = True,
    **call: Unpack[Call],
) -> RnnGradients:
    """The gradients of the operands of `rnn`, from `dy`, that of its y. Returns an `RnnGradients`.

    - `forward`: the result of a call with `training=True`. Do not change x, the initial states, the weights or y in
      between. It serves any number of gradients, each of which copies cuDNN's reserve space.
    - `dh`, `dc`: the gradients of the final states, zero by default.
    - `weights`: False saves computing the gradient of the weights.

    The roles are those of the forward call, and `format` and `out` are for dx. Past the end of a sequence, dx is zero.

    Example:

        >>> x = restride.wrap(np.ones((6, 3, 7), "float32"), "TNC").to("TNC", device="cuda")
        >>> dy = restride.wrap(np.ones((6, 3, 5), "float32"), "TNC").to("TNC", device="cuda")
        >>> result = cudnn.rnn(x, cudnn.RnnWeights("gru", 7, 5), training=True)
        >>> cudnn.rnn_gradient(result, dy).dx
        <restride.Tensor TNC (6, 3, 7) float32 on cuda:0>
    """
    return _cudnn.rnn_gradient(call, forward, dy, dh, dc, weights)


@operation
def scaled_dot_product_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    causal: bool = False,
    scale: float | None = None,
    bias: Tensor | None = None,
    *,
    query_lengths: object = None,
    key_lengths: object = None,
    **call: Unpack[Call],
) -> Tensor:
    """`softmax(scale * q k' + bias) v`, by flash attention. It needs cuDNN 9.10 and an Ampere GPU, or later ones.

    q, k and v are float16 or bfloat16, with the axes N (samples), H (heads), T (steps) and C (a head's features). N and
    H may be absent. C is a multiple of 8 up to 256, and v may have another than q and k. k and v may have other steps
    than q, and fewer heads: neighbouring heads of q then share one. No operand may reach 2^31 elements.

    An operand needs no staging if C is contiguous and its rows start at multiples of 16 bytes. The result follows q.

    - `causal`: query step t sees no key after step t.
    - `scale`: multiplies the scores, and is positive. By default it is one over the root of the features of q.
    - `bias`: has the type of q, the axis K for the keys' steps, and any of N, H and T. A query that sees only minus
      infinity gives zeros.
    - `query_lengths`, `key_lengths`: the steps of each sample, from 1 to the extent of T. The elements past the end
      must be finite, and there the results are zero.

    cuDNN compiles a kernel for each set of extents, which takes up to a second. So once the keys grow by up to 16 steps
    between calls, or eight pairs of lengths have had their kernels, new lengths are rounded up to one of two sizes in
    each octave. That stages the operands. `report` shows it, but `explain` cannot, since it depends on earlier calls.
    To decode with no copy, pass the whole of a zeroed cache, with `key_lengths`. `copy=False` compiles each length
    instead.

    Example:

        >>> q = k = restride.wrap(np.zeros((2, 4, 37, 16), "float16"), "NHTC").to("NHTC", device="cuda")
        >>> odd = np.arange(1, 75, 2, dtype="float16")  # The scores are equal, so a step averages what it sees.
        >>> v = restride.wrap(np.tile(odd[:, None], (2, 4, 1, 16)), "NHTC").to("NHTC", device="cuda")
        >>> y = cudnn.scaled_dot_product_attention(q, k, v, causal=True)
        >>> print(np.asarray(y.to("NHTC", device="cpu"))[0, 0, :5, 0].round())
        [1. 2. 3. 4. 5.]
    """
    return _cudnn.scaled_dot_product_attention(call, q, k, v, causal, scale, bias, query_lengths, key_lengths)


@operation
def scaled_dot_product_attention_training(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    causal: bool = False,
    scale: float | None = None,
    bias: Tensor | None = None,
    *,
    query_lengths: object = None,
    key_lengths: object = None,
    **call: Unpack[Call],
) -> tuple[Tensor, Tensor]:
    """`scaled_dot_product_attention`, with the same arguments, which also keeps what its gradient needs.

    Returns `(y, statistics)`. The statistics are the logarithm of each softmax's sum: float32, with the axes of q but
    C.

    Example:

        >>> q = restride.wrap(np.zeros((2, 4, 37, 16), "float16"), "NHTC").to("NHTC", device="cuda")
        >>> k = v = restride.wrap(np.ones((2, 4, 53, 16), "float16"), "NHTC").to("NHTC", device="cuda")
        >>> y, statistics = cudnn.scaled_dot_product_attention_training(q, k, v)
        >>> y.shape, statistics.shape, statistics.dtype
        ((2, 4, 37, 16), (2, 4, 37), 'float32')
    """
    return _cudnn.scaled_dot_product_attention_training(call, q, k, v, causal, scale, bias, query_lengths, key_lengths)


@operation
def scaled_dot_product_attention_gradient(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    y: Tensor,
    dy: Tensor,
    statistics: Tensor,
    causal: bool = False,
    scale: float | None = None,
    bias: Tensor | None = None,
    *,
    query_lengths: object = None,
    key_lengths: object = None,
    bias_gradient: bool = False,
    deterministic: bool = False,
    **call: Unpack[Call],
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    """The gradients `(dq, dk, dv, dbias)` of attention, from `dy`. Each follows its operand.

    `y` and `statistics` come from `scaled_dot_product_attention_training`, with the same options. More than 128
    features in a head need a Hopper GPU. `format` and `out` are for dq.

    - `bias_gradient`: compute `dbias`, which is otherwise None. The bias must then have the axis T.
    - `deterministic`: give the same bits of dq, dk and dv on every run, at some cost in time and memory. Those of a
      bias that samples or heads share may vary even so.

    Example:

        >>> q = dy = restride.wrap(np.ones((2, 4, 37, 16), "float16"), "NHTC").to("NHTC", device="cuda")
        >>> k = v = restride.wrap(np.ones((2, 4, 53, 16), "float16"), "NHTC").to("NHTC", device="cuda")
        >>> y, statistics = cudnn.scaled_dot_product_attention_training(q, k, v)
        >>> dq, dk, dv, dbias = cudnn.scaled_dot_product_attention_gradient(q, k, v, y, dy, statistics)
        >>> dq.shape, dk.shape, dbias
        ((2, 4, 37, 16), (2, 4, 53, 16), None)
    """
    options = (causal, scale, bias, query_lengths, key_lengths, bias_gradient, deterministic)
    return _cudnn.scaled_dot_product_attention_gradient(call, q, k, v, y, dy, statistics, *options)


@operation
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    weights: AttentionWeights,
    *,
    residual: Tensor | None = None,
    query_lengths: object = None,
    key_lengths: object = None,
    window_start: object = None,
    window_stop: object = None,
    causal: bool = False,
    step: int | None = None,
    scale: float | None = None,
    **call: Unpack[Call],
) -> Tensor:
    """A whole multi-head attention layer, with the projections in `weights`. It has no gradient.

    q, k, v and the result have the weights' type, and the axes T, N, B (beam) and C, of which all but C may be absent.
    They need no staging if C is innermost and they agree on the order of the rest. k and v have one beam, which all the
    beams of q share, or as many as q, and then N and B must be neighbours too. No operand may reach 2^31 elements.

    - `residual`: is added to the result. Both must have the extents of q.
    - `query_lengths`, `key_lengths`: from 1 to the extent of T. Give one for each sample, or for each sample and beam
      with the beam fastest. The elements past the end must be finite. Past the end of a query, the result is zero.
    - `window_start`, `window_stop`: for each query step, the first key step that it sees, and the first after those.
      The heads give zeros where they see nothing.
    - `causal`: step t sees no key after t.
    - `step`: compute only this step of the queries. To decode into one tensor, give that step's slice as `out`. The
      keys and values are projected again in each call.
    - `scale`: multiplies the scores. By default it is one over the root of the size of a head's keys.

    A float16 layer runs as matrix products around `scaled_dot_product_attention` if its sizes are multiples of 8, its
    heads have at most 256 features, and the call has no window. With several heads it must also project its queries,
    and both or neither of its keys and values. Any other layer takes cuDNN's older call, which is many times slower on
    long sequences. `explain` names the kernel.

    With lengths or extents that it has not seen lately, the older call waits for the default stream. So make it once
    before capturing a graph, and decode with `step` and `causal` rather than with growing `key_lengths`.

    Example:

        >>> weights = cudnn.AttentionWeights(1, 6, dtype="float64")  # One head, and no projections.
        >>> q = k = restride.wrap(np.zeros((2, 5, 6)), "NTC").to("NTC", device="cuda")
        >>> v = restride.wrap(np.tile([[1.0], [3], [5], [7], [9]], (2, 1, 6)), "NTC").to("NTC", device="cuda")
        >>> y = cudnn.attention(q, k, v, weights, causal=True)  # Each step averages the values that it sees.
        >>> print(np.asarray(y.to("NTC", device="cpu"))[0, :, 0].round(2))
        [1. 2. 3. 4. 5.]
    """
    return _cudnn.attention(
        call, q, k, v, weights, residual, query_lengths, key_lengths, window_start, window_stop, causal, step, scale
    )


@operation
def ctc_loss(
    x: Tensor,
    labels: object,
    *,
    label_lengths: object = None,
    lengths: object = None,
    zero_infinity: bool = False,
    deterministic: bool = True,
    **call: Unpack[Call],
) -> Tensor:
    """The connectionist temporal classification loss: minus the log-probability of each sequence's labels.

    x is float32, with the axes T, N, which may be absent, and C. It needs no staging if stored TNC. It goes through a
    softmax over C, so it may hold logits or log-probabilities. The result has the axis N. No operand may reach 2^31
    elements, and a CUDA graph cannot capture the call.

    - `labels`: a list of classes for each sequence, or a matrix. Class 0 is the blank. A sequence has at most 255
      labels.
    - `label_lengths`: how much of each row of a matrix counts.
    - `lengths`: the steps of each sequence, from 1 to the extent of T.
    - `zero_infinity`: a sequence that is too short for its labels has the loss 0, instead of infinity.
    - `deterministic`: whether the gradient has the same bits on every run.

    Example:

        >>> logits = restride.wrap(np.zeros((3, 2, 4), "float32"), "TNC").to("TNC", device="cuda")
        >>> loss = cudnn.ctc_loss(logits, [[1], [2, 3]])
        >>> paths = 4**3 * np.exp(-np.asarray(loss.to("N", device="cpu")))  # All paths are equally likely.
        >>> print(paths.round())
        [6. 5.]
    """
    return _cudnn.ctc_loss(call, x, labels, label_lengths, lengths, zero_infinity, deterministic)


@operation
def ctc_loss_gradient(
    x: Tensor,
    labels: object,
    *,
    label_lengths: object = None,
    lengths: object = None,
    zero_infinity: bool = False,
    deterministic: bool = True,
    **call: Unpack[Call],
) -> tuple[Tensor, Tensor]:
    """`ctc_loss` and its gradient in one pass, with the same arguments. Returns `(loss, dx)`.

    dx is the gradient of the sum of the losses. It follows x, and takes `format` and `out`. It is zero past the end of
    a sequence, and for a sequence that is too short for its labels.

    Example:

        >>> logits = restride.wrap(np.zeros((2, 9, 30), "float32"), "NCT").to("NCT", device="cuda")
        >>> loss, dx = cudnn.ctc_loss_gradient(logits, [[3, 1, 8], [4, 7]], lengths=[30, 17])
        >>> loss.shape, dx
        ((2,), <restride.Tensor NCT (2, 9, 30) float32 on cuda:0>)
    """
    return _cudnn.ctc_loss_gradient(call, x, labels, label_lengths, lengths, zero_infinity, deterministic)
