"""Times conversions that cast, normalise, crop, pad or stack, against a copy that reads and writes as many bytes.

It only times them. The tests compare each of their kernels with a reference loop.
"""

import argparse
import itertools
import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import peer_report
from contenders import MEAN, SCALE, STD, Call, Work, plain_copy
from peers import best_time, time_calls

import restride

NORMALISE = {"scale": SCALE, "mean": MEAN, "std": STD}
TYPES = ["uint8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]


@dataclass
class Case:
    name: str
    source: tuple[str, str]  # The type and the order.
    result: tuple[str, str]
    options: dict[str, object] = field(default_factory=dict)
    shape: tuple[int, int, int, int] = (512, 3, 224, 224)  # N, C, H and W.
    flip: bool = False
    margin: int = 0  # Is cropped from each edge.


BYTES, HALVES = ("uint8", "NHWC"), ("float16", "NCHW")
CASES = [
    Case("normalised", BYTES, HALVES, NORMALISE),
    Case("normalised, BGR to RGB", BYTES, HALVES, NORMALISE, flip=True),
    Case("normalised, 224 cropped from 254", BYTES, HALVES, NORMALISE, (512, 3, 254, 254), margin=15),
    Case("normalised, 375x501", BYTES, ("float32", "NCHW"), NORMALISE, (200, 3, 375, 501)),
    Case("normalised", BYTES, ("bfloat16", "NHWC"), NORMALISE),
    Case("the way back", HALVES, BYTES, NORMALISE | {"inverse": True}),
    Case("13 bands, scaled", ("int16", "NHWC"), ("float32", "NCHW"), {"scale": 1e-4}, (96, 13, 256, 256)),
    Case("128 channels", HALVES, ("bfloat16", "NHWC"), shape=(256, 128, 56, 56)),
    Case("64 channels", ("float64", "NHWC"), ("float32", "NCHW"), shape=(64, 64, 96, 96)),
    Case("299x299", ("float32", "NCHW"), ("float16", "WHCN"), shape=(256, 3, 299, 299)),
    Case("BGR to RGB", BYTES, BYTES, flip=True),
    Case("lengthened to 4 channels", BYTES, BYTES, {"pad": {"C": 4}}),
    Case("normalised, lengthened to 4 channels", BYTES, ("float16", "NHWC"), NORMALISE | {"pad": {"C": 4}}),
    Case("normalised, lengthened to 8 channels", BYTES, ("float16", "NHWC"), NORMALISE | {"pad": {"C": 8}}),
    Case("64 channels", ("int8", "NCHW"), ("int8", "NCHW[C32]"), shape=(384, 64, 56, 56)),
]


def stored(order: str) -> str:
    return order if order.startswith("NCHW") else f"NCHW@{order}"


def seconds(run: Callable[[], object], wait: Callable[[object], object]) -> float:
    call = Call(run, wait)
    return best_time(call, time_calls(call, 1)[0], least_rounds=3)


def copy_seconds(source: restride.Tensor, output: restride.Tensor) -> float:
    call = plain_copy(Work(source, output, (), normalises=False, threads=1))
    return seconds(call.run, call.wait)


def noise(shape: tuple[int, ...], dtype: str, order: str, device: str) -> restride.Tensor:
    values = np.frombuffer(np.random.default_rng(0).bytes(math.prod(shape)), np.uint8).reshape(shape)
    return restride.wrap(values, "NCHW").to(stored(order), dtype=dtype, device=device)


def convert(source: restride.Tensor, order: str, **options: object) -> tuple[float, float]:
    """The seconds of a conversion on one thread, and of its copy."""
    output = source.to(stored(order), copy=True, **options)
    ours = seconds(partial(source.copy_to, output, threads=1, **options), lambda _: output.synchronize())
    return ours, copy_seconds(source, output)


def expression(case: Case, library: object, constant: Callable[[object], object]) -> Callable[[object], object]:
    """The case as a compiler is given it, for `torch` or `jax.numpy`."""
    have, want = case.source[1], case.result[1]
    mean, std = (
        constant(np.float32(case.options.get(name, usual)).reshape([-1 if axis == "C" else 1 for axis in want]))
        for name, usual in [("mean", 0), ("std", 1)]
    )
    window = tuple(slice(case.margin, -case.margin or None) if axis in "HW" else slice(None) for axis in have)
    scale, places = case.options.get("scale"), tuple(want.index(axis) for axis in have)

    def result(x: object) -> object:
        y = library.moveaxis(x[window], (0, 1, 2, 3), places)
        y = library.flip(y, (want.index("C"),)) if case.flip else y
        if case.options.get("inverse"):
            return library.clip(library.round((y * std + mean) / scale), 0, 255)
        return y if scale is None else (y * scale - mean) / std if "mean" in case.options else y * scale

    return result


def with_torch_compile(case: Case, source: restride.Tensor) -> float:
    import torch

    result, dtype = expression(case, torch, lambda a: torch.from_numpy(a).cuda()), getattr(torch, case.result[0])
    torch.compiler.reset()
    compiled = torch.compile(lambda x: result(x).to(dtype).contiguous(), dynamic=False, fullgraph=True)
    return seconds(partial(compiled, torch.from_dlpack(source)), lambda _: torch.cuda.synchronize())


def with_jax(case: Case, source: restride.Tensor) -> float:
    import jax

    jax.config.update("jax_enable_x64", True)
    result = expression(case, jax.numpy, np.asarray)
    compiled = jax.jit(lambda x: result(x).astype(case.result[0]))
    return seconds(partial(compiled, jax.numpy.from_dlpack(source)), jax.block_until_ready)


def pipelines(device: str) -> list[list[str]]:
    peers = {"torch.compile": with_torch_compile, "JAX": with_jax} if device == "cuda" else {}
    rows = [["from", "to", "with", "µs", "share of copy speed", *peers]]
    for case in CASES:
        whole = source = noise(case.shape, *case.source, device)
        for axis in "HW" if case.margin else "":
            source = source.slice(axis, case.margin, -case.margin)
        source = source.flip("C") if case.flip else source
        ours, copy = convert(source, case.result[1], dtype=case.result[0], **case.options)
        is_plain = "pad" not in case.options and "[" not in case.result[1]
        theirs = [f"{copy / peer(case, whole.view(case.source[1])):.2f}" if is_plain else "" for peer in peers.values()]
        names = [" ".join(case.source), " ".join(case.result), case.name]
        rows.append([*names, f"{1e6 * ours:.0f}", f"{copy / ours:.2f}", *theirs])
    return rows


def casts(device: str) -> list[list[str]]:
    rows = [["every cast among 8 types", "geometric mean", "worst"]]
    batch = 128 if device == "cuda" else 16
    for shape, have, want in [((batch, 96, 56, 56), "NCHW", "NHWC"), ((batch, 3, 299, 299), "NHWC", "NCHW")]:
        sources, shares = {dtype: noise(shape, dtype, have, device) for dtype in TYPES}, {}
        for first, second in itertools.permutations(TYPES, 2):
            ours, copy = convert(sources[first], want, dtype=second)
            shares[f"{first} to {second}"] = copy / ours
        worst = min(shares, key=shares.get)
        mean = statistics.geometric_mean(shares.values())
        rows.append([f"{shape} from {have} to {want}", f"{mean:.2f}", f"{shares[worst]:.2f}, {worst}"])
    return rows


def stack(device: str) -> list[list[str]]:
    """Crops of 224x224 from images of different sizes, half of them flipped, to normalised float32 on one thread."""
    count, random = 256 if device == "cuda" else 64, np.random.default_rng(0)
    shapes = [(*random.integers(256, 400, 2), 3) for _ in range(count)]
    images = [restride.wrap(random.integers(0, 255, s, np.uint8), "HWC").to("HWC", device=device) for s in shapes]
    windows = {
        "size": {"H": 224, "W": 224},
        "start": {axis: random.integers(0, 32, count).tolist() for axis in "HW"},
        "flip": {"W": (random.random(count) < 0.5).tolist()},
    }
    run = partial(restride.stack, images, "HWC", "NCHW", dtype="float32", threads=1, **windows, **NORMALISE)
    batch = run()
    copy = copy_seconds(restride.empty("NCHW", batch.shape, "uint8", device=device), batch)
    rows = [[f"stack, {count} crops", "µs", "share of copy speed"]]
    for name, call in [("into new memory", run), ("with out", partial(run, out=batch))]:
        ours = seconds(call, lambda result: result.synchronize())
        rows.append([name, f"{1e6 * ours:.0f}", f"{copy / ours:.2f}"])
    return rows


def main() -> None:
    suites = {"pipelines": pipelines, "casts": casts, "stack": stack}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", choices=suites, help="by default, all")
    parser.add_argument("--device", default="cuda", choices=["cpu", "cuda"])
    arguments = parser.parse_args()
    for name in arguments.suite or suites:
        print(peer_report.markdown(suites[name](arguments.device)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
