"""The manual's Python that calls cuDNN, against NumPy and against PyTorch on the CPU."""

import os

import numpy as np
import pytest
from cudnn_support import assert_close, download, random, upload
from numpy.lib.stride_tricks import sliding_window_view
from samples import run_python_sample as run

import restride

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("cudnn")]


def floats(*shape, seed=0):
    return random(*shape, dtype="float32", seed=seed)


def test_convolution_and_pooling():
    x, kernel, bias = floats(2, 3, 6, 8), floats(3, 3, 3, 4), floats(4)
    operands = {
        "images": upload(x.transpose(0, 2, 3, 1), "NHWC"),
        "kernel": upload(kernel, "HWIO"),
        "bias": upload(bias, "C"),
    }
    sample = run("cudnn.top.python", restride=restride, **operands)
    windows = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
    y = np.maximum(np.einsum("nihwrs,rsio->nhwo", windows, kernel) + bias, 0)
    assert_close(sample.y, "NHWC", y)
    assert_close(sample.z, "NHWC", y.reshape(2, 3, 2, 4, 2, 4).max((2, 4)))
    assert (sample.z.axes, sample.z.order) == ("NCHW", "NCHW")


def test_layers(cudnn):
    x, shortcut, scale, bias = floats(4, 5, 6, 3), floats(4, 5, 6, 3, seed=1), floats(3), floats(3, seed=1)
    vectors = {"scale": scale, "bias": bias, "running_mean": np.zeros(3, "f4"), "running_variance": np.ones(3, "f4")}
    operands = {name: upload(vector, "C") for name, vector in vectors.items()}
    operands |= {"x": upload(x, "NHWC"), "shortcut": upload(shortcut, "NHWC", "NCHW")}
    sample = run("cudnn-layers.top.python", cudnn=cudnn, **operands)
    mean, inverse = x.mean((0, 1, 2)), 1 / np.sqrt(x.var((0, 1, 2)) + 1e-5)
    features = np.maximum((x - mean) * inverse * scale + bias + shortcut, 0).mean((1, 2))
    assert_close(sample.inverse, "C", inverse)
    assert_close(sample.running_mean, "C", 0.1 * mean)
    assert sample.features.axes == "NC"
    assert_close(sample.features, "NC", features)
    assert_close(sample.best, "N", np.exp(features).max(1) / np.exp(features).sum(1))
    assert download(sample.classes, "N").tolist() == features.argmax(1).tolist()


def test_norms(cudnn):
    x, scale, bias = floats(3, 4, 5, 7), floats(4), floats(4, seed=1)
    operands = {"x": upload(x, "NCHW", "WHCN"), "scale": upload(scale, "C"), "bias": upload(bias, "C")}
    dy = floats(3, 4, 5, 7, seed=1)
    sample = run("cudnn-layers.layer-rms-and-group-norm.python", cudnn=cudnn, dy=upload(dy, "NCHW"), **operands)

    def normalised(values, axis):
        standard = (values - values.mean(axis, keepdims=True)) / np.sqrt(values.var(axis, keepdims=True) + 1e-5)
        return standard.reshape(x.shape) * scale[:, None, None] + bias[:, None, None]

    y = normalised(normalised(x, 1).reshape(3, 2, -1), 2)
    assert_close(sample.y, "NCHW", y)
    assert_close(sample.dscale, "C", (dy * x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5)).sum((0, 2, 3)))


@pytest.mark.skipif(os.environ.get("RESTRIDE_SIMULATED_GPU") == "1", reason="flash attention needs a real GPU")
def test_dot_product_attention():
    fused = random(2, 9, 3, 4, 8, dtype="float16")
    sample = run(
        "cudnn-sequences.scaled-dot-product-attention.python", restride=restride, projected=upload(fused, "NTPHC")
    )
    q, k, v = fused.astype("float64").transpose(2, 0, 3, 1, 4)
    weights = np.tril(np.exp(q @ k.swapaxes(2, 3) / np.sqrt(8)))
    np.testing.assert_allclose(download(sample.y, "NHTC"), weights / weights.sum(3, keepdims=True) @ v, atol=5e-3)


def test_an_lstm_trains(cpu_torch):
    cpu_torch.manual_seed(0)
    module = cpu_torch.nn.LSTM(40, 32, num_layers=2).requires_grad_(False)
    batch, dy = floats(3, 40, 9), upload(floats(9, 3, 32), "TNC")
    sample = run("cudnn-rnn.top.python", restride=restride, module=module, batch=upload(batch, "NCT"), dy=dy)
    first_layer = download(sample.out.h, "LNC")[0]  # Dropout acts only above it.
    y, dx = download(sample.out.y, "NTC"), download(sample.gradients.dx, "NTC")
    for n, length in enumerate([9, 7, 8]):
        _, (h, _) = module(cpu_torch.tensor(batch[n, :, :length].T))
        np.testing.assert_allclose(first_layer[n], h[0], atol=2e-4)
        assert y[n].any(1).tolist() == dx[n].any(1).tolist() == [t < length for t in range(9)]
    assert sample.gradients.dh.shape == sample.gradients.dc.shape == (2, 3, 32)
    assert sample.gradients.dweights.to_pytorch().keys() == module.state_dict().keys()


def test_attention(cpu_torch):
    cpu_torch.manual_seed(0)
    module = cpu_torch.nn.MultiheadAttention(512, 8).requires_grad_(False)
    arrays = {"q": floats(4, 3, 512), "k": floats(90, 3, 512), "v": floats(90, 3, 512, seed=1)}
    operands = {name: upload(array, "TNC") for name, array in arrays.items()}
    sample = run("cudnn-sequences.multi-head-attention.python", restride=restride, module=module, **operands)
    padding = cpu_torch.arange(90) >= cpu_torch.tensor([90, 71, 85])[:, None]
    assert_close(sample.y, "TNC", module(*map(cpu_torch.tensor, arrays.values()), key_padding_mask=padding)[0])


def test_ctc(cpu_torch):
    logits = floats(2, 21, 90)
    sample = run("cudnn-sequences.ctc-loss.python", restride=restride, logits=upload(logits, "NCT"))
    x = cpu_torch.tensor(logits).double().requires_grad_()
    labels = cpu_torch.tensor([3, 1, 20, 4, 15, 7, 19])
    loss = cpu_torch.nn.functional.ctc_loss(
        x.permute(2, 0, 1).log_softmax(2), labels, [90, 71], [3, 4], reduction="none"
    )
    loss.sum().backward()
    assert_close(sample.loss, "N", loss.detach())
    # A GPU sums logarithms of about -250 in float32.
    np.testing.assert_allclose(download(sample.dx, "NCT"), x.grad, atol=2e-3)
