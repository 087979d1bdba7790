#!/usr/bin/env python3
"""Times `restride convert` as it turns uint16 maps into time series, beside the programs that do the same.

Needs zarr, h5py and netCDF4. TensorStore, xarray with Dask, ncpdq, nccopy and h5repack take part if they are installed.
A program's time is its whole run, and restride's includes flushing to the disk. A Python peer's leaves out its imports.
"""

import argparse
import importlib.util
import os
import shutil
import signal
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import zarr

from files import Case

SIDE, SERIES, MAPS_IN_CHUNK = 512, 32, 4
DIMENSIONS = ("time", "y", "x")
SCRIPT = """
import sys, time, warnings, {modules}
warnings.simplefilter("ignore")
source, output, count, start = *sys.argv[1:3], int(sys.argv[3]), time.perf_counter()
{work}
print(time.perf_counter() - start)
"""
ZARR_PEERS = {
    "zarr-python, whole array": (
        "zarr",
        'data = zarr.open(source)["v"][...].transpose(1, 2, 0)\n'
        'zarr.create_group(output).create_array("v", data=data, chunks=(32, 32, count))',
    ),
    "TensorStore": (
        "tensorstore",
        'spec = lambda path: {"driver": "zarr3", "kvstore": f"file://{path}/v"}\n'
        "old = tensorstore.open(spec(source)).result()\n"
        "view, layout = old.transpose((1, 2, 0)), tensorstore.ChunkLayout(chunk_shape=(32, 32, count))\n"
        "options = dict(dtype=old.dtype, shape=view.shape, chunk_layout=layout, codec=old.codec, create=True)\n"
        "tensorstore.open(spec(output), **options).result().write(view).result()",
    ),
    "xarray with Dask": (
        "dask.array, xarray, zarr",
        'data = xarray.open_zarr(source).drop_encoding().transpose("y", "x", "time")\n'
        "data.chunk(y=32, x=32, time=-1).to_zarr(output)",
    ),
}
HDF5_PEERS = {
    "h5py, whole array": (
        "h5py",
        'with h5py.File(source) as old, h5py.File(output, "w") as new:\n'
        '    data = old["v"][...].transpose(1, 2, 0)\n'
        '    new.create_dataset("v", data=data, chunks=(32, 32, count), shuffle=True, compression=4)',
    ),
    "xarray with Dask": (
        "dask.array, netCDF4, xarray",
        'data = xarray.open_dataset(source, chunks={}).drop_encoding().transpose("y", "x", "time")\n'
        "encoding = dict(chunksizes=(32, 32, count), shuffle=True, zlib=True, complevel=4)\n"
        'data.chunk(y=32, x=32, time=-1).to_netcdf(output, encoding={"v": encoding})',
    ),
}


def slabs(count: int, noise: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Drifting waves under `noise` bits of noise."""
    random = np.random.default_rng(5)
    y, x = np.ogrid[:SIDE, :SIDE]
    for start in range(0, count, MAPS_IN_CHUNK):
        time = np.arange(start, min(start + MAPS_IN_CHUNK, count))[:, None, None]
        waves = 2000 + 900 * np.sin(y / 40 + time / 30) * np.cos(x / 55)
        yield slice(start, start + len(time)), waves.astype("u2") + random.integers(0, 2**noise, waves.shape, "u2")


def make(path: Path, count: int, noise: int) -> None:
    shape, chunks = (count, SIDE, SIDE), (MAPS_IN_CHUNK, SIDE, SIDE)
    if path.suffix == ".zarr":
        group = zarr.create_group(path)
        array = group.create_array("v", shape=shape, chunks=chunks, dtype="u2", dimension_names=DIMENSIONS)
        for maps, data in slabs(count, noise):
            array[maps] = data
        return
    with netCDF4.Dataset(path, "w") as file:
        for name, extent in zip(DIMENSIONS, shape, strict=True):
            file.createDimension(name, extent)
        variable = file.createVariable("v", "u2", DIMENSIONS, zlib=True, complevel=4, shuffle=True, chunksizes=chunks)
        for maps, data in slabs(count, noise):
            variable[maps] = data


def agrees(output: Path, corner: np.ndarray, axes: tuple[int, ...]) -> bool:
    """Compares the chunks' shape, and four chunks of series."""
    array = zarr.open(output / "v") if output.suffix == ".zarr" else h5py.File(output)["v"]
    part = tuple((slice(None), slice(-2 * SERIES, None), slice(2 * SERIES))[axis] for axis in axes)
    chunks = tuple((len(corner), SERIES, SERIES)[axis] for axis in axes)
    return array.chunks == chunks and np.array_equal(array[part], corner.transpose(axes))


def tables(folder: Path, arguments: argparse.Namespace) -> Iterator[tuple[str, list[Case]]]:
    for suffix, maps, peers in ((".zarr", 768, ZARR_PEERS), (".nc", 250, HDF5_PEERS)):
        if arguments.only in (None, suffix[1:]):
            count = max(round(maps * arguments.scale), MAPS_IN_CHUNK)
            make(folder / f"in{suffix}", count, arguments.noise)
            os.sync()
            yield from tables_of(folder / f"in{suffix}", count, {} if arguments.alone else peers, arguments)


def tables_of(
    source: Path, count: int, peers: dict[str, tuple[str, str]], arguments: argparse.Namespace
) -> Iterator[tuple[str, list[Case]]]:
    output = source.with_stem("out")
    stored = zarr.open(source / "v") if source.suffix == ".zarr" else h5py.File(source)["v"]
    corner = stored[:, -2 * SERIES :, : 2 * SERIES]

    def cases(commands: dict[str, list[object]], axes: tuple[int, ...]) -> list[Case]:
        return [
            Case(name, command, output, lambda: agrees(output, corner, axes))
            for name, command in commands.items()
            if name == "restride" or (peers and shutil.which(str(command[0])))
        ]

    ours = [arguments.program, "convert", source, output, "--memory", arguments.memory, "--chunks", "time=-1,y=32,x=32"]
    commands: dict[str, list[object]] = {"restride": [*ours, "--to", "y,x,time"]}
    for name, (modules, work) in peers.items():
        if all(importlib.util.find_spec(module.split(".")[0]) for module in modules.split(", ")):
            commands[name] = [sys.executable, "-c", SCRIPT.format(modules=modules, work=work), source, output, count]
    size = f"{count * SIDE * SIDE * 2 / 1e6:.0f} MB"
    if source.suffix == ".zarr":
        yield f"{size} of Zarr with zstd, transposed", cases(commands, (1, 2, 0))
        return
    extents = [f"--cnk_dmn={name},{extent}" for name, extent in zip(DIMENSIONS, (count, SERIES, SERIES), strict=True)]
    commands["ncpdq"] = ["ncpdq", "-a", "y,x,time", "--cnk_plc=all", *extents, source, output]
    yield f"{size} of netCDF-4 with shuffle and gzip 4, transposed", cases(commands, (1, 2, 0))
    commands = {
        "restride": ours,
        # With its default cache of chunks, it takes minutes.
        "nccopy -h 1G": ["nccopy", "-h", "1G", "-e", "10000", "-c", f"v:{count},32,32", source, output],
        "h5repack": ["h5repack", "-l", f"v:CHUNK={count}x32x32", source, output],
    }
    yield f"{size} of the same, only rechunked", cases(commands, (0, 1, 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scale", type=float, nargs="?", default=1, help="multiplies the number of maps")
    parser.add_argument("--program", type=Path, default=Path(__file__).parents[2] / "build/bin/restride")
    parser.add_argument("--folder", type=Path, default=Path.cwd(), help="on the disk to measure")
    parser.add_argument("--memory", default="128M")
    parser.add_argument("--noise", type=int, default=5, choices=range(16), metavar="BITS", help="the default is 5")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["zarr", "nc"])
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the files are removed.

    with tempfile.TemporaryDirectory(prefix="restride-bench-", dir=arguments.folder) as folder:
        for title, cases in tables(Path(folder).resolve(), arguments):
            for _ in range(arguments.rounds):
                for case in cases:
                    case.run()
                    print(f"{case.name}: {case.seconds[-1]:.2f} s", file=sys.stderr)
            print(f"\n| {title} | median, s | range, s | times restride | peak resident, MiB |\n|---|---|---|---|---|")
            for case in cases:
                median, spread = statistics.median(case.seconds), f"{min(case.seconds):.2f} to {max(case.seconds):.2f}"
                ratio = median / statistics.median(cases[0].seconds)
                print(f"| {case.name} | {median:.2f} | {spread} | {ratio:.2f} | {case.peak / 2**20:.0f} |", flush=True)


if __name__ == "__main__":
    main()
