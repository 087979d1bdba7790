// The first line is a rule or a layout record. Each byte after it is the extent of a letter that has no size.
#include "files/model/layout_record.hpp"
#include "files/plan/relayout.hpp"
#include "fuzz/checks.hpp"
#include "fuzz/targets.hpp"

namespace restride::fuzz {
namespace {

using files::ArrayInfo;
using files::Rule;
using Sizes = std::map<char, std::int64_t>;

std::string rule_text(const Pattern& from, const Pattern& to, const Sizes& sizes) {
  std::string text = from.to_string() + "->" + to.to_string();
  char separator = ':';
  for (const auto& [letter, size] : sizes) {
    if (from.letters().contains(letter)) {
      text += std::string{separator, letter, '='} + std::to_string(size);
      separator = ',';
    }
  }
  return text;
}

/// An array that fits the left side of `rule`. Completes `sizes`.
ArrayInfo fitting_array(const Rule& rule, std::string_view extents, Sizes& sizes) {
  ArrayInfo array{.name = "x", .element = files::element_of(DType("uint16")), .shape = {}};
  array.column_major = extents.size() % 2 == 1;
  for (const std::string& group : rule.from.groups()) {
    files::Extents parts;
    for (const char letter : group) {
      const auto position = static_cast<std::size_t>(rule.from.letters().find(letter));
      const std::int64_t extent = position < extents.size() ? static_cast<unsigned char>(extents[position]) : 2;
      parts.push_back(sizes.emplace(letter, extent).first->second);
    }
    array.shape.push_back(files::checked_bytes(1, parts));
  }
  static_cast<void>(array.bytes());  // As a reader does, it refuses an array that is too large.
  return array;
}

void check_application(const Rule& rule, std::string_view extents) {
  Sizes sizes = rule.sizes;
  const auto result = unless_refused([&] { return files::plan_rule(fitting_array(rule, extents, sizes), rule); });
  if (!result) {
    return;
  }
  const ArrayInfo& input = result->plan.input;
  const ArrayInfo& output = result->plan.output;
  require(output.bytes() == input.bytes(), "a rule keeps the number of elements");
  require(files::decode_layout(files::encode_layout(output.layout), output) == output.layout,
          "the record of a rule's result can be read back");
  if (input.bytes() > 0) {
    require(files::product(result->move.source_shape()) == files::product(input.shape), "every element is moved");
    for (const char letter : rule.to.letters().letters()) {
      sizes.emplace(letter, 1);
    }
    const Rule inverse(rule_text(rule.to, rule.from, sizes));
    require(files::plan_rule(output, inverse).plan.output.shape == input.shape, "the inverse rule restores the shape");
  }
}

void check_record(std::string_view record, std::size_t rank) {
  ArrayInfo array;
  array.shape = files::Extents(rank, 1);
  if (const auto layout = unless_refused([&] { return files::decode_layout(record, array); })) {
    require(Pattern(*layout).rank() == rank, "a record has the rank of its array");
    require(files::decode_layout(files::encode_layout(*layout), array) == *layout, "a record parses back");
  }
}

}  // namespace

void rule_target(std::string_view input) {
  const std::string_view text = take_line(input);
  check_record(text, input.size());
  if (const auto rule = unless_refused([&] { return Rule(text); })) {
    const Rule again(rule->glob + "=" + rule_text(rule->from, rule->to, rule->sizes));
    require(again.glob == rule->glob && again.from == rule->from && again.to == rule->to && again.sizes == rule->sizes,
            "a rule parses back from its parts");
    const ArrayInfo namesake{.name = rule->glob, .element = {}, .shape = {}};
    require(files::Names({&namesake, 1}).matching(rule->glob).size() == 1, "a glob matches itself");
    check_application(*rule, input);
  }
}

}  // namespace restride::fuzz
