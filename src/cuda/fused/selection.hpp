#pragma once

#include <algorithm>

#include "cuda/fused/elements.hpp"
#include "cuda/fused/pixels.hpp"
#include "cuda/fused/tile.hpp"

namespace restride::cuda {

/// A larger part takes several launches, so that every kernel counts in 32 bits. Offsets always have 64.
inline constexpr std::int64_t max_launch_elements = std::int64_t{1} << 30;

template <class Map, class Launch>
void launch_map(const Piece& piece, const Map& map, const Launch& launch) {
  const auto shape = TileShape::fit(piece, Map::max_channels > 0);
  if (!shape) {
    launch(ElementKernel<Map>(piece, map));
    return;
  }
  with_constant<1, 2, 4, 8>(piece.destination_size, [&](auto size) {
    if constexpr (decltype(size)::value != 8 || !std::is_same_v<Map, SingleMap>) {
      launch(TileKernel<Map, decltype(size)::value>{*shape, map});
    }
  });
}

/// For a piece that keeps its bits, or is all padding.
template <class Launch>
void launch_moves(const Piece& whole, const Launch& launch, std::int64_t launch_elements = max_launch_elements) {
  Piece piece = whole.in_words();
  for (Part& part : cut_for_launches(piece.part, launch_elements, 1)) {
    piece.part = std::move(part);
    launch_map(piece, MoveMap{}, launch);
  }
}

/// From bytes, the kernel has only uint8 and the quick division. A cast alone into bytes needs no arithmetic.
inline bool suits_pixels(const PixelShape& shape, const ValueMap& values, std::int64_t first, std::int64_t count) {
  return shape.way == PixelShape::Way::join
             ? !values.coefficients().empty()
             : values.from() == Number::u8 && SingleMap(values, first, count).division == SingleMap::Division::quick;
}

template <class Launch>
void launch_pixels(const PixelShape& shape, const SingleMap& map, std::int64_t wide, const Launch& launch) {
  with_constant<0, 1, 2>(static_cast<int>(shape.way), [&](auto way) {
    with_constant<2, 4>(wide, [&](auto size) {
      with_constant<3, 4>(shape.channels, [&](auto channels) {
        launch(PixelKernel<PixelShape::Way{decltype(way)::value}, decltype(size)::value, decltype(channels)::value>{
            shape, map});
      });
    });
  });
}

/// The coefficients travel as parameters, so many channels take several launches.
template <class Launch>
void launch_casts(Piece piece, const ValueMap& values, const Launch& launch, std::int64_t launch_elements) {
  const int channels = values.in_float32() ? SingleMap::max_channels : DoubleMap::max_channels;
  for (Part& part : cut_for_launches(piece.part, launch_elements, channels)) {
    piece.part = std::move(part);
    const auto [first, count] = ChannelRange(piece.part);
    const auto pixels = values.in_float32() ? PixelShape::fit(piece) : std::nullopt;
    if (piece.part.zeros) {
      launch_moves(piece, launch, launch_elements);
    } else if (pixels && suits_pixels(*pixels, values, first, count)) {
      launch_pixels(*pixels, SingleMap(values, first, count), std::max(piece.source_size, piece.destination_size),
                    launch);
    } else if (values.coefficients().empty()) {
      launch_map(piece, CastMap(values), launch);
    } else if (values.in_float32()) {
      launch_map(piece, SingleMap(values, first, count), launch);
    } else {
      launch_map(piece, DoubleMap(values, first, count), launch);
    }
  }
}

/// Calls `launch` with each kernel that `plan` needs, and `copy` with a plan and two pointers for what is a plain copy.
template <class Launch, class Copy>
void launch_fused(const FusedPlan& plan, const std::byte* source, std::byte* destination, const Launch& launch,
                  const Copy& copy, std::int64_t launch_elements = max_launch_elements) {
  const ValueMap& values = plan.values();
  for (const Part& part : plan.parts()) {
    const Piece piece{part,         source, destination, values.source_type().size(), values.destination_type().size(),
                      values.fill()};
    if (part.zeros || (values.keeps_bits() && part.pads())) {
      launch_moves(piece, launch, launch_elements);
    } else if (values.keeps_bits()) {
      copy(part.plain(piece.source_size), piece.first_source(), piece.first_destination());
    } else {
      launch_casts(piece, values, launch, launch_elements);
    }
  }
}

}  // namespace restride::cuda
