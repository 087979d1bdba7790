#include "cudnn/ops/convolution/problem.hpp"

#include <algorithm>
#include <array>

#include "cudnn/describe/roles.hpp"
#include "cudnn/graph/run.hpp"
#include "cudnn/ops/pointwise.hpp"
#include "restride/cudnn/handle.hpp"

namespace restride::cudnn {
namespace {

/// Where the bare sums go: into the result, unless that is the addend's memory or has too narrow a type.
TensorView place_for_sums(const Convolution& convolution, Session& session, Handed operands) {
  const TensorView& result = operands[Convolution::result];
  const bool in_place = convolution.has_addend() && operands[Convolution::addend].data() == result.data();
  const DType bare = convolution.bare_type(result.dtype());
  return in_place || bare != result.dtype() ? session.temporary(result.layout(), bare) : result;
}

void launch(const GraphPlan& plan, bool fused, const Convolution& convolution, Session& session, Handed operands) {
  const TensorView sums = fused ? operands[Convolution::result] : place_for_sums(convolution, session, operands);
  const auto alpha = static_cast<float>(convolution.options.alpha);
  const auto beta = static_cast<float>(convolution.options.beta);
  std::array<const void*, Convolution::beta_slot + 1> slots{};
  std::ranges::transform(operands, slots.begin(), &TensorView::data);
  slots[Convolution::result] = sums.data();
  slots[Convolution::alpha_slot] = &alpha;
  slots[Convolution::beta_slot] = &beta;
  plan.run(session, slots);
  if (!fused) {
    apply_epilogue(convolution, session, sums, operands, convolution.options.bias.has_value());
  }
}

void convolve_depthwise(const Convolution& convolution, Session& session, Handed operands) {
  using Result = cuda::Depthwise::Result;
  const ConvolutionOptions& options = convolution.options;
  const TensorView sums = place_for_sums(convolution, session, operands);
  const auto at = [&](std::size_t place) -> const TensorView& {
    return place == Convolution::result ? sums : operands[place];
  };
  const TensorView& y = at(convolution.y());
  const bool adds_bias = options.bias && options.alpha == 1;
  session.queue(cuda::Depthwise{
      std::array{Result::y, Result::x, Result::filter}.at(static_cast<std::size_t>(convolution.direction)),
      at(convolution.x()), at(convolution.filter()), y, convolution.window.undilated(y.layout()),
      operands.route->forms[convolution.y()].order != channels_first(y.layout().axes()), convolution.reverses,
      adds_bias ? operands.back().data() : nullptr, options.workspace_limit});
  apply_epilogue(convolution, session, sums, operands, options.bias && !adds_bias);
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
  const EngineRules rules{
      .tensor_cores = convolution.operand_type != float32 || options.tf32,
      .nondeterministic = !options.deterministic,
      .narrow_sums = convolution.sum_type == float16 || (convolution.operand_type.size() == 2 && !options.accumulate),
      .optional = fused && convolution.operand_type != int8 && !timed,
      .workspace_limit = options.workspace_limit,
      .banned = banned_engine(convolution.direction, convolution.window.space.rank(), library_info().loaded_version)};
  Variant made{[&convolution, operands, fused] { return build_graph(convolution, operands, fused); }, rules};
  if (fused) {
    // Each plan may cost a compilation.
    made.worth_timing = convolution.has_epilogue() || operands[Convolution::result].dtype() == int32 ? 3 : 0;
  }
  return made;
}

}  // namespace

std::int64_t banned_engine(Direction direction, int spatial_axes, int version) {
  const bool is_wrong =
      direction == Direction::data_gradient || (direction == Direction::forward && version >= 90800 && version < 91500);
  return spatial_axes == 3 && is_wrong ? 23 : -1;
}

Key Convolution::key() const {
  return Key("convolution", direction, window.stride, window.before, window.after, window.dilation, reverses, sum_type,
             options.groups, options.alpha == 1, has_addend(), options.beta == 1, options.activation.kind,
             formula_of(options.activation).coefficient, options.accumulate.has_value(), options.tf32,
             options.deterministic, options.workspace_limit);
}

void convolve(const Convolution& convolution, Session& session, Handed operands) {
  if (operands.route->kernel == depthwise_kernel) {
    convolve_depthwise(convolution, session, operands);
    return;
  }
  if (operands.route->kernel == no_kernel) {
    const TensorView sums = place_for_sums(convolution, session, operands);
    session.clear(sums);
    apply_epilogue(convolution, session, sums, operands, convolution.options.bias.has_value());
    return;
  }
  Key key = convolution.key();
  key.add(operands.route->name);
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
