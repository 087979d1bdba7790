#include "files/conversion.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "files/io/output_file.hpp"
#include "files/io/system.hpp"
#include "files/stream/recast_reader.hpp"
#include "files/stream/subarrays.hpp"
#include "files/stream/transfer.hpp"
#include "files/stream/verification.hpp"
#include "restride/system.hpp"

namespace restride::files {
namespace {

// For less than this, one flush at the end is as quick.
constexpr std::int64_t early_write_back_bytes = std::int64_t{32} << 20;

/// Checked even if no element has to move, so that success does not depend on an array's extents.
void check_device(Device device) {
  if (device.is_host()) {
    return;
  }
  const CudaInfo cuda = cuda_info();
  if (device.index >= std::ssize(cuda.gpus)) {
    const std::string problem =
        cuda.problem.empty() ? "there is no such GPU; `restride doctor` lists them" : cuda.problem;
    throw Error(ErrorCode::no_device, "cannot convert on " + device.to_string() + ": " + problem);
  }
}

std::string_view family_of(const FileFormat& format) { return format.family.empty() ? format.name : format.family; }

/// One input on its way to one output.
class Conversion {
 public:
  Conversion(Input source, const FileFormat& format, const std::string& output, const ConversionOptions& options)
      : options_(&options),
        source_(std::move(source)),
        format_(&format),
        request_{.arrays = {},
                 .source = source_.reader.get(),
                 .source_file = source_.store.get(),
                 .source_format = source_.format,
                 .path = output,
                 .memory = options.memory / 8} {
    try {
      plan();
    } catch (const Error& error) {
      throw_prefixed(subject(), error);
    }
  }

  [[nodiscard]] const WriteRequest& request() const noexcept { return request_; }

  /// What starts the message of a refusal.
  [[nodiscard]] std::string subject() const {
    return (source_.store ? "cannot convert " + source_.store->path() : "cannot save " + request_.path) + ": ";
  }

  void write() {
    Output output(*format_, request_, options_->existing);
    carry_arrays(output);
    output.writer().finish();
    for (const std::string& warning : output.writer().warnings()) {
      lose(warning);
    }
    // Without a header, there is nothing to read back unless there are bytes.
    if (options_->verify && !(format_->takes_shape && plan_.arrays.front().output.bytes() == 0)) {
      Progress progress{.activity = "verifying"};
      for (const ArrayPlan& array : plan_.arrays) {
        progress.total += array.input.immovable.empty() ? 2 * moved_bytes(array) : 0;
      }
      RecastReader input = recast_elements(false);
      verify(input, plan_, output.writer(), *output.reopen().reader, request_.path, *format_, options_->memory,
             reporter(progress));
    }
    check_unchanged();
    output.publish();
  }

  void check_unchanged() const {
    if (source_.store) {
      source_.store->check_unchanged();
    }
  }

  ConversionReport report() && {
    return {.arrays = std::move(plan_.arrays),
            .treatments = std::move(plan_.treatments),
            .warnings = std::move(plan_.warnings)};
  }

 private:
  [[nodiscard]] bool replaces_input() const { return source_.store && source_.store->is_same_file(request_.path); }

  void plan() {
    const Contents& contents = source_.reader->contents();
    const bool same_family = family_of(*request_.source_format) == family_of(*format_);
    Selection selection = options_->selection;
    selection.extensions_for_many = extensions_for_many();
    plan_ = plan_file(contents, selection, *format_, same_family);
    request_.arrays = plan_.arrays;
    plan_.warnings.insert(plan_.warnings.begin(), contents.notes.begin(), contents.notes.end());
    auto& losses = plan_.losses;
    losses.insert(losses.end(), contents.extras.begin(), contents.extras.end());
    if (!same_family) {
      unfolded_.emplace(*source_.reader);
      losses.insert(losses.end(), contents.native_extras.begin(), contents.native_extras.end());
    }
    for (const std::string& loss : losses) {
      if (replaces_input()) {
        throw Error(ErrorCode::unsupported, "replacing it would lose its " + loss + "; write to another file");
      }
      plan_.warnings.push_back("the output leaves out the input's " + loss);
    }
    if (format_->check != nullptr) {
      for (const std::string& warning : format_->check(request_)) {
        plan_.warnings.push_back(warning);
      }
    }
  }

  /// The bytes that recasts take from the tiles' share: as many as one of the four tiles is left with.
  [[nodiscard]] std::int64_t recast_memory() const {
    const bool recasts =
        std::ranges::any_of(plan_.arrays, [](const ArrayPlan& array) { return array.recast != nullptr; });
    return recasts ? options_->memory / 20 * 3 : 0;
  }

  /// The arrays as the plan's moves take them.
  RecastReader recast_elements(bool counts_clamped) {
    RecastReader reader(unfolded_ ? *unfolded_ : *source_.reader, recast_memory(), options_->context);
    for (const ArrayPlan& array : plan_.arrays) {
      if (array.recast) {
        reader.recast(array.source, *array.recast, counts_clamped);
      }
    }
    return reader;
  }

  void report_clamped(const ArrayPlan& array, std::int64_t count) {
    if (count > 0) {
      const std::string& type = array.output.element.name;
      lose(
          type + " cannot hold " + std::to_string(count) + " of the values" +
          (array.input.name.empty() ? "" : " of " + in_quotes(array.input.name)) +
          (is_floating(DType(type)) ? ", which overflow to infinity" : ", which saturate at its limits (NaN gives 0)"));
    }
  }

  void lose(const std::string& warning) {
    if (replaces_input()) {
      throw Error(ErrorCode::unsupported,
                  "cannot replace " + request_.path + ", as " + warning + "; write to another file");
    }
    plan_.warnings.push_back(warning);
  }

  [[nodiscard]] std::function<void(std::int64_t)> reporter(Progress& progress) const {
    return [this, &progress](std::int64_t bytes) {
      progress.done += bytes;
      if (options_->progress) {
        options_->progress(progress);
      }
    };
  }

  void carry_arrays(const Output& output) {
    Writer& writer = output.writer();
    Progress progress{.activity = "converting"};
    for (std::size_t i = 0; i < plan_.arrays.size(); ++i) {
      const ArrayInfo& array = plan_.arrays[i].input;
      if (writer.claims(i)) {
        continue;
      }
      if (!array.immovable.empty()) {
        throw Error(ErrorCode::unsupported, subject() + in_quotes(array.name) + " " + array.immovable +
                                                ", which only a file of the input's format can hold");
      }
      progress.total += moved_bytes(plan_.arrays[i]);
    }
    const auto write_back = progress.total >= early_write_back_bytes ? output.write_back() : nullptr;
    RecastReader reader = recast_elements(true);
    Transfer transfer(reader, writer,
                      {.memory = options_->memory / 4 * 3 - recast_memory(),
                       .device = options_->device,
                       .context = options_->context,
                       .output = request_.path,
                       .advance = reporter(progress)});
    for (std::size_t i = 0; i < plan_.arrays.size(); ++i) {
      if (!writer.claims(i)) {
        transfer.carry(i, plan_.arrays[i], plan_.treatments[i].move);
        report_clamped(plan_.arrays[i], reader.clamped(plan_.arrays[i].source));
      }
    }
  }

  const ConversionOptions* options_;
  Input source_;
  std::optional<UnfoldedReader> unfolded_;
  const FileFormat* format_ = nullptr;
  FilePlan plan_;
  WriteRequest request_;
};

}  // namespace

void check_options(const ConversionOptions& options) {
  if (options.memory < min_memory) {
    throw Error(ErrorCode::invalid_argument,
                "--memory is " + std::to_string(options.memory) + " bytes; give at least 1M");
  }
  if (const Transform& transform = options.selection.transform; transform.inverse && !transform.normalizes()) {
    throw Error(ErrorCode::invalid_argument, "--inverse needs the --scale, --mean or --std that it is to undo");
  }
  if (options.skip_existing && options.existing == Existing::replace) {
    throw Error(ErrorCode::invalid_argument,
                "--force replaces an existing output and --skip-existing keeps it; give only one");
  }
}

ConversionReport convert_file(const std::string& input, const std::string& output, const ConversionOptions& options) {
  check_options(options);
  std::error_code ignored;
  if (options.skip_existing &&
      (std::filesystem::is_regular_file(output, ignored) || folder_format(output) != nullptr)) {
    return {.skipped = true};
  }
  ReadOptions reading = options.input;
  reading.memory = options.memory / 8;
  Input source = open_input(input, reading);
  return convert_input(std::move(source), output_format(output), output, options);
}

ConversionReport convert_input(Input source, const FileFormat& format, const std::string& output,
                               const ConversionOptions& options) {
  Conversion conversion(std::move(source), format, output, options);
  if (!options.folder_to_come) {
    check_output(format, conversion.request(), options.existing);
  }
  check_device(options.device);
  if (!options.dry_run) {
    try {
      conversion.write();
    } catch (const Error&) {
      conversion.check_unchanged();  // An error that a changed input has caused is best explained by that.
      throw;
    }
  }
  return std::move(conversion).report();
}

std::vector<std::string> sibling_paths(const std::string& input, const std::string& output,
                                       const ReadOptions& options) {
  const FileFormat& format = output_format(output);
  if (format.sibling_names == nullptr) {
    return {};
  }
  const ConversionOptions plain{.input = options};
  return sibling_paths(format, Conversion(open_input(input, options), format, output, plain).request());
}

std::int64_t parse_size(std::string_view text) {
  double value = -1;
  std::string unit(std::from_chars(text.begin(), text.end(), value, std::chars_format::fixed).ptr, text.end());
  std::ranges::transform(unit, unit.begin(), detail::capital);
  bool known = unit.empty() || unit == "B";
  double scale = 1;
  for (const char prefix : {'K', 'M', 'G', 'T'}) {
    scale *= 1024;
    if (const std::string start(1, prefix); unit == start || unit == start + "B" || unit == start + "IB") {
      value *= scale;
      known = true;
    }
  }
  const bool in_range = value >= 0 && value < 1e18;
  if (!known || !in_range) {
    throw Error(ErrorCode::invalid_argument, "'" + std::string(text) + "' is not a size; write it like 256M or 2G");
  }
  return static_cast<std::int64_t>(value);
}

}  // namespace restride::files
