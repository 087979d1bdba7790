#pragma once

#include <cmath>

#include "cuda/layers/lanes.hpp"
#include "cuda/layers/reduction_passes.hpp"

namespace restride::cuda {

/// Each thread folds its own reads, and the lanes are then joined in shared memory, 16 at a time.
template <class T, ReductionPass::Read Reads>
struct ReductionKernel : ReductionPass {
  static constexpr const char* name = "reduction";
  static constexpr int phases = 3;
  static constexpr int per_read = Reads == Read::element ? 1 : 16 / sizeof(T);
  static constexpr int per_thread = Reads == Read::kept_vector ? per_read : 1;  ///< Results.
  static constexpr int reads_in_flight = 4;
  static constexpr std::uint32_t group = 16;

  using Real = RealFor<T>;

  struct alignas(2 * sizeof(Real)) Partial {
    Real value;
    std::uint32_t count;  ///< Of a maximum, along the folded axes.
  };

  struct Share {
    std::uint32_t first_kept;
    std::uint32_t part;
  };

  [[nodiscard]] RESTRIDE_KERNEL_CODE Share locate(std::uint32_t block) const {
    const std::uint32_t part = parts.take_digit(block);
    return {block * kept_lanes.value(), part};
  }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(const Share& share, Thread thread) const {
    const std::uint32_t columns = kept_lanes.value() * per_thread;
    const std::uint32_t lanes = folded_lanes.value();
    if constexpr (Phase == 0) {
      read_all(share, thread);
    } else if constexpr (Phase == 1) {
      RESTRIDE_NO_UNROLL
      for (std::uint32_t item = thread.index; lanes > group && item < columns * group; item += block_threads) {
        const std::uint32_t lane = item / columns;
        store_shared(slot(thread, lane, item % columns), join(thread, item % columns, lane, lanes, group));
      }
    } else {
      RESTRIDE_NO_UNROLL
      for (std::uint32_t column = thread.index; column < columns; column += block_threads) {
        if (share.first_kept + column / per_thread < kept.size()) {
          write(share.first_kept * per_thread + column, share.part,
                join(thread, column, 0, lanes < group ? lanes : group, 1));
        }
      }
    }
  }

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::byte* slot(Thread thread, std::uint32_t lane, std::uint32_t column) const {
    return thread.shared + (lane * kept_lanes.value() * per_thread + column) * sizeof(Partial);
  }

  /// A NaN starts a maximum that passes over NaNs, so that it stays only if all are.
  [[nodiscard]] RESTRIDE_KERNEL_CODE Partial neutral() const {
    const Real lowest = propagate_nan ? -INFINITY : NAN;
    return {fold == Fold::max ? lowest : static_cast<Real>(fold == Fold::product ? 1 : 0), 0};
  }

  template <Fold How>
  RESTRIDE_KERNEL_CODE void take(Partial& so_far, Partial next) const {
    if constexpr (How == Fold::sum) {
      so_far.value += next.value;
    } else if constexpr (How == Fold::product) {
      so_far.value *= next.value;
    } else if (next.value > so_far.value || std::isnan(propagate_nan ? next.value : so_far.value)) {
      so_far = next;
    }
  }

  template <class Use>
  RESTRIDE_KERNEL_CODE void with_fold(const Use& use) const {
    if (fold == Fold::sum) {
      use(std::integral_constant<Fold, Fold::sum>{});
    } else if (fold == Fold::product) {
      use(std::integral_constant<Fold, Fold::product>{});
    } else {
      use(std::integral_constant<Fold, Fold::max>{});
    }
  }

  [[nodiscard]] RESTRIDE_KERNEL_CODE Real term_of(Real value) const {
    const Real factor = term == Term::square ? value : (term == Term::negated ? -1 : 1);
    return term == Term::zero_as_one && value == 0 ? 1 : (term == Term::absolute ? std::fabs(value) : value * factor);
  }

  RESTRIDE_KERNEL_CODE void read_all(const Share& share, Thread thread) const {
    std::uint32_t outer = thread.index;
    const std::uint32_t inner = (folded_is_inner ? folded_lanes : kept_lanes).take_digit(outer);
    const std::uint32_t lane = folded_is_inner ? inner : outer;
    const std::uint32_t kept_lane = folded_is_inner ? outer : inner;
    if (lane >= folded_lanes.value() || kept_lane >= kept_lanes.value()) {
      return;
    }
    Partial results[per_thread];
    RESTRIDE_UNROLL
    for (Partial& result : results) {
      result = neutral();
    }
    if (share.first_kept + kept_lane < kept.size()) {
      const std::byte* const from = source + kept.at(share.first_kept + kept_lane).source;
      const std::uint32_t stride = parts.value() * folded_lanes.value();
      RESTRIDE_NO_UNROLL
      for (std::uint32_t at = share.part * folded_lanes.value() + lane; at < folded.size();
           at += reads_in_flight * stride) {
        read_some(from, at, stride, results);
      }
    }
    RESTRIDE_UNROLL
    for (int i = 0; i < per_thread; ++i) {
      store_shared(slot(thread, lane, kept_lane * per_thread + i), results[i]);
    }
  }

  RESTRIDE_KERNEL_CODE void read_some(const std::byte* from, std::uint32_t first, std::uint32_t stride,
                                      Partial (&results)[per_thread]) const {
    std::uint32_t counts[reads_in_flight];
    Offsets offsets[reads_in_flight];
    RESTRIDE_UNROLL
    for (int read = 0; read < reads_in_flight; ++read) {
      counts[read] = first + read * stride < folded.size() ? first + read * stride : first;
    }
    folded.advance(counts, offsets);
    Packed<T, per_read> held[reads_in_flight];
    RESTRIDE_UNROLL
    for (int read = 0; read < reads_in_flight; ++read) {
      held[read] = Packed<T, per_read>::load(from + offsets[read].source);
    }
    const auto take_all = [&](auto how, const auto& term_for) {
      RESTRIDE_UNROLL
      for (int read = 0; read < reads_in_flight; ++read) {
        if (const std::uint32_t count = first + read * stride; count < folded.size()) {
          Real values[per_read];
          held[read].unpack(values);
          RESTRIDE_UNROLL
          for (int i = 0; i < per_read; ++i) {
            take<decltype(how)::value>(results[i % per_thread],
                                       {term_for(values[i]), per_thread > 1 ? count : count * per_read + i});
          }
        }
      }
    };
    // Choosing the term for each element would take longer than reading it.
    with_fold([&](auto how) {
      if (term == Term::plain) {
        take_all(how, [](Real value) { return value; });
      } else {
        take_all(how, [&](Real value) { return term_of(value); });
      }
    });
  }

  [[nodiscard]] RESTRIDE_KERNEL_CODE Partial join(Thread thread, std::uint32_t column, std::uint32_t first,
                                                  std::uint32_t end, std::uint32_t stride) const {
    Partial result = neutral();
    with_fold([&](auto how) {
      RESTRIDE_UNROLL_4
      for (std::uint32_t lane = first; lane < end; lane += stride) {
        take<decltype(how)::value>(result, load_shared<Partial>(slot(thread, lane, column)));
      }
    });
    return result;
  }

  template <class To>
  RESTRIDE_KERNEL_CODE void write_as(std::size_t at, Real value) const {
    std::byte* const address = destination + at * sizeof(To);
    if (beta != 0) {
      value += static_cast<Real>(beta) * element::cast<Real>(*reinterpret_cast<const To*>(address));
    }
    store_global(address, element::cast<To>(value));
  }

  RESTRIDE_KERNEL_CODE void write(std::uint32_t output, std::uint32_t part, Partial result) const {
    const std::size_t at = std::size_t{output} * parts.value() + part;
    const Real value = static_cast<Real>(alpha) * (takes_root ? std::sqrt(result.value) : result.value);
    if (destination_type == element::Number::f16) {
      write_as<element::Float16>(at, value);
    } else if (destination_type == element::Number::bf16) {
      write_as<element::BFloat16>(at, value);
    } else {
      write_as<Real>(at, value);
    }
    if (earlier_indices != nullptr) {
      const std::uint32_t earlier_parts = folded.size() * (per_read / per_thread);
      indices[at] = earlier_indices[at * earlier_parts + result.count];
    } else if (indices != nullptr) {
      indices[at] = static_cast<std::int32_t>(places.at(result.count).source);
    }
  }
};

template <class T, class Launch>
void launch_pass(const ReductionPass& pass, const Launch& launch) {
  using Read = ReductionPass::Read;
  if (pass.read == Read::element) {
    launch(ReductionKernel<T, Read::element>{pass});
  } else if (pass.read == Read::folded_vector) {
    launch(ReductionKernel<T, Read::folded_vector>{pass});
  } else {
    launch(ReductionKernel<T, Read::kept_vector>{pass});
  }
}

/// Calls `launch` with each kernel that the reduction needs.
template <class Launch>
void launch_work(const Reduction& reduction, const Scratch& scratch, const Launch& launch) {
  for (const ReductionPass& pass : plan_passes(reduction, scratch)) {
    element::visit(pass.source_type, [&](auto zero) {
      if constexpr (!std::is_integral_v<decltype(zero)>) {
        launch_pass<decltype(zero)>(pass, launch);
      }
    });
  }
}

}  // namespace restride::cuda
