# By value, on a GPU or on the simulated one, against loops over Julia's own subscripts.
using Random, Restride, Test

Random.seed!(1)

upload(array, axes) = to(wrap(array, axes), axes; device="cuda")
download(t, axes) = to(t, axes; device="cpu")

function convolve(x, w; stride=(1, 1), before=(0, 0), after=before, dilation=(1, 1), groups=1)
    padded = zeros(size(x)[1:2]..., (size(x)[3:4] .+ before .+ after)...)
    padded[:, :, before[1].+axes(x, 3), before[2].+axes(x, 4)] = x
    extents = (size(padded)[3:4] .- dilation .* (size(w)[3:4] .- 1) .- 1) .÷ stride .+ 1
    y = zeros(size(x, 1), size(w, 1), extents...)
    for at in CartesianIndices(y), c in axes(w, 2), i in axes(w, 3), j in axes(w, 4)
        n, o, p, q = Tuple(at)
        channel = (o - 1) ÷ (size(w, 1) ÷ groups) * size(w, 2) + c
        y[at] += w[o, c, i, j] * padded[n, channel, 1+(p-1)*stride[1]+(i-1)*dilation[1],
                                        1+(q-1)*stride[2]+(j-1)*dilation[2]]
    end
    return y
end

@testset "cuDNN" begin
    x, w, bias = randn(3, 4, 9, 10), randn(6, 2, 3, 2), randn(6)
    gx, gw, gbias = upload(x, "NCHW"), upload(w, "OIHW"), upload(bias, "C")
    plain = convolve(x, w; groups=2)

    @testset "x[n,c,h,w] goes in and comes out as it is" begin
        foreign = wrap(pointer(gx), size(x), strides(x), "NCHW"; device="cuda:0", owner=gx)
        y = convolution(foreign, gw; bias=gbias, groups=2)
        @test size(y) == size(plain) && strides(y) == strides(plain)
        @test download(y, "NCHW") ≈ plain .+ bias'
        flux = convolution(gx, gw; groups=2, format="WHCN", measure=true, batch_limit=2)
        @test strides(flux) == (1, 9, 63, 378) && download(flux, "NCHW") ≈ plain
    end

    @testset "every option arrives" begin
        expected = convolve(x, reverse(w; dims=(3, 4)); stride=(2, 1), before=(1, 0), after=(2, 3), dilation=(1, 2),
                            groups=2)
        z = randn(size(expected))
        out = upload(z, "NCHW")
        @test out === convolution(gx, gw; roles=(space="WH",), stride=(1, 2), padding=(0, 1), padding_after=[3, 2],
                                  dilation=(2, 1), groups=2, flip=true, alpha=0.5, beta=-2, addend=out, out,
                                  activation=:clipped_relu, coefficient=1.5, deterministic=true)
        @test download(out, "NCHW") ≈ clamp.(0.5expected - 2z, 0, 1.5)
        renamed = convolution(upload(x, "BFYX"), upload(w, "KCRS"); groups=2,
                              roles=(batch="B", channel="F", filter_output="K", filter_input="C", filter_space="RS"))
        @test download(renamed, "BFYX") ≈ plain
        @test download(convolution(gx, gw; groups=2, padding=:valid), "NCHW") ≈ plain
        @test size(download(convolution(gx, gw; groups=2, padding=:same), "NCHW"))[3:4] == size(x)[3:4]
        a, b = rand(Int8, 2, 3, 5, 6), rand(Int8, 4, 3, 2, 3)
        sums = convolution(upload(a, "NCHW"), upload(b, "OIHW"); dtype=Int32)
        @test eltype(sums) == Int32 && download(sums, "NCHW") == convolve(a, b)
    end

    @testset "the gradients are the adjoints" begin
        dy = randn(size(convolve(x, w; groups=2, stride=(2, 3))))
        product, options = sum(dy .* convolve(x, w; groups=2, stride=(2, 3))), (groups=2, stride=(2, 3))
        dx = convolution_data_gradient(upload(dy, "NCHW"), gw, (9, 10); options...)
        dw = convolution_filter_gradient(gx, upload(dy, "NCHW"), gw; options...)
        @test sum(download(dx, "NCHW") .* x) ≈ product ≈ sum(download(dw, "OIHW") .* w)
    end

    @testset "pooling" begin
        blocks = reshape(x, 3, 4, 3, 3, 2, 5)
        largest = maximum(blocks; dims=(3, 5))
        y = pooling(gx, (3, 2))
        @test download(y, "NCHW") == reshape(largest, 3, 4, 3, 5)
        @test download(pooling_gradient(gx, y, y, (3, 2)), "NCHW") == reshape(blocks .* (blocks .== largest), size(x))
        line = upload([1.0 NaN 3.0 2.0], "CL")
        @test isequal(download(pooling(line), "L"), [NaN, 3])
        @test download(pooling(line; propagate_nan=false), "L") == [1, 3]
        @test download(pooling(upload([1.0 5.0 3.0], "CL"); padding=:same), "L") == [5, 3]
        out = upload([10.0 20.0], "CL")
        pooling(upload([1.0 5.0 3.0 2.0], "CL"), 2; stride=3, padding=1, mode=:average, alpha=4, beta=2, out)
        @test download(out, "L") == [22, 50]
    end

    @testset "explanations and refusals" begin
        plan = explain(convolution, wrap(x, "NCHW"), wrap(w, "OIHW"); groups=2, batch_limit=2)
        @test plan.copies && occursin("in 2 pieces", plan.text)
        planar = to(gx, "NCHW:C")
        prepared = prepare_filter(planar, gw; groups=2)
        @test download(convolution(planar, prepared; groups=2, copy=false), "NCHW") ≈ plain
        single = wrap(zeros(Float32, 2, 8, 5, 6), "NCHW"), wrap(zeros(Float32, 8, 8, 3, 3), "OIHW")
        @test explain(convolution, single...).order == "NCHW" && explain(convolution, single...; tf32=true).order == "NHWC"
        @test_throws "without a copy" convolution(gx, gw; groups=2, copy=false)
        @test_throws "not in float16" convolution(gx, gw; groups=2, accumulate=Float16)
        @test_throws "upload" pooling(wrap(x, "NCHW"))
        @test_throws "use one of" pooling(gx; mode=:mean)
        @test_throws ArgumentError pooling(gx, (1, 2, 3, 4))
        @test_throws MethodError pooling(gx; groups=2)
    end
end
