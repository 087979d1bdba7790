#pragma once

#include <cstddef>
#include <span>
#include <unordered_map>

#include "files/formats/hdf5/objects.hpp"
#include "files/model/writer.hpp"

// What refers to a dataset's axes by number, and so must follow them.
namespace restride::files::hdf5 {

/// By the address of the input's dataset.
using Plans = std::unordered_map<Address, const ArrayPlan*>;

/// The values that the attribute `name` must have in the output. Most stay as they are. Those with an entry for each
/// axis of `owner` are permuted, and a scale's list of its users gets their new axis numbers; the count may change.
/// Variable-length parts are shared with `values`, and references are still those of the input.
[[nodiscard]] std::vector<std::byte> follow_axes(const std::string& name, hid_t type, std::span<const std::byte> values,
                                                 Address owner, const Plans& plans);

/// The selection in `region`, in the output of `plan`. Throws if the plan is no plain permutation.
[[nodiscard]] Id follow_axes(hid_t region, const ArrayPlan& plan);

}  // namespace restride::files::hdf5
