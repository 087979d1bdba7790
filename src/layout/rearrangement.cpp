#include "layout/rearrangement.hpp"

#include <algorithm>

#include "layout/message.hpp"

namespace restride {

Rearrangement::Rearrangement(std::string_view pattern, const AxisRule::NamedSizes& sizes,
                             std::span<const std::int64_t> shape) {
  const std::string subject = concat("rearrange: '", pattern, '\'');
  AxisRule rule;
  try {
    rule = AxisRule(pattern, sizes, shape.size());
  } catch (const Error& error) {
    fail(error.code(), subject, " on the shape ", shape, ": ", error.what());
  }
  const std::map<char, std::int64_t> extents = rule.extents_in(shape, subject);
  const std::string symbols = rule.from.symbols();
  for (const char symbol : symbols) {
    parts_.push_back(extents.at(symbol));
  }
  for (const auto& [side, places] : {std::pair(&rule.from, &source_), std::pair(&rule.to, &result_)}) {
    for (const std::string& group : side->groups()) {
      List& list = places->emplace_back();
      std::int64_t extent = 1;
      for (const char symbol : group) {
        list.push_back(static_cast<std::int64_t>(symbols.find(symbol)));
        if (__builtin_mul_overflow(extent, extents.at(symbol), &extent)) {
          fail(ErrorCode::overflow, subject, " on the shape ", shape, " gives an extent that does not fit in 64 bits");
        }
      }
    }
  }
}

Rearrangement::List Rearrangement::order() const {
  List places;
  for (const List& axis : result_) {
    places.insert(places.end(), axis.begin(), axis.end());
  }
  return places;
}

Rearrangement::List Rearrangement::shape() const {
  List extents(result_.size(), 1);
  for (std::size_t axis = 0; axis < result_.size(); ++axis) {
    for (const std::int64_t part : result_[axis]) {
      extents[axis] *= parts_[part];
    }
  }
  return extents;
}

Rearrangement Rearrangement::inverse() const {
  const List places = order();
  Rearrangement back;
  back.source_ = result_;
  back.result_ = source_;
  for (const std::int64_t part : places) {
    back.parts_.push_back(parts_[part]);
  }
  for (std::vector<List>* side : {&back.source_, &back.result_}) {
    for (List& axis : *side) {
      std::ranges::transform(axis, axis.begin(),
                             [&](std::int64_t part) { return std::ranges::find(places, part) - places.begin(); });
    }
  }
  return back;
}

Rearrangement::List Rearrangement::part_strides(std::span<const std::int64_t> strides) const {
  List of_parts(parts_.size());
  if (std::ranges::count(parts_, 0) > 0) {
    return of_parts;
  }
  for (std::size_t axis = 0; axis < source_.size(); ++axis) {
    std::int64_t inner = 1;
    for (auto part = source_[axis].rbegin(); part != source_[axis].rend(); inner *= parts_[*part++]) {
      of_parts[*part] = parts_[*part] > 1 ? strides[axis] * inner : 0;
    }
  }
  return of_parts;
}

std::optional<Rearrangement::List> Rearrangement::view_strides(std::span<const std::int64_t> strides) const {
  const List of_parts = part_strides(strides);
  List merged(result_.size());
  for (std::size_t axis = 0; axis < result_.size() && std::ranges::count(parts_, 0) == 0; ++axis) {
    std::int64_t inner = 1;
    for (auto part = result_[axis].rbegin(); part != result_[axis].rend(); inner *= parts_[*part++]) {
      if (inner == 1) {
        merged[axis] = of_parts[*part];
      } else if (parts_[*part] > 1 && of_parts[*part] != merged[axis] * inner) {
        return std::nullopt;
      }
    }
  }
  return merged;
}

}  // namespace restride
