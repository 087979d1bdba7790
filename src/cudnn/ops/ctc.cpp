#include "restride/cudnn/ctc.hpp"

#include <array>
#include <bit>
#include <limits>

#include "cuda/backend.hpp"
#include "cudnn/describe/lengths.hpp"
#include "cudnn/dispatch/call.hpp"
#include "cudnn/runtime/constants.hpp"

namespace restride::cudnn {
namespace {

constexpr int max_labels = 255;

/// The labels and lengths, as cuDNN reads them on the host. It checks no class, and would read outside x.
struct Targets {
  Targets(const Layout& x, const CtcLabels& labels, const CtcOptions& options)
      : steps(sequence_lengths("lengths", options.lengths, x.extents()[1], x.extents()[0])) {
    if (labels.size() != steps.size()) {
      fail(ErrorCode::mismatch, "there are ", labels.size(), " lists of labels for ", steps.size(), " sequences");
    }
    for (std::size_t n = 0; n < labels.size(); ++n) {
      const std::vector<std::int64_t>& target = labels[n];
      if (target.size() > max_labels) {
        fail(ErrorCode::unsupported, "sequence ", n, " has ", target.size(), " labels, and cuDNN takes at most ",
             max_labels);
      }
      std::int64_t needed = 0;
      for (std::size_t i = 0; i < target.size(); ++i) {
        if (target[i] < 1 || target[i] >= x.extents()[2]) {
          fail(ErrorCode::out_of_range, "sequence ", n, " has the label ", target[i], ", but labels are from 1 to ",
               x.extents()[2] - 1, "; 0 is the blank");
        }
        classes.push_back(static_cast<int>(target[i]));
        needed += i > 0 && target[i] == target[i - 1] ? 2 : 1;  // A blank has to part equal neighbours.
      }
      if (target.empty()) {
        unlabelled.push_back(static_cast<std::int64_t>(n));
        classes.push_back(1);
      }
      counts.push_back(std::max(static_cast<int>(target.size()), 1));
      if (needed > steps[n]) {
        impossible.push_back(static_cast<std::int64_t>(n));
      }
    }
  }

  std::vector<int> steps;
  std::vector<int> classes;
  std::vector<int> counts;
  std::vector<std::int64_t> impossible;
  /// cuDNN's results are wrong for a sequence with no labels. It is given one, and its results are replaced.
  std::vector<std::int64_t> unlabelled;
};

cudnnCTCLossDescriptor_t loss_descriptor(Session& session) {
  return session.cached(Key("ctc"), [] {
    auto made = RESTRIDE_CUDNN_CREATE(CTCLoss);
    RESTRIDE_CUDNN_CALL(cudnnSetCTCLossDescriptor_v9, made.get(), CUDNN_DATA_FLOAT, CUDNN_LOSS_NORMALIZATION_SOFTMAX,
                        CUDNN_CTC_ZERO_OOB_GRADIENTS, max_labels);
    return made;
  });
}

/// `dx` may be null, here and below.
void call_cudnn(Session& session, const Targets& targets, const CtcOptions& options, const TensorView& x,
                const TensorView& loss, const TensorView* dx) {
  const auto shape = RESTRIDE_CUDNN_CREATE(Tensor);  // With exactly three dimensions.
  RESTRIDE_CUDNN_CALL(cudnnSetTensorNdDescriptor, shape.get(), CUDNN_DATA_FLOAT, 3, narrow(x.layout().extents()).data(),
                      narrow(x.layout().strides()).data());
  const cudnnCTCLossAlgo_t algorithm =
      options.deterministic ? CUDNN_CTC_LOSS_ALGO_DETERMINISTIC : CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC;
  std::size_t bytes = 0;
  RESTRIDE_CUDNN_CALL(cudnnGetCTCLossWorkspaceSize, session.handle(), shape.get(), shape.get(), targets.classes.data(),
                      targets.counts.data(), targets.steps.data(), algorithm, loss_descriptor(session), &bytes);
  void* workspace = session.workspace(bytes);
  RESTRIDE_CUDNN_CALL(cudnnCTCLoss, session.handle(), shape.get(), x.data(), targets.classes.data(),
                      targets.counts.data(), targets.steps.data(), loss.mutable_data(), shape.get(),
                      dx != nullptr ? dx->mutable_data() : nullptr, algorithm, loss_descriptor(session), workspace,
                      bytes);
}

/// The only path of sequence `n` is all blanks.
void compute_unlabelled(Session& session, std::int64_t n, std::int64_t steps, const TensorView& x,
                        const TensorView& loss, const TensorView* dx) {
  const auto sequence = [&](const TensorView& all) {
    return all.rename("NHC").slice('N', {0, steps}).slice('H', {n, n + 1}).view("NCH");
  };
  const Layout rows(Format("NCH"), {steps, x.layout().extents()[2], 1});
  const TensorView logits = session.temporary(rows, float32);
  const TensorView result = session.temporary(rows, float32);
  const auto softmax = [&](cudnnSoftmaxAlgorithm_t algorithm) {
    cudnnTensorDescriptor_t described = tensor_descriptor(session, logits);
    RESTRIDE_CUDNN_CALL(cudnnSoftmaxForward, session.handle(), algorithm, CUDNN_SOFTMAX_MODE_INSTANCE,
                        Scalar(1, float32).get(), described, logits.data(), Scalar(0, float32).get(), described,
                        result.mutable_data());
  };
  const Context& context = session.context();
  const Slice blank{0, 1};
  sequence(x).copy_to(logits, context);
  softmax(CUDNN_SOFTMAX_LOG);
  session.queue(cuda::Reduction{
      .x = result.slice('C', blank), .axes = "N", .alpha = -1, .y = static_cast<float*>(loss.mutable_data()) + n});
  if (dx != nullptr) {
    softmax(CUDNN_SOFTMAX_ACCURATE);
    result.copy_to(sequence(*dx), context);
    result.slice('C', blank).copy_to(sequence(*dx).slice('C', blank), context, {.mean = {1}});
  }
}

void compute(Session& session, const Targets& targets, const CtcOptions& options, const TensorView& x,
             const TensorView& loss, const TensorView* dx) {
  if (cuda::is_capturing(session.device(), session.context().stream)) {
    fail(ErrorCode::invalid_argument, "it cannot be captured, because cuDNN reads the labels from the host");
  }
  if (dx != nullptr) {
    // cuDNN does not write past the end of a sequence.
    session.clear(*dx);
  }
  if (targets.unlabelled.size() < targets.steps.size()) {
    call_cudnn(session, targets, options, x, loss, dx);
  }
  for (const std::int64_t n : targets.unlabelled) {
    compute_unlabelled(session, n, targets.steps[n], x, loss, dx);
  }
  // cuDNN does not say what these cost.
  const std::array bits{std::bit_cast<int>(options.zero_infinity ? 0.0F : std::numeric_limits<float>::infinity())};
  for (const std::int64_t n : targets.impossible) {
    spread(session, device_integers(session, bits), loss.slice(loss.layout().axes()[0], {n, n + 1}));
  }
}

std::vector<Tensor> run_ctc(const Tensor& x, const CtcLabels& labels, const CtcOptions& options,
                            const CallOptions& call, bool gradient) {
  return run(gradient ? "ctc_loss_gradient" : "ctc_loss", call, [&](Call& declared) -> Body {
    const Roles& roles = declared.roles();
    const Layout input = declared.input("x", x, concat(roles.time, roles.batch, roles.channel));
    declared.require_type("x", {float32});
    Targets targets(input, labels, options);
    const std::vector<std::int64_t> extents(input.extents().begin(), input.extents().end());
    if (gradient) {
      declared.result({"dx", input.axes(), extents, float32, x.layout()});
    }
    const std::string batch(1, roles.batch);
    declared.result({"loss", batch, {extents[1]}, float32, Layout(Format(batch), {extents[1]})});
    declared.route("time-major", [](const Axes& axes) { return Order(axes); });
    return [&, targets = std::move(targets)](Session& session, Handed operands) {
      compute(session, targets, options, operands.front(), operands.back(), gradient ? &operands[1] : nullptr);
    };
  });
}

}  // namespace

Tensor ctc_loss(const Operand& x, const CtcLabels& labels, const CtcOptions& options, const CallOptions& call) {
  return run_ctc(x, labels, options, call, false)[0];
}

CtcGradients ctc_loss_gradient(const Operand& x, const CtcLabels& labels, const CtcOptions& options,
                               const CallOptions& call) {
  const std::vector<Tensor> results = run_ctc(x, labels, options, call, true);
  return {results[1], results[0]};
}

}  // namespace restride::cudnn
