"""Times each cuDNN operation on every memory order, against its best layout plus the conversions to and from that.

All the large operands and the result are stored in the named order, and their type is float32. The best layout is the
fastest of the orders that need no copy. A time is the median of 5 rounds of 20 calls, host overhead included, with
`measure` on. A sample of the output that differs between orders ends the run; a missed target does not.

Usage: cudnn_orders.py [OPERATION...]
"""

import itertools
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

import restride
from restride import Tensor, cudnn

ROUNDS, CALLS = 5, 20
SLACK = 1.25
TOLERANCE = 5e-3  # Of the largest output. TF32 is coarse.
IMAGE = {"N": 64, "C": 64, "H": 56, "W": 56}
SEQUENCE = {"T": 64, "N": 128, "C": 256}


@dataclass
class Operation:
    """`call` takes the operands, which are timed in every order, and then the options of every cuDNN call."""

    call: Callable[..., object]
    operands: list[Tensor]
    repeatable: bool = True  # Whether its output is the same in every order.


def random(extents: dict[str, int], seed: int = 0) -> Tensor:
    values = np.random.default_rng(seed).random(list(extents.values()), np.float32) + np.float32(0.1)
    return restride.wrap(values, "".join(extents)).to("".join(extents), device="cuda")


def on_images() -> dict[str, Operation]:
    x, dy, channels = random(IMAGE), random(IMAGE, 1), random({"C": IMAGE["C"]})
    w = random({"O": IMAGE["C"], "H": 3, "W": 3, "I": IMAGE["C"]})
    window = {"padding": 1, "tf32": True}
    pooled = cudnn.pooling(x, 2)
    _, mean, inverse = cudnn.batch_norm_training(x, channels, channels)
    _, mask = cudnn.dropout(x, seed=1)
    affine = {"scale": channels, "bias": channels}
    return {
        "convolution_data_gradient": Operation(partial(cudnn.convolution_data_gradient, filter=w, **window), [dy]),
        "convolution_filter_gradient": Operation(
            partial(cudnn.convolution_filter_gradient, filter=w, **window), [x, dy]
        ),
        "convolution_bias_gradient": Operation(cudnn.convolution_bias_gradient, [dy]),
        "pooling_gradient": Operation(cudnn.pooling_gradient, [x, pooled, pooled]),
        "activation": Operation(cudnn.activation, [x]),
        "activation_gradient": Operation(cudnn.activation_gradient, [x, x, dy]),
        "softmax": Operation(cudnn.softmax, [x]),
        "softmax_gradient": Operation(cudnn.softmax_gradient, [cudnn.softmax(x), dy]),
        "batch_norm": Operation(partial(cudnn.batch_norm, **affine, mean=mean, variance=inverse), [x]),
        "batch_norm_training": Operation(partial(cudnn.batch_norm_training, **affine), [x]),
        "batch_norm_gradient": Operation(
            partial(cudnn.batch_norm_gradient, scale=channels, mean=mean, inverse_deviation=inverse), [x, dy]
        ),
        "dropout": Operation(cudnn.dropout, [x], repeatable=False),
        "dropout_gradient": Operation(partial(cudnn.dropout_gradient, mask=mask, probability=0.5), [dy]),
        "add": Operation(cudnn.add, [x, dy]),
        "multiply_by_channel": Operation(partial(cudnn.multiply, b=channels), [x]),
        "square_root": Operation(cudnn.square_root, [x]),
        "scale": Operation(partial(cudnn.scale, alpha=2), [x]),
        "reduce": Operation(partial(cudnn.reduce, axes="HW", mode="mean"), [x]),
        "reduce_with_indices": Operation(partial(cudnn.reduce_with_indices, axes="C"), [x]),
    }


def on_sequences() -> dict[str, Operation]:
    x, size = random(SEQUENCE), SEQUENCE["C"]
    lstm = cudnn.RnnWeights("lstm", size, size)
    layer = cudnn.AttentionWeights(2, size, query_projection=size // 2, key_projection=size // 2)
    for part in [*lstm.gates.values(), *layer.parts.values()]:
        random(dict(zip(part.axes, part.shape, strict=True))).copy_to(part, scale=1 / size)
    forward = cudnn.rnn(x, lstm, training=True)
    labels = [[1 + step % (size - 1) for step in range(SEQUENCE["T"] // 4)]] * SEQUENCE["N"]
    return {
        "rnn": Operation(lambda x, **options: cudnn.rnn(x, lstm, **options).y, [x]),
        "rnn_gradient": Operation(lambda dy, **options: cudnn.rnn_gradient(forward, dy, **options).dx, [x]),
        "attention": Operation(partial(cudnn.attention, weights=layer), [x, x, x]),
        "ctc_loss_gradient": Operation(lambda x, **options: cudnn.ctc_loss_gradient(x, labels, **options)[1], [x]),
    }


def first(result: object) -> Tensor:
    return result[0] if isinstance(result, tuple) else result


def microseconds(call: Callable[[], object]) -> float:
    rounds = []
    for calls in [1] + [CALLS] * ROUNDS:  # The first includes the search for a route.
        start = time.perf_counter()
        for _ in range(calls - 1):
            call()
        first(call()).synchronize()
        rounds.append(time.perf_counter() - start)
    return statistics.median(rounds[1:]) / CALLS * 1e6


def sample(tensor: Tensor) -> np.ndarray:
    """Every third index of each axis."""
    for axis in tensor.axes:
        tensor = tensor.slice(axis, step=3)
    return np.asarray(tensor.to(tensor.axes).to(tensor.axes, device="cpu"))


def stored(tensor: Tensor, order: str) -> Tensor:
    return tensor.to(f"{tensor.axes}@{order}")


def run_orders(name: str, operation: Operation) -> list[bool]:
    """Prints the operation's row, and returns whether each order meets the target."""
    axes = operation.operands[0].axes
    times, direct = {}, []
    expected = None
    for order in map("".join, itertools.permutations(axes)):
        operands, reports = [stored(tensor, order) for tensor in operation.operands], []
        result = first(operation.call(*operands, report=reports.append))
        options = {"measure": True} | ({"format": f"{axes}@{order}"} if result.axes == axes else {})
        call = partial(operation.call, *operands, **options)
        times[order] = microseconds(call)
        values = sample(first(call()).view(result.axes))
        expected = values if expected is None else expected
        if operation.repeatable and not np.abs(values - expected).max() <= TOLERANCE * np.abs(expected).max():
            sys.exit(f"{name}: the output from {order} differs from that from {axes}")
        direct += [order] * (reports[0].staged_count == 0)
    best = min(direct or times, key=times.get)

    @cache
    def conversion(shape: tuple[int, ...], source: str, target: str) -> float:
        tensor = restride.empty(f"{axes}@{source}", shape, "float32", device="cuda")
        return 0 if source == target else microseconds(partial(stored, tensor, target))

    ratios = {}
    for order, ours in times.items():
        there = sum(conversion(tuple(tensor.shape), order, best) for tensor in operation.operands)
        back = conversion(tuple(result.shape), best, order) if result.axes == axes else 0
        ratios[order] = ours / (times[best] + there + back)
    worst = max(ratios, key=ratios.get)
    missed = [order for order, ratio in ratios.items() if ratio > SLACK]
    print(
        f"{name:<29}{best:<5}{times[best]:8.1f} µs; worst {worst:<5}{times[worst]:8.1f} µs: {ratios[worst]:5.2f}  "
        + (f"MISSED in {' '.join(missed)}" if missed else "met"),
        flush=True,
    )
    return [order not in missed for order in ratios]


def run(names: list[str]) -> None:
    operations = on_images() | on_sequences()
    if set(names) - set(operations):
        sys.exit(f"{__doc__}\nThe operations are {', '.join(operations)}.")
    verdicts = [met for name in names or operations for met in run_orders(name, operations[name])]
    print(f"{sum(verdicts)} of {len(verdicts)} orders are within {SLACK} x (the best layout + conversions)")


if __name__ == "__main__":
    print(f"cuDNN {cudnn.library_info().loaded_version}")
    run(sys.argv[1:])
