"""A program written for restride 0.2. Later releases must run it unchanged."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import restride

IMAGES = np.arange(120, dtype="uint8").reshape(2, 4, 5, 3)
PLANAR = IMAGES.transpose(0, 3, 1, 2)
WAVES = np.sin(np.arange(480, dtype="float32")).reshape(2, 3, 5, 16)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory, in a build that has the calls on files."""
    monkeypatch.chdir(tmp_path)
    try:
        restride.save("images.npy", restride.wrap(IMAGES, "NHWC"))
    except ImportError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("copies", [1, 1000])
def test_own_arrays(copies):
    x = np.tile(IMAGES, (copies, 1, 1, 1))
    patches = restride.rearrange(x, "n (h p) w c -> n (h w) (p c)", p=2)
    expected = x.reshape(-1, 2, 2, 5, 3).transpose(0, 1, 3, 2, 4).reshape(-1, 10, 6)
    assert isinstance(patches, np.ndarray)
    assert_array_equal(patches, expected, strict=True)
    assert np.shares_memory(restride.rearrange(x, "n ... c -> n c (...)"), x)
    assert_array_equal(restride.rearrange([x[0], x[1]], "n h w c -> n c h w"), PLANAR)

    planar = x.transpose(0, 3, 1, 2)
    assert restride.contiguous(x) is x and restride.contiguous(planar, "channels_last") is planar
    rows, columns = restride.contiguous(planar), restride.contiguous(planar, order="F", dtype=np.float32)
    assert rows.flags.c_contiguous and columns.flags.f_contiguous
    assert_array_equal(rows, planar, strict=True)
    assert_array_equal(columns, planar.astype("float32"), strict=True)


def test_batches():
    window = {"size": {"H": 2}, "start": {"H": [1, 0]}, "flip": {"W": [True, False]}, "fill": 9}
    batch = restride.stack([IMAGES[0], IMAGES[1, :1]], "HWC", "NCHW", dtype="float32", scale=0.5, mean=1, **window)
    expected = np.stack([IMAGES[0, 1:3, ::-1], [IMAGES[1, 0], np.full((5, 3), 9)]])
    assert (batch.axes, batch.dtype) == ("NCHW", "float32")
    assert_array_equal(batch.view("NHWC"), expected * 0.5 - 1)
    out = np.zeros((3, 3, 4, 5), "uint8")
    restride.stack(IMAGES, "NHWC", "NCHW", index=[1, 0, -1], out=out, threads=1)
    assert_array_equal(out, PLANAR[[1, 0, 1]])


def test_tensors():
    x = restride.wrap(IMAGES, "NHWC")
    assert len(x) == 2 and x[1].axes == "HWC" and restride.shares_memory(x[1], x)
    assert_array_equal(x[-1, ::2, ..., 1:], IMAGES[-1, ::2, ..., 1:])
    padded = np.pad(IMAGES, [(0, 0), (1, 2), (0, 0), (0, 1)], constant_values=7)
    assert_array_equal(x.to("NHWC", pad={"H": (1, 2), "C": 4}, fill=7), padded)
    assert_array_equal(x.to("NCHW", dtype="bool").to("NHWC", dtype="float32"), IMAGES != 0)
    assert restride.explain(x, "NCHW").kernel
    restride.trim_memory("cpu")


@pytest.mark.usefixtures("folder")
@pytest.mark.filterwarnings("ignore::restride.FileWarning")
def test_datasets():
    restride.save("waves.npy", restride.wrap(WAVES[0], "TYX"))
    names = {"source": ["time", "lat", "lon"], "target": ["lon", "-lat", "time"]}
    storage = {"chunks": {"lon": 4, "lat": 5, "time": -1}, "shards": (8, 5, 3), "compress": "gzip:1", "zarr_format": 3}
    calls = []
    restride.convert_file("waves.npy", "a.zarr", **names, **storage, pack="int16", progress=lambda *c: calls.append(c))
    assert calls and all(done <= total for _, done, total in calls)

    header = restride.inspect("a.zarr", attributes=True)
    array = header.arrays[""]
    assert isinstance(header, restride.FileHeader) and isinstance(array, restride.ArrayHeader)
    assert (header.format, array.shape, array.dtype, array.order) == ("zarr", (16, 5, 3), "int16", "C")
    assert (array.dimensions, array.chunks, array.shards) == (("lon", "lat", "time"), (4, 5, 3), (8, 5, 3))
    assert array.codecs == ("gzip:1",) and array.attributes["scale_factor"] > 0
    restride.convert_file("a.zarr", "back.npy", unpack=True)
    assert_allclose(restride.load("back.npy", device="cpu"), WAVES[0, :, ::-1].T, atol=1e-4)


@pytest.mark.usefixtures("folder")
def test_porting():
    a, b, c = WAVES[0]
    old = {"net.qk": a[:4], "net.x": a, "net.y": b, "net.u": b, "net.v": c, "step": c}
    restride.save("old.safetensors", {name: restride.wrap(array, "OI") for name, array in old.items()})
    steps = {"drop": "step", "split": "*.qk=*.q,*.k", "join": "*.x,*.y=*.xy", "add": "*.u,*.v=*.sum"}
    report = restride.convert_file("old.safetensors", "new.safetensors", **steps, rename={"net.*": "*"})
    assert (report.dropped, report.sources["xy"], report.scratch_bytes) == (("step",), ("net.x", "net.y"), 0)
    new, expected = restride.load("new.safetensors"), {"q": a[:2], "k": a[2:4], "xy": np.vstack([a, b]), "sum": b + c}
    assert new.keys() == expected.keys()
    for name, array in expected.items():
        assert_array_equal(new[name], array)
    with pytest.raises(ValueError):
        restride.convert_file("old.safetensors", "unwritten.safetensors", like="new.safetensors")


@pytest.mark.usefixtures("folder")
def test_dask():
    pytest.importorskip("dask.array")
    from restride.dask import convert_store

    restride.convert_file("images.npy", "a.zarr", source="NHWC")
    convert_store("a.zarr", "b.zarr", target="NCHW", chunks={"N": 1}, parts=2, scheduler="synchronous")
    assert_array_equal(restride.load("b.zarr"), PLANAR)


def test_torch(torch):
    import restride.torch as rt

    functional, close = torch.nn.functional, torch.testing.assert_close
    x, kernel = torch.tensor(WAVES), torch.tensor(WAVES[:, :, :3, :3])
    last = restride.rearrange(x, "n c h w -> n h w c")
    for found, expected in [
        (rt.convolution(last, kernel, axes="NHWC", padding="same"), functional.conv2d(x, kernel, padding=1)),
        (rt.pooling(last, 2, axes="NHWC", mode="average"), functional.avg_pool2d(x, 2)),
        (
            rt.batch_norm(last, None, None, training=True, axes="NHWC"),
            functional.batch_norm(x, None, None, training=True),
        ),
        (rt.layer_norm(last, "W", axes="NHWC"), functional.layer_norm(x, [16])),
        (rt.rms_norm(last, "W", eps=0.5, axes="NHWC"), x / (x.square().mean(3, keepdim=True) + 0.5).sqrt()),
        (rt.group_norm(last, 3, axes="NHWC"), functional.group_norm(x, 3)),
    ]:
        close(found.permute(0, 3, 1, 2), expected)
    close(
        rt.scaled_dot_product_attention(x, x, x, causal=True),
        functional.scaled_dot_product_attention(x, x, x, is_causal=True),
    )
    images, labels = rt.collate([(IMAGES[0], 7), (IMAGES[1], 9)], "HWC", "NCHW")
    assert_array_equal(images, PLANAR)
    assert labels.tolist() == [7, 9]


def upload(array, axes, dtype="float32"):
    return restride.wrap(array, axes).to(axes, dtype=dtype, device="cuda")


def download(tensor, axes):
    return np.asarray(tensor.to(axes, dtype="float32", device="cpu"))


@pytest.mark.gpu
def test_same_padding(cudnn):
    x, ones = upload(IMAGES, "NHWC"), upload(np.ones((1, 3, 3, 1), "float32"), "HWIO")
    sums = np.pad(IMAGES.sum(3), [(0, 0), (0, 0), (1, 1)])
    expected = sums[..., :-2] + sums[..., 1:-1] + sums[..., 2:]
    assert_allclose(download(cudnn.convolution(x, ones, padding="same"), "NHW"), expected, atol=1e-2)
    assert_allclose(download(cudnn.convolution(x, ones, padding="valid"), "NHW"), expected[..., 1:-1], atol=1e-2)
    assert_array_equal(
        download(cudnn.pooling(x, (1, 3), stride=1, padding="same"), "NHWC"), IMAGES[:, :, [1, 2, 3, 4, 4]]
    )
    assert cudnn.explain(cudnn.convolution, x, ones).kernel


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "over", "groups"), [("layer_norm", "C", 1), ("rms_norm", "C", 1), ("group_norm", 2, 2)]
)
def test_norms(cudnn, name, over, groups):
    x, dy, scale = WAVES[0, 0], WAVES[1, 0], WAVES[0, 1, 0]

    def centre(array):
        return array if name == "rms_norm" else array - mean(array)

    def mean(array):
        return array.reshape(5, groups, -1).mean(2).repeat(16 // groups, 1)

    deviation = np.sqrt(mean(centre(x) ** 2) + 0.25)
    unit = centre(x) / deviation
    # Group norm needs a spatial axis.
    device_x, device_dy = (upload(array[:, None], "NWC") for array in (x, dy))
    options = {"scale": upload(scale, "C"), "epsilon": 0.25}
    y = getattr(cudnn, name)(device_x, over, **options)
    dx, dscale, *_ = getattr(cudnn, f"{name}_gradient")(device_x, device_dy, over, **options)
    assert_allclose(download(y, "NC"), unit * scale, atol=1e-4)
    assert_allclose(download(dx, "NC"), (centre(dy * scale) - unit * mean(dy * scale * unit)) / deviation, atol=1e-4)
    assert_allclose(download(dscale, "C"), (dy * unit).sum(0), atol=1e-4)
