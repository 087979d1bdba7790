#include "files/calls/conversion.hpp"

#include <algorithm>
#include <filesystem>

#include "files/calls/losses.hpp"
#include "files/io/output_file.hpp"
#include "files/plan/likeness.hpp"
#include "files/stream/assembled_reader.hpp"
#include "files/stream/chunks.hpp"
#include "files/stream/recast_reader.hpp"
#include "files/stream/subarrays.hpp"
#include "files/stream/texts.hpp"
#include "files/stream/transfer.hpp"
#include "files/stream/verification.hpp"
#include "restride/system.hpp"

namespace restride::files {
namespace {

// For less than this, one flush at the end is as quick.
constexpr std::int64_t early_write_back_bytes = std::int64_t{32} << 20;

std::string_view family_of(const FileFormat& format) { return format.family.empty() ? format.name : format.family; }

/// Visits the plan of each array of the input that `array` is read from.
template <class Visit>
void for_each_source(const ArrayPlan& array, const Visit& visit) {
  if (!array.assembly) {
    visit(array);
    return;
  }
  for (const Assembly::Member& member : array.assembly->members) {
    visit(member.plan);
  }
}

std::vector<ArrayInfo> arrays_in(const Step& like) {
  try {
    return open_input(like.text, {.watches = false}).reader->contents().arrays;
  } catch (const Error& error) {
    throw_prefixed(like.place.empty() ? option("like") + ": " : like.place + ": ", error);
  }
}

/// Whether `order` flips a shared dimension of strings, which a copy of the file could only keep as they are stored.
bool flips_strings(const Contents& contents, const DimensionOrder& order) {
  for (const ArrayInfo& array : contents.arrays) {
    for (std::size_t axis = 0; axis < array.dimensions.size(); ++axis) {
      if (contents.shares_dimensions && array.element.name == "variable-length" && order.flips(array, axis)) {
        return true;
      }
    }
  }
  return false;
}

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
                 .memory = options.memory / 8,
                 .stop = options.stop,
                 .format = &format,
                 .threads = thread_count(options.context.threads),
                 .zarr_format = options.zarr_format,
                 .asks_for_shards = options.asks_for_shards,
                 .part = options.part ? std::optional(options.part->number) : std::nullopt} {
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

  /// For a dry run: which arrays would go through a temporary copy.
  void forecast() {
    RecastReader recast = recast_elements(true);
    AssembledReader reader = assembled(recast);
    const bool is_sequential = format_->is_sequential != nullptr && format_->is_sequential(request_.path);
    for (std::size_t i = 0; i < plan_.arrays.size(); ++i) {
      const ArrayPlan& array = plan_.arrays[i];
      if (!array.input.immovable.empty() || array.output.bytes() == 0 ||
          (request_.is_same_family && !array.converted)) {
        continue;
      }
      Access writing{is_sequential ? Access::Kind::sequential : Access::Kind::random};
      if (const auto& chunking = array.output.chunking; !is_sequential && chunking && !chunking->chunk.empty()) {
        writing = {Access::Kind::chunked, chunking->chunk};
        std::reverse(writing.chunk.begin(), array.output.column_major ? writing.chunk.end() : writing.chunk.begin());
      }
      plan_.treatments[i].scratch_bytes =
          plan_route(reader, array, plan_.treatments[i].move, writing,
                     array.keeps_fill && writing.kind == Access::Kind::chunked, tile_memory() / 4)
              .scratch_bytes;
    }
  }

  void write() {
    measure_ranges();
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
      RecastReader recast = recast_elements(false);
      AssembledReader input = assembled(recast);
      const Input written = output.reopen();
      std::optional<TextReader> with_texts;
      verify(input, plan_, output.writer(), texts_ ? with_texts.emplace(*written.reader) : *written.reader,
             request_.path, *format_, options_->memory, reporter(progress));
    }
    check_unchanged();
    check_not_stopped(options_->stop);
    if (!options_->part) {
      output.publish();
    } else if (options_->part->pass == 1) {
      output.merge_into(options_->part->folder + "/store");
    }
  }

  void check_unchanged() const {
    if (source_.store) {
      source_.store->check_unchanged();
    }
  }

  FilePlan report() && { return std::move(plan_); }

 private:
  [[nodiscard]] bool replaces_input() const { return source_.store && source_.store->is_same_file(request_.path); }

  void plan() {
    const Contents& contents = source_.reader->contents();
    if (std::error_code ignored; replaces_input() && source_.format->folder != nullptr &&
                                 !std::filesystem::equivalent(request_.path, source_.store->path(), ignored)) {
      throw Error(ErrorCode::invalid_argument, "the output " + request_.path + " would lie within it; write beside it");
    }
    request_.is_same_family = family_of(*request_.source_format) == family_of(*format_) &&
                              (format_->copies == nullptr || format_->copies(contents)) &&
                              !(format_->copies_whole && options_->selection.regroups()) &&
                              !flips_strings(contents, options_->selection.order);
    if (request_.zarr_format != 0 && format_->folder == nullptr) {
      throw Error(ErrorCode::invalid_argument, option("zarr_format") + " is for an output whose name ends in .zarr");
    }
    Selection selection = options_->selection;
    selection.extensions_for_many = extensions_for_many();
    Reader& reader =
        format_->holds_text && !request_.is_same_family ? texts_.emplace(*source_.reader) : *source_.reader;
    plan_ = plan_file(reader, std::move(selection), *format_, request_.is_same_family);
    if (format_->name_for_unnamed != nullptr && plan_.arrays.size() == 1 && plan_.arrays.front().output.name.empty()) {
      plan_.arrays.front().output.name = format_->name_for_unnamed(request_.path);
    }
    request_.arrays = plan_.arrays;
    request_.groups = options_->selection.edits.is_empty() ? contents.groups : kept_groups(plan_, *source_.reader);
    for (const ArrayPlan& array : plan_.arrays) {
      assembles_ = assembles_ || array.assembly;
      for_each_source(array, [&](const ArrayPlan& source) { recasts_ = recasts_ || source.recast; });
    }
    make_room_for_threads();
    if (const std::optional<Step>& like = options_->like) {
      check_likeness(plan_, *format_, arrays_in(*like), like->text);
    }
    plan_.warnings.insert(plan_.warnings.begin(), contents.notes.begin(), contents.notes.end());
    if (!request_.is_same_family) {
      unfolded_.emplace(reader);
    }
    find_losses(plan_, request_);
    for (const std::string& loss : plan_.losses) {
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

  /// Large chunks get up to a quarter of the memory from the tiles, if that lets more threads compress them.
  void make_room_for_threads() {
    const std::int64_t most = options_->memory / 8 * 3 - recast_memory() - assembly_memory();
    for (const ArrayPlan& array : plan_.arrays) {
      if (const auto& chunking = array.output.chunking; chunking && chunking->compressor && !chunking->chunk.empty()) {
        const std::int64_t bytes = checked_bytes(array.output.element.size, chunking->chunk);
        const std::int64_t each = worker_bytes(std::min(bytes, options_->memory));
        const std::int64_t workers = std::min<std::int64_t>(request_.threads, most / each);
        request_.memory = std::max(request_.memory, workers > 1 && array.output.bytes() > bytes ? workers * each : 0);
      }
    }
  }

  /// The bytes that recasts take from the tiles' share: as many as one of the four tiles is left with.
  [[nodiscard]] std::int64_t recast_memory() const { return recasts_ ? options_->memory / 20 * 3 : 0; }

  [[nodiscard]] std::int64_t assembly_memory() const { return assembles_ ? options_->memory / 8 : 0; }

  /// At most three quarters of the budget. The rest is for the formats' caches and codecs.
  [[nodiscard]] std::int64_t tile_memory() const {
    return options_->memory / 8 * 7 - request_.memory - recast_memory() - assembly_memory();
  }

  /// Packing spreads an array's own range over the new type, which takes a pass of its own.
  void measure_ranges() {
    const auto packs = [&](const ArrayPlan& array) {
      return options_->selection.pack.packs() && array.recast && array.recast->packing;
    };
    Progress progress{.activity = "measuring"};
    for (const ArrayPlan& array : plan_.arrays) {
      progress.total += packs(array) ? array.input.bytes() : 0;
    }
    for (ArrayPlan& array : plan_.arrays) {
      if (packs(array)) {
        const ValueRange range = measure_range(*source_.reader, array, options_->memory / 8, reporter(progress));
        try {
          naming(array.input.name, [&] { set_range(array, source_.reader->attributes(array.source), range); });
        } catch (const Error& error) {
          throw_prefixed(subject(), error);
        }
      }
    }
  }

  /// The arrays as the plan's moves take them.
  RecastReader recast_elements(bool counts_clamped) {
    RecastReader reader(unfolded_ ? *unfolded_ : *source_.reader, recast_memory(), options_->context);
    for (const ArrayPlan& array : plan_.arrays) {
      for_each_source(array, [&](const ArrayPlan& source) {
        if (source.recast) {
          reader.recast(source.source, *source.recast, counts_clamped);
        }
      });
    }
    return reader;
  }

  AssembledReader assembled(RecastReader& recast) const {
    return {recast, plan_.arrays, assembly_memory(), options_->context};
  }

  void report_clamped(const ArrayPlan& array, std::int64_t count) {
    if (count > 0) {
      const std::string& type = array.output.element.name;
      const std::string problem = type + " cannot hold " + std::to_string(count) + " of the values" +
                                  (array.input.name.empty() ? "" : " of " + in_quotes(array.input.name));
      // NaN is a missing value there, and a limit may be the fill value.
      if (format_->holds_many && format_->holds_attribute != nullptr && source_.reader->contents().shares_dimensions) {
        throw Error(ErrorCode::unsupported,
                    subject() + problem + ", which are missing or beyond its range; choose a wider type");
      }
      lose(problem + (is_floating(DType(type)) ? ", which overflow to infinity"
                                               : ", which saturate at its limits (NaN gives 0)"));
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
      check_not_stopped(options_->stop);
    };
  }

  void carry_arrays(const Output& output) {
    Writer& writer = output.writer();
    Progress progress{.activity = source_.store ? "converting" : "saving"};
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
    RecastReader recast = recast_elements(true);
    AssembledReader reader = assembled(recast);
    Transfer transfer(reader, writer,
                      {.memory = tile_memory(),
                       .device = options_->device,
                       .context = options_->context,
                       .output = request_.path,
                       .advance = reporter(progress),
                       .part = options_->part});
    for (std::size_t i = 0; i < plan_.arrays.size(); ++i) {
      if (!writer.claims(i)) {
        try {
          plan_.treatments[i].scratch_bytes = transfer.carry(i, plan_.arrays[i], plan_.treatments[i].move);
        } catch (const Error& error) {
          // These two come from the kernels, which know of no file.
          const std::string& name = plan_.arrays[i].input.name;
          const bool is_bare = (error.code() == ErrorCode::out_of_memory || error.code() == ErrorCode::device) &&
                               !std::string_view(error.what()).starts_with("cannot read");
          if (is_bare) {
            throw_prefixed(subject() + (name.empty() ? "" : in_quotes(name) + ": "), error);
          }
          throw;
        }
        // The parts of a split come one after the other, and share their count.
        if (i + 1 == plan_.arrays.size() || plan_.arrays[i + 1].ancestor != plan_.arrays[i].ancestor) {
          for_each_source(plan_.arrays[i],
                          [&](const ArrayPlan& source) { report_clamped(source, recast.clamped(source.source)); });
        }
      }
    }
  }

  const ConversionOptions* options_;
  Input source_;
  std::optional<TextReader> texts_;
  std::optional<UnfoldedReader> unfolded_;
  const FileFormat* format_ = nullptr;
  FilePlan plan_;
  bool recasts_ = false;
  bool assembles_ = false;
  WriteRequest request_;
};

}  // namespace

FilePlan convert_input(Input source, const FileFormat& format, const std::string& output,
                       const ConversionOptions& options) {
  Conversion conversion(std::move(source), format, output, options);
  if (!options.folder_to_come) {
    check_output(format, conversion.request(), options.existing);
  }
  // Even if no element has to move, so that success does not depend on an array's extents.
  const Store* input = conversion.request().source_file;
  check_device(options.device, "convert", input == nullptr ? output : input->path());
  if (options.dry_run) {
    conversion.forecast();
  } else {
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
  const ConversionOptions plain;
  return sibling_paths(format, Conversion(open_input(input, options), format, output, plain).request());
}

void check_device(Device device, const char* action, const std::string& path) {
  if (device.is_host()) {
    return;
  }
  const CudaInfo cuda = cuda_info();
  if (device.index >= std::ssize(cuda.gpus)) {
    const std::string problem = cuda.problem.empty()
                                    ? "there is no such GPU; this machine has " + std::to_string(cuda.gpus.size())
                                    : cuda.problem;
    throw Error(ErrorCode::no_device, path + ": cannot " + action + " on " + device.to_string() + ": " + problem);
  }
}

}  // namespace restride::files
