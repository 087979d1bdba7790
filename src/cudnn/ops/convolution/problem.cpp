#include "cudnn/ops/convolution/problem.hpp"

#include <algorithm>
#include <array>

#include "cudnn/graph/run.hpp"
#include "cudnn/ops/activation.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

void launch(const GraphPlan& plan, bool fused, const Convolution& convolution, Session& session, Handed operands) {
  const TensorView& result = operands[Convolution::result];
  const bool in_place = convolution.has_addend() && operands[Convolution::addend].data() == result.data();
  const DType bare = convolution.bare_type(result.dtype());
  const bool apart = !fused && (in_place || bare != result.dtype());
  const TensorView sums = apart ? session.temporary(result.layout(), bare) : result;
  const auto alpha = static_cast<float>(convolution.options.alpha);
  const auto beta = static_cast<float>(convolution.options.beta);
  std::array<const void*, Convolution::beta_slot + 1> slots{};
  std::ranges::transform(operands, slots.begin(), &TensorView::data);
  slots[Convolution::result] = sums.data();
  slots[Convolution::alpha_slot] = &alpha;
  slots[Convolution::beta_slot] = &beta;
  plan.run(session, slots);
  if (fused) {
    return;
  }
  try {
    apply_epilogue(convolution, session, sums, operands);
  } catch (const Error& error) {
    // The addend may be overwritten by now, so another route cannot start afresh.
    throw Error(in_place && error.code() == ErrorCode::unsupported ? ErrorCode::device : error.code(), error.what());
  }
}

/// Whether each of the graphs to try is fused.
std::span<const bool> fusions(const Convolution& convolution, DType result) {
  static constexpr std::array<bool, 3> both{true, false, true};
  const std::span<const bool> all(both);
  // The engines for a lone convolution are those of the descriptor API, which writes garbage as int32 and reports
  // success. A graph that ends in an identity keeps them out.
  if (result == int32) {
    return all.first(1);
  }
  if (convolution.has_epilogue() && convolution.operand_type != float64) {
    return all.first(2);
  }
  return all.subspan(1, convolution.operand_type == int8 ? 2 : 1);
}

Variant variant(const Convolution& convolution, Handed operands, bool fused, bool timed) {
  const ConvolutionOptions& options = convolution.options;
  // Unfused int8 sums go through memory as float32, which makes their fusion worth a compilation.
  const EngineRules rules{.tensor_cores = convolution.operand_type != float32 || options.tf32,
                          .nondeterministic = !options.deterministic,
                          .narrow_sums = convolution.sum_type == float16,
                          .optional = fused && convolution.operand_type != int8 && !timed,
                          .workspace_limit = options.workspace_limit};
  Variant made{[&convolution, operands, fused] { return build_graph(convolution, operands, fused); }, rules};
  if (fused) {
    // Each plan may cost a compilation.
    made.worth_timing = convolution.has_epilogue() || operands[Convolution::result].dtype() == int32 ? 3 : 0;
  }
  return made;
}

}  // namespace

Key Convolution::key() const {
  return Key("convolution", direction, window.stride, window.before, window.after, window.dilation, reverses, sum_type,
             options.groups, options.alpha == 1, has_addend(), options.beta == 1, options.activation.kind,
             coefficient_of(options.activation), options.tf32, options.deterministic, options.workspace_limit);
}

void convolve(const Convolution& convolution, Session& session, Handed operands) {
  Key key = convolution.key();
  for (const TensorView& operand : operands) {
    key.add(operand);
  }
  const std::span<const bool> fused = fusions(convolution, operands[Convolution::result].dtype());
  const auto variants = [&](bool timed) {
    std::vector<Variant> list;
    for (const bool each : fused) {
      list.push_back(variant(convolution, operands, each, timed));
    }
    return list;
  };
  run_graph(session, key, variants, [&](const GraphPlan& plan, std::size_t chosen) {
    launch(plan, fused[chosen], convolution, session, operands);
  });
}

}  // namespace restride::cudnn
