// The kernels for 2 to 4 channels. vector_kernels.cpp includes this once for each instruction set, inside its
// namespace. Each needs at least a vector of pixels; at an edge, the last vector overlaps the one before.

template <std::int64_t Channels, class D>
void interleave(D d, const Tile& tile, const std::byte* source, std::byte* output, Pipeline& pipeline) {
  constexpr std::int64_t width = vector_bytes<D>;
  const std::int64_t bytes = tile.columns * tile.run;
  std::array<std::int64_t, Channels> sources{};
  std::copy_n(tile.row_sources.begin(), Channels, sources.begin());
  Pacer pacer(pipeline);
  for (const Tile::Plane plane : tile.planes) {
    for (std::int64_t next = 0; next < bytes; next += width) {
      const std::int64_t at = std::min(next, bytes - width);
      const std::byte* from = source + plane.source + at;
      auto* to = reinterpret_cast<hn::TFromD<D>*>(output + plane.output + at * Channels);
      const auto first = load(d, from + sources[0]);
      const auto second = load(d, from + sources[1]);
      if constexpr (Channels == 2) {
        hn::StoreInterleaved2(first, second, d, to);
      } else if constexpr (Channels == 3) {
        hn::StoreInterleaved3(first, second, load(d, from + sources[2]), d, to);
      } else {
        hn::StoreInterleaved4(first, second, load(d, from + sources[2]), load(d, from + sources[3]), d, to);
      }
      pacer.moved(width * Channels);
    }
  }
}

template <std::int64_t Channels, class D>
void split(D d, const Tile& tile, const std::byte* source, std::byte* output, Pipeline& pipeline) {
  constexpr std::int64_t width = vector_bytes<D>;
  const std::int64_t bytes = tile.rows * tile.run;
  std::array<std::int64_t, Channels> outputs{};
  std::copy_n(tile.column_outputs.begin(), Channels, outputs.begin());
  Pacer pacer(pipeline);
  for (const Tile::Plane plane : tile.planes) {
    for (std::int64_t next = 0; next < bytes; next += width) {
      const std::int64_t at = std::min(next, bytes - width);
      const auto* from = reinterpret_cast<const hn::TFromD<D>*>(source + plane.source + at * Channels);
      hn::Vec<D> channels[Channels];
      if constexpr (Channels == 2) {
        hn::LoadInterleaved2(d, from, channels[0], channels[1]);
      } else if constexpr (Channels == 3) {
        hn::LoadInterleaved3(d, from, channels[0], channels[1], channels[2]);
      } else {
        hn::LoadInterleaved4(d, from, channels[0], channels[1], channels[2], channels[3]);
      }
#pragma GCC unroll 4
      for (std::int64_t channel = 0; channel < Channels; ++channel) {
        store(d, channels[channel], output + plane.output + outputs[channel] + at);
      }
      pacer.moved(width * Channels);
    }
  }
}

template <class D>
void move_narrow(D d, const Tile& tile, const std::byte* source, std::byte* output, Pipeline& pipeline) {
  static constexpr std::array interleavers{&interleave<2, D>, &interleave<3, D>, &interleave<4, D>};
  static constexpr std::array splitters{&split<2, D>, &split<3, D>, &split<4, D>};
  const auto kernel = tile.kernel == Kernel::interleave ? interleavers[tile.rows - 2] : splitters[tile.columns - 2];
  kernel(d, tile, source, output, pipeline);
}
