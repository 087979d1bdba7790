# The structs of cudnn.h, made from keywords. `held` collects whatever their pointers point into.

struct CPerAxis
    count::Int64
    values::NTuple{3,Int64}
end

CPerAxis(::Nothing) = CPerAxis(0, (0, 0, 0))

function CPerAxis(values)
    1 <= length(values) <= 3 || throw(ArgumentError("$values is not one value, or one for each of up to 3 axes"))
    return CPerAxis(length(values), ntuple(i -> i <= length(values) ? values[i] : 0, 3))
end

struct CCudnnOptions
    struct_size::Csize_t
    format::Ptr{Cvoid}
    out::Handle
    copy::Int64
    bare_format::Int64
    stream::Ptr{Cvoid}
    measure::Int64
    batch_limit::Int64
    roles::Ptr{Cvoid}
    space::Ptr{Cvoid}
    filter_space::Ptr{Cvoid}
    report::Ptr{Cvoid}
    dry_run::Int64
end

struct CConvolution
    struct_size::Csize_t
    stride::CPerAxis
    padding::CPerAxis
    padding_after::CPerAxis
    dilation::CPerAxis
    groups::Int64
    flip::Int64
    alpha::Ptr{Cvoid}
    beta::Ptr{Cvoid}
    addend::Handle
    bias::Handle
    activation::Int64
    coefficient::Ptr{Cvoid}
    dtype::Ptr{Cvoid}
    accumulate::Ptr{Cvoid}
    tf32::Int64
    deterministic::Int64
    workspace_limit::Int64
    same_padding::Int64
end

struct CPooling
    struct_size::Csize_t
    window::CPerAxis
    stride::CPerAxis
    padding::CPerAxis
    mode::Int64
    skip_nan::Int64
    alpha::Ptr{Cvoid}
    beta::Ptr{Cvoid}
    same_padding::Int64
end

"A pointer to the C form of a value, which is valid while `held` lives."
hold!(held, ::Nothing) = C_NULL
hold!(held, t::Tensor) = (push!(held, t); t.handle)
hold!(held, text::AbstractString) = Ptr{Cvoid}(pointer(c_string(last(push!(held, String(text))))))
hold!(held, box::Base.RefValue{T}) where {T} = (push!(held, box); Ptr{Cvoid}(Base.unsafe_convert(Ptr{T}, box)))
hold!(held, number::Real) = hold!(held, Ref{Float64}(number))
hold!(held, type::Type) = hold!(held, dtype(type))

function constant(name, choice::Symbol, choices)
    position = findfirst(==(choice), choices)
    position === nothing && throw(ArgumentError("$name is :$choice; use one of $choices"))
    return position - 1
end

"The zeros at both ends, and whether they are to be worked out instead."
read_padding(padding) = CPerAxis(padding), false
read_padding(padding::Symbol) = CPerAxis(nothing), constant("padding", padding, (:valid, :same)) == 1

const Maybe{T} = Union{Nothing,T}

function CConvolution(held::Vector; stride=1, padding=0, padding_after=nothing, dilation=1, groups::Integer=1,
                      flip::Bool=false, alpha::Real=1, beta::Real=1, addend::Maybe{Tensor}=nothing,
                      bias::Maybe{Tensor}=nothing, activation::Symbol=:identity, coefficient::Maybe{Real}=nothing,
                      dtype::Maybe{Type}=nothing, accumulate::Maybe{Type}=nothing, tf32::Bool=false,
                      deterministic::Bool=false, workspace_limit::Integer=2^30)
    groups > 0 || throw(ArgumentError("groups is $groups; it must be positive"))
    workspace_limit >= 0 || throw(ArgumentError("workspace_limit is $workspace_limit; give a number of bytes"))
    kind = constant("activation", activation, (:identity, :relu, :clipped_relu, :sigmoid, :tanh, :elu))
    zeros, same = read_padding(padding)
    return CConvolution(sizeof(CConvolution), CPerAxis(stride), zeros, CPerAxis(padding_after),
                        CPerAxis(dilation), groups, flip, hold!(held, alpha), hold!(held, beta), hold!(held, addend),
                        hold!(held, bias), kind, hold!(held, coefficient), hold!(held, dtype), hold!(held, accumulate),
                        tf32, deterministic, workspace_limit == 0 ? -1 : workspace_limit, same)
end

function CPooling(held::Vector; window, stride=nothing, padding=0, mode::Symbol=:max, propagate_nan::Bool=true,
                  alpha::Real=1, beta::Real=0)
    kind = constant("mode", mode, (:max, :max_deterministic, :average, :average_without_padding))
    zeros, same = read_padding(padding)
    return CPooling(sizeof(CPooling), CPerAxis(window), CPerAxis(stride), zeros, kind, !propagate_nan,
                    hold!(held, alpha), hold!(held, beta), same)
end
