#pragma once

#include "cudnn/runtime/session.hpp"
#include "restride/cudnn/activation.hpp"

namespace restride::cudnn {

/// The activation's coefficient, or its default. Throws for one that is not finite, or that its kind has no use for.
double coefficient_of(const Activation& activation);

/// For the descriptor API, whose activation calls do not take the identity.
cudnnActivationDescriptor_t activation_descriptor(Session& session, const Activation& activation, bool propagate_nan);

}  // namespace restride::cudnn
