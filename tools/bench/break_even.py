"""Finds the size from which `restride.contiguous(x)` beats the line that it replaces. Prints tables in Markdown.

x is a batch of NHWC images, seen as NCHW. Both sides are at their defaults, allocate their result, and pay for the
Python call. A ratio is the library's time over restride's, so above 1 restride is the faster.
"""

import argparse
import importlib.util
import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import restride

DTYPES = ("uint8", "float16", "float32")
SIZES = tuple(1024 << shift for shift in range(19))
# A smaller gain is within the noise.
AHEAD = 1.1
ROUND_SECONDS = 0.005


@dataclass(frozen=True)
class Library:
    name: str
    adopt: Callable[[np.ndarray], Any]
    own_line: Callable[[Any], Any]
    to_numpy: Callable[[Any], np.ndarray]
    synchronize: Callable[[], None] = lambda: None


def libraries(device: str) -> list[Library]:
    found = [Library("NumPy", lambda x: x, np.ascontiguousarray, np.asarray)] if device == "cpu" else []
    if device == "cuda" or importlib.util.find_spec("torch"):
        import torch

        found.append(
            Library(
                "PyTorch",
                lambda x: torch.from_numpy(x).to(device),  # Keeps the strides.
                torch.Tensor.contiguous,
                lambda x: x.cpu().numpy(),
                torch.cuda.synchronize if device == "cuda" else lambda: None,
            )
        )
    return found


def images(size: int, dtype: str, channels: int) -> np.ndarray:
    """About `size` bytes of square images, of 224x224 at most."""
    pixels = size / np.dtype(dtype).itemsize / channels
    side = min(224, max(2, round(math.sqrt(pixels))))
    shape = (max(1, round(pixels / side**2)), side, side, channels)
    return np.random.default_rng(0).integers(0, 256, shape, "uint8").astype(dtype).transpose(0, 3, 1, 2)


def ratio(library: Library, source: np.ndarray, rounds: int) -> float:
    """The median over rounds in which the two take turns, so that a busy moment slows both."""
    x = library.adopt(source)
    result = library.to_numpy(restride.contiguous(x))
    if not (result.flags.c_contiguous and np.array_equal(result, source)):
        raise SystemExit(f"restride's result is wrong for {library.name}, {source.dtype} {source.shape}")
    del result

    def seconds(call: Callable[[Any], Any], repeats: int) -> float:
        library.synchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            call(x)
        library.synchronize()
        return (time.perf_counter() - start) / repeats

    own, ours = library.own_line, restride.contiguous
    repeats = math.ceil(ROUND_SECONDS / min(seconds(call, 1) for call in (own, ours, ours)))
    return statistics.median(seconds(own, repeats) / seconds(ours, repeats) for _ in range(rounds))


def break_even(ratios: dict[int, float]) -> int | None:
    """The least size at which restride is ahead, and also at the next two, so that one lucky timing does not count."""
    values = list(ratios.values())
    return next((size for place, size in enumerate(ratios) if min(values[place : place + 3]) >= AHEAD), None)


def size_text(size: int) -> str:
    return f"{size >> 20} MiB" if size >= 1 << 20 else f"{size >> 10} KiB"


def print_table(head: list[str], rows: list[list[str]]) -> None:
    print("| " + " | ".join(head) + " |\n" + "|---" * len(head) + "|")
    print("".join("| " + " | ".join(row) + " |\n" for row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu", help="cuda needs PyTorch")
    parser.add_argument("--channels", type=int, default=3, help="by default 3")
    parser.add_argument("--largest", type=int, default=256, metavar="MIB", help="by default 256")
    parser.add_argument("--rounds", type=int, default=7, help="by default 7")
    options = parser.parse_args()
    if min(options.channels - 1, options.largest, options.rounds) < 1:
        parser.error("give at least 2 channels, 1 MiB and 1 round")

    sizes = [size for size in SIZES if size <= options.largest << 20]
    columns = {
        f"{library.name}, {dtype}": {
            size: ratio(library, images(size, dtype, options.channels), options.rounds) for size in sizes
        }
        for library in libraries(options.device)
        for dtype in DTYPES
    }
    print_table(["size", *columns], [[size_text(s), *(f"{c[s]:.2f}" for c in columns.values())] for s in sizes])

    summary = []
    for name, ratios in columns.items():
        least = break_even(ratios)
        ahead = size_text(least) if least else "never"
        figures = min(ratios.values()), max(ratios.values()), ratios[sizes[-1]]
        summary.append([name, ahead, *(f"{figure:.2f}" for figure in figures)])
    print_table([options.device, "ahead from", "worst", "best", f"at {size_text(sizes[-1])}"], summary)


if __name__ == "__main__":
    main()
