"""What all of restride.cudnn's operations share."""

import gc
import inspect
import pydoc

import numpy as np
import pytest
from cudnn_support import assert_close, download, random, upload

import restride

X, W = random(5, 8, 6, 10, dtype="float16"), random(16, 8, 3, 2, dtype="float16")
POOLED = X.reshape(5, 8, 3, 2, 5, 2).max(axis=(3, 5))
WINDOWS = np.lib.stride_tricks.sliding_window_view(X.astype("float64"), (3, 2), axis=(2, 3))
CONVOLVED = np.einsum("nchwij,ocij->nohw", WINDOWS, W.astype("float64"))


def test_explain_needs_no_gpu(cudnn):
    x, w = restride.wrap(X, "NCHW").to("NHWC"), restride.wrap(W, "OIHW").to("HWIO")
    plan = cudnn.explain(cudnn.convolution, x, w, padding=1)
    assert (plan.operation, plan.route, plan.staged_count, plan.pieces) == ("convolution", "channels-last", 1, 1)
    assert [(part.name, part.copied, part.order) for part in plan.operands] == [
        ("x", False, "NHWC"),
        ("filter", True, "OHWI"),
        ("y", False, "NHWC"),
    ]
    assert plan.operands[1].reason in repr(plan)
    assert cudnn.explain(cudnn.pooling, x, batch_limit=2).pieces == 3
    with pytest.raises(ValueError, match="explain the convolution"):
        cudnn.explain(cudnn.prepare_filter, x, w)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"paddding": 1}, TypeError, "no option `paddding`"),
        ({"x": None}, TypeError, "multiple values for argument 'x'"),
        ({"padding": "full"}, ValueError, "use one of same, valid"),
        ({"stride": (1, 1.5)}, TypeError, "stride is 1.5"),
        ({"groups": 2**70}, TypeError, "64 bits"),
        ({"padding": (1, 1, 1)}, ValueError, "padding"),
        ({"tf32": "no"}, TypeError, "True or False"),
        ({"alpha": "2"}, TypeError, "a number"),
        ({"format": 3}, TypeError, "a string"),
        ({"activation": "gelu"}, ValueError, "one of identity, relu"),
        ({"accumulate": np.float64}, TypeError, "not in float64"),
        ({"workspace_limit": -1}, ValueError, "workspace limit"),
        ({"roles": "NCHW"}, TypeError, "a dict"),
        ({"roles": {"feature": "C"}}, ValueError, "one of batch, channel"),
        ({"roles": {"batch": "NB"}}, ValueError, "one letter"),
        ({"out": X}, TypeError, r"restride.wrap\(out, axes\)"),
        ({"bias": np.zeros(3, "float16")}, ValueError, "bias has the extents"),
        ({"report": True}, TypeError, "a function"),
        ({"stream": "main"}, TypeError, "the stream is"),
    ],
)
def test_bad_options_are_named(cudnn, options, error, message):
    with pytest.raises(error, match=message):
        cudnn.convolution(restride.wrap(X, "NCHW"), restride.wrap(W, "OIHW"), **options)


def test_help_shows_the_options(cudnn):
    text = pydoc.render_doc(cudnn.convolution, renderer=pydoc.plaintext)
    assert "groups: 'int' = 1" in text and "batch_limit: 'int | None' = None" in text and "**" not in text
    assert "bidirectional" in cudnn.RnnWeights.__init__.__doc__


def test_each_parameter_reaches_the_option_of_its_name(cudnn):
    """The extension reads them by position, and names the one that it cannot read."""
    tensor, vector = restride.wrap(X, "NCHW"), restride.wrap(X[0, :, 0, 0], "C")
    known = {"labels": [[1]], "probability": 0.5, "factor": 2, "alpha": 2, "axes": "C", "groups": 2}
    checked = 0
    for function in (getattr(cudnn, name) for name in cudnn.__all__):
        if not hasattr(function, "__signature__") or function.__name__.startswith(("rnn", "attention", "prepare")):
            continue
        parameters = inspect.signature(function).parameters.values()
        needed = {
            p.name: known.get(p.name, vector if p.annotation == "object" else tensor)
            for p in parameters
            if p.default is p.empty
        }
        for parameter in parameters:
            if "object" not in parameter.annotation:
                with pytest.raises((TypeError, ValueError), match=rf"\b{parameter.name} is "):
                    cudnn.explain(function, **{**needed, parameter.name: 1j})
                checked += 1
    assert checked > 250


def test_bad_operands_are_named(cudnn, gpu_problem):
    x = restride.wrap(X, "NCHW")
    with pytest.raises(TypeError, match="missing 1 required positional argument: 'filter'"):
        cudnn.convolution(x)
    with pytest.raises(TypeError, match="positional arguments but 3 were given"):
        cudnn.pooling(x, 2, 2)
    with pytest.raises(RuntimeError if gpu_problem else ValueError, match="needs a GPU" if gpu_problem else "upload"):
        cudnn.pooling(x)


@pytest.mark.gpu
def test_a_host_operand_is_refused(cudnn):
    with pytest.raises(ValueError, match=r'filter.to\(format, device="cuda"\)'):
        cudnn.convolution(upload(X, "NCHW"), restride.wrap(W, "OIHW"))


@pytest.mark.gpu
@pytest.mark.parametrize("measure", [False, True])
def test_formats(cudnn, measure):
    x, w = upload(X, "NCHW", "WHCN"), upload(W, "OIHW")
    named = cudnn.convolution(x, w, format="CHWN:F", measure=measure)
    assert (named.axes, named.order) == ("CHWN", "NWHC")
    assert_close(named, "NCHW", CONVOLVED)
    reports = []
    fastest = cudnn.convolution(x, w, format="fastest", measure=measure, batch_limit=2, report=reports.append)
    (report,) = reports
    assert report.pieces == 3 and fastest.axes == "NCHW" and fastest.order == report.operands[2].order
    assert_close(fastest, "NCHW", CONVOLVED)


@pytest.mark.gpu
def test_a_strided_destination_keeps_its_gaps(cudnn):
    expected = np.full((5, 8, 3, 10), 7, "float16")
    whole = upload(expected, "NCHW")
    cudnn.pooling(upload(X, "NCHW"), out=whole.slice("W", 1, None, 2).view("WHCN"))
    expected[..., 1::2] = POOLED
    np.testing.assert_array_equal(download(whole, "NCHW"), expected)


@pytest.mark.gpu
def test_roles(cudnn):
    roles = {"batch": "B", "channel": "F", "space": "YX", "filter_output": "K", "filter_input": "C"}
    x, w = upload(X, "BFYX").view("XYFB"), upload(W, "KCRS").view("SRCK")
    assert_close(cudnn.convolution(x, w, roles={**roles, "filter_space": "RS"}), "BFYX", CONVOLVED)


@pytest.mark.gpu
def test_a_prepared_filter_needs_no_copy_and_owns_its_memory(cudnn):
    x, w = upload(X, "NCHW", "NHWC"), upload(W, "OIHW", "HWIO")
    with pytest.raises(ValueError, match="filter needs one"):
        cudnn.convolution(x, w, copy=False)
    prepared = cudnn.prepare_filter(x, w)
    again = cudnn.prepare_filter(x, prepared)
    assert restride.shares_memory(prepared, again) and not restride.shares_memory(prepared, w)
    del w, prepared
    gc.collect()
    assert_close(cudnn.convolution(x, again, copy=False), "NCHW", CONVOLVED)


@pytest.mark.gpu
def test_nan_policy(cudnn):
    x = upload(np.array([[[1, np.nan, 3, 2]]], "float32"), "NCL")
    np.testing.assert_array_equal(download(cudnn.pooling(x), "L"), [np.nan, 3])
    np.testing.assert_array_equal(download(cudnn.pooling(x, propagate_nan=False), "L"), [1, 3])


@pytest.mark.gpu
@pytest.mark.parametrize("memory_format", ["contiguous_format", "channels_last"])
def test_torch_tensors(cudnn, torch, memory_format):
    layout = getattr(torch, memory_format)
    x, w = torch.from_numpy(X).cuda().to(memory_format=layout), torch.from_numpy(W).cuda()
    bias = torch.linspace(-1, 1, 16, dtype=torch.float16, device="cuda")
    y = cudnn.convolution(restride.wrap(x, "NCHW"), restride.wrap(w, "OIHW"), bias=bias)
    assert torch.from_dlpack(y).is_contiguous(memory_format=layout)
    assert_close(y, "NCHW", torch.nn.functional.conv2d(x.double(), w.double(), bias.double()).cpu())


@pytest.mark.gpu
@pytest.mark.parametrize("explicit", [False, True])
def test_torch_streams_wait_for_the_call_and_it_for_them(cudnn, torch, explicit):
    side, other = torch.cuda.Stream(), torch.cuda.Stream()
    # The first pass loads the kernels, which may wait for the whole device.
    for cycles, value in ((1, 1.0), (600_000_000, 7.0)):
        x, out = torch.zeros(2, 3, 8, 10, device="cuda"), torch.zeros(2, 3, 4, 5, device="cuda")
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            image, options = restride.wrap(x, "NCHW"), {"stream": other} if explicit else {}
            torch.cuda._sleep(cycles)
            x.fill_(value)
            y = cudnn.pooling(image, **options)
            cudnn.pooling(image, out=restride.wrap(out, "NCHW"), **options)
            x.fill_(-1)
            total = (torch.from_dlpack(y) + out).cpu()
        assert total.unique().tolist() == [2 * value]
