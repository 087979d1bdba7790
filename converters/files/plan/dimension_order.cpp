#include "files/plan/dimension_order.hpp"

#include <algorithm>
#include <set>

#include "files/io/system.hpp"
#include "files/model/layout_record.hpp"
#include "files/plan/recast.hpp"

namespace restride::files {
namespace {

/// Letters for a rule, of which C is the channels if the names tell.
std::string letters_for(const ArrayInfo& array) {
  if (const std::optional<Axes> axes = recorded_axes(array) ? recorded_axes(array) : named_axes(array)) {
    return axes->to_string();
  }
  std::string letters = letters_without_c(array.shape.size());
  for (std::size_t axis = 0; axis < letters.size(); ++axis) {
    if (has_name(array, axis, "c") || has_name(array, axis, "channel") || has_name(array, axis, "band")) {
      letters[axis] = 'C';
      break;
    }
  }
  return letters;
}

}  // namespace

bool has_name(const ArrayInfo& array, std::size_t axis, std::string_view name) {
  if (array.dimensions.empty() || name.empty()) {
    return false;
  }
  const std::string own = name_of(array.dimensions[axis]);
  const auto is_exact = [&](const std::string& other) { return name_of(other) == name; };
  return own == name || array.dimensions[axis] == name ||
         (name.size() == 1 && own.size() == 1 && detail::capital(own.front()) == detail::capital(name.front()) &&
          std::ranges::none_of(array.dimensions, is_exact));
}

std::string dimension_listing(const Contents& contents) {
  std::set<std::string> names;
  for (const ArrayInfo& array : contents.arrays) {
    std::ranges::transform(array.dimensions, std::inserter(names, names.end()), name_of);
  }
  names.erase("");
  return names.empty() ? "the file names no dimensions, so name them in " + option("source")
                       : "the file has the dimensions " + names_text(std::vector(names.begin(), names.end()));
}

bool DimensionOrder::is_list(std::string_view text) { return text.starts_with('-') || text.find(',') != text.npos; }

DimensionOrder::DimensionOrder(std::string_view text, std::string_view subject) {
  for (std::string_view rest = trimmed(text); !rest.empty();) {
    std::string_view name = trimmed(rest.substr(0, rest.find(',')));
    rest.remove_prefix(std::min(rest.find(','), rest.size() - 1) + 1);
    flipped_.push_back(name.starts_with('-'));
    name.remove_prefix(flipped_.back() ? 1 : 0);
    if (name.empty() || std::ranges::count(names_, name) > 0 || (flipped_.back() && subject == "source")) {
      throw Error(ErrorCode::invalid_argument,
                  option(subject, printable(text)) + ": name each dimension once, as in time,lat,lon");
    }
    names_.emplace_back(name);
  }
}

DimensionOrder DimensionOrder::of_letters(std::string_view text, const Contents& contents) {
  std::string letters(text);
  std::ranges::transform(letters, letters.begin(), detail::capital);
  DimensionOrder order;
  if (std::ranges::all_of(contents.arrays, &std::string::empty, &ArrayInfo::layout) &&
      std::ranges::any_of(contents.arrays, [&](const ArrayInfo& array) {
        const std::optional<Axes> axes = named_axes(array);
        return axes && std::ranges::is_permutation(axes->letters(), letters);
      })) {
    for (const char letter : text) {
      order.names_.emplace_back(1, letter);
    }
    order.flipped_.resize(text.size());
  }
  return order;
}

bool DimensionOrder::flips(const ArrayInfo& array, std::size_t axis) const {
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (flipped_[i] && has_name(array, axis, names_[i])) {
      return true;
    }
  }
  return false;
}

void DimensionOrder::check(const Contents& contents) const {
  for (const std::string& name : names_) {
    if (std::ranges::none_of(contents.arrays, [&](const ArrayInfo& array) {
          return std::ranges::any_of(array.dimensions, [&](const std::string& own) {
            return has_name(array, &own - array.dimensions.data(), name);
          });
        })) {
      throw Error(ErrorCode::mismatch, option("target") + " names the dimension " + in_quotes(name) +
                                           ", which no array has; " + dimension_listing(contents));
    }
  }
}

void DimensionOrder::name_axes(Contents& contents, const std::vector<std::string>& select) const {
  const std::vector<bool> selected = Names(contents.arrays).selected(select);
  bool is_used = false;
  for (std::size_t i = 0; i < selected.size(); ++i) {
    ArrayInfo& array = contents.arrays[i];
    if (!selected[i] || array.shape.size() != names_.size()) {
      continue;
    }
    array.dimensions.resize(names_.size());
    for (std::size_t axis = 0; axis < names_.size(); ++axis) {
      if (is_nameless(array.dimensions[axis])) {
        array.dimensions[axis] = names_[axis];
      } else if (!has_name(array, axis, names_[axis])) {
        throw Error(ErrorCode::mismatch, option("source") + " contradicts the file, in which " + in_quotes(array.name) +
                                             " has the dimensions " + names_text(array.dimensions) + "; leave it out");
      }
    }
    is_used = true;
  }
  if (!is_used) {
    throw Error(ErrorCode::mismatch, option("source") + " matches nothing: no array to convert has " +
                                         std::to_string(names_.size()) + " axes; " + Names(contents.arrays).listing());
  }
}

std::optional<Rule> DimensionOrder::rule_for(const ArrayInfo& array) const {
  std::vector<std::size_t> axes;
  for (const std::string& name : names_) {
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
      if (has_name(array, axis, name) && std::ranges::count(axes, axis) == 0) {
        axes.push_back(axis);
      }
    }
  }
  const bool is_subject = array.role == Role::data && array.immovable.empty() && !axes.empty() &&
                          axes.size() >= std::min<std::size_t>(names_.size(), 2);
  if (!is_subject && std::ranges::is_sorted(axes)) {
    return std::nullopt;
  }
  if (std::ssize(array.shape) > max_rank) {
    throw Error(ErrorCode::unsupported, in_quotes(array.name) + " has more than " + std::to_string(max_rank) +
                                            " axes to rearrange; name other arrays in " + option("select"));
  }
  std::vector<std::size_t> places = axes;
  std::ranges::sort(places);
  const std::string from = letters_for(array);
  std::string to = from;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    to[places[i]] = from[axes[i]];
  }
  return Rule(from + "->" + to);
}

}  // namespace restride::files
