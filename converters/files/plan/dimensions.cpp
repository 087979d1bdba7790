#include "files/plan/dimensions.hpp"

#include <algorithm>
#include <unordered_map>

#include "files/io/system.hpp"
#include "files/plan/recast.hpp"

namespace restride::files {
namespace {

/// `'rain' (time, lat, lon)`.
std::string described(const ArrayInfo& array) {
  std::string text;
  for (const std::string& name : array.dimensions) {
    text.append(text.empty() ? "" : ", ").append(printable(name));
  }
  return in_quotes(array.name) + " (" + text + ")";
}

/// Whether the rule reverses the whole of the input's `axis`.
bool flips_axis(const Rule* rule, std::size_t axis) {
  return rule != nullptr && std::ranges::all_of(rule->from.groups()[axis], [&](char letter) {
           return rule->to.letters().contains(letter) && rule->from.flips(letter) != rule->to.flips(letter);
         });
}

bool keeps_axes_whole(const Pattern& pattern) { return pattern.letters().letters().size() == pattern.rank(); }

/// `record` with the marked axes running the other way.
std::string with_flips(const std::string& record, const std::vector<bool>& marked) {
  const Pattern pattern(record);
  std::string text;
  for (std::size_t axis = 0; axis < pattern.rank(); ++axis) {
    text += '(';
    for (const char letter : pattern.groups()[axis]) {
      text.append(pattern.flips(letter) != marked[axis] ? "-" : "").push_back(letter);
    }
    text += ')';
  }
  return Pattern(text).to_string();
}

/// The input's axis that is `axis` of the output's shape, or -1. The input is row-major.
int origin_of(const ArrayPlan& plan, std::size_t axis) {
  return (*plan.permutation)[plan.output.column_major ? plan.permutation->size() - 1 - axis : axis];
}

}  // namespace

void check_same_dimensions(const Contents& contents, std::span<const std::size_t> arrays, const std::string& subject,
                           const std::string& way_out) {
  const ArrayInfo* first = nullptr;
  for (const std::size_t index : contents.shares_dimensions ? arrays : arrays.first(0)) {
    const ArrayInfo& array = contents.arrays[index];
    if (array.dimensions.empty() || !array.layout.empty()) {
      continue;
    }
    first = first == nullptr ? &array : first;
    // Groups may each have their own dimension of one name.
    if (!std::ranges::equal(array.dimensions, first->dimensions, {}, name_of, name_of)) {
      throw Error(ErrorCode::mismatch, subject + " fits arrays whose dimensions differ, " + described(*first) +
                                           " and " + described(array) + ", and axes are never guessed; " + way_out);
    }
  }
}

void name_dimensions(ArrayPlan& plan) {
  if (plan.input.dimensions.empty() || !plan.converted) {
    return;
  }
  plan.output.dimensions.clear();
  for (std::size_t axis = 0; plan.permutation && axis < plan.permutation->size(); ++axis) {
    const int origin = origin_of(plan, axis);
    plan.output.dimensions.push_back(origin < 0 ? "" : plan.input.dimensions[origin]);
  }
}

FlippedDimensions::FlippedDimensions(const Contents& contents, std::span<const Pick> picks) {
  for (std::size_t i = 0; contents.shares_dimensions && i < picks.size(); ++i) {
    const std::vector<std::string>& dimensions = contents.arrays[i].dimensions;
    for (std::size_t axis = 0; axis < dimensions.size(); ++axis) {
      if (!dimensions[axis].empty() && flips_axis(picks[i].rule, axis)) {
        names_.insert(dimensions[axis]);
      }
    }
  }
  // An array on a dimension that can grow may stop short of its end.
  std::unordered_map<std::string, std::pair<const ArrayInfo*, std::int64_t>> lengths;
  for (const ArrayInfo& array : contents.arrays) {
    for (std::size_t axis = 0; axis < array.dimensions.size(); ++axis) {
      const std::string& name = array.dimensions[axis];
      if (!names_.contains(name) || array.shape[axis] == 0) {
        continue;
      }
      if (const auto [other, length] = lengths.try_emplace(name, &array, array.shape[axis]).first->second;
          length != array.shape[axis]) {
        throw Error(ErrorCode::mismatch, "the dimension " + in_quotes(name) + " cannot be flipped, as " +
                                             in_quotes(other->name) + " is written to its length " +
                                             std::to_string(length) + " and " + in_quotes(array.name) + " to " +
                                             std::to_string(array.shape[axis]) + "; write both to the end first");
      }
    }
  }
}

bool FlippedDimensions::follow(Relayout& relayout, const Rule* rule) const {
  ArrayPlan& plan = relayout.plan;
  const ArrayInfo& input = plan.input;
  std::vector<bool> flipped(input.dimensions.size());
  std::vector<bool> added(flipped.size());
  for (std::size_t axis = 0; axis < flipped.size(); ++axis) {
    flipped[axis] = names_.contains(input.dimensions[axis]) || flips_axis(rule, axis);
    added[axis] = flipped[axis] && !flips_axis(rule, axis);
  }
  if (names_.empty() || std::ranges::count(flipped, true) == 0) {
    return false;
  }
  if (rule != nullptr && keeps_axes_whole(rule->from) && keeps_axes_whole(rule->to)) {
    plan.permutation.emplace();
    for (const char letter : rule->to.letters().letters()) {
      plan.permutation->push_back(rule->from.letters().find(letter));
    }
  }
  plan.converted = plan.flips_dimension = true;
  const auto missing = std::ranges::find(added, true);
  if (missing == added.end()) {
    return true;
  }
  const bool is_padded = (plan.recast && (plan.recast->padding || plan.recast->shape != input.shape)) ||
                         plan.output.layout.find('[') != std::string::npos;
  if (!input.immovable.empty() || !plan.permutation || is_padded) {
    throw Error(ErrorCode::unsupported,
                in_quotes(input.name) + " must be flipped with its dimension " +
                    in_quotes(input.dimensions[missing - added.begin()]) + ", and cannot be, as it " +
                    (input.immovable.empty()
                         ? "is also split, merged or padded; flip it in its own rule, or in a call of its own"
                         : input.immovable + "; leave that dimension as it is"));
  }
  relayout.move = input.bytes() == 0 ? Move() : Move(input.shape, *plan.permutation, flipped);
  if (!plan.output.layout.empty()) {
    std::vector<bool> marked;
    for (std::size_t axis = 0; axis < plan.permutation->size(); ++axis) {
      marked.push_back(origin_of(plan, axis) >= 0 && added[origin_of(plan, axis)]);
    }
    relayout.output_axes = plan.output.layout = with_flips(plan.output.layout, marked);
  }
  return true;
}

}  // namespace restride::files
