# The structs of files.h, to and from Julia's values.

struct CFileOptions
    struct_size::Csize_t
    source::Cstring
    target::Cstring
    axes::Cstring
    select_count::Int64
    select::Ptr{Cstring}
    rule_count::Int64
    rules::Ptr{Cstring}
    transform::Ptr{Cvoid}
    force::Int64
    skip_existing::Int64
    verify::Int64
    dry_run::Int64
    attributes::Int64
    memory::Int64
    device::Cstring
    stream::Ptr{Cvoid}
    threads::Int64
    input_format::Cstring
    input_dtype::Cstring
    rank::Int64
    shape::Ptr{Int64}
    offset::Int64
    progress::Ptr{Cvoid}
    user::Ptr{Cvoid}
end

struct CAttribute
    name::Cstring
    is_scalar::Int64
    count::Int64
    texts::Ptr{Cstring}
    integers::Ptr{Int64}
    unsigned_integers::Ptr{UInt64}
    floats::Ptr{Float64}
end

struct CFileArray
    name::Cstring
    dtype::Cstring
    rank::Int64
    shape::Ptr{Int64}
    bytes::Int64
    big_endian::Int64
    column_major::Int64
    layout::Cstring
    dimensions::Ptr{Cstring}
    immovable::Cstring
    attribute_count::Int64
    attributes::Ptr{CAttribute}
    converted::Int64
    tensor::Handle
end

struct CFileSummary
    format::Cstring
    version::Cstring
    writer::Cstring
    skipped::Int64
    array_count::Int64
    attribute_count::Int64
    attributes::Ptr{CAttribute}
    warning_count::Int64
    warnings::Ptr{Cstring}
end

files_function(name::Symbol) = sibling_function("_files", name, "RESTRIDE_BUILD_FILES=ON")

items(first::Ptr{T}, count) where {T} = first == C_NULL ? T[] : [unsafe_load(first, i) for i in 1:count]
texts(first::Ptr{Cstring}, count) = String[unsafe_string(text) for text in items(first, count)]

function attribute_value(a::CAttribute)
    values = a.texts != C_NULL ? texts(a.texts, a.count) :
             a.integers != C_NULL ? items(a.integers, a.count) :
             a.unsigned_integers != C_NULL ? items(a.unsigned_integers, a.count) :
             a.floats != C_NULL ? items(a.floats, a.count) : nothing
    return values !== nothing && a.is_scalar != 0 ? only(values) : values
end

attributes_of(owner) =
    Dict{String,Any}(unsafe_string(a.name) => attribute_value(a) for a in items(owner.attributes, owner.attribute_count))

"The caller's `progress`, and what it threw, which must not unwind through C++."
mutable struct Listener
    const progress::Any
    thrown::Any
end

function hear(user::Ptr{Cvoid}, activity::Cstring, done::Int64, total::Int64)::Int32
    listener = unsafe_pointer_to_objref(user)::Listener
    try
        listener.progress(Symbol(unsafe_string(activity)), done, total)
        return 0
    catch thrown
        listener.thrown = thrown
        return 1
    end
end

string_list(text::AbstractString) = [String(text)]
string_list(list) = String[text for text in list]

"""
Runs `call(options, result)`, a call of files.h, and logs its warnings. Returns `read(summary, arrays)`, which must copy
what it keeps.
"""
function file_call(call, read; source=nothing, target=nothing, axes=nothing, select=(), rules=(), transform=C_NULL,
                   force::Bool=false, skip_existing::Bool=false, verify::Bool=false, dry_run::Bool=false,
                   attributes::Bool=false, memory::Integer=0, device=nothing, stream::Ptr=C_NULL, threads::Integer=0,
                   input_format=nothing, input_dtype=nothing, shape=nothing, offset::Integer=0, progress=nothing)
    words = map(type_name, (; source, target, axes, device, input_format, input_dtype))
    lists = (string_list(select), string_list(rules))
    globs, steps = map(list -> Cstring[c_string(text) for text in list], lists)
    extents = Int64[something(shape, ())..., 0]  # Never empty, so that a scalar's shape has an address.
    listener = Listener(progress, nothing)
    tell = progress === nothing ? C_NULL : @cfunction(hear, Int32, (Ptr{Cvoid}, Cstring, Int64, Int64))
    result = Ref{Handle}(C_NULL)
    GC.@preserve words lists globs steps extents listener begin
        c = map(c_string, words)
        options = CFileOptions(sizeof(CFileOptions), c.source, c.target, c.axes, length(globs), pointer(globs),
                               length(steps), pointer(steps), transform, force, skip_existing, verify, dry_run,
                               attributes, memory, c.device, stream, threads, c.input_format, c.input_dtype,
                               length(extents) - 1, shape === nothing ? C_NULL : pointer(extents), offset, tell,
                               pointer_from_objref(listener))
        status = call(options, result)
        listener.thrown === nothing || throw(listener.thrown)
        check(status)
    end
    try
        summary = unsafe_load(ccall(files_function(:restride_file_describe), Ptr{CFileSummary}, (Handle,), result[]))
        at = files_function(:restride_file_array_at)
        arrays = [unsafe_load(ccall(at, Ptr{CFileArray}, (Handle, Int64), result[], i)) for i in 0:summary.array_count-1]
        foreach(warning -> @warn(warning), texts(summary.warnings, summary.warning_count))
        return read(summary, arrays)
    finally
        ccall(files_function(:restride_file_release), Cvoid, (Handle,), result[])
    end
end
