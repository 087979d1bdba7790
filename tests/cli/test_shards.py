import json

import pytest
from cli_support import random_array
from format_support import assert_same, convert, load, metadata, npz_file
from safetensors.numpy import save_file

INDEX = "model.safetensors.index.json"
FLAGS = ["--from", "OIHW", "--to", "HWIO"]
ARRAYS = {"a": random_array((2, 3, 5, 7)), "b": random_array((11,), "i2"), "c": random_array((3, 2, 4, 5), "u1")}
CONVERTED = {name: array.transpose(2, 3, 1, 0) if array.ndim == 4 else array for name, array in ARRAYS.items()}
SHARDS = {"a": "two.safetensors", "b": "one.safetensors", "c": "two.safetensors"}
CONTENT = {"metadata": {"total_size": 982, "total_parameters": 341}, "weight_map": SHARDS}


@pytest.fixture
def folder(restride):
    for shard in set(SHARDS.values()):
        arrays = {name: ARRAYS[name] for name in ARRAYS if SHARDS[name] == shard}
        save_file(arrays, restride.folder / shard, {"format": "pt", "part": shard})
    (restride.folder / INDEX).write_text(json.dumps(CONTENT))
    (restride.folder / "out").mkdir()
    return restride.folder


def refusal(restride, *flags):
    before = list((restride.folder / "out").iterdir())
    message = restride.fails("convert", INDEX, f"out/{INDEX}", *FLAGS, *flags)
    assert list((restride.folder / "out").iterdir()) == before
    return message


def test_names_assignment_and_metadata_are_kept(restride, folder):
    restride.ok("convert", INDEX, f"out/{INDEX}", *FLAGS, "--verify")
    assert json.loads((folder / "out" / INDEX).read_text()) == CONTENT
    assert_same(load(folder / "out" / INDEX), CONVERTED)
    assert metadata(folder / "out/one.safetensors") == {"format": "pt", "part": "one.safetensors"}
    assert metadata(folder / "out/two.safetensors")["restride_layout:c"] == "1:HWIO"


def test_beside_the_input_the_shards_take_the_name_of_the_index(restride, folder):
    restride.ok("convert", INDEX, "new.safetensors.index.json", *FLAGS)
    assert "new-00002-of-00002.safetensors" in restride.names()
    assert_same(load(folder / "new.safetensors.index.json"), CONVERTED)
    assert_same(load(folder / INDEX), ARRAYS)


@pytest.mark.parametrize("output", [INDEX, "one.safetensors"])
def test_no_part_of_the_input_is_replaced(restride, folder, output):
    assert "another folder" in restride.fails("convert", INDEX, output, *FLAGS, "--force")
    assert_same(load(folder / INDEX), ARRAYS)


def test_joining_shards_names_what_is_lost(restride, folder):
    messages = restride.ok("convert", INDEX, "all.safetensors", *FLAGS).stderr
    assert_same(load(folder / "all.safetensors"), CONVERTED)
    assert metadata(folder / "all.safetensors")["format"] == "pt"
    assert "differ in their metadata (part)" in messages
    assert "total_parameters" in messages


def test_any_file_can_become_shards(restride):
    assert_same(load(convert(restride, npz_file(ARRAYS), INDEX, *FLAGS)), CONVERTED)


def test_an_index_saved_on_windows(restride, folder):
    (folder / INDEX).write_text(json.dumps(CONTENT, indent=2), encoding="utf-8-sig", newline="\r\n")
    restride.ok("convert", INDEX, "all.npz")
    assert_same(load(folder / "all.npz"), ARRAYS)


def test_tensors_that_the_index_forgets_are_kept(restride, folder):
    (folder / INDEX).write_text(json.dumps({"weight_map": {name: SHARDS[name] for name in "ab"}}))
    assert "does not list" in restride.ok("convert", INDEX, "all.npz").stderr
    assert_same(load(folder / "all.npz"), ARRAYS)


@pytest.mark.parametrize(
    ("words", "damage"),
    [
        ("No such file", lambda path: path.unlink()),
        ("truncated", lambda path: path.write_bytes(path.read_bytes()[:-1])),
        ("git lfs pull", lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\n")),
        ("not a safetensors file", lambda path: path.write_bytes(b"PK\x03\x04" + bytes(26) + b"archive/data.pkl")),
        ("no such tensor", lambda path: save_file({"a": ARRAYS["a"]}, path)),
        ("in both", lambda path: save_file(ARRAYS, path)),
    ],
)
def test_a_bad_last_shard_stops_everything(restride, folder, words, damage):
    damage(folder / "two.safetensors")
    message = refusal(restride)
    assert words in message
    assert "two.safetensors" in message


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_the_names_of_the_shards_are_checked(restride, folder, flags):
    (folder / "out/two.safetensors").write_text("mine")
    assert "two.safetensors already exists; pass --force" in refusal(restride, *flags)
    (folder / "out/one.safetensors").mkdir()
    assert "one.safetensors: it is a directory" in refusal(restride, "--force", *flags)
    assert "too long" in restride.fails("convert", INDEX, "x" * 240 + ".index.json", *flags)
    shard = (folder / "one.safetensors").rename(folder / "new-00001-of-00001.safetensors")
    assert "part of the input" in restride.fails("convert", shard, "new.index.json", "--force", *flags)


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("out/one", '{"weight_map": {"b": "out/one"}}'),
        ("twice", '{"weight_map": {"b": "one.safetensors", "b": "two.safetensors"}}'),
        ("no file name", '{"weight_map": {"b": 1}}'),
        ("line 1, column 1", '// shards\n{"weight_map": {}}'),
        ("no weight_map", '{"metadata": {}}'),
        ("not valid JSON", '{"weight_map": {"b": "one.safetensors",}}'),
    ],
)
def test_a_bad_index_is_refused(restride, folder, words, text):
    (folder / INDEX).write_text(text)
    assert words in refusal(restride)


def test_two_outputs_in_one_folder_share_no_shard(restride, folder):
    restride.ok("convert", INDEX, f"out/{INDEX}", *FLAGS)
    restride.ok("convert", INDEX, "out/copy.safetensors.index.json", "--force")
    assert_same(load(folder / "out" / INDEX), CONVERTED)
    assert_same(load(folder / "out/copy.safetensors.index.json"), ARRAYS)


def test_joining_a_folder_gives_the_usual_name(restride, folder):
    restride.ok("convert", ".", "out/", "--output-format", "safetensors")
    assert_same(load(folder / "out/model.safetensors"), ARRAYS)


@pytest.mark.parametrize("flag", ["--force", "--dry-run"])
def test_two_indexes_whose_shards_would_collide_are_refused(restride, folder, flag):
    (folder / "other").mkdir()
    save_file({"z": ARRAYS["c"]}, folder / "other/two.safetensors")
    (folder / "other/b.safetensors.index.json").write_text(json.dumps({"weight_map": {"z": "two.safetensors"}}))
    for second in ["other/b.safetensors.index.json", "other/two.safetensors"]:
        message = restride.fails("convert", INDEX, second, "new/", *FLAGS, flag, status=2)
        assert "would both" in message and "new/two.safetensors" in message
