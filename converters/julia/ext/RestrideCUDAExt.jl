"Lets `wrap` take CUDA.jl's arrays. It follows CUDA.jl's source, and is tested against a look-alike."
module RestrideCUDAExt

using CUDA: CUDA, CuArray
using Restride: Restride

on_its_device(call, array::CuArray) = CUDA.device!(call, CUDA.device(array))

Restride.root(array::CuArray) = array

function Restride.Managed(array::CuArray)
    address = on_its_device(() -> UInt(pointer(array)), array)
    return Restride.Managed(array, Ptr{Cvoid}(address), "cuda:$(CUDA.deviceid(CUDA.device(array)))")
end

function Restride.claim(array::CuArray)
    return on_its_device(array) do
        pointer(array)  # This waits for the array's last stream, and orders its release on the task's.
        stream = CUDA.stream()
        (stream, Ptr{Cvoid}(stream.handle))
    end
end

function Restride.allocate(array::CuArray, ::Type{T}, extents::Dims) where {T}
    return on_its_device(array) do
        try
            similar(array, T, extents)
        catch error
            error isa CUDA.OutOfGPUMemoryError || rethrow()
            Restride.trim_memory(Restride.Managed(array).device)
            similar(array, T, extents)
        end
    end
end

Restride.reclaim(array::CuArray) = on_its_device(CUDA.reclaim, array)

end
