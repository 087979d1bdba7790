#pragma once

#include <algorithm>

#include "cuda/layers/formula.hpp"

namespace restride::cuda {

/// The loops over y from its fastest on, joined wherever all three tensors allow. Strides count bytes.
struct PointwiseLoops {
  struct Step {
    std::int64_t extent, a, b, y;
  };

  explicit PointwiseLoops(const Pointwise& work) {
    const Layout& layout = work.y.layout();
    const std::int64_t size = work.y.dtype().size();
    const Axes fastest_first = layout.memory_order().slowest_first().reversed();
    for (const char axis : fastest_first.letters()) {
      const int at = layout.axes().find(axis);
      const auto stride = [&](const Layout& of) { return of.extents()[at] == 1 ? 0 : of.strides()[at] * size; };
      const Step step{layout.extents()[at], stride(work.a.layout()),
                      stride((work.formula.join == Join::none ? work.a : work.b).layout()), stride(layout)};
      if (Step* last = count > 0 ? &steps[count - 1] : nullptr;
          last != nullptr && last->a * last->extent == step.a && last->b * last->extent == step.b) {
        last->extent *= step.extent;
      } else if (step.extent > 1) {
        steps[count++] = step;
      }
    }
    if (count == 0) {
      steps[count++] = {1, size, size, size};
    }
  }

  std::array<Step, max_rank> steps{};
  int count = 0;
};

template <class T>
struct PointwiseOperands {
  Evaluator<RealFor<T>> formula;
  const std::byte* a;
  const std::byte* b;
  std::byte* y;
};

/// Walks y in the order of its memory, `Count` elements at a time. Along those, a and b are contiguous or repeat.
/// With `Flat`, a is laid out as y, and b is absent or repeats along rows, which an item may straddle.
template <class T, int Count, bool Flat = false>
struct PointwiseKernel : PointwiseOperands<T> {
  static constexpr int phases = 1;
  static constexpr int per_thread = Flat ? 4 : (Count > 1 ? 2 : 8);
  using Items = Packed<T, Count>;

  Odometer<> items{};  ///< Gives a as the source, and b as the destination.
  Odometer<> rows{};   ///< If flat, gives b as the destination.
  Divisor row{};
  bool a_repeats = false;
  bool b_repeats = false;
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = 0;

  [[nodiscard]] RESTRIDE_KERNEL_CODE std::uint32_t locate(std::uint32_t block) const {
    return block * block_threads * per_thread;
  }

  [[nodiscard]] static RESTRIDE_KERNEL_CODE Items read(const std::byte* address, bool repeats) {
    if (Count == 1 || !repeats) {
      return Items::load(address);
    }
    struct {
      Word<sizeof(T)> value[Count];
    } copies;
    const auto one = load_global<Word<sizeof(T)>>(address);
    RESTRIDE_UNROLL
    for (auto& copy : copies.value) {
      copy = one;
    }
    return element::same_bits<Items>(copies);
  }

  /// The values of b for a flat item.
  RESTRIDE_KERNEL_CODE void read_rows(std::uint32_t item, RealFor<T> (&values)[Count]) const {
    std::uint32_t indices[2] = {item * Count, row.divide(item * Count + Count - 1)};
    const std::uint32_t left = row.value() - row.take_digit(indices[0]);
    Offsets offsets[2];
    rows.advance(indices, offsets);
    const RealFor<T> ends[2] = {load_real<T>(this->b + offsets[0].destination),
                                load_real<T>(this->b + offsets[1].destination)};
    RESTRIDE_UNROLL
    for (std::uint32_t i = 0; i < Count; ++i) {
      values[i] = i < left ? ends[0] : ends[1];
    }
  }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t first, Thread thread) const
    requires Flat
  {
    first += thread.index;
    Items held[per_thread]{};
    RESTRIDE_UNROLL
    for (int i = 0; i < per_thread; ++i) {
      if (const std::size_t item = first + i * block_threads; item < items.size()) {
        held[i] = Items::load(this->a + item * sizeof(Items));
      }
    }
    // One copy of the formula serves all items, which take turns in the first place.
    RESTRIDE_NO_UNROLL
    for (int i = 0; i < per_thread && first < items.size(); ++i, first += block_threads) {
      RealFor<T> values[2][Count]{};
      held[0].unpack(values[0]);
      RESTRIDE_UNROLL
      for (int next = 1; next < per_thread; ++next) {
        held[next - 1] = held[next];
      }
      if (this->formula.join != Join::none) {
        read_rows(first, values[1]);
      }
      this->formula.apply(values[0], values[1]);
      store_blended<T, Count>(this->y + std::size_t{first} * sizeof(Items), values[0], this->formula.beta);
    }
  }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(std::uint32_t first, Thread thread) const
    requires(!Flat)
  {
    first += thread.index;
    std::uint32_t indices[per_thread];
    Offsets offsets[per_thread];
    RESTRIDE_UNROLL
    for (int i = 0; i < per_thread; ++i) {
      indices[i] = first + i * block_threads;
    }
    items.advance(indices, offsets);
    Items held[2][per_thread]{};
    RESTRIDE_UNROLL
    for (int i = 0; i < per_thread; ++i) {
      if (first + i * block_threads < items.size()) {
        held[0][i] = read(this->a + offsets[i].source, a_repeats);
        if (this->formula.join != Join::none) {
          held[1][i] = read(this->b + offsets[i].destination, b_repeats);
        }
      }
    }
    RealFor<T> values[2][per_thread * Count];
    RESTRIDE_UNROLL
    for (int i = 0; i < per_thread; ++i) {
      held[0][i].unpack(values[0] + i * Count);
      held[1][i].unpack(values[1] + i * Count);
    }
    this->formula.apply(values[0], values[1]);
    RESTRIDE_UNROLL
    for (int i = 0; i < per_thread; ++i) {
      if (const std::size_t item = first + i * block_threads; item < items.size()) {
        store_blended<T, Count>(this->y + item * sizeof(Items), values[0] + i * Count, this->formula.beta);
      }
    }
  }
};

/// For an operand that is contiguous along another axis than y. A square tile of it turns in shared memory.
template <class T>
struct CrossedKernel : PointwiseOperands<T> {
  static constexpr int phases = 2;
  static constexpr std::uint32_t side = sizeof(T) == 8 ? 32 : 64;
  static constexpr std::uint32_t pitch = side + (sizeof(T) == 2 ? 2 : 1);
  static constexpr std::uint32_t row_step = block_threads / side;
  static constexpr int per_thread = side / row_step;
  using Item = Packed<T, 1>;

  PointwiseLoops::Step along{};   ///< Where y is contiguous.
  PointwiseLoops::Step across{};  ///< Where the operands that turn are.
  Divisor tiles_along{};
  Divisor tiles_across{};
  Odometer<> operands{};  ///< The other loops, for a and b.
  Odometer<> results{};
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = 2 * side * pitch * sizeof(T);

  struct Tile {
    const std::byte* a;
    const std::byte* b;
    std::byte* y;
    std::uint32_t length, width;  ///< What is left along and across.
  };

  [[nodiscard]] RESTRIDE_KERNEL_CODE Tile locate(std::uint32_t block) const {
    const std::uint32_t j = tiles_across.take_digit(block) * side;
    const std::uint32_t i = tiles_along.take_digit(block) * side;
    const Offsets rest = operands.at(block);
    return {this->a + rest.source + i * along.a + j * across.a, this->b + rest.destination + i * along.b + j * across.b,
            this->y + results.at(block).source + i * along.y + j * across.y,
            static_cast<std::uint32_t>(along.extent) - i, static_cast<std::uint32_t>(across.extent) - j};
  }

  /// The elements at this thread's rows of a tile. Those outside it are 0.
  static RESTRIDE_KERNEL_CODE void read(const std::byte* first, std::int64_t row_stride, std::int64_t column_stride,
                                        std::uint32_t rows, std::uint32_t columns, Thread thread,
                                        Item (&held)[per_thread]) {
    const std::uint32_t row = thread.index / side;
    const std::uint32_t column = thread.index % side;
    const std::byte* address = first + row * row_stride + column * column_stride;
    rows = column < columns ? rows : 0;
    RESTRIDE_UNROLL
    for (int i = 0; i < per_thread; ++i, address += row_step * row_stride) {
      held[i] = row + i * row_step < rows ? Item::load(address) : Item{};
    }
  }

  template <int Phase>
  RESTRIDE_KERNEL_CODE void step(const Tile& tile, Thread thread) const {
    const std::uint32_t row = thread.index / side;
    const std::uint32_t column = thread.index % side;
    RealFor<T> values[2][per_thread]{};
    RESTRIDE_UNROLL
    for (int operand = 0; operand < 2; ++operand) {
      const std::byte* const first = operand == 0 ? tile.a : tile.b;
      const std::int64_t stride_along = operand == 0 ? along.a : along.b;
      const std::int64_t stride_across = operand == 0 ? across.a : across.b;
      std::byte* const turned = thread.shared + operand * side * pitch * sizeof(T);
      const bool turns = stride_across == sizeof(T) && stride_along != 0;
      if ((operand == 1 && this->formula.join == Join::none) || (Phase == 0 && !turns)) {
        continue;
      }
      Item held[per_thread];
      if (Phase == 0) {
        read(first, stride_along, sizeof(T), tile.length, tile.width, thread, held);
      } else if (!turns) {
        read(first, stride_across, stride_along, tile.width, tile.length, thread, held);
      }
      RESTRIDE_UNROLL
      for (int i = 0; i < per_thread; ++i) {
        if constexpr (Phase == 0) {
          store_shared(turned + ((row + i * row_step) * pitch + column) * sizeof(T), held[i]);
        } else {
          (turns ? load_shared<Item>(turned + (column * pitch + row + i * row_step) * sizeof(T)) : held[i])
              .unpack(&values[operand][i]);
        }
      }
    }
    if constexpr (Phase == 1) {
      this->formula.apply(values[0], values[1]);
      std::byte* address = tile.y + row * across.y + column * sizeof(T);
      RESTRIDE_UNROLL
      for (int i = 0; i < per_thread; ++i, address += row_step * across.y) {
        if (column < tile.length && row + i * row_step < tile.width) {
          store_blended<T, 1>(address, &values[0][i], this->formula.beta);
        }
      }
    }
  }
};

template <int Count, class T, class Launch>
void launch_in_order(const PointwiseOperands<T>& operands, const PointwiseLoops& loops, const Launch& launch) {
  PointwiseKernel<T, Count> kernel{operands};
  for (int i = 0; i < loops.count; ++i) {
    const PointwiseLoops::Step& step = loops.steps[i];
    const int joined = i == 0 ? Count : 1;
    kernel.items.add({step.extent / joined, step.a * joined, step.b * joined});
  }
  kernel.a_repeats = loops.steps[0].a == 0;
  kernel.b_repeats = loops.steps[0].b == 0;
  kernel.blocks = divide_up(kernel.items.size(), block_threads * kernel.per_thread);
  launch(kernel);
}

/// Launches the flat kernel, if it takes the loops.
template <int Count, class T, class Launch>
bool launch_flat(const PointwiseOperands<T>& operands, const PointwiseLoops& loops, const Launch& launch) {
  PointwiseKernel<T, Count, true> kernel{operands};
  const PointwiseLoops::Step& inner = loops.steps[0];
  bool takes = inner.a == inner.y && (operands.formula.join == Join::none || (inner.b == 0 && inner.extent >= Count));
  for (int i = 1; i < loops.count; ++i) {
    kernel.rows.add({loops.steps[i].extent, 0, loops.steps[i].b});
    takes = takes && loops.steps[i].a == loops.steps[i].y;
  }
  const std::int64_t elements = inner.extent * kernel.rows.size();
  if (!takes || elements % Count != 0) {
    return false;
  }
  kernel.row = Divisor(inner.extent);
  kernel.items.add({elements / Count});
  kernel.blocks = divide_up(kernel.items.size(), block_threads * kernel.per_thread);
  launch(kernel);
  return true;
}

template <class T, class Launch>
void launch_crossed(const PointwiseOperands<T>& operands, const PointwiseLoops& loops, int across,
                    const Launch& launch) {
  CrossedKernel<T> kernel{operands, loops.steps[0], loops.steps[across]};
  kernel.tiles_along = Divisor(divide_up(kernel.along.extent, kernel.side));
  kernel.tiles_across = Divisor(divide_up(kernel.across.extent, kernel.side));
  for (int i = 1; i < loops.count; ++i) {
    if (const PointwiseLoops::Step& step = loops.steps[i]; i != across) {
      kernel.operands.add({step.extent, step.a, step.b});
      kernel.results.add({step.extent, step.y});
    }
  }
  kernel.blocks = kernel.tiles_along.value() * kernel.tiles_across.value() * kernel.results.size();
  launch(kernel);
}

template <class Launch>
void launch_work(const Pointwise& work, const Scratch&, const Launch& launch) {
  with_float(work.y.dtype(), [&]<class T>(T) {
    constexpr std::int64_t size = sizeof(T);
    constexpr int count = 16 / size;
    // On a narrower tile most threads would idle, and the cache joins strided reads well enough.
    constexpr std::int64_t least_side = 12;
    PointwiseOperands<T> operands{
        Evaluator<RealFor<T>>(work.formula, size == 2), static_cast<const std::byte*>(work.a.data()),
        static_cast<const std::byte*>(work.b.data()), static_cast<std::byte*>(work.y.mutable_data())};
    PointwiseLoops loops(work);
    PointwiseLoops::Step& inner = loops.steps[0];
    for (int i = 1; i < loops.count && inner.extent >= least_side; ++i) {
      const PointwiseLoops::Step& step = loops.steps[i];
      if (step.extent >= least_side && ((inner.a > size && step.a == size) || (inner.b > size && step.b == size))) {
        launch_crossed(operands, loops, i, launch);
        return;
      }
    }
    const std::int64_t left = inner.extent % count;
    if ((work.formula.join == Join::none || left != 0) && launch_flat<count>(operands, loops, launch)) {
      return;
    }
    // A second launch for the end of a lone loop pays only on many elements.
    if (inner.a <= size && inner.b <= size && (left == 0 || (loops.count == 1 && inner.extent > 1 << 20))) {
      inner.extent -= left;
      launch_in_order<count>(operands, loops, launch);
      operands.a += inner.extent * inner.a;
      operands.b += inner.extent * inner.b;
      operands.y += inner.extent * size;
      inner.extent = left;
    }
    if (inner.extent > 0) {
      launch_in_order<1>(operands, loops, launch);
    }
  });
}

}  // namespace restride::cuda
