"""Each recipe of examples/porting gives a file that its framework loads, and that answers as PyTorch does.

RESTRIDE_TORCH_PYTHON names a Python that has PyTorch. All but the first port also need RESTRIDE_SLOW_TESTS=1.
"""

import importlib
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import restride

EXAMPLES = Path(__file__).parents[2] / "examples/porting"
TORCH = os.environ.get("RESTRIDE_TORCH_PYTHON")
PORTS = sorted((path.stem for path in EXAMPLES.glob("*.toml")), key=lambda port: (port != "resnet18_mlx", port))
pytestmark = pytest.mark.skipif(not TORCH, reason="RESTRIDE_TORCH_PYTHON is not set")


@pytest.mark.parametrize("port", PORTS if os.environ.get("RESTRIDE_SLOW_TESTS") == "1" else PORTS[:1])
def test_the_framework_gives_pytorchs_answers(port, tmp_path, monkeypatch):
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    model, framework = port.split("_")
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    monkeypatch.syspath_prepend(EXAMPLES)
    target = importlib.import_module(f"{framework}_models")
    source = tmp_path / "model.pt"
    if model == "resnet18":
        np.savez(tmp_path / "weights.npz", **load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    elif model == "distilgpt2":
        source = hf_hub_download("distilbert/distilgpt2", "model.safetensors")
    subprocess.run([TORCH, Path(__file__).with_name("pytorch_side.py"), model, tmp_path], check=True, timeout=300)

    fresh, output = (
        str(tmp_path / name) + (".weights.h5" if framework == "keras" else ".safetensors") for name in "ab"
    )
    target.save_fresh(model, fresh)
    report = restride.convert_file(source, output, recipe=EXAMPLES / f"{port}.toml", like=fresh, verify=True)
    assert not [warning for warning in report.warnings if "metadata" not in warning]
    with np.load(tmp_path / "answers.npz") as expected:
        answers = target.answers(model, output, expected["inputs"])
        print(port, "differs by", np.abs(answers - expected["answers"]).max())
        np.testing.assert_allclose(answers, expected["answers"], rtol=0, atol=1e-3)
