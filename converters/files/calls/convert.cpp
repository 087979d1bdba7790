#include <filesystem>

#include "files/calls/arguments.hpp"
#include "files/calls/batch.hpp"
#include "files/calls/conversion.hpp"
#include "files/plan/recast.hpp"
#include "plan/plan.hpp"

namespace restride::files {
namespace {

/// Throws `invalid_argument` for options that no conversion could follow.
ConversionOptions checked_options(const ConvertOptions& options) {
  const Transform transform{options.dtype, options.scale, options.mean, options.std, options.inverse, options.pad};
  if (options.threads < 0) {
    throw Error(ErrorCode::invalid_argument, option("threads") + " is " + std::to_string(options.threads) +
                                                 "; give 0 for one for each core, or a positive number");
  }

  if (options.memory < min_memory) {
    throw Error(ErrorCode::invalid_argument,
                option("memory") + " is " + std::to_string(options.memory) + " bytes; give at least 1M");
  }
  if (transform.inverse && !transform.normalizes()) {
    throw Error(ErrorCode::invalid_argument, option("inverse") + " needs the " + option("scale") + ", " +
                                                 option("mean") + " or " + option("std") + " that it is to undo");
  }
  if (options.skip_existing && options.force) {
    throw Error(ErrorCode::invalid_argument, option("force") + " replaces an existing output and " +
                                                 option("skip_existing") + " keeps it; give only one");
  }

  return {.selection = {.layout = LayoutRequest(options.source, options.target),
                        .select = options.select,
                        .rules = std::vector<Rule>(options.rules.begin(), options.rules.end()),
                        .transform = transform},
          .existing = options.force ? Existing::replace : Existing::refuse,
          .verify = options.verify,
          .dry_run = options.dry_run,
          .memory = options.memory,
          .device = options.device,
          .context = {.threads = options.threads},
          .progress = options.progress,
          .stop = options.stop};
}

std::string values_text(const ArrayPlan& array) {
  std::string text = type_text(array.input.element.name, array.input.element.big_endian);
  if (array.recast && array.recast->values) {
    const Transform& values = *array.recast->values;
    text += " -> " + type_text(array.output.element.name, array.output.element.big_endian);
    text += !values.normalizes() ? "" : values.inverse ? ", normalisation undone" : ", normalised";
  }
  return text;
}

ArrayReport describe(ArrayPlan array, const Treatment& treatment, const ConvertOptions& options) {
  const Move& move = treatment.move;
  const ElementType& moved = array.recast ? array.recast->element : array.input.element;
  ArrayReport report{.input = {}, .output = {}, .converted = treatment.picked, .values = values_text(array)};
  report.work = move.rearranges() ? "rearranged on " + options.device.to_string()
                                  : (array.recast ? "elements" : "bytes") + std::string(" already in order");
  report.work += moved.big_endian != array.output.element.big_endian ? ", byte order swapped" : "";
  if (options.dry_run && move.rearranges() && array.input.name.empty()) {
    const Extents& shape = move.source_shape();
    report.plan = Plan(move.source_window(shape).layout, move.destination_layout(shape), moved.size).to_string();
  }
  array.input.layout = treatment.input_axes;
  array.output.layout = treatment.output_axes;
  report.input = header_of(std::move(array.input));
  report.output = header_of(std::move(array.output));
  return report;
}

}  // namespace

void check_options(const ConvertOptions& options) {
  const Speaking speaking(options.spelling);
  checked_options(options);
}

Report convert_job(const Job& job, const ConvertOptions& options, bool folder_to_come) {
  const Speaking speaking(options.spelling);
  ConversionOptions checked = checked_options(options);
  checked.folder_to_come = folder_to_come;
  std::error_code ignored;
  if (options.skip_existing &&
      (std::filesystem::is_regular_file(job.output, ignored) || folder_format(job.output) != nullptr)) {
    return {.skipped = true};
  }
  ReadOptions reading = read_options(options);
  reading.memory = options.memory / 8;
  Input source = open_input(job.input, reading);
  FilePlan plan = convert_input(std::move(source), output_format(job.output), job.output, checked);

  Report report{.warnings = std::move(plan.warnings)};
  report.arrays.reserve(plan.arrays.size());
  for (std::size_t i = 0; i < plan.arrays.size(); ++i) {
    report.arrays.push_back(describe(std::move(plan.arrays[i]), plan.treatments[i], options));
  }
  return report;
}

Report convert(const std::string& input, const std::string& output, const ConvertOptions& options) {
  return convert_job({input, output}, options, false);
}

}  // namespace restride::files
