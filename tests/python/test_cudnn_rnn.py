"""Recurrent networks against torch.nn in float64 on the CPU."""

import gc
import itertools

import numpy as np
import pytest
from cudnn_support import download, random, upload

import restride

pytestmark = pytest.mark.gpu

# A GPU rounds the gates and states at every step.
TOLERANCE = {"float16": 3e-2, "float32": 2e-4, "float64": 1e-10}
NETWORKS = [("relu", 0), ("tanh", 0), ("gru", 0), ("lstm", 0), ("lstm", 2)]


def assert_close(tensor, axes, expected):
    bound = TOLERANCE[tensor.dtype]
    actual = download(tensor, axes).astype("float64")
    assert actual.shape == tuple(expected.shape)
    np.testing.assert_allclose(actual, expected.detach().numpy(), rtol=bound, atol=bound)


@pytest.fixture
def network(cudnn, cpu_torch):
    """Makes a module with two layers in both directions, and the same weights for restride."""

    def make(cell, projection=0, dtype="float64", bias=True):
        cpu_torch.manual_seed(0)
        kind = {"lstm": cpu_torch.nn.LSTM, "gru": cpu_torch.nn.GRU}.get(cell, cpu_torch.nn.RNN)
        own = {"lstm": {"proj_size": projection}, "gru": {}}.get(cell, {"nonlinearity": cell})
        module = kind(7, 5, num_layers=2, bidirectional=True, bias=bias, **own).to(getattr(cpu_torch, dtype))
        options = {"projection_size": projection, "bias": "both" if bias else "none", "dtype": dtype}
        weights = cudnn.RnnWeights(cell, 7, 5, layers=2, bidirectional=True, **options)
        weights.load_pytorch(module.state_dict())
        return module.double(), weights

    return make


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(("cell", "projection"), NETWORKS)
def test_every_order(cudnn, cpu_torch, network, cell, projection, dtype):
    module, weights = network(cell, projection, dtype, bias=dtype != "float32")
    x = random(6, 3, 7, dtype=dtype)
    y, states = module(cpu_torch.tensor(x).double())
    for order in map("".join, itertools.permutations("TNC")):
        result = cudnn.rnn(upload(x, "TNC", order), weights)
        assert (result.y.order, result.h.axes, result.c is None) == (order, "LNC", cell != "lstm")
        assert_close(result.y, "TNC", y)
        assert_close(result.h, "LNC", states[0] if cell == "lstm" else states)


@pytest.mark.parametrize("order", ["TNC", "NTC", "CTN", "packed"])
@pytest.mark.parametrize(("cell", "projection"), NETWORKS)
def test_lengths_states_and_gradients(cudnn, cpu_torch, network, cell, projection, order):
    module, weights = network(cell, projection)
    utilities, packed = cpu_torch.nn.utils.rnn, order == "packed"
    lengths = cpu_torch.tensor([6, 4, 1] if packed else [4, 1, 5])
    axes, order = ("TC", "TC") if packed else ("TNC", order)
    arrays = {"x": random(11, 7) if packed else random(6, 3, 7), "h": random(4, 3, projection or 5)}
    if cell == "lstm":
        arrays["c"] = random(4, 3, 5, seed=1)
    x, *initial = (cpu_torch.tensor(array, requires_grad=True) for array in arrays.values())
    sequences = utilities.pack_padded_sequence(
        cpu_torch.zeros(6, 3, 7) if packed else x, lengths, enforce_sorted=packed
    )
    y, final = module(sequences._replace(data=x) if packed else sequences, initial if cell == "lstm" else initial[0])
    y = y.data if packed else utilities.pad_packed_sequence(y, total_length=6)[0]
    outputs = dict(zip("yhc", [y, *final] if cell == "lstm" else [y, final], strict=False))
    slopes = {name: random(*output.shape, seed=ord(name)) for name, output in outputs.items()}
    cpu_torch.autograd.backward(list(outputs.values()), [cpu_torch.tensor(slope) for slope in slopes.values()])

    states = {name: upload(arrays[name], "LNC", "NCL") for name in arrays if name != "x"}
    result = cudnn.rnn(
        upload(arrays["x"], axes, order), weights, lengths=lengths, packed=packed, training=True, **states
    )
    names = list(states)
    del weights, states  # The result keeps what its gradient reads.
    gc.collect()
    gradients = cudnn.rnn_gradient(
        result, upload(slopes["y"], axes), **{"d" + name: upload(slopes[name], "LNC") for name in names}
    )
    assert_close(result.y, axes, y)
    assert_close(gradients.dx, axes, x.grad)
    for name, state in zip(names, initial, strict=True):
        assert_close(getattr(result, name), "LNC", outputs[name])
        assert_close(getattr(gradients, "d" + name), "LNC", state.grad)
    found = gradients.dweights.to_pytorch()
    assert found.keys() == module.state_dict().keys()
    for name, parameter in module.named_parameters():
        assert_close(found[name], "OI"[: parameter.ndim], parameter.grad)


def test_a_keras_gru_by_its_own_formula(cudnn):
    kernel, recurrent, bias, x = random(4, 9), random(3, 9), random(2, 9), random(2, 5, 4)
    h = np.zeros((2, 3))
    for step in x.transpose(1, 0, 2):
        (xz, xr, xh), (hz, hr, hh) = np.split(step @ kernel + bias[0], 3, 1), np.split(h @ recurrent + bias[1], 3, 1)
        z, r = 1 / (1 + np.exp(-xz - hz)), 1 / (1 + np.exp(-xr - hr))
        h = z * h + (1 - z) * np.tanh(xh + r * hh)
    weights = cudnn.RnnWeights("gru", 4, 3, dtype=np.float64)
    weights.load_keras([kernel, upload(recurrent, "IO"), bias])
    np.testing.assert_allclose(download(cudnn.rnn(upload(x, "NTC"), weights).h, "NC"), h, atol=1e-10)
    with pytest.raises(TypeError, match="reset_after=False"):
        weights.load_keras([kernel, recurrent, bias[0]])


def test_gates_are_views_that_outlive_their_weights(cudnn):
    weights = cudnn.RnnWeights("lstm", 4, 3)
    forget = weights.gates["bias_ih_l0.forget"]
    restride.wrap(np.float32([1, 2, 3]), "O").copy_to(forget)
    assert restride.shares_memory(forget, weights.space)
    other = weights.over(weights.space.to("W", copy=True))
    del weights
    gc.collect()
    assert download(forget, "O").tolist() == [1, 2, 3]
    assert download(other.to_pytorch()["bias_ih_l0"], "O").tolist() == [0] * 3 + [1, 2, 3] + [0] * 6


def test_dropout_destinations_and_explanations(cudnn):
    weights = cudnn.RnnWeights("tanh", 7, 5, layers=2)
    shapes = {name: tensor.shape for name, tensor in weights.to_pytorch().items()}
    weights.load_pytorch({name: random(*shape, dtype="float32") for name, shape in shapes.items()})
    x, out = (
        upload(random(6, 3, 7, dtype="float32"), "TNC", "NTC"),
        restride.empty("CNT", (5, 3, 6), "float32", device="cuda"),
    )
    first = cudnn.rnn(x, weights, training=True, dropout=0.5, seed=3)
    assert not np.allclose(
        download(cudnn.rnn(x, weights, training=True, dropout=0.5).y, "TNC"), download(first.y, "TNC")
    )
    again = cudnn.rnn(x, weights, training=True, dropout=0.5, seed=3, out=out)
    np.testing.assert_array_equal(download(out, "TNC"), download(first.y, "TNC"))
    assert cudnn.rnn_gradient(again, first.y, weights=False).dweights is None
    plan = cudnn.explain(cudnn.rnn, x, weights)
    assert (plan.route, plan.staged_count) == ("batch-major", 0)
    assert cudnn.explain(cudnn.rnn_gradient, again, first.y).staged_count == 1


def test_bad_arguments_are_named(cudnn):
    weights, x = cudnn.RnnWeights("gru", 7, 5), upload(random(6, 3, 7, dtype="float32"), "TNC")
    for call, error, message in [
        (lambda: cudnn.RnnWeights("elman", 7, 5), ValueError, "one of relu, tanh, lstm, gru"),
        (lambda: cudnn.RnnWeights("gru", 7, 5, num_layers=2), TypeError, "num_layers"),
        (lambda: cudnn.RnnWeights("gru", 7, 5, device="cpu"), ValueError, "GPU"),
        (lambda: weights.load_pytorch([]), TypeError, "state_dict"),
        (lambda: weights.load_pytorch({"gru.weight_ih_l0": random(15, 7)}), ValueError, "prefix"),
        (lambda: weights.load_keras([[1.0]] * 3), TypeError, "list"),
        (lambda: cudnn.rnn(x), TypeError, "argument: 'weights'"),
        (lambda: cudnn.rnn(x, weights, lengths=[6, 6]), ValueError, "2 lengths for 3"),
        (lambda: cudnn.rnn_gradient(cudnn.rnn(x, weights), x), ValueError, "training=True"),
        (lambda: cudnn.rnn_gradient(x, x), TypeError, "the result of rnn"),
    ]:
        with pytest.raises(error, match=message):
            call()
