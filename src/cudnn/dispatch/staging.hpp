#pragma once

#include "cudnn/dispatch/decision.hpp"
#include "cudnn/runtime/session.hpp"

namespace restride::cudnn {

/// What cuDNN gets for `operand`: its own memory, or the session's, filled from it unless it is only written.
TensorView hand_over(Session& session, const TensorView& operand, const Argument& argument, const Form& form);

/// Copies what cuDNN wrote into `operand`, unless it is there already.
void take_back(Session& session, const TensorView& handed, const TensorView& operand, const Form& form);

}  // namespace restride::cudnn
