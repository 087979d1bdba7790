#include "files/preview/preview.hpp"

#include <strings.h>

#include <algorithm>

#include "files/calls/arguments.hpp"
#include "files/formats/opened.hpp"
#include "files/io/messages.hpp"
#include "files/model/layout_record.hpp"
#include "files/plan/relayout.hpp"
#include "files/preview/panel.hpp"
#include "files/preview/samples.hpp"

namespace restride::files {
namespace {

using preview::Canvas;
using preview::Reading;

constexpr int sheet_side = 1024;
constexpr int margin = 16;

bool has_picture_axes(const Axes& axes) { return axes.contains('H') && axes.contains('W'); }

std::vector<Reading> readings_of(const ArrayInfo& array, const LayoutRequest& request) {
  if (!request.from() && !recorded_axes(array)) {
    return preview::plausible_readings(array.shape);
  }
  return {{request.source(array).axes().to_string(), array.shape}};
}

/// Why `array` cannot be shown, or nothing.
std::string obstacle(const ArrayInfo& array, const LayoutRequest& request) {
  if (!array.immovable.empty()) {
    return array.immovable;
  }
  if (!preview::is_numeric(array.element)) {
    return "has " + printable(array.element.name) + " elements, which are not numbers that it can draw";
  }
  const std::string shape = "has the shape " + shape_text(array.shape);
  if (array.bytes() == 0) {
    return shape + ", and so no elements";
  }
  if (const auto recorded = recorded_layout(array);
      (recorded && recorded->block()) || (request.from() && request.from()->order().block())) {
    return "is stored in blocks, which `restride convert` can turn into a plain format to draw";
  }
  if (request.from()) {
    const Axes& axes = request.from()->axes();
    return axes.rank() == std::ssize(array.shape)
               ? ""
               : shape + ", which " + option("source") + " " + axes.to_string() + " does not fit";
  }
  if (const auto axes = recorded_axes(array)) {
    return has_picture_axes(*axes) ? "" : "records the axes " + array.layout + ", which lack an H or a W";
  }
  return preview::plausible_readings(array.shape).empty()
             ? shape + ", and pictures have 2 to 5 axes unless " + option("source") + " names them"
             : "";
}

std::size_t choose_array(const Contents& contents, const std::vector<std::string>& globs,
                         const LayoutRequest& request) {
  std::optional<std::size_t> best;
  std::string problem = globs.empty() ? "it holds no arrays" : option("select") + " matches no array";
  const Names names(contents.arrays);
  std::vector<bool> selected(contents.arrays.size(), globs.empty());
  for (const std::string& glob : globs) {
    for (const std::size_t i : names.matching(glob)) {
      selected[i] = true;
    }
  }
  // Three axes or more are likelier to be pictures than a larger matrix is.
  const auto merit = [](const ArrayInfo& array) { return std::pair(array.shape.size() > 2, array.bytes()); };
  for (std::size_t i = 0; i < contents.arrays.size(); ++i) {
    const ArrayInfo& array = contents.arrays[i];
    if (!selected[i]) {
      continue;
    }
    if (const std::string reason = obstacle(array, request); !reason.empty()) {
      problem = (array.name.empty() ? "it" : in_quotes(array.name)) + " " + reason;
    } else if (!best || merit(array) > merit(contents.arrays[*best])) {
      best = i;
    }
  }
  if (!best) {
    throw Error(ErrorCode::mismatch, problem + "; " + inspect_call() + " lists the arrays");
  }
  return *best;
}

Canvas compose(const std::string& title, const std::vector<preview::Panel>& panels) {
  const int count = static_cast<int>(panels.size());
  const int columns = count == 4 ? 2 : std::min(count, 3);
  int width = 0;
  int height = 0;
  for (const preview::Panel& panel : panels) {
    width = std::max(width, panel.canvas.width() + margin);
    height = std::max(height, panel.canvas.height() + margin);
  }
  const int top = margin + preview::line_height + margin / 2;
  Canvas sheet(margin + std::max(columns * width, static_cast<int>(title.size()) * preview::character_width + margin),
               top + ((count - 1) / columns + 1) * height);
  sheet.draw_text(margin, margin, title);
  for (int i = 0; i < count; ++i) {
    sheet.draw(margin + i % columns * width, top + i / columns * height, panels[static_cast<std::size_t>(i)].canvas);
  }
  return sheet;
}

std::string title_of(const ArrayInfo& array) {
  constexpr std::size_t longest_name = 48;
  return array.name.substr(0, longest_name) + (array.name.empty() ? "" : ": ") + array.element.name + " " +
         shape_text(array.shape);
}

}  // namespace

PreviewReport preview_file(const std::string& input, const std::string& output, const PreviewOptions& options) {
  const Speaking speaking(Spelling::flags);
  const LayoutRequest request(options.from, std::nullopt);
  if (request.from() && !has_picture_axes(request.from()->axes())) {
    throw Error(ErrorCode::invalid_argument,
                option("source") + " " + *options.from +
                    " must have an H, which runs down a picture, and a W, which runs across");
  }
  if (output.size() < 4 || ::strcasecmp(output.c_str() + output.size() - 4, ".png") != 0) {
    throw Error(ErrorCode::invalid_argument,
                "cannot write " + output + ": a preview is a PNG picture; end its name with .png");
  }
  const Existing existing = options.force ? Existing::replace : Existing::refuse;
  const auto [store, format, reader] = open_input(input, read_options(options));
  if (store->is_same_file(output)) {
    throw Error(ErrorCode::io, "cannot write " + output + ": it is the input; choose another name");
  }
  check_output_path(output, existing);

  std::size_t index = 0;
  std::vector<Reading> readings;
  try {
    index = choose_array(reader->contents(), options.select, request);
    readings = readings_of(reader->contents().arrays[index], request);
  } catch (const Error& error) {
    throw Error(error.code(), "cannot preview " + input + ": " + error.what());
  }
  PreviewReport report{header_of(reader->contents().arrays[index]), {}};
  std::vector<preview::Panel> panels;
  for (const Reading& reading : readings) {
    panels.push_back(preview::draw_panel(*reader, index, reading, readings.size() == 1 ? sheet_side : sheet_side / 2));
    report.labels.push_back(panels.back().label);
  }
  OutputFile picture(output, existing);
  preview::write_png(compose(title_of(reader->contents().arrays[index]), panels), picture);
  store->check_unchanged();
  picture.publish();
  return report;
}

}  // namespace restride::files
