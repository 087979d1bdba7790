#pragma once

#include <vector>

#include "cuda/layers/work.hpp"
#include "cuda/odometer.hpp"
#include "plan/element.hpp"

namespace restride::cuda {

/// One launch of a reduction. A block's threads are a grid of kept by folded lanes.
struct ReductionPass {
  /// What a thread reads at once: one element, or 16 bytes along a folded or a kept axis.
  enum class Read { element, folded_vector, kept_vector };

  const std::byte* source = nullptr;
  std::byte* destination = nullptr;
  std::int32_t* indices = nullptr;
  const std::int32_t* earlier_indices = nullptr;  ///< Those of the source's partial results, laid out as they are.
  element::Number source_type = element::Number::f32;
  element::Number destination_type = element::Number::f32;
  Read read = Read::element;
  Odometer<> kept{};  ///< These two count reads.
  Odometer<> folded{};
  Odometer<> places{};  ///< From an element's count along the folded axes to its index.
  Divisor kept_lanes{};
  Divisor folded_lanes{};
  bool folded_is_inner = false;
  Divisor parts{};  ///< Blocks that share their outputs. Each writes partial results, with the part fastest.
  Fold fold = Fold::sum;
  Term term = Term::plain;
  bool propagate_nan = true;
  bool takes_root = false;
  double alpha = 1;
  double beta = 0;
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = 0;
};

/// One pass, or two where there are too few outputs to fill a GPU.
std::vector<ReductionPass> plan_passes(const Reduction& reduction, const Scratch& scratch);

}  // namespace restride::cuda
