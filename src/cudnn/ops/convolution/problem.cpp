#include "cudnn/ops/convolution/problem.hpp"

#include <limits>

#include "cudnn/describe/types.hpp"
#include "cudnn/graph/engines.hpp"
#include "cudnn/ops/activation.hpp"
#include "cudnn/ops/convolution/graph_builder.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

/// Fewer fused plans are timed, since each may cost a compilation.
constexpr std::size_t plans_to_time(bool fused) { return fused ? 3 : 10; }

struct Kernel {
  GraphPlan plan;
  bool fused;
};

void launch(const Kernel& kernel, const Convolution& convolution, Session& session, Handed operands) {
  const TensorView& result = operands[Convolution::result];
  const bool in_place = convolution.has_addend() && operands[Convolution::addend].data() == result.data();
  const DType bare = convolution.bare_type(result.dtype());
  const bool apart = !kernel.fused && (in_place || bare != result.dtype());
  const TensorView sums = apart ? session.temporary(result.layout(), bare) : result;
  std::vector<std::int64_t> ids;
  std::vector<void*> addresses;
  const auto bind = [&](std::int64_t id, const void* address) {
    ids.push_back(id);
    addresses.push_back(const_cast<void*>(address));
  };
  for (std::size_t i = 0; i < (kernel.fused ? operands.size() : Convolution::result + 1); ++i) {
    bind(static_cast<std::int64_t>(i) + 1, i == Convolution::result ? sums.data() : operands[i].data());
  }
  const auto alpha = static_cast<float>(convolution.options.alpha);
  const auto beta = static_cast<float>(convolution.options.beta);
  if (kernel.fused && convolution.options.alpha != 1) {
    bind(alpha_id, &alpha);
  }
  if (kernel.fused && convolution.has_addend() && convolution.options.beta != 1) {
    bind(beta_id, &beta);
  }
  kernel.plan.run(session, ids, addresses);
  if (kernel.fused) {
    return;
  }
  try {
    apply_epilogue(convolution, session, sums, operands);
  } catch (const Error& error) {
    // The addend may be overwritten by now, so another route cannot start afresh.
    throw Error(in_place && error.code() == ErrorCode::unsupported ? ErrorCode::device : error.code(), error.what());
  }
}

/// The first that cuDNN offers, or if `several` those worth timing. Fused ones lead.
std::vector<Kernel> find_kernels(const Convolution& convolution, const Session& session, Handed operands,
                                 bool several) {
  const ConvolutionOptions& options = convolution.options;
  const bool integer = convolution.operand_type == int8;
  std::vector<Kernel> kernels;
  std::string why_none;
  const auto add = [&](bool fused) {
    // Unfused int8 sums go through memory as float32, which makes their fusion worth a compilation.
    const EngineRules rules{.tensor_cores = convolution.operand_type != float32 || options.tf32,
                            .nondeterministic = !options.deterministic,
                            .narrow_sums = convolution.sum_type == float16,
                            .optional = fused && !integer && !several,
                            .workspace_limit = options.workspace_limit};
    for (const GraphPlan& plan : find_plans(session.handle(), build_graph(convolution, operands, fused), rules,
                                            several ? plans_to_time(fused) : 1, why_none)) {
      kernels.push_back({plan, fused});
    }
  };
  // The engines for a lone convolution are those of the descriptor API, which writes garbage as int32 and reports
  // success. A graph that ends in an identity keeps them out.
  const bool exact = operands[Convolution::result].dtype() == int32;
  if (exact || (convolution.has_epilogue() && convolution.operand_type != float64)) {
    add(true);
  }
  if ((several || kernels.empty()) && !exact) {
    add(false);
  }
  if (kernels.empty() && integer && !exact && !convolution.has_epilogue()) {
    add(true);
  }
  if (kernels.empty()) {
    fail(ErrorCode::unsupported, why_none);
  }
  return kernels;
}

std::shared_ptr<Kernel> fastest_kernel(const Convolution& convolution, Session& session, Handed operands) {
  const std::vector<Kernel> kernels = find_kernels(convolution, session, operands, true);
  const Kernel* fastest = &kernels.front();
  double least = std::numeric_limits<double>::infinity();
  for (const Kernel& kernel : kernels) {
    try {
      if (const double seconds = session.time([&] { launch(kernel, convolution, session, operands); });
          seconds < least) {
        least = seconds;
        fastest = &kernel;
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): if none runs, the first one's own run reports why.
    }
  }
  return std::make_shared<Kernel>(*fastest);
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
  const Kernel* kernel = nullptr;
  if (convolution.measures) {
    const Key measured("measured", key);
    kernel = session.find<Kernel>(measured);
    if (kernel == nullptr && session.is_trial) {
      kernel = session.remember(measured, fastest_kernel(convolution, session, operands));
    }
  }
  if (kernel == nullptr) {
    kernel = session.cached(
        key, [&] { return std::make_shared<Kernel>(find_kernels(convolution, session, operands, false).front()); });
  }
  launch(*kernel, convolution, session, operands);
}

}  // namespace restride::cudnn
