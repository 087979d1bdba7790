"""The file in which `measure=True` keeps its winners. Measuring adds lines to it, and recalling does not."""

import pytest

pytestmark = pytest.mark.gpu

CONVOLVE = """
import os, numpy as np, restride
from restride import cudnn
{choose}
x = np.random.default_rng(1).integers(-3, 4, (2, {channels}, 7, 9))
w = np.arange(-30, 30).reshape(10, 1, 3, 2).repeat({channels}, 1)
a, b = (restride.wrap(t.astype("float32"), axes).to(axes, device="cuda") for t, axes in [(x, "NCHW"), (w, "OIHW")])
y = cudnn.convolution(a, b, measure=True, report=lambda report: print(report.route))
expected = np.einsum("nchwij,ocij->nohw", np.lib.stride_tricks.sliding_window_view(x, (3, 2), axis=(2, 3)), w)
assert np.allclose(y.to("NCHW", device="cpu"), expected, atol=0.1)
"""


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "new folder" / "winners"


@pytest.fixture
def convolve(cudnn, run_python, cache):
    def run(channels=4, choose="cudnn.use_measurement_cache(path)"):
        return run_python(CONVOLVE.format(channels=channels, choose=f"path = {str(cache)!r}; {choose}"))

    return run


def test_a_second_process_starts_tuned(convolve, cache):
    route = convolve()
    winners = cache.read_bytes()
    assert winners and convolve(choose="os.environ['RESTRIDE_CUDNN_CACHE'] = path") == route
    assert cache.read_bytes() == winners
    convolve(channels=5)
    assert cache.read_bytes().startswith(winners) and cache.read_bytes() != winners


def test_nothing_is_kept_unless_asked(convolve, cache):
    convolve(choose="cudnn.use_measurement_cache(path); cudnn.use_measurement_cache(None)")
    assert cache.read_bytes() == b""


def test_damaged_lines_are_measured_again(convolve, cache):
    convolve()
    damaged = b"\xff\0 noise\n" + cache.read_bytes().replace(b" ", b" 1")[:-3]
    cache.write_bytes(damaged)
    convolve()
    mended = cache.read_bytes()
    convolve()
    assert len(mended) > len(damaged) and cache.read_bytes() == mended


def test_a_place_that_cannot_hold_it_is_named(cudnn, tmp_path):
    with pytest.raises(ValueError, match="cannot keep measurements in .*not a file"):
        cudnn.use_measurement_cache(tmp_path)
