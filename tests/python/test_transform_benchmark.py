"""tools/bench/transforms.py on tiny shapes, for its table. No time is looked at."""

import dataclasses
import importlib
from pathlib import Path

import pytest


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools/bench")
    return importlib.import_module


def test_each_transform_gets_a_row(load, monkeypatch):
    transforms = load("transforms")
    small = [dataclasses.replace(case, shape=(2, case.shape[1], 33, 35)) for case in transforms.CASES]
    monkeypatch.setattr(transforms, "CASES", small)
    _, *rows = transforms.pipelines("cpu")
    assert len({tuple(row[:3]) for row in rows}) == len(small)
