// Layer and RMS norm in one launch. A block takes whole sets, and reads them twice: the second time from the cache.
#pragma once

#include "cuda/layers/channel_sums.hpp"

namespace restride::cuda {

/// The mean of some x, and the sum of their squared deviations. Two merge without loss, however far the mean is from 0.
template <class Real, bool Gradient>
struct Moments {
  Real count = 0, mean = 0, squares = 0;

  RESTRIDE_KERNEL_CODE void operator+=(const Moments& other) {
    const Real share = other.count > 0 ? other.count / (count + other.count) : 0;
    const Real gap = other.mean - mean;
    squares += other.squares + gap * (gap * (count * share));
    mean += gap * share;
    count += other.count;
  }
};

/// Also the mean of g = scale * dy, and the sum of the products of its deviations with those of x.
template <class Real>
struct Moments<Real, true> : Moments<Real, false> {
  Real g_mean = 0, products = 0;

  RESTRIDE_KERNEL_CODE void operator+=(const Moments& other) {
    const Real share = other.count > 0 ? other.count / (this->count + other.count) : 0;
    const Real gap = other.g_mean - g_mean;
    products += other.products + gap * (other.mean - this->mean) * this->count * share;
    g_mean += gap * share;
    Moments<Real, false>::operator+=(other);
  }
};

/// By *rows*, where the inner extent is 1, a read lies within one set. By *columns*, it crosses as many as it has
/// elements.
struct LayerWalk {
  LayerWalk(const LayerNorm& work, std::int64_t size)
      : by_rows(work.inner == 1),
        per_read((by_rows ? work.length : work.inner) % (16 / size) == 0 ? 16 / size : 1),
        kept_in_outer(by_rows ? 1 : work.inner / per_read),
        kept(work.outer * kept_in_outer.value()),
        folded(by_rows ? work.length / per_read : work.length),
        outer_stride(work.length * work.inner * size),
        folded_stride((by_rows ? per_read : work.inner) * size) {
    // Neighbouring threads read a cache line, or by columns at least a sector if blocks would else be too few.
    const std::int64_t line = std::min<std::int64_t>(128 / (per_read * size), 32);
    constexpr std::int64_t reads = 8;  // For each thread. With fewer, adding up their sums takes too long.
    const auto busy = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(divide_up(folded, reads)));
    const std::int64_t beside = by_rows ? 1 : std::clamp<std::int64_t>(std::bit_floor(kept / 128), line / 4, line);
    const std::int64_t least = by_rows ? std::min<std::int64_t>(line, std::bit_ceil(folded)) : 1;
    const std::int64_t folded_lanes = std::clamp<std::int64_t>(busy, least, block_threads / beside);
    lanes = {Divisor(block_threads / folded_lanes), Divisor(folded_lanes), by_rows};
    blocks = divide_up(kept, lanes.kept.value());
  }

  bool by_rows;
  std::uint32_t per_read;
  Divisor kept_in_outer;
  std::uint32_t kept, folded;
  std::int64_t outer_stride, folded_stride;
  Lanes lanes;
  std::uint32_t blocks;
};

template <class T, int Count, bool Gradient>
struct LayerNormKernel : NormOperands<T>, LayerWalk {
  static constexpr int phases = 4;
  static constexpr int in_flight = Count == 1 ? 8 : Gradient ? 2 : 4;
  using Real = RealFor<T>;
  using Items = Packed<T, Count>;
  using Sums = Moments<Real, Gradient>;

  /// `y = (x - mean) * inverse * scale + bias`, and `dx = inverse * scale * dy + slope * (x - mean) + level`.
  /// It takes the place of its set's first sums in shared memory, which only the thread that writes it has read.
  struct Forward {
    Real mean, inverse;
  };
  struct Backward : Forward {
    Real slope, level;
  };
  using Map = std::conditional_t<Gradient, Backward, Forward>;

  bool centres;
  Real *means, *inverses;  ///< Get each set's statistics, unless they are null.
  std::uint32_t shared_bytes = block_threads * (by_rows ? 1 : Count) * sizeof(Sums);

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t locate(std::uint32_t block) const {
    return block * lanes.kept.value();
  }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t first, Thread thread) const {
    const std::uint32_t width = by_rows ? 1 : Count;
    const Lanes::Place place = lanes.place(thread);
    if constexpr (Phase == 0) {
      add_all(first + place.kept, place.folded, thread);
    } else if constexpr (Phase == 1) {
      lanes.narrow<Sums>(thread, width);
    } else if constexpr (Phase == 2) {
      lanes.collect<Sums>(thread, width, [&](std::uint32_t lane, std::uint32_t which, const Sums& sums) {
        const Map map = map_of(sums);
        store_shared(lanes.slot<Sums>(thread, which, lane, 0), map);
        if (Gradient && means != nullptr && first + lane < kept) {
          means[std::size_t{first + lane} * width + which] = map.mean;
          inverses[std::size_t{first + lane} * width + which] = map.inverse;
        }
      });
    } else if (first + place.kept < kept) {
      Map maps[Count];
      RESTRIDE_UNROLL
      for (int i = 0; i < Count; ++i) {
        maps[i] = by_rows && i > 0 ? maps[0] : load_shared<Map>(lanes.slot<Sums>(thread, i, place.kept, 0));
      }
      write_all(first + place.kept, place.folded, maps);
    }
  }

  [[nodiscard]] RESTRIDE_KERNEL_CODE Map map_of(const Sums& sums) const {
    const Real left = centres ? 0 : sums.mean;  // What remains of the mean.
    const Real inverse = 1 / std::sqrt(sums.squares / sums.count + left * left + this->epsilon);
    if constexpr (Gradient) {
      const Real product = sums.products / sums.count + left * sums.g_mean;
      return {{centres ? sums.mean : 0, inverse},
              -product * inverse * inverse * inverse,
              centres ? -sums.g_mean * inverse : 0};
    } else {
      return {centres ? sums.mean : 0, inverse};
    }
  }

  /// The parameter's values for the elements of one read.
  RESTRIDE_KERNEL_CODE void values_for(const std::byte* parameter, std::uint32_t count, Real usual,
                                       Real* values) const {
    if (by_rows) {
      this->template load<Count>(parameter, std::size_t{count} * Count, usual, values);
    } else {
      const Real value = this->value(parameter, count, usual);
      RESTRIDE_UNROLL
      for (int i = 0; i < Count; ++i) {
        values[i] = value;
      }
    }
  }

  /// Calls `use(folded index, offset, x, scale * dy)` for each of a thread's reads.
  template <class Use>
  RESTRIDE_KERNEL_CODE void each_read(std::uint32_t at, std::uint32_t start, const Use& use) const {
    const std::uint32_t within = kept_in_outer.take_digit(at);
    const std::int64_t base = at * outer_stride + std::int64_t{within} * std::int64_t{sizeof(Items)};
    RESTRIDE_NO_UNROLL
    for (std::uint32_t first = start; first < folded; first += in_flight * lanes.folded.value()) {
      Items held[2][in_flight]{};
      RESTRIDE_UNROLL
      for (int read = 0; read < in_flight; ++read) {
        if (const std::uint32_t count = first + read * lanes.folded.value(); count < folded) {
          held[0][read] = Items::load(this->x + base + count * folded_stride);
          held[1][read] = Gradient ? Items::load(this->dy + base + count * folded_stride) : Items{};
        }
      }
      RESTRIDE_UNROLL
      for (int read = 0; read < in_flight; ++read) {
        if (const std::uint32_t count = first + read * lanes.folded.value(); count < folded) {
          Real values[3][Count];
          held[0][read].unpack(values[0]);
          if constexpr (Gradient) {
            held[1][read].unpack(values[1]);
            values_for(this->scale, count, 1, values[2]);
            RESTRIDE_UNROLL
            for (int i = 0; i < Count; ++i) {
              values[1][i] *= values[2][i];
            }
          }
          use(count, base + count * folded_stride, values[0], values[1]);
        }
      }
    }
  }

  /// A thread sums its differences from the first value that it reads.
  RESTRIDE_KERNEL_CODE void add_all(std::uint32_t at, std::uint32_t start, Thread thread) const {
    Real shift[Count]{};
    Real sums[4][Count]{};
    Real count = 0;
    each_read(at, at < kept ? start : folded, [&](std::uint32_t index, std::int64_t, const Real* x, const Real* g) {
      if (index == start) {
        RESTRIDE_UNROLL
        for (int i = 0; i < Count; ++i) {
          shift[i] = by_rows ? x[0] : x[i];
        }
      }
      RESTRIDE_UNROLL
      for (int i = 0; i < Count; ++i) {
        const Real difference = x[i] - shift[i];
        sums[0][i] += difference;
        sums[1][i] += difference * difference;
        if constexpr (Gradient) {
          sums[2][i] += g[i];
          sums[3][i] += g[i] * difference;
        }
      }
      count += by_rows ? Count : 1;
    });
    if (by_rows) {
      RESTRIDE_UNROLL
      for (int i = 4; i < 4 * Count; ++i) {
        sums[i % 4][0] += sums[i % 4][i / 4];
      }
    }
    const Real share = count > 0 ? 1 / count : 0;
    RESTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) {
      if (i == 0 || !by_rows) {
        const Real moved = sums[0][i] * share;
        const Real squares = sums[1][i] - moved * sums[0][i];
        const Moments<Real, false> of_x{count, shift[i] + moved, squares < 0 ? 0 : squares};
        if constexpr (Gradient) {
          lanes.deposit(thread, i, Sums{of_x, sums[2][i] * share, sums[3][i] - moved * sums[2][i]});
        } else {
          lanes.deposit(thread, i, of_x);
        }
      }
    }
  }

  RESTRIDE_KERNEL_CODE void write_all(std::uint32_t at, std::uint32_t start, const Map (&maps)[Count]) const {
    each_read(at, start, [&](std::uint32_t index, std::int64_t offset, Real* values, const Real* g) {
      Real parameters[2][Count];
      if constexpr (!Gradient) {
        values_for(this->scale, index, 1, parameters[0]);
        values_for(this->bias, index, 0, parameters[1]);
      }
      RESTRIDE_UNROLL
      for (int i = 0; i < Count; ++i) {
        const Real centred = values[i] - maps[i].mean;
        if constexpr (Gradient) {
          values[i] = maps[i].inverse * g[i] + maps[i].slope * centred + maps[i].level;
        } else {
          values[i] = centred * maps[i].inverse * parameters[0][i] + parameters[1][i];
        }
      }
      Items::pack(values).store(this->y + offset);
    });
  }
};

template <class Launch>
void launch_work(const LayerNorm& work, const Scratch& scratch, const Launch& launch) {
  with_float(work.data.dtype, [&]<class T>(T) {
    using Real = RealFor<T>;
    const NormOperands<T> operands(work.data);
    const LayerWalk walk(work, sizeof(T));
    const std::int64_t sets = work.data.dscale != nullptr ? work.outer * work.inner : 0;
    auto* const means = static_cast<Real*>(sets > 0 ? scratch(2 * sets * sizeof(Real)) : nullptr);
    with_read_count<T>(walk.per_read, [&](auto count) {
      if (work.data.dy != nullptr) {
        launch(LayerNormKernel<T, count, true>{operands, walk, work.centres, means, means + sets});
      } else {
        launch(LayerNormKernel<T, count, false>{operands, walk, work.centres, nullptr, nullptr});
      }
    });
    if (sets > 0) {
      const ChannelNorm across{.pass = ChannelNorm::Pass::gradient,
                               .data = work.data,
                               .outer = work.outer,
                               .lines = work.length,
                               .inner = work.inner,
                               .channels = work.length,
                               .mean = means,
                               .spread = means + sets};
      ChannelOperands<T> lines(across);
      const ChannelWalk along(1, work.outer, work.length, work.inner, sizeof(T));
      const SumPair* const partials = launch_sums<Summed::layer_gradient>(across, lines, along, scratch, launch);
      launch(NormTotalsKernel<T>(lines, across, along, partials, Totals::layer_parameters));
    }
  });
}

}  // namespace restride::cuda
