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

/// Launches the kernel for images, if it suits. From bytes, it has only uint8 and the quick division. A cast alone into
/// bytes needs no arithmetic, and so does not suit.
template <class Launch>
bool launch_pixels(const Piece& piece, const ValueMap& values, const Launch& launch) {
  using Way = PixelShape::Way;
  const std::int64_t wide = std::max(piece.source_size, piece.destination_size);
  const auto shape = (wide == 1 ? values.keeps_bits() : values.in_float32()) ? PixelShape::fit(piece) : std::nullopt;
  if (!shape) {
    return false;
  }
  const auto [first, count] = ChannelRange(piece.part);
  const SingleMap map(values, first, count);
  if (wide == 1) {
    launch(PixelKernel<Way::widen, 1, 3, 4>{*shape, map});
    return true;
  }
  if (shape->way == Way::join ? values.coefficients().empty()
                              : values.from() != Number::u8 || map.division != SingleMap::Division::quick) {
    return false;
  }
  with_constant<2, 4>(wide, [&](auto size) {
    with_constant<3, 4>(shape->channels, [&](auto channels) {
      constexpr int bytes = decltype(size)::value;
      constexpr int filled = decltype(channels)::value;
      if (shape->lanes == filled) {
        with_constant<0, 1, 2>(static_cast<int>(shape->way), [&](auto way) {
          launch(PixelKernel<Way{decltype(way)::value}, bytes, filled>{*shape, map});
        });
      } else {
        with_constant<4, 8>(shape->lanes, [&](auto lanes) {
          launch(PixelKernel<Way::widen, bytes, filled, decltype(lanes)::value>{*shape, map});
        });
      }
    });
  });
  return true;
}

/// The coefficients travel as parameters, so many channels take several launches.
template <class Launch>
void launch_values(Piece piece, const ValueMap& values, const Launch& launch, std::int64_t launch_elements) {
  const int channels = values.in_float32() ? SingleMap::max_channels : DoubleMap::max_channels;
  for (Part& part : cut_for_launches(piece.part, launch_elements, channels)) {
    piece.part = std::move(part);
    if (launch_pixels(piece, values, launch)) {
      continue;
    }
    const auto [first, count] = ChannelRange(piece.part);
    if (piece.part.zeros || values.keeps_bits()) {
      launch_moves(piece, launch, launch_elements);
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
    if (part.zeros) {
      launch_moves(piece, launch, launch_elements);
    } else if (values.keeps_bits() && !part.pads()) {
      copy(part.plain(piece.source_size), piece.first_source(), piece.first_destination());
    } else {
      launch_values(piece, values, launch, launch_elements);
    }
  }
}

}  // namespace restride::cuda
