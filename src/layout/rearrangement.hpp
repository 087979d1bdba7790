#pragma once

#include <optional>
#include <vector>

#include "layout/pattern.hpp"

namespace restride {

/// A rule in words, fitted to a shape: split the axes into parts, permute those, and merge them.
class RESTRIDE_API Rearrangement {
 public:
  using List = std::vector<std::int64_t>;

  /// An error quotes the pattern and the shape.
  Rearrangement(std::string_view pattern, const AxisRule::NamedSizes& sizes, std::span<const std::int64_t> shape);

  /// The extents of the parts, in the order of the source.
  [[nodiscard]] const List& parts() const noexcept { return parts_; }
  /// The places of the parts, in the order of the result.
  [[nodiscard]] List order() const;
  [[nodiscard]] List shape() const;
  /// The one that leads back.
  [[nodiscard]] Rearrangement inverse() const;

  /// The strides of the parts of a source with these strides.
  [[nodiscard]] List part_strides(std::span<const std::int64_t> strides) const;
  /// The result's strides as a view of such a source. Empty if it takes a copy.
  [[nodiscard]] std::optional<List> view_strides(std::span<const std::int64_t> strides) const;

 private:
  Rearrangement() = default;

  List parts_;
  /// For each axis, the places of its parts. Those of the source count upwards.
  std::vector<List> source_, result_;
};

}  // namespace restride
