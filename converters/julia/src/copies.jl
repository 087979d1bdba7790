"What a call would do. `copies` says whether bytes move; `axes`, `size` and `order`, slowest first, are the result's."
struct Explanation
    copies::Bool
    axes::String
    order::String
    text::String
    size::Dims
end

Explanation(copies, axes, order, text) = Explanation(copies, axes, order, text, ())

Base.show(io::IO, explanation::Explanation) = print(io, explanation.text)

function Explanation(handle::Handle)
    axes = unsafe_string(@ccall library.restride_explanation_axes(handle::Handle)::Cstring)
    extents = @ccall library.restride_explanation_extents(handle::Handle)::Ptr{Int64}
    result = Explanation((@ccall library.restride_explanation_copies(handle::Handle)::Int32) != 0, axes,
                         unsafe_string(@ccall library.restride_explanation_order(handle::Handle)::Cstring),
                         unsafe_string(@ccall library.restride_explanation_text(handle::Handle)::Cstring),
                         ntuple(axis -> Int(unsafe_load(extents, axis)), length(axes)))
    @ccall library.restride_explanation_release(handle::Handle)::Cvoid
    return result
end

"""
    explain(t, format; keywords...)
    explain(source, destination; keywords...)

What `to(t, format; keywords...)` or `copy!(destination, source; keywords...)` would do, and why. It touches no
element. The result's field `copies` is a `Bool`.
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

"""
    copy!(destination::Tensor, source::Tensor; threads=0, stream=C_NULL, transform...)

Copies every element, matching axes by letter. An invalid call writes nothing. GPU work runs on `stream`, and has
finished on return. Between two `CuArray`s it is queued on the task's stream instead. `transform` is as for [`to`](@ref).
"""
function Base.copy!(destination::Tensor, source::Tensor; threads::Integer=0, stream::Ptr=C_NULL, transform...)
    check_eltypes(source, destination)
    on_stream(stream, (source, destination)) do stream
        with_options(; threads, stream, transform...) do options
            check(@ccall library.restride_copy_to(source::Handle, destination::Handle, options::Ref{COptions})::Int32)
        end
    end
    return destination
end

"""
Calls `fill(tensor)` on a new array of the kind of `like`, which it returns with the subscripts `axes`. `order` is slowest
first, and `extent` gives that of a letter. Julia allocates, so that its garbage collector knows the size.
"""
function filled(fill, like, ::Type{T}, axes::String, order::String, extent) where {T}
    stored = reverse(order)
    array = allocate(like, T, Tuple(extent(axis) for axis in stored))
    fill(wrap(array, stored))
    return subscripted(array, stored, axes)
end

subscripted(array, stored, axes) = stored == axes ? array : PermutedDimsArray(array, [findfirst(a, stored) for a in axes])

extent_in(plan::Explanation) = axis -> axis in plan.axes ? plan.size[findfirst(axis, plan.axes)] : 1

"""
    to(t, format; copy=nothing, device=nothing, threads=0, stream=C_NULL, transform...)

The elements of `t`, dense in `format`. A bare format is column-major, and gives an `Array`; any other order gives a
`PermutedDimsArray` of one. A `CuArray` gives a `CuArray` likewise. Any other result on a GPU, or in pinned memory that is
asked for by name, is a `Tensor`.

If the bytes already fit, the result is the same memory. `copy=false` throws instead of copying, and `copy=true` always
copies. GPU work runs on `stream`, which must outlive the result, and has finished on return. An `Array` cannot
share memory that is misaligned for its elements, so that needs `copy=true`. Blocked formats are refused.

In the same pass, `dtype=Float32` casts, `scale`, `mean` and `std` compute `(x * scale - mean) / std` with one value for
each index of C or one for all, `inverse=true` goes the way back, and `pad=(C=8,)` lengthens axes with zeros.
"""
function to(t::Tensor{T}, format::AbstractString; copy::Union{Nothing,Bool}=nothing, device=nothing,
            threads::Integer=0, stream::Ptr=C_NULL, dtype::Union{Nothing,Type}=nothing, transform...) where {T}
    cast = dtype === nothing ? transform : (; dtype, transform...)
    R = something(dtype, T)
    R === T || haskey(DTYPES, R) || throw(ArgumentError("to: cannot cast $T to $R"))
    plan = explain(t, format; copy, device, threads, cast...)
    stays = managed(t) !== nothing && lowercase(something(device, t.device)) == t.device
    gives_array = stays || (device === nothing ? is_host(t.device) : lowercase(device) == "cpu")
    if !gives_array || (plan.copies && copy === false)  # In the second case the library throws, with its reason.
        convert(stream) = with_options(; copy, device, threads, stream, cast...) do options
            handle = new_handle() do r
                @ccall library.restride_to(t::Handle, format::Cstring, options::Ref{COptions}, r::Ref{Handle})::Int32
            end
            adopt(R, handle, plan.copies ? nothing : t.owner)
        end
        return plan.copies ? on_stream(convert, stream, (t,); device, allocates=true) : convert(stream)
    end
    source = conform(t, reverse(plan.order))
    plan.copies || return subscripted(alias(source), source.axes, plan.axes)
    return filled(stays ? managed(t) : nothing, R, plan.axes, plan.order, extent_in(plan)) do result
        copy!(result, source; threads, stream, cast...)
    end
end
