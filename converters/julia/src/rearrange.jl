"""
    Restride.rearrange(array, pattern; sizes...)

einops's `rearrange`, by the order of subscripts, into a new `Array`, or a new `CuArray` for one of those. The first name
in a group is the slowest, as in einops and unlike in `reshape`.

    Restride.rearrange(x, "(w q) (h p) c n -> (p q c) (h w) n"; p=16, q=16)
"""
function rearrange(array::AbstractArray{T}, pattern::AbstractString; sizes...) where {T}
    source, names, values = named(array), String[String(name) for name in keys(sizes)], Int64[Base.values(sizes)...]
    rank, extents = Ref{Int64}(), zeros(Int64, 16)
    check(@ccall library.restride_rearranged_shape(source::Handle, pattern::Cstring, length(names)::Int64,
                                                   names::Ptr{Cstring}, values::Ptr{Int64}, rank::Ref{Int64},
                                                   extents::Ptr{Int64})::Int32)
    result = allocate(managed(source), T, Dims(extents[1:rank[]]))
    destination = named(result)
    on_stream(C_NULL, (source, destination)) do stream
        with_options(; stream) do options
            check(@ccall library.restride_rearrange(source::Handle, pattern::Cstring, length(names)::Int64,
                                                    names::Ptr{Cstring}, values::Ptr{Int64}, destination::Handle,
                                                    options::Ref{COptions})::Int32)
        end
    end
    return result
end
