#include "files/plan/dimensions.hpp"

#include <algorithm>
#include <map>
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

/// A record whose axis i is `origins[i]` of `record`.
std::string rearranged(const std::string& record, const std::vector<Origin>& origins) {
  const Pattern pattern(record);
  std::string text;
  for (const auto& [axis, flipped] : origins) {
    text += '(';
    for (const char letter : pattern.groups()[axis]) {
      text.append(pattern.flips(letter) != flipped ? "-" : "").push_back(letter);
    }
    text += ')';
  }
  return Pattern(text).to_string();
}

/// From an axis of the shape to the stored axis, or the reverse. -1 stays.
int other_order(const ArrayInfo& array, int axis) {
  return array.column_major && axis >= 0 ? static_cast<int>(array.shape.size()) - 1 - axis : axis;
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

void trace_axes(ArrayPlan& plan, const Rule* rule) {
  if (rule != nullptr && keeps_axes_whole(rule->from) && keeps_axes_whole(rule->to)) {
    plan.origins.emplace();
    for (const char letter : rule->to.letters().letters()) {
      const int axis = rule->from.letters().find(letter);
      plan.origins->push_back({axis, axis >= 0 && flips_axis(rule, axis)});
    }
  } else if (plan.permutation) {
    plan.origins.emplace();
    for (int axis = 0; axis < std::ssize(*plan.permutation); ++axis) {
      plan.origins->push_back({other_order(plan.input, (*plan.permutation)[other_order(plan.output, axis)])});
    }
  }
}

void name_dimensions(ArrayPlan& plan, const std::string& letters) {
  std::vector<std::string> names(plan.output.shape.size());
  for (std::size_t axis = 0; plan.origins && !plan.input.dimensions.empty() && axis < names.size(); ++axis) {
    const int origin = (*plan.origins)[axis].axis;
    names[axis] = origin < 0 ? "" : plan.input.dimensions[origin];
  }
  for (std::size_t axis = 0; letters.size() == names.size() && axis < names.size(); ++axis) {
    if (const std::string name(1, static_cast<char>(letters[axis] - 'A' + 'a'));
        is_nameless(names[axis]) && std::ranges::count(names, name) == 0) {
      names[axis] = name;
    }
  }
  plan.output.dimensions = std::ranges::all_of(names, &std::string::empty) ? std::vector<std::string>() : names;
}

std::string permuted_record(const std::string& record, const ArrayPlan& plan) {
  return record.empty() || record.find('[') != std::string::npos ? "" : rearranged(record, *plan.origins);
}

void check_shared_dimensions(const Contents& contents, std::span<const ArrayPlan> plans) {
  std::unordered_map<std::string, int> users;
  for (const ArrayInfo& array : contents.arrays) {
    for (const std::string& name : array.dimensions) {
      users[name] += name.empty() ? 0 : 1;
    }
  }
  for (const ArrayPlan& plan : plans) {
    const ArrayInfo& input = plan.input;
    // What is assembled keeps only the dimensions that are still true of it.
    for (int axis = 0; !plan.assembly && axis < std::ssize(input.dimensions); ++axis) {
      const std::vector<Origin> origins = plan.origins.value_or(std::vector<Origin>());
      const auto place = std::ranges::find(origins, axis, &Origin::axis) - origins.begin();
      const bool is_kept = place < std::ssize(origins) && plan.output.shape[place] == input.shape[axis];
      if (!is_kept && users[input.dimensions[axis]] > 1) {
        throw Error(ErrorCode::unsupported, in_quotes(input.name) + " shares the dimension " +
                                                in_quotes(input.dimensions[axis]) +
                                                " with other arrays, so its axes can be moved and flipped, but not "
                                                "dropped, split, merged or padded; write another format, such as .npz");
      }
      if (is_kept && !fits_by_rank(input) && axis + 1 == std::ssize(input.shape) && place + 1 != std::ssize(origins)) {
        throw Error(ErrorCode::unsupported, in_quotes(input.name) +
                                                " holds the corners of cells or the characters of strings along its "
                                                "last axis, which readers need to stay last");
      }
    }
  }
}

std::string path_for(std::string_view name) {
  std::string path;
  while (!name.empty()) {
    const std::string_view part = name.substr(0, name.find('/'));
    if (!part.empty() && part != ".") {
      path.append(path.empty() ? "" : "/").append(part);
    }
    name.remove_prefix(std::min(name.size(), part.size() + 1));
  }
  return path;
}

std::vector<std::vector<std::string>> settled_dimensions(std::span<const ArrayPlan> plans,
                                                         std::vector<std::string>& warnings) {
  std::vector<std::vector<std::string>> all(plans.size());
  std::map<std::pair<std::string, std::int64_t>, std::string> settled;
  std::unordered_map<std::string, int> taken;
  std::vector<std::string> renamed;
  const auto settle = [&](const ArrayInfo& array, std::vector<std::string>& names) {
    const std::string path = path_for(array.name);
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
      std::string wanted = array.dimensions.empty() ? "" : array.dimensions[axis];
      const bool is_given = !name_of(wanted).empty();
      if (!is_given || !path.starts_with(group_of(wanted))) {
        wanted = group_of(path) + (is_given ? name_of(wanted) : "dim_" + std::to_string(axis));
      }
      const auto [entry, is_new] = settled.try_emplace({wanted, array.shape[axis]}, wanted);
      while (is_new && !taken.try_emplace(entry->second, 1).second) {
        entry->second = wanted + "_" + std::to_string(++taken[wanted]);
      }
      if (is_new && is_given && entry->second != wanted && array.layout.empty()) {
        renamed.push_back(entry->second);
      }
      names.push_back(entry->second);
    }
  };
  // A coordinate has the first claim to its name.
  for (const bool coordinates : {true, false}) {
    for (std::size_t i = 0; i < plans.size(); ++i) {
      if ((plans[i].output.role == Role::coordinate) == coordinates) {
        settle(plans[i].output, all[i]);
      }
    }
  }
  if (!renamed.empty()) {
    warnings.push_back("dimensions of one name differ in length, so some become " + names_text(renamed));
  }
  return all;
}

FlippedDimensions::FlippedDimensions(const Contents& contents, std::span<const Pick> picks, const DimensionOrder& order,
                                     bool will_share) {
  for (std::size_t i = 0; i < picks.size(); ++i) {
    const ArrayInfo& array = contents.arrays[i];
    const bool rule_counts = contents.shares_dimensions || (will_share && array.layout.empty());
    for (std::size_t axis = 0; axis < array.dimensions.size(); ++axis) {
      if (!array.dimensions[axis].empty() &&
          (order.flips(array, axis) || (rule_counts && flips_axis(picks[i].rule, axis)))) {
        names_.insert(array.dimensions[axis]);
      }
    }
  }
  for (std::size_t known = 0; known < names_.size();) {
    known = names_.size();
    for (const Scale& scale : contents.scales) {
      if (!names_.contains(scale.dimension) && !names_.contains(scale.name)) {
        continue;
      }
      if (!scale.fits) {
        throw Error(ErrorCode::mismatch, "the dimension " + in_quotes(scale.dimension) +
                                             " cannot be flipped, as its scale " + in_quotes(scale.name) +
                                             " is no list of the same length; leave it as it is");
      }
      names_.insert({scale.dimension, scale.name});
    }
  }
  std::unordered_map<std::string, std::pair<const ArrayInfo*, std::int64_t>> lengths;
  for (const ArrayInfo& array : contents.arrays) {
    for (std::size_t axis = 0; axis < array.dimensions.size(); ++axis) {
      const std::string& name = array.dimensions[axis];
      if (!contents.shares_dimensions || !names_.contains(name) || array.shape[axis] == 0) {
        continue;
      }
      if (const auto [other, length] = lengths.try_emplace(name, &array, array.shape[axis]).first->second;
          length != array.shape[axis]) {
        throw Error(ErrorCode::mismatch, "the dimension " + in_quotes(name) + " cannot be flipped, as " +
                                             in_quotes(other->name) + " has the length " + std::to_string(length) +
                                             " and " + in_quotes(array.name) + " has " +
                                             std::to_string(array.shape[axis]) + "; leave it as it is");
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
  if (plan.origins) {
    plan.permutation.emplace(plan.origins->size());
    for (int axis = 0; axis < std::ssize(*plan.origins); ++axis) {
      Origin& origin = (*plan.origins)[axis];
      origin.flipped = origin.axis >= 0 && flipped[origin.axis];
      (*plan.permutation)[other_order(plan.output, axis)] = other_order(input, origin.axis);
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
  if (input.column_major) {
    std::reverse(flipped.begin(), flipped.end());
  }
  relayout.move = input.bytes() == 0 ? Move() : Move(input.stored_shape(), *plan.permutation, flipped);
  if (!plan.output.layout.empty()) {
    std::vector<Origin> marked;
    for (const Origin& origin : *plan.origins) {
      marked.push_back({static_cast<int>(marked.size()), origin.axis >= 0 && added[origin.axis]});
    }
    relayout.output_axes = plan.output.layout = rearranged(plan.output.layout, marked);
  }
  return true;
}

}  // namespace restride::files
