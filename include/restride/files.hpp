// Array files: converting them, and moving arrays between them and memory. The target is restride::files.
//
// Each call has finished on return, also on a GPU. Threads may make calls at once, and the process may fork meanwhile.
// An output appears whole or not at all: after a failure or a cancellation, its name holds what it held before.
//
// A refusal throws an `Error` that names the file, the array, the cause and any option. It is a `SystemError` where the
// operating system gave the reason. docs/files.md has an example of each call.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "restride/error.hpp"
#include "restride/tensor.hpp"

namespace restride::files {

/// An `io` error whose cause the operating system has a number for.
class RESTRIDE_API SystemError : public Error {
 public:
  SystemError(int number, const std::string& message) : Error(ErrorCode::io, message), number_(number) {}
  /// A value of `errno`.
  [[nodiscard]] int number() const noexcept { return number_; }

 private:
  int number_;
};

/// How errors and warnings name an option: `skip_existing`, the same with Python's values, or `--skip-existing`.
enum class Spelling { fields, python, flags };

struct Progress {
  std::string_view activity;  ///< `measuring`, `converting`, `verifying`, `loading` or `saving`.
  std::int64_t done = 0;      ///< In bytes, as is `total`.
  std::int64_t total = 0;
};

/// Called on the calling thread, after each buffer. What it throws abandons the call, and is passed on. Datasets that
/// are only carried over from HDF5 to HDF5 are not counted, though `stop` ends their copying too.
using ProgressHandler = std::function<void(const Progress&)>;

/// A text, a number, or a list of either, in row-major order.
struct Attribute {
  std::string name;
  /// Empty if it is of another type, or holds over 64 KiB.
  std::variant<std::monostate, std::vector<std::string>, std::vector<std::int64_t>, std::vector<std::uint64_t>,
               std::vector<double>>
      values{};
  bool is_scalar = true;
  std::string dtype{};  ///< The type in which numbers are stored, such as `float32`.
};

/// One array, as its file's header states it.
struct ArrayHeader {
  std::string name{};  ///< Empty in a format that holds one array.
  std::vector<std::int64_t> shape{};
  std::string dtype{};  ///< `float32`, `datetime64[ns]`, `record`, ...
  std::string descr{};  ///< NumPy's whole description of the type, as a Python literal.
  std::int64_t element_bytes = 0;
  std::int64_t bytes = 0;
  bool big_endian = false;
  bool column_major = false;
  std::string layout{};                   ///< The axes that the file records, if any: `NCHW`, `OI-H-W`.
  std::vector<std::string> dimensions{};  ///< A name for each axis, if the file names any.
  std::vector<Attribute> attributes{};
  std::string immovable{};             ///< Why it cannot be rearranged, if so: `has variable-length elements`.
  std::vector<std::int64_t> chunks{};  ///< By axis, as is `shards`. Empty if it has none.
  std::vector<std::int64_t> shards{};
  std::vector<std::string> codecs{};  ///< In the order of encoding: `shuffle`, `gzip:4`.
};

/// Extents by the name of a dimension or the letter of an axis, or with empty names, one for each axis. -1 is all of
/// it.
using AxisExtents = std::vector<std::pair<std::string, std::int64_t>>;

/// The fields are the flags of `restride convert`, whose `--help` has their syntax, and the keywords of Python's
/// `convert_file`. `source` is `--from`, `target` is `--to`, and `rules` is `--rule`.
struct ConvertOptions {
  /// The axes of the input's shape, as letters or as names with commas. The default is those that it records.
  std::optional<std::string> source{};
  /// The output's format, or with commas an order for the file's dimensions, such as `lat,-lon,time`. The default is
  /// the same axes, row-major.
  std::optional<std::string> target{};
  /// Names or globs. If there are any, only arrays that match one are converted, and the others are carried over.
  std::vector<std::string> select{};
  /// Such as `conv*.weight=OIHW->HWIO`. An array takes the first that fits its name and rank.
  std::vector<std::string> rules{};

  // As in `Transform`.
  std::optional<DType> dtype{};
  double scale = 1;
  std::vector<double> mean{};
  std::vector<double> std{};
  bool inverse = false;
  std::vector<Pad> pad{};

  // How the output is stored. The defaults are the input's, where the output has them.
  AxisExtents chunks{};
  AxisExtents shards{};
  std::optional<std::string> compress{};  ///< `none`, `gzip`, `zstd` or `blosc`, with an optional level: `zstd:3`.
  int zarr_format = 0;                    ///< 2 or 3. 0 is the input's, or else 3.
  /// Store floating-point data in this integer type, with CF's `scale_factor` and `add_offset`.
  std::optional<DType> pack{};
  /// Apply those two, and make missing values NaN. `dtype` may choose the type.
  bool unpack = false;

  // For porting a checkpoint. They apply in the order drop, rules, split, join and add, rename, like.
  std::vector<std::string> drop{};    ///< Names or globs.
  std::vector<std::string> split{};   ///< `*.qkv=*.q,*.k,*.v`, along the first axis of what the rules gave.
  std::vector<std::string> join{};    ///< `*.q,*.k,*.v=*.qkv`.
  std::vector<std::string> add{};     ///< `*.bias_ih,*.bias_hh=*.bias` sums them.
  std::vector<std::string> rename{};  ///< `model.*=*`. Each sees the result of the last.
  /// A file whose names and shapes the output must have. Otherwise the call throws `mismatch`, with each difference.
  std::optional<std::string> like{};
  /// A TOML file of such steps, which come before those given here.
  std::optional<std::string> recipe{};

  bool force = false;                             ///< Replace an output that exists.
  bool skip_existing = false;                     ///< Do nothing if the output exists.
  bool verify = false;                            ///< Reread the output against the input before it gets its name.
  bool dry_run = false;                           ///< Check and plan, but write nothing.
  std::int64_t memory = std::int64_t{256} << 20;  ///< The bytes for all buffers and caches, from 1 MiB up.
  Device device{};                                ///< Where elements are rearranged.
  int threads = 0;                                ///< As in `Context`.

  // These four describe a file without a header. One extent may be -1.
  std::string input_format{};
  std::string input_dtype{};
  std::optional<std::vector<std::int64_t>> shape{};
  std::optional<std::int64_t> offset{};

  ProgressHandler progress{};
  /// A request to stop, from any thread, makes the call throw `cancelled`.
  std::stop_token stop{};
  Spelling spelling = Spelling::fields;
};

/// What became of one array. Each `layout` has the axes under which the conversion saw that side, if it had any.
struct ArrayReport {
  ArrayHeader input;
  ArrayHeader output;
  bool converted = false;  ///< False if it was only carried over.
  /// For people to read: `uint8 -> float16, normalised`, and `rearranged on cpu`.
  std::string values{};
  std::string work{};
  /// In a dry run of a file's only array: the kernel family and its loops.
  std::string plan{};
  /// The disk that its temporary copy takes, or 0 if it goes in one pass.
  std::int64_t scratch_bytes = 0;
  /// The other arrays that are joined or added to `input`.
  std::vector<ArrayHeader> more_inputs{};
  /// For each of them, the axes that its own rule gives it, as in `output.layout`.
  std::vector<std::string> more_layouts{};
};

/// What `convert` did, or in a dry run would do.
struct Report {
  bool skipped = false;  ///< Whether the output existed under `skip_existing`. The lists are then empty.
  std::vector<ArrayReport> arrays{};
  std::vector<std::string> warnings{};
  std::vector<ArrayHeader> dropped{};
};

/// Writes the arrays of `input` to `output`, whose extension chooses its format. They may be the same file.
RESTRIDE_API Report convert(const std::string& input, const std::string& output, const ConvertOptions& options = {});

struct RESTRIDE_API NamedTensor {
  NamedTensor(std::string name, Tensor tensor) : name(std::move(name)), tensor(std::move(tensor)) {}
  /// Owns nothing.
  NamedTensor(std::string name, const TensorView& view) : name(std::move(name)), tensor(view, nullptr) {}

  std::string name;
  Tensor tensor;
};

struct LoadOptions {
  /// The axes of every array of that rank, such as `NHWC`, or `NCHW[C4]:C=3` with blocks and the true extent. Other
  /// arrays get the axes that the file records, or else the placeholders P, Q, R, ...
  std::optional<std::string> axes{};
  /// The same for the arrays that a name or glob picks. The first that fits counts, and `axes` comes last.
  std::vector<std::pair<std::string, std::string>> axes_by_name{};
  /// Names or globs of the arrays to read. The default is all.
  std::vector<std::string> select{};
  Device device{};
  /// Its allocator gives the memory of the tensors.
  Context context = Context();

  // These are as in `ConvertOptions`.
  std::string input_format{};
  std::string input_dtype{};
  std::optional<std::vector<std::int64_t>> shape{};
  std::optional<std::int64_t> offset{};
  ProgressHandler progress{};
  std::stop_token stop{};
  Spelling spelling = Spelling::fields;
};

struct RESTRIDE_API Loaded {
  std::vector<NamedTensor> tensors{};  ///< In the file's order.
  std::vector<std::string> warnings{};

  /// Throws `out_of_range` if there is none. The array of a format that holds one has the empty name.
  [[nodiscard]] const Tensor& at(std::string_view name = {}) const;
};

/// Reads arrays into tensors that own their memory. They keep the file's memory order, in the machine's byte order.
/// It reads no attributes, and casts nothing: use `to` for that.
///
/// - Axes come from the options, the file's layout record, or dimensions that are named by letters. An array with none
///   gets placeholders. So does one recorded with merged or flipped axes, with a warning.
/// - A blocked array loads as it was saved.
/// - Dates, strings and records load as opaque bytes, with a warning.
/// - Without `select`, a warning names what is no array, such as the objects beside a checkpoint's tensors.
/// - A GPU is filled through 64 MiB of host memory, or one row of chunks if that is more.
[[nodiscard]] RESTRIDE_API Loaded load(const std::string& path, const LoadOptions& options = {});

struct SaveOptions {
  bool force = false;  ///< Replace a file that exists.
  /// The call waits for its stream before it reads tensors on a GPU.
  Context context = Context();
  ProgressHandler progress{};
  std::stop_token stop{};
  Spelling spelling = Spelling::fields;
};

/// Writes tensors of any strides, from any device, each row-major in its own axes, and makes no whole copy. The axes
/// are recorded where the file format allows, unless they are `load`'s placeholders. A blocked tensor is saved as its
/// storage, with whatever its padding holds. Returns warnings.
RESTRIDE_API std::vector<std::string> save(const std::string& path, const std::vector<NamedTensor>& tensors,
                                           const SaveOptions& options = {});
/// In a format that must name its arrays, this one is called `data`.
RESTRIDE_API std::vector<std::string> save(const std::string& path, const TensorView& tensor,
                                           const SaveOptions& options = {});

struct InspectOptions {
  /// Also read the attributes of the file and of each array.
  bool attributes = false;

  // These are as in `ConvertOptions`.
  std::string input_format{};
  std::string input_dtype{};
  std::optional<std::vector<std::int64_t>> shape{};
  std::optional<std::int64_t> offset{};
  Spelling spelling = Spelling::fields;
};

struct FileHeader {
  std::string format{};
  std::string version{};
  std::int64_t bytes = 0;
  std::vector<ArrayHeader> arrays{};
  std::vector<Attribute> attributes{};
  /// `Julia` or `MATLAB` if such a program wrote the file, and so sees every shape reversed.
  std::string writer{};
  /// What only an output of the same format keeps: `metadata (author)`.
  std::vector<std::string> also_holds{};
  std::vector<std::string> warnings{};
};

/// Reads the headers, and no element.
[[nodiscard]] RESTRIDE_API FileHeader inspect(const std::string& path, const InspectOptions& options = {});

/// Removes the temporary file of every call that is under way. It is for a signal handler that then ends the process:
/// the library installs none itself.
RESTRIDE_API void remove_temporary_files() noexcept;

struct FormatInfo {
  std::string name;                     ///< As `input_format` takes it.
  std::vector<std::string> extensions;  ///< Those that choose it for an output. None if it is only read.
  bool has_header = true;               ///< If not, `input_format` must name it.
  std::string missing{};                ///< The package that this build lacks for it, if any.
};

/// Every file format, including those that this build lacks.
[[nodiscard]] RESTRIDE_API std::vector<FormatInfo> formats();

}  // namespace restride::files
