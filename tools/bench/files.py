#!/usr/bin/env python3
"""Times `restride convert` on a uint8 NHWC .npy with a warm page cache, beside cp and NumPy. Needs NumPy.

Every time includes flushing the output to the disk. The folder needs room for three times the size.
"""

import argparse
import itertools
import json
import math
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

IMAGE = (224, 224, 3)
SLAB = 256
TARGETS = {"NCHW": (0, 3, 1, 2), "CWHN": (3, 2, 1, 0)}
NUMPY = """
import os, sys, numpy as np
with open(sys.argv[2], "wb") as file:
    np.save(file, np.ascontiguousarray(np.load(sys.argv[1]).transpose([int(axis) for axis in sys.argv[3:]])))
    file.flush()
    os.fsync(file.fileno())
"""
# A child's peak starts from its parent's size, so a small process stands between this one and the command.
MEASURE = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss)
sys.exit(status != 0)
"""


@dataclass
class Case:
    name: str
    command: list[object]
    output: Path
    check: Callable[[], bool]
    seconds: list[float] = field(default_factory=list)
    peak: int = 0

    def run(self) -> None:
        command = [sys.executable, "-S", "-c", MEASURE, *map(str, self.command)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            sys.exit(f"{self.name} failed: {result.stderr}")
        if not self.seconds and not self.check():
            sys.exit(f"{self.name} wrote a wrong output")
        # A command may print its own time, which then counts instead.
        seconds, *_, kibibytes = result.stdout.split()
        self.seconds.append(float(seconds))
        self.peak = max(self.peak, int(kibibytes) * 1024)
        shutil.rmtree(self.output) if self.output.is_dir() else self.output.unlink()
        os.sync()


def make_images(path: Path, count: int) -> None:
    random = np.random.default_rng(5)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": (count, *IMAGE)})
        for start in range(0, count, SLAB):
            file.write(random.bytes(min(SLAB, count - start) * math.prod(IMAGE)))
    os.sync()


def warm(path: Path) -> None:
    with path.open("rb", buffering=0) as file:
        buffer = bytearray(1 << 24)
        while file.readinto(buffer):
            pass


def holds_transpose(source: Path, output: Path, axes: tuple[int, ...]) -> bool:
    """Compares every element, a block at a time."""
    before, after = np.load(source, mmap_mode="r"), np.load(output, mmap_mode="r")
    if not after.flags.c_contiguous or after.shape != before.transpose(axes).shape:
        return False
    rows = IMAGE[0] if axes[0] == 0 else 1
    for n, h in itertools.product(range(0, len(before), SLAB), range(0, IMAGE[0], rows)):
        block = (slice(n, n + SLAB), slice(h, h + rows), slice(None), slice(None))
        expected = np.ascontiguousarray(np.array(before[block]).transpose(axes))
        if not np.array_equal(expected, after[tuple(block[axis] for axis in axes)]):
            return False
    return True


def image_cases(source: Path, arguments: argparse.Namespace) -> list[Case]:
    output = source.with_name("out.npy")
    copy = ["sh", "-c", 'cp --reflink=never "$0" "$1" && sync "$1"', source, output]
    cases = [Case("cp, then sync", [*copy], output, lambda: output.stat().st_size == source.stat().st_size)]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for target, axes in TARGETS.items():

        def check(axes: tuple[int, ...] = axes) -> bool:
            return holds_transpose(source, output, axes)

        for device in dict.fromkeys(["cpu", arguments.device]):
            flags = ["--from", "NHWC", "--to", target, "--device", device, "--memory", arguments.memory]
            command = [arguments.program, "convert", source, output, *flags]
            cases.append(Case(f"restride to {target}, {device}", command, output, check))
        # NumPy holds the array twice.
        if not arguments.no_numpy and 3 * source.stat().st_size < memory:
            cases.append(
                Case(f"NumPy to {target}", [sys.executable, "-c", NUMPY, source, output, *axes], output, check)
            )
    return cases


def tiny_case(folder: Path, program: Path, count: int) -> Case:
    tensors = np.random.default_rng(5).integers(0, 256, (count, 2, 3, 4, 5), np.uint8)
    size = tensors[0].size
    entries = {
        f"t{i:07}": {"dtype": "U8", "shape": tensors.shape[1:], "data_offsets": [i * size, (i + 1) * size]}
        for i in range(count)
    }
    header = json.dumps(entries).encode()
    source, output = folder / "tiny.safetensors", folder / "out.safetensors"
    source.write_bytes(len(header).to_bytes(8, "little") + header + tensors.tobytes())
    command = [program, "convert", source, output, "--rule", "*=OIHW->HWIO"]
    expected = tensors.transpose(0, 3, 4, 2, 1).tobytes()
    return Case(f"restride, {count:,} tiny tensors", [*command], output, lambda: output.read_bytes().endswith(expected))


def print_table(cases: list[Case], tiny: Case | None = None) -> None:
    baseline = statistics.median(cases[0].seconds)
    print("| case | median, s | range, s | times cp | peak resident, MiB |\n|---|---|---|---|---|")
    for case in [*cases, tiny] if tiny else cases:
        median = statistics.median(case.seconds)
        ratio = "" if case is tiny else f"{median / baseline:.2f}"
        spread = f"{min(case.seconds):.2f} to {max(case.seconds):.2f}"
        print(f"| {case.name} | {median:.2f} | {spread} | {ratio} | {case.peak / 2**20:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gigabytes", type=float, nargs="?", default=2, help="the input's size; the default is 2")
    parser.add_argument("--program", type=Path, default=Path(__file__).parents[2] / "build/bin/restride")
    parser.add_argument("--folder", type=Path, default=Path.cwd(), help="on the disk to measure")
    parser.add_argument("--device", default="cpu", help="measure this device as well, such as cuda")
    parser.add_argument("--memory", default="256M")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tensors", type=int, default=100_000, help="how many tiny tensors")
    parser.add_argument("--no-numpy", action="store_true", help="leave out NumPy's times")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the files are removed.
    count = max(round(arguments.gigabytes * 1e9 / math.prod(IMAGE)), 1)

    with tempfile.TemporaryDirectory(prefix="restride-bench-", dir=arguments.folder) as folder:
        source = Path(folder) / "images.npy"
        make_images(source, count)
        cases = image_cases(source, arguments)
        tiny = tiny_case(Path(folder), arguments.program, arguments.tensors)
        print(f"uint8 NHWC {(count, *IMAGE)}, {source.stat().st_size / 1e9:.2f} GB, --memory {arguments.memory}\n")
        start = time.monotonic()
        for _ in range(arguments.rounds):
            for case in [*cases, tiny]:
                warm(source)
                case.run()
                print(f"{time.monotonic() - start:5.0f} s  {case.name}: {case.seconds[-1]:.2f} s", file=sys.stderr)
    print_table(cases, tiny)


if __name__ == "__main__":
    main()
