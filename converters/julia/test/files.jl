# Transforms and files.
using Random, Restride, Test

Random.seed!(1)
x = rand(UInt8, 7, 5, 3, 2)  # WHCN
means = [1, 2, 3]
expected = Float32.(x ./ 2 .- reshape(means, 1, 1, 3))
padded = cat(expected, zeros(Float32, 7, 5, 1, 2); dims=3)

@testset "casting, normalising and padding" begin
    t = wrap(x, "WHCN")
    y = to(t, "CWHN"; dtype=Float32, scale=0.5, mean=means, pad=(C=4,))
    @test y isa Array{Float32} && y == permutedims(padded, (3, 1, 2, 4))
    back = fill(0xAB, size(x))
    copy!(wrap(back, "WHCN"), wrap(expected, "WHCN"); scale=0.5, mean=means, inverse=true)
    @test back == x
    @test explain(t, "WHCN"; dtype=Float16).copies && !explain(t, "WHCN"; dtype=UInt8).copies
    @test_throws "need a dtype" to(t, "WHCN"; scale=2)
    @test_throws RestrideError copy!(wrap(expected, "WHCN"), t)
end

@testset "files" begin
    cd(mktempdir()) do
        Restride.save("a.safetensors", ["images" => view(wrap(x, "WHCN"), "NHWC"), "labels" => wrap([7, -9], "P")])
        heard = []
        report = convert_file("a.safetensors", "b.safetensors"; target="NCHW", dtype=Float32, scale=0.5, mean=means,
                              pad='C' => 4, progress=(step...) -> push!(heard, step))
        @test report.converted == Dict("images" => (2, 4, 5, 7)) && report.carried == Dict("labels" => (2,))
        @test heard[end] == (:converting, sizeof(padded) + 16, sizeof(padded) + 16)

        tensors = Restride.load("b.safetensors")
        GC.gc()
        @test to(tensors["images"], "WHCN"; copy=false) == padded && to(tensors["labels"], "P") == [7, -9]
        header = Restride.inspect("b.safetensors"; attributes=true)
        @test header.format == "safetensors" && header.arrays["images"].layout == "NCHW"

        write("x.raw", x)
        raw = Restride.load("x.raw", "NCHW"; input_format="raw", input_dtype=UInt8, shape=(-1, 3, 5, 7))
        @test to(raw, "WHCN") == x
        @test_logs (:warn, r"does not say what it holds") Restride.save("y.raw", raw)
        @test read("y.raw") == vec(x)

        @test_throws "`force`" Restride.save("y.raw", raw)
        @test_throws DivideError convert_file("a.safetensors", "c.safetensors"; progress=(_...) -> 1 ÷ 0)
        @test readdir() == ["a.safetensors", "b.safetensors", "x.raw", "y.raw"]
    end
end
