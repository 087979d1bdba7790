#pragma once

#include "cuda/odometer.hpp"
#include "plan/fused_plan.hpp"

namespace restride::cuda {

/// Where an index leads: byte offsets, and a row of the launch's coefficients.
struct Position {
  std::int64_t source = 0;
  std::int64_t destination = 0;
  std::uint32_t channel = 0;
};

/// One digit of a flat index. Channels count modulo 2^32, so their step may be negative.
struct Wheel {
  Wheel() = default;
  /// A digit stands for `stride` indices of `loop`, whose strides count bytes.
  explicit Wheel(const FusedLoop& loop, std::int64_t stride = 1)
      : digits(divide_up(loop.extent, stride)),
        filled_digits(static_cast<std::uint32_t>(divide_up(loop.filled, stride))),
        step{loop.source_stride * stride, loop.destination_stride * stride,
             static_cast<std::uint32_t>(loop.channel_step * stride)} {}

  /// Takes the lowest digit off `index`, moves `position` by it, and returns it.
  RESTRIDE_KERNEL_CODE std::uint32_t turn(std::uint32_t& index, Position& position) const {
    const std::uint32_t digit = digits.take_digit(index);
    position.source += digit * step.source;
    position.destination += digit * step.destination;
    position.channel += digit * step.channel;
    return digit;
  }

  Divisor digits;
  std::uint32_t filled_digits = 1;
  Position step;
};

}  // namespace restride::cuda
