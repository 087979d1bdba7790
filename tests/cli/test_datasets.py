"""IDX, CIFAR and raw files, the refusals by name, and every pair of formats."""

import gzip
import pickle

import numpy as np
import pytest
from cli_support import random_array, saved
from format_support import assert_same, convert, idx_file, little, load, metadata, npz_file, refusal
from safetensors.numpy import save

DIGITS = random_array((3, 5, 7), "u1")
IDX = idx_file(DIGITS)
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"


def raw(dtype, shape, *more):
    return ["--input-format", "raw", "--input-dtype", dtype, f"--shape={shape}", *more]


def cifar(label_bytes, count=5):
    records = random_array((count, label_bytes + 3072), "u1")
    records[:, :label_bytes] %= 10
    return records


@pytest.mark.parametrize("dtype", ["u1", "i1", ">i2", ">i4", ">f4", ">f8"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_idx_types_gain_a_channel(restride, dtype, pack):
    array = random_array((3, 5, 7), dtype)
    path = convert(restride, pack(idx_file(array)), "out.safetensors", "--from", "NHW", "--to", "NCHW", "--verify")
    assert_same(load(path), {"data": little(array)[:, None]})


def test_gzip_of_several_members_and_more_than_the_memory(restride):
    array = random_array((211, 101, 103), "u1")
    data = idx_file(array)
    source = b"".join(gzip.compress(part, 1) for part in [data[:2], b"", data[2:99999], data[99999:]]) + bytes(512)
    path = convert(restride, source, "out.npz", "--from", "NHW", "--to", "WHN", "--memory", "1M", "--verify")
    assert_same(load(path), {"data": array.T})


def test_trailing_bytes_after_idx_are_named(restride):
    assert_same(load(convert(restride, IDX + b"ab", "out.npz")), {"data": DIGITS})
    assert "2 trailing bytes" in restride.messages


HUGE = b"\0\0\x08\x02" + b"\x7f\xff\xff\xff" * 2
BAD_IDX = {
    "needs 105 bytes": IDX[:-1],
    "within its IDX header": IDX[:9],
    "64 bits": b"\0\0\x0e\x03" + b"\xff" * 12,
    "gzipped": gzip.compress(HUGE),
    "CRC": gzip.compress(IDX)[:-8] + bytes(4) + gzip.compress(IDX)[-4:],
    "gzip data is truncated": gzip.compress(IDX)[:-3],
    "unpacks to fewer": gzip.compress(IDX[:-1]),
    "unpacks to more": gzip.compress(IDX + b"x"),
}


@pytest.mark.parametrize("words", BAD_IDX)
def test_bad_idx_is_refused(restride, words):
    assert words in refusal(restride, BAD_IDX[words], "out.npy")


@pytest.mark.parametrize(("name", "labels"), [("cifar10", ["labels"]), ("cifar100", ["coarse_labels", "fine_labels"])])
@pytest.mark.parametrize("target", ["NHWC", "WHCN"])
def test_cifar_keeps_its_labels(restride, name, labels, target):
    records = cifar(len(labels), 401)
    images = records[:, len(labels) :].reshape(-1, 3, 32, 32).transpose(["NCHW".index(axis) for axis in target])
    flags = ["--input-format", name, "--to", target, "--memory", "1M", "--verify"]
    path = convert(restride, records.tobytes(), "out.safetensors", *flags)
    assert_same(load(path), {"images": images, **{label: records[:, i] for i, label in enumerate(labels)}})
    assert metadata(path) == {"format": "pt", "restride_layout:images": f"1:{target}"}


BATCH = {"data": cifar(0), "batch_label": "testing batch 1 of 1"}
BAD_CIFAR = {
    "fits --input-format cifar100": cifar(2).tobytes(),
    "without labels": cifar(0).tobytes(),
    "whole records of 3073": cifar(1).tobytes()[:-1],
    "python version": pickle.dumps(BATCH, 2),
    "git lfs pull": LFS,
}


@pytest.mark.parametrize("words", BAD_CIFAR)
def test_bad_cifar_is_refused(restride, words):
    assert words in refusal(restride, BAD_CIFAR[words], "out.npz", "--input-format", "cifar10")


@pytest.mark.parametrize(("name", "dtype"), [("f32", "f4"), ("uint8", "u1"), (">int16", ">i2"), (">f8", ">f8")])
def test_raw_with_an_offset_and_an_inferred_extent(restride, name, dtype):
    array = random_array((2, 5, 3), dtype)
    flags = raw(name, "2,-1,3", "--offset", "7", "--from", "HWC", "--to", "CHW", "--verify")
    path = convert(restride, b"header!" + array.tobytes(), "out.raw", *flags)
    assert path.read_bytes() == little(array).transpose(2, 0, 1).tobytes()
    assert "(3, 2, 5)" in restride.messages
    assert "7 bytes before --offset" in restride.messages


@pytest.mark.parametrize(
    ("words", "flags", "status"),
    [
        ("--input-format", [], 1),
        ("--shape", ["--input-format", "raw", "--input-dtype", "uint8"], 2),
        ("--input-dtype", ["--input-format", "raw", "--shape", "12"], 2),
        ("needs 10 bytes, and it has 12", raw("uint8", "2,5"), 1),
        ("needs 14 bytes, and it has 12", raw("int16", "7"), 1),
        ("a multiple of 5", raw("uint8", "-1,5"), 1),
        ("a multiple of 0", raw("uint8", "-1,0"), 1),
        ("-1", raw("uint8", "-1,-1"), 2),
        ("64 bits", raw("uint8", f"{2**32},{2**32}"), 1),
        ("outside", raw("uint8", "-1", "--offset", "13"), 1),
        ("bits or bytes", raw(">f16", "-1"), 2),
    ],
)
def test_raw_must_fit_exactly(restride, words, flags, status):
    assert words in refusal(restride, b"0123456789ab", "out.npy", *flags, status=status)


def test_a_pointer_is_not_taken_for_raw_data(restride):
    assert "git lfs pull" in refusal(restride, LFS, "out.npy", *raw("uint8", "-1"))


@pytest.mark.parametrize(
    ("words", "source"),
    [
        *[("Python pickle", pickle.dumps(value, p)) for p in (0, 1, 2, 5) for value in ({"a": 1}, DIGITS)],
        ("python version of CIFAR", pickle.dumps(BATCH, 2)),
        ("pickle is damaged", pickle.dumps(0x1950A86A20F9469CFC6C, 2) + bytes(50)),
        ("version 4", np.array([0, 1, 1, 0, 2], "<i4").tobytes() + b"x\0" + bytes(8)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_by_name(restride, words, source):
    (restride.folder / "in.mat").write_bytes(source)
    assert words in restride.fails("convert", "in.mat", "out.npz")


SOURCES = {
    "npy": (saved(DIGITS), []),
    "npz": (npz_file({"data": DIGITS}, np.savez_compressed), []),
    "safetensors": (save({"data": DIGITS}), []),
    "idx": (IDX, []),
    "gzip": (gzip.compress(IDX), []),
    "raw": (DIGITS.tobytes(), raw("uint8", "3,5,7")),
}


@pytest.mark.parametrize("name", SOURCES)
def test_every_format_goes_to_every_other(restride, name):
    source, flags = SOURCES[name]
    flags, expected = [*flags, "--from", "NHW", "--to", "WNH", "--verify"], DIGITS.transpose(2, 0, 1)
    for output in ["out.npz", "out.safetensors", "out.safetensors.index.json"]:
        assert_same(load(convert(restride, source, output, *flags)), {"data": expected})
    assert convert(restride, source, "out.npy", *flags).read_bytes() == saved(expected.copy())
    assert convert(restride, source, "out.bin", *flags).read_bytes() == expected.tobytes()


@pytest.mark.parametrize("name", ["npz", "safetensors", "idx", "gzip"])
def test_prefixes_of_a_file_are_refused(restride, name):
    source = SOURCES[name][0]
    for length in {*range(20), *range(20, len(source), 7), len(source) - 1}:
        assert "cannot read input" in refusal(restride, source[:length], "out.npy"), length
