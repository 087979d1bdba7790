#pragma once

#include <bit>

#include "cuda/thread.hpp"
#include "plan/plan.hpp"

namespace restride::cuda {

/// A plan's loops, and one more for the words of a run.
inline constexpr int max_loops = max_rank + 1;

/// The least that the L2 cache reads from memory, or writes to it.
inline constexpr int sector_bytes = 32;

/// The largest power of two, up to 16, that divides all the values added.
class Alignment {
 public:
  Alignment& add(std::int64_t value) {
    bits_ |= static_cast<std::uint64_t>(value);
    return *this;
  }
  Alignment& add(const void* pointer) { return add(reinterpret_cast<std::intptr_t>(pointer)); }
  [[nodiscard]] int bytes() const { return static_cast<int>(bits_ & -bits_); }

 private:
  std::uint64_t bits_ = 16;
};

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// Division by a number fixed before the launch, as a multiply and a shift. Exact for dividends below 2^31.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(std::int64_t value)
      : value_(static_cast<std::uint32_t>(value)),
        shift_(std::bit_width(value_ - 1)),
        magic_(static_cast<std::uint32_t>((((std::uint64_t{1} << shift_) - value_) << 32) / value_ + 1)) {}

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t value() const { return value_; }

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t divide(std::uint32_t dividend) const {
#ifdef __CUDA_ARCH__
    return (__umulhi(dividend, magic_) + dividend) >> shift_;
#else
    return (static_cast<std::uint32_t>((std::uint64_t{dividend} * magic_) >> 32) + dividend) >> shift_;
#endif
  }

  /// Returns the remainder, and leaves the quotient in `dividend`.
  RESTRIDE_KERNEL_CODE std::uint32_t take_digit(std::uint32_t& dividend) const {
    const std::uint32_t quotient = divide(dividend);
    const std::uint32_t remainder = dividend - quotient * value_;
    dividend = quotient;
    return remainder;
  }

 private:
  std::uint32_t value_ = 1;
  std::uint32_t shift_ = 0;
  std::uint32_t magic_ = 1;
};

/// The same in two instructions, for dividends and divisors below `limit`.
class SmallDivisor {
 public:
  static constexpr std::uint32_t limit = 46000;  ///< Twice its square fits in 32 bits.

  SmallDivisor() = default;
  explicit SmallDivisor(std::int64_t value)
      : shift_(std::bit_width(static_cast<std::uint64_t>(value * limit))),
        magic_(static_cast<std::uint32_t>(divide_up(std::int64_t{1} << shift_, value))) {}

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t divide(std::uint32_t dividend) const {
    return dividend * magic_ >> shift_;
  }

 private:
  std::uint32_t shift_ = 0;
  std::uint32_t magic_ = 1;
};

struct Offsets {
  std::int64_t source = 0;
  std::int64_t destination = 0;
};

/// Turns a flat 32-bit index over up to `Capacity` loops into 64-bit byte offsets.
template <int Capacity = max_loops>
class Odometer {
 public:
  /// Adds a loop outside those added so far.
  void add(const Loop& loop) {
    wheels_[count_++] = {Divisor(loop.extent), loop.source_stride, loop.destination_stride};
    size_ *= static_cast<std::uint32_t>(loop.extent);
  }

  [[nodiscard]] bool full() const { return count_ == Capacity; }
  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t size() const { return size_; }

  /// Adds the offsets of several indices at once, so that each loop's constants are read once. Uses up `index`.
  template <int Count>
  RESTRIDE_KERNEL_CODE void advance(std::uint32_t (&index)[Count], Offsets (&offsets)[Count]) const {
    RESTRIDE_NO_UNROLL
    for (int loop = 0; loop < count_; ++loop) {
      const Wheel& wheel = wheels_[loop];
      RESTRIDE_UNROLL
      for (int i = 0; i < Count; ++i) {
        const std::uint32_t digit = wheel.extent.take_digit(index[i]);
        offsets[i].source += digit * wheel.source_stride;
        offsets[i].destination += digit * wheel.destination_stride;
      }
    }
  }

  [[nodiscard]] RESTRIDE_KERNEL_CODE Offsets at(std::uint32_t index) const {
    std::uint32_t indices[1] = {index};
    Offsets offsets[1];
    advance(indices, offsets);
    return offsets[0];
  }

 private:
  struct Wheel {
    Divisor extent;
    std::int64_t source_stride = 0;
    std::int64_t destination_stride = 0;
  };

  Wheel wheels_[Capacity];
  int count_ = 0;
  std::uint32_t size_ = 1;
};

}  // namespace restride::cuda
