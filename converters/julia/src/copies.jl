"What a call would do. `copies` says whether bytes move; `axes` and `order`, slowest first, are the result's."
struct Explanation
    copies::Bool
    axes::String
    order::String
    text::String
end

Base.show(io::IO, explanation::Explanation) = print(io, explanation.text)

function Explanation(handle::Handle)
    result = Explanation((@ccall library.restride_explanation_copies(handle::Handle)::Int32) != 0,
                         unsafe_string(@ccall library.restride_explanation_axes(handle::Handle)::Cstring),
                         unsafe_string(@ccall library.restride_explanation_order(handle::Handle)::Cstring),
                         unsafe_string(@ccall library.restride_explanation_text(handle::Handle)::Cstring))
    @ccall library.restride_explanation_release(handle::Handle)::Cvoid
    return result
end

"""
    explain(t, format; keywords...)
    explain(source, destination; keywords...)

What `to(t, format; keywords...)` or `copy!(destination, source; keywords...)` would do, and why. It touches no
element.
"""
function explain(t::Tensor, format::AbstractString; keywords...)
    return with_options(; keywords...) do options
        Explanation(new_handle() do r
            @ccall library.restride_explain_to(t::Handle, format::Cstring, options::Ref{COptions},
                                               r::Ref{Handle})::Int32
        end)
    end
end

function explain(source::Tensor, destination::Tensor; keywords...)
    check_eltypes(source, destination)
    return with_options(; keywords...) do options
        Explanation(new_handle() do r
            @ccall library.restride_explain_copy_to(source::Handle, destination::Handle, options::Ref{COptions},
                                                    r::Ref{Handle})::Int32
        end)
    end
end

# The library sees only the size of a type that it does not know.
function check_eltypes(source::Tensor, destination::Tensor)
    eltype(source) === eltype(destination) || haskey(DTYPES, eltype(source)) || haskey(DTYPES, eltype(destination)) ||
        throw(RestrideError(:mismatch, "copy!: the element types of $source and $destination differ"))
end

# The garbage collector cannot see queued GPU work, so each call waits for its own before it lets go of the tensors.
function finish(stream::Ptr, source::Tensor, destination::Tensor)
    device = is_host(source.device) ? destination.device : source.device
    GC.@preserve source destination begin
        check(@ccall library.restride_synchronize(device::Cstring, stream::Ptr{Cvoid})::Int32)
    end
end

"""
    copy!(destination::Tensor, source::Tensor; threads=0, stream=C_NULL, transform...)

Copies every element, matching axes by letter. An invalid call writes nothing. GPU work runs on `stream`, and has
finished on return. `transform` is as for [`to`](@ref).
"""
function Base.copy!(destination::Tensor, source::Tensor; threads::Integer=0, stream::Ptr=C_NULL, transform...)
    check_eltypes(source, destination)
    with_options(; threads, stream, transform...) do options
        check(@ccall library.restride_copy_to(source::Handle, destination::Handle, options::Ref{COptions})::Int32)
    end
    finish(stream, source, destination)
    return destination
end

function padded_size(t::Tensor, pad)
    extents = Dict(uppercase(only(string(axis))) => extent for (axis, extent) in pad_pairs(pad))
    return ntuple(i -> Int(get(extents, t.axes[i], size(t)[i])), ndims(t))
end

"""
    to(t, format; copy=nothing, device=nothing, threads=0, stream=C_NULL, transform...)

The elements of `t`, dense in `format`. A bare format is column-major, and gives an `Array`; any other order gives a
`PermutedDimsArray` of one. A result on a GPU, or in pinned memory that is asked for by name, is a `Tensor`.

If the bytes already fit, the result is the same memory. `copy=false` throws instead of copying, and `copy=true` always
copies. GPU work runs on `stream`, which must outlive the result, and has finished on return.

In the same pass, `dtype=Float32` casts, `scale`, `mean` and `std` compute `(x * scale - mean) / std` with one value for
each index of C or one for all, `inverse=true` goes the way back, and `pad=(C=8,)` lengthens axes with zeros.
"""
function to(t::Tensor{T}, format::AbstractString; copy::Union{Nothing,Bool}=nothing, device=nothing,
            threads::Integer=0, stream::Ptr=C_NULL, dtype::Union{Nothing,Type}=nothing, transform...) where {T}
    cast = dtype === nothing ? transform : (; dtype, transform...)
    R = something(dtype, T)
    R === T || haskey(DTYPES, R) || throw(ArgumentError("to: cannot cast $T to $R"))
    plan = explain(t, format; copy, device, threads, cast...)
    gives_array = device === nothing ? is_host(t.device) : lowercase(device) == "cpu"
    if !gives_array || (plan.copies && copy === false)  # In the second case the library throws, with its reason.
        handle = with_options(; copy, device, threads, stream, cast...) do options
            new_handle() do r
                @ccall library.restride_to(t::Handle, format::Cstring, options::Ref{COptions}, r::Ref{Handle})::Int32
            end
        end
        result = adopt(R, handle, plan.copies ? nothing : t.owner)
        plan.copies && finish(stream, t, result)
        return result
    end

    source = conform(t, reverse(plan.order))
    if plan.copies
        # Julia allocates, so that its garbage collector knows the size.
        array = Array{R}(undef, padded_size(source, get(transform, :pad, ())))
        copy!(wrap(array, source.axes), source; threads, stream, cast...)
    else
        array = alias(source)
    end
    source.axes == plan.axes && return array
    return PermutedDimsArray(array, [findfirst(axis, source.axes) for axis in plan.axes])
end
