"""Calls that PyTorch captures in a CUDA graph, replayed on other values."""

import pytest

import restride

pytestmark = pytest.mark.gpu


def capturing(torch, graph, stream=None):
    """Only this thread can ruin the capture. Once another test has used JAX, a thread of JAX's would now and then."""
    return torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local")


def replayed(torch, call, source):
    """Captures `call` after one plain run, and replays it on a source with new values."""
    call()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with capturing(torch, graph):
        call()
    source.uniform_()
    graph.replay()
    torch.cuda.synchronize()


def test_a_conversion(torch):
    source, result = torch.zeros(4, 3, 50, 70, device="cuda"), torch.zeros(4, 50, 70, 3, device="cuda")
    replayed(torch, lambda: restride.wrap(source, "NCHW").copy_to(restride.wrap(result, "NHWC")), source)
    assert torch.equal(result, source.permute(0, 2, 3, 1))


def test_a_capture_may_allocate_its_results(torch):
    x, results = torch.zeros(64, 32, 50, 70, device="cuda"), []

    def convert():
        results[:] = torch.from_dlpack(restride.wrap(x, "NCHW").to("NHWC")), restride.contiguous(x.permute(0, 2, 3, 1))

    replayed(torch, convert, x)
    assert [torch.equal(y, x.permute(0, 2, 3, 1)) for y in results] == [True, True]


def test_a_convolution_that_stages_its_operands(torch, cudnn):
    x, w, y = (torch.rand(shape, device="cuda") for shape in [(9, 7, 8, 2), (3, 2, 8, 4), (8, 5, 4, 2)])

    def convolve():
        cudnn.convolution(restride.wrap(x, "WHCN"), restride.wrap(w, "HWIO"), out=restride.wrap(y, "WHCN"))

    replayed(torch, convolve, x)
    expected = torch.nn.functional.conv2d(x.cpu().permute(3, 2, 1, 0), w.cpu().permute(3, 2, 0, 1))
    torch.testing.assert_close(y.cpu().permute(3, 2, 1, 0), expected, rtol=1e-4, atol=1e-4)


def test_each_replay_of_dropout_draws_a_new_mask(torch, cudnn):
    x, y = torch.ones(2, 50_000, device="cuda")
    graph, stream, masks = torch.cuda.CUDAGraph(), torch.cuda.Stream(), []
    cudnn.dropout(restride.wrap(x, "E"), stream=stream)
    with capturing(torch, graph, stream):
        cudnn.dropout(restride.wrap(x, "E"), 0.5, out=restride.wrap(y, "E"))
    for _ in range(2):
        graph.replay()
        masks.append(y != 0)
    assert 0.48 < (masks[0] != masks[1]).float().mean() < 0.52
