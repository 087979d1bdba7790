#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <tuple>

#include "cli/commands.hpp"
#include "cli/progress_line.hpp"
#include "cli/signals.hpp"
#include "cli/wording.hpp"
#include "files/calls/batch.hpp"

namespace restride::cli {
namespace {

using files::printable;

std::string layout_text(const files::ArrayHeader& array) {
  const char* order = array.column_major ? "column-major" : "row-major";
  const std::string axes =
      array.dimensions.empty() ? order : printable(fmt::format("{}", fmt::join(array.dimensions, ",")));
  return fmt::format("{} {}", array.layout.empty() ? axes : array.layout, files::shape_text(array.shape));
}

/// `from` and `to` go before the two layouts.
std::string array_text(const files::ArrayReport& array, const std::string& from, const std::string& to) {
  const std::string resized = array.input.bytes == array.output.bytes ? "" : " -> " + size_text(array.output.bytes);
  std::string work = array.work;
  const std::string storage = storage_text(array.output);
  work += storage.empty() ? "" : "; " + storage;
  if (array.scratch_bytes > 0) {
    work += "; in two passes, through a temporary copy of " + size_text(array.scratch_bytes);
  } else if (!array.input.chunks.empty() || !array.output.chunks.empty()) {
    work += "; in one pass";
  }
  return fmt::format("{}{} -> {}{}: {}, {}{}, {}\n{}", from, layout_text(array.input), to, layout_text(array.output),
                     array.values, size_text(array.input.bytes), resized, work,
                     array.plan.empty() ? "" : as_lines(array.plan));
}

/// From old names and shapes to new ones, with a row for each input of each array.
std::string name_table(const files::Report& report) {
  std::vector<std::array<std::string, 5>> rows{{"input", "shape", "output", "shape", "step"}};
  const auto add = [&](const files::ArrayHeader& input, const files::ArrayHeader* output, const std::string& step) {
    rows.push_back({printable(input.name), files::shape_text(input.shape),
                    output != nullptr ? printable(output->name) : "",
                    output != nullptr ? files::shape_text(output->shape) : "", step});
  };
  for (const files::ArrayReport& array : report.arrays) {
    const auto add_input = [&](const files::ArrayHeader& input, const std::string& to) {
      const std::string& from = input.layout;
      std::string step = !array.converted ? "" : from.empty() ? array.work : from + " -> " + to;
      // What is only rearranged needs no more words than its axes.
      step += !from.empty() && array.work.find(' ') == std::string::npos ? ", " + array.work : "";
      step +=
          input.dtype == array.output.dtype
              ? ""
              : ", " + (input.dtype == array.input.dtype ? array.values : input.dtype + " -> " + array.output.dtype);
      step += array.scratch_bytes == 0 ? "" : ", through a temporary copy of " + size_text(array.scratch_bytes);
      add(input, &array.output, step);
    };
    add_input(array.input, array.output.layout);
    for (std::size_t i = 0; i < array.more_inputs.size(); ++i) {
      add_input(array.more_inputs[i], array.more_layouts[i]);
    }
  }
  for (const files::ArrayHeader& input : report.dropped) {
    add(input, nullptr, "dropped");
  }
  std::array<std::size_t, 4> widths{};
  for (const auto& row : rows) {
    std::ranges::transform(widths, row, widths.begin(), [](std::size_t width, const std::string& cell) {
      return std::clamp<std::size_t>(cell.size(), width, 100);
    });
  }
  std::string table;
  for (const auto& row : rows) {
    table += as_lines(fmt::format("  {:{}}  {:{}}  {:{}}  {:{}}  {}", row[0], widths[0], row[1], widths[1], row[2],
                                  widths[2], row[3], widths[3], row[4]));
    table.replace(table.find_last_not_of(" \n") + 1, std::string::npos, "\n");
  }
  return table;
}

bool is_port(const files::ConvertOptions& options) {
  return options.recipe || options.like || !options.drop.empty() || !options.split.empty() || !options.join.empty() ||
         !options.add.empty() || !options.rename.empty();
}

std::string summary(const files::Job& job, const files::Report& report, const files::ConvertOptions& options) {
  const std::string input = printable(job.input);
  const std::string output = printable(job.output);
  if (report.skipped) {
    return fmt::format("{}: skipped, as {} exists\n", input, output);
  }
  if (is_port(options)) {
    const auto is_renamed = [](const files::ArrayReport& array) { return array.input.name != array.output.name; };
    return fmt::format("{} -> {}: {} arrays; converted {}, renamed {}, dropped {}\n{}", input, output,
                       report.arrays.size(), std::ranges::count(report.arrays, true, &files::ArrayReport::converted),
                       std::ranges::count_if(report.arrays, is_renamed), report.dropped.size(),
                       options.dry_run ? name_table(report) : "");
  }
  if (report.arrays.size() == 1 && report.arrays.front().input.name.empty()) {
    return array_text(report.arrays.front(), input + " ", output + " ");
  }
  std::string lines;
  std::vector<std::string> carried;
  for (const files::ArrayReport& array : report.arrays) {
    const std::string& name = array.input.name;
    if (array.converted || array.scratch_bytes > 0) {
      lines += array_text(array, "  " + printable(name) + ": ", "");
    } else {
      carried.push_back(name);
    }
  }
  if (!carried.empty() && lines.empty()) {
    return fmt::format("{} -> {}: copied {} unchanged\n", input, output, files::names_text(carried));
  }
  if (!carried.empty()) {
    lines += "  not converted: " + files::names_text(carried) + "\n";
  }
  return fmt::format("{} -> {}: converted {} of {} arrays\n{}", input, output, report.arrays.size() - carried.size(),
                     report.arrays.size(), lines);
}

files::ConvertOptions options_of(const ConvertArguments& arguments) {
  files::ConvertOptions options = arguments.options;
  const Transform& given = arguments.transform;
  std::tie(options.dtype, options.scale, options.mean, options.std, options.inverse, options.pad) =
      std::tie(given.dtype, given.scale, given.mean, given.std, given.inverse, given.pad);
  return options;
}

files::Report convert(const files::Job& job, files::ConvertOptions options, const std::string& counter,
                      bool folder_to_come = false) {
  note_input(job.input);
  ProgressLine line(counter);
  options.progress = [&line](const files::Progress& progress) { line.show(progress); };
  return files::convert_job(job, options, folder_to_come);
}

void print_report(const ConvertArguments& arguments, const files::Job& job, const files::Report& report) {
  if (arguments.options.dry_run) {
    fmt::print("dry run: {}", summary(job, report, arguments.options));
  } else {
    print_message(summary(job, report, arguments.options) +
                  (arguments.options.verify && !report.skipped ? "verified against the input" : ""));
  }
  for (const std::string& warning : report.warnings) {
    print_message("warning: " + printable(warning));
  }
}

/// One bad file does not stop the others.
void convert_all(const ConvertArguments& arguments, const files::Batch& batch, const files::ConvertOptions& options) {
  const bool folder_to_come = options.dry_run && !std::filesystem::exists(*batch.folder);
  std::vector<std::string> failed;
  for (std::size_t i = 0; i < batch.jobs.size(); ++i) {
    const files::Job& job = batch.jobs[i];
    try {
      print_report(arguments, job,
                   convert(job, options, fmt::format("[{}/{}] ", i + 1, batch.jobs.size()), folder_to_come));
    } catch (const Error& error) {
      print_message("restride: " + files::message_of(error));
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
  if (!arguments.options.dry_run) {
    // The files are the result, so the work goes on if nobody reads the messages.
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  }
  const files::ConvertOptions options = options_of(arguments);
  files::check_options(options);
  const files::Batch batch = files::plan_batch({arguments.paths.begin(), arguments.paths.end() - 1},
                                               arguments.paths.back(), arguments.output_format, options);
  for (const std::string& warning : batch.warnings) {
    print_message("warning: " + printable(warning));
  }
  if (!batch.folder) {
    print_report(arguments, batch.jobs.front(), convert(batch.jobs.front(), options, ""));
  } else {
    if (!options.dry_run) {
      files::make_folder(*batch.folder);
    }
    convert_all(arguments, batch, options);
  }
  if (options.target) {
    note_column_major_users(*options.target);
  }
}

}  // namespace restride::cli
