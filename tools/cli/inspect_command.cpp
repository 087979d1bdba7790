#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/signals.hpp"
#include "cli/wording.hpp"

namespace restride::cli {
namespace {

using files::printable;
using Json = nlohmann::ordered_json;

Json value_of(const files::Attribute& attribute) {
  return std::visit(
      [&]<class Values>(const Values& values) {
        if constexpr (std::is_same_v<Values, std::monostate>) {
          return Json();
        } else {
          return attribute.is_scalar ? Json(values.front()) : Json(values);
        }
      },
      attribute.values);
}

Json object_of(const std::vector<files::Attribute>& attributes) {
  Json object = Json::object();
  for (const files::Attribute& attribute : attributes) {
    object[attribute.name] = value_of(attribute);
  }
  return object;
}

void print_attributes(const std::vector<files::Attribute>& attributes, std::string_view indent) {
  for (const files::Attribute& attribute : attributes) {
    const auto* numbers = std::get_if<std::vector<double>>(&attribute.values);
    // JSON has no NaN, which is the usual fill value.
    const std::string text = numbers != nullptr
                                 ? fmt::format("{}", fmt::join(*numbers, ", "))
                                 : value_of(attribute).dump(-1, ' ', false, Json::error_handler_t::replace);
    fmt::print("{}@{} = {}\n", indent, printable(attribute.name), printable(text));
  }
}

std::vector<std::int64_t> reversed_shape(const files::ArrayHeader& array) {
  return {array.shape.rbegin(), array.shape.rend()};
}

void print_json(const std::string& path, const files::FileHeader& contents) {
  Json arrays = Json::array();
  for (const files::ArrayHeader& array : contents.arrays) {
    Json entry({{"name", array.name},
                {"shape", array.shape},
                {"dtype", array.dtype},
                {"element_bytes", array.element_bytes},
                {"big_endian", array.big_endian},
                {"descr", array.descr},
                {"order", array.column_major ? "F" : "C"},
                {"bytes", array.bytes}});
    if (!array.layout.empty()) {
      entry["layout"] = array.layout;
    }
    if (!contents.writer.empty()) {
      entry["writer_shape"] = reversed_shape(array);
    }
    if (!array.dimensions.empty()) {
      entry["dimensions"] = array.dimensions;
    }
    for (const auto& [key, list] :
         {std::pair{"chunks", Json(array.chunks)}, {"shards", array.shards}, {"codecs", array.codecs}}) {
      if (!list.empty()) {
        entry[key] = list;
      }
    }
    if (!array.attributes.empty()) {
      entry["attributes"] = object_of(array.attributes);
    }
    if (!array.immovable.empty()) {
      entry["immovable"] = array.immovable;
    }
    arrays.push_back(std::move(entry));
  }
  Json report{
      {"file", path},     {"format", contents.format},    {"version", contents.version}, {"bytes", contents.bytes},
      {"arrays", arrays}, {"warnings", contents.warnings}};
  if (!contents.writer.empty()) {
    report["writer"] = contents.writer;
  }
  if (!contents.also_holds.empty()) {
    report["also_holds"] = contents.also_holds;
  }
  if (!contents.attributes.empty()) {
    report["attributes"] = object_of(contents.attributes);
  }
  // A file's name need not be UTF-8.
  fmt::print("{}\n", report.dump(2, ' ', true, Json::error_handler_t::replace));
}

void print_only_array(const files::ArrayHeader& array) {
  fmt::print("  shape  {}\n", files::shape_text(array.shape));
  fmt::print("  type   {} {}\n", files::type_text(array.dtype, array.big_endian), printable(array.descr));
  fmt::print("  order  {}\n",
             array.column_major ? "column-major (F): first axis fastest" : "row-major (C): last axis fastest");
  fmt::print("  data   {} bytes\n", array.bytes);
  const std::string names = printable(fmt::format("{}", fmt::join(array.dimensions, ", ")));
  for (const auto& [label, text] :
       {std::pair{"names", names},
        {"axes", array.layout},
        {"stored", storage_text(array)},
        {"note", array.immovable.empty() ? "" : "cannot be rearranged: it " + printable(array.immovable)}}) {
    if (!text.empty()) {
      fmt::print("  {:7}{}\n", label, text);
    }
  }
  print_attributes(array.attributes, "  ");
}

std::string remarks(const files::ArrayHeader& array, const std::string& writer) {
  std::string text = array.column_major ? "  column-major" : "";
  text += array.dimensions.empty() ? "" : printable(fmt::format("  ({})", fmt::join(array.dimensions, ", ")));
  text += array.layout.empty() ? "" : "  " + array.layout;
  text += storage_text(array).empty() ? "" : "  " + storage_text(array);
  if (!writer.empty() && array.shape.size() > 1 && array.immovable.empty()) {
    text += fmt::format("  in {}: {}", writer, files::shape_text(reversed_shape(array)));
    const bool is_plain = !array.layout.empty() && array.layout.find_first_of("-([") == std::string::npos;
    text += is_plain ? fmt::format(" {}", Axes(array.layout).reversed().to_string()) : "";
  }
  return text + (array.immovable.empty() ? "" : "  cannot be rearranged: it " + printable(array.immovable));
}

void print_table(const files::FileHeader& contents) {
  // One very long cell does not widen every row.
  constexpr std::size_t widest = 60;
  std::vector<std::array<std::string, 3>> rows;
  std::array<std::size_t, 3> widths{};
  for (const files::ArrayHeader& array : contents.arrays) {
    rows.push_back(
        {printable(array.name), files::shape_text(array.shape), files::type_text(array.dtype, array.big_endian)});
    for (std::size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(rows.back()[i].size(), widest));
    }
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const files::ArrayHeader& array = contents.arrays[i];
    fmt::print("  {:{}}  {:{}}  {:{}}  {:>8}{}\n", rows[i][0], widths[0], rows[i][1], widths[1], rows[i][2], widths[2],
               size_text(array.bytes), remarks(array, contents.writer));
    print_attributes(array.attributes, "    ");
  }
}

void print_text(const std::string& path, const files::FileHeader& contents) {
  const std::string version = contents.version.empty() ? "" : fmt::format(" {}", printable(contents.version));
  fmt::print("{}: {}{}, {}", printable(path), contents.format, version, size_text(contents.bytes));
  if (contents.arrays.size() == 1 && contents.arrays.front().name.empty()) {
    fmt::print("\n");
    print_only_array(contents.arrays.front());
  } else {
    fmt::print(", {} {}\n", contents.arrays.size(), contents.arrays.size() == 1 ? "array" : "arrays");
    print_table(contents);
  }
  print_attributes(contents.attributes, "  ");
  for (const std::string& extra : contents.also_holds) {
    fmt::print("  also holds {}\n", printable(extra));
  }
  if (!contents.writer.empty()) {
    fmt::print(
        "{} wrote this file and sees each shape reversed, so its WHCN is NCHW here. --from names the first shape.\n",
        contents.writer);
  }
  for (const std::string& warning : contents.warnings) {
    print_message("warning: " + printable(warning));
  }
}

}  // namespace

void run_inspect(const InspectArguments& arguments) {
  install_signal_handlers();
  note_input(arguments.file);
  (arguments.json ? print_json : print_text)(arguments.file, files::inspect(arguments.file, arguments.options));
}

}  // namespace restride::cli
