#pragma once

// The text below each command's list of options.
namespace restride::cli::help {

inline constexpr const char* program = R"(Examples:
  restride inspect images.npy
  restride convert images.npy planar.npy --from NHWC --to NCHW
  restride convert --help

Results go to standard output, and messages to standard error.
Exit status: 0 done, 1 failed, 2 wrong usage.)";

inline constexpr const char* convert = R"(Formats:
  NCHW            one letter for each axis; row-major, so W is fastest
  WHCN:F          column-major, as in Julia and MATLAB
  NCHW@NHWC       axes, then the order in memory; the file gets the shape NHWC
  channels_last   or channels_first: a memory order for the same axes
  NCHW4c          or NCHW[C4]: C in blocks of 4, whose lanes are one more axis
  NCHW4c:C=3      in --from: the true extent of a blocked or longer axis; also NHWC:C=3
  lat,-lon,time   the file's own dimensions, in a new order; a minus sign flips one
  ZYX             the same as z,y,x, if the dimensions have those names
Axis letters ignore case. Write --to=-lat,lon if the first name has the minus sign.
Without --from, --to converts the arrays whose recorded axes have its letters, or if
there are none, all that have recorded axes.

Globs and name patterns:
  *               any text, including / and .; each but the last matches as little as it can
  ?, [0-9]        one character; refused on the right of a pattern
  \               makes the next *, ?, [, comma or = a plain character
An array's exact name picks only that array. A pattern need not match a name's leading
slash, as in ONNX. The slash stays if the right side has one, or both sides start with *.

Rules:
  '*.weight=OIHW->HWIO'            arrays of that name and rank
  'conv*=OIHW->OI-H-W'             a minus sign flips an axis
  'fc=(HWC)O->O(CHW):H=7,W=7'      parentheses split and merge axes
  'gru*=(GH)I->I(GH):G=[1,0,2]'    a list reorders equal parts

Values:
  --dtype, --scale, --mean, --std and --pad touch only the arrays that --from, --rule
  or --select picks. --dtype float16 alone casts a checkpoint's floating-point arrays.
  The types are bool, the integers, float16, bfloat16, float32 and float64. Normalising
  integers needs --dtype. --pad and lists of several numbers need known axes. If a rule
  flips C, as NHWC->N-CHW does for BGR to RGB, the lists follow the normalised side.
  --unpack gives the type that xarray would choose, unless --dtype names another.

Chunks:
  --chunks takes names, as in time=-1,lat=32, or an extent for each axis: 100,32,32.
  Axes that you leave out shrink to keep a chunk within 16 MiB. The default is the input's
  chunks, permuted, or else at most 4 MiB. Shards are whole chunks, by default the input's.
  If the output lacks the input's codec, it gets gzip. So does HDF5 in place of another
  format's zstd or blosc, for which its readers would need a plug-in.

Running:
  Several inputs, or a folder, go into the folder OUT, which is made if need be.
  Outputs there keep their input's name, with the extension of --output-format if given.
  --device cuda needs room for two of the buffers on the GPU, and pins those on the host.
  The CPU still casts and lengthens. On a terminal, one line shows the progress and time left.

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

inline constexpr const char* inspect =
    R"(--json prints one object with file, format, version, bytes, warnings and arrays.
Where they apply, it also has:
  writer          Julia or MATLAB, if one of them wrote the file
  also_holds      metadata that only an output of the same format keeps
  attributes      with --attributes, the values by name; NaN is null, as is anything
                  that is neither text nor numbers

Each array has:
  name            empty in a format that holds one array
  shape, order    the header's shape, and C or F
  dtype           float32, datetime64[ns], unicode2, bytes7, opaque2, record, ...
  descr           NumPy's whole description of the type, as a Python literal
  big_endian      true or false; a record's fields have their own byte orders, in descr
  element_bytes   the size of one element
  bytes           the size of all
and where they apply:
  layout          the axes that the file records
  dimensions      a name, or "", for each axis
  chunks, shards  their extents
  codecs          in the order of encoding
  attributes      as for the file
  writer_shape    the shape as Julia or MATLAB sees it
  immovable       why the array cannot be rearranged

Examples:
  restride inspect images.npy
  restride inspect images.npy --json)";

inline constexpr const char* preview =
    R"(The sheet has at most 64 images of the largest array that fits --select and --from,
preferring arrays of three axes or more.

  Axes      come from --from or the file. H runs down, W across, and C (or else I) through
            the channels; other axes count images. If the axes are unknown, up to six
            plausible readings stand side by side, labelled.
  Channels  Three are red, green and blue, and a fourth is a grey tile beside them.
            Otherwise each of the first eight is a grey tile.
  Values    within 0 to 1 or 0 to 255 keep that scale, unless they stay below an eighth
            of it. Others are stretched from the least to the greatest shown, and the label
            gives the range. NaN is magenta, and complex numbers show their magnitude.
  Size      Small images are enlarged, and large ones lose rows and columns.

Only the images shown are read, but a .npz member or a gzip file is read from its start.
The command needs a build with libpng.

Examples:
  restride preview images.npy sheet.png    # the plausible readings, side by side
  restride preview train.npz sheet.png --select images --from NHWC)";

inline constexpr const char* explain =
    R"(Prints the two layouts, why bytes must move or need not, the kernel family with its loops,
and the kernel that runs. --from is a whole format, such as NCHW@NHWC. For a blocked
format, --shape has the true extents, without spare lanes.

Examples:
  restride explain --shape 32,3,224,224 --input-dtype float16 --from NCHW --to NHWC
  restride explain --shape 32,224,224,3 --input-dtype uint8 --from NHWC --to NCHW4c --dtype float16
  restride explain --shape 32,3,224,224 --from NCHW --to WHCN:F    # copies nothing)";

inline constexpr const char* bench =
    R"(Each case is checked, and its speed is printed as a share of a plain copy's. The geometric
mean and the time for planning follow. On a GPU, a last column has the share of cuDNN's tensor
transform, for the cases that it takes. A wrong result gives the exit status 1.

--list prints the form that --cases reads. The same --seed and --size give the same random
cases on every machine, and each case has over half of --size.

--convolution takes 1 to 3 spatial axes. It stores the input and the result as NCHW, NHWC
and WHCN in turn, includes any conversions in the time, and names the fastest.

Examples:
  restride bench
  restride bench --device cuda
  restride bench --cases my_cases.tsv --threads 1
  restride bench --random 100 --seed 7 --size 4M
  restride bench --random 100 --list > my_cases.tsv
  restride bench --convolution 64,64,56,56 --weights 64,64,3,3 --padding 1)";

inline constexpr const char* doctor =
    R"(Reports the SIMD target, threads, DLPack version, file formats, GPUs and driver, and the
versions of CUDA and cuDNN, both built against and loaded. It explains how to mend:
  - a build without CUDA, a missing driver, or no GPU
  - a driver older than the build's CUDA, or a build that mixed two toolkits
  - a GPU for which the build has no kernels
  - a cuDNN that does not load, is incomplete, is older than its headers, or is for another CUDA

The exit status is 0 whatever it finds. Conversions do not use cuDNN.

Examples:
  restride doctor
  LD_LIBRARY_PATH=/opt/cudnn/lib restride doctor    # tries another cuDNN)";

}  // namespace restride::cli::help
