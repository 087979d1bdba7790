"""Times restride beside the libraries that are installed, checks every output, and prints tables in Markdown."""

import argparse
import contextlib
import csv
import functools
import importlib
import math
import os
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import peer_report
from contenders import CONTENDERS, EXPRESSIONS, MEAN, SCALE, STD, Call, Work, fill, per_channel, plain_copy

import restride

SUITES = ["table", "random", "small", "normalise"]
SMALL_SIZES = ["4K", "16K", "64K", "256K", "1M", "4M"]
ROUNDS = 7
ROUND_SECONDS = 0.004  # A timing has enough calls to last this long.
CASE_SECONDS = 0.1  # No timing starts once a library has spent this long on a case.

Columns = dict[str, Callable[[Work], Call]]


@dataclass
class Case:
    name: str
    dtype: str
    shape: tuple[int, ...]
    perm: tuple[int, ...]
    normalised_dtype: str = ""


def list_cases(program: str, *options: object) -> list[Case]:
    listing = subprocess.run([program, "bench", "--list", *map(str, options)], stdout=subprocess.PIPE, text=True)
    if listing.returncode != 0:
        sys.exit(listing.returncode)
    return [
        Case(row["name"], row["dtype"], *(tuple(map(int, row[key].split(","))) for key in ("shape", "perm")))
        for row in csv.DictReader(listing.stdout.splitlines(keepends=True), delimiter="\t")
    ]


@functools.cache
def random_bytes(size: int) -> np.ndarray:
    """As floats of any size they are finite and normal, so that a library which computes on them keeps their bits."""
    words = np.asarray(restride.empty("W", [size // 8 + 1], "uint64"))  # Aligned like the output.
    np.bitwise_and(np.random.PCG64(0).random_raw(words.size), np.uint64(0xBFBF_BFBF_BFBF_BFBF), out=words)
    words |= np.uint64(0x2020_2020_2020_2020)
    return words.view(np.uint8)


def prepare(case: Case, device: str, threads: int) -> tuple[Work, np.ndarray]:
    """The tensors, and what NumPy says that the output must be."""
    size = math.prod(case.shape) * np.dtype(case.dtype).itemsize
    x = random_bytes(1 << (size - 1).bit_length())[:size].view(case.dtype).reshape(case.shape)
    expected = np.ascontiguousarray(x.transpose(case.perm))
    if case.normalised_dtype:
        expected = ((expected * np.float32(SCALE) - per_channel(MEAN)) / per_channel(STD)).astype(case.normalised_dtype)
    axes = "NHWC" if case.normalised_dtype else "ABCDEFGHIJKLMNOP"[: x.ndim]
    source = restride.wrap(x, axes).to(axes, device=device)
    output = restride.empty("".join(axes[axis] for axis in case.perm), expected.shape, expected.dtype, device=device)
    return Work(source, output, case.perm, bool(case.normalised_dtype), threads), expected


def time_calls(call: Call, count: int) -> tuple[float, object]:
    """The seconds per call, and the last result."""
    timer = timeit.Timer(call.run)
    start = time.perf_counter()
    if count > 1:
        timer.timeit(count - 1)
    result = call.run()
    call.wait(result)
    return (time.perf_counter() - start) / count, result


def best_time(call: Call, first: float, least_rounds: int) -> float:
    best, deadline = first, time.perf_counter() + CASE_SECONDS - first
    for done in range(ROUNDS):
        if done < least_rounds or time.perf_counter() < deadline:
            best = min(best, time_calls(call, math.ceil(ROUND_SECONDS / best))[0])
    return best


def check(result: restride.Tensor, expected: np.ndarray, exactly: bool) -> None:
    actual = np.asarray(result.to(result.axes, device="cpu"))
    if exactly:
        ours, theirs = (array.reshape(-1).view(np.uint8) for array in (actual, expected))
        step = 1 << 18  # In pieces, which stay in the cache.
        right = all(np.array_equal(ours[at : at + step], theirs[at : at + step]) for at in range(0, ours.size, step))
    else:
        right = np.allclose(actual, expected, rtol=0, atol=16 * np.finfo(expected.dtype).eps)
    if not right or actual.shape != expected.shape or not result.is_dense(result.axes):
        raise ValueError("the output is wrong")


def measure_one(contender: Callable[[Work], Call], work: Work, expected: np.ndarray) -> float:
    if contender is not plain_copy:
        fill(work.output, 0xFF)
    call = contender(work)
    first, result = time_calls(call, 1)
    # On a GPU or on a small case, a slow first call means only that the library was starting up.
    is_quick = work.source.device != "cpu" or work.source.nbytes < 16 << 20
    seconds = best_time(call, first, least_rounds=3 if is_quick else 0)
    if contender is not plain_copy:
        check(restride.wrap(result, work.output.axes) if call.allocates else work.output, expected, not work.normalises)
    return seconds


def measure(cases: list[Case], columns: Columns, device: str, threads: int) -> list[peer_report.Row]:
    """Each library does all the cases before the next starts, because its idle threads may spin for a while."""
    if sys.stderr.isatty():
        print(f"{cases[0].name}\033[K", end="\r", file=sys.stderr, flush=True)
    prepared = [prepare(case, device, threads) for case in cases]
    rows = [peer_report.Row(case.name, {}) for case in cases]
    for name, contender in columns.items():
        for row, (work, expected) in zip(rows, prepared, strict=True):
            try:
                row.seconds[name] = measure_one(contender, work, expected)
            except Exception as error:  # Peers refuse types and ranks, each with errors of its own.
                print(f"{name} failed on {row.name}: {error}", file=sys.stderr)
                if name in ("copy", "restride"):
                    sys.exit(1)
    return rows


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).parents[2] / "build/bin/restride"
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; the default is all")
    parser.add_argument("--device", default="cpu", choices=list(CONTENDERS))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: one for each core")
    parser.add_argument("--cases", metavar="TABLE.tsv", help="the table; the default is the built-in one")
    parser.add_argument("--random", type=int, default=100, metavar="COUNT", help="how many random cases; default: 100")
    parser.add_argument("--seed", default="1", help="which random cases; default: 1")
    parser.add_argument("--size", default="128M", metavar="BYTES", help="of each random case; default: 128M")
    parser.add_argument("--skip", action="append", default=[], metavar="PEER", help="leave out a peer, such as JAX")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="also draw the table's and the random cases")
    parser.add_argument("--program", default=str(built) if built.exists() else "restride", help="lists the cases")
    arguments = parser.parse_args()
    arguments.suites = arguments.suites or SUITES
    peers = [name for name, _, _ in CONTENDERS[arguments.device][1:]]
    for given, known in ((arguments.suites, SUITES), (arguments.skip, peers)):
        if unknown := set(given) - set(known):
            parser.error(f"{', '.join(sorted(unknown))} is not one of {', '.join(known)}")
    if arguments.threads < 1 or arguments.random < 1:
        parser.error("--threads and --random must be at least 1")
    if arguments.chart and not {"table", "random"} & set(arguments.suites):
        parser.error("--chart needs the suite table or random")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    device, threads, suites = arguments.device, arguments.threads, arguments.suites
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    columns: Columns = {"copy": plain_copy}
    versions = []
    for name, module, contender in CONTENDERS[device]:
        version = "skipped"
        with contextlib.suppress(ImportError):
            if name not in arguments.skip:
                version = getattr(importlib.import_module(module), "__version__", "")
                columns[name] = contender
        versions.append(f"{name} {version}".strip())
    place = f"CPU, {threads} thread{'s' * (threads > 1)}" if device == "cpu" else "GPU"
    print(f"{place}: {', '.join(versions)}.\n", flush=True)

    def draw(count: int, size: str) -> list[Case]:
        return list_cases(arguments.program, "--random", count, "--seed", arguments.seed, "--size", size)

    def run_singly(cases: list[Case]) -> list[peer_report.Row]:
        return [row for case in cases for row in measure([case], columns, device, threads)]

    table = list_cases(arguments.program, *(["--cases", arguments.cases] if arguments.cases else []))
    drawn = draw(arguments.random, arguments.size)
    table_rows = run_singly(table) if "table" in suites else []
    random_rows = run_singly(drawn) if "random" in suites else []
    if table_rows or random_rows:
        print(peer_report.shares(table_rows, random_rows), flush=True)
    if arguments.chart:
        arguments.chart.write_text(peer_report.chart(table_rows, random_rows, place), encoding="utf-8")
    if "small" in suites:
        cases = [(size, case) for size in SMALL_SIZES for case in draw(min(arguments.random, 20), size)]
        pair = {name: columns[name] for name in ("restride", "PyTorch") if name in columns}
        rows = measure([case for _, case in cases], pair, device, threads)
        print(peer_report.small([size for size, _ in cases], rows), flush=True)
    if "normalise" in suites:
        shape, dtype = ((1, 640, 640, 3), "float32") if device == "cpu" else ((512, 224, 224, 3), "float16")
        name = f"uint8 {'x'.join(map(str, shape))} to normalised {dtype} NCHW" + ", one thread" * (device == "cpu")
        columns |= {f"{peer}, with temporaries": call for peer, call in EXPRESSIONS.items() if peer in columns}
        columns.pop("cuDNN", None)  # Its transform cannot normalise.
        print(peer_report.times(measure([Case(name, "uint8", shape, (0, 3, 1, 2), dtype)], columns, device, 1)[0]))


if __name__ == "__main__":
    main()
