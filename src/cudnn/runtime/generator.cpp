#include "cudnn/runtime/generator.hpp"

#include <random>
#include <utility>

#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

/// A kernel's state on the GPU, which is made and restarted only when that kernel next runs.
struct State {
  std::optional<Tensor> memory{};
  std::optional<std::uint64_t> pending_seed = std::random_device()();

  Tensor hold(Session& session, std::size_t bytes) {
    if (!memory) {
      // It lasts as long as the handle, so neither the caller's stream nor its allocator may own it.
      memory = Tensor::empty(Format("B"), {static_cast<std::int64_t>(bytes)}, DType::opaque(1), session.device());
      synchronize(session.device(), {});
    }
    session.hold(*memory);
    return *memory;
  }
};

struct Generator {
  State ours;
  State cudnn;
};

Generator& generator(Session& session, std::optional<std::uint64_t> seed) {
  const Key key("generator", reinterpret_cast<std::uintptr_t>(session.context().stream.handle()));
  Generator& found = *session.cached(key, [] { return std::make_shared<Generator>(); });
  if (seed) {
    found.ours.pending_seed = found.cudnn.pending_seed = seed;
  }
  return found;
}

}  // namespace

void check_dropout(double probability) {
  if (const bool in_range = probability >= 0 && static_cast<float>(probability) < 1; !in_range) {
    fail(ErrorCode::invalid_argument, "the dropout is ", probability, ", but must be at least 0 and less than 1");
  }
}

void continue_masks(Session& session, std::optional<std::uint64_t> seed, cuda::Dropout& work) {
  State& state = generator(session, seed).ours;
  work.counter = static_cast<cuda::MaskCounter*>(state.hold(session, sizeof(cuda::MaskCounter)).mutable_data());
  work.seed = std::exchange(state.pending_seed, std::nullopt);
}

Tensor cudnn_states(Session& session, std::optional<std::uint64_t> seed) {
  State& state = generator(session, seed).cudnn;
  std::size_t bytes = 0;
  RESTRIDE_CUDNN_CALL(cudnnDropoutGetStatesSize, session.handle(), &bytes);
  Tensor states = state.hold(session, bytes);
  if (state.pending_seed) {
    RESTRIDE_CUDNN_CALL(cudnnSetDropoutDescriptor, RESTRIDE_CUDNN_CREATE(Dropout).get(), session.handle(), 0.5F,
                        states.mutable_data(), bytes, *state.pending_seed);
    state.pending_seed.reset();
  }
  return states;
}

}  // namespace restride::cudnn
