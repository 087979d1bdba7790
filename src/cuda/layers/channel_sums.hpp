// Sums over all of a tensor's axes but its lines, in two launches: partial sums, and their totals.
#pragma once

#include <cmath>

#include "cuda/layers/channel_walk.hpp"

namespace restride::cuda {

/// What is summed: d and d * d, where d is x less the first element of its set; dy and dy * (x - mean); or dy and
/// dy * x, where x is first normalised along the lines.
enum class Summed { moments, gradient, layer_gradient };

struct alignas(16) SumPair {
  double first = 0;
  double second = 0;

  RESTRIDE_KERNEL_CODE void operator+=(const SumPair& other) {
    first += other.first;
    second += other.second;
  }
};

/// `NormData`, for a kernel on elements of type T.
template <class T>
struct NormOperands {
  using Real = RealFor<T>;

  explicit NormOperands(const NormData& data)
      : x(static_cast<const std::byte*>(data.x)),
        dy(static_cast<const std::byte*>(data.dy)),
        y(static_cast<std::byte*>(data.y)),
        scale(static_cast<const std::byte*>(data.scale)),
        bias(static_cast<const std::byte*>(data.bias)),
        epsilon(static_cast<Real>(data.epsilon)),
        narrow(data.parameter_type.size() < std::int64_t{sizeof(Real)}) {}

  /// `Count` values of a parameter, from an index that is a multiple of that.
  template <int Count>
  RESTRIDE_KERNEL_CODE void load(const std::byte* parameter, std::size_t index, Real usual, Real* values) const {
    constexpr int each = Count * sizeof(Real) > 16 ? Count / 2 : Count;
    if (parameter == nullptr) {
      RESTRIDE_UNROLL
      for (int i = 0; i < Count; ++i) {
        values[i] = usual;
      }
    } else if (sizeof(T) == 2 && narrow) {
      Packed<T, Count>::load(parameter + index * sizeof(T)).unpack(values);
    } else {
      RESTRIDE_UNROLL
      for (int i = 0; i < Count; i += each) {
        Packed<Real, each>::load(parameter + (index + i) * sizeof(Real)).unpack(values + i);
      }
    }
  }

  [[nodiscard]] RESTRIDE_KERNEL_CODE Real value(const std::byte* parameter, std::size_t index, Real usual) const {
    load<1>(parameter, index, usual, &usual);
    return usual;
  }

  RESTRIDE_KERNEL_CODE void store(std::byte* parameter, std::size_t index, Real value) const {
    if (parameter != nullptr && narrow) {
      Packed<T, 1>::pack(&value).store(parameter + index * sizeof(T));
    } else if (parameter != nullptr) {
      Packed<Real, 1>::pack(&value).store(parameter + index * sizeof(Real));
    }
  }

  const std::byte* x;
  const std::byte* dy;
  std::byte* y;
  const std::byte *scale, *bias;
  Real epsilon;
  bool narrow;  ///< Whether the parameters have 16 bits.
};

/// Those of a `ChannelNorm`. A *set* is the lines that share their statistics.
template <class T>
struct ChannelOperands : NormOperands<T> {
  using Real = RealFor<T>;

  explicit ChannelOperands(const ChannelNorm& work)
      : NormOperands<T>(work.data),
        mean(static_cast<Real*>(work.mean)),
        spread(static_cast<Real*>(work.spread)),
        alpha(static_cast<Real>(work.alpha)),
        lines(work.lines),
        channels(work.channels),
        group(work.group),
        inner_samples(work.inner_samples),
        line_stride(work.inner * work.data.dtype.size()),
        slab_stride(work.outer * work.lines * line_stride) {}

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t channel_of(std::uint32_t line) const {
    std::uint32_t rest = inner_samples.divide(line);
    return channels.take_digit(rest);
  }
  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t set_of(std::uint32_t line) const {
    const std::uint32_t sample = inner_samples.take_digit(line);
    return group.divide(line) * inner_samples.value() + sample;
  }
  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t line_of_set(std::uint32_t set, std::uint32_t member) const {
    const std::uint32_t sample = inner_samples.take_digit(set);
    return (set * group.value() + member) * inner_samples.value() + sample;
  }
  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t line_of_channel(std::uint32_t channel, std::uint32_t sample) const {
    const std::uint32_t inner = inner_samples.take_digit(sample);
    return (sample * channels.value() + channel) * inner_samples.value() + inner;
  }
  /// The set's first element.
  [[nodiscard]] RESTRIDE_KERNEL_CODE Real origin(std::uint32_t set) const {
    std::uint32_t slab = line_of_set(set, 0);
    const std::uint32_t line = lines.take_digit(slab);
    return load_real<T>(this->x + slab * slab_stride + line * line_stride);
  }

  Real *mean, *spread;
  /// The gradient's two means for each set: of scale * dy, and of what that takes from dx for each x - mean.
  Real* slopes = nullptr;
  Real alpha;
  Divisor lines, channels, group, inner_samples;
  std::int64_t line_stride, slab_stride;
};

/// A thread sums its differences from the first value that it reads, which keeps float32 exact enough whatever the
/// mean. Between threads the sums are float64.
template <class T, int Count, Summed What>
struct NormSumsKernel : ChannelOperands<T>, ChannelWalk {
  static constexpr int phases = 3;
  static constexpr int in_flight = Count > 1 ? 4 : 8;
  static constexpr bool of_dy = What != Summed::moments;
  using Real = RealFor<T>;
  using Items = Packed<T, Count>;

  SumPair* partials;  ///< For each part, one for each line or column.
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

  /// A layer norm has its statistics for each outer and inner index.
  [[nodiscard]] RESTRIDE_KERNEL_CODE Real normalised(Real value, std::uint32_t at, std::uint32_t count, int i) const {
    std::uint32_t column = at * Count + i;
    const std::uint32_t place = by_rows ? count * Count + i : count * inner.value() + inner.take_digit(column);
    return (value - this->mean[place]) * this->spread[place];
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
      if (What == Summed::gradient && works) {
        shift[i] = by_rows && i > 0 ? shift[0] : this->mean[this->set_of(line(at, i))];
      }
    }
    RESTRIDE_NO_UNROLL
    for (std::uint32_t first = start; works && first < folded; first += in_flight * stride()) {
      Items held[2][in_flight]{};
      RESTRIDE_UNROLL
      for (int read = 0; read < in_flight; ++read) {
        if (const std::uint32_t count = first + read * stride(); count < folded) {
          const std::int64_t place_of = offset(at, count, sizeof(Items));
          held[0][read] = Items::load(this->x + place_of);
          held[1][read] = of_dy ? Items::load(this->dy + place_of) : Items{};
        }
      }
      if (!of_dy && first == start) {
        held[0][0].unpack(shift);
      }
      RESTRIDE_UNROLL
      for (int read = 0; read < in_flight; ++read) {
        if (const std::uint32_t count = first + read * stride(); count < folded) {
          Real values[2][Count];
          held[0][read].unpack(values[0]);
          held[1][read].unpack(values[1]);
          RESTRIDE_UNROLL
          for (int i = 0; i < Count; ++i) {
            const Real difference =
                What == Summed::layer_gradient ? normalised(values[0][i], at, count, i) : values[0][i] - shift[i];
            const Real factor = of_dy ? values[1][i] : difference;
            sums[0][i] += factor;
            sums[1][i] += factor * difference;
          }
          ++reads;
        }
      }
    }
    SumPair total;
    Real origin = 0;
    RESTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) {
      if (!of_dy && works && (i == 0 || !by_rows)) {
        origin = this->origin(this->set_of(line(at, i)));
      }
      const double moved = of_dy ? 0 : double{shift[i]} - origin;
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

/// What totals are taken for: each set's statistics or slopes, each channel's gradients, or both of the latter where
/// a set is a channel. A layer norm's sums for its parameters are normalised already.
enum class Totals { statistics, slopes, parameters, parameters_and_slopes, layer_parameters };

/// Adds up the partial sums of each set or channel, and writes what follows from them.
template <class T>
struct NormTotalsKernel : ChannelOperands<T> {
  static constexpr bool follows = true;
  static constexpr int phases = 3;
  static constexpr std::uint32_t shared_bytes = block_threads * sizeof(SumPair);
  using Real = RealFor<T>;

  NormTotalsKernel(const ChannelOperands<T>& operands, const ChannelNorm& work, const ChannelWalk& walk,
                   const SumPair* sums, Totals wanted)
      : ChannelOperands<T>(operands),
        partials(sums),
        dscale(static_cast<std::byte*>(work.data.dscale)),
        dbias(static_cast<std::byte*>(work.data.dbias)),
        running{static_cast<Real*>(work.running[0]), static_cast<Real*>(work.running[1])},
        momentum(work.momentum),
        count(static_cast<double>(work.outer * work.inner * work.group)),
        totals(wanted),
        all_lines(work.slabs * work.lines),
        columns(walk.by_rows ? 1 : work.inner),
        members(of_sets() ? work.group : all_lines / work.channels),
        kept(all_lines / members.value()),
        terms(walk.parts.value() * members.value() * columns.value()) {
    const auto folded = std::min<std::int64_t>(std::bit_ceil<std::uint64_t>(divide_up(terms, 4)), block_threads);
    const bool runs = columns.value() > 1 || (of_sets() && work.group > 1 && work.inner_samples == 1);
    lanes = {Divisor(block_threads / folded), Divisor(folded), runs};
    blocks = divide_up(kept, block_threads / folded);
  }

  [[nodiscard]] RESTRIDE_KERNEL_CODE bool of_sets() const { return totals <= Totals::slopes; }

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t locate(std::uint32_t block) const {
    return block * lanes.kept.value();
  }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t first, Thread thread) const {
    if constexpr (Phase == 0) {
      const Lanes::Place place = lanes.place(thread);
      const std::uint32_t end = first + place.kept < kept ? terms : 0;
      SumPair sums;
      RESTRIDE_UNROLL_4
      for (std::uint32_t index = place.folded; index < end; index += lanes.folded.value()) {
        sums += term(first + place.kept, index);
      }
      lanes.deposit(thread, 0, sums);
    } else if constexpr (Phase == 1) {
      lanes.narrow<SumPair>(thread, 1);
    } else {
      lanes.collect<SumPair>(thread, 1, [&](std::uint32_t lane, std::uint32_t, const SumPair& sums) {
        if (first + lane < kept) {
          totals == Totals::statistics ? write_statistics(first + lane, sums) : write_gradients(first + lane, sums);
        }
      });
    }
  }

  [[nodiscard]] RESTRIDE_KERNEL_CODE SumPair term(std::uint32_t at, std::uint32_t index) const {
    const std::uint32_t column = columns.take_digit(index);
    const std::uint32_t member = members.take_digit(index);
    const std::uint32_t line = of_sets() ? this->line_of_set(at, member) : this->line_of_channel(at, member);
    const SumPair sums = partials[(std::size_t{index} * all_lines + line) * columns.value() + column];
    const double weight = totals == Totals::slopes ? this->value(this->scale, this->channel_of(line), 1) : 1;
    return {sums.first * weight,
            sums.second * (totals == Totals::parameters ? this->spread[this->set_of(line)] : weight)};
  }

  RESTRIDE_KERNEL_CODE void write_gradients(std::size_t at, const SumPair& sums) const {
    const bool both = totals == Totals::parameters_and_slopes;
    const double inverse = both || of_sets() ? this->spread[at] : 1;
    if (!of_sets()) {
      this->store(dscale, at, static_cast<Real>(this->alpha * sums.second * inverse));
      this->store(dbias, at, static_cast<Real>(this->alpha * sums.first));
    }
    if (both || of_sets()) {
      const double weight = (both ? this->value(this->scale, at, 1) : 1) / count;
      this->slopes[2 * at] = static_cast<Real>(weight * sums.first);
      this->slopes[2 * at + 1] = static_cast<Real>(weight * sums.second * inverse * inverse);
    }
  }

  RESTRIDE_KERNEL_CODE void write_statistics(std::uint32_t set, const SumPair& sums) const {
    const double first = sums.first / count;
    const double second = sums.second / count;
    const double average = this->origin(set) + first;
    const double variance = second < first * first ? 0 : second - first * first;
    this->mean[set] = static_cast<Real>(average);
    this->spread[set] = static_cast<Real>(1 / std::sqrt(variance + this->epsilon));
    if (running[0] != nullptr) {
      running[0][set] = static_cast<Real>((1 - momentum) * running[0][set] + momentum * average);
      running[1][set] = static_cast<Real>((1 - momentum) * running[1][set] + momentum * variance * count / (count - 1));
    }
  }

  const SumPair* partials;
  std::byte *dscale, *dbias;
  Real* running[2];
  double momentum, count;
  Totals totals;
  std::uint32_t all_lines;
  Divisor columns;  ///< Of one line.
  Divisor members;  ///< The lines of one set or channel.
  std::uint32_t kept, terms;
  Lanes lanes{};
  std::uint32_t blocks = 0;
};

/// Calls `use` with how many elements a thread reads at once, as a constant.
template <class T, class Use>
void with_read_count(std::uint32_t per_read, const Use& use) {
  with_constant<1, 16 / sizeof(T)>(per_read, use);
}

/// Queues the partial sums and returns them. `operands` gains room for its slopes.
template <Summed What, class T, class Launch>
const SumPair* launch_sums(const ChannelNorm& work, ChannelOperands<T>& operands, const ChannelWalk& walk,
                           const Scratch& scratch, const Launch& launch) {
  const std::int64_t lines = work.slabs * work.lines;
  const std::int64_t terms = walk.parts.value() * (walk.by_rows ? 1 : work.inner);
  auto* const partials = static_cast<SumPair*>(scratch(lines * (terms + 1) * sizeof(SumPair)));
  operands.slopes = reinterpret_cast<RealFor<T>*>(partials + lines * terms);
  with_read_count<T>(walk.per_read,
                     [&](auto count) { launch(NormSumsKernel<T, count, What>{operands, walk, partials}); });
  return partials;
}

}  // namespace restride::cuda
