"""A deep comparison of two HDF5 files through h5py, which shares no code with the program."""

import h5py
import numpy as np
from h5py import h5d, h5l, h5o, h5r, h5s, h5t

RECORD = "restride_layout"
PER_AXIS = ("DIMENSION_LABELS", "DIMENSION_LIST")


def address(item):
    return h5o.get_info(item.id).addr


def filters(dataset):
    """Each filter's number, with the level if it is gzip. Other parameters depend on the chunks."""
    creation = dataset.id.get_create_plist()
    steps = [creation.get_filter(i) for i in range(creation.get_nfilters())]
    return [(step[0], step[2] if step[0] == 1 else None) for step in steps]


def is_readable(dataset):
    """Without plug-ins, which another test may have given to h5py."""
    return all(number < 256 or number == h5py.h5z.FILTER_LZF for number, _ in filters(dataset))


def raw_chunks(dataset):
    corners = (dataset.id.get_chunk_info(i).chunk_offset for i in range(dataset.id.get_num_chunks()))
    return {corner: dataset.id.read_direct_chunk(corner) for corner in corners}


def is_movable(dataset):
    return (
        dataset.shape is not None
        and not dataset.dtype.hasobject
        and "MATLAB_empty" not in dataset.attrs
        and "MATLAB_sparse" not in dataset.parent.attrs
        and not dataset.is_virtual
        and dataset.external is None
        and is_readable(dataset)
    )


def datasets(file):
    """Each dataset once, under the first of its shortest paths."""
    found, seen, queue = {}, {address(file["/"])}, [("", file["/"])]
    for path, group in queue:
        for name in group:
            if group.id.links.get_info(name.encode()).type == h5l.TYPE_HARD and address(group[name]) not in seen:
                item = group[name]
                seen.add(address(item))
                if isinstance(item, h5py.Group):
                    queue.append((f"{path}{name}/", item))
                elif isinstance(item, h5py.Dataset):
                    found[path + name] = item
    return found


class Comparison:
    def __init__(self, old, new, axes):
        self.old, self.new = old, new
        self.axes = {address(old[name]): order for name, order in axes.items()}
        self.twins = {}

    def objects(self, a, b):
        if address(a) in self.twins:
            assert self.twins[address(a)] == address(b), f"{a.name} is duplicated"
            return
        assert address(b) not in self.twins.values(), f"{a.name} is merged with another object"
        self.twins[address(a)] = address(b)
        assert type(a) is type(b)
        if isinstance(a, h5py.Group):
            self.groups(a, b)
        elif isinstance(a, h5py.Dataset):
            self.datasets(a, b)
        else:
            assert a.id.equal(b.id)
        self.attributes(a, b)

    def groups(self, a, b):
        assert list(a) == list(b)
        assert len({group.id.get_create_plist().get_link_creation_order() for group in (a, b)}) == 1
        for name in a:
            key = name.encode()
            kind = a.id.links.get_info(key).type
            assert kind == b.id.links.get_info(key).type
            if kind == h5l.TYPE_HARD:
                assert a.id.get_comment(key) == b.id.get_comment(key)
                self.objects(a[name], b[name])
            else:
                assert a.id.links.get_val(key) == b.id.links.get_val(key)

    def types(self, a, b):
        assert a.equal(b)
        assert a.committed() == b.committed()
        if a.committed():
            self.objects(h5py.Datatype(a), h5py.Datatype(b))

    def datasets(self, a, b):
        order = self.axes.get(address(a))

        def moved(extents):
            return extents if order is None or extents is None else tuple(extents[axis] for axis in order)

        assert (moved(a.shape), moved(a.maxshape), moved(a.chunks)) == (b.shape, b.maxshape, b.chunks), a.name
        self.types(a.id.get_type(), b.id.get_type())
        assert filters(a) == filters(b)
        one, other = a.id.get_create_plist(), b.id.get_create_plist()
        for ask in ["get_layout", "get_fill_time", "get_alloc_time", "fill_value_defined"]:
            assert getattr(one, ask)() == getattr(other, ask)(), (a.name, ask)
        if one.fill_value_defined() == h5d.FILL_VALUE_USER_DEFINED:
            self.values(a.fillvalue, b.fillvalue)
        if a.chunks:
            assert a.id.get_num_chunks() == b.id.get_num_chunks()
            if order is None and not a.dtype.hasobject:
                assert raw_chunks(a) == raw_chunks(b)
        else:
            assert (a.id.get_storage_size() == 0) == (b.id.get_storage_size() == 0)
        if is_readable(a):
            values = a[()]
            self.values(values if order is None else values.transpose(*order, *range(len(order), values.ndim)), b[()])

    def attributes(self, a, b):
        order = self.axes.get(address(a))
        names = [name for name in a.attrs if name != RECORD]
        assert names == [name for name in b.attrs if name != RECORD]
        assert order is not None or a.attrs.get(RECORD) == b.attrs.get(RECORD)
        for name in names:
            self.types(a.attrs.get_id(name).get_type(), b.attrs.get_id(name).get_type())
            try:
                expected = a.attrs[name]
            except TypeError:  # h5py knows no NumPy type for the references that JLD2 declares.
                assert a.attrs.get_id(name).shape == b.attrs.get_id(name).shape
                continue
            if name in PER_AXIS and order is not None:
                expected = expected[list(order)]
            if name == "REFERENCE_LIST":
                for user in expected:
                    if (moved := self.axes.get(address(self.old[user[0]]))) is not None:
                        user[1] = moved.index(user[1])
            self.values(expected, b.attrs[name])

    def values(self, a, b):
        assert type(a) is type(b)
        if isinstance(a, h5py.Reference):
            assert bool(a) == bool(b)
            if a:
                self.objects(self.old[a], self.new[b])
            if a and isinstance(a, h5py.RegionReference):
                order = self.axes.get(address(self.old[a]))
                assert np.array_equal(
                    region_mask(self.old, a).transpose(order or range(self.old[a].ndim)), region_mask(self.new, b)
                )
        elif not isinstance(a, np.ndarray | np.generic):
            assert a == b
        else:
            assert (a.shape, a.dtype) == (b.shape, b.dtype)
            if a.dtype.names:
                for field in a.dtype.names:
                    self.values(a[field], b[field])
            elif a.dtype.hasobject:
                for one, other in zip(a.flat, b.flat, strict=True):
                    self.values(one, other)
            else:
                same = a.tobytes() == b.tobytes()
                assert same, "the elements differ"


def region_mask(file, reference):
    space = h5r.get_region(reference, file.id)
    mask = np.zeros(space.shape, bool)
    if space.get_select_type() == h5s.SEL_POINTS:
        mask[tuple(space.get_select_elem_pointlist().T)] = True
    else:
        for first, last in space.get_select_hyper_blocklist().astype(int):
            mask[tuple(map(slice, first, last + 1))] = True
    return mask


def assert_same_file(old_path, new_path, axes=None):
    """`axes` gives, for each converted dataset's name, the argument of `transpose`."""
    with h5py.File(old_path) as old, h5py.File(new_path) as new:
        size = old.userblock_size
        assert new.userblock_size == size
        assert old_path.read_bytes()[:size] == new_path.read_bytes()[:size]
        Comparison(old, new, axes or {}).objects(old["/"], new["/"])


def low_level_dataset(group, name, type_id, shape, creation=None):
    """For the types and settings that h5py's high level does not offer."""
    type_id = type_id if isinstance(type_id, h5t.TypeID) else h5t.py_create(np.dtype(type_id))
    return h5py.Dataset(h5d.create(group.id, name.encode(), type_id, h5s.create_simple(shape), creation))
