# The parts of restride.h that the rest of the package shares.

global library::String = "librestride"

function __init__()
    built = normpath(@__DIR__, "..", "..", "..", "build", "lib", "librestride.so")
    global library = get(ENV, "RESTRIDE_LIBRARY", isfile(built) ? built : "librestride")
    try
        Libc.Libdl.dlopen(library)
    catch reason
        error("Restride: cannot load $library. Build restride, and set RESTRIDE_LIBRARY to the path of ",
              "librestride.so.\n", sprint(showerror, reason))
    end
end

"A call that restride refused. `code` is a symbol such as `:mismatch` or `:copy_required`."
struct RestrideError <: Exception
    code::Symbol
    message::String
end

Base.showerror(io::IO, error::RestrideError) = print(io, "RestrideError: ", error.message)

const ERROR_CODES = (:invalid_argument, :mismatch, :out_of_range, :overflow, :overlap, :read_only, :copy_required,
                     :unsupported, :out_of_memory, :no_device, :device, :io, :bad_file, :cancelled)

# The message belongs to the thread, so nothing may yield between the call and this.
function check(status::Int32)
    status == 0 && return
    message = unsafe_string(@ccall library.restride_last_error()::Cstring)
    throw(RestrideError(get(ERROR_CODES, status, :internal), message))
end

const Handle = Ptr{Cvoid}

"The handle that `call` stores through its argument."
function new_handle(call)
    result = Ref{Handle}(C_NULL)
    check(call(result))
    return result[]
end

struct CArray
    struct_size::Csize_t
    data::Ptr{Cvoid}
    dtype::Cstring
    format::Cstring
    rank::Int64
    extents::Ptr{Int64}
    strides::Ptr{Int64}
    device::Cstring
    read_only::Int64
    release::Ptr{Cvoid}
    owner::Ptr{Cvoid}
end

struct COptions
    struct_size::Csize_t
    copy::Int64
    bare_format::Int64
    device::Cstring
    stream::Ptr{Cvoid}
    threads::Int64
    transform::Ptr{Cvoid}
end

struct CTransform
    struct_size::Csize_t
    dtype::Cstring
    scale::Float64
    mean_count::Int64
    mean::Ptr{Float64}
    std_count::Int64
    std::Ptr{Float64}
    inverse::Int64
    pad_axes::Cstring
    pad_extents::Ptr{Int64}
end

const COLUMN_MAJOR = 1

# Throws if the text holds a NUL. The caller keeps the string alive.
c_string(text::String) = Base.unsafe_convert(Cstring, text)
c_string(::Nothing) = Cstring(C_NULL)

copy_policy(copy) = copy === nothing ? 0 : copy ? 2 : 1

maybe_string(text) = text === nothing ? nothing : String(text)
type_name(type::Type) = dtype(type)
type_name(name) = maybe_string(name)
pad_pairs(pad) = pad isa Pair ? (pad,) : pad isa NamedTuple ? pairs(pad) : pad

"Calls `call` with a pointer to the C form of the keywords that cast, normalise and pad."
function with_transform(call; dtype=nothing, scale::Real=1, mean=(), std=(), inverse::Bool=false, pad=())
    scale == 0 && throw(ArgumentError("scale must not be 0"))  # C would take it for 1.
    pads = pad_pairs(pad)
    axes, extents = join(first(one) for one in pads), Int64[last(one) for one in pads]
    length(axes) == length(extents) || throw(ArgumentError("pad takes one letter for each extent, as in (C=8,)"))
    name, means, spreads = type_name(dtype), Float64[mean...], Float64[std...]
    GC.@preserve name means spreads axes extents begin
        transform = Ref(CTransform(sizeof(CTransform), c_string(name), scale, length(means), pointer(means),
                                   length(spreads), pointer(spreads), inverse, c_string(axes), pointer(extents)))
        return GC.@preserve transform call(Ptr{Cvoid}(Base.unsafe_convert(Ptr{CTransform}, transform)))
    end
end

"Calls `call` with the C form of the keywords that the copying verbs take."
function with_options(call; copy::Union{Nothing,Bool}=nothing, device=nothing, stream::Ptr=C_NULL, threads::Integer=0,
                      transform...)
    name = maybe_string(device)
    run(values) = GC.@preserve name call(COptions(sizeof(COptions), copy_policy(copy), COLUMN_MAJOR, c_string(name),
                                                  stream, threads, values))
    return isempty(transform) ? run(C_NULL) : with_transform(run; transform...)
end

"A function of the library whose name ends in `suffix`, which lies beside librestride and is loaded on first use."
function sibling_function(suffix::String, name::Symbol, advice::String)
    path = joinpath(dirname(library), replace(basename(library), "librestride" => "librestride" * suffix))
    handle = Libc.Libdl.dlopen(path; throw_error=false)
    handle === nothing && throw(RestrideError(:unsupported, "cannot load $path; build restride with $advice"))
    return Libc.Libdl.dlsym(handle, name)
end
