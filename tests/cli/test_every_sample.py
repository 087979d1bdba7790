"""No file in RESTRIDE_SAMPLE_FILES crashes the program, or is refused without a cause."""

import json
import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ["RESTRIDE_SAMPLE_FILES"]).resolve() if os.environ.get("RESTRIDE_SAMPLE_FILES") else None
pytestmark = pytest.mark.skipif(FOLDER is None, reason="RESTRIDE_SAMPLE_FILES is not set")

PATHS = sorted(path for path in FOLDER.rglob("*") if path.is_file() and path.suffix != ".tsv") if FOLDER else [Path()]
CAUSES = ["object array", "h5clear", "of version 4", "--input-format"]
EXTENSIONS = {"npy": "npy", "npz": "npz", "idx": "npy"}


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.name)
def test_it_is_converted_and_verified_or_refused_by_cause(restride, path):
    result = restride.run("inspect", path, "--json")
    if result.returncode != 0:
        assert result.returncode == 1 and any(cause in result.stderr for cause in CAUSES), result.stderr
        return
    before = json.loads(result.stdout)
    kind = before["format"]
    output = "out." + ("safetensors" if "safetensors" in kind else EXTENSIONS.get(kind, "h5"))
    restride.ok("convert", path, output, "--verify")
    after = json.loads(restride.ok("inspect", output, "--json").stdout)
    assert {a["name"]: a["shape"] for a in after["arrays"]} == {a["name"]: a["shape"] for a in before["arrays"]}
