"""restride.dask on a cluster of two worker processes."""

import glob
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import restride

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
from restride.dask import convert_array, convert_files, convert_store  # noqa: E402

AXES = {"source": "NHWC", "target": "NCHW"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    # The scheduler and each worker serve HTTP even without a dashboard, by default on every interface.
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard": False},
            local_directory=str(tmp_path_factory.mktemp("workers")),
            **options,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def make_shards(folder, count, shape=(6, 5, 4, 3)):
    folder.mkdir()
    shards = {f"{i}.npy": np.random.default_rng(i).integers(0, 256, shape, dtype="uint8") for i in range(count)}
    for name, array in shards.items():
        np.save(folder / name, array)
    return shards


def check(folder, shards):
    assert sorted(path.name for path in folder.glob("[!.]*")) == sorted(shards)
    for name, array in shards.items():
        assert np.array_equal(np.load(folder / name), array.transpose(0, 3, 1, 2))


def test_a_bad_shard_spares_the_others_and_a_rerun_resumes(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shards = make_shards(tmp_path / "in", 5)
    os.truncate("in/0.npy", 150)
    with pytest.raises(ValueError, match="0.npy"):
        convert_files("in", "out", **AXES)
    assert len(os.listdir("out")) == 4
    np.save("in/0.npy", shards["0.npy"])
    with pytest.raises(FileExistsError, match="skip_existing"):
        convert_files("in", "out", **AXES)
    reports = convert_files("in", "out", skip_existing=True, **AXES)
    assert [report.skipped for report in reports.values()] == [False, True, True, True, True]
    check(tmp_path / "out", shards)
    assert not any(report.skipped for report in convert_files("in", "out", force=True, **AXES).values())
    check(tmp_path / "out", shards)
    with pytest.raises(ValueError, match="its own output"):
        convert_files("in", "in", force=True, **AXES)


def test_warnings_reach_the_caller(client, tmp_path):
    np.savez(tmp_path / "a.npz", images=np.ones((5, 4, 3, 2)), labels=np.ones(5))
    with pytest.warns(restride.FileWarning, match="a.npz.*labels"):
        convert_files([tmp_path / "a.npz"], tmp_path / "out", output_format="npy", scheduler=client, **AXES)
    assert np.load(tmp_path / "out/a.npy").shape == (5, 2, 4, 3)


@pytest.mark.parametrize("dtype", ["float32", "datetime64[s]"])
def test_arrays_convert_block_by_block(client, dtype):
    array = np.random.default_rng(0).integers(0, 1000, (7, 6, 5, 3)).astype(dtype)
    blocks = da.from_array(array, chunks=(4, 6, 2, 3))
    result = convert_array(blocks, "NHWC", "NCHW")
    assert result.chunks == ((4, 3), (3,), (6,), (2, 2, 1))
    np.testing.assert_array_equal(result.compute(), array.transpose(0, 3, 1, 2), strict=True)
    assert result.blocks[0, 0, 0, 0].compute(scheduler="sync").flags.c_contiguous
    grey = convert_array(blocks[..., :1], "NHWC", "WDHN").compute()
    np.testing.assert_array_equal(grey, array[..., 0].T[:, None], strict=True)
    with pytest.raises(ValueError, match="extent is 3"):
        convert_array(blocks, "NHWC", "NHW")


def stop_a_writer(workers, folder):
    """Returns the process id of a worker that is stopped with an unpublished output open."""

    def is_writing(pid):
        try:
            names = [os.readlink(entry) for entry in os.scandir(f"/proc/{pid}/fd")]
        except FileNotFoundError:
            return False
        return any(name.startswith(f"{folder}/.restride-") and os.path.exists(name) for name in names)

    for pid in filter(is_writing, workers):
        os.kill(pid, signal.SIGSTOP)
        time.sleep(0.1)
        if is_writing(pid):
            return pid
        os.kill(pid, signal.SIGCONT)
    return None


def test_a_worker_is_killed_while_it_writes(client, tmp_path):
    shards = make_shards(tmp_path / "in", 16, (40, 201, 203, 3))
    workers = list(client.run(os.getpid).values())
    output = tmp_path / "out"
    with ThreadPoolExecutor() as pool:
        job = pool.submit(convert_files, tmp_path / "in", output, memory="1M", verify=True, scheduler=client, **AXES)
        while not (any(output.glob("*.npy")) and (victim := stop_a_writer(workers, output))):
            assert not job.done(), f"no worker was caught writing: {job.result()}"
            time.sleep(0.001)
        os.kill(victim, signal.SIGKILL)
        assert len(job.result(timeout=120)) == 16
    assert len(list(output.glob(".restride-*.tmp"))) == 1
    check(output, shards)


def make_store(path, shape):
    zarr = pytest.importorskip("zarr")
    data = np.random.default_rng(3).integers(0, 4000, shape, dtype="uint16")
    group = zarr.create_group(path)
    group.create_array("maps", data=data, chunks=(3, *shape[1:]), dimension_names=("time", "y", "x"))
    group.create_array("y", data=np.arange(shape[1]), dimension_names=("y",))
    return zarr, data


@pytest.mark.filterwarnings("ignore:Consolidated")
@pytest.mark.parametrize(
    "options", [{"memory": "1M", "shards": {"y": 32, "x": 48}}, {"zarr_format": 2, "dtype": "int32"}]
)
def test_a_store_is_converted_in_parts(client, tmp_path, options):
    zarr, data = make_store(tmp_path / "in.zarr", (50, 70, 90))
    options = {"target": ["-y", "x", "time"], "chunks": {"time": -1, "y": 16, "x": 16}, "parts": 5, **options}
    report = convert_store(tmp_path / "in.zarr", tmp_path / "out.zarr", **options)
    assert (report.converted["maps"], report.scratch_bytes) == ((70, 90, 50), data.nbytes if "memory" in options else 0)
    (tmp_path / "in.zarr/maps/c/4/0/0").write_bytes(b"damaged")
    with pytest.raises(FileExistsError):
        convert_store(tmp_path / "in.zarr", tmp_path / "out.zarr", **options)
    with pytest.raises(ValueError, match="c/4/0/0"):
        convert_store(tmp_path / "in.zarr", tmp_path / "out.zarr", force=True, **options)
    result = zarr.open(tmp_path / "out.zarr")
    np.testing.assert_array_equal(result["maps"][...], data[:, ::-1].transpose(1, 2, 0))
    np.testing.assert_array_equal(result["y"][...], np.arange(70)[::-1])


def test_a_worker_is_killed_while_it_writes_a_store(client, tmp_path):
    zarr, data = make_store(tmp_path / "in.zarr", (100, 200, 300))
    client.wait_for_workers(2)
    workers = list(client.run(os.getpid).values())
    options = {"target": "y,x,time", "chunks": {"time": -1, "y": 16, "x": 16}, "memory": "2M", "compress": "gzip:9"}

    def unfinished():
        return glob.glob(f"{tmp_path}/.restride-*/.restride-*/maps")

    with ThreadPoolExecutor() as pool:
        job = pool.submit(convert_store, tmp_path / "in.zarr", tmp_path / "out.zarr", scheduler=client, **options)
        # Once both workers have chunks that are not in the store yet, either is in the middle of a part.
        while len(unfinished()) < 2:
            assert not job.done(), f"no worker was caught writing: {job.result()}"
            time.sleep(0.001)
        os.kill(workers[0], signal.SIGKILL)
        job.result(timeout=120)
    assert sorted(os.listdir(tmp_path)) == ["in.zarr", "out.zarr"]
    np.testing.assert_array_equal(zarr.open(tmp_path / "out.zarr")["maps"][...], data.transpose(1, 2, 0))


def test_an_array_is_normalised_into_blocks_and_back():
    images = np.random.default_rng(2).integers(0, 256, (4, 7, 9, 6), dtype="uint8")
    numbers = {"mean": np.arange(6), "std": 2}
    chunked = da.from_array(images, chunks=(2, 3, 4, 2))
    blocked = convert_array(chunked, "NHWC", "NCHW4c", dtype="float32", pad={"H": 8}, **numbers)
    assert (blocked.dtype, blocked.chunks) == ("float32", ((2, 2), (2,), (8,), (4, 4, 1), (4,)))
    expected = np.pad((images - np.arange(6)) / 2, [(0, 0), (0, 1), (0, 0), (0, 2)]).reshape(4, 8, 9, 2, 4)
    np.testing.assert_array_equal(blocked.compute(scheduler="sync"), expected.transpose(0, 3, 1, 2, 4))
    back = convert_array(blocked, "NCHW4c", "NHWC", extent=6, dtype="uint8", inverse=True, **numbers)
    assert back.shape == (4, 8, 9, 6)
    np.testing.assert_array_equal(back.compute(scheduler="sync")[:, :7], images, strict=True)
