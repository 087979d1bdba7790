"""Each block of code in the manual is named by a test in this folder, or is listed here with the reason."""

import re
from pathlib import Path

from samples import ROOT, SAMPLES, blocks_of

NOT_RUN = {
    "README.top.sh": "It installs. `.ci/run` and `tools/release-check.sh fresh_tree` run the two commands",
    "building.the-wheel.sh": "It takes half an hour. `tools/release-check.sh wheel` runs it",
    "building.cmake.sh": "It builds the project, as tools/quickstart.sh does",
    "building.cmake.sh.2": "It builds the project again and runs these tests. No script uses the preset",
    "building.the-simulated-gpu.sh": "It runs these tests, as tools/test.sh does",
    "building.using-the-library-in-your-project.sh": "It installs. tests/install/install_test.sh does so elsewhere",
    "command-line.bench.sh": "A synopsis. Its flags are compared with the program's help",
    "julia.top.sh": "It builds, and changes the user's environment. The test julia_example runs flux.jl",
    "performance.beside-other-libraries.sh": "Long benchmarks. tests/python/test_peer_benchmark.py runs small ones",
    "when-it-helps.choosing-a-layout.sh": "Long benchmarks. tools/gpu-check.sh runs VGG16, and tests/cli a smaller one",
}


def names_in_tests():
    """A test quotes a sample's name, or that of its file."""
    here = Path(__file__)
    sources = [path for path in here.parent.rglob("*.*") if path != here and path.suffix != ".pyc"]
    sources += [ROOT / "tests/cuda/view_test.cu", ROOT / "tests/adapters/opencv_test.cpp"]
    return {name for path in sources for name in re.findall(r'["/]([\w.-]+?)(?:\.inc)?"', path.read_text("utf8"))}


def test_every_sample_is_run_or_excused():
    uncovered = sorted(set(SAMPLES) - names_in_tests() - set(NOT_RUN))
    assert not uncovered, f"give each of these a test in tests/docs: {uncovered}"


def test_no_excuse_outlives_its_sample():
    assert set(NOT_RUN) <= set(SAMPLES)


def test_every_kind_of_block_is_found():
    page = "# Title\n\n```sh\n# a\n```\n\n## Two, words\n\n- item\n\n  ~~~c\n  b\n  ~~~\n\n```\nc\n```\n\n    d\n"
    assert dict(blocks_of("page", page)) == {
        "page.top.sh": "# a\n",
        "page.two-words.c": "b\n",
        "page.two-words.text": "c\n",
        "page.two-words.text.2": "d\n",
    }
