"""Dropping, splitting, joining, adding, reordering and renaming, and --like and --recipe, against NumPy."""

import json
import random

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from science_support import convert, dataset, h5py, quiet, same, values, xarray, zarr
from test_rechunk import ROUNDS

pytestmark = quiet
MODEL = {
    "model.0.qkv.w": values((5, 12)),
    "model.0.conv": values((4, 3, 2, 2)),
    "model.1.qkv.w": values((7, 12)),
    "model.steps": np.array(3),
    "head.a": values((2, 6)),
    "head.b": values((3, 6)),
}


def write(path, arrays):
    if path.suffix == ".safetensors":
        save_file(arrays, path, {"author": "me"})
    elif path.suffix == ".npz":
        np.savez_compressed(path, **{name: np.array(array, order="F") for name, array in arrays.items()})
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            for name, array in arrays.items():
                file.create_dataset(name, data=array, compression=1 if array.ndim else None).attrs["was"] = name
    else:
        group = zarr.create_group(path)
        for name, array in arrays.items():
            group.create_array(name, data=array, chunks=[extent // 3 + 1 for extent in array.shape])
    return path.name


def read(path):
    if path.suffix == ".safetensors":
        return load_file(path)
    opened = {".npz": np.load, ".zarr": zarr.open}.get(path.suffix, h5py.File)(path)
    return {name: opened[name][...] for name in opened}


def assert_arrays(got, expected):
    assert sorted(got) == sorted(expected)
    for name, array in expected.items():
        same(got[name], array)


@pytest.mark.parametrize("kind", ["safetensors", "npz", "h5", "zarr"])
def test_every_step_within_one_format(restride, kind):
    flags = ["--drop", "*.steps", "--rule", "*.w=IO->OI", "--split", "*.qkv.w = *.q, *.k, *.v [2,1,1]"]
    flags += ["--join", "*.b,*.a=*.ba", "--rename", "model.*=*", "--rename", "?.conv=conv", "--rename", "*.*=*_*"]
    path = convert(restride, write(restride.folder / f"in.{kind}", MODEL), f"out.{kind}", *flags)
    expected = {"conv": MODEL["model.0.conv"], "head_ba": np.concatenate([MODEL["head.b"], MODEL["head.a"]])}
    for layer in "01":
        parts = np.split(MODEL[f"model.{layer}.qkv.w"].T, [6, 9])
        expected |= {f"{layer}_{name}": part for name, part in zip("qkv", parts, strict=True)}
    assert_arrays(read(path), expected)
    assert "8 arrays; converted 7, renamed 8, dropped 1" in restride.messages
    if kind == "safetensors":
        metadata = safe_open(path, "np").metadata()
        assert (metadata["author"], metadata["restride_layout:1_k"]) == ("me", "1:OI")
    if kind == "h5":
        assert h5py.File(path)["1_k"].attrs["was"] == "model.1.qkv.w"


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_random_assemblies_in_little_memory(restride, seed):
    draw = random.Random(seed)
    sizes = dict(zip("GHIJ", [3, *draw.sample([14, 44, 58, 102], 3)], strict=True))
    letters, order = "".join(draw.sample("GHIJ", 4)), draw.sample(range(3), 3)
    flipped, dtype = draw.choice("HIJ"), draw.choice([None, "float16", "float64"])
    x, y = values([*sizes.values()]), values([*sizes.values()])[::-1] + 1
    stored = {"x": x.reshape(-1, *x.shape[2:]), "y": y.reshape(-1, *y.shape[2:])}

    def ruled(array):
        array = np.flip(array, "GHIJ".index(flipped))[order].transpose(["GHIJ".index(letter) for letter in letters])
        return array.reshape(-1, *array.shape[2:]).astype(dtype or "f4")

    target = f"({letters[:2]}){letters[2:]}".replace(flipped, "-" + flipped)
    x, y = ruled(x), ruled(y)
    step, expected = draw.choice(
        [
            ([], {"x": x, "y": y}),
            (["--split", "x=p,q"], {"p": x[: len(x) // 2], "q": x[len(x) // 2 :], "y": y}),
            (["--join", "y,x=p"], {"p": np.concatenate([y, x])}),
            (["--add", "y,x=p"], {"p": x + y}),
        ]
    )
    source, output = (draw.choice(["safetensors", "npz", "h5", "zarr"]) for _ in "12")
    flags = ["--rule", f"(GH)IJ->{target}:G={order}", *step, "--memory", "1M", *(["--dtype", dtype] if dtype else [])]
    assert_arrays(
        read(convert(restride, write(restride.folder / f"in.{source}", stored), f"out.{output}", *flags)), expected
    )


def test_an_exact_name_picks_only_that_array(restride):
    np.savez(restride.folder / "in.npz", **{name: values((2,)) for name in ("a[0]", "a0", "b[0]", "b0", "c,d=")})
    flags = ["--rename", "a[0]=x", "--split", "b[0]=y,z", "--rename", r"c\,d\==e\*"]
    assert list(read(convert(restride, "in.npz", "out.npz", *flags))) == ["x", "a0", "y", "z", "b0", "e*"]


def test_shards_follow_their_tensors(restride):
    for name, array in MODEL.items():
        save_file({name: array}, restride.folder / f"{name}.safetensors")
    (restride.folder / "in.index.json").write_text(json.dumps({"weight_map": {n: f"{n}.safetensors" for n in MODEL}}))
    index = convert(restride, "in.index.json", "out.index.json", "--drop", "model.*", "--join", "*.a,*.b=*")
    (shard,) = restride.folder.glob("out-*")
    assert json.loads(index.read_text())["weight_map"] == {"head": shard.name}
    same(
        np.load(convert(restride, "in.index.json", "out.npy", "--drop", "m*", "--join", "*.a,*.b=*")),
        load_file(shard)["head"],
    )


def test_groups_and_dimensions_follow_names(restride):
    with h5py.File(restride.folder / "in.h5", "w") as file:
        file["old/x"], file["kept/y"] = values((2, 3)), values((4,))
        file["old"].attrs["a"] = file["kept"].attrs["a"] = 1
    with h5py.File(convert(restride, "in.h5", "out.h5", "--rename", "old/*=new/deep/*")) as file:
        assert (sorted(file), file["kept"].attrs["a"], file["new/deep/x"].shape) == (["kept", "new"], 1, (2, 3))
    assert "lost all their arrays: 'old'" in restride.messages
    data = xarray.Dataset({name: (("t", "y"), values((4, 3))) for name in "uvw"}, {"t": [5, 6, 7, 8], "y": [1, 2, 3]})
    data.to_netcdf(restride.folder / "in.nc")
    after = dataset(convert(restride, "in.nc", "out.nc", "--drop", "w", "--rename", "u=east", "--to=y,-t"))
    xarray.testing.assert_identical(
        after, data.drop_vars("w").rename(u="east").isel(t=slice(None, None, -1)).transpose("y", "t")
    )
    after = dataset(convert(restride, "in.nc", "out.nc", "--rule", "u=TY->TY:T=[1,0,3,2]"))
    assert after.u.dims[0] != "t" and after.u.dims[1] == "y" and "dimension along which 'u'" in restride.messages


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--drop nothing", 1, "--drop 'nothing' matches nothing; the file has"),
        ("--drop *", 1, "leaves no array"),
        ("--drop *.conv --rule *.conv=OIHW->HWIO", 1, "matches nothing"),
        ("--rename model.*=* --rename model.*=x*", 1, "matches nothing; at that step"),
        ("--rename *.qkv.w=w", 1, "'model.0.qkv.w' and 'model.1.qkv.w' would both be called 'w'"),
        ("--split head.a=head.b,c", 1, "would both be called 'head.b'"),
        ("--rename head.a*=*", 1, "without a name"),
        ("--rename a=*", 2, "which has 0"),
        ("--rename a", 2, "write it like"),
        ("--split head.b=x,y", 1, "into 2 equal parts"),
        ("--split head.b=x,y[1]", 2, "one proportion"),
        ("--split model.steps=x,y", 1, "first axis"),
        ("--split head.a=x,y --join head.a,head.b=z", 1, "taken already"),
        ("--join *.qkv.w,*.conv=*", 1, "finds 'model.1.qkv.w', but not 'model.1.conv'"),
        ("--join head.a,model.0.qkv.w=x", 1, "the same extents after the first"),
        ("--add head.a,head.b=x", 1, "one shape"),
        ("--rule head.a=A(GH)->A(GH):G=[0,0,1]", 2, "each once"),
        ("--rule head.a=A(GH)->A(GH):G=[0,3,2,1]", 1, "(2, 6)"),
    ],
)
def test_refusals(restride, flags, status, words):
    np.savez(restride.folder / "in.npz", **MODEL)
    assert words in restride.fails("convert", "in.npz", "out.npz", *flags.split(), status=status)


def test_like_lists_every_difference_and_its_rules_mend_them(restride):
    model = {
        "stem": values((8, 3, 5, 5)),
        "conv": values((8, 8, 3, 3)),
        "square": values((4, 4)),
        "flat": values((2, 6)),
    }
    extras = {f"extra{number}": values((2,)) for number in range(20)}
    wanted = {name: model[name].transpose(2, 3, 1, 0) for name in ("stem", "conv")} | {"square": model["square"]}
    np.savez(restride.folder / "in.npz", **model, **extras)
    np.savez(restride.folder / "like.npz", **wanted, flat=values((3, 4)), absent=values((9,)))
    first, *lines = restride.fails("convert", "in.npz", "out.h5", "--like", "like.npz").splitlines()
    assert first.endswith("1 missing, 20 extra, 3 of a wrong shape") and len(lines) == 25
    assert lines[0] == "  missing: 'absent' (9,)" and lines[20] == "  extra: 'extra19' (2,)"
    assert "as many elements" in lines[23] and "cannot tell" in lines[22] and "'square'" in lines[24]
    rules = ["--rule=" + line.split("--rule '")[1].split("'")[0] for line in lines[21:23]]
    np.savez(restride.folder / "like.npz", **wanted)
    flags = [*rules, "--drop", "extra*", "--drop", "flat", "--like", "like.npz"]
    assert_arrays(read(convert(restride, "in.npz", "out.h5", *flags)), wanted)
    assert "the shapes cannot tell whether the axes of 'square'" in restride.messages
    convert(restride, "in.npz", "out.h5", *flags, "--rule", "square=AB->AB")
    assert "warning" not in restride.messages


def test_a_recipe_and_its_table(restride):
    np.savez(restride.folder / "in.npz", **MODEL)
    (restride.folder / "port").mkdir()
    np.savez(restride.folder / "port/fresh.npz", z=np.zeros((6, 5), "f2"), a=np.zeros((2, 2, 3, 4), "f2"))
    recipe = """\ufeff# Windows wrote this.
        drop = ["*.w", 'model.steps',]
        rule = ["head.*=AB->AB", "*.conv = OIHW -> HWIO"]
        join = "head.a,head.b=y"
        dtype = "float16"
        [rename]
        y = "z"
        "*.conv" = "b"
        b = "a"
    """
    (restride.folder / "port/r.toml").write_text(recipe, "utf8", newline="\r\n")
    table = restride.ok("convert", "in.npz", "out.npz", "--recipe", "port/r.toml", "--dry-run").stdout
    rows = [" ".join(line.split()) for line in table.splitlines()]
    assert "model.0.conv (4, 3, 2, 2) a (2, 2, 3, 4) OIHW -> HWIO, float32 -> float16" in rows
    assert {"head.b (3, 6) z (5, 6) AB -> AB, joined, float32 -> float16", "model.steps () dropped"} <= set(rows)
    (restride.folder / "port/r.toml").write_text('like = "fresh.npz"\n' + recipe[1:])
    assert "'z', from 'head.a', has (5, 6) and needs (6, 5)" in restride.fails(
        "convert", "in.npz", "out.npz", "--recipe", "port/r.toml"
    )


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ('drop = ["a" "b"]', 2, "line 2: "),
        ('renam = "a=b"', 2, "line 2: there is no key 'renam'"),
        ("drop = [\n\n3]", 2, "line 4: drop takes texts"),
        ('rules = [\n"AB->BA",\n"AB-BA"]', 2, "line 4: rules 'AB-BA'"),
        ('rules = [\n"x=AB->BA"]', 1, "line 3: rules 'x=AB->BA' matches nothing"),
        ('rules = "head.a=(AB)C->ABC:A=5"', 1, "line 2: the rule"),
        ('[rename]\nhead.a = "b"', 2, "line 3: rename takes texts in quotes; a name with a dot"),
        ('[rename]\n"head.a" = "b"\ndrop = ["c"]', 2, "line 4: put drop above [rename]"),
        ('\nsplit = "x=a,b"', 1, "line 3: split 'x=a,b' matches nothing"),
        ('dtype = "half-ish"', 2, "line 2: "),
        ('like = "absent.npz"', 1, "line 2: cannot open"),
        ("a." * 100_000 + "a = 1", 2, "line 2: it has over 2000 dots"),
        ("a = " + "[" * 100_000, 2, "line 2: "),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_in_a_recipe_gets_its_line(restride, text, status, words):
    np.savez(restride.folder / "in.npz", **MODEL)
    (restride.folder / "r.toml").write_text(f"# A port.\n{text}\n")
    assert f"r.toml, {words}" in restride.fails("convert", "in.npz", "out.npz", "--recipe", "r.toml", status=status)


def test_each_member_of_a_join_has_its_own_rule(restride):
    np.savez(restride.folder / "in.npz", a=values((3, 3)), b=values((3, 3)), c=values((3, 3)))
    np.savez(restride.folder / "like.npz", all=values((9, 3)))
    flags = ["--rule", "a=AB->BA", "--rule", "b=IO->IO", "--join", "a,b,c=all", "--like", "like.npz", "--dry-run"]
    result = restride.ok("convert", "in.npz", "out.npz", *flags)
    steps = [row.split("(9, 3)")[1].strip() for row in result.stdout.splitlines()[2:]]
    assert steps == ["AB -> BA, joined", "IO -> IO, joined", "joined"]
    assert "axes of 'c' are" in result.stderr


@pytest.mark.parametrize("step", ["--rename=l?.*=m?.*", "--rename=l[0-9].*=m[0-9].*", "--split=l?.w=a?,b?"])
def test_only_a_star_stands_for_what_was_matched(restride, step):
    np.savez(restride.folder / "in.npz", **{"l1.w": values((2,))})
    assert "only * stands" in restride.fails("convert", "in.npz", "out.npz", step, status=2)


@pytest.mark.parametrize(("step", "name"), [("/e/*=/x/*", "/x/w"), ("*w=*k", "/e/k"), ("/e/*=*", "w")])
def test_a_slash_at_the_start_of_a_name(restride, step, name):
    save_file({"/e/w": values((2,))}, restride.folder / "in.safetensors")
    assert list(load_file(convert(restride, "in.safetensors", "out.safetensors", "--rename", step))) == [name]


@pytest.mark.parametrize(
    "line", ['select = "z"', 'from = "NCHW"', 'to = "p,q"', 'rename = "a=b"', '[rename]\ndrop = "a"']
)
def test_a_step_that_does_not_fit_has_its_line(restride, line):
    np.savez(restride.folder / "in.npz", a=values((2, 3)), b=values((2, 3)))
    (restride.folder / "r.toml").write_text(f"# A port.\n{line}\n")
    result = restride.run("convert", "in.npz", "out.npz", "--recipe", "r.toml")
    assert result.returncode != 0
    assert ("r.toml, line 3: put drop above" if "drop" in line else "r.toml, line 2") in result.stderr
