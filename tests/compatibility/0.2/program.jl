# A program written for restride 0.2. Later releases must run it unchanged.
# The argument `files` says that the build has restride::files.
using Restride, Test

x = reshape(collect(UInt8, 1:120), 5, 4, 3, 2)
t = wrap(x, "WHCN")

@testset "restride 0.2" begin
    # The first name in a group is the slowest.
    @test Restride.rearrange(x, "w (h p) c n -> (c p) w h n"; p=2) ==
          reshape(permutedims(reshape(x, 5, 2, 2, 3, 2), (2, 4, 1, 3, 5)), 6, 5, 2, 2)

    numbers = (scale=0.5, mean=[1, 2, 3], std=4)
    y = to(t, "WHCN"; dtype=Float32, numbers...)
    @test y isa Array{Float32,4} && y == (x .* 0.5 .- reshape(1:3, 1, 1, 3)) ./ 4
    back = zero(x)
    copy!(wrap(back, "WHCN"), wrap(y, "WHCN"); inverse=true, numbers...)
    @test back == x
    @test to(t, "WHCN"; pad=(C=4,)) == cat(x, zeros(UInt8, 5, 4, 1, 2); dims=3)
    @test explain(t, "CWHN"; pad=(C=4,)).size == (4, 5, 4, 2)
    Restride.trim_memory("cpu")
end

"files" in ARGS && @testset "restride 0.2's files" begin
    mktempdir() do folder
        old, new = joinpath.(folder, ["old.safetensors", "new.safetensors"])
        Restride.save(old, ["images" => view(t, "NCHW"), "labels" => wrap([7, 9], "N")])
        report = convert_file(old, new; select="images", target="NHWC", dtype=Float32, scale=2, verify=true)
        @test !report.skipped && report.converted == Dict("images" => (2, 4, 5, 3))
        @test report.carried == Dict("labels" => (2,))
        @test convert_file(old, new; skip_existing=true).skipped

        header = Restride.inspect(new)
        images = header.arrays["images"]
        @test header.format == "safetensors"
        @test (images.shape, images.dtype, images.layout) == ((2, 4, 5, 3), "float32", "NHWC")
        tensors = Restride.load(new)
        @test to(tensors["images"], "WHCN") == 2.0 .* x && to(tensors["labels"], "N") == [7, 9]
    end
end
