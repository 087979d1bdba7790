"""Times restride.cudnn beside the call that a PyTorch user would make on the same memory.

Both sides are at their defaults, except that restride may use TF32 as PyTorch does. Arrays are wrapped once, and each
call allocates its result, in the order of its input. A time is the median of 5 rounds of 10 calls, with the host's
share, and the two sides take turns. A result that differs from PyTorch's ends the run. It needs torchvision.
"""

import argparse
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterable

import torch
from cudnn_cases import GROUPS, Comparison

import restride

ROUNDS, CALLS = 5, 10
TOLERANCE = 2e-2  # Of the result's norm. bfloat16 is coarse.

unwrap, synchronize = torch.from_dlpack, torch.cuda.synchronize


def microseconds(*calls: Callable[[], object]) -> list[float]:
    rounds: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS + 1):
        for call, seconds in zip(calls, rounds, strict=True):
            synchronize()
            start = time.perf_counter()
            for _ in range(CALLS):
                call()
            synchronize()
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds[1:]) / CALLS * 1e6 for seconds in rounds]


def check(case: Comparison) -> None:
    ours, theirs = unwrap(case.ours()).float(), case.theirs().float()
    if ours.shape != theirs.shape:
        sys.exit(f"{case.label}: the result has the shape {tuple(ours.shape)}, not {tuple(theirs.shape)}")
    error = (ours.norm() - theirs.norm() if case.is_random else (ours - theirs).norm()).abs() / theirs.norm()
    if not error <= TOLERANCE:
        sys.exit(f"{case.label}: the result is wrong, by {error:.2g} of its norm")


def run(name: str, cases: Iterable[Comparison], lists_all: bool) -> None:
    """Prints the group's figures, after its slowest calls or all of them."""
    rows = []
    for case in cases:
        check(case)
        ours, theirs = microseconds(case.ours, case.theirs)
        rows.append((theirs / ours, f"{ours:7.1f} µs, PyTorch {theirs:7.1f}  {case.label}"))
    for speed, text in rows if lists_all else sorted(rows)[:5]:
        print(f"  {speed:5.2f}x {text}")
    speeds = [speed for speed, _ in rows]
    mean = math.exp(statistics.fmean(map(math.log, speeds)))
    print(f"{name}: {len(rows)} calls, speed over PyTorch's: mean {mean:.2f}, worst {min(speeds):.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"by default all of: {', '.join(GROUPS)}")
    parser.add_argument("--tuned", action="store_true", help="convolve with cudnn.benchmark, and with measure=True")
    parser.add_argument("--all", action="store_true", help="list every call, and not only the slowest")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"there is no group {min(unknown)}")
    if not torch.cuda.is_available():
        sys.exit("this benchmark needs a GPU, and a PyTorch for CUDA")
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = arguments.tuned
    version = restride.cudnn.library_info().loaded_version
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {version}")
    for group in arguments.groups or GROUPS:
        run(group, GROUPS[group](), arguments.all)
