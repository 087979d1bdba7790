"""NIfTI against nibabel: every voxel stays at its place in the world."""

import random

import numpy as np
import pytest
from science_support import as_npy, convert, quiet, same, values

nibabel = pytest.importorskip("nibabel")
pytestmark = quiet
TURNED = nibabel.affines.from_matvec(nibabel.eulerangles.euler2mat(0.3, -0.2, 0.5) * [-2, 3, 4], [10, -20, 30])


def scan(restride, name, kind=nibabel.Nifti1Image, codes=(1, 2), endianness="<"):
    image = kind(values((5, 7, 6, 3), "i2"), None, kind.header_class(endianness=endianness), dtype="i2")
    image.header.set_zooms((2, 3, 4, 1.5))
    if codes[0]:
        image.set_qform(TURNED, codes[0])
    if codes[1]:
        image.set_sform(TURNED + [[0, 0.01, 0, 1], [0] * 4, [0] * 4, [0] * 4], codes[1])
    image.header.set_dim_info(0, 1, 2)
    image.header.set_xyzt_units("mm", "sec")
    image.header.set_slice_times([None, 0, 0.3, 0.1, 0.4, 0.2])
    image.header.set_slope_inter(0.5, 7)
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"kept"))
    nibabel.save(image, restride.folder / name)
    return nibabel.load(restride.folder / name)


@pytest.mark.parametrize("seed", range(8))
def test_any_permutation_and_flip(restride, seed):
    draw = random.Random(seed)
    name, kind = [("in.nii", "1Image"), ("in.nii.gz", "2Image"), ("in.hdr", "1Pair")][seed % 3]
    codes = [(1, 2), (1, 0), (0, 2), (0, 0)][seed % 4]
    old = scan(restride, name, getattr(nibabel, "Nifti" + kind), codes, draw.choice("<>"))
    order, flips = draw.sample(range(3), 3), draw.sample(range(3), draw.randint(0, 3))
    target = ",".join("-" * (axis in flips) + "xyz"[axis] for axis in order)
    new = nibabel.load(convert(restride, name, draw.choice(["out.nii", "out.nii.gz"]), f"--to={target}"))
    assert "warning" not in restride.messages
    orientation = [(order.index(axis), -1 if axis in flips else 1) for axis in range(3)]
    same(new.get_fdata(), nibabel.apply_orientation(old.get_fdata(), orientation))
    change = nibabel.orientations.inv_ornt_aff(orientation, old.shape)
    np.testing.assert_allclose(new.affine, old.affine @ change, atol=1e-4)
    if codes[0]:
        np.testing.assert_allclose(new.get_qform(), old.get_qform() @ change, atol=1e-3)
    np.testing.assert_allclose(new.header.get_zooms(), [(2, 3, 4)[axis] for axis in order] + [1.5], atol=1e-5)
    assert new.header.get_dim_info() == tuple(order.index(axis) for axis in range(3))
    assert new.header.get_slice_times() == old.header.get_slice_times()[:: -1 if 2 in flips else 1]
    assert new.header.extensions == old.header.extensions and new.header.sizeof_hdr == old.header.sizeof_hdr


@pytest.mark.parametrize("middle", ["mid.zarr", "mid.nc", "mid.h5"])
def test_the_affine_crosses_other_formats(restride, middle):
    old = scan(restride, "in.nii")
    convert(restride, "in.nii", middle, "--to=t,z,-y,x")
    assert "extensions" in restride.messages
    assert "first axes" in restride.fails("convert", middle, "out.nii")
    new = nibabel.load(convert(restride, middle, "out.nii", "--to=x,-y,z,t"))
    same(new.get_fdata(), old.get_fdata())
    np.testing.assert_allclose(new.affine, old.affine, atol=1e-4)
    assert (new.header.get_zooms()[3], new.header.get_xyzt_units()) == (1.5, ("mm", "sec"))


def test_to_and_from_plain_arrays(restride):
    old = scan(restride, "in.nii.gz")
    same(as_npy(restride, "in.nii.gz", "--to", "TZYX", "--unpack"), old.get_fdata().T)
    for data in (values((130, 70, 90), "f4"), values((40000, 2), ">u2"), values((5,), "c8")):
        restride.put(data)
        same(nibabel.load(convert(restride, "in.npy", "out.nii.gz", "--memory", "2M")).dataobj, data)
    restride.put(values((4, 6, 5)))
    merged = nibabel.load(convert(restride, "in.npy", "out.nii", "--rule", "ABC->C(B-A)", "--dtype", "float64"))
    same(merged.dataobj, values((4, 6, 5))[::-1].T.reshape(5, 24).astype("f8"))
    packed = nibabel.load(convert(restride, "in.npy", "out.nii", "--pack", "int16"))
    np.testing.assert_allclose(packed.get_fdata(), values((4, 6, 5)), atol=0.002)


def test_refusals(restride):
    scan(restride, "in.nii")
    assert "time in the fourth" in restride.fails("convert", "in.nii", "out.nii", "--to", "t,x")
    assert "merged" in restride.fails("convert", "in.nii", "out.nii", "--rule", "XYZT->(XY)ZT")
    for name in ("in.nii", "in.nii.gz"):
        scan(restride, name)
        (restride.folder / name).write_bytes((restride.folder / name).read_bytes()[:-5])
        assert "truncated" in restride.fails("convert", name, "out.nii")


def test_the_affine_follows_from_hdf5_to_hdf5(restride):
    scan(restride, "in.nii")
    expected = nibabel.load(convert(restride, "in.nii", "direct.nii", "--to=y,-x,z"))
    convert(restride, "in.nii", "a.h5")
    convert(restride, "a.h5", "b.h5", "--to=y,-x,z")
    got = nibabel.load(convert(restride, "b.h5", "out.nii"))
    np.testing.assert_allclose(got.affine, expected.affine, atol=1e-4)
    same(got.get_fdata(), expected.get_fdata())
    assert "affine" in restride.fails("convert", "a.h5", "c.h5", "--rule", "*=ABCD->B-ACD")


@pytest.mark.parametrize("codes", [(1, 4), (0, 3), (1, 0)])
def test_codes_and_a_step_without_a_unit_come_back(restride, codes):
    image = nibabel.Nifti1Image(values((5, 7, 6, 3)), None)
    image.set_qform(TURNED, codes[0])
    image.set_sform(TURNED, codes[1])
    image.header.set_zooms((2, 3, 4, 1.5))
    nibabel.save(image, restride.folder / "in.nii")
    convert(restride, "in.nii", "a.zarr")
    got = nibabel.load(convert(restride, "a.zarr", "out.nii"))
    assert (got.header["qform_code"], got.header["sform_code"]) == codes and got.header.get_zooms()[3] == 1.5
    np.testing.assert_allclose(got.affine, TURNED, atol=1e-4)
