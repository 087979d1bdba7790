// The docstrings of `restride._core`, in Markdown. tests/docs/test_docstrings.py runs their examples.
#pragma once

namespace restride::python::doc {

inline constexpr const char* tensor = R"doc(
Memory with named axes, which it keeps alive. `wrap`, `empty`, `stack` and `load` make one.

Only `to` and `copy_to` move elements. The other methods that return a `Tensor` give a view of the same memory, and so
does indexing by integers, slices and `...`, in the order of `axes`. An integer drops its axis, and `len` is the extent
of the first. A pickle holds the elements, axes, order and device.

Other libraries take a tensor without a copy, and keep its memory alive. It offers `__dlpack__`, on the host also the
buffer protocol and `numpy.asarray`, and on a GPU also `__cuda_array_interface__`.

- PyTorch: use `torch.from_dlpack`, because `torch.asarray` reads any buffer as flat float32. PyTorch takes no negative
  strides, so call `to` after a flip.
- JAX takes only dense arrays, in DLPack's legacy capsules, which cannot say "read-only". Give it `t.to(..., copy=True)`
  of any read-only array but its own. PyTorch and CuPy may ignore that flag.
- NumPy gets bfloat16, complex32 and the float8 types through `numpy.asarray`, if ml_dtypes is installed.
- For a consumer that ignores strides, export `t.view(t.order)` of a dense tensor.
- A blocked tensor exports its `storage()`. One in the other byte order cannot be exported.
- Pinned memory is exported as plain CPU memory, unless `dl_device` asks for it.
- In a build with DLPack 0.6, which `restride doctor` reports, read-only tensors leave only through `numpy.asarray`.
  There `numpy.from_dlpack` makes every array read-only, so use `numpy.asarray` for one that you can write.

On a GPU, `__dlpack__` makes the consumer's stream wait for restride's work. PyTorch and CuPy may release an export at
once if they took it on their current stream, and so may anybody on the default stream. Other consumers must finish
their work first, and so must all that use `__cuda_array_interface__`.

Example:

    >>> t = restride.wrap(np.arange(24).reshape(2, 3, 4), "CHW")
    >>> t[1, :, ::2]
    <restride.Tensor HW (3, 2) strides (4, 2) int64 on cpu>
    >>> print(np.asarray(t[1, :, ::2].view("WH")))
    [[12 16 20]
     [14 18 22]]
)doc";

inline constexpr const char* axes = R"doc(
One letter for each axis, in the order of the subscripts. It says nothing about memory: see `order`.

Example:

    >>> restride.empty("NCHW@NHWC", (2, 3, 4, 5), "uint8").axes
    'NCHW'
)doc";

inline constexpr const char* order = R"doc(
The axes as they lie in memory, slowest first.

An axis of extent 1 could stand anywhere, so test for an order with `is_dense`, and not by comparing this string.

Example:

    >>> t = restride.wrap(np.zeros((2, 3, 4), order="F"), "CHW")
    >>> t.axes, t.order
    ('CHW', 'WHC')
)doc";

inline constexpr const char* shape = R"doc(
The extent of each axis, in the order of `axes`. A blocked axis has its true extent.

Example:

    >>> restride.wrap(np.zeros((4, 5, 3)), "HWC").view("CHW").shape
    (3, 4, 5)
)doc";

inline constexpr const char* strides = R"doc(
The step in memory along each axis, in elements and not in bytes.

A flipped axis has a negative stride, and a broadcast one 0. A blocked tensor has none, and raises `TypeError`.

Example:

    >>> t = restride.wrap(np.zeros((4, 5, 3)), "HWC")
    >>> t.strides, t.flip("W").strides
    ((15, 3, 1), (15, -3, 1))
)doc";

inline constexpr const char* block = R"doc(
The blocked axis and the size of its blocks, or None if no axis is stored in blocks.

Example:

    >>> restride.empty("NCHW[C4]", (2, 17, 9, 5), "int8").block
    ('C', 4)
)doc";

inline constexpr const char* ndim = R"doc(
The number of axes, at most 16.

Example:

    >>> restride.wrap(np.zeros((4, 5, 3)), "HWC").ndim
    3
)doc";

inline constexpr const char* size = R"doc(
The number of elements, which is the product of `shape`.

Example:

    >>> restride.wrap(np.zeros((4, 5, 3)), "HWC").size
    60
)doc";

inline constexpr const char* nbytes = R"doc(
The bytes that a dense copy would take. For a blocked tensor, that includes the unused lanes of the last block.

Example:

    >>> restride.empty("CW", (3, 5), "float32").nbytes, restride.empty("CW[C4]", (3, 5), "float32").nbytes
    (60, 80)
)doc";

inline constexpr const char* dtype = R"doc(
The name of the element type. A type that restride can only move is `opaqueN`, for its N bytes.

Example:

    >>> restride.wrap(np.zeros(3, "float16"), "C").dtype, restride.wrap(np.zeros(3, "S5"), "C").dtype
    ('float16', 'opaque5')
)doc";

inline constexpr const char* device = R"doc(
Where the memory is: `"cpu"`, `"pinned"` for page-locked host memory, or a GPU such as `"cuda:0"`.

PyTorch is asked whether a tensor is pinned once for each `wrap`: by the first `device`, `repr`, `to`, `explain` or copy
with a GPU.

Example:

    >>> restride.wrap(np.zeros(3), "C").device
    'cpu'
)doc";

inline constexpr const char* writable = R"doc(
Whether the tensor can be a destination. A read-only array stays so when it is wrapped, and JAX's count as read-only.

Example:

    >>> restride.wrap(bytearray(b"abc"), "W").writable, restride.wrap(b"abc", "W").writable
    (True, False)
)doc";

inline constexpr const char* data_ptr = R"doc(
The address of the element whose indices are all 0. After a flip, that is not the lowest address.

Example:

    >>> t = restride.wrap(np.zeros((3, 5), "float32"), "HW")
    >>> t[1].data_ptr() - t.data_ptr()
    20
)doc";

inline constexpr const char* is_dense = R"doc(
Whether the elements lie without gaps in the memory order of `format`.

The stride of an axis of extent 1 does not matter, so a tensor can be dense in several orders.

Example:

    >>> colour, grey = restride.wrap(np.zeros((4, 5, 3)), "HWC"), restride.wrap(np.zeros((4, 5, 1)), "HWC")
    >>> colour.is_dense("HWC"), colour.is_dense("CHW"), grey.is_dense("CHW")
    (True, False, True)
)doc";

inline constexpr const char* view = R"doc(
A view with the subscripts in the order `axes`. No byte moves, and each letter keeps its meaning.

Raises `ValueError` unless `axes` has the tensor's own letters. To move the bytes too, use `to`.

Example:

    >>> t = restride.wrap(np.zeros((4, 5, 3)), "HWC").view("CHW")
    >>> t.shape, t.axes, t.order
    ((3, 4, 5), 'CHW', 'HWC')
)doc";

inline constexpr const char* rename = R"doc(
A view whose axes have new letters, position by position. Unlike `view`, it keeps the shape.

Example:

    >>> restride.wrap(np.zeros((4, 5, 3)), "HWC").rename("YXB")
    <restride.Tensor YXB (4, 5, 3) float64 on cpu>
)doc";

inline constexpr const char* slice = R"doc(
A view of `start:stop:step` along the axis with the letter `axis`, by Python's rules for slices.

A blocked axis cannot be cut, and raises `TypeError`.

Example:

    >>> t = restride.wrap(np.arange(10).reshape(2, 5), "HW")
    >>> print(np.asarray(t.slice("W", 1, None, 2)))
    [[1 3]
     [6 8]]
)doc";

inline constexpr const char* flip = R"doc(
A view with the axis `axis` reversed. Flipping C turns RGB into BGR.

A blocked axis cannot be flipped, and raises `TypeError`.

Example:

    >>> t = restride.wrap(np.arange(6).reshape(2, 3), "WC")
    >>> print(np.asarray(t.flip("C")))
    [[2 1 0]
     [5 4 3]]
)doc";

inline constexpr const char* split = R"doc(
A view in which `axis` is replaced by the axes `parts`, slowest first, with the given `extents`.

One extent may be -1. Raises `ValueError` unless their product is the extent of `axis`.

Example:

    >>> restride.wrap(np.zeros((2, 12, 5)), "NCT").split("C", "GK", (3, -1))
    <restride.Tensor NGKT (2, 3, 4, 5) float64 on cpu>
)doc";

inline constexpr const char* merge = R"doc(
A view in which the axes `parts`, slowest first, are replaced by the one axis `axis`.

Raises `ValueError` if no single stride can step through them. Then call `to` first, to make them neighbours in memory.

Example:

    >>> restride.wrap(np.zeros((4, 5, 3)), "HWC").merge("HW", "P")
    <restride.Tensor PC (20, 3) float64 on cpu>
)doc";

inline constexpr const char* broadcast = R"doc(
A view that repeats `axis` `extent` times, with a stride of 0.

The axis must have extent 1, or be absent, and is then added in front. The view cannot be a destination, because its
elements overlap.

Example:

    >>> print(np.asarray(restride.wrap(np.arange(3), "C").broadcast("N", 2)))
    [[0 1 2]
     [0 1 2]]
)doc";

inline constexpr const char* add_axis = R"doc(
A view with a new axis of extent 1, called `axis`, at `position` among the subscripts. Position -1 appends it.

Example:

    >>> restride.wrap(np.zeros((4, 5)), "HW").add_axis("N").add_axis("C", -1)
    <restride.Tensor NHWC (1, 4, 5, 1) float64 on cpu>
)doc";

inline constexpr const char* drop_axis = R"doc(
A view without the axis `axis`. Raises `ValueError` unless its extent is 1.

Example:

    >>> restride.wrap(np.zeros((4, 5, 1)), "HWC").drop_axis("C")
    <restride.Tensor HW (4, 5) float64 on cpu>
)doc";

inline constexpr const char* storage = R"doc(
A view of a blocked tensor as a plain one, which is also what other libraries get from it.

The blocks take the place of the blocked axis, and the index within a block, its lane, is one more axis at the end. The
unused lanes of the last block are included: `to` fills them with zeros.

Example:

    >>> t = restride.wrap(np.arange(1, 7), "C").to("C[C4]")
    >>> print(np.asarray(t.storage()))
    [[1 2 3 4]
     [5 6 0 0]]
)doc";

inline constexpr const char* as_blocked = R"doc(
The reverse of `storage`: a view that takes the last axis as the lanes of the blocks along `axis`.

`extent` is the true extent of that axis. Without it, every lane counts. Unlike `wrap` with a blocked format, this takes
any strides.

Example:

    >>> t = restride.wrap(np.zeros((2, 5, 9, 4)), "NCWV").as_blocked("C", 17)
    >>> t.shape, t.block
    ((2, 17, 9), ('C', 4))
)doc";

inline constexpr const char* as_read_only = R"doc(
A view that is refused as a destination, and that is exported as read-only. The tensor itself stays writable.

Example:

    >>> t = restride.wrap(np.zeros(3), "C").as_read_only()
    >>> t.writable, np.asarray(t).flags.writeable
    (False, False)
)doc";

inline constexpr const char* to = R"doc(
These elements, dense in `format`. If the bytes already fit, the result is a view. Otherwise it owns one new copy.

- `format`: the result's axes and order, such as `"NCHW"`, `"NCHW@NHWC"`, `"NCHW:F"` or `"NCHW[C4]"`. It may add or drop
  axes of extent 1. `"channels_first"` and `"channels_last"` keep the axes, and name only the order.
- `copy`: False raises `ValueError` instead of copying, and True always copies.
- `device`: `"cpu"`, `"pinned"`, `"cuda:1"`, a GPU's number or a `torch.device`. By default it is the tensor's own. A
  bare `"cuda"` is GPU 0, with one warning if another is current.
- `stream`: a stream of PyTorch or CuPy, an object with `__cuda_stream__`, or a handle. By default it is the current
  stream of the library that the tensor came from, or else the stream that it was wrapped or last used on.
- `threads`: for a copy on the host. 0 is `RESTRIDE_THREADS` if that is set, or else all the cores.

These change the values in the same pass:

- `dtype`: casts to this type, given as a name or as a type of NumPy or PyTorch. A cast to integers rounds to nearest,
  and saturates.
- `scale`, `mean`, `std`: compute `(x * scale - mean) / std`, for which integers need a `dtype`. `mean` and `std` are
  each a number, or a value for each index of C: a sequence, or any array with one axis longer than 1, such as (1, 3, 1,
  1). One that lies on a GPU is fetched, which waits for that GPU.
- `inverse`: computes `(x * std + mean) / scale` instead.
- `pad`: lengthens axes, to an extent as in `{"C": 8}`, or by counts before and after as in `{"H": (1, 2)}`.
- `fill`: the value of the elements that `pad` adds. It is cast, but not normalised.

A copy within one GPU, or from dense pinned memory to a GPU, is queued and does not wait. Any other has finished on
return. Copies release the GIL, and on the host they work in a forked DataLoader worker. `restride.explain` says what a
call would do.

Example:

    >>> pixels = restride.wrap(np.uint8([[10, 20, 30], [40, 50, 60]]), "WC")
    >>> print(np.asarray(pixels.to("CW", dtype="float32", scale=0.5, mean=[1, 2, 3])))
    [[ 4. 19.]
     [ 8. 23.]
     [12. 27.]]
    >>> restride.shares_memory(pixels, pixels.to("CW")), restride.shares_memory(pixels, pixels.to("CW:F"))
    (False, True)
)doc";

inline constexpr const char* copy_to = R"doc(
Copies every element into the `Tensor` `destination`, matching axes by letter. Both may have any strides and device.

The keywords are those of `to`, and it waits when `to` does. If the types differ, `dtype` must name the destination's,
unless the call normalises. With `pad`, the destination has the longer extents.

Raises `ValueError`, before anything is written, if the axes or extents disagree, or if the destination is read-only or
overlaps the source or itself.

Example:

    >>> canvas = np.zeros((3, 4), "int32")
    >>> source = restride.wrap(np.int32([[1, 2, 3], [4, 5, 6]]), "WH")
    >>> source.copy_to(restride.wrap(canvas[:, 1:3], "HW"))
    >>> print(canvas)
    [[0 1 4 0]
     [0 2 5 0]
     [0 3 6 0]]
)doc";

inline constexpr const char* synchronize = R"doc(
Waits for the GPU work that restride has queued on this memory. It does not wait for the whole device.

Exports and later calls wait by themselves, so it is needed in only two cases:

- An upload from pinned memory does not wait. Call this on its source before another library writes there.
- A result that is neither PyTorch's nor CuPy's stays on the stream that made it. If you gave that stream as a bare
  handle, call this before you destroy the stream and go on using the result.

Example:

    >>> buffer = restride.wrap(np.float32([1, 2, 3]), "C").to("C", device="pinned")
    >>> on_gpu = buffer.to("C", device="cuda")
    >>> buffer.synchronize()
    >>> np.asarray(buffer)[:] = 0  # The buffer is free for the next batch.
    >>> print(np.asarray(on_gpu.to("C", device="cpu")))
    [1. 2. 3.]
)doc";

inline constexpr const char* wrap = R"doc(
Names the axes of `array`, and returns a `Tensor` that shares its memory and keeps it alive. It never copies.

- `array`: a DLPack capsule, or anything with `__dlpack__`, `__cuda_array_interface__`, `__array_interface__`,
  `__array__` or the buffer protocol. That covers NumPy, PyTorch, JAX, CuPy, xarray, pandas and Pillow, which itself
  copies its pixels as it hands them over.
- `axes`: one letter for each subscript. Given a whole format, such as `"NCHW@NHWC"`, it also checks the order in
  memory. For a blocked format, such as `"NCHW[C4]"`, the array is dense and has the lanes as one more axis, last.
- `stream`: for GPU memory, the stream on which the array is going to be used. Later calls run on it by default, unless
  the array's library has a current stream.
- `extent`: for a blocked format, the true extent of the blocked axis. Without it, every lane counts.

Records, strings, dates, and the types of ml_dtypes other than bfloat16, complex32 and float8 are taken as opaque bytes.
A masked array gives its data without the mask. An array in the other byte order can be read, since `to` and `copy_to`
swap it in the same pass, but it cannot be written or exported.

No gradient passes through a `Tensor`, so a PyTorch tensor that requires one needs `detach()`, and `wrap` refuses to be
traced. A write by restride raises the version by which autograd notices it. The `Tensor` keeps the old memory when
`data` is assigned, as `Module.to` does, but the memory must not be resized, or moved by `share_memory_`. Wrapping is
quickest in a build with DLPack 1.3 or later, whose C exchange API bypasses `__dlpack__`.

Raises `ValueError` if the letters or the order do not fit the array, and `TypeError` for an array of Python objects.

Example:

    >>> image = np.zeros((4, 5, 3), "uint8")
    >>> t = restride.wrap(image, "HWC")
    >>> t
    <restride.Tensor HWC (4, 5, 3) uint8 on cpu>
    >>> np.asarray(t.view("CHW"))[2, 0, 1] = 7
    >>> print(image[0, 1])
    [0 0 7]
)doc";

inline constexpr const char* empty = R"doc(
A `Tensor` that owns new, uninitialised memory, dense in `format`.

- `shape`: the extents, in the order of the format's axes.
- `dtype`: a name, or a type of NumPy or PyTorch.
- `device`: as in `Tensor.to`.
- `stream`: on a GPU, the stream on which it is allocated and first used. By default that is CUDA's legacy stream.

Raises `MemoryError` if there is no room, and `RuntimeError` if it needs a GPU and none is usable.

Example:

    >>> t = restride.empty("NCHW@NHWC", (2, 3, 4, 5), "float16")
    >>> t.shape, t.strides
    ((2, 3, 4, 5), (60, 1, 15, 3))
)doc";

inline constexpr const char* trim_memory = R"doc(
Waits for the GPU `device`, by default the current one, and gives back all that restride's own pool holds unused.

The pool is stream-ordered, and keeps at most an eighth of the GPU's memory unused. Call this when another library needs
that memory. Results for arrays of PyTorch or CuPy come from that library's own cache instead, which this leaves alone.
On a GPU without memory pools, or with `RESTRIDE_NO_POOL=1`, there is no pool: each result is a plain allocation, which
a background thread frees.

Example:

    >>> scratch = restride.empty("HW", (512, 1024), "float32", device="cuda")
    >>> del scratch  # The pool keeps these 2 MiB for the next call.
    >>> restride.trim_memory()
)doc";

inline constexpr const char* shares_memory = R"doc(
Whether some byte belongs to both of the tensors `a` and `b`. It reads no element.

Example:

    >>> t = restride.wrap(np.zeros((3, 4)), "HW")
    >>> restride.shares_memory(t[0], t[:, 1]), restride.shares_memory(t[:, ::2], t[:, 1::2])
    (True, False)
)doc";

inline constexpr const char* explain_to = R"doc(
What `source.to(target)` would do with the same keywords, and why, as an `Explanation`.

It reads, writes and allocates no element, and needs no GPU. With `copy=False` it describes the copy that would be
refused.

Example:

    >>> t = restride.wrap(np.zeros((2, 4, 5, 3), "uint8"), "NHWC")
    >>> restride.explain(t, "NCHW").copies, restride.explain(t, "CWHN:F").copies
    (True, False)
)doc";

inline constexpr const char* explain_copy = R"doc(
What `source.copy_to(target)` would do with the same keywords, and why. It raises what that call would.

Example:

    >>> t = restride.wrap(np.zeros((4, 5, 3), "uint8"), "HWC")
    >>> restride.explain(t, restride.empty("CHW", (3, 4, 5), "uint8")).copies
    True
)doc";

inline constexpr const char* explanation = R"doc(
What `restride.explain` returns. Printing it shows both layouts, the reason, and the plan of any copy.

Example:

    >>> t = restride.wrap(np.zeros((4, 5, 3), "uint8"), "HWC")
    >>> print(restride.explain(t, "CWH:F"))
    HWC (4, 5, 3) -> CWH:F (3, 5, 4)
    no copy: the bytes are already dense in the order HWC
)doc";

inline constexpr const char* copies = R"doc(
Whether the call would move any bytes.

Example:

    >>> grey = restride.wrap(np.zeros((4, 5, 1), "uint8"), "HWC")
    >>> restride.explain(grey, "CHW").copies, restride.explain(grey, "CWH").copies
    (False, True)
)doc";

inline constexpr const char* reason = R"doc(
Why bytes would move, or why none need to, for people to read.

Example:

    >>> print(restride.explain(restride.wrap(np.zeros((4, 5, 3), "uint8"), "HWC"), "CHW").reason)
    the bytes are stored in the order HWC, not CHW
)doc";

inline constexpr const char* kernel = R"doc(
The kernels that would run and any transfer between them, for people to read. It is empty if nothing is copied.

Example:

    >>> t = restride.wrap(np.zeros((40, 50, 3), "uint8"), "HWC")
    >>> restride.explain(t, "CHW").kernel, restride.explain(t, "HWC").kernel
    ('cpu split', '')
)doc";

}  // namespace restride::python::doc
