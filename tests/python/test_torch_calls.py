"""restride's calls inside PyTorch: under autograd, its compilers and its transforms."""

import io
import pickle
import warnings

import pytest

import restride

PATTERN = "b c (h p) w -> b (h w) (p c)"


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def x(request, torch):
    """Large enough for the kernels."""
    torch.manual_seed(0)
    return torch.randn(5, 24, 28, 31 if request.param == "cpu" else 1801, dtype=torch.float64, device=request.param)


def ours(x):
    return restride.contiguous(restride.rearrange(x, PATTERN, p=4).sin().transpose(1, 2)) ** 2


def plain(x):
    b, c, h, w = x.shape
    return x.reshape(b, c, h // 4, 4, w).permute(0, 2, 4, 3, 1).reshape(b, -1, 4 * c).sin().transpose(1, 2) ** 2


def test_torch_first_and_second_derivatives(torch, x):
    def derivatives(call):
        y = call(x.requires_grad_())
        (first,) = torch.autograd.grad(y, x, torch.arange(y.shape[-1]).to(x).expand_as(y), create_graph=True)
        return y, first, *torch.autograd.grad((first * x).sum(), x)

    assert "Merged" in restride.rearrange(x.requires_grad_(), PATTERN, p=4).grad_fn.name()
    torch.testing.assert_close(derivatives(ours), derivatives(plain))


def test_torch_forward_mode_and_transforms(torch, x):
    def results(call):
        with torch.autograd.forward_ad.dual_level():
            dual = call(torch.autograd.forward_ad.make_dual(x, x.cos()))
            tangent = torch.autograd.forward_ad.unpack_dual(dual).tangent
        gradient = torch.func.grad(lambda x: call(x).sum())
        return tangent, torch.func.jvp(call, (x,), (x.cos(),)), torch.vmap(gradient, 2)(torch.stack([x, -x], 2))

    torch.testing.assert_close(results(ours), results(plain))


def test_torch_compiles_once_for_every_size(torch, x):
    graphs = []
    torch.compiler.reset()
    compiled = torch.compile(ours, fullgraph=True, dynamic=True, backend=lambda graph, _: graphs.append(graph) or graph)
    for given in (x, x[:3, :7, :20, :11].clone()):
        torch.testing.assert_close(compiled(given), plain(given))
    assert len(graphs) == 1


def test_torch_exports_and_traces(torch, x):
    class Module(torch.nn.Module):
        def forward(self, x):
            return ours(x)

    other = x[:3].cos()
    for strict in (False, True):
        exported = torch.export.export(Module(), (x,), dynamic_shapes=[{0: torch.export.Dim("batch")}], strict=strict)
        torch.testing.assert_close(exported.module()(other), plain(other))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.testing.assert_close(torch.jit.trace(Module(), x)(other), plain(other))


def test_torch_tensors_whose_memory_is_not_their_value(torch, x):
    conjugate = torch.complex(x, x.cos()).conj()
    for given in (conjugate, conjugate.imag):
        torch.testing.assert_close(ours(given), plain(given))
    assert ours(x.to("meta")).shape == plain(x).shape


def test_torch_orders_and_casts(torch, x):
    for given in (x.float().transpose(0, 2), x[:2, :3, :4, :5].float().transpose(0, 2)):
        for order, axes in [("C", (0, 1, 2, 3)), ("F", (3, 2, 1, 0)), ("channels_last", (0, 2, 3, 1))]:
            for dtype in (None, torch.bfloat16, torch.int32):
                y = restride.contiguous(given, order, dtype=dtype)
                assert y.permute(axes).is_contiguous() and torch.equal(y, given.to(dtype or given.dtype))
                assert restride.contiguous(y, order, dtype=dtype) is y
    leaf = x.float().requires_grad_()
    restride.contiguous(leaf, "channels_last", dtype=torch.bfloat16).relu_().sum().backward()
    assert torch.equal(leaf.grad, (leaf > 0).float())


def test_torch_autograd_notices_a_write(torch, x):
    loss = (torch.ones_like(x, requires_grad=True) * x).sum()
    restride.wrap(x.cos(), "NCHW").copy_to(restride.wrap(x, "NCHW").flip("H"))
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()


@pytest.mark.gpu
def test_torch_autograd_notices_a_write_by_cudnn(torch, cudnn):
    x = torch.randn(3, 5, device="cuda")
    loss = (torch.ones_like(x, requires_grad=True) * x).sum()
    cudnn.activation(restride.wrap(x.cos(), "NC"), out=restride.wrap(x, "NC"))
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()


@pytest.mark.filterwarnings("ignore")
def test_torch_refuses_to_trace_a_result_as_a_constant(torch):
    def turn(x):
        return torch.from_dlpack(restride.wrap(x + 1, "HW").to("WH"))

    with pytest.raises(RuntimeError, match="restride.rearrange"):
        torch.jit.trace(turn, torch.rand(3, 5), check_trace=False)
    table = torch.rand(5, 3)
    traced = torch.jit.trace(lambda x: x + turn(table), torch.rand(3, 5), check_trace=False)
    assert torch.equal(traced(torch.zeros(3, 5)), table.T + 1)


def test_torch_saves_and_pickles_a_tensor(torch, x):
    t, file = restride.wrap(x, "NCHW").view("WHCN")[1:, 3], io.BytesIO()
    torch.save(t, file)
    for back in (pickle.loads(pickle.dumps(t)), torch.load(io.BytesIO(file.getvalue()), weights_only=False)):
        assert (back.axes, back.device) == ("WCN", t.device)
        assert torch.equal(torch.from_dlpack(back), x.permute(3, 2, 1, 0)[1:, 3])
