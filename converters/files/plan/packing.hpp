#pragma once

#include <cmath>
#include <limits>

#include "files/model/attributes.hpp"
#include "files/plan/relayout.hpp"
#include "restride/tensor_view.hpp"

// The CF conventions' packing: a value is `stored * scale_factor + add_offset`, unless `stored` marks it as missing.
namespace restride::files {

struct Packing {
  struct Side {
    double scale = 1;
    double offset = 0;
  };

  /// The input's type, or its unsigned twin under `_Unsigned`.
  DType stored = DType::opaque(1);
  /// The stored values that mean "missing", as does NaN.
  std::vector<double> marks{};
  Side from{};
  Side to{};
  /// What the output stores for a missing value.
  double mark = std::numeric_limits<double>::quiet_NaN();
};

struct PackRequest {
  bool unpack = false;
  /// An integer type to pack into. When unpacking, the floating-point type of the result, if the user chose it.
  std::optional<DType> type{};

  [[nodiscard]] bool packs() const noexcept { return !unpack && type; }
  [[nodiscard]] bool is_empty() const noexcept { return !unpack && !type; }
};

[[nodiscard]] bool is_packed(const Attributes& attributes);
[[nodiscard]] bool is_marked_unsigned(const Attributes& attributes);

/// Adds the packing and its attributes to `relayout`, and returns whether the request concerns the array: if it is
/// packed and to be unpacked, or holds floating-point data to be packed. The latter still needs `set_range`.
bool plan_packing(Relayout& relayout, const Attributes& attributes, const PackRequest& request, bool named);

/// The least and greatest of the values that are not missing.
struct ValueRange {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void include(const TensorView& stored, const Packing& packing);
};

/// Chooses the scale and offset that spread `range` over the output's type. Throws if it is not finite.
void set_range(ArrayPlan& plan, const Attributes& attributes, ValueRange range);

/// Both have the same axes and extents.
void repack(const TensorView& stored, const TensorView& result, const Packing& packing, int threads = 1);

}  // namespace restride::files
