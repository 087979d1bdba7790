#pragma once

#include "cudnn/dispatch/decision.hpp"
#include "cudnn/runtime/session.hpp"

namespace restride::cudnn {

/// One operand's way to cuDNN and back.
class Staging {
 public:
  /// Queues the copies that fill `handed`, unless the operand is only written. `form` must outlive this object.
  Staging(Session& session, const TensorView& operand, const Argument& argument, const Form& form);

  /// What cuDNN gets: the operand's own memory, or the session's.
  [[nodiscard]] const TensorView& handed() const noexcept { return patches_ ? *patches_ : dense_; }
  /// Copies what cuDNN wrote into the operand, unless it is there already.
  void take_back(Session& session) const;

 private:
  TensorView operand_;
  const Form& form_;
  TensorView dense_;
  std::optional<TensorView> patches_;
};

}  // namespace restride::cudnn
