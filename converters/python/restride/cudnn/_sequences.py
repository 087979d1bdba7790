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
    """Runs a recurrent network over x, which has the axes T, N and C.

    Options:
        h, c: The initial states, zero by default. Only an LSTM has c.
        lengths: The steps of each sequence. Past its end, y is zero.
        packed: x has no N, and holds the steps as PyTorch's PackedSequence does.
        training: Keep what `rnn_gradient` needs, and apply the dropout between layers.
        seed: Restarts the generator of that dropout.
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
    """The gradients of the operands of a call with training=True.

    Options:
        dh, dc: The gradients of the final states, zero by default.
        weights: Whether to compute the gradient of the weights.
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
    """softmax(scale * q k' + bias) v, by flash attention, in float16 or bfloat16.

    The axes are N (samples), H (heads), T (steps) and C (a head's features: a multiple of 8, up to 256). k and v may
    have other steps than q, and fewer heads.

    Options:
        causal: Query step t sees no key after step t.
        scale: By default one over the root of the features of q.
        bias: Has the axis K for the keys' steps, and any of N, H and T.
        query_lengths, key_lengths: The steps of each sample. Past its end, results are zero.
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
    """`scaled_dot_product_attention`, with what its gradient needs. Returns (y, statistics)."""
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
    """The gradients of (q, k, v, bias), from the results of training with the same options.

    Options:
        bias_gradient: Whether to compute the last. The bias must then have the axis T.
        deterministic: Give the same bits on every run, at some cost in time and memory.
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
    """Multi-head attention over the axes T, N, B and C.

    Options:
        residual: Added to the result.
        query_lengths, key_lengths: The steps of each sequence.
        window_start, window_stop: For each query step, the key steps that it sees.
        causal: Also hide the key steps after the query's.
        step: Compute only this step of the queries.
        scale: Multiplies the scores. By default one over the root of the size of a head's keys.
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
    """Each sequence's CTC loss, from logits with the axes T, N and C. Class 0 is the blank.

    Options:
        label_lengths: Cuts the padding from each row of labels.
        lengths: The steps of each sequence.
        zero_infinity: A sequence that is too short for its labels has the loss 0.
        deterministic: Whether the gradient has the same bits on every run.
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
    """The CTC losses, and the gradient of their sum.

    The options are those of `ctc_loss`.
    """
    return _cudnn.ctc_loss_gradient(call, x, labels, label_lengths, lengths, zero_infinity, deterministic)
