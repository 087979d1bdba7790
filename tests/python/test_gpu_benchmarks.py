"""The GPU benchmarks that need no peer, on tiny shapes, for their checks and their tables. No time is looked at."""

import importlib
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools/bench")
    return importlib.import_module


@pytest.fixture
def orders(load, cudnn, monkeypatch):
    module = load("cudnn_orders")
    tiny = {"ROUNDS": 1, "CALLS": 1, "IMAGE": {"N": 2, "C": 3, "H": 4, "W": 6}, "SEQUENCE": {"T": 4, "N": 2, "C": 8}}
    for name, value in tiny.items():
        monkeypatch.setattr(module, name, value)
    return module


def test_each_order_of_each_operation_gets_a_verdict(orders, capsys):
    orders.run([])
    *rows, total = capsys.readouterr().out.splitlines()
    assert len(rows) == 23 and all("met" in row or "MISSED" in row for row in rows)
    assert f" of {19 * 24 + 4 * 6} orders" in total


def test_an_output_that_depends_on_the_order_ends_the_run(orders, cudnn):
    def by_order(x, **options):
        return cudnn.scale(x, 1 if x.order == x.axes else 2, **options)

    with pytest.raises(SystemExit, match="the output from NCWH differs"):
        orders.run_orders("scale", orders.Operation(by_order, [orders.random(orders.IMAGE)]))


def test_each_transform_gets_a_row(load, cudnn):
    transforms = load("transforms")
    rows = [transforms.measure(case, 1) for case in transforms.CASES]
    assert len({tuple(row[:3]) for row in rows}) == len(transforms.CASES)
