# Memory that a GPU package allocates and orders, and the stream on which a call runs.

"The owner of a tensor over `array`, which starts at `base`. An extension defines `Managed(array)` and the hooks below."
struct Managed{A}
    array::A
    base::Ptr{Cvoid}
    device::String
end

"Makes the task's stream the one that uses the array. Returns the stream's object, which must be held, and its handle."
function claim end

"A new array of the same kind, on the same device."
allocate(::Any, ::Type{T}, extents::Dims) where {T} = Array{T}(undef, extents)

"Has the array's package give back the memory that it keeps unused."
function reclaim end

"The array that `t` is managed through, or `nothing`."
managed(t::Tensor) = t.owner isa Managed ? t.owner.array : nothing

"""
    Restride.trim_memory(device="cuda:0")

Waits for that GPU, and gives back all that restride's own pool holds unused.
"""
trim_memory(device::AbstractString="cuda:0") = check(@ccall library.restride_trim_memory(device::Cstring)::Int32)

"""
Calls `call(stream)` for work on `tensors` and on `device`, and once more after a collection if memory runs out.

The garbage collector cannot see queued work, so this waits for it, unless a package orders all of that memory itself.
`allocates` says that the call's result is not such memory.
"""
function on_stream(call, stream::Ptr, tensors; device=nothing, allocates::Bool=false)
    arrays = filter(!isnothing, Any[managed(t) for t in tensors])
    devices = unique!(filter(!is_host, String[(t.device for t in tensors)..., something(device, "cpu")]))
    streams = Any[claim(array) for array in arrays]
    is_ordered = stream == C_NULL && length(arrays) == length(tensors) && length(devices) == 1 && !allocates
    synchronize(gpu, handle) = check(@ccall library.restride_synchronize(gpu::Cstring, handle::Ptr{Cvoid})::Int32)
    GC.@preserve tensors streams begin
        if stream == C_NULL && length(devices) == 1 && !isempty(streams)
            stream = streams[1][2]
        else
            foreach((array, own) -> synchronize(Managed(array).device, own[2]), arrays, streams)
        end
        result = try
            call(stream)
        catch error
            (error isa RestrideError && error.code == :out_of_memory) || rethrow()
            GC.gc()
            foreach(reclaim, arrays)
            call(stream)
        end
        is_ordered || isempty(devices) || synchronize(devices[1], stream)
    end
    return result
end
