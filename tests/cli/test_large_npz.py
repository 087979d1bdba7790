"""Needs 9 GB of disk, so it runs only under `tools/test.sh --full`, which CI runs."""

import os
import zipfile

import numpy as np
import pytest
from cli_support import random_array
from format_support import safetensors_file

pytestmark = pytest.mark.skipif(os.environ.get("RESTRIDE_FULL_TESTS") != "1", reason="RESTRIDE_FULL_TESTS is not 1")


def test_a_small_member_after_one_of_more_than_4_gib(restride):
    size, small = 2**32 + 5, random_array((3, 7), "u1")
    header = {
        "large": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]},
        "small": {"dtype": "U8", "shape": [3, 7], "data_offsets": [size, size + 21]},
    }
    with open(restride.folder / "in.safetensors", "wb") as file:
        file.write(safetensors_file(header))
        file.seek(size - 3, os.SEEK_CUR)
        file.write(b"end" + small.tobytes())
    restride.ok("convert", "in.safetensors", "out.npz")
    path = restride.folder / "out.npz"
    with zipfile.ZipFile(path) as archive, np.load(path) as arrays:
        assert archive.getinfo("small.npy").header_offset > 2**32
        assert archive.testzip() is None
        assert np.array_equal(arrays["small"], small)
    restride.ok("convert", "out.npz", "back.safetensors")
    path.unlink()
    with open(restride.folder / "back.safetensors", "rb") as file:
        file.seek(-24, os.SEEK_END)
        assert file.read() == b"end" + small.tobytes()
    (restride.folder / "back.safetensors").unlink()
