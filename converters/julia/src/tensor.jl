"""
    Restride.Tensor{T,N}

Memory with named axes, made by [`wrap`](@ref). It keeps that memory alive. It has `size`, `strides`, `pointer` and, on
the host, scalar indexing, but is not an `AbstractArray`; [`to`](@ref) gives an ordinary array.
"""
mutable struct Tensor{T,N}
    const handle::Handle
    const owner::Any
    const data::Ptr{T}
    const axes::String
    const size::NTuple{N,Int}
    const strides::NTuple{N,Int}
    const device::String
end

"Takes over `handle`. `owner` is whatever Julia object must live for the memory to be valid."
function adopt(::Type{T}, handle::Handle, owner) where {T}
    rank = Int(@ccall library.restride_rank(handle::Handle)::Int64)
    list(values) = ntuple(axis -> unsafe_load(values, axis), rank)
    tensor = Tensor{T,rank}(handle, owner, (@ccall library.restride_data(handle::Handle)::Ptr{Cvoid}),
                            unsafe_string(@ccall library.restride_axes(handle::Handle)::Cstring),
                            list(@ccall library.restride_extents(handle::Handle)::Ptr{Int64}),
                            list(@ccall library.restride_strides(handle::Handle)::Ptr{Int64}),
                            unsafe_string(@ccall library.restride_device(handle::Handle)::Cstring))
    return finalizer(t -> (@ccall library.restride_release(t.handle::Handle)::Cvoid), tensor)
end

"The tensor that `call` makes from `source`."
derive(call, source::Tensor{T}) where {T} = adopt(T, new_handle(call), source.owner)

# A tensor is passed to C as itself, not as its handle, so that the call keeps it and its owner alive.
Base.unsafe_convert(::Type{Handle}, t::Tensor) = t.handle

is_host(device::AbstractString) = !startswith(lowercase(device), "cuda")

Base.eltype(::Type{<:Tensor{T}}) where {T} = T
Base.ndims(::Tensor{T,N}) where {T,N} = N
Base.length(t::Tensor) = prod(t.size)
Base.size(t::Tensor) = t.size
Base.strides(t::Tensor) = t.strides
Base.pointer(t::Tensor) = t.data

function Base.size(t::Tensor, axis::AbstractChar)
    position = findfirst(==(uppercase(axis)), t.axes)
    position === nothing && throw(RestrideError(:mismatch, "there is no axis $axis in \"$(t.axes)\""))
    return t.size[position]
end

function address(t::Tensor{T,N}, index::NTuple{N,Integer}) where {T,N}
    is_host(t.device) || throw(RestrideError(:mismatch, "cannot index $t; use `to` with device=\"cpu\""))
    all(map((i, extent) -> 1 <= i <= extent, index, t.size)) || throw(BoundsError(t, index))
    return t.data + Base.elsize(Array{T}) * sum(map((i, stride) -> (Int(i) - 1) * stride, index, t.strides); init=0)
end

Base.getindex(t::Tensor{T,N}, index::Vararg{Integer,N}) where {T,N} = GC.@preserve t unsafe_load(address(t, index))

function Base.setindex!(t::Tensor{T,N}, value, index::Vararg{Integer,N}) where {T,N}
    GC.@preserve t unsafe_store!(address(t, index), value)
    return t
end

function Base.show(io::IO, t::Tensor)
    print(io, "Tensor(\"", t.axes, "\", ", eltype(t), ", size ", t.size, ", strides ", t.strides, ", ", t.device, ")")
end

"""
    shares_memory(a, b)

Whether some byte belongs to both. Each is a tensor or an array that [`wrap`](@ref) takes.
"""
function shares_memory(a::Tensor, b::Tensor)
    result = Ref{Int32}()
    check(@ccall library.restride_shares_memory(a::Handle, b::Handle, result::Ref{Int32})::Int32)
    return result[] != 0
end

shares_memory(a::Union{Tensor,AbstractArray}, b::Union{Tensor,AbstractArray}) = shares_memory(named(a), named(b))

named(t::Tensor) = t
named(array::AbstractArray) = wrap(array, join('A' + i for i in 0:ndims(array)-1))
