"""Usage, and the commands other than convert."""

import gzip
import json
import os
import pickle
import re
import shlex
import subprocess

import numpy as np
import pytest
from cli_support import random_array

COMMANDS = ["convert", "inspect", "preview", "explain", "bench", "doctor"]


def test_version(restride):
    assert re.fullmatch(r"restride \d+\.\d+\.\d+\n", restride.ok("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(restride, command):
    assert command in restride.ok("--help").stdout
    assert f"restride {command}" in restride.ok(command, "--help").stdout.partition("Examples:")[2]


@pytest.mark.parametrize("command", ["convert", "inspect", "explain"])
def test_the_examples_run(restride, command):
    for name, shape in {"images": (2, 5, 7, 3), "digits": (2, 5, 7), "fortran": (5, 7)}.items():
        np.save(restride.folder / name, np.asfortranarray(random_array(shape)))
    examples = restride.ok(command, "--help").stdout.partition("Examples:")[2].strip().splitlines()
    assert examples
    for example in examples:
        restride.ok(*shlex.split(example, comments=True)[1:])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "restride [OPTIONS]"),
        ("transmogrify", "transmogrify"),
        ("convert in.npy", "OUT"),
        ("convert in.npy out.npy --fast", "--fast"),
        ("convert in.npy out.npy --to WH", "--to needs --from"),
        ("convert in.npy out.npy --from HH", "--from"),
        ("convert in.npy out.npy --from HW --to WH:X", "--to"),
        ("convert in.npy out.npy --device tpu", "tpu"),
        ("convert in.npy out.npy --threads -1", "--threads"),
        ("explain --from HW --to WH", "--shape"),
        ("explain --shape 2,x --from HW --to WH", "'x' is not an extent"),
        ("explain --shape 2,3,4 --from HW --to WH", "HW"),
        ("explain --shape 2,3 --from HW --to WH --input-dtype float33", "float33"),
    ],
)
def test_wrong_usage_exits_with_2(restride, line, words):
    restride.put(random_array((2, 3)))
    assert words in restride.fails(*line.split(), status=2)


FOREIGN = {
    "pickle": pickle.dumps([1, 2]),
    "gzip": gzip.compress(b"abc"),
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n",
    "HDF5": bytes(1024) + b"\x89HDF\r\n\x1a\n",
    "not recognised": b"1,2,3\n",
}


@pytest.mark.parametrize("words", FOREIGN)
def test_other_formats_are_refused_by_name(restride, words):
    assert words in restride.refuses(FOREIGN[words])
    assert words in restride.fails("inspect", "in.npy")


def test_other_formats_are_not_written(restride):
    restride.put(random_array((2, 3)))
    assert "restride writes .npy" in restride.fails("convert", "in.npy", "out.csv")


def test_inspect(restride):
    restride.put(np.asfortranarray(random_array((2, 3, 5), ">i2")))
    text = restride.ok("inspect", "in.npy").stdout
    assert all(words in text for words in ["(2, 3, 5)", "big-endian int16", "column-major", "60 bytes"])
    assert json.loads(restride.ok("inspect", "in.npy", "--json").stdout) == {
        "file": "in.npy",
        "format": "npy",
        "version": "1.0",
        "bytes": restride.input.stat().st_size,
        "arrays": [
            {
                "name": "",
                "shape": [2, 3, 5],
                "dtype": "int16",
                "element_bytes": 2,
                "big_endian": True,
                "descr": "'>i2'",
                "order": "F",
                "bytes": 60,
            }
        ],
        "warnings": [],
    }


def test_explain_names_a_kernel_only_for_a_copy(restride):
    start = ("explain", "--shape", "32,3,224,224", "--input-dtype", "float16", "--from", "NCHW", "--to")
    copy, view = (restride.ok(*start, target).stdout for target in ["NHWC", "WHCN:F"])
    assert "(32, 224, 224, 3)" in copy and "narrow" in copy
    assert "(224, 224, 3, 32)" in view and "narrow" not in view


def test_doctor_reports_every_part(restride):
    text = restride.ok("doctor").stdout
    for label in ["SIMD target", "DLPack", "CUDA runtime", "CUDA driver", "GPU", "cuDNN"]:
        assert re.search(rf"^{label} +\S", text, re.MULTILINE)


@pytest.mark.parametrize(
    ("body", "words"), [("return 90301;", "loaded 9.3.1 for CUDA 12.6"), ("abort();", "is broken")]
)
def test_doctor_loads_the_named_cudnn_and_survives_a_broken_one(restride, body, words):
    source = f"""
        #include <stdlib.h>
        size_t cudnnGetVersion(void) {{ {body} }}
        size_t cudnnGetCudartVersion(void) {{ return 12060; }}
    """
    library = restride.folder / "libcudnn.so.9"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, text=True, check=True)
    text = restride.ok("doctor", env={**os.environ, "RESTRIDE_CUDNN_LIBRARY": str(library)}).stdout
    assert words in text and str(library) in text


def test_bench_runs_the_random_cases_that_it_lists(restride):
    options = ["bench", "--random", 6, "--seed", 3, "--size", "20K"]
    table = restride.ok(*options, "--list").stdout
    (restride.folder / "cases.tsv").write_text(table)
    assert len(table.splitlines()) == 7 and restride.ok("bench", "--cases", "cases.tsv", "--list").stdout == table
    text = restride.ok(*options).stdout
    assert "random-6" in text and "over 6 cases" in text and "planning" in text


def test_bench_takes_a_table_and_a_filter(restride):
    rows = ["name\tdtype\tshape\tperm", "wanted\tuint8\t2,5,7,3\t0,3,1,2", "other\tfloat32\t5,7\t1,0", ""]
    (restride.folder / "cases.tsv").write_text("\n".join(rows))
    text = restride.ok("bench", "--cases", "cases.tsv", "--select", "want*", "--threads", 1).stdout
    assert "wanted" in text and "other" not in text


@pytest.mark.gpu
def test_bench_names_the_fastest_layout_for_a_convolution(restride, gpu):
    result = restride.run("bench", "--convolution", "2,4,5,6", "--weights", "3,2,2,3", "--groups", 2)
    if "no cuDNN operations" in result.stderr:
        pytest.skip("this build has no cuDNN")
    assert result.returncode == 2 and "3 output channels" in result.stderr
    lines = restride.ok("bench", "--convolution", "2,4,5,6", "--weights", "6,2,2,3", "--groups", 2).stdout.splitlines()
    times = {line.split()[0]: float(line.split()[1]) for line in lines[-5:-2]}
    assert list(times) == ["NCHW", "NHWC", "WHCN"]
    assert times[lines[-1].removeprefix("fastest: ")] == min(times.values())
