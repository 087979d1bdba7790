"""
Names the axes of an array, looks at it in any axis order for free, and moves bytes only when they must move.

A bare format is column-major here: `"WHCN"` is Flux's `x[w,h,c,n]`, which has the bytes of row-major NCHW.
"""
module Restride

export RestrideError, explain, flip, shares_memory, slice, to, wrap
export convert_file  # Others export `load`, `save`, `inspect` and `rearrange`, so ours go by their full names.
export convolution, convolution_data_gradient, convolution_filter_gradient, pooling, pooling_gradient, prepare_filter

include("library.jl")
include("tensor.jl")
include("streams.jl")
include("wrapping.jl")
include("views.jl")
include("copies.jl")
include("rearrange.jl")
include("file_structs.jl")
include("files.jl")
include("cudnn_options.jl")
include("cudnn.jl")

end
