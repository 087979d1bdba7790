#!/usr/bin/env python3
"""Times `restride convert` on a PyTorch checkpoint with a warm page cache, beside cp. Needs PyTorch and safetensors.

Every time includes flushing the output to the disk. The script's leaves out its imports.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file

from files import Case, print_table, warm

WIDTH = 2048
PORT = ["--rule", "*.w=IO->OI", "--split", "*.qkv.w=*.q,*.k,*.v", "--rename", "model.*=*", "--drop", "steps"]
SCRIPT = """
import os, sys, time, torch, safetensors.torch
start, new = time.perf_counter(), {}
for name, tensor in torch.load(sys.argv[1], weights_only=True, mmap=True)["model"].items():
    parts = zip("qkv", tensor.T.chunk(3)) if "qkv" in name else [("", tensor.T if name.endswith("w") else tensor)]
    new |= {name.replace("qkv.w", letter): part.contiguous() for letter, part in parts}
safetensors.torch.save_file(new, sys.argv[2])
os.fsync(os.open(sys.argv[2], os.O_RDONLY))
print(time.perf_counter() - start)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layers", type=int, nargs="?", default=20, help="of 100 MB each; the default is 20")
    parser.add_argument("--program", type=Path, default=Path(__file__).parents[2] / "build/bin/restride")
    parser.add_argument("--folder", type=Path, default=Path.cwd(), help="on the disk to measure")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    shapes = {"qkv.w": (WIDTH, 3 * WIDTH), "out.w": (WIDTH, WIDTH), "up.w": (WIDTH, 4 * WIDTH)}
    shapes |= {"down.w": (4 * WIDTH, WIDTH), "norm": (WIDTH,)}
    layer = {name: torch.randn(shape).half() for name, shape in shapes.items()}

    with tempfile.TemporaryDirectory(prefix="restride-bench-", dir=arguments.folder) as folder:
        source, output = Path(folder) / "model.pt", Path(folder) / "out.safetensors"
        model = {
            f"{number}.{name}": tensor.clone() for number in range(arguments.layers) for name, tensor in layer.items()
        }
        torch.save({"model": model, "steps": torch.tensor(7)}, source)
        del model
        os.sync()

        def is_ported() -> bool:
            return load_file(output)["0.k"].equal(layer["qkv.w"].T[WIDTH : 2 * WIDTH])

        convert = [arguments.program, "convert", source, output]
        copy = ["sh", "-c", 'cp --reflink=never "$0" "$1" && sync "$1"', source, output]
        cases = [
            Case("cp, then sync", [*copy], output, lambda: output.stat().st_size == source.stat().st_size),
            Case("restride, as it is", convert, output, lambda: load_file(output)["model.0.up.w"].equal(layer["up.w"])),
            Case("restride, transposed, split and renamed", [*convert, *PORT], output, is_ported),
            Case("a script that does the same", [sys.executable, "-c", SCRIPT, source, output], output, is_ported),
        ]
        print(f"float16, {source.stat().st_size / 1e9:.2f} GB\n")
        for _ in range(arguments.rounds):
            for case in cases:
                warm(source)
                case.run()
    print_table(cases)


if __name__ == "__main__":
    main()
