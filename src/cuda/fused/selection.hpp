#pragma once

#include "cuda/fused/gather.hpp"
#include "cuda/fused/general_map.hpp"
#include "cuda/fused/planes.hpp"
#include "cuda/fused/staged.hpp"

namespace restride::cuda {

/// A larger part takes several launches, so that every kernel counts in 32 bits. Offsets always have 64.
inline constexpr std::int64_t max_launch_elements = std::int64_t{1} << 30;

/// Calls `use` with the tuned `Pair` of that number.
template <int Number = 0, class Use>
void with_pair(int number, const Use& use) {
  if constexpr (Pair<Number>::tuned) {
    if (number == Number) {
      use(Pair<Number>{});
    }
  }
  if constexpr (Number < 15) {
    with_pair<Number + 1>(number, use);
  }
}

template <class Launch>
void launch_tuned(const Piece& piece, const TunedValues& values, const Launch& launch) {
  if (const auto planes = PlanesShape::fit(piece)) {
    with_pair(values.pair, [&]<class Types>(Types) {
      if (planes->channels == 1) {
        launch(PlanesKernel<Types, 1>(*planes, values));
      } else if constexpr (Types::from == Kind::byte) {
        planes->channels == 3 ? launch(PlanesKernel<Types, 3>(*planes, values))
                              : launch(PlanesKernel<Types, 4>(*planes, values));
      }
    });
  } else if (const auto gather = GatherShape::fit(piece)) {
    with_pair(values.pair, [&]<class Types>(Types) { launch(GatherKernel<Types>{*gather, values}); });
  } else {
    launch(StagedKernel<TunedMap>{StagedShape(piece), {values}});
  }
}

/// For a piece that keeps its bits, or is all zeros.
template <class Launch>
void launch_moves(const Piece& whole, const Launch& launch, std::int64_t launch_elements = max_launch_elements) {
  Piece piece = whole.in_words();
  for (Part& part : cut_for_launches(piece.part, launch_elements, 1)) {
    piece.part = std::move(part);
    launch(StagedKernel<MoveMap>{StagedShape(piece), {piece.destination_size}});
  }
}

/// The coefficients travel as parameters, so many channels take several launches.
template <class Launch>
void launch_casts(Piece piece, const ValueMap& values, const Launch& launch, std::int64_t launch_elements) {
  const bool tuned = piece.aligned() && TunedValues::accepts(values);
  const int channels = tuned ? TunedValues::max_channels : GeneralMap::max_channels;
  for (Part& part : cut_for_launches(piece.part, launch_elements, channels)) {
    piece.part = std::move(part);
    if (piece.part.zeros) {
      launch_moves(piece, launch, launch_elements);
    } else if (tuned) {
      launch_tuned(piece, {values, ChannelRange(piece.part)}, launch);
    } else {
      launch(StagedKernel<GeneralMap>{StagedShape(piece), {values, piece}});
    }
  }
}

/// Calls `launch` with each kernel that `plan` needs, and `copy` with a plan and two pointers for what is a plain copy.
template <class Launch, class Copy>
void launch_fused(const FusedPlan& plan, const std::byte* source, std::byte* destination, const Launch& launch,
                  const Copy& copy, std::int64_t launch_elements = max_launch_elements) {
  const ValueMap& values = plan.values();
  Piece piece{{}, source, destination, values.source_type().size(), values.destination_type().size()};
  for (const Part& whole : plan.parts()) {
    for (Part& part : peel_padding(whole, piece.destination_size)) {
      piece.part = std::move(part);
      if (piece.part.zeros || (values.keeps_bits() && piece.part.pads())) {
        launch_moves(piece, launch, launch_elements);
      } else if (values.keeps_bits()) {
        copy(piece.part.plain(piece.source_size), piece.first_source(), piece.first_destination());
      } else {
        launch_casts(piece, values, launch, launch_elements);
      }
    }
  }
}

}  // namespace restride::cuda
