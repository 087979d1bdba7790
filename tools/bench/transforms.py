"""Times GPU conversions that cast, normalise, pad, block or flip, against a copy that reads and writes as many bytes.

It only times them. The tests compare each of their kernels with a reference loop.
"""

import argparse
import math
from dataclasses import dataclass, field
from functools import partial

import peer_report
from contenders import MEAN, SCALE, STD, Call, Work, plain_copy
from peers import best_time, random_bytes, time_calls

import restride

NORMALISE = {"scale": SCALE, "mean": MEAN, "std": STD}


@dataclass
class Case:
    name: str
    source: tuple[str, str]  # The type and the order.
    result: tuple[str, str]
    options: dict[str, object] = field(default_factory=dict)
    flip: bool = False
    channels: int = 3
    side: int = 224


BYTES = ("uint8", "NHWC")
CASES = [
    Case("normalised", BYTES, ("float16", "NCHW"), NORMALISE),
    Case("normalised", BYTES, ("float32", "NCHW"), NORMALISE),
    Case("normalised, BGR to RGB", BYTES, ("float16", "NCHW"), NORMALISE, flip=True),
    Case("normalised, 299x299", BYTES, ("float16", "NCHW"), NORMALISE, side=299),
    Case("normalised", BYTES, ("float16", "NHWC"), NORMALISE),
    Case("normalised, padded to 4 channels", BYTES, ("float16", "NHWC"), NORMALISE | {"pad": {"C": 4}}),
    Case("normalised, padded to 8 channels", BYTES, ("float16", "NHWC"), NORMALISE | {"pad": {"C": 8}}),
    Case("the way back", ("float16", "NCHW"), BYTES, NORMALISE | {"inverse": True}),
    Case("BGR to RGB", BYTES, ("uint8", "NCHW"), flip=True),
    Case("BGR to RGB", BYTES, BYTES, flip=True),
    Case("padded to 4 channels", BYTES, BYTES, {"pad": {"C": 4}}),
    Case("3 channels", ("float32", "NCHW"), ("float16", "NHWC")),
    Case("16 channels", ("float32", "NCHW"), ("float16", "NHWC"), channels=16, side=56),
    Case("32 channels", ("float32", "NCHW"), ("float16", "NHWC"), channels=32, side=56),
    Case("64 channels", ("float32", "NCHW"), ("float16", "NHWC"), channels=64, side=56),
    Case("64 channels", ("float32", "NCHW"), ("float16", "NCHW"), channels=64, side=56),
    Case("64 channels", ("int8", "NCHW"), ("int8", "NCHW[C4]"), channels=64, side=56),
    Case("64 channels", ("int8", "NCHW"), ("int8", "NCHW[C32]"), channels=64, side=56),
    Case("3 channels", ("int8", "NCHW"), ("int8", "NCHW[C4]")),
    Case("64 channels", ("int32", "NCHW"), ("float64", "NHWC"), channels=64, side=56),
]


def stored(order: str) -> str:
    return order if order.startswith("NCHW") else f"NCHW@{order}"


def seconds(call: Call) -> float:
    return best_time(call, time_calls(call, 1)[0], least_rounds=3)


def measure(case: Case, elements: int) -> list[str]:
    image = (case.channels, case.side, case.side)
    shape = (max(elements // math.prod(image), 1), *image)
    dtype, order = case.source
    values = random_bytes(4 * max(elements, math.prod(shape))).view(dtype)[: math.prod(shape)].reshape(shape)
    source = restride.wrap(values, "NCHW").to(stored(order), device="cuda")
    source = source.flip("C") if case.flip else source
    options = case.options | {"dtype": case.result[0]}
    output = source.to(stored(case.result[1]), copy=True, **options)
    ours = seconds(Call(partial(source.copy_to, output, **options), lambda _: output.synchronize()))
    copy = seconds(plain_copy(Work(source, output, (), normalises=False, threads=1)))
    return [" ".join(case.source), " ".join(case.result), case.name, f"{1e6 * ours:.0f}", f"{copy / ours:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--elements", type=int, default=512 * 3 * 224 * 224, help="of each source")
    arguments = parser.parse_args()
    rows = [measure(case, arguments.elements) for case in CASES]
    print(peer_report.markdown([["from", "to", "", "µs", "share of copy speed"], *rows]))


if __name__ == "__main__":
    main()
