"""--rule, and the tables of docs/weights.md."""

import json
import math
import os
import re
from pathlib import Path

import numpy as np
import pytest
from cli_support import assert_holds, loaded, random_array
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

DOCS = (Path(__file__).parents[2] / "docs/weights.md").read_text()
SIZES = {"O": 2, "I": 3, "D": 4, "H": 5, "W": 7, "L": 6, "C": 8, "M": 9}


def table(heading):
    section = DOCS.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    rows = [re.findall(r"`(.*?)`", line) for line in section.splitlines() if line.startswith("|")]
    assert len(rows) > 2
    return rows[2:]


def letters(pattern):
    return re.findall(r"[A-Z]", pattern)


def shape_of(pattern, sizes):
    return [math.prod(sizes[letter] for letter in letters(group)) for group in re.findall(r"\(.*?\)|[A-Z]", pattern)]


def reference(array, left, right, sizes):
    array = array.reshape([sizes[letter] for letter in letters(left)])
    flips = [i for i, letter in enumerate(letters(left)) if (f"-{letter}" in left) != (f"-{letter}" in right)]
    order = [letters(left).index(letter) for letter in letters(right) if letter in left]
    order += [i for i in range(array.ndim) if i not in order]
    return np.flip(array, flips).transpose(order).reshape(shape_of(right, sizes))


@pytest.mark.parametrize("row", table("Layouts"), ids=lambda row: row[0])
def test_every_pair_of_frameworks(restride, row):
    sizes = {**SIZES, "I": 1} if "M" in row[0] else SIZES
    for left in set(row):
        array = random_array(shape_of(left, sizes))
        given = ",".join(f"{letter}={sizes[letter]}" for letter in letters("".join(re.findall(r"\(.(.*?)\)", left))))
        for right in set(row):
            rule = f"{left}->{right}" + (f":{given}" if given else "")
            assert_holds(restride.convert(array, "--rule", rule, "--verify"), reference(array, left, right, sizes))


@pytest.mark.parametrize("rule", [rule for (rule,) in table("Common rules")])
def test_recipes(restride, rule):
    glob, left, right, given = re.fullmatch(r"(.*?)=(.*)->([^:]*):?(.*)", rule).groups()
    sizes = SIZES | {item[0]: int(item[2:]) for item in given.split(",") if item} | ({"I": 1} if "M" in left else {})
    name, array = glob.replace("*", "x"), random_array(shape_of(left, sizes))
    save_file({name: array, "other": array}, restride.folder / "a.safetensors")
    restride.ok("convert", "a.safetensors", "b.safetensors", "--rule", rule)
    result = load_file(restride.folder / "b.safetensors")
    expected = reference(array, left, right, sizes)
    assert (result[name].shape, result[name].tobytes()) == (expected.shape, expected.tobytes())
    assert result["other"].tobytes() == array.tobytes()


@pytest.mark.parametrize(
    ("shape", "rule", "new_shape", "values"),
    [
        ((1, 2, 2, 2), "HWCM->(CM)IHW", (4, 1, 1, 2), [0, 4, 1, 5, 2, 6, 3, 7]),
        ((8, 1), "(HWC)O->O(CHW):H=2,W=2", (1, 8), [0, 2, 4, 6, 1, 3, 5, 7]),
        ((2, 1, 2, 2), "OIHW->OI-H-W", (2, 1, 2, 2), [3, 2, 1, 0, 7, 6, 5, 4]),
    ],
)
def test_known_values(restride, shape, rule, new_shape, values):
    result = loaded(restride.convert(np.arange(8).reshape(shape), "--rule", rule))
    assert (result.shape, result.ravel().tolist()) == (new_shape, values)


@pytest.mark.parametrize("memory", ["1M", "256M"])
@pytest.mark.parametrize("order", "CF")
def test_a_large_split_with_flips(restride, order, memory):
    sizes = {"H": 13, "W": 17, "C": 61, "O": 211}
    array = random_array((13 * 17 * 61, 211), "u2").copy(order)
    data = restride.convert(array, "--rule", "(HWC)O->-O(C-HW):H=13,W=17", "--memory", memory, "--verify")
    assert_holds(data, reference(array, "(HWC)O", "-O(C-HW)", sizes))


def test_the_first_rule_that_fits_name_and_rank_wins(restride):
    arrays = {"up.weight": random_array((2, 3, 4, 5)), "c.weight": random_array((2, 3, 4, 5)), "bn.weight": np.ones(3)}
    save_file(arrays, restride.folder / "a.safetensors")
    rules = ["--rule", "up.*=IOHW->HWOI", "--rule", "*.weight=OIHW->OHWI"]
    restride.ok("convert", *rules, "a.safetensors", "b.safetensors")
    shapes = {name: array.shape for name, array in load_file(restride.folder / "b.safetensors").items()}
    assert shapes == {"up.weight": (4, 5, 3, 2), "c.weight": (2, 4, 5, 3), "bn.weight": (3,)}


@pytest.mark.parametrize(
    ("rule", "status", "words"),
    [
        ("*=AB", 2, "no arrow"),
        ("*=AB->", 2, "no axes"),
        ("*=AA->A", 2, "AA"),
        ("*=AB->(BA", 2, "unbalanced"),
        ("*=AB->((B)A)", 2, "nests"),
        ("*=AB->BA-", 2, "minus"),
        ("*=AB->B1A", 2, "something other"),
        ("*=(AC)B->ABC", 2, "sizes"),
        ("*=(AC)B->ABC:C=0", 2, "not a size"),
        ("*=AB->BA:Z=2", 2, "lacks"),
        ("*=(AC)B->ABC:C=4", 1, "extent 6"),
        ("*=AB->BA:A=3", 1, "extent 6"),
        ("*=AB->A", 1, "drops B"),
        ("*=ABC->CBA", 1, "matches nothing"),
        ("conv*=AB->BA", 1, "matches nothing"),
    ],
)
def test_bad_rules(restride, rule, status, words):
    assert words in restride.refuses(random_array((6, 5)), "--rule", rule, status=status)


@pytest.fixture
def resnet():
    """Only a machine that cannot reach the hub may go without, and not in the full tests."""
    hub = pytest.importorskip("huggingface_hub")
    try:
        return hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    except hub.utils.LocalEntryNotFoundError as error:
        if os.environ.get("RESTRIDE_FULL_TESTS") == "1":
            raise
        pytest.skip(f"the hub cannot be reached: {error}")


def test_resnet18_to_hwio_and_back(restride, resnet):
    there, back = ["*=OIHW->HWIO", "fc.weight=OI->IO"], ["*=HWIO->OIHW", "fc.weight=IO->OI"]
    restride.ok("convert", resnet, "hwio.safetensors", "--verify", *(f"--rule={rule}" for rule in there))
    restride.ok("convert", "hwio.safetensors", "back.safetensors", *(f"--rule={rule}" for rule in back))
    original, hwio, again = (load_file(restride.folder / n) for n in [resnet, "hwio.safetensors", "back.safetensors"])
    assert original.keys() == hwio.keys() == again.keys()
    assert sum(array.ndim == 4 for array in original.values()) == 20
    for name, array in original.items():
        expected = array.transpose(2, 3, 1, 0) if array.ndim == 4 else array.T
        assert (hwio[name].shape, hwio[name].tobytes()) == (expected.shape, expected.tobytes())
        assert (again[name].shape, again[name].dtype) == (array.shape, array.dtype)
        assert again[name].tobytes() == array.tobytes()
    with safe_open(resnet, "np") as old, safe_open(restride.folder / "back.safetensors", "np") as new:
        assert (old.metadata() or {}).items() <= new.metadata().items()
    arrays = json.loads(restride.ok("inspect", "hwio.safetensors", "--json").stdout)["arrays"]
    assert {array.get("layout") for array in arrays} == {"HWIO", "IO", None}
