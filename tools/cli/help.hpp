#pragma once

// The text below each command's list of options.
namespace restride::cli::help {

inline constexpr const char* program = R"(Examples:
  restride inspect images.npy
  restride convert images.npy planar.npy --from NHWC --to NCHW
  restride convert --help

Exit status: 0 done, 1 failed, 2 wrong usage.)";

inline constexpr const char* convert = R"(Formats:
  NCHW            one letter for each axis; row-major, so W is fastest
  WHCN:F          column-major, as in Julia and MATLAB
  NCHW@NHWC       axes, then the order in memory; the file gets the shape NHWC
  channels_last   or channels_first: a memory order for the same axes
  NCHW4c          or NCHW[C4]: C in blocks of 4, whose lanes are one more axis
  NCHW4c:C=3      in --from: the true extent of a padded axis; also NHWC:C=3
  lat,-lon,time   the file's own dimensions, in a new order; a minus sign flips one

Rules:
  '*.weight=OIHW->HWIO'            arrays of that name and rank
  'conv*=OIHW->OI-H-W'             a minus sign flips an axis
  'fc=(HWC)O->O(CHW):H=7,W=7'      parentheses split and merge axes
  'gru*=(GH)I->I(GH):G=[1,0,2]'    a list reorders equal parts

--dtype, --scale, --mean, --std and --pad touch only the arrays that --from, --rule
or --select picks. --dtype float16 alone casts a checkpoint's floating-point arrays.

The extension of OUT chooses the file format:
  )";

inline constexpr const char* convert_examples = R"(

Examples:
  restride convert images.npy planar.npy --from NHWC --to NCHW
  restride convert images.npy flux.npy --from NHWC --to WHCN:F
  restride convert digits.npy batch.npy --from NHW --to NCHW    # adds C = 1
  restride convert fortran.npy c_order.npy                      # keeps the shape
  restride convert images.npy unit.npy --from NHWC --to NCHW --dtype float16 --scale 1/255
  restride convert unit.npy back.npy --from NCHW --to NHWC --dtype uint8 --scale 1/255 --inverse
  restride convert images.npy blocked.safetensors --from NHWC --to NCHW4c
  restride convert images.npy maps.zarr --from time,lat,lon,band --compress zstd
  restride convert maps.zarr series.nc --to lat,lon,time --chunks time=-1,lat=32,lon=32
  restride convert blocked.safetensors renamed.h5 --rename 'data=batch/images' --dry-run
  restride convert images.npy digits.npy checked/ --verify --skip-existing)";

inline constexpr const char* inspect = R"(Examples:
  restride inspect images.npy
  restride inspect images.npy --json)";

inline constexpr const char* preview = R"(H runs down, W across, and C through the channels; other axes count images.

Examples:
  restride preview images.npy sheet.png    # the plausible readings, side by side
  restride preview train.npz sheet.png --select images --from NHWC)";

inline constexpr const char* explain = R"(Examples:
  restride explain --shape 32,3,224,224 --input-dtype float16 --from NCHW --to NHWC
  restride explain --shape 32,224,224,3 --input-dtype uint8 --from NHWC --to NCHW4c --dtype float16
  restride explain --shape 32,3,224,224 --from NCHW --to WHCN:F    # copies nothing)";

inline constexpr const char* bench = R"(Examples:
  restride bench
  restride bench --device cuda
  restride bench --cases my_cases.tsv --threads 1
  restride bench --random 100 --seed 7 --size 4M
  restride bench --random 100 --list > my_cases.tsv
  restride bench --convolution 64,64,56,56 --weights 64,64,3,3 --padding 1)";

inline constexpr const char* doctor = R"(Examples:
  restride doctor
  LD_LIBRARY_PATH=/opt/cudnn/lib restride doctor    # tries another cuDNN)";

}  // namespace restride::cli::help
