#include "cudnn/runtime/generator.hpp"

#include <random>

#include "layout/message.hpp"

namespace restride::cudnn {

void check_dropout(double probability) {
  if (const bool in_range = probability >= 0 && static_cast<float>(probability) < 1; !in_range) {
    fail(ErrorCode::invalid_argument, "the dropout is ", probability, ", but must be at least 0 and less than 1");
  }
}

Tensor generator(Session& session, std::optional<std::uint64_t> seed) {
  const Key key("generator", reinterpret_cast<std::uintptr_t>(session.context().stream.handle()));
  const Tensor* known = session.find<Tensor>(key);
  const auto allocate = [&] {
    std::size_t bytes = 0;
    RESTRIDE_CUDNN_CALL(cudnnDropoutGetStatesSize, session.handle(), &bytes);
    // They last as long as the handle, so neither the caller's stream nor its allocator may own them.
    Tensor states = Tensor::empty(Format("B"), {static_cast<std::int64_t>(bytes)}, DType::opaque(1), session.device());
    synchronize(session.device(), {});
    return states;
  };
  Tensor states = known != nullptr ? *known : allocate();
  session.hold(states);
  if (known == nullptr || seed) {
    RESTRIDE_CUDNN_CALL(cudnnSetDropoutDescriptor, RESTRIDE_CUDNN_CREATE(Dropout).get(), session.handle(), 0.5F,
                        states.mutable_data(), states.bytes(), seed ? *seed : std::random_device()());
    session.remember(key, std::make_shared<Tensor>(states));
  }
  return states;
}

}  // namespace restride::cudnn
