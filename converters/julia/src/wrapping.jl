const DTYPES = IdDict{Type,String}(
    Bool => "bool", Float16 => "float16", Float32 => "float32", Float64 => "float64",
    Int8 => "int8", Int16 => "int16", Int32 => "int32", Int64 => "int64",
    UInt8 => "uint8", UInt16 => "uint16", UInt32 => "uint32", UInt64 => "uint64",
    ComplexF32 => "complex64", ComplexF64 => "complex128")

function dtype(::Type{T}) where {T}
    isbitstype(T) || throw(ArgumentError("wrap: elements are moved as bytes, but $T is not a bits type"))
    return get(() -> "opaque$(Base.elsize(Array{T}))", DTYPES, T)
end

# From Julia 1.11 the elements belong to a Memory, which `reshape` shares and `resize!` replaces.
storage(array::Array) = @static VERSION >= v"1.11" ? array.ref.mem : array

"The dense array under any wrappers, or `nothing`."
root(array::Array) = array
root(array::AbstractArray) = parent(array) === array ? nothing : root(parent(array))
@static if VERSION >= v"1.11"
    root(memory::Memory) = memory
    storage(memory::Memory) = memory
end

const HostMemory = @static VERSION >= v"1.11" ? Union{Array,Memory} : Array

"From the first element of the root to that of the array."
byte_offset(array::AbstractArray) = parent(array) === array ? 0 : byte_offset(parent(array))
function byte_offset(array::SubArray{T}) where {T}
    whole = parent(array)
    skipped = sum(map((indices, step) -> (first(indices) - 1) * step, parentindices(array), strides(whole)); init=0)
    return byte_offset(whole) + (isempty(array) ? 0 : skipped * Base.elsize(Array{T}))
end

"""
    wrap(array, axes)

Names the subscripts of an `Array`, a `PermutedDimsArray`, a strided `SubArray` or any nesting of them, first subscript
first. With CUDA.jl loaded, a `CuArray` may stand for the `Array`. It never copies, and keeps the array's memory alive.

The elements may have any bits type. Do not resize a wrapped `Vector`. An array that cannot be wrapped is an
`ArgumentError`.
"""
function wrap(array::AbstractArray{T}, axes::AbstractString) where {T}
    dtype(T)
    dense = root(array)
    steps = try
        strides(array)
    catch error
        error isa Union{ArgumentError,MethodError} || rethrow()
    end
    if dense === nothing || !(steps isa Tuple)
        throw(ArgumentError("wrap: a $(typeof(array)) is not strided host memory; `collect` it first, " *
                            "or for device memory use wrap(pointer, size, strides, axes; device)"))
    end
    if !(dense isa HostMemory)
        owner = Managed(dense)
        return wrap(Ptr{T}(owner.base + byte_offset(array)), size(array), steps, axes; owner.device, owner)
    end
    # Unlike `pointer`, this conversion is defined for every strided array.
    data = Base.unsafe_convert(Ptr{T}, Base.cconvert(Ptr{T}, array))
    return wrap(data, size(array), steps, axes; owner=storage(dense))
end

"""
    wrap(pointer::Ptr{T}, size, strides, axes; device="cpu", owner=nothing)

Names the subscripts of foreign memory, such as a `CuArray`'s with `device="cuda:0"`. Strides count elements. `owner` is
kept alive for as long as any tensor or array made from the result uses that memory.

For GPU memory, give each later call the `stream` that wrote the array, a `cudaStream_t` as a `Ptr`, which must outlive
the results. The call waits for that stream before it returns, because the garbage collector cannot see queued work.
A result on the GPU is a `Tensor`, and `to(t, format; device="cpu")` gives an ordinary array.
"""
function wrap(data::Ptr{T}, extents::Tuple{Vararg{Integer}}, steps::Tuple{Vararg{Integer}}, axes::AbstractString;
              device::AbstractString="cpu", owner=nothing) where {T}
    length(extents) == length(steps) || throw(ArgumentError("wrap: size $extents and strides $steps differ in length"))
    type, format, place = dtype(T), String(axes), String(device)
    extent_list, stride_list = Int64[extents...], Int64[steps...]
    handle = GC.@preserve type format place extent_list stride_list begin
        array = CArray(sizeof(CArray), data, c_string(type), c_string(format), length(extents), pointer(extent_list),
                       pointer(stride_list), c_string(place), 0, C_NULL, C_NULL)
        new_handle(r -> @ccall library.restride_wrap(array::Ref{CArray}, C_NULL::Ptr{Cvoid}, r::Ref{Handle})::Int32)
    end
    return adopt(T, handle, owner)
end

# The tensors that live arrays alias. A finalizer's closure would not do as their root: an owner that only a closure
# reaches is itself finalized, and a memory-mapped one would be unmapped. A finalizer may take only a lock that spins.
const ALIASED = Base.IdSet{Tensor}()
const ALIASED_LOCK = Threads.SpinLock()

"An array over the memory of the column-major tensor `t`, which keeps `t` alive. Call it once per `t`."
function alias(t::Tensor{T}) where {T}
    length(t) == 0 && return allocate(managed(t), T, size(t))
    if t.owner isa Managed
        flat = reinterpret(T, vec(t.owner.array))
        skipped = Int(pointer(t) - t.owner.base) ÷ Base.elsize(Array{T})
        return reshape(view(flat, skipped+1:skipped+length(t)), size(t))
    end
    array = unsafe_wrap(Array, pointer(t), size(t))
    Base.@lock ALIASED_LOCK push!(ALIASED, t)
    finalizer(_ -> (Base.@lock ALIASED_LOCK delete!(ALIASED, t)), storage(array))
    return array
end
