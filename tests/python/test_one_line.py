"""`rearrange` and `contiguous` on every library, with einops as the oracle."""

import math
import os
import random
import subprocess
import sys

import numpy as np
import pytest

import restride

einops = pytest.importorskip("einops")

NAMES = ["a", "b2", "height", "x_y", "é", "c"]


def grouped(names, rng):
    groups = []
    for name in names:
        if groups and "..." not in (name, *groups[-1]) and rng.random() < 0.45:
            groups[-1].append(name)
        else:
            groups.append([name])
    for _ in range(rng.choice([0, 0, 1])):
        groups.insert(rng.randint(0, len(groups)), [])
    return groups


def spelled(groups, rng):
    def spell(group):
        return group[0] if len(group) == 1 and rng.random() < 0.9 else f"({' '.join(group)})"

    return " ".join(
        "..." if group == ["..."] else spell(group) if group else rng.choice(["1", "()"]) for group in groups
    )


def random_case(rng, elements):
    """A pattern, its sizes, and a shape of about so many elements."""
    names = rng.sample(NAMES, rng.randint(1, 5))
    extents = dict(zip(names, rng.sample([1, 2, 3, 4, 5, 7], len(names)), strict=True))
    extents[names[0]] *= max(1, elements // math.prod(extents.values()))
    hidden = [2, 3][: rng.randint(0, 2)] if rng.random() < 0.3 else None
    parts = names + ["..."] * (hidden is not None)
    left, right = (grouped(rng.sample(parts, len(parts)), rng) for _ in range(2))
    sizes = {name: extents[name] for group in left if len(group) > 1 for name in rng.sample(group, len(group) - 1)}
    shape = [n for group in left for n in (hidden if group == ["..."] else [math.prod(extents[a] for a in group)])]
    result = spelled(right, rng)
    return f"{spelled(left, rng)} -> {result.replace('...', rng.choice(['...', '(...)']))}", sizes, tuple(shape)


def strided(rng, shape, place):
    """Random values with that shape, stored in any order, and sometimes with gaps."""
    order, step = rng.sample(range(len(shape)), len(shape)), rng.choice([1, 1, 2])
    stored = [shape[axis] for axis in order] + [step]
    x = place(np.random.default_rng(rng.getrandbits(32)).integers(0, 100, stored).astype(rng.choice("Bhf")))[..., 0]
    return (x.permute if hasattr(x, "permute") else x.transpose)([order.index(axis) for axis in range(len(shape))])


def check_against_einops(place, address, equal, large, count=60):
    rng = random.Random(5)
    for index in range(count):
        pattern, sizes, shape = random_case(rng, large if index % 3 == 0 else 1)
        x = strided(rng, shape, place)
        ours, theirs = restride.rearrange(x, pattern, **sizes), einops.rearrange(x, pattern, **sizes)
        case = (pattern, sizes, shape)
        assert type(ours) is type(theirs) and ours.dtype == theirs.dtype and ours.shape == theirs.shape, case
        assert equal(ours, theirs), case
        assert address(ours) == address(x) or address(theirs) != address(x), case


def test_random_patterns():
    check_against_einops(np.asarray, lambda x: x.ctypes.data, np.array_equal, 1 << 17, count=400)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_random_patterns_in_torch(torch, device):
    large = 1 << (17 if device == "cpu" else 23)
    check_against_einops(lambda x: torch.from_numpy(x).to(device), torch.Tensor.data_ptr, torch.equal, large)


@pytest.mark.gpu
def test_random_patterns_in_cupy(cupy):
    with cupy.cuda.Stream(non_blocking=True):
        check_against_einops(cupy.asarray, lambda x: x.data.ptr, cupy.array_equal, 1 << 23, count=30)


def test_random_patterns_in_jax(jax):
    check_against_einops(jax.numpy.asarray, lambda x: 0, np.array_equal, 1, count=8)


def test_jax_compiles_and_differentiates(jax):
    x = jax.random.normal(jax.random.key(0), (2, 6, 5))

    def loss(x, call):
        return (call(restride.contiguous(x), "a (b c) d -> c (d a b)", c=3) ** 2 * jax.numpy.arange(20)).sum()

    ours, theirs = (
        jax.jit(jax.grad(loss), static_argnums=1)(x, call) for call in (restride.rearrange, einops.rearrange)
    )
    assert np.array_equal(ours, theirs)
    assert jax.vmap(lambda row: restride.rearrange(row, "b c -> (c b)"))(x).shape == (2, 30)
    assert restride.contiguous(x, "F", dtype="bfloat16").dtype == jax.numpy.bfloat16


def test_damaged_patterns_are_refused_as_einops_refuses_them():
    rng = random.Random(6)
    for _ in range(1500):
        pattern, sizes, shape = random_case(rng, 1)
        at = rng.randrange(len(pattern))
        pattern = (
            pattern[:at] + rng.choice(["", " ", "(", ")", "1", "2", "_", "...", ".", " a ", "-"]) + pattern[at + 1 :]
        )
        x = np.arange(math.prod(shape)).reshape(shape)
        try:
            expected = einops.rearrange(x, pattern, **sizes)
        except (einops.EinopsError, ValueError):
            with pytest.raises(ValueError, match="rearrange"):
                restride.rearrange(x, pattern, **sizes)
        else:
            assert np.array_equal(restride.rearrange(x, pattern, **sizes), expected), pattern


def test_einops_own_suite(tmp_path):
    (tmp_path / "stand_in.py").write_text("""
import einops, einops.einops, restride
def rearrange(tensor, pattern, **sizes):
    try:
        return restride.rearrange(tensor, pattern, **sizes)
    except ValueError as error:
        raise einops.EinopsError(error) from error
einops.rearrange = einops.einops.rearrange = rearrange
""")
    path = os.pathsep.join([str(tmp_path), os.path.dirname(restride.__path__[0]), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, "-m", "pytest", "-q", "-p", "stand_in", "-p", "no:cacheprovider", "--pyargs"]
    result = subprocess.run(
        [*command, "einops.tests.test_ops", "einops.tests.test_examples"],
        env={**os.environ, "EINOPS_TEST_BACKENDS": "numpy", "PYTHONPATH": path},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0 and " passed" in result.stdout, result.stdout


def test_lists_subclasses_and_odd_elements():
    x = np.random.default_rng(0).random((40, 50, 60))
    for given in [
        list(x),
        np.ma.masked_less(x, 0.5),
        x.astype(object),
        x.astype(">f4"),
        x.astype("U5"),
        x[::-1],
        x[:0],
    ]:
        ours, theirs = (call(given, "a b c -> (c a) b") for call in (restride.rearrange, einops.rearrange))
        assert type(ours) is type(theirs) and ours.dtype == theirs.dtype and ours.tolist() == theirs.tolist()
    with pytest.raises(TypeError, match="tuple is no array"):
        restride.rearrange((x, x), "a b c d -> d c b a")
    with pytest.raises(ValueError, match=r"\(b p\).*\(40, 50, 60\)"):
        restride.rearrange(x, "a (b p) c -> a b p c", p=7)


def check_contiguous(module, shape):
    x = module.asarray(np.random.default_rng(0).normal(0, 50, shape).astype("float32")).transpose(2, 0, 3, 1)[::-1]
    for order, axes in [("C", (0, 1, 2, 3)), ("F", (3, 2, 1, 0)), ("channels_last", (0, 2, 3, 1))]:
        for dtype in (None, "float16", "float64", "int16"):
            y = restride.contiguous(x, order, dtype=dtype)
            assert type(y) is type(x) and y.transpose(axes).flags.c_contiguous and y.dtype == (dtype or "float32")
            assert module.array_equal(y, x.astype(y.dtype))
            assert restride.contiguous(y, order, dtype=dtype) is y


@pytest.mark.parametrize("shape", [(2, 3, 4, 5), (11, 17, 23, 29)])
def test_contiguous(shape):
    check_contiguous(np, shape)
    with pytest.raises(ValueError, match="'C', 'F' or"):
        restride.contiguous(np.zeros(shape), "NHWC")


@pytest.mark.gpu
def test_contiguous_in_cupy(cupy):
    check_contiguous(cupy, (61, 53, 43, 47))


def test_no_other_library_is_imported(run_python):
    code = "import numpy, restride, sys; restride.rearrange(numpy.ones((2, 3)), 'a b -> (b a)')\n"
    assert run_python(code + "print(sorted({'torch', 'jax', 'cupy', 'einops'} & set(sys.modules)))") == "[]\n"
