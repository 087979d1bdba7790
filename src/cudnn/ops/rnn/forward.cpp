#include "cudnn/ops/rnn/problem.hpp"

namespace restride::cudnn {

RnnResult rnn(const Operand& x, const RnnWeights& weights, const RnnOptions& options, const CallOptions& call) {
  // Its size depends on the route, so the body makes it. The last run is the one that counts.
  std::optional<Tensor> reserve;
  bool batch_major = false;

  const std::vector<Tensor> results = run("rnn", call, [&](Call& declared) -> Body {
    RnnProblem problem(declared, x, weights, options);
    const std::size_t y = problem.sequence_result(declared, "y", problem.output_channels());
    const Slot final_h = problem.state_result(declared, "final h", State::h);
    const Slot final_c = problem.state_result(declared, "final c", State::c);
    problem.add_route(declared, false);
    if (!options.packed) {
      problem.add_route(declared, true);
    }
    return [&, problem = std::move(problem), y, final_h, final_c](Session& session, Handed operands) {
      const TensorView& input = operands[RnnProblem::x];
      const TensorView& space = operands[RnnProblem::space];
      const RnnProblem::Descriptors described = problem.describe(session, input, operands[y], options.seed);
      if (options.training) {
        batch_major = !input.layout().is_dense(Order(input.layout().axes()));
        reserve = Tensor::empty(Format("B"), {static_cast<std::int64_t>(described.reserve_bytes)}, DType::opaque(1),
                                session.device(), session.context());
        session.hold(*reserve);
      }
      RESTRIDE_CUDNN_CALL(cudnnRNNForward, session.handle(), described.network,
                          options.training ? CUDNN_FWD_MODE_TRAINING : CUDNN_FWD_MODE_INFERENCE, nullptr, described.x,
                          input.data(), described.y, target(operands, y), described.h, source(operands, problem.h),
                          target(operands, final_h), described.c, source(operands, problem.c),
                          target(operands, final_c), space.bytes(), space.data(), described.workspace_bytes,
                          session.workspace(described.workspace_bytes), reserve ? reserve->bytes() : 0,
                          reserve ? reserve->mutable_data() : nullptr);
    };
  });

  RnnResult result{results[0], results[1], results.size() > 2 ? std::optional(results[2]) : std::nullopt, nullptr};
  if (options.training) {
    // An empty batch never reaches cuDNN.
    const Tensor record = reserve ? *reserve : Tensor::empty(Format("B"), {0}, DType::opaque(1));
    result.tape = std::make_shared<RnnTape>(RnnTape{x, weights, options, call.roles, result.y, record, batch_major});
  }
  return result;
}

}  // namespace restride::cudnn
