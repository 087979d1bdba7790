# Shapes and letters here are those of the file, as the program and Python see them.

shape_of(array::CFileArray) = Tuple(items(array.shape, array.rank))

"""
    convert_file(input, output; source, target, select, rules, dtype, scale, mean, std, inverse, pad, keywords...)

`restride convert` for one file. The other keywords are `force`, `skip_existing`, `verify`, `dry_run`, `memory` in bytes,
`device`, `threads`, `input_format`, `input_dtype`, `shape` and `offset`. `progress(activity, done, total)` hears of the
bytes, and cancels the call by throwing. Returns `skipped`, `warnings`, and the output's shapes by name in `converted`
and `carried`.
"""
function convert_file(input::AbstractString, output::AbstractString; dtype=nothing, scale::Real=1, mean=(), std=(),
                      inverse::Bool=false, pad=(), keywords...)
    call(options, result) = ccall(files_function(:restride_convert), Int32,
                                  (Cstring, Cstring, Ref{CFileOptions}, Ref{Handle}), input, output, options, result)
    function read(summary, arrays)
        shapes(picked) = Dict(unsafe_string(a.name) => shape_of(a) for a in arrays if (a.converted != 0) == picked)
        return (; skipped=summary.skipped != 0, converted=shapes(true), carried=shapes(false),
                warnings=texts(summary.warnings, summary.warning_count))
    end
    return with_transform(transform -> file_call(call, read; transform, keywords...); dtype, scale, mean, std, inverse, pad)
end

reading(name::Symbol, path::AbstractString) =
    (options, result) -> ccall(files_function(name), Int32, (Cstring, Ref{CFileOptions}, Ref{Handle}), path, options, result)

function loaded_tensor(array::CFileArray)
    name = unsafe_string(array.dtype)
    size = Int(@ccall library.restride_element_size(array.tensor::Handle)::Int64)
    handle = new_handle() do r
        @ccall library.restride_view(array.tensor::Handle, array.layout::Cstring, r::Ref{Handle})::Int32
    end
    return adopt(something(findfirst(==(name), DTYPES), NTuple{size,UInt8}), handle, nothing)
end

"""
    Restride.load(path, axes=nothing; select, device, stream, input_format, input_dtype, shape, offset, progress)

A `Tensor` if the format holds one array, and otherwise a `Dict` of them by name. `axes` names the file's shape for every
array of that rank, so `to(load(path, "NCHW"), "WHCN")` is Flux's array, with no copy. An element type that Julia lacks
loads as a tuple of bytes.
"""
function load(path::AbstractString, axes=nothing; keywords...)
    read(_, arrays) = Dict{String,Tensor}(unsafe_string(a.name) => loaded_tensor(a) for a in arrays)
    tensors = file_call(reading(:restride_load, path), read; axes, keywords...)
    return length(tensors) == 1 && haskey(tensors, "") ? tensors[""] : tensors
end

"""
    Restride.save(path, tensors; force=false, stream=C_NULL, progress=nothing)

Writes a `Tensor`, or pairs of names and tensors, each row-major in its own axes. `view(t, "NCHW")` of Flux's WHCN is
stored as its bytes are. The file appears whole or not at all.
"""
function save(path::AbstractString, tensors; keywords...)
    named = tensors isa Tensor ? ["data" => tensors] : tensors isa Pair ? [tensors] :
            collect(tensors isa NamedTuple ? pairs(tensors) : tensors)
    names, kept = String[string(first(one)) for one in named], Tensor[last(one) for one in named]
    call(options, result) = ccall(files_function(:restride_save), Int32,
                                  (Cstring, Int64, Ptr{Cstring}, Ptr{Handle}, Ref{CFileOptions}, Ref{Handle}),
                                  path, length(kept), names, Handle[t.handle for t in kept], options, result)
    return GC.@preserve kept file_call(call, Returns(nothing); keywords...)
end

"""
    Restride.inspect(path; attributes=false, input_format, input_dtype, shape, offset)

The file's `format`, `version`, `writer` and `attributes`, and the headers of its `arrays` by name. It reads no element.
"""
function inspect(path::AbstractString; keywords...)
    header(a) = (; shape=shape_of(a), dtype=unsafe_string(a.dtype), a.bytes, big_endian=a.big_endian != 0,
                 column_major=a.column_major != 0, layout=unsafe_string(a.layout), dimensions=texts(a.dimensions, a.rank),
                 attributes=attributes_of(a), immovable=unsafe_string(a.immovable))
    read(file, arrays) = (; format=unsafe_string(file.format), version=unsafe_string(file.version),
                          writer=unsafe_string(file.writer), attributes=attributes_of(file),
                          arrays=Dict(unsafe_string(a.name) => header(a) for a in arrays))
    return file_call(reading(:restride_inspect, path), read; keywords...)
end
