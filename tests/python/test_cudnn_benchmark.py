"""tools/bench/cudnn.py on tiny shapes, for its checks and its table. No time is looked at."""

import importlib
import itertools
import os
from pathlib import Path

import pytest

import restride

pytestmark = pytest.mark.gpu


@pytest.fixture
def tools(cudnn, cpu_torch, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools/bench")
    bench, cases = importlib.import_module("cudnn"), importlib.import_module("cudnn_cases")
    monkeypatch.setattr(bench, "ROUNDS", 1)
    monkeypatch.setattr(bench, "CALLS", 1)
    if os.environ.get("RESTRIDE_SIMULATED_GPU") == "1":

        def upload(array, axes):
            tensor = restride.wrap(array, axes)
            return tensor.to(f"{axes}@{tensor.order}", device="cuda")

        cases.DEVICE, cases.wrap, bench.synchronize = "cpu", upload, lambda: None
        bench.unwrap = lambda tensor: cpu_torch.from_dlpack(tensor.to(tensor.axes, device="cpu"))
    elif not cpu_torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return bench, cases


def test_every_call_gets_a_row(tools, capsys):
    bench, cases = tools
    layer = cases.Layer((2, 4, 9, 7), (6, 2, 3, 5), (2, 1), (1, 2), 2)
    calls = itertools.chain(
        cases.each(cases.convolutions, ["tiny"], [layer], [cases.SINGLE], ["NCHW", "WHCN"]),
        cases.batch_norm((2, 3, 4, 5), cases.SINGLE, "NHWC"),
        cases.simple_layers((9, 20, 14, 16), cases.SINGLE, "NCHW"),
        cases.norms((2, 64, 3, 5), cases.SINGLE, "NHWC"),
    )
    bench.run("tiny", calls, lists_all=True)
    *rows, total = capsys.readouterr().out.splitlines()
    assert len(rows) == 6 + 2 + 12 + 6 and total.startswith("tiny: 26 calls")
    assert total.endswith(f"worst {min(float(row.split('x')[0]) for row in rows):.2f}")


def test_a_wrong_result_ends_the_run(tools, monkeypatch):
    bench, cases = tools
    right = bench.unwrap
    monkeypatch.setattr(bench, "unwrap", lambda tensor: right(tensor).flip(-1))
    with pytest.raises(SystemExit, match="the result is wrong"):
        bench.run("tiny", cases.simple_layers((2, 3, 4, 5), cases.SINGLE, "NCHW"), lists_all=False)
