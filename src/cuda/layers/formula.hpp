#pragma once

#include <cmath>

#include "cuda/layers/lanes.hpp"

namespace restride::cuda {

/// A `Formula` on the values that a thread holds. It branches once for all of them.
template <class Real>
struct Evaluator {
  /// `is_coarse` says that the result is rounded to 16 bits, which hides the error of the GPU's quick functions.
  Evaluator(const Formula& formula, bool is_coarse)
      : join(formula.join),
        curve(formula.curve),
        keeps_nan(formula.propagate_nan),
        coarse(is_coarse),
        coefficient(static_cast<Real>(formula.coefficient)),
        alpha_a(static_cast<Real>(formula.alpha_a)),
        alpha_b(static_cast<Real>(formula.alpha_b)),
        alpha(static_cast<Real>(formula.alpha)),
        beta(static_cast<Real>(formula.beta)) {}

  /// Leaves all but the term with beta in `a`.
  template <int Count>
  RESTRIDE_KERNEL_CODE void apply(Real (&a)[Count], const Real (&b)[Count]) const {
    const auto each = [&](const auto& function) {
      RESTRIDE_UNROLL
      for (int i = 0; i < Count; ++i) {
        a[i] = function(a[i], b[i]);
      }
    };
    each([&](Real x, Real) { return alpha_a * x; });
    if (join == Join::gradient) {
      apply_slope(each);
    } else {
      apply_join(each);
      apply_curve(each);
    }
    each([&](Real x, Real) { return alpha * x; });
  }

  Join join;
  Curve curve;
  bool keeps_nan;
  bool coarse;
  Real coefficient, alpha_a, alpha_b, alpha, beta;

 private:
  template <class Each>
  RESTRIDE_KERNEL_CODE void apply_join(const Each& each) const {
    if (join == Join::add) {
      each([&](Real x, Real y) { return x + alpha_b * y; });
    } else if (join == Join::multiply) {
      each([&](Real x, Real y) { return x * (alpha_b * y); });
    } else if (join != Join::none) {
      each([&](Real x, Real unscaled) {
        const Real y = alpha_b * unscaled;
        return (join == Join::minimum ? y < x : y > x) || std::isnan(keeps_nan ? y : x) ? y : x;
      });
    }
  }

  template <class Each>
  RESTRIDE_KERNEL_CODE void apply_curve(const Each& each) const {
    const auto rectify = [&](Real x) { return x > 0 || (keeps_nan && std::isnan(x)) ? x : 0; };
    if (curve == Curve::relu) {
      each([&](Real x, Real) { return rectify(x); });
    } else if (curve == Curve::clipped_relu) {
      each([&](Real x, Real) { return x > coefficient ? coefficient : rectify(x); });
#ifdef __CUDA_ARCH__
    } else if (curve == Curve::sigmoid && coarse && sizeof(Real) == 4) {
      each([](Real x, Real) { return __fdividef(1, 1 + __expf(-x)); });
#endif
    } else if (curve == Curve::sigmoid) {
      each([](Real x, Real) { return 1 / (1 + std::exp(-x)); });
    } else if (curve == Curve::tanh) {
      each([](Real x, Real) { return std::tanh(x); });
    } else if (curve == Curve::elu) {
      each([&](Real x, Real) { return x > 0 ? x : coefficient * std::expm1(x); });
    } else if (curve == Curve::square_root) {
      each([](Real x, Real) { return std::sqrt(x); });
    } else if (curve == Curve::complement) {
      each([](Real x, Real) { return 1 - x; });
    }
  }

  template <class Each>
  RESTRIDE_KERNEL_CODE void apply_slope(const Each& each) const {
    if (curve == Curve::sigmoid) {
      each([](Real y, Real dy) { return dy * y * (1 - y); });
    } else if (curve == Curve::tanh) {
      each([](Real y, Real dy) { return dy * (1 - y * y); });
    } else if (curve == Curve::elu) {
      each([&](Real y, Real dy) { return y > 0 ? dy : dy * (y + coefficient); });
    } else {
      each([&](Real x, Real dy) { return x > 0 && (curve == Curve::relu || x < coefficient) ? dy : 0; });
    }
  }
};

}  // namespace restride::cuda
