"""Zarr against zarr-python, in both directions."""

import json
import os
import signal
import subprocess
import time

import numpy as np
import pytest
from science_support import as_npy, chunk_files, convert, headers, quiet, same, values, zarr

numcodecs = pytest.importorskip("numcodecs")
pytestmark = quiet
codecs = zarr.codecs
TURN = ("--from", "ABC", "--to", "BCA")


def store(restride, data, name="in.zarr", **options):
    options = {"chunks": (3, 4, 5)[: data.ndim], **options}
    array = zarr.create_array(restride.folder / name, shape=data.shape, dtype=data.dtype, overwrite=True, **options)
    array[...] = data
    return array


def sharding(**options):
    return codecs.ShardingCodec(chunk_shape=options.pop("chunk_shape", (3, 2, 5)), **options)


TRANSPOSED = codecs.TransposeCodec(order=(1, 2, 0))
STORAGE = {
    "v2 zlib": {"zarr_format": 2, "compressors": numcodecs.Zlib(3), "filters": [numcodecs.Shuffle(2)]},
    "v2 gzip": {"zarr_format": 2, "compressors": numcodecs.GZip(), "order": "F"},
    "v2 blosc": {"zarr_format": 2, "compressors": numcodecs.Blosc("zstd", 3, numcodecs.Blosc.BITSHUFFLE)},
    "v2 nested": {"zarr_format": 2, "chunk_key_encoding": {"name": "v2", "separator": "/"}},
    "raw": {"compressors": None, "chunk_key_encoding": {"name": "default", "separator": "."}},
    "big-endian": {"serializer": codecs.BytesCodec(endian="big"), "fill_value": 258},
    "checked": {"compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()]},
    "blosc": {"compressors": codecs.BloscCodec(cname="lz4")},
    "transposed": {"filters": [TRANSPOSED], "chunk_key_encoding": {"name": "v2"}},
    "shards": {"shards": (6, 8, 5)},
    "index first": {
        "chunks": (6, 4, 10),
        "compressors": None,
        "serializer": sharding(index_location="start", codecs=[TRANSPOSED, codecs.BytesCodec(), codecs.ZstdCodec()]),
    },
    "transposed shards": {
        "chunks": (6, 12, 6),
        "compressors": None,
        "filters": [TRANSPOSED],
        "serializer": sharding(chunk_shape=(3, 2, 6)),
    },
}


@pytest.mark.parametrize("kind", STORAGE)
def test_every_way_to_store_an_array(restride, kind):
    data = values((7, 13, 11), "u2")
    data[:3, :4] = STORAGE[kind].get("fill_value", 0)
    old = store(restride, data, **STORAGE[kind])
    same(as_npy(restride, "in.zarr"), data)
    new = zarr.open(convert(restride, "in.zarr", "out.zarr", *TURN))
    same(new[...], data.transpose(1, 2, 0))
    assert (new.metadata.zarr_format, new.fill_value) == (old.metadata.zarr_format, old.fill_value)
    assert "warning" not in restride.messages


@pytest.mark.parametrize("version", [2, 3])
def test_types_and_fill_values(restride, version):
    group = zarr.open_group(restride.folder / "in.zarr", mode="w", zarr_format=version, attributes={"a": {"b": [None]}})
    fills = {"?": True, "i1": -3, "u8": 2**64 - 2, "i8": -(2**63) + 1, "f2": -np.inf, "f4": np.nan, "f8": 1e-300}
    fills |= {"c8": complex(1, np.inf), "M8[10s]": np.datetime64("NaT", "10s"), "S3": b"ab", "U2": "é", "u1,<f4": None}
    for number, (dtype, fill) in enumerate(fills.items()):
        array = group.create_array(f"g/{number}", shape=(5, 3), chunks=(2, 3), dtype=dtype, fill_value=fill)
        array[2:4] = values((2, 3), "i1").astype(dtype)
        array.attrs["odd"] = [float("inf"), "NaN", "é"]
    group.create_array("words", shape=(3, 2), chunks=(2, 2), dtype=str)[:2] = [["a", "größer"], ["", "d"]]
    group.create_array("scalar", shape=(), dtype="f4")[...] = 7
    group.create_array("empty", shape=(0, 4), chunks=(1, 4), dtype="f4")
    for other in (2, 3):
        new = zarr.open(convert(restride, "in.zarr", "out.zarr", "--rule", "AB->BA", "--zarr-format", other))
        assert new.metadata.zarr_format == other and new.attrs["a"] == {"b": [None]}
        for name, old in group.members(max_depth=None):
            if isinstance(old, zarr.Array):
                content = np.ndarray.tolist if name == "words" else np.ndarray.tobytes
                assert content(np.asarray(new[name][...])) == content(np.asarray(old[...]).T)
                assert new[name].attrs.get("odd") == old.attrs.get("odd")
        assert len(chunk_files(restride.folder / "out.zarr/g")) == len(chunk_files(restride.folder / "in.zarr/g"))


@pytest.mark.parametrize(
    "flags",
    [
        "--compress zstd:7",
        "--compress gzip --zarr-format 2",
        "--compress zlib:1 --zarr-format 2 --chunks 2,-1,4",
        "--compress blosc:9 --chunks B=5",
        "--compress blosc --zarr-format 2 --to ABC:F",
        "--chunks 2,3,4 --shards A=4,C=-1 --compress zstd --to ABC:F",
    ],
)
def test_writing(restride, flags):
    data = values((7, 13, 11))
    restride.put(data)
    array = zarr.open(convert(restride, "in.npy", "out.zarr", "--from", "ABC", *flags.split()))
    same(array[...], data)
    header = headers(restride, "out.zarr")[""]
    assert (tuple(header["chunks"]), header["dimensions"]) == (array.chunks, ["a", "b", "c"])
    assert header["codecs"][0].startswith(flags.split("--compress ")[1].split()[0])
    assert header["order"] == ("F" if ":F" in flags else "C")
    assert array.shards == ((4, 3, 12) if "shards" in flags else None)


@pytest.mark.parametrize("options", [{}, {"zarr_format": 2}, {"shards": (40, 32, 48)}])
def test_chunks_that_were_never_written_stay_so(restride, options):
    shape = (10**9, 32, 48)
    array = zarr.create_array(
        restride.folder / "in.zarr", shape=shape, chunks=(4, 32, 48), dtype="f4", fill_value=5, **options
    )
    data = values((400, 32, 48))
    array[1000:1400] = data
    flags = ("--chunks", "A=500,B=8,C=16", "--memory", "4M")
    new = zarr.open(convert(restride, "in.zarr", "out.zarr", *TURN, *flags))
    assert "temporary copy of 2." in restride.messages
    same(new[..., 990:1410], array[990:1410].transpose(1, 2, 0))
    assert len(chunk_files(restride.folder / "out.zarr")) == (1 if "shards" in options else 12)
    assert convert(restride, "out.zarr", "out.h5").stat().st_size < 4 * data.nbytes


def test_a_temporary_copy_that_cannot_fit_is_refused_at_once(restride):
    zarr.create_array(restride.folder / "in.zarr", shape=(10**9, 900, 800), chunks=(1, 900, 800), dtype="f4")
    assert "and the disk has" in restride.fails("convert", "in.zarr", "out.npz", *TURN)


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


@pytest.mark.parametrize(
    ("options", "change", "words"),
    [
        ({}, lambda d: d["codecs"].append({"name": "numcodecs.lzma"}), "'lzma'"),
        ({}, lambda d: d.update(shape=[2**62, 4, 4]), "64 bits"),
        ({}, lambda d: d.update(shape=[7, -1, 11]), "its shape"),
        ({}, lambda d: d.update(fill_value="many"), "fill value"),
        ({}, lambda d: d.update(data_type="int4"), "int4"),
        ({}, lambda d: d["chunk_grid"]["configuration"].update(chunk_shape=[10**5, 10**5, 5]), "--memory"),
        ({}, lambda d: d["chunk_grid"]["configuration"].update(chunk_shape=[3, 4, 6]), "c/0/0/0"),
        ({}, lambda d: d.update(attributes=json.loads('{"a":' * 200 + "1" + "}" * 200)), "nested"),
        ({}, "c/1/2/0", "c/1/2/0: its zstd data is damaged"),
        ({"compressors": codecs.BloscCodec()}, "c/1/2/0", "c/1/2/0: its blosc data"),
        ({"compressors": codecs.Crc32cCodec()}, "c/1/2/0", "c/1/2/0: its crc32c checksum"),
        ({"shards": (6, 8, 5)}, "c/1/1/0", "c/1/1/0: its crc32c checksum"),
    ],
)
def test_damage_is_named_and_the_old_output_survives(restride, options, change, words):
    store(restride, values((7, 13, 11)), **options)
    old = store(restride, values((2, 3)), "out.zarr")
    if isinstance(change, str):
        path = restride.folder / "in.zarr" / change
        path.write_bytes(path.read_bytes()[:-3])
    else:
        edit(restride.folder / "in.zarr/zarr.json", change)
    message = restride.fails("convert", "in.zarr", "out.zarr", "--force", *TURN, "--chunks", "2,2,2")
    assert "in.zarr" in message and words in message
    same(old[...], values((2, 3)))


def test_only_a_store_is_replaced(restride):
    data = values((7, 13, 11))
    store(restride, data)
    (restride.folder / "out.zarr").mkdir()
    (restride.folder / "out.zarr/thesis").write_text("kept")
    assert "no zarr store" in restride.fails("convert", "in.zarr", "out.zarr", "--force")
    assert "already exists" in restride.fails("convert", "in.zarr/", "in.zarr/", *TURN)
    restride.ok("convert", "in.zarr/", "in.zarr/", "--force", *TURN)
    same(zarr.open(restride.folder / "in.zarr")[...], data.transpose(1, 2, 0))
    (restride.folder / "in.zarr/c/0/0/0").unlink()
    (restride.folder / "in.zarr/c/0/0/0").symlink_to("never fetched")
    assert "c/0/0/0" in restride.fails("convert", "in.zarr", "out.npy")
    np.savez(restride.folder / "names.npz", **{"../up": data})
    assert "'../up'" in restride.fails("convert", "names.npz", "names.zarr")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_old_store_survives_a_signal(restride, number):
    old = store(restride, values((2, 3)), "out.zarr")
    restride.put(values((400, 50, 50), "u1"))
    command = [restride.path, *["convert", "in.npy", "out.zarr", "--force", "--chunks", "1,5,5", "--memory", "1M"]]
    with subprocess.Popen(command, cwd=restride.folder) as process:
        while not any(restride.folder.glob(".restride-*/c/3")):
            assert process.poll() is None
            time.sleep(0.002)
        os.kill(process.pid, number)
    same(old[...], values((2, 3)))
    assert len(restride.names()) == (2 if number == signal.SIGTERM else 3)


def test_ome_levels_and_scales_follow(restride):
    axes = [{"name": "c", "type": "channel"}] + [{"name": n, "type": "space", "unit": "micrometer"} for n in "zyx"]
    scales = [[1, 5, 2, 3], [1, 5, 4, 6]]
    datasets = [
        {"path": str(i), "coordinateTransformations": [{"type": "scale", "scale": s}]} for i, s in enumerate(scales)
    ]
    attributes = {"multiscales": [{"version": "0.4", "axes": axes, "datasets": datasets}]}
    group = zarr.open_group(restride.folder / "in.zarr", mode="w", zarr_format=2, attributes=attributes)
    levels = [values((2, 3, 10, 14), "u2"), values((2, 3, 5, 7), "u2")]
    for number, level in enumerate(levels):
        group.create_array(str(number), data=level)
    new = zarr.open(convert(restride, "in.zarr", "out.zarr", "--to=x,-y,z", "--zarr-format", 3))
    assert "warning" not in restride.messages
    image = new.attrs["ome"]["multiscales"][0]
    assert new.attrs["ome"]["version"] == "0.5" and [axis["name"] for axis in image["axes"]] == list("cxyz")
    scale, translation = image["datasets"][1]["coordinateTransformations"]
    assert (scale["scale"], translation["translation"]) == ([1, 6, -4, 5], [0, 0, 16, 0])
    for number, level in enumerate(levels):
        same(new[str(number)][...], level[:, :, ::-1].transpose(0, 3, 2, 1))
        assert new[str(number)].metadata.dimension_names == tuple("cxyz")
    assert (
        zarr.open(convert(restride, "out.zarr", "back.zarr", "--zarr-format", 2)).attrs["multiscales"][0]["version"]
        == "0.4"
    )
    convert(restride, "in.zarr", "out.zarr", "--to", "ZYXC")
    assert "viewer may refuse" in restride.messages
    assert "alike" in restride.fails("convert", "in.zarr", "new.zarr", "--to", "x,y", "--select", "0")
