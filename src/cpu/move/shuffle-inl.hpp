// The kernel that follows a `Shuffle`. vector_kernels.cpp includes this once for each instruction set, inside its
// namespace.

/// Makes `Blocks` blocks of `Windows` windows each in every one of `planes`, with the picks in registers.
template <std::size_t Blocks, std::size_t Windows>
void shuffle_blocks(const Shuffle::Block* blocks, const Shuffle::Window* windows, std::span<const Tile::Plane> planes,
                    const std::byte* source, std::byte* output) {
  const hn::Full128<std::uint8_t> d;
  hn::Vec<decltype(d)> picks[Blocks * Windows];
  std::int64_t sources[Blocks * Windows];
  std::int64_t outputs[Blocks];
#pragma GCC unroll 12
  for (std::size_t index = 0; index < Blocks * Windows; ++index) {
    picks[index] = hn::LoadU(d, windows[index].picks.data());
    sources[index] = windows[index].source;
    outputs[index / Windows] = blocks[index / Windows].output;
  }
  for (const Tile::Plane plane : planes) {
    const std::byte* from = source + plane.source;
    std::byte* to = output + plane.output;
#pragma GCC unroll 3
    for (std::size_t block = 0; block < Blocks; ++block) {
      auto bytes = hn::Zero(d);
#pragma GCC unroll 12
      for (std::size_t index = block * Windows; index < (block + 1) * Windows; ++index) {
        bytes = hn::Or(bytes, hn::TableLookupBytesOr0(load(d, from + sources[index]), picks[index]));
      }
      store(d, bytes, to + outputs[block]);
    }
  }
}

template <std::size_t Blocks, std::size_t... Index>
constexpr auto shufflers(std::index_sequence<Index...> /*windows*/) {
  return std::array{&shuffle_blocks<Blocks, Index + 1>...};
}

/// Three like blocks go together where the registers allow. For the usual stretch, that writes the output in order.
inline void shuffle(const Tile& tile, const std::byte* source, std::byte* output, Pipeline& pipeline) {
  static constexpr auto singly = shufflers<1>(std::make_index_sequence<max_windows>());
  static constexpr auto in_threes = shufflers<3>(std::make_index_sequence<max_windows / 3>());
  constexpr std::size_t batch = 32;
  const std::span blocks(tile.shuffle.blocks);
  Pacer pacer(pipeline);
  for (std::span rest(tile.planes); !rest.empty();) {
    const auto planes = rest.first(std::min(batch, rest.size()));
    rest = rest.subspan(planes.size());
    const Shuffle::Window* windows = tile.shuffle.windows.data();
    for (std::size_t at = 0; at < blocks.size();) {
      const std::size_t each = blocks[at].windows;
      const bool three = each <= in_threes.size() && at + 2 < blocks.size() && blocks[at + 1].windows == each &&
                         blocks[at + 2].windows == each;
      (three ? in_threes[each - 1] : singly[each - 1])(&blocks[at], windows, planes, source, output);
      const std::size_t done = three ? 3 : 1;
      at += done;
      windows += done * each;
      pacer.moved(static_cast<std::int64_t>(done * planes.size()) * block_bytes);
    }
  }
}
