import io
import resource
import struct
import zipfile

import numpy as np
import pytest
from cli_support import random_array, saved
from format_support import assert_same, convert, load, npz_file, refusal, zip_file
from safetensors.numpy import save

FLAGS = ["--from", "NHWC", "--to", "NCHW"]
IMAGES = random_array((2, 5, 7, 3))
PLANES = IMAGES.transpose(0, 3, 1, 2)
METHODS = pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])


def patched(archive, offset, layout, value):
    """With one field of the first directory entry changed."""
    data = bytearray(archive)
    struct.pack_into(layout, data, data.index(b"PK\x01\x02") + offset, value)
    return bytes(data)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_images_are_converted_and_the_rest_is_carried(restride, save):
    rest = {
        "labels": random_array((2,), ">i8"),
        "title": np.array("é"),
        "empty": np.zeros((0, 3)),
        "table": np.asfortranarray(random_array((3, 4))),
        "records": random_array((3,), "i2,f8"),
    }
    path = convert(restride, npz_file({"images": IMAGES, **rest}, save), "out.npz", *FLAGS, "--verify")
    assert_same(load(path), {"images": PLANES, **rest})
    assert "images" in restride.messages


def test_members_keep_their_name_place_method_and_time(restride):
    file = io.BytesIO()
    members = {
        "info.json": b"{}" * 50_000,
        "d/": b"",
        "d/x.npy": saved(IMAGES),
        "__MACOSX/._x.npy": b"\0\5\26\7",
        "bare é": saved(IMAGES),
        "../up.npy": saved(IMAGES),
        "last": b"",
    }
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = b"about"
        for i, (name, data) in enumerate(members.items()):
            info = zipfile.ZipInfo(name, (2020, 1, 2 + i, 3, 4, 6))
            info.comment = b"c" * i
            archive.writestr(info, data, zipfile.ZIP_STORED if i % 2 else zipfile.ZIP_DEFLATED)
    path = convert(restride, file.getvalue(), "out.npz", *FLAGS, "--verify")
    assert restride.names() == ["input", "out.npz"]
    with zipfile.ZipFile(file) as before, zipfile.ZipFile(path) as after:
        old, new = (
            [(m.filename, m.compress_type, m.date_time, m.comment, m.external_attr) for m in archive.infolist()]
            for archive in (before, after)
        )
        assert (old, before.comment) == (new, after.comment)
        for name, data in members.items():
            assert after.read(name) == (saved(PLANES.copy()) if data == saved(IMAGES) else data)
    assert sorted(load(convert(restride, file.getvalue(), "out.safetensors"))) == ["../up", "bare é", "d/x"]
    assert "info.json" in restride.messages


@METHODS
def test_a_streamed_archive_has_data_descriptors(restride, method):
    class Unseekable(io.BytesIO):
        def seek(self, *_):
            raise OSError

    file = Unseekable()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("x.npy", saved(IMAGES))
    assert b"PK\x07\x08" in file.getvalue()
    assert_same(load(convert(restride, file.getvalue(), "out.npz", *FLAGS)), {"x": PLANES})


@METHODS
def test_a_full_reversal_of_more_than_the_memory(restride, method):
    array = random_array((37, 61, 127, 3))
    source = zip_file([("x.npy", saved(array)), ("y.npy", saved(IMAGES))], method)
    path = convert(restride, source, "out.npz", "--from", "NHWC", "--to", "CWHN", "--memory", "1M", "--verify")
    assert_same(load(path), {"x": array.T, "y": IMAGES.T})


def test_column_major_is_flagged(restride):
    array = load(convert(restride, npz_file({"x": IMAGES}), "out.npz", "--from", "NHWC", "--to", "WHCN:F"))["x"]
    assert array.flags.f_contiguous
    assert array.T.tobytes() == PLANES.tobytes()


def test_the_same_input_gives_the_same_bytes(restride):
    path = convert(restride, saved(IMAGES), "out.npz")
    with zipfile.ZipFile(path) as archive:
        assert archive.getinfo("data.npy").date_time == (1980, 1, 1, 0, 0, 0)
    assert path.read_bytes() == convert(restride, saved(IMAGES), "again.npz").read_bytes()


def test_an_empty_archive(restride):
    assert "no array" in refusal(restride, npz_file({}), "out.npz", *FLAGS)
    assert load(convert(restride, npz_file({}), "out.npz")) == {}


def test_trailing_bytes_in_a_member_are_named(restride):
    assert_same(load(convert(restride, zip_file([("x.npy", saved(IMAGES) + b"ab")]), "out.npz")), {"x": IMAGES})
    assert "2 trailing bytes in 'x.npy'" in restride.messages


@METHODS
@pytest.mark.parametrize(
    "first", [saved(IMAGES), saved(IMAGES) + b"tail", b"text" * 100], ids=["array", "tail", "text"]
)
def test_the_crc_is_checked(restride, method, first):
    source = patched(zip_file([("a", first), ("b.npy", saved(IMAGES))], method), 16, "<I", 1)
    assert "'a' is damaged (CRC" in refusal(restride, source, "out.npz", *FLAGS)


X = [("x.npy", saved(IMAGES))]
REFUSED = {
    "bzip2": zip_file(X, zipfile.ZIP_BZIP2),
    "LZMA": zip_file(X, zipfile.ZIP_LZMA),
    "encrypted": patched(zip_file(X), 8, "<H", 1),
    "two members named 'x.npy'": zip_file(X + X),
    "two arrays named 'x'": zip_file([*X, ("x", saved(IMAGES))]),
    "directory is truncated": zip_file(X)[:-30],
    "'x.npy' of input: it is truncated": zip_file([("x.npy", saved(IMAGES)[:-1])]),
    "more than the file can hold": patched(zip_file(X, zipfile.ZIP_DEFLATED), 24, "<I", 2**31),
    "is damaged": patched(
        zip_file([("x.npy", saved(IMAGES) + bytes(10**6))], zipfile.ZIP_DEFLATED), 24, "<I", len(saved(IMAGES))
    ),
    "object array": npz_file({"x": np.array([None])}),
    "pickle is damaged": zip_file([("model/byteorder", bytes(500)), ("model/data.pkl", b"\x80\x02.")]),
    "no HDF5 signature": zip_file([("model.weights.h5", b"")]),
}


@pytest.mark.parametrize("words", REFUSED)
def test_bad_archives_are_refused(restride, words):
    assert words in refusal(restride, REFUSED[words], "out.npz")


@pytest.mark.parametrize("output", ["out.npz", "out.safetensors", "out.index.json", "out.raw"])
@pytest.mark.parametrize("size", [50_000, 3_000_000])
def test_a_failed_write_keeps_the_old_file(restride, output, size):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    (restride.folder / output).write_text("old")
    source = npz_file({"x": random_array((size,), "u1")})
    assert "File too large" in refusal(restride, source, output, "--force", preexec_fn=limit)
    assert (restride.folder / output).read_text() == "old"


@pytest.mark.parametrize("output", ["out.npz", "out.safetensors"])
def test_control_characters_in_a_name_are_kept(restride, output):
    arrays = {"a\x1bb": IMAGES, "größe": IMAGES}
    assert_same(load(convert(restride, npz_file(arrays), output, "--verify")), arrays)


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_a_name_with_control_and_non_ascii_characters_is_kept_or_blamed(restride, flags):
    """Only newer versions of libzip can handle it."""
    arrays = {"x": IMAGES, "é\x01": IMAGES}
    for source, output in [(npz_file(arrays), "out.safetensors"), (save(arrays), "out.npz")]:
        (restride.folder / "input").write_bytes(source)
        if restride.run("convert", "input", output).returncode == 0:
            assert_same(load(restride.folder / output), arrays)
            continue
        message = refusal(restride, source, output, *flags)
        assert "é\\x01" in message
        assert "both control characters and non-ASCII" in message
        assert "damaged" not in message


@pytest.mark.parametrize("dtype", ["U3", "S2", "M8[s]", "c16"])
def test_an_array_that_safetensors_cannot_hold_is_left_out_only_on_request(restride, dtype):
    source = npz_file({"images": IMAGES, "names": np.zeros(2, dtype), "labels": np.arange(2)})
    for flags in [FLAGS, [], ["--select", "*s"]]:
        message = refusal(restride, source, "out.safetensors", *flags)
        assert "'names'" in message
        assert "name other arrays in --select" in message
    for flags, images in [(FLAGS, PLANES), ([], IMAGES)]:
        output = convert(restride, source, "out.safetensors", *flags, "--select", "images", "--verify")
        assert_same(load(output), {"images": images, "labels": np.arange(2)})
        assert "warning: the output leaves out the input's array 'names'" in restride.messages
    output.write_bytes(source)
    assert "would lose" in restride.fails("convert", output, output, "--select", "images", "--force")
