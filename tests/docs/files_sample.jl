# The manual's Julia on files. The argument is the folder of samples.
using Restride, Test

cd(mktempdir())
x = reshape(UInt8.(1:210), 7, 5, 3, 2)
include(joinpath(ARGS[1], "julia.files.julia.inc"))
@test y isa Array{Float32,4} && y ≈ x ./ 255
