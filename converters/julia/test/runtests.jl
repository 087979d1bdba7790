using Random, Restride, Test

Random.seed!(1)

function refusal(call)
    try
        call()
    catch error
        return error isa RestrideError ? error.code : rethrow()
    end
end

@testset "Restride" begin
    @testset "Flux's array has NCHW's bytes, and x[n,c,h,w] does not" begin
        flux = rand(Float32, 5, 4, 3, 2)
        t = wrap(flux, "WHCN")
        @test !explain(t, "NCHW:C").copies
        nchw = to(t, "NCHW:C"; copy=false)
        @test nchw isa PermutedDimsArray && pointer(parent(nchw)) == pointer(flux)
        @test nchw == permutedims(flux, (4, 3, 2, 1))
        back = to(wrap(nchw, "NCHW"), "WHCN")
        @test back isa Array{Float32,4} && pointer(back) == pointer(flux) && back == flux

        x = rand(Float32, 2, 3, 4, 5)
        t = wrap(x, "NCHW")
        @test explain(t, "NCHW:C").copies && occursin("plan:", string(explain(t, "WHCN")))
        @test refusal(() -> to(t, "WHCN"; copy=false)) == :copy_required
        y = to(t, "WHCN")
        @test y isa Array{Float32,4} && y == permutedims(x, (4, 3, 2, 1)) && !shares_memory(x, y)
        @test shares_memory(t, to(t, "NCHW")) && !shares_memory(t, to(t, "NCHW"; copy=true))
        last = to(t, "channels_last")
        @test last == x && size(parent(last)) == (3, 5, 4, 2)
    end

    @testset "x[c,w,h,n] has NHWC's bytes" begin
        x = rand(UInt8, 3, 4, 5, 2)
        nhwc = to(wrap(x, "CWHN"), "NHWC:C"; copy=false)
        @test size(nhwc) == (2, 5, 4, 3) && pointer(parent(nhwc)) == pointer(x)
        @test !explain(wrap(x, "CWHN"), "channels_last").copies
    end

    @testset "axes of extent 1, scalars and empty arrays" begin
        buffer = Int32[7, 8]
        hwc = wrap(pointer(buffer), (1, 1, 2), (2, 2, 1), "HWC"; owner=buffer)
        cwh = to(view(hwc, "CWH"), "CWH"; copy=false)
        @test cwh isa Array{Int32,3} && size(cwh) == (2, 1, 1) && pointer(cwh) == pointer(buffer)
        x = rand(Int32, 4, 3, 2)
        @test to(wrap(x, "WHN"), "WHCN"; copy=false) == reshape(x, 4, 3, 1, 2)
        @test to(wrap(x[:, 1:1, :], "WHN"), "NW") == permutedims(x[:, 1, :])
        @test to(wrap(fill(2.5), ""), "") == fill(2.5)
        @test size(to(wrap(zeros(0, 3), "HW"), "WH")) == (3, 0)
    end

    @testset "random strided views" begin
        for _ in 1:100
            base = rand(Int16, 7, 6, 5)
            ranges = map(extent -> rand((identity, reverse))(rand(1:2):rand(1:3):extent), size(base))
            inner, outer = Tuple(randperm(3)), Tuple(randperm(3))
            a = rand(Bool) ? PermutedDimsArray(view(base, ranges...), inner) :
                view(PermutedDimsArray(base, inner), map(i -> ranges[i], inner)...)
            t, axes = wrap(a, "ABC"), "ABC"[collect(outer)]
            expected = permutedims(collect(a), outer)
            @test strides(t) == strides(a) && shares_memory(t, base)
            @test to(t, axes) == expected
            padded = fill(Int16(-1), 2 .* size(expected))
            part = view(padded, map(extent -> 2extent:-2:1, size(expected))...)
            copy!(wrap(part, axes), t)
            @test part == expected
            part .= -1
            @test all(==(-1), padded)
        end
    end

    @testset "element types" begin
        pixels = [Tuple(rand(UInt8, 3)) for _ in 1:3, _ in 1:5]
        for x in (rand(Bool, 3, 5), rand(Float16, 3, 5), rand(ComplexF64, 3, 5), pixels,
                  reinterpret(UInt8, rand(UInt32, 3, 5)), transpose(rand(3, 5)), view(rand(3, 4, 5), :, 2, :))
            @test to(wrap(x, "HW"), "WH") == permutedims(collect(x))
        end
    end

    @testset "free operations" begin
        x = rand(Int32, 6, 4)
        t = wrap(x, "WH")
        v = view(t, "HW")
        v[2, 5] = 42
        @test x[5, 2] == v[2, 5] == 42 && pointer(v) == pointer(x) && size(v) == (4, 6)
        @test_throws BoundsError v[5, 1]
        for range in (2:4, 1:2:6, 6:-1:1, 5:-2:2, 3:2)
            @test to(slice(t, 'W', range), "WH") == x[range, :]
        end
        @test refusal(() -> slice(t, 'W', 0:3)) == :out_of_range
        @test to(flip(t, 'H'), "WH") == reverse(x; dims=2)
        @test to(split(t, 'W', "AB", (2, -1)), "BAH"; copy=false) == reshape(x, 3, 2, 4)
        @test to(merge(t, "HW", 'L'), "L"; copy=false) == vec(x)
        @test to(broadcast(t, 'N', 2), "WHN") == cat(x, x; dims=3)
    end

    @testset "a result keeps its parent alive, and then lets it go" begin
        freed, kept = Ref(false), Ref{Any}()
        @noinline function keep_only_a_reshaped_result()
            x = reshape(collect(1:6000), 20, 30, 10)
            finalizer(_ -> freed[] = true, Restride.storage(x))
            kept[] = vec(to(wrap(view(x, :, :, 2:3), "WHN"), "WHN"; copy=false))
            return
        end
        @noinline is_intact() = kept[] == 601:1800
        keep_only_a_reshaped_result()
        foreach(_ -> GC.gc(), 1:2)
        @test !freed[] && is_intact()
        kept[] = nothing
        foreach(_ -> GC.gc(), 1:4)
        @test freed[]
    end

    @testset "device memory is described without being touched" begin
        x = zeros(Float32, 5, 4, 3, 2)
        t = wrap(pointer(x), size(x), strides(x), "WHCN"; device="cuda:0", owner=x)
        same = to(t, "NCHW:C"; copy=false)
        @test same isa Restride.Tensor && pointer(same) == pointer(x) && same.owner === x && same.device == "cuda:0"
        @test explain(t, "NCHW").copies && explain(t, "WHCN"; device="cpu").copies
        @test refusal(() -> t[1, 1, 1, 1]) == :mismatch
    end

    @testset "refusals" begin
        x = rand(3, 4)
        for array in (view(x, [1, 3], :), trues(3, 4), fill("a", 3, 4), reshape(1:12, 3, 4), rand(ComplexF32, 3, 4)')
            @test_throws ArgumentError wrap(array, "HW")
        end
        @test_throws RestrideError wrap(x, "HWC")
        @test_throws "is blocked" wrap(zeros(4, 3), "WC[C4]")
        @test_throws "is blocked" to(wrap(zeros(4, 3), "WC"), "WC[C4]")
        @test refusal(() -> wrap(x, "HW:C")) == :mismatch
        y = zeros(3, 4)
        @test refusal(() -> copy!(wrap(y, "WH"), wrap(x, "HW"))) == :mismatch && iszero(y)
        @test refusal(() -> copy!(wrap([(1, 2)], "W"), wrap([(1.0, 2.0)], "W"))) == :mismatch
        @test explain(wrap(x, "HW"), wrap(y, "HW")).copies
    end
end

@testset "rearrange" begin
    x = rand(Int16, 10, 12, 3, 2)
    patches = Restride.rearrange(view(x, :, :, 3:-1:1, :), "(w q) (h p) c n -> (p q c) (h w) n"; p=4, q=2)
    @test patches isa Array{Int16,3} && size(patches) == (24, 15, 2)
    @test all(patches[6p+3q+c, 5h+w+1, n] == x[2w+q+1, 4h+p+1, 4-c, n]
              for p in 0:3, q in 0:1, c in 1:3, h in 0:2, w in 0:4, n in 1:2)
    @test Restride.rearrange(x, "... n -> n ... 1") == reshape(permutedims(x, (4, 1, 2, 3)), 2, 10, 12, 3, 1)
    @test_throws "(w q)" Restride.rearrange(x, "(w q) h c n -> w q h c n"; q=3)
end
