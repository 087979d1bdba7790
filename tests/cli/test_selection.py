"""Which arrays of a file are converted, and how files remember their layout."""

import json

import numpy as np
import pytest
from cli_support import assert_holds, random_array
from safetensors.numpy import load_file, save_file

ARRAYS = {"train": random_array((2, 5, 7, 3)), "test": random_array((4, 5, 7, 3), "u1"), "labels": np.arange(2)}
TO_NCHW = ("--from", "NHWC", "--to", "NCHW")
FILES = ("convert", "a.safetensors", "b.safetensors")


@pytest.fixture(autouse=True)
def dataset(restride):
    save_file(ARRAYS, restride.folder / "a.safetensors")


def assert_converted(restride, names, path="b.safetensors"):
    result = load_file(restride.folder / path)
    assert result.keys() == ARRAYS.keys()
    for name, array in ARRAYS.items():
        expected = array.transpose(0, 3, 1, 2) if name in names else array
        assert (result[name].shape, result[name].tobytes()) == (expected.shape, expected.tobytes())


def test_arrays_whose_rank_fits_are_converted_and_listed(restride):
    messages = restride.ok(*FILES, *TO_NCHW).stderr
    assert_converted(restride, ["train", "test"])
    assert "train: NHWC (2, 5, 7, 3) -> NCHW (2, 3, 5, 7)" in messages
    assert "converted 2 of 3 arrays" in messages and "not converted: 'labels'" in messages


def test_a_change_of_file_format_alone_is_reported_as_a_copy(restride):
    messages = restride.ok("convert", "a.safetensors", "b.npz").stderr
    assert messages == "a.safetensors -> b.npz: copied 'labels', 'train', 'test' unchanged\n"
    with np.load(restride.folder / "b.npz") as result:
        assert all(result[name].tobytes() == array.tobytes() for name, array in ARRAYS.items())


def test_select_picks_and_keeps_the_rest(restride):
    messages = restride.ok(*FILES, *TO_NCHW, "--select", "tr*", "--select", "labels").stderr
    assert_converted(restride, ["train"])
    assert "axes do not fit, which stay as they are: 'labels'" in messages


@pytest.mark.parametrize(
    "flags", [(*TO_NCHW, "--select", "x*"), (*TO_NCHW, "--select", "labels"), ("--from", "HW"), ("--select", "x")]
)
def test_a_selection_that_matches_nothing_is_an_error(restride, flags):
    message = restride.fails(*FILES, *flags)
    assert "matches nothing" in message and "'train' (2, 5, 7, 3)" in message


def test_a_format_of_one_array_takes_one_and_names_the_rest(restride):
    assert "--select" in restride.fails("convert", "a.safetensors", "out.npy", *TO_NCHW)
    messages = restride.ok("convert", "a.safetensors", "out.npy", *TO_NCHW, "--select", "test").stderr
    assert_holds(restride.output.read_bytes(), ARRAYS["test"].transpose(0, 3, 1, 2))
    assert "leaves out" in messages and "'labels'" in messages and "'train'" in messages


@pytest.mark.parametrize("extension", ["safetensors", "h5"])
@pytest.mark.parametrize(
    ("flags", "start"),
    [
        (("--from", "OIHW", "--to", "OHWI"), [0, 9, 18, 1, 10, 19]),
        (("--rule", "*=OIHW->OHWI"), [0, 9, 18, 1, 10, 19]),
        (("--rule", "*=OIHW->OI-H-W"), [8, 7, 6, 5, 4, 3]),
    ],
)
def test_the_same_command_never_permutes_twice(restride, extension, flags, start):
    name = f"k.{extension}"
    restride.put(np.arange(27).reshape(1, 3, 3, 3))
    restride.ok("convert", "in.npy", name, *flags)
    assert "converted already" in restride.fails("convert", name, name, *flags, "--force")
    assert "record of the axes" in restride.ok("convert", name, "out.npy").stderr
    assert np.load(restride.output).ravel()[:6].tolist() == start


def test_a_record_makes_from_optional_and_survives_other_formats(restride):
    assert "--to needs --from" in restride.fails(*FILES, "--to", "NCHW", status=2)
    restride.ok("convert", "a.safetensors", "named.h5", "--from", "NHWC")
    restride.ok("convert", "named.h5", "named.safetensors")
    assert "NHWC" in restride.ok("inspect", "named.safetensors").stdout
    restride.ok("convert", "named.safetensors", "b.safetensors", "--to", "channels_first")
    restride.ok("convert", "b.safetensors", "c.safetensors", "--to", "NCHW")
    assert_converted(restride, ["train", "test"], "c.safetensors")


def test_to_alone_takes_the_records_with_its_letters(restride):
    restride.ok("convert", "a.safetensors", "named.safetensors", "--from", "NHWC", "--rule", "labels=N->N")
    restride.ok("convert", "named.safetensors", "b.safetensors", "--to", "NCHW")
    assert_converted(restride, ["train", "test"])


def test_a_column_major_target_is_stored_and_recorded_in_memory_order(restride):
    restride.ok(*FILES, "--from", "NHWC", "--to", "WHCN:F")
    assert_converted(restride, ["train", "test"])
    arrays = json.loads(restride.ok("inspect", "b.safetensors", "--json").stdout)["arrays"]
    assert {array["name"]: array.get("layout") for array in arrays} == {"train": "NCHW", "test": "NCHW", "labels": None}


@pytest.mark.parametrize(("record", "words"), [("3:NHWC", "newer"), ("NHWC", "malformed"), ("1:HW", "does not fit")])
def test_a_record_that_cannot_be_trusted_is_refused(restride, record, words):
    save_file(ARRAYS, restride.folder / "a.safetensors", {"restride_layout:train": record})
    assert words in restride.fails(*FILES, *TO_NCHW)


def test_control_characters_in_names_never_reach_the_terminal(restride):
    save_file({"é\x1b[2J\x9b": ARRAYS["test"], "\x07": ARRAYS["labels"]}, restride.folder / "a.safetensors")
    converted = restride.ok(*FILES, *TO_NCHW).stderr
    texts = [converted, restride.ok("inspect", "a.safetensors").stdout, restride.fails(*FILES, "--from", "HW")]
    for text in texts:
        assert "é\\x1b[2J\\xc2\\x9b" in text and "\\x07" in text
        assert text.replace("\n", "").isprintable()


def test_100000_tiny_tensors(restride):
    tensors = random_array((100_000, 2, 3), "u1")
    save_file({f"t{i}": tensor for i, tensor in enumerate(tensors)}, restride.folder / "a.safetensors")
    restride.ok(*FILES, "--rule", "t*=AB->BA", "--verify")
    result = load_file(restride.folder / "b.safetensors")
    assert np.array_equal([result[f"t{i}"] for i in range(len(result))], tensors.transpose(0, 2, 1))
