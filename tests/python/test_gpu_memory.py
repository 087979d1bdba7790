"""Whose memory a result takes, and what dropping it may not disturb. What could crash runs in a process of its own."""

import time

import pytest

import restride

pytestmark = pytest.mark.gpu

SHAPE = (2, 3, 5, 7)


def test_results_use_pytorchs_allocator(torch, cudnn):
    x = restride.wrap(torch.rand(64, 32, 50, 70, device="cuda"), "NCHW")
    for call in (lambda: x.to("NHWC"), lambda: cudnn.activation(x)):
        before = torch.cuda.memory_allocated()
        y = call()
        assert torch.cuda.memory_allocated() - before >= x.nbytes
        del y
        assert torch.cuda.memory_allocated() == before


def test_results_use_cupys_allocator(cupy):
    x, pool = restride.wrap(cupy.ones((64, 32, 50, 70)), "NCHW"), cupy.get_default_memory_pool()
    before = pool.used_bytes()
    y = x.to("NHWC")
    assert pool.used_bytes() - before >= x.nbytes
    del y
    assert pool.used_bytes() == before


def test_our_own_pool_is_bounded_and_can_be_trimmed(torch):
    restride.trim_memory()
    free, total = torch.cuda.mem_get_info()
    restride.empty("E", [total // 4], "uint8", device="cuda")
    deadline = time.monotonic() + 20
    while free - torch.cuda.mem_get_info()[0] > total // 7 and time.monotonic() < deadline:
        time.sleep(0.01)
    assert free - torch.cuda.mem_get_info()[0] <= total // 7
    restride.trim_memory()
    assert free - torch.cuda.mem_get_info()[0] < total // 100


def test_a_gpu_without_pools(torch, run_python):
    code = """
import os; os.environ["RESTRIDE_NO_POOL"] = "1"
import numpy, restride
x = numpy.random.rand(30, 50)
for _ in range(20):
    y = restride.wrap(x, "HW").to("HW", device=0).to("WH").to("WH", device="cpu")
print(numpy.array_equal(y, x.T))
"""
    assert run_python(code) == "True\n"


@pytest.mark.parametrize("elsewhere", [False, True])
def test_dropping_tensors_leaves_a_capture_alone(torch, cupy, run_python, elsewhere):
    """Any thread can ruin this capture, so it runs in a process without JAX, whose own thread would."""
    code = f"""
import threading, time, cupy, torch, restride
shape, stream = (2, 3, 5, 7), torch.cuda.Stream()
own = restride.empty("NCHW", shape, "float32", device="cuda")
held = [own, own.to("NHWC", device="pinned"), torch.from_dlpack(own.to("WHCN"))]
held += [own.to("NHWC", stream=on) for on in (stream, stream.cuda_stream)]
held += [restride.wrap(x, "NCHW").to("NHWC") for x in (torch.rand(shape, device="cuda"), cupy.ones(shape))]
del own
x, graph = torch.ones(8, device="cuda"), torch.cuda.CUDAGraph()
with torch.cuda.graph(graph, stream=stream):
    y = x + 1
    if {elsewhere}:
        thread = threading.Thread(target=held.clear)
        thread.start()
        thread.join()
    held.clear()
    time.sleep(0.05)  # For the thread that drops owners.
graph.replay()
print(y.tolist() == [2] * 8)
"""
    assert run_python(code) == "True\n"


def test_a_deleter_that_runs_late_leaves_a_capture_alone(torch, cupy, run_python):
    code = """
import threading, cupy, torch, restride
freed = threading.Event()
class Owner:
    address = cupy.cuda.runtime.malloc(24)
    __cuda_array_interface__ = {"shape": (2, 3), "typestr": "<f4", "data": (address, False), "version": 3}
    def __del__(self):
        cupy.cuda.runtime.free(self.address)
        freed.set()
held = restride.wrap(Owner(), "HW")
held.to("WH")
x, graph = torch.ones(8, device="cuda"), torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    y = x + 1
    del held
    assert freed.wait(20)
graph.replay()
print(y.tolist() == [2] * 8)
"""
    assert run_python(code) == "True\n"


def test_a_capture_on_the_per_thread_stream(cupy):
    x, y, stream = cupy.zeros((30, 50)), cupy.zeros((50, 30)), cupy.cuda.Stream.ptds
    restride.wrap(x, "HW").copy_to(restride.wrap(y, "WH"))
    cupy.cuda.Device().synchronize()
    with stream:
        stream.begin_capture()
        restride.wrap(x, "HW").copy_to(restride.wrap(y, "WH"))
        graph = stream.end_capture()
        x[:] = cupy.arange(1500).reshape(30, 50)
        graph.launch(stream)
        assert cupy.array_equal(y, x.T)


def test_dropping_pinned_memory_does_not_wait(torch):
    held, stream = [restride.empty("NCHW", SHAPE, "float32", device="pinned")], torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(1_500_000_000)
    held.clear()
    assert not stream.query()
    stream.synchronize()


def test_results_outlive_a_bare_stream_and_a_flip_does_not_abort(torch, cupy, run_python):
    code = """
import cupy, torch, restride
handle = cupy.cuda.runtime.streamCreate()
values = torch.rand(30, 50, device="cuda")
sources = [restride.wrap(values, "HW"), restride.wrap(values.cpu().numpy(), "HW").to("HW", device=0)]
results = [x.to("WH", stream=handle) for x in sources] + [restride.empty("E", [9], "int8", device=0, stream=handle)]
results[1].synchronize()
cupy.cuda.runtime.streamDestroy(handle)
assert all(torch.equal(torch.from_dlpack(y), values.T) for y in results[:2])
del sources, results
torch.cuda.synchronize()
try:
    torch.as_tensor(restride.wrap(values, "HW").flip("W"), device="cuda")
except Exception:
    print("refused")
"""
    assert run_python(code) == "refused\n"


def test_wrap_waits_for_the_stream_of_an_array_interface(torch):
    x, side = torch.zeros(64, 3, 50, 70, device="cuda"), torch.cuda.Stream()
    foreign = type("Foreign", (), {"__cuda_array_interface__": x.__cuda_array_interface__})()
    for value, cycles in [(1, 1), (2, 600_000_000)]:  # The first round loads the kernels.
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(cycles)
            x.fill_(value)
        assert torch.from_dlpack(restride.wrap(foreign, "NCHW", stream=side).to("NHWC")).min().item() == value


def test_a_device_may_be_a_number_or_pytorchs(torch):
    x = restride.wrap(torch.rand(3, 5), "HW")
    assert {x.to("WH", device=device).device for device in (0, torch.device("cuda"), torch.device(0))} == {"cuda:0"}
