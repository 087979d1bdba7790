"""Outputs as other programs will meet them, and runs beside other programs."""

import fcntl
import json
import os
import subprocess

import h5py
import numpy as np
import pytest
from cli_support import random_array
from numpy.testing import assert_array_equal
from safetensors import safe_open
from safetensors.numpy import save_file

KERNEL = random_array((2, 3, 4, 5), "i4")
INDEX = "m.safetensors.index.json"


def metadata(path):
    with safe_open(path, "np") as file:
        return file.metadata()


@pytest.mark.parametrize(("given", "format"), [(None, "pt"), ({"a": "b"}, "pt"), ({"format": "mlx"}, "mlx")])
def test_a_layout_record_comes_with_a_format_in_every_shard(restride, given, format):
    save_file({"w": KERNEL}, restride.folder / "a.safetensors")
    save_file({"b": np.ones(2)}, restride.folder / "b.safetensors", given)
    (restride.folder / INDEX).write_text(json.dumps({"weight_map": {"w": "a.safetensors", "b": "b.safetensors"}}))
    restride.ok("convert", INDEX, "out/", "--rule", "OIHW->OHWI")
    restride.ok("convert", INDEX, "one.safetensors", "--rule", "OIHW->OHWI")
    for name in ("out/a.safetensors", "out/b.safetensors", "one.safetensors"):
        assert metadata(restride.folder / name)["format"] == format
    assert ("metadata" in restride.ok("convert", "one.safetensors", "one.h5").stderr) == (given is not None)
    restride.ok("convert", "a.safetensors", "plain.safetensors")
    assert metadata(restride.folder / "plain.safetensors") is None


@pytest.mark.parametrize("output", ["out.weights.h5", "out.safetensors"])
@pytest.mark.parametrize("slot", ["optimizer/vars/2", "optimizer/inner_optimizer/vars/2", "optimizer_weights/m"])
def test_optimiser_state_that_is_left_behind_gets_a_warning(restride, slot, output):
    with h5py.File(restride.folder / "in.weights.h5", "w") as file:
        file["layers/conv2d/vars/0"] = file[slot] = KERNEL
    convert = ("convert", "in.weights.h5", output, "--force", "--rule")
    assert f"optimiser state such as '{slot}'" in restride.ok(*convert, "layers/*=HWIO->OIHW").stderr
    assert "optimiser" not in restride.ok(*convert, "HWIO->OIHW").stderr


def test_a_name_that_numpy_would_mistake_gets_a_warning(restride):
    save_file({"a": KERNEL, "a.npy": KERNEL + 1, "b.npy": KERNEL}, restride.folder / "in.safetensors")
    assert "NumPy gives another array for 'a.npy', the" in restride.ok("convert", "in.safetensors", "out.npz").stderr
    assert_array_equal(np.load(restride.folder / "out.npz")["a.npy.npy"], KERNEL + 1)


def test_a_folder_is_finished_though_nobody_reads_the_messages(restride):
    for name in "abc":
        np.save(restride.folder / name, KERNEL)
    reading, writing = os.pipe()
    os.close(reading)
    status = subprocess.run([restride.path, "convert", ".", "out/"], cwd=restride.folder, stderr=writing).returncode
    os.close(writing)
    assert (status, sorted(os.listdir(restride.folder / "out"))) == (0, ["a.npy", "b.npy", "c.npy"])


@pytest.mark.parametrize("extension", ["h5", "safetensors.index.json"])
def test_a_run_within_one_folder_resumes(restride, extension):
    command = ("convert", ".", restride.folder, "--output-format", extension, "--from", "OIHW", "--to", "OHWI")
    np.save(restride.folder / "a.npy", KERNEL)
    restride.ok(*command)
    np.save(restride.folder / "b.npy", KERNEL)
    assert restride.ok(*command, "--skip-existing").stderr.count("skipped") == 1
    assert "(2, 4, 5, 3)" in restride.ok("inspect", f"b.{extension}").stdout


def test_shards_are_published_in_a_folder_that_the_user_has_locked(restride):
    restride.put(KERNEL)
    folder = os.open(restride.folder, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    try:
        subprocess.run([restride.path, "convert", "in.npy", INDEX], cwd=restride.folder, check=True, timeout=25)
    finally:
        os.close(folder)


def test_shards_wait_for_another_run_that_is_publishing(restride):
    restride.put(KERNEL)
    folder = os.open(restride.folder, os.O_RDONLY)
    fcntl.lockf(folder, fcntl.LOCK_SH)
    with subprocess.Popen([restride.path, "convert", "in.npy", INDEX], cwd=restride.folder) as run:
        with pytest.raises(subprocess.TimeoutExpired):
            run.wait(0.5)
        os.close(folder)
        assert run.wait() == 0


def test_help_and_doctor_list_the_formats(restride):
    assert ".npy, .npz, .safetensors, .index.json, .raw, .bin, .h5, .hdf5, .nc" in restride.ok("convert", "-h").stdout
    assert "cifar10, cifar100 or raw" in restride.ok("inspect", "-h").stdout
    assert "File formats  npy, pytorch, keras, npz" in restride.ok("doctor").stdout
