"""ONNX against its own package, and Keras's archives against h5py."""

import io
import json
import resource
import zipfile

import numpy as np
import pytest
from science_support import convert, h5py, headers, same, values
from test_science_samples import FOLDER, samples

onnx = pytest.importorskip("onnx")
helper, from_array = onnx.helper, onnx.numpy_helper.from_array
needs_samples = pytest.mark.skipif(not FOLDER, reason="RESTRIDE_MORE_SAMPLE_FILES is not set")


def graph(initialisers=(), nodes=()):
    return helper.make_graph(nodes, "g", [], [], initialisers)


def save(restride, *parts, **options):
    onnx.save(helper.make_model(graph(*parts)), restride.folder / "in.onnx", **options)


def listed(name, array):
    return helper.make_tensor(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape, array.ravel())


@pytest.mark.parametrize("style", ["raw", "listed", "external"])
def test_every_type(restride, style):
    codes = ["f2", "f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "c8", "c16", "?"]
    arrays = {code: values((3, 5, 2), code) for code in codes} | {"scalar": np.array(-7), "empty": values((0, 2))}
    arrays |= {"large": -values((700, 300), "i4")}
    tensors = [listed(name, array) if style == "listed" else from_array(array, name) for name, array in arrays.items()]
    (restride.folder / "data").mkdir()
    outside = (
        {"save_as_external_data": True, "location": "data/w.bin", "size_threshold": 0} if style == "external" else {}
    )
    save(restride, [*tensors, from_array(np.array(["a"], object), "words")], **outside)
    with np.load(convert(restride, "in.onnx", "out.npz", "--rule", "large=AB->BA", "--memory", "1M")) as got:
        assert list(got) == list(arrays) and "'words'" in restride.messages
        for name, array in arrays.items():
            same(got[name], array.T if name == "large" else array)


def test_constants_and_subgraphs(restride):
    branches = {
        name: graph([from_array(values((size, 3)), "w")]) for name, size in (("else_branch", 2), ("then_branch", 4))
    }
    constants = {"kernel": values((2, 5)), "shape": np.array([1, 2]), "one": np.float32(1)}
    nodes = [helper.make_node("Constant", [], [name], value=from_array(array)) for name, array in constants.items()]
    save(restride, [], [*nodes, helper.make_node("If", ["c"], ["y"], **branches)])
    (restride.folder / "in.onnx").rename(restride.folder / "model")
    shapes = {name: header["shape"] for name, header in headers(restride, "model").items()}
    assert shapes == {"kernel": [2, 5], "w": [2, 3], "then_branch/w": [4, 3]}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"dims": [2**40], "raw_data": b"1234"}, "are not those of"),
        ({"dims": [2**40, 2**40]}, "64 bits"),
        ({"dims": [-1]}, "negative"),
        ({"dims": [3], "int32_data": [-1, 2]}, "too few"),
        ({"dims": [1], "int32_data": [1, 2]}, "too many"),
        ({"location": "../w.bin"}, "within its own folder"),
        ({"location": "/w.bin"}, "within its own folder"),
        ({"location": "absent.bin"}, "absent.bin"),
        ({"location": "w.bin", "offset": "1"}, "which has 4"),
        ({"location": "w.bin", "length": "x"}, "length"),
    ],
)
def test_refusals(restride, fields, words):
    (restride.folder / "w.bin").write_bytes(b"1234")
    if "location" in fields:
        fields = {"data_location": 1, "external_data": [{"key": key, "value": value} for key, value in fields.items()]}
    model = helper.make_model(graph([onnx.TensorProto(name="w", data_type=onnx.TensorProto.INT32, **fields)]))
    (restride.folder / "in.onnx").write_bytes(model.SerializeToString())
    assert words in restride.fails("convert", "in.onnx", "out.npz")


def test_truncation_and_nesting(restride):
    save(restride, [from_array(values((30, 50)), "w")])
    path = restride.folder / "in.onnx"
    path.write_bytes(path.read_bytes()[:3000])
    assert "truncated" in restride.fails("inspect", "in.onnx")
    content = b""
    for tag in b"\x32\x2a\x0a" * 100 + b"\x3a":
        content = bytes([tag, len(content) % 128 + 128, len(content) // 128]) + content
    path.write_bytes(b"\x08\x07" + content)
    assert "64 deep" in restride.fails("inspect", "in.onnx")


@needs_samples
@samples("*.onnx", "*/*.onnx")
def test_samples(restride, path):
    top = onnx.load(path).graph
    graphs = [top, *(attribute.g for node in top.node for attribute in node.attribute)]
    expected = {tensor.name: onnx.numpy_helper.to_array(tensor) for one in graphs for tensor in one.initializer}
    for node in top.node:
        value = onnx.numpy_helper.to_array(node.attribute[0].t) if node.op_type == "Constant" else np.int8(0)
        expected |= {node.output[0]: value} if value.size > 1 and value.dtype.kind == "f" else {}
    with np.load(convert(restride, path, "out.npz")) as got:
        assert expected and sorted(got) == sorted(expected)
        for name, array in expected.items():
            same(got[name], array)


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_keras_archive(restride, compression):
    with h5py.File(weights := io.BytesIO(), "w") as file:
        file["layers/dense/vars/0"] = values((3, 5))
    with zipfile.ZipFile(path := restride.folder / "in.keras", "w", compression) as archive:
        archive.writestr("config.json", json.dumps({}))
        archive.writestr("model.weights.h5", weights.getvalue())
    with h5py.File(convert(restride, "in.keras", "out.weights.h5", "--rule", "IO->OI")) as file:
        same(file["layers/dense/vars/0"], values((3, 5)).T)
    assert "other members (config.json)" in restride.messages
    content = bytearray(path.read_bytes())
    content[-200] ^= 1
    path.write_bytes(content)
    assert "model.weights.h5" in restride.fails("convert", "in.keras", "out.npz")


@needs_samples
@samples("*.keras", "*.weights.h5")
def test_keras_samples(restride, path):
    content = zipfile.ZipFile(path).read("model.weights.h5") if path.suffix == ".keras" else path.read_bytes()
    with h5py.File(io.BytesIO(content)) as file, np.load(convert(restride, path, "out.npz")) as got:
        file.visit((names := []).append)
        assert sorted(got) == sorted(name for name in names if isinstance(file[name], h5py.Dataset))
        for name in got:
            same(got[name], file[name])


def test_more_external_files_than_may_be_open(restride):
    tensors = [from_array(np.full(3, i), f"w{i}") for i in range(100)]
    save(restride, tensors, save_as_external_data=True, all_tensors_to_one_file=False, size_threshold=0)
    restride.ok(
        "convert", "in.onnx", "out.npz", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
    )
    with np.load(restride.folder / "out.npz") as got:
        assert [got[f"w{i}"][0] for i in range(100)] == list(range(100))


def test_limits_on_names_and_expansion(restride):
    branch = graph([from_array(values((1,)), "w")] * 5000)
    save(restride, [], [helper.make_node("If", ["c"], ["y"], **{"b" * 4096: branch})])
    assert "bytes of names, which is the limit" in restride.fails("inspect", "in.onnx")
    (restride.folder / "w.bin").write_bytes(bytes(4 << 20))
    tensors = [onnx.TensorProto(name=f"w{i}", dims=[1 << 20], data_type=1, data_location=1) for i in range(400)]
    for i, tensor in enumerate(tensors):
        tensor.external_data.add(key="location", value="./" * i + "w.bin")
    save(restride, tensors)
    assert "64 times the bytes" in restride.fails("inspect", "in.onnx")
