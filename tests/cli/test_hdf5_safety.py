"""HDF5 files that are in use, damaged, or mostly unwritten."""

import json
import os
import struct

import h5py
import numpy as np
import pytest
from cli_support import random_array
from numpy.testing import assert_array_equal

IMAGES = random_array((2, 5, 7, 3), "i4")
PLANAR = ("--from", "NHWC", "--to", "NCHW")


def test_a_file_that_is_open_for_writing_is_neither_read_nor_replaced(restride):
    restride.put(IMAGES)
    with h5py.File(restride.folder / "w.h5", "w") as file:
        x = file.create_dataset("x", IMAGES.shape, "i4", chunks=(1, 5, 7, 3))
        file.flush()
        x[...] = IMAGES
        for command in (
            "inspect w.h5",
            "convert w.h5 o.npy",
            "convert w.h5 w.h5 --force",
            "convert in.npy w.h5 --force",
        ):
            assert "w.h5: a program has this HDF5 file open for writing" in restride.fails(*command.split())
        restride.ok("inspect", "w.h5", env=os.environ | {"HDF5_USE_FILE_LOCKING": "FALSE"})
    with h5py.File(restride.folder / "w.h5") as file:  # A reader is in nobody's way.
        restride.ok("convert", "w.h5", "w.h5", "--force", *PLANAR)
        assert_array_equal(file["x"], IMAGES)


def damaged(restride, find, offset, byte):
    with h5py.File(restride.folder / "in.h5", "w") as file:
        x = file.create_dataset("x", data=np.ones(IMAGES.shape, "f4"), chunks=(1, 5, 7, 3), compression="gzip")
        x.attrs["unit"] = "m"
    data = bytearray((restride.folder / "in.h5").read_bytes())
    data[data.index(find(data)) + offset] = byte
    (restride.folder / "in.h5").write_bytes(data)


@pytest.mark.parametrize(
    ("pattern", "offset", "byte", "words"),
    [
        (struct.pack("<4Q", *IMAGES.shape), 2, 255, "above its own maximum of 2"),
        (bytes.fromhex("11201f0004000000"), 5, 255, "65284 bytes to a number of 32 bits"),
        (bytes.fromhex("11201f0004000000"), 4, 7, "7 bytes to a number of 32 bits"),
    ],
)
def test_an_absurd_header_is_refused(restride, pattern, offset, byte, words):
    damaged(restride, lambda data: pattern, offset, byte)
    for command in (["inspect", "in.h5"], ["convert", "in.h5", "out.h5", *PLANAR]):
        message = restride.fails(*command)
        assert "in.h5: 'x'" in message and "damaged" in message
        assert words in message or "HDF5 library reports" in message  # Newer ones notice it themselves.


def test_a_crash_of_the_library_gets_a_message_and_leaves_nothing(restride):
    damaged(restride, lambda data: struct.pack("<IQI", 1, data.index(b"GCOL"), 1), 15, 255)
    assert "damaged" in restride.fails("convert", "in.h5", "out.h5", *PLANAR)


@pytest.mark.parametrize("libver", ["earliest", "v110"])
@pytest.mark.parametrize(
    ("flags", "move"),
    [
        ("--rule y=HWC->CHW", lambda rows: rows),
        ("--from NHWC --to NCHW --dtype float64", lambda rows: rows.transpose(0, 3, 1, 2)),
        ("--rule x=NHWC->NH(C-W)", lambda rows: rows[:, :, ::-1].transpose(0, 1, 3, 2).reshape(-1, 5, 21)),
    ],
)
def test_unwritten_chunks_are_never_visited(restride, libver, flags, move):
    """Visiting them all would take days."""
    rows = 10**11
    written = [0, 1, 77, 10**6 + 3, *([rows // 3, rows - 1] if libver == "earliest" else [])]
    data = random_array((len(written), 5, 7, 3), "i4")
    with h5py.File(restride.folder / "in.h5", "w", libver=libver) as file:
        largest = (None, None, 7, 3) if libver == "v110" else None
        x = file.create_dataset("x", (rows, 5, 7, 3), "i4", chunks=(1, 5, 7, 3), maxshape=largest, fillvalue=9)
        for row, image in zip(written, data, strict=True):
            x[row] = image
        file["y"] = IMAGES[0]
    restride.ok("convert", "in.h5", "out.h5", "--verify", *flags.split())
    with h5py.File(restride.folder / "out.h5") as file:
        assert_array_equal([file["x"][row] for row in written], move(data))
        assert (file["x"][2] == 9).all() and file["x"].id.get_num_chunks() == len(written)


@pytest.mark.parametrize("largest", [None, (None, 530, 410), (70, None, 410), (None, None, 410)])
@pytest.mark.parametrize(
    ("flags", "move"),
    [
        ("--rule y=AB->BA", lambda x: x),
        ("--rule x=ABC->-CA-B", lambda x: x[:, ::-1, ::-1].transpose(2, 0, 1)),
        ("--rule x=A(BD)C->D(CB)A:D=10", lambda x: x.reshape(7, 53, 10, 410).transpose(2, 3, 1, 0).reshape(10, -1, 7)),
        ("--rule x=ABC->BAC --dtype float32 --mean 2", lambda x: x.transpose(1, 0, 2) - np.float32(2)),
    ],
)
def test_scattered_chunks_arrive_under_every_kind_of_index(restride, largest, flags, move):
    draw = np.random.default_rng(1)
    with h5py.File(restride.folder / "in.h5", "w", libver="v110") as file:
        options = {"fillvalue": -5} if largest else {}
        x = file.create_dataset("x", (7, 530, 410), "i2", chunks=(2, 31, 45), maxshape=largest, **options)
        for a, b, c in [(6, 527, 407), *draw.integers(0, (7, 527, 407), (5, 3))]:
            x[a, b : b + 3, c : c + 3] = draw.integers(1, 99, (3, 3))
        file["y"], expected = np.ones((2, 3)), move(x[...])
    restride.ok("convert", "in.h5", "out.h5", "--verify", *flags.split())
    with h5py.File(restride.folder / "out.h5") as file:
        assert_array_equal(file["x"][...], expected)


def test_labels_and_scales_name_the_dimensions(restride):
    with h5py.File(restride.folder / "in.h5", "w") as file:
        file["x"], file["row"] = IMAGES, np.arange(5)
        file["row"].make_scale()
        file["x"].dims[1].attach_scale(file["row"])
        file["x"].dims[3].label = "colour"
    arrays = json.loads(restride.ok("inspect", "in.h5", "--json").stdout)["arrays"]
    assert [array["dimensions"] for array in arrays] == [["row"], ["", "row", "", "colour"]]
