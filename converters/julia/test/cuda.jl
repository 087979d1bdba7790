# The extension for CUDA.jl, against a look-alike, on a GPU or on the simulated one.
push!(LOAD_PATH, joinpath(@__DIR__, "lookalike"))
using CUDA, Random, Restride, Test

Random.seed!(2)

function on_gpu(array)
    t = to(wrap(vec(array), "E"), "E"; device="cuda")
    return t, UInt(pointer(t))
end

CUDA.ALLOCATE[] = bytes -> on_gpu(fill(0xff, bytes))
cu(array::Array{T,N}) where {T,N} = CuArray{T,N}(on_gpu(array)..., size(array))
host(array) = (t = Restride.named(array); to(t, t.axes; device="cpu"))

@testset "CuArray" begin
    x, w, bias = randn(3, 4, 9, 10), randn(6, 4, 3, 2), randn(6)
    gx = cu(x)

    @testset "views of one are wrapped in place" begin
        @test wrap(gx, "NCHW").device == "cuda:0"
        part(array) = view(PermutedDimsArray(view(array, 2:3, :, 3:2:9, 2:8), (4, 2, 1, 3)), 7:-2:2, 3, :, :)
        @test host(part(gx)) == part(x)
    end

    @testset "to gives one" begin
        t = wrap(gx, "NCHW")
        flux = to(t, "WHCN"; dtype=Float32)
        @test flux isa CuArray{Float32,4} && host(flux) == Float32.(permutedims(x, (4, 3, 2, 1)))
        same = to(slice(t, 'W', 4:7), "NCHW")
        @test same isa CuArray && shares_memory(same, gx) && host(same) == x[:, :, :, 4:7]
        @test parent(to(t, "NCHW:C")) isa CuArray && host(to(t, "NCHW:C")) == x
        @test host(Restride.rearrange(gx, "n c (h p) w -> w p n c h"; p=3)) ==
              permutedims(reshape(x, 3, 4, 3, 3, 10), (5, 3, 1, 2, 4))
    end

    @testset "x[n,c,h,w] is convolved in one call" begin
        expected = [bias[o] + sum(w[o, :, :, :] .* x[n, :, p:p+2, q:q+1]) for n in 1:3, o in 1:6, p in 1:7, q in 1:9]
        y = convolution(gx, cu(w); bias=cu(bias))
        @test y isa CuArray{Float64,4} && host(y) ≈ expected
        t, filter = wrap(gx, "NCHW"), wrap(cu(w), "OIHW")
        flux = convolution(t, filter; bias=wrap(cu(bias), "C"), format="WHCN")
        @test flux isa CuArray && host(flux) ≈ permutedims(expected, (4, 3, 2, 1))
        @test host(convolution(t, prepare_filter(t, filter); format="fastest")) ≈ expected .- bias'
        dw = convolution_filter_gradient(t, wrap(y, "NCHW"), filter)
        @test dw isa CuArray && sum(host(dw) .* w) ≈ sum(expected .* (expected .- bias'))
        @test host(pooling(t, (3, 2))) == reshape(maximum(reshape(x, 3, 4, 3, 3, 2, 5); dims=(3, 5)), 3, 4, 3, 5)
    end

    @testset "each call claims its arrays again" begin
        source, destination = wrap(gx, "NCHW"), wrap(cu(x), "NCHW")
        before = CUDA.CLAIMS[]
        copy!(destination, source)
        @test CUDA.CLAIMS[] == before + 2
    end

    @testset "each side gives memory back when the other runs out" begin
        CUDA.FAILURES_TO_COME[] = 1
        @test host(to(wrap(gx, "NCHW"), "NCHW"; copy=true)) == x
        tries = Ref(0)
        Restride.on_stream(C_NULL, (wrap(gx, "NCHW"),)) do _
            (tries[] += 1) == 1 && throw(RestrideError(:out_of_memory, "the GPU is full"))
        end
        @test tries[] == 2 && CUDA.RECLAIMS[] == 1
    end
end
