"""The GPU benchmarks that need no peer, on tiny shapes, for their checks and their tables. No time is looked at."""

import importlib
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools/bench")
    return importlib.import_module


def test_each_transform_gets_a_row(load, cudnn):
    transforms = load("transforms")
    rows = [transforms.measure(case, 1) for case in transforms.CASES]
    assert len({tuple(row[:3]) for row in rows}) == len(transforms.CASES)
