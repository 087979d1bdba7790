cudnn_function(name::Symbol) = sibling_function("_cudnn", name, "RESTRIDE_CUDNN=ON")

# `ccall` needs the number of arguments at compile time.
call_c(f, a, b, c, d) = ccall(f, Int32, (Handle, Handle, Handle, Handle), a, b, c, d)
call_c(f, a, b, c, d, e) = ccall(f, Int32, (Handle, Handle, Handle, Handle, Handle), a, b, c, d, e)
call_c(f, a, b, c, d, e, g) = ccall(f, Int32, (Handle, Handle, Handle, Handle, Handle, Handle), a, b, c, d, e, g)

function role_letters(; batch="N", channel="C", filter_output="O", filter_input="I",
                      space::Maybe{AbstractString}=nothing, filter_space::Maybe{AbstractString}=nothing)
    letters = (batch, channel, filter_output, filter_input)
    all(letter -> length(letter) == 1, letters) || throw(ArgumentError("each of the roles $letters takes one letter"))
    return join(letters), space, filter_space
end

"Calls `name(operands..., own options, shared options, result)`. `Own` makes the first options from the other keywords."
function call_cudnn(name::Symbol, Own::Type, operands...; format::Maybe{AbstractString}=nothing,
                    out::Maybe{Tensor}=nothing, copy::Maybe{Bool}=nothing, stream::Ptr=C_NULL, measure::Bool=false,
                    batch_limit::Integer=0, roles::NamedTuple=(;), dry_run::Bool=false, keywords...)
    held = Any[]
    report = Ref{Handle}(C_NULL)
    letters, space, filter_space = role_letters(; roles...)
    own = Own(held; keywords...)
    pointers = map(value -> hold!(held, value), (operands..., Ref(own)))
    destination = hold!(held, out)
    tensors = Tensor[t for t in held if t isa Tensor]
    f = cudnn_function(name)
    function call(stream)
        shared = CCudnnOptions(sizeof(CCudnnOptions), hold!(held, format), destination, copy_policy(copy), COLUMN_MAJOR,
                               stream, measure, batch_limit, hold!(held, letters), hold!(held, space),
                               hold!(held, filter_space), hold!(held, dry_run ? report : nothing), dry_run)
        handle = GC.@preserve held new_handle(r -> call_c(f, pointers..., hold!(held, Ref(shared)), hold!(held, r)))
        dry_run && return Explanation(report[])
        type = unsafe_string(@ccall library.restride_dtype(handle::Handle)::Cstring)
        data = @ccall library.restride_data(handle::Handle)::Ptr{Cvoid}
        # The result may be the memory of `out`, or of a filter that was prepared already.
        owners = [t.owner for t in tensors if t.data == data]
        return adopt(findfirst(==(type), DTYPES), handle, isempty(owners) ? nothing : first(owners))
    end
    dry_run && return call(stream)
    result = on_stream(call, stream, tensors; allocates=out === nothing)
    return out !== nothing && pointer(out) == pointer(result) ? out : result
end

"The same, with the result in an array of the package that manages the first operand, if one does."
function run_cudnn(name::Symbol, Own::Type, operands...; like::Tensor=operands[1], format=nothing, keywords...)
    array = managed(operands[1])
    if array === nothing || get(keywords, :out, nothing) !== nothing || get(keywords, :dry_run, false)
        return call_cudnn(name, Own, operands...; format, keywords...)
    end
    plan = call_cudnn(name, Own, operands...; format, keywords..., dry_run=true)
    axes, order = if format === nothing
        like.axes, reverse(like.axes[sortperm(collect(abs.(strides(like))))])
    elseif format == "fastest"
        like.axes, filter(in(like.axes), plan.order)
    else
        wanted = explain(like, format)
        wanted.axes, wanted.order
    end
    type = something(get(keywords, :dtype, nothing), eltype(like))
    return filled(out -> call_cudnn(name, Own, operands...; keywords..., out), array, type, axes, order, extent_in(plan))
end

"""
    convolution(x, filter; stride, padding, padding_after, dilation, groups, flip, alpha, beta, addend, bias,
                activation, coefficient, dtype, accumulate, tf32, deterministic, workspace_limit, keywords...)

`activation(alpha * convolution + beta * addend + bias)` by cuDNN, for tensors on one GPU in any layout. `x` has the axes
N, C and space, and `filter` has O, I and space. It is cross-correlation; `flip=true` gives Flux's true convolution.
`padding` may be `:same` or `:valid`.

Every cuDNN operation also takes `format`, `out`, `copy`, `stream`, `measure`, `batch_limit` and `roles`, such as
`(batch="B", space="WH")`. A tuple lists its values in the order D, H, W, or that of `space`.
If `x` wraps a `CuArray` the result is one too, and the work is queued on the task's stream. Otherwise the result is a
`Tensor`, and the work has finished on return.
"""
convolution(x::Tensor, filter::Tensor; keywords...) =
    run_cudnn(:restride_cudnn_convolution, CConvolution, x, filter; keywords...)

"The same for two `CuArray`s, whose subscripts are `axes` and `filter_axes`. `bias` may be a vector."
function convolution(x::AbstractArray, filter::AbstractArray; axes::AbstractString="NCHW",
                     filter_axes::AbstractString="OIHW", bias=nothing, keywords...)
    return convolution(wrap(x, axes), wrap(filter, filter_axes); bias=bias isa AbstractVector ? wrap(bias, "C") : bias,
                       keywords...)
end

"The same filter, stored so that [`convolution`](@ref) with these arguments need not stage it."
prepare_filter(x::Tensor, filter::Tensor; keywords...) =
    call_cudnn(:restride_cudnn_prepare_filter, CConvolution, x, filter; keywords...)

"The gradient of x, or the transposed convolution. `extents` are the spatial ones of x; by default the smallest."
convolution_data_gradient(dy::Tensor, filter::Tensor, extents=nothing; keywords...) =
    run_cudnn(:restride_cudnn_convolution_data_gradient, CConvolution, dy, filter, Ref(CPerAxis(extents)); keywords...)

"The gradient of the filter, in the shape and format of `filter`, whose elements are not read."
convolution_filter_gradient(x::Tensor, dy::Tensor, filter::Tensor; keywords...) =
    run_cudnn(:restride_cudnn_convolution_filter_gradient, CConvolution, x, dy, filter; like=filter, keywords...)

"""
    pooling(x, window=2; stride, padding, mode, propagate_nan, alpha, beta, keywords...)

`alpha * pooling + beta * out` by cuDNN. `mode` is `:max`, `:max_deterministic`, `:average` or
`:average_without_padding`. [`convolution`](@ref) lists the other keywords.
"""
pooling(x::Tensor, window=2; keywords...) = run_cudnn(:restride_cudnn_pooling, CPooling, x; window, keywords...)

"The gradient of `x` from `dy`, that of the result `y` of [`pooling`](@ref)."
pooling_gradient(x::Tensor, y::Tensor, dy::Tensor, window=2; keywords...) =
    run_cudnn(:restride_cudnn_pooling_gradient, CPooling, x, y, dy; window, keywords...)

"""
    explain(operation, arguments...; keywords...)

Which operands a cuDNN operation such as `convolution` would stage, and why. It needs no GPU, and takes host tensors.
"""
explain(operation::Function, arguments...; keywords...) = operation(arguments...; keywords..., dry_run=true)
