#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/wording.hpp"
#include "files/formats/list.hpp"
#include "files/model/layout_record.hpp"

namespace restride::cli {
namespace {

using files::printable;
using Json = nlohmann::ordered_json;

std::vector<std::string> warnings_of(const files::Contents& contents) {
  std::vector<std::string> warnings = contents.notes;
  for (const std::string& extra : contents.extras) {
    warnings.push_back("the file also holds " + extra);
  }
  return warnings;
}

files::Extents reversed_shape(const files::ArrayInfo& array) { return {array.shape.rbegin(), array.shape.rend()}; }

void print_json(const files::InputFile& file, const files::FileFormat& format, const files::Contents& contents) {
  Json arrays = Json::array();
  for (const files::ArrayInfo& array : contents.arrays) {
    Json entry({{"name", array.name},
                {"shape", array.shape},
                {"dtype", array.element.name},
                {"element_bytes", array.element.size},
                {"big_endian", array.element.big_endian},
                {"descr", array.element.numpy_descr},
                {"order", array.column_major ? "F" : "C"},
                {"bytes", array.bytes()}});
    if (!array.layout.empty()) {
      entry["layout"] = array.layout;
    }
    if (!contents.column_major_writer.empty()) {
      entry["writer_shape"] = reversed_shape(array);
    }
    if (!array.immovable.empty()) {
      entry["immovable"] = array.immovable;
    }
    arrays.push_back(std::move(entry));
  }
  Json report{{"file", file.path()},  {"format", format.name}, {"version", contents.format_version},
              {"bytes", file.size()}, {"arrays", arrays},      {"warnings", warnings_of(contents)}};
  if (!contents.column_major_writer.empty()) {
    report["writer"] = contents.column_major_writer;
  }
  if (!contents.native_extras.empty()) {
    report["also_holds"] = contents.native_extras;
  }
  // A file's name need not be UTF-8.
  fmt::print("{}\n", report.dump(2, ' ', true, Json::error_handler_t::replace));
}

void print_only_array(const files::ArrayInfo& array) {
  fmt::print("  shape  {}\n", files::shape_text(array.shape));
  fmt::print("  type   {} {}\n", type_text(array.element), printable(array.element.numpy_descr));
  fmt::print("  order  {}\n",
             array.column_major ? "column-major (F): first axis fastest" : "row-major (C): last axis fastest");
  fmt::print("  data   {} bytes\n", array.bytes());
}

std::string remarks(const files::ArrayInfo& array, const std::string& writer) {
  std::string text = array.column_major ? "  column-major" : "";
  text += array.layout.empty() ? "" : "  " + array.layout;
  if (!writer.empty() && array.shape.size() > 1 && array.immovable.empty()) {
    text += fmt::format("  in {}: {}", writer, files::shape_text(reversed_shape(array)));
    const auto axes = files::recorded_axes(array);
    text += axes ? fmt::format(" {}", axes->reversed().to_string()) : "";
  }
  return text + (array.immovable.empty() ? "" : "  cannot be rearranged: it " + printable(array.immovable));
}

void print_table(const files::Contents& contents) {
  // One very long cell does not widen every row.
  constexpr std::size_t widest = 60;
  std::vector<std::array<std::string, 3>> rows;
  std::array<std::size_t, 3> widths{};
  for (const files::ArrayInfo& array : contents.arrays) {
    rows.push_back({printable(array.name), files::shape_text(array.shape), type_text(array.element)});
    for (std::size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(rows.back()[i].size(), widest));
    }
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const files::ArrayInfo& array = contents.arrays[i];
    fmt::print("  {:{}}  {:{}}  {:{}}  {:>8}{}\n", rows[i][0], widths[0], rows[i][1], widths[1], rows[i][2], widths[2],
               size_text(array.bytes()), remarks(array, contents.column_major_writer));
  }
}

void print_text(const files::InputFile& file, const files::FileFormat& format, const files::Contents& contents) {
  const std::string version =
      contents.format_version.empty() ? "" : fmt::format(" {}", printable(contents.format_version));
  fmt::print("{}: {}{}, {}", printable(file.path()), format.name, version, size_text(file.size()));
  if (contents.arrays.size() == 1 && contents.arrays.front().name.empty()) {
    fmt::print("\n");
    print_only_array(contents.arrays.front());
  } else {
    fmt::print(", {} {}\n", contents.arrays.size(), contents.arrays.size() == 1 ? "array" : "arrays");
    print_table(contents);
  }
  for (const std::string& extra : contents.native_extras) {
    fmt::print("  also holds {}\n", printable(extra));
  }
  if (!contents.column_major_writer.empty()) {
    fmt::print(
        "{} wrote this file and sees each shape reversed, so its WHCN is NCHW here. --from names the first shape.\n",
        contents.column_major_writer);
  }
  for (const std::string& warning : warnings_of(contents)) {
    print_message("warning: " + printable(warning));
  }
}

}  // namespace

void run_inspect(const InspectArguments& arguments) {
  const files::InputFile file(arguments.file);
  const files::FileFormat& format = files::input_format(file, arguments.reading);
  const auto reader = format.open(file, arguments.reading);
  (arguments.json ? print_json : print_text)(file, format, reader->contents());
}

}  // namespace restride::cli
