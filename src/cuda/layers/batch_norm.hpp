// Training and the gradient take three launches: partial sums, each channel's totals, and the result.
#pragma once

#include <cmath>

#include "cuda/layers/channel_walk.hpp"

namespace restride::cuda {

/// For training, the sums of d and d * d, where d is x less its channel's first element. For the gradient, those of dy
/// and dy * (x - mean).
struct alignas(16) SumPair {
  double first = 0;
  double second = 0;

  RESTRIDE_KERNEL_CODE void operator+=(const SumPair& other) {
    first += other.first;
    second += other.second;
  }
};

template <class T>
struct NormOperands {
  using Real = RealFor<T>;

  const std::byte* x;
  const std::byte* dy;
  std::byte* y;
  const Real *scale, *bias, *mean, *spread;
  Real* slopes;  ///< The gradient's two means for each channel: of dy, and of what it takes from dx for each x - mean.
  std::int64_t channel_stride;
  Real epsilon, alpha, beta;
  BatchNorm::Pass pass;

  [[nodiscard]] RESTRIDE_KERNEL_CODE Real origin(std::uint32_t channel) const {
    return load_real<T>(x + channel * channel_stride);
  }
};

/// A thread sums its differences from the first value that it reads, which keeps float32 exact enough whatever the
/// mean. Between threads the sums are float64.
template <class T, int Count, bool Gradient>
struct NormSumsKernel : NormOperands<T>, ChannelWalk {
  static constexpr int phases = 3;
  static constexpr int in_flight = Count > 1 ? 4 : 8;
  using Real = RealFor<T>;
  using Items = Packed<T, Count>;

  SumPair* partials;  ///< For each part, one for each channel or column.
  std::uint32_t shared_bytes = block_threads * (by_rows ? 1 : Count) * sizeof(SumPair);

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(const Share& share, Thread thread) const {
    const std::uint32_t width = by_rows ? 1 : Count;
    if constexpr (Phase == 0) {
      add_all(share, thread);
    } else if constexpr (Phase == 1) {
      lanes.narrow<SumPair>(thread, width);
    } else {
      lanes.collect<SumPair>(thread, width, [&](std::uint32_t lane, std::uint32_t which, const SumPair& sums) {
        if (const std::uint32_t at = share.first_kept + lane; at < kept) {
          partials[(std::size_t{share.part} * kept + at) * width + which] = sums;
        }
      });
    }
  }

  RESTRIDE_KERNEL_CODE void add_all(const Share& share, Thread thread) const {
    const Lanes::Place place = lanes.place(thread);
    const std::uint32_t at = share.first_kept + place.kept;
    const std::uint32_t start = share.part * lanes.folded.value() + place.folded;
    const bool works = place.used && at < kept && start < folded;
    Real shift[Count]{};
    Real sums[2][Count]{};
    std::uint32_t reads = 0;
    RESTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) {
      shift[i] = Gradient && works ? this->mean[channel(at, i)] : 0;
    }
    RESTRIDE_NO_UNROLL
    for (std::uint32_t first = start; works && first < folded; first += in_flight * stride()) {
      Items held[2][in_flight]{};
      RESTRIDE_UNROLL
      for (int read = 0; read < in_flight; ++read) {
        if (const std::uint32_t count = first + read * stride(); count < folded) {
          const std::int64_t place_of = offset(at, count, sizeof(Items));
          held[0][read] = Items::load(this->x + place_of);
          held[1][read] = Gradient ? Items::load(this->dy + place_of) : Items{};
        }
      }
      if (!Gradient && first == start) {
        held[0][0].unpack(shift);
      }
      RESTRIDE_UNROLL
      for (int read = 0; read < in_flight; ++read) {
        if (first + read * stride() < folded) {
          Real values[2][Count];
          held[0][read].unpack(values[0]);
          held[1][read].unpack(values[1]);
          RESTRIDE_UNROLL
          for (int i = 0; i < Count; ++i) {
            const Real difference = values[0][i] - shift[i];
            const Real factor = Gradient ? values[1][i] : difference;
            sums[0][i] += factor;
            sums[1][i] += factor * difference;
          }
          ++reads;
        }
      }
    }
    SumPair total;
    RESTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) {
      const double moved = Gradient || !works ? 0 : double{shift[i]} - this->origin(channel(at, i));
      const SumPair own{sums[0][i] + reads * moved, sums[1][i] + moved * (2.0 * sums[0][i] + reads * moved)};
      total += own;
      if (!by_rows) {
        lanes.deposit(thread, i, own);
      }
    }
    if (by_rows) {
      lanes.deposit(thread, 0, total);
    }
  }
};

/// Adds up each channel's partial sums, and writes what follows from them.
template <class T>
struct NormTotalsKernel : NormOperands<T> {
  static constexpr bool follows = true;
  static constexpr int phases = 3;
  using Real = RealFor<T>;

  const SumPair* partials;
  Real* results[2];
  Real* running[2];
  double momentum, count;
  std::uint32_t channels, terms;
  Divisor columns;  ///< Of one channel.
  Lanes lanes{};
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = block_threads * sizeof(SumPair);

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t locate(std::uint32_t block) const {
    return block * lanes.kept.value();
  }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t first, Thread thread) const {
    if constexpr (Phase == 0) {
      const Lanes::Place place = lanes.place(thread);
      const std::uint32_t end = first + place.kept < channels ? terms : 0;
      SumPair sums;
      RESTRIDE_UNROLL_4
      for (std::uint32_t term = place.folded; term < end; term += lanes.folded.value()) {
        std::uint32_t part = term;
        const std::uint32_t column = columns.take_digit(part);
        sums += partials[(std::size_t{part} * channels + first + place.kept) * columns.value() + column];
      }
      lanes.deposit(thread, 0, sums);
    } else if constexpr (Phase == 1) {
      lanes.narrow<SumPair>(thread, 1);
    } else {
      lanes.collect<SumPair>(thread, 1, [&](std::uint32_t lane, std::uint32_t, const SumPair& sums) {
        if (first + lane < channels) {
          write(first + lane, sums);
        }
      });
    }
  }

  RESTRIDE_KERNEL_CODE void write(std::uint32_t channel, const SumPair& sums) const {
    const double first = sums.first / count;
    const double second = sums.second / count;
    if (this->pass == BatchNorm::Pass::gradient) {
      const double inverse = this->spread[channel];
      results[0][channel] = static_cast<Real>(this->alpha * sums.second * inverse);
      results[1][channel] = static_cast<Real>(this->alpha * sums.first);
      this->slopes[2 * std::size_t{channel}] = static_cast<Real>(first);
      this->slopes[2 * std::size_t{channel} + 1] = static_cast<Real>(second * inverse * inverse);
      return;
    }
    const double average = this->origin(channel) + first;
    const double variance = second < first * first ? 0 : second - first * first;
    results[0][channel] = static_cast<Real>(average);
    results[1][channel] = static_cast<Real>(1 / std::sqrt(variance + this->epsilon));
    if (running[0] != nullptr) {
      running[0][channel] = static_cast<Real>((1 - momentum) * running[0][channel] + momentum * average);
      running[1][channel] =
          static_cast<Real>((1 - momentum) * running[1][channel] + momentum * variance * count / (count - 1));
    }
  }
};

/// Writes `slope * (x - mean) + gain * dy + level`. It starts at the end, which the sums have left in the cache.
template <class T, int Count, bool Gradient>
struct NormApplyKernel : NormOperands<T>, ChannelWalk {
  static constexpr bool follows = true;
  static constexpr int phases = 1;
  static constexpr int in_flight = Count > 1 ? (Gradient ? 2 : 4) : 8;
  using Real = RealFor<T>;
  using Items = Packed<T, Count>;

  std::uint32_t shared_bytes = 0;

  struct Line {
    Real mean, slope, gain, level;
  };

  [[nodiscard]] RESTRIDE_KERNEL_CODE Line line_of(std::size_t channel) const {
    const Real given = this->spread[channel];
    const Real inverse = this->pass == BatchNorm::Pass::inference ? 1 / std::sqrt(given + this->epsilon) : given;
    const Real gain = this->alpha * this->scale[channel] * inverse;
    if constexpr (Gradient) {
      return {this->mean[channel], -gain * this->slopes[2 * channel + 1], gain, -gain * this->slopes[2 * channel]};
    } else {
      return {this->mean[channel], gain, 0, this->alpha * this->bias[channel]};
    }
  }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(const Share& share, Thread thread) const {
    const Lanes::Place place = lanes.place(thread);
    if (!place.used || share.first_kept + place.kept >= kept) {
      return;
    }
    const std::uint32_t at = share.first_kept + place.kept;
    Line lines[Count];
    RESTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) {
      lines[i] = by_rows && i > 0 ? lines[0] : line_of(channel(at, i));
    }
    RESTRIDE_NO_UNROLL
    for (std::uint32_t first = share.part * lanes.folded.value() + place.folded; first < folded;
         first += in_flight * stride()) {
      Items held[2][in_flight]{};
      std::int64_t offsets[in_flight];
      RESTRIDE_UNROLL
      for (int read = 0; read < in_flight; ++read) {
        offsets[read] = -1;
        if (const std::uint32_t count = first + read * stride(); count < folded) {
          offsets[read] = offset(at, folded - 1 - count, sizeof(Items));
          held[0][read] = Items::load(this->x + offsets[read]);
          held[1][read] = Gradient ? Items::load(this->dy + offsets[read]) : Items{};
        }
      }
      RESTRIDE_UNROLL
      for (int read = 0; read < in_flight; ++read) {
        if (offsets[read] >= 0) {
          write(this->y + offsets[read], lines, held[0][read], held[1][read]);
        }
      }
    }
  }

  RESTRIDE_KERNEL_CODE void write(std::byte* address, const Line (&lines)[Count], Items of_x, Items of_dy) const {
    Real values[2][Count];
    of_x.unpack(values[0]);
    of_dy.unpack(values[1]);
    RESTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) {
      const Real level = Gradient ? lines[i].gain * values[1][i] + lines[i].level : lines[i].level;
      values[0][i] = lines[i].slope * (values[0][i] - lines[i].mean) + level;
    }
    store_blended<T, Count>(address, values[0], this->beta);
  }
};

template <class T, int Count, bool Gradient, class Launch>
void launch_norm(const BatchNorm& work, NormOperands<T> operands, const ChannelWalk& applying, const Scratch& scratch,
                 const Launch& launch) {
  using Real = RealFor<T>;
  if (work.pass != BatchNorm::Pass::inference) {
    const ChannelWalk walk(work.outer, work.channels, work.inner, sizeof(T), 8, 396);
    const std::int64_t columns = walk.by_rows ? 1 : work.inner;
    const std::int64_t terms = walk.parts.value() * columns;
    auto* const partials = static_cast<SumPair*>(scratch(work.channels * (terms + 1) * sizeof(SumPair)));
    operands.slopes = reinterpret_cast<Real*>(partials + work.channels * terms);
    launch(NormSumsKernel<T, Count, Gradient>{operands, walk, partials});

    const auto vector = [](void* data) { return static_cast<Real*>(data); };
    NormTotalsKernel<T> totals{operands,
                               partials,
                               {vector(work.results[0]), vector(work.results[1])},
                               {vector(work.running[0]), vector(work.running[1])},
                               work.momentum,
                               static_cast<double>(work.outer * work.inner),
                               static_cast<std::uint32_t>(work.channels),
                               static_cast<std::uint32_t>(terms),
                               Divisor(columns)};
    const auto folded = std::min<std::int64_t>(std::bit_ceil<std::uint64_t>(divide_up(terms, 4)), block_threads);
    totals.lanes = {Divisor(block_threads / folded), Divisor(folded), columns > 1};
    totals.blocks = divide_up(work.channels, block_threads / folded);
    launch(totals);
    if (!Gradient) {
      operands.mean = totals.results[0];
      operands.spread = totals.results[1];
    }
  }
  launch(NormApplyKernel<T, Count, Gradient>{operands, applying});
}

template <class Launch>
void launch_work(const BatchNorm& work, const Scratch& scratch, const Launch& launch) {
  with_float(work.dtype, [&]<class T>(T) {
    using Real = RealFor<T>;
    const auto vector = [](const void* data) { return static_cast<const Real*>(data); };
    const NormOperands<T> operands{static_cast<const std::byte*>(work.x),
                                   static_cast<const std::byte*>(work.dy),
                                   static_cast<std::byte*>(work.y),
                                   vector(work.scale),
                                   vector(work.bias),
                                   vector(work.mean),
                                   vector(work.spread),
                                   nullptr,
                                   work.inner * work.dtype.size(),
                                   static_cast<Real>(work.epsilon),
                                   static_cast<Real>(work.alpha),
                                   static_cast<Real>(work.beta),
                                   work.pass};
    const ChannelWalk walk(work.outer, work.channels, work.inner, sizeof(T), 8, 396);
    const auto with_count = [&]<int Count>() {
      if (work.pass == BatchNorm::Pass::gradient) {
        launch_norm<T, Count, true>(work, operands, walk, scratch, launch);
      } else {
        launch_norm<T, Count, false>(work, operands, walk, scratch, launch);
      }
    };
    walk.per_read > 1 ? with_count.template operator()<16 / sizeof(T)>() : with_count.template operator()<1>();
  });
}

}  // namespace restride::cuda
