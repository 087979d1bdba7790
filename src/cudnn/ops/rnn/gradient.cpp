#include "cudnn/ops/rnn/problem.hpp"

namespace restride::cudnn {
namespace {

struct Slots {
  std::size_t y = 0, dy = 0, dx = 0;
  Slot final_dh{}, final_dc{}, dh{}, dc{}, dweights{};
};

void backward(Session& session, Handed operands, const RnnProblem& problem, const Slots& at, const RnnTape& tape) {
  const TensorView& x = operands[RnnProblem::x];
  const TensorView& space = operands[RnnProblem::space];
  if (x.layout().size() == 0) {
    session.clear(operands[*at.dweights]);  // The only result that an empty batch has.
    return;
  }
  const RnnProblem::Descriptors described = problem.describe(session, x, operands[at.y], std::nullopt);
  void* workspace = session.workspace(described.workspace_bytes);
  // cuDNN overwrites the reserve, and the tape must serve again.
  const TensorView reserve = session.temporary(tape.reserve.layout(), tape.reserve.dtype());
  tape.reserve.copy_to(reserve, session.context());
  if (!tape.options.packed && !tape.options.lengths.empty()) {
    session.clear(operands[at.dx]);  // cuDNN promises to fill only the padding of y.
  }
  RESTRIDE_CUDNN_CALL(cudnnRNNBackwardData_v8, session.handle(), described.network, nullptr, described.y,
                      source(operands, at.y), source(operands, at.dy), described.x, target(operands, at.dx),
                      described.h, source(operands, problem.h), source(operands, at.final_dh), target(operands, at.dh),
                      described.c, source(operands, problem.c), source(operands, at.final_dc), target(operands, at.dc),
                      space.bytes(), space.data(), described.workspace_bytes, workspace, reserve.bytes(),
                      reserve.mutable_data());
  if (at.dweights) {
    session.clear(operands[*at.dweights]);  // Adding is the only mode that cuDNN implements.
    RESTRIDE_CUDNN_CALL(cudnnRNNBackwardWeights_v8, session.handle(), described.network, CUDNN_WGRAD_MODE_ADD, nullptr,
                        described.x, x.data(), described.h, source(operands, problem.h), described.y,
                        source(operands, at.y), space.bytes(), target(operands, at.dweights), described.workspace_bytes,
                        workspace, reserve.bytes(), reserve.mutable_data());
  }
}

}  // namespace

RnnGradients rnn_gradient(const RnnResult& forward, const Operand& dy, const RnnGradientOptions& options,
                          const CallOptions& call) {
  if (forward.tape == nullptr) {
    fail(ErrorCode::invalid_argument, "rnn_gradient: the forward call kept nothing for it; set its `training` option");
  }
  const RnnTape& tape = *forward.tape;
  CallOptions as_forward = call;
  as_forward.roles = tape.roles;

  const std::vector<Tensor> results = run("rnn_gradient", as_forward, [&](Call& declared) -> Body {
    RnnProblem problem(declared, tape.x, tape.weights, tape.options);
    Slots at;
    at.y = problem.output_operand(declared, "y", tape.y);
    at.dy = problem.output_operand(declared, "dy", dy);
    at.final_dh = problem.state_operand(declared, "final dh", State::h, options.dh);
    at.final_dc = problem.state_operand(declared, "final dc", State::c, options.dc);
    at.dx = problem.sequence_result(declared, "dx", tape.weights.spec().input_size);
    at.dh = problem.state_result(declared, "dh", State::h);
    at.dc = problem.state_result(declared, "dc", State::c);
    if (options.weights) {
      const Tensor& space = tape.weights.space();
      at.dweights = declared.arguments().size();
      declared.result({"dweights", "W", {space.layout().size()}, space.dtype(), space.layout()});
    }
    problem.add_route(declared, tape.batch_major);
    declared.allow_empty();
    return [&tape, problem = std::move(problem), at](Session& session, Handed operands) {
      backward(session, operands, problem, at, tape);
    };
  });

  return {results[0], results[1], tape.weights.spec().cell == RnnCell::lstm ? std::optional(results[2]) : std::nullopt,
          options.weights && !call.dry_run ? std::optional(tape.weights.over(results.back())) : std::nullopt};
}

}  // namespace restride::cudnn
