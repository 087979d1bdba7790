"""PyTorch's checkpoints against PyTorch itself, and hostile ones that are written by hand."""

import argparse
import collections
import json
import os
import pickle
import random
import struct
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

FOLDER = os.environ.get("RESTRIDE_MORE_SAMPLE_FILES")
SAMPLES = (
    sorted(path for pattern in ("*.pt", "*.pth", "*.bin") for path in Path(FOLDER).glob(pattern)) if FOLDER else []
)
STYLES = {"zip": {}, "protocol 5": {"pickle_protocol": 5}, "legacy": {"_use_new_zipfile_serialization": False}}


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def flattened(torch, value, path=()):
    if isinstance(value, torch.Tensor):
        return {".".join(map(str, path)): value}
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list | tuple) else ()
    return {name: tensor for key, item in items for name, tensor in flattened(torch, item, (*path, key)).items()}


def assert_read_as(restride, torch, source, expected, *flags):
    """Returns the program's messages."""
    messages = restride.ok("convert", source, "out.npz", "--verify", "--force", *flags).stderr
    listed = json.loads(restride.ok("inspect", source, "--json").stdout)["arrays"]
    assert [(a["name"], a["dtype"], a["shape"]) for a in listed] == [
        (name, str(tensor.dtype)[6:], list(tensor.shape)) for name, tensor in expected.items()
    ]
    with np.load(restride.folder / "out.npz") as got:
        for name, tensor in expected.items():
            dense = torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor.detach())
            assert got[name or "data"].tobytes() == dense.reshape(-1).view(torch.uint8).numpy().tobytes(), name
    return messages


@pytest.mark.parametrize("style", STYLES)
def test_torch_views_and_types(restride, torch, style):
    draw = random.Random(style)
    torch.manual_seed(0)
    base, tensors = torch.randn(23, 61, 17, 40), {}
    for number in range(25):
        view = base[tuple(slice(draw.randrange(9), None, draw.choice([1, 1, 1, 2, 7])) for _ in range(4))]
        tensors[f"view{number}"] = view.permute(draw.sample(range(4), 4))[draw.choice([slice(None), 1])]
    wave = torch.randn(3, 5, dtype=torch.complex64)
    tensors |= {
        "whole": base,
        "tied": base,
        "repeated": base[0, 0, :, :1].expand(9, 17, 3000),
        "scalar": base[1, 2, 3, 4],
    }
    tensors |= {
        "empty": base[:0],
        "windows": base.flatten()[:900].unfold(0, 50, 7),
        "conj": wave.conj(),
        "neg": wave.clone().conj().imag,
    }
    names = (
        "float16 bfloat16 float64 int8 uint8 int16 int32 int64 bool complex128 uint16 uint64 float8_e4m3fn float8_e5m2"
    )
    tensors |= {name: (9 * torch.rand(3, 5)).to(getattr(torch, name)).T for name in names.split()}
    torch.save(tensors, restride.folder / "in.pt", **STYLES[style])
    assert "no plain tensors" not in assert_read_as(restride, torch, "in.pt", tensors, "--memory", "1M")


@pytest.mark.parametrize("style", STYLES)
def test_torch_training_checkpoint(restride, torch, style):
    model = torch.nn.Sequential(torch.nn.Conv2d(2, 3, 4, bias=False), torch.nn.BatchNorm2d(3), torch.nn.ReLU())
    model.register_buffer("passing", torch.ones(2), persistent=False)
    optimiser = torch.optim.Adam(model.parameters())
    model(torch.randn(2, 2, 5, 6)).sum().backward()
    optimiser.step()
    weights = {"state_dict": model.state_dict(), "optimizer": optimiser.state_dict(), "list": [1, model[0].weight]}
    weights["counts"] = collections.defaultdict(int, {7: torch.ones(1)})
    cycle = {}
    cycle["self"] = cycle
    others = {
        "args": argparse.Namespace(a=1),
        "numpy": np.ones(9000),
        "sparse": torch.eye(3).to_sparse(),
        "cycle": cycle,
    }
    torch.save(weights | others | {"whole": model}, restride.folder / "in.ckpt", **STYLES[style])
    messages = assert_read_as(restride, torch, "in.ckpt", flattened(torch, weights | {"whole": model.state_dict()}))
    assert all(words in messages for words in ("'args' (argparse.Namespace)", "'numpy'", "'sparse'", "'whole' (torch"))


def test_torch_shards_and_archives(restride, torch):
    tensors = {"a": torch.randn(300, 500).T, "b": torch.arange(5)}
    for name, tensor in tensors.items():
        torch.save({name: tensor}, restride.folder / f"{name}.bin", **STYLES["zip" if name == "a" else "legacy"])
    (restride.folder / "model.bin.index.json").write_text(json.dumps({"weight_map": {"a": "a.bin", "b": "b.bin"}}))
    assert_read_as(restride, torch, "model.bin.index.json", tensors)
    with (
        zipfile.ZipFile(restride.folder / "a.bin") as old,
        zipfile.ZipFile(restride.folder / "again.pt", "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in reversed(old.namelist()):
            new.writestr(name, old.read(name))
    assert_read_as(restride, torch, "again.pt", {"a": tensors["a"]}, "--memory", "1M")


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_torch_samples(restride, torch, path):
    # Its safe loader lacks protocol 4, and these files hold nothing but data.
    assert_read_as(
        restride,
        torch,
        path.resolve(),
        flattened(torch, torch.load(path, "cpu", weights_only="proto4" not in path.name)),
    )


def literal(value):
    return pickle.dumps(value, 2)[2:-1]


def tensor(offset=0, shape=(2, 3), strides=(3, 1), count=6):
    storage = (
        b"(" + literal("storage") + b"ctorch\nFloatStorage\n" + b"".join(map(literal, ("0", "cpu", count))) + b"tQ"
    )
    return (
        b"ctorch._utils\n_rebuild_tensor_v2\n("
        + storage
        + b"".join(map(literal, (offset, shape, strides, False, {})))
        + b"tR"
    )


def checkpoint(restride, opcodes, **members):
    members = {"data.pkl": b"\x80\x02" + opcodes + b".", "data/0": struct.pack("<6f", *range(6))} | members
    with zipfile.ZipFile(restride.folder / "in.pt", "w") as archive:
        for name, content in members.items():
            archive.writestr(f"x/{name}", content)
    return restride.folder / "in.pt"


def test_a_call_is_never_made(restride):
    call = b"cos\nmkdir\n" + literal(("made",)) + b"R"
    checkpoint(restride, b"}(" + literal("w") + tensor() + literal("call") + call + b"u")
    assert "'call' (os.mkdir)" in restride.ok("convert", "in.pt", "out.safetensors").stderr
    assert restride.names() == ["in.pt", "out.safetensors"]
    assert b'"format":"pt"' in (restride.folder / "out.safetensors").read_bytes()


def test_a_big_endian_checkpoint(restride):
    checkpoint(restride, tensor(1, (2, 2), (1, 3)), byteorder="big", **{"data/0": struct.pack(">6f", *range(6))})
    restride.ok("convert", "in.pt", "out.npy")
    assert np.load(restride.output).tolist() == [[1, 4], [2, 5]]


HOSTILE = {
    "outside its storage": tensor(offset=1),
    "reach outside": tensor(shape=(3, 2), strides=(2**62, 1)),
    "a stride is not": tensor(strides=(3, -1)),
    "64 bits": tensor(shape=(2**40, 2**40), strides=(0, 0)),
    "times the bytes": tensor(shape=(2**20, 2**20), strides=(0, 0)),
    "does not have 28 bytes": tensor(count=7),
    "would be called 'a.b'": b"}(" + literal("a.b") + tensor() + literal("a") + b"}" + literal("b") + tensor() + b"su",
    "128 levels": tensor() + b"\x85" * 100_000,
    "entries": b"N" + b"2\x86" * 100,
    "tensors, which is the limit": tensor() + b"2\x86" * 30,
    "objects, which is the limit": b"]" * 2_200_000,
    "which is the limit": b"Nr\xff\xff\xff\x7f",
    "truncated": b"\x8d" + b"\xff" * 8,
    "recalls": b"h\x05",
    "more objects than": b"(R",
    "no plain tensor": literal({"a": 1}),
}


@pytest.mark.parametrize("words", HOSTILE)
def test_hostile_pickles(restride, words):
    checkpoint(restride, HOSTILE[words])
    message = restride.fails("convert", "in.pt", "out.npz")
    assert words in message and "in.pt" in message


@pytest.mark.parametrize("view", [tensor(), tensor(shape=(2,), strides=(1,))])
def test_damage(restride, view):
    whole = checkpoint(restride, view).read_bytes()
    (restride.folder / "in.pt").write_bytes(whole.replace(struct.pack("<f", 5), b"oops"))
    assert "CRC" in restride.fails("convert", "in.pt", "out.npy")
    (restride.folder / "in.pt").write_bytes(whole[:-30])
    assert "truncated" in restride.fails("convert", "in.pt", "out.npy")
    checkpoint(restride, view, **{"constants.pkl": b""})
    assert "TorchScript" in restride.fails("convert", "in.pt", "out.npy")


def test_what_is_shared_under_a_huge_name_is_quick(restride):
    key = b"}" + literal("k" * 4096)
    checkpoint(restride, key * 100 + b"N" + b"2\x86" * 22 + b"s" * 100)
    start = time.monotonic()
    assert "in.pt" in restride.fails("inspect", "in.pt") and time.monotonic() - start < 20


def test_lost_arrays_are_listed_first(restride):
    entries = b"".join(literal(f"n{i}") + literal(i) for i in range(20)) + literal("mean") + literal(np.ones(2))
    checkpoint(restride, b"}(" + literal("w") + tensor() + entries + b"u")
    assert "tensors: 'mean' (NumPy array), 'n0' (int)" in restride.ok("convert", "in.pt", "out.npz").stderr
    checkpoint(restride, literal({"w": np.ones(2)}))
    assert "but 'w' (NumPy array)" in restride.fails("inspect", "in.pt")
    checkpoint(restride, pickle.dumps({"w": 1}, 0))
    assert "protocol 0" in restride.fails("inspect", "in.pt")


def test_torch_without_checksums(restride, torch):
    model = torch.nn.Linear(3, 2)
    torch.serialization.set_crc32_options(False)
    try:
        torch.save(model, restride.folder / "in.pt")
    finally:
        torch.serialization.set_crc32_options(True)
    assert "the code and settings of" in assert_read_as(restride, torch, "in.pt", model.state_dict())
