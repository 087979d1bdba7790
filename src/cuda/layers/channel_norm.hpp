// Batch and group norm. Training and the gradient first take the sums of each set.
#pragma once

#include "cuda/layers/channel_sums.hpp"

namespace restride::cuda {

/// Writes `slope * (x - mean) + gain * dy + level`. It starts at the end, which the sums have left in the cache.
template <class T, int Count, bool Gradient>
struct NormApplyKernel : ChannelOperands<T>, ChannelWalk {
  static constexpr bool follows = true;
  static constexpr int phases = 1;
  static constexpr int in_flight = Count > 1 ? (Gradient ? 2 : 4) : 8;
  using Real = RealFor<T>;
  using Items = Packed<T, Count>;

  Real beta;
  bool has_variance;  ///< Instead of the inverse deviation.
  std::uint32_t shared_bytes = 0;

  struct Map {
    Real mean, slope, gain, level;
  };

  [[nodiscard]] RESTRIDE_KERNEL_CODE Map map_of(std::uint32_t at) const {
    const std::size_t set = this->set_of(at);
    const std::uint32_t channel = this->channel_of(at);
    const Real given = this->spread[set];
    const Real factor = this->alpha * (has_variance ? 1 / std::sqrt(given + this->epsilon) : given);
    const Real gain = factor * this->value(this->scale, channel, 1);
    if constexpr (Gradient) {
      return {this->mean[set], -factor * this->slopes[2 * set + 1], gain, -factor * this->slopes[2 * set]};
    } else {
      return {this->mean[set], gain, 0, this->alpha * this->value(this->bias, channel, 0)};
    }
  }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(const Share& share, Thread thread) const {
    const Lanes::Place place = lanes.place(thread);
    if (!place.used || share.first_kept + place.kept >= kept) {
      return;
    }
    const std::uint32_t at = share.first_kept + place.kept;
    Map maps[Count];
    RESTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) {
      maps[i] = by_rows && i > 0 ? maps[0] : map_of(line(at, i));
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
          write(this->y + offsets[read], maps, held[0][read], held[1][read]);
        }
      }
    }
  }

  RESTRIDE_KERNEL_CODE void write(std::byte* address, const Map (&maps)[Count], Items of_x, Items of_dy) const {
    Real values[2][Count];
    of_x.unpack(values[0]);
    of_dy.unpack(values[1]);
    RESTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) {
      const Real level = Gradient ? maps[i].gain * values[1][i] + maps[i].level : maps[i].level;
      values[0][i] = maps[i].slope * (values[0][i] - maps[i].mean) + level;
    }
    store_blended<T, Count>(address, values[0], beta);
  }
};

template <class Launch>
void launch_work(const ChannelNorm& work, const Scratch& scratch, const Launch& launch) {
  using Pass = ChannelNorm::Pass;
  with_float(work.data.dtype, [&]<class T>(T) {
    ChannelOperands<T> operands(work);
    const ChannelWalk walk(work.slabs, work.outer, work.lines, work.inner, sizeof(T));
    const auto add_up = [&](const SumPair* partials, Totals totals) {
      launch(NormTotalsKernel<T>(operands, work, walk, partials, totals));
    };
    if (work.pass == Pass::gradient) {
      const SumPair* const partials = launch_sums<Summed::gradient>(work, operands, walk, scratch, launch);
      const bool sets_are_channels = work.group == 1 && work.slabs * work.lines == work.channels;
      add_up(partials, sets_are_channels ? Totals::parameters_and_slopes : Totals::slopes);
      if (!sets_are_channels && work.data.dscale != nullptr) {
        add_up(partials, Totals::parameters);
      }
    } else if (work.pass != Pass::inference) {
      add_up(launch_sums<Summed::moments>(work, operands, walk, scratch, launch), Totals::statistics);
    }
    const auto beta = static_cast<RealFor<T>>(work.beta);
    with_read_count<T>(walk.per_read, [&](auto count) {
      if (work.pass == Pass::gradient) {
        launch(NormApplyKernel<T, count, true>{operands, walk, beta, false});
      } else if (work.pass != Pass::statistics) {
        launch(NormApplyKernel<T, count, false>{operands, walk, beta, work.pass == Pass::inference});
      }
    });
  });
}

}  // namespace restride::cuda
