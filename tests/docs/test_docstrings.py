"""Every public Python name has a docstring with an example, and the example prints what it shows.

The names come from the imported package, so this also checks an installed one.
"""

import doctest
import importlib
import inspect
import os
import re

import numpy as np
import pytest

import restride

NEEDS_A_GPU = re.compile(r"cuda|pinned|Weights\(|library_info")
NOT_SIMULATED = "cudnn.scaled_dot_product_attention"


def documented(module):
    """The docstrings, by name, of a module, of all that it exports, and of its classes' methods and properties."""
    found = {module.__name__: module.__doc__}
    for name in module.__all__:
        thing, path = getattr(module, name), f"{module.__name__}.{name}"
        if callable(thing):
            found[path] = thing.__doc__
        if inspect.isclass(thing):
            found |= {f"{path}.{key}": member.__doc__ for key, member in members(thing) if is_code(member)}
    return found


def members(kind):
    """The public ones, less those inherited from Python's own types."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("restride")]
    return [(name, member) for base in ours for name, member in vars(base).items() if not name.startswith("_")]


def is_code(member):
    return callable(member) or isinstance(member, property | classmethod)


def check(name, text, **assumed):
    """`assumed` has the imports that the module's docstring states, beside NumPy and restride."""
    assert text and ">>>" in text, f"give {name} a docstring with an example"
    test = doctest.DocTestParser().get_doctest(text, {"np": np, "restride": restride, **assumed}, name, None, None)
    report = []
    failed = doctest.DocTestRunner(verbose=False).run(test, out=report.append).failed
    assert not failed, "".join(report)


def source_of(text):
    return "".join(example.source for example in doctest.DocTestParser().get_examples(text or ""))


def cases(module_name):
    try:
        module = importlib.import_module(module_name)
    except ImportError:
        return [pytest.param(module_name, None, id=module_name)]  # Its fixture skips it, or fails it.
    return [
        pytest.param(name, text, id=name, marks=[pytest.mark.gpu] if NEEDS_A_GPU.search(source_of(text)) else [])
        for name, text in documented(module).items()
    ]


@pytest.mark.parametrize(("name", "text"), cases("restride"))
def test_example(name, text):
    check(name, text)


@pytest.mark.parametrize(("name", "text"), cases("restride.cudnn"))
def test_cudnn_example(cudnn, name, text):
    if NOT_SIMULATED in source_of(text) and os.environ.get("RESTRIDE_SIMULATED_GPU") == "1":
        pytest.skip("flash attention needs a real GPU")
    check(name, text, cudnn=cudnn)


# These two modules are not imported while tests are collected: PyTorch would load its own cuDNN for every other test.


def test_torch_examples(torch):
    for name, text in documented(importlib.import_module("restride.torch")).items():
        check(name, text, torch=torch)


def test_dask_examples():
    pytest.importorskip("dask.array")
    for name, text in documented(importlib.import_module("restride.dask")).items():
        check(name, text)


@pytest.mark.parametrize("name", [name for name in restride.__all__ if inspect.isclass(getattr(restride, name))])
def test_a_record_describes_its_fields(name):
    kind = getattr(restride, name)
    assert [key for key, member in members(kind) if not is_code(member) and f"`{key}`" not in kind.__doc__] == []


def test_methods_and_properties_are_found():
    assert {"restride.wrap", "restride.Tensor.to", "restride.Tensor.flip", "restride.Tensor.shape"} <= set(
        documented(restride)
    )


@pytest.mark.parametrize(
    ("text", "message"), [(None, "with an example"), ("Adds.", "with an example"), (">>> 1 + 1\n3", "Expected")]
)
def test_a_missing_or_wrong_example_fails(text, message):
    with pytest.raises(AssertionError, match=message):
        check("restride.toy", text)
