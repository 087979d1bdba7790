"""
A look-alike of what the extension uses of CUDA.jl. A test supplies its memory through `ALLOCATE`, and reads the counters.
Like the real one it has no scalar indexing, and its pointers do not convert to `Ptr`.
"""
module CUDA

export CuArray

struct OutOfGPUMemoryError <: Exception end

"Gives an owner and an address for so many bytes."
const ALLOCATE = Ref{Any}()
const CLAIMS, RECLAIMS, FAILURES_TO_COME = Ref(0), Ref(0), Ref(0)

struct CuPtr
    address::UInt
end

Base.UInt(pointer::CuPtr) = pointer.address

struct CuDevice
    index::Int
end

struct CuStream
    handle::Ptr{Nothing}
end

struct CuArray{T,N} <: DenseArray{T,N}
    owner::Any
    address::UInt
    dims::Dims{N}
end

function Base.similar(::CuArray, ::Type{T}, dims::Dims{N}) where {T,N}
    FAILURES_TO_COME[] > 0 && (FAILURES_TO_COME[] -= 1; throw(OutOfGPUMemoryError()))
    return CuArray{T,N}(ALLOCATE[](prod(dims) * sizeof(T))..., dims)
end

Base.size(x::CuArray) = x.dims
Base.elsize(::Type{<:CuArray{T}}) where {T} = sizeof(T)
Base.pointer(x::CuArray) = (CLAIMS[] += 1; CuPtr(x.address))
Base.reshape(x::CuArray{T}, dims::Dims{N}) where {T,N} = CuArray{T,N}(x.owner, x.address, dims)
Base.reinterpret(::Type{T}, x::CuArray{S,1}) where {T,S} = CuArray{T,1}(x.owner, x.address, (sizeof(S) * length(x) ÷ sizeof(T),))
Base.view(x::CuArray{T,1}, part::UnitRange) where {T} = CuArray{T,1}(x.owner, x.address + (first(part) - 1) * sizeof(T), size(part))
Base.show(io::IO, x::CuArray) = print(io, summary(x))

device(::CuArray) = CuDevice(0)
deviceid(device::CuDevice) = device.index
device!(call::Function, ::CuDevice) = call()
stream() = CuStream(Ptr{Nothing}(1))  # CUDA's name for the legacy stream.
reclaim() = (RECLAIMS[] += 1; nothing)

end
