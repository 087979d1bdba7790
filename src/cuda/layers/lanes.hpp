// What the layers' kernels share: numbers in registers, and sums over the threads of a block.
#pragma once

#include "cuda/layers/work.hpp"
#include "cuda/odometer.hpp"
#include "plan/element.hpp"

namespace restride::cuda {

/// The type of the arithmetic on elements of type T.
template <class T>
using RealFor = std::conditional_t<std::is_same_v<T, double>, double, float>;

/// Calls `use` with a zero of a floating-point type. Without `Wide`, that is not float64.
template <bool Wide = true, class Use>
void with_float(DType type, const Use& use) {
  if (type.kind() == TypeKind::bfloat) {
    use(element::BFloat16{});
  } else if (type.size() == 2) {
    use(element::Float16{});
  } else if (type.size() == 4) {
    use(float{});
  } else if constexpr (Wide) {
    use(double{});
  }
}

/// `Count` elements as one access moves them.
template <class T, int Count>
struct Packed {
  using Bits = Word<Count * sizeof(T)>;

  Bits bits;

  [[nodiscard]] static RESTRIDE_KERNEL_CODE Packed load(const std::byte* address) {
    return {load_global<Bits>(address)};
  }
  RESTRIDE_KERNEL_CODE void store(std::byte* address) const { store_global(address, bits); }

  RESTRIDE_KERNEL_CODE void unpack(RealFor<T>* values) const {
    const auto elements = element::same_bits<Elements>(bits);
    RESTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) {
      if constexpr (std::is_class_v<T>) {
        values[i] = element::to_float(elements.value[i]);
      } else {
        values[i] = elements.value[i];
      }
    }
  }

  [[nodiscard]] static RESTRIDE_KERNEL_CODE Packed pack(const RealFor<T>* values) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if constexpr (sizeof(T) == 2) {
      std::uint32_t pairs[(Count + 1) / 2];
      RESTRIDE_UNROLL
      for (int i = 0; i < Count; i += 2) {
        const float high = i + 1 < Count ? values[i + 1] : 0;
        if constexpr (std::is_same_v<T, element::Float16>) {
          asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pairs[i / 2]) : "f"(high), "f"(values[i]));
        } else {
          asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pairs[i / 2]) : "f"(high), "f"(values[i]));
        }
      }
      Packed packed;
      memcpy(&packed.bits, pairs, sizeof(Bits));
      return packed;
    } else {
      return pack_each(values);
    }
#else
    return pack_each(values);
#endif
  }

 private:
  struct Elements {
    T value[Count];
  };

  [[nodiscard]] static RESTRIDE_KERNEL_CODE Packed pack_each(const RealFor<T>* values) {
    Elements elements;
    RESTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) {
      if constexpr (std::is_class_v<T>) {
        elements.value[i] = element::cast<T>(values[i]);
      } else {
        elements.value[i] = values[i];
      }
    }
    return {element::same_bits<Bits>(elements)};
  }
};

/// One element, for arithmetic.
template <class T>
RESTRIDE_KERNEL_CODE RealFor<T> load_real(const std::byte* address) {
  RealFor<T> value;
  Packed<T, 1>::load(address).unpack(&value);
  return value;
}

/// Stores `values + beta * what is there`. With a beta of 0 that is not read.
template <class T, int Count>
RESTRIDE_KERNEL_CODE void store_blended(std::byte* address, RealFor<T>* values, RealFor<T> beta) {
  if (beta != 0) {
    RealFor<T> old[Count];
    Packed<T, Count>::load(address).unpack(old);
    RESTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) {
      values[i] += beta * old[i];
    }
  }
  Packed<T, Count>::pack(values).store(address);
}

/// A block's threads as a grid of kept by folded lanes, which adds up its sums along the folded ones in a fixed order.
/// Each thread calls `deposit` in one phase, `narrow` in the next, and `collect` in the last. It has `width` sums.
struct Lanes {
  static constexpr std::uint32_t group = 16;

  struct Place {
    std::uint32_t kept;
    std::uint32_t folded;
    bool used;
  };

  Divisor kept{};
  Divisor folded{};
  bool folded_is_inner = false;

  [[nodiscard]] RESTRIDE_KERNEL_CODE Place place(Thread thread) const {
    std::uint32_t outer = thread.index;
    const std::uint32_t inner = (folded_is_inner ? folded : kept).take_digit(outer);
    return {folded_is_inner ? outer : inner, folded_is_inner ? inner : outer,
            thread.index < kept.value() * folded.value()};
  }

  template <class Sum>
  RESTRIDE_KERNEL_CODE void deposit(Thread thread, std::uint32_t which, const Sum& sum) const {
    store_shared(thread.shared + (which * block_threads + thread.index) * sizeof(Sum), sum);
  }

  template <class Sum>
  RESTRIDE_KERNEL_CODE void narrow(Thread thread, std::uint32_t width) const {
    RESTRIDE_NO_UNROLL
    for (std::uint32_t item = thread.index; folded.value() > group && item < kept.value() * width * group;
         item += block_threads) {
      std::uint32_t which = item / group;
      const std::uint32_t lane = kept.take_digit(which);
      store_shared(slot<Sum>(thread, which, lane, item % group),
                   add_up<Sum>(thread, which, lane, item % group, folded.value(), group));
    }
  }

  /// Calls `use(kept lane, which sum, total)` once for each.
  template <class Sum, class Use>
  RESTRIDE_KERNEL_CODE void collect(Thread thread, std::uint32_t width, const Use& use) const {
    RESTRIDE_NO_UNROLL
    for (std::uint32_t item = thread.index; item < kept.value() * width; item += block_threads) {
      std::uint32_t which = item;
      const std::uint32_t lane = kept.take_digit(which);
      use(lane, which, add_up<Sum>(thread, which, lane, 0, folded.value() < group ? folded.value() : group, 1));
    }
  }

  /// Where a thread's sum lies.
  template <class Sum>
  [[nodiscard]] RESTRIDE_KERNEL_CODE std::byte* slot(Thread thread, std::uint32_t which, std::uint32_t kept_lane,
                                                     std::uint32_t folded_lane) const {
    const std::uint32_t owner =
        folded_is_inner ? kept_lane * folded.value() + folded_lane : folded_lane * kept.value() + kept_lane;
    return thread.shared + (which * block_threads + owner) * sizeof(Sum);
  }

 private:
  template <class Sum>
  [[nodiscard]] RESTRIDE_KERNEL_CODE Sum add_up(Thread thread, std::uint32_t which, std::uint32_t kept_lane,
                                                std::uint32_t first, std::uint32_t end, std::uint32_t step) const {
    Sum sum{};
    RESTRIDE_UNROLL_4
    for (std::uint32_t lane = first; lane < end; lane += step) {
      sum += load_shared<Sum>(slot<Sum>(thread, which, kept_lane, lane));
    }
    return sum;
  }
};

}  // namespace restride::cuda
