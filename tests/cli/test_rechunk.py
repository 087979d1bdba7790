"""Any chunks to any chunks, under any budget."""

import os
import random

import numpy as np
import pytest
from science_support import convert, h5py, quiet, same, values, zarr
from test_hdf5_limits import MIB, baseline, peak_bytes

pytest.importorskip("hdf5plugin")
pytestmark = quiet
ROUNDS = 300 if os.environ.get("RESTRIDE_SLOW_TESTS") == "1" else 10


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_random_grids(restride, seed):
    draw = random.Random(seed)
    shape = draw.sample([23, 61, 97, 150], 3)
    data = values(shape, draw.choice(["u1", "u2", "f4", "f8"]))
    data[: draw.randrange(shape[0])] = 0
    old, new = ([draw.choice([extent, draw.randint(7, extent), draw.randint(7, 20)]) for extent in shape] for _ in "12")
    source, output = draw.choice(["in.zarr", "in.h5"]), draw.choice(["out.zarr", "out.h5", "out.nc"])
    if source == "in.zarr":
        shards = draw.choice([None, [extent * draw.randint(1, 3) for extent in old]])
        zarr.create_group(restride.folder / source).create_array(
            "x", data=data, chunks=old, shards=shards, dimension_names="abc"
        )
    else:
        with h5py.File(restride.folder / source, "w") as file:
            options = {key: draw.random() < 0.5 for key in ("shuffle", "fletcher32")}
            x = file.create_dataset("x", data=data, chunks=tuple(old), compression=1, **options)
            for axis, name in zip(x.dims, "abc", strict=True):
                axis.label = name
    order, flips = draw.sample(range(3), 3), [axis for axis in range(3) if draw.random() < 0.25]
    flags = [
        "--to=" + ",".join("-" * (axis in flips) + "abc"[axis] for axis in order),
        "--memory",
        draw.choice(["1M", "3M", "64M"]),
    ]
    flags += ["--chunks", ",".join(f"{name}={extent}" for name, extent in zip("abc", new, strict=True))]
    flags += draw.choice([[], *(["--compress", name] for name in ("none", "gzip:1", "zstd:1", "blosc"))])
    flags += ["--shards", f"a={2 * new[0]},c=-1"] if output == "out.zarr" and draw.random() < 0.5 else []
    forecast = restride.ok("convert", source, output, "--dry-run", *flags).stdout
    path = convert(restride, source, output, *flags, "--threads", draw.randint(1, 5))
    assert forecast.split("; in ")[1].splitlines()[0] == restride.messages.split("; in ")[1].splitlines()[0]
    result = (zarr.open(path) if output == "out.zarr" else h5py.File(path))["x"]
    same(result[...], np.flip(data, flips).transpose(order))
    assert result.chunks == tuple(new[axis] for axis in order)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--compress gzip:2", ("gzip", 2, True, None)),
        ("--compress none", (None, None, False, None)),
        ("--chunks 2,3", ("lzf", None, False, (2, 3))),
    ],
)
def test_hdf5_is_recompressed_without_a_change_of_order(restride, flags, expected):
    with h5py.File(restride.folder / "in.h5", "w") as file:
        file.create_dataset("x", data=values((5, 7)), chunks=(5, 4), compression="lzf").attrs["kept"] = 1
        file["plain"], file["scalar"] = values((5, 7)), 3
    with h5py.File(convert(restride, "in.h5", "out.h5", *flags.split())) as file:
        x = file["x"]
        assert (x.compression, x.compression_opts, x.shuffle, x.chunks) == (*expected[:3], expected[3] or (5, 4))
        assert (x.attrs["kept"], file["scalar"][()]) == (1, 3)
        same(x, values((5, 7)))
        same(file["plain"], values((5, 7)))


def test_a_damaged_hdf5_chunk_is_named(restride):
    path = restride.folder / "in.h5"
    with h5py.File(path, "w") as file:
        offset = (
            file.create_dataset("x", data=values((6, 70)), chunks=(2, 70), compression="gzip")
            .id.get_chunk_info(1)
            .byte_offset
        )
    with path.open("r+b") as file:
        file.seek(offset + 200)
        file.write(b"damage")
    assert "in.h5: 'x': its chunk at (2, 0) is damaged" in restride.fails("convert", "in.h5", "out.zarr")


@pytest.mark.measures_memory
def test_maps_become_series_within_the_budget(restride):
    data = values((400, 256, 256), "u2")
    zarr.create_array(restride.folder / "in.zarr", data=data, chunks=(4, 256, 256), dimension_names=("t", "y", "x"))
    flags = ["--to", "y,x,t", "--chunks", "t=-1,y=16,x=16", "--memory", "16M"]
    assert "temporary copy of 52.4 MB" in restride.ok("convert", "in.zarr", "out.zarr", "--dry-run", *flags).stdout
    assert peak_bytes(restride, "convert", "in.zarr", "out.zarr", *flags) < baseline(restride) + 22 * MIB
    same(zarr.open(restride.folder / "out.zarr")[...], data.transpose(1, 2, 0))
