"""Activation, softmax, batch normalisation, dropout, arithmetic and reduction against PyTorch in float64 on the CPU."""

import numpy as np
import pytest
from cudnn_support import assert_close, download, random, upload

pytestmark = pytest.mark.gpu
SHAPE = (3, 4, 5, 7)


@pytest.fixture(params=[("NCHW", "float32"), ("NHWC", "float16"), ("WHCN", "float64"), ("CWNH", "float32")], ids=str)
def data(request):
    """x and dy as arrays, and on the GPU in two different orders."""
    order, dtype = request.param
    x, dy = 2 * random(*SHAPE, dtype=dtype), random(*SHAPE, dtype=dtype, seed=1)
    return x, dy, upload(x, "NCHW", order), upload(dy, "NCHW", order[::-1])


@pytest.fixture
def differentiate(cpu_torch):
    """Returns `function(torch.nn.functional, *inputs)`, and the gradient of each input from dy."""

    def call(function, dy, *inputs):
        inputs = [cpu_torch.tensor(array, dtype=cpu_torch.float64, requires_grad=True) for array in inputs]
        y = function(cpu_torch.nn.functional, *inputs)
        y.backward(cpu_torch.tensor(dy, dtype=cpu_torch.float64))
        return y.detach().numpy(), *(tensor.grad.numpy() for tensor in inputs)

    return call


@pytest.mark.parametrize(
    ("function", "reference"),
    [
        ("identity", lambda f, x: 1 * x),
        ("relu", lambda f, x: f.relu(x)),
        (("clipped_relu", 1.5), lambda f, x: f.hardtanh(x, 0, 1.5)),
        ("sigmoid", lambda f, x: x.sigmoid()),
        ("tanh", lambda f, x: x.tanh()),
        (("elu", 0.5), lambda f, x: f.elu(x, 0.5)),
    ],
)
def test_activation(cudnn, data, differentiate, function, reference):
    x, dy, on_gpu, dy_on_gpu = data
    expected, dx = differentiate(reference, dy, x)
    y = cudnn.activation(on_gpu, function, copy=False)
    assert y.order == on_gpu.order
    assert_close(y, "NCHW", expected)
    assert_close(cudnn.activation_gradient(on_gpu, y, dy_on_gpu, function, alpha=2), "NCHW", 2 * dx)


@pytest.mark.parametrize("mode", ["accurate", "fast", "log"])
@pytest.mark.parametrize(("axes", "dims"), [(None, (1,)), ("wn", (0, 3))])
def test_softmax(cudnn, data, differentiate, mode, axes, dims):
    def reference(f, x):
        logarithm = x - x.logsumexp(dims, keepdim=True)
        return logarithm if mode == "log" else logarithm.exp()

    x, dy, on_gpu, dy_on_gpu = data
    expected, dx = differentiate(reference, dy, x)
    y = cudnn.softmax(on_gpu, axes, mode=mode)
    assert_close(y, "NCHW", expected)
    assert_close(cudnn.softmax_gradient(y, dy_on_gpu, axes, mode=mode), "NCHW", dx)


@pytest.mark.parametrize("axes", ["C", "CHW"])
def test_batch_norm(cudnn, cpu_torch, data, differentiate, axes):
    x, dy, on_gpu, dy_on_gpu = data
    shape = SHAPE[1 : 1 + len(axes)]
    arrays = [1.5 + random(*shape, dtype=np.promote_types(x.dtype, "float32"), seed=seed) for seed in range(4)]
    scale, bias, mean, variance = (upload(array, axes) for array in arrays)
    running = [cpu_torch.tensor(array, dtype=cpu_torch.float64).flatten() for array in arrays[2:]]
    options = {"epsilon": 0.01, "per_activation": axes == "CHW"}

    def reference(training):
        def call(f, x, scale, bias):
            x = x.reshape(len(x), scale.numel(), -1)
            return f.batch_norm(x, *running, scale.flatten(), bias.flatten(), training, 0.3, 0.01).reshape(SHAPE)

        return differentiate(call, dy, x, *arrays[:2])

    assert_close(cudnn.batch_norm(on_gpu, scale, bias, mean, variance, **options), "NCHW", reference(False)[0])
    y, *saved = cudnn.batch_norm_training(on_gpu, scale, bias, mean, variance, momentum=0.3, **options)
    results = y, *cudnn.batch_norm_gradient(on_gpu, dy_on_gpu, scale, *saved, **options), mean, variance
    expected = *reference(True), *(statistic.reshape(shape) for statistic in running)
    for result, value in zip(results, expected, strict=True):
        assert_close(result, "NCHW" if value.ndim == 4 else axes, value)


def test_dropout(cudnn, data):
    x, dy, on_gpu, dy_on_gpu = data
    y, mask = cudnn.dropout(on_gpu, 0.25, seed=1)
    kept = download(y, "NCHW") != 0
    assert 0.6 < kept.mean() < 0.9
    assert_close(y, "NCHW", kept * x / 0.75)
    assert_close(cudnn.dropout_gradient(dy_on_gpu, mask, 0.25), "NCHW", kept * dy / 0.75)
    assert not np.array_equal(download(cudnn.dropout(on_gpu, 0.25)[0], "NCHW") != 0, kept)
    assert np.array_equal(download(cudnn.dropout(on_gpu, 0.25, seed=1)[0], "NCHW") != 0, kept)


@pytest.mark.parametrize("name", ["add", "multiply", "minimum", "maximum"])
def test_broadcasting(cudnn, cpu_torch, data, name):
    x, _, on_gpu, _ = data
    small = random(7, 4, dtype=x.dtype)
    expected = getattr(cpu_torch, name)(2 * cpu_torch.tensor(small.T[:, None]).double(), -cpu_torch.tensor(x).double())
    assert getattr(cudnn, name)(upload(small, "WC"), on_gpu, alpha=2, alpha_b=-1, out=on_gpu) is on_gpu
    assert_close(on_gpu, "NCHW", expected)


def test_unary_operations(cudnn, data):
    x, dy, on_gpu, dy_on_gpu = data
    assert_close(cudnn.scale(on_gpu, -3), "NCHW", -3 * x)
    assert_close(cudnn.square_root(cudnn.multiply(on_gpu, on_gpu), alpha=4), "NCHW", 2 * abs(x))
    assert_close(cudnn.complement(on_gpu, beta=2, out=dy_on_gpu), "NCHW", 1 - x + 2 * dy)


@pytest.mark.parametrize(
    ("mode", "reference"),
    [
        ("sum", lambda rows: rows.sum(-1)),
        ("product", lambda rows: rows.prod(-1)),
        ("min", lambda rows: rows.amin(-1)),
        ("max", lambda rows: rows.amax(-1)),
        ("absolute_max", lambda rows: rows.abs().amax(-1)),
        ("mean", lambda rows: rows.mean(-1)),
        ("norm1", lambda rows: rows.norm(1, -1)),
        ("norm2", lambda rows: rows.norm(2, -1)),
        ("product_without_zeros", lambda rows: rows.where(rows != 0, 1).prod(-1)),
    ],
)
def test_reduction(cudnn, cpu_torch, data, mode, reference):
    x, _, on_gpu, _ = data
    rows = cpu_torch.tensor(x).double().permute(1, 3, 2, 0).flatten(2)
    y = cudnn.reduce(on_gpu, "HN", mode, copy=False)
    assert y.axes == "CW"
    assert_close(y, "CW", reference(rows))
    if mode in ("min", "max"):
        values, indices = cudnn.reduce_with_indices(on_gpu, "HN", mode)
        assert_close(values, "CW", reference(rows))
        assert_close(values, "CW", np.take_along_axis(rows.numpy(), download(indices, "CWI"), -1)[..., 0])


def test_bias_gradient(cudnn, data, differentiate):
    x, dy, _, dy_on_gpu = data
    *_, expected = differentiate(lambda f, *inputs: f.conv2d(*inputs), dy, x, random(4, 4, 1, 1), random(4))
    assert_close(cudnn.convolution_bias_gradient(dy_on_gpu), "C", expected)


def test_refusals(cudnn):
    x, vector = upload(random(*SHAPE), "NCHW"), upload(random(4), "C")
    with pytest.raises(TypeError, match="argument: 'probability'"):
        cudnn.dropout_gradient(x, cudnn.dropout(x)[1])
    with pytest.raises(TypeError, match="argument: 'variance'"):
        cudnn.batch_norm(x, vector, vector, vector)
    with pytest.raises(TypeError, match="or neither"):
        cudnn.batch_norm_training(x, vector, vector, vector)
    with pytest.raises(ValueError, match="no axis Q"):
        cudnn.softmax(x, "Q")
