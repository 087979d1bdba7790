#include <fmt/core.h>

#include <filesystem>

#include "cli/commands.hpp"
#include "cli/progress_line.hpp"
#include "cli/signals.hpp"
#include "cli/wording.hpp"
#include "files/batch.hpp"
#include "files/conversion.hpp"
#include "files/plan/recast.hpp"
#include "plan/plan.hpp"

namespace restride::cli {
namespace {

using files::printable;

std::string layout_text(const files::ArrayInfo& array, const std::string& axes) {
  const char* order = array.column_major ? "column-major" : "row-major";
  return fmt::format("{} {}", axes.empty() ? order : axes, files::shape_text(array.shape));
}

/// `float32`, or `uint8 -> float16, normalised`.
std::string values_text(const files::ArrayPlan& array) {
  if (!array.recast || !array.recast->values) {
    return type_text(array.input.element);
  }
  const Transform& values = *array.recast->values;
  const char* formula = values.inverse ? ", normalisation undone" : ", normalised";
  return fmt::format("{} -> {}{}", type_text(array.input.element), type_text(array.output.element),
                     values.normalizes() ? formula : "");
}

/// `from` and `to` go before the two layouts.
std::string array_text(const ConvertArguments& arguments, const files::ArrayPlan& array,
                       const files::Treatment& treatment, const std::string& from, const std::string& to) {
  const files::Move& move = treatment.move;
  const files::ElementType& moved = array.recast ? array.recast->element : array.input.element;
  const bool swapped = moved.big_endian != array.output.element.big_endian;
  const std::string work = move.rearranges() ? "rearranged on " + arguments.device.to_string()
                                             : (array.recast ? "elements" : "bytes") + std::string(" already in order");
  const bool resized = array.input.bytes() != array.output.bytes();
  std::string text =
      fmt::format("{}{} -> {}{}: {}, {}, {}{}\n", from, layout_text(array.input, treatment.input_axes), to,
                  layout_text(array.output, treatment.output_axes), values_text(array),
                  size_text(array.input.bytes()) + (resized ? " -> " + size_text(array.output.bytes()) : ""), work,
                  swapped ? ", byte order swapped" : "");
  if (arguments.dry_run && move.rearranges() && !to.empty()) {
    const Plan plan(move.source_window(move.source_shape()).layout, move.destination_layout(move.source_shape()),
                    moved.size);
    text += as_lines(plan.to_string());
  }
  return text;
}

std::string summary(const ConvertArguments& arguments, const files::Job& job, const files::ConversionReport& report) {
  const std::string input = printable(job.input);
  const std::string output = printable(job.output);
  if (report.skipped) {
    return fmt::format("{}: skipped, as {} exists\n", input, output);
  }
  if (report.arrays.size() == 1 && report.arrays.front().input.name.empty()) {
    return array_text(arguments, report.arrays.front(), report.treatments.front(), input + " ", output + " ");
  }
  std::string lines;
  std::vector<std::string> carried;
  for (std::size_t i = 0; i < report.arrays.size(); ++i) {
    const std::string& name = report.arrays[i].input.name;
    if (report.treatments[i].picked) {
      lines += array_text(arguments, report.arrays[i], report.treatments[i], "  " + printable(name) + ": ", "");
    } else {
      carried.push_back(name);
    }
  }
  if (!carried.empty()) {
    lines += "  not converted: " + files::names_text(carried) + "\n";
  }
  return fmt::format("{} -> {}: converted {} of {} arrays\n{}", input, output, report.arrays.size() - carried.size(),
                     report.arrays.size(), lines);
}

files::ConversionOptions options_of(const ConvertArguments& arguments) {
  return {
      .selection = {.layout = files::LayoutRequest(arguments.from, arguments.to),
                    .select = arguments.select,
                    .rules = std::vector<files::Rule>(arguments.rules.begin(), arguments.rules.end()),
                    .transform = arguments.transform},
      .input = arguments.reading,
      .existing = arguments.force ? files::Existing::replace : files::Existing::refuse,
      .skip_existing = arguments.skip_existing,
      .verify = arguments.verify,
      .dry_run = arguments.dry_run,
      .memory = arguments.memory.value_or(files::default_memory),
      .device = arguments.device,
      .context = {.threads = arguments.threads},
  };
}

files::ConversionReport convert(const files::Job& job, files::ConversionOptions options, const std::string& counter) {
  ProgressLine line(counter);
  options.progress = [&line](const files::Progress& progress) { line.show(progress); };
  return files::convert_file(job.input, job.output, options);
}

void print_report(const ConvertArguments& arguments, const files::Job& job, const files::ConversionReport& report) {
  if (arguments.dry_run) {
    fmt::print("dry run: {}", summary(arguments, job, report));
  } else {
    print_message(summary(arguments, job, report) +
                  (arguments.verify && !report.skipped ? "verified against the input" : ""));
  }
  for (const std::string& warning : report.warnings) {
    print_message("warning: " + printable(warning));
  }
}

/// One bad file does not stop the others.
void convert_all(const ConvertArguments& arguments, const files::Batch& batch,
                 const files::ConversionOptions& options) {
  std::vector<std::string> failed;
  for (std::size_t i = 0; i < batch.jobs.size(); ++i) {
    const files::Job& job = batch.jobs[i];
    try {
      print_report(arguments, job, convert(job, options, fmt::format("[{}/{}] ", i + 1, batch.jobs.size())));
    } catch (const Error& error) {
      print_message("restride: " + printable(error.what()));
      failed.push_back(job.input);
    }
  }
  if (!failed.empty()) {
    throw Error(ErrorCode::io,
                fmt::format("{} of {} files failed: {}; a rerun with --skip-existing leaves the finished ones alone",
                            failed.size(), batch.jobs.size(), files::names_text(failed)));
  }
}

}  // namespace

void run_convert(const ConvertArguments& arguments) {
  if (arguments.paths.size() < 2) {
    throw Error(ErrorCode::invalid_argument, "convert needs IN and OUT; see `restride convert --help`");
  }
  install_signal_handlers();
  files::ConversionOptions options = options_of(arguments);
  files::check_options(options);
  const files::Batch batch = files::plan_batch({arguments.paths.begin(), arguments.paths.end() - 1},
                                               arguments.paths.back(), arguments.output_format, options.input);
  for (const std::string& warning : batch.warnings) {
    print_message("warning: " + printable(warning));
  }
  if (!batch.folder) {
    print_report(arguments, batch.jobs.front(), convert(batch.jobs.front(), options, ""));
  } else {
    if (arguments.dry_run) {
      options.folder_to_come = !std::filesystem::exists(*batch.folder);
    } else {
      files::make_folder(*batch.folder);
    }
    convert_all(arguments, batch, options);
  }
  if (arguments.to) {
    note_column_major_users(*arguments.to);
  }
}

}  // namespace restride::cli
