#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

#include "bindings.hpp"
#include "layout/message.hpp"
#include "layout/rearrangement.hpp"
#include "memory.hpp"

namespace restride::python {
namespace {

using List = Rearrangement::List;
using Addresses = std::pair<std::uintptr_t, std::uintptr_t>;
using Types = std::pair<std::string_view, std::string_view>;

/// The destination is new and dense. The caller's library owns both arrays, and would run its own operation on this
/// stream. So nothing is held or ordered. Returns false, and does nothing, if there are too many axes.
bool copy_strided(Addresses addresses, const List& shape, const List& read, const List& written, Types types, int gpu,
                  std::uintptr_t stream, int threads) {
  std::array<std::array<std::int64_t, max_rank>, 3> lists{};
  std::size_t rank = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) {
      continue;
    }
    if (rank == max_rank) {
      return false;
    }
    lists[0][rank] = shape[axis];
    lists[1][rank] = read.at(axis);
    lists[2][rank++] = written.at(axis);
  }
  const Axes axes(std::string_view("ABCDEFGHIJKLMNOP", rank));
  const auto view = [&](std::uintptr_t address, std::string_view type, std::span<const std::int64_t> strides) {
    return TensorView(reinterpret_cast<void*>(address), DType(type),
                      Layout(axes, std::span(lists[0]).first(rank), strides.first(rank)),
                      gpu < 0 ? Device::cpu() : Device::cuda(gpu));
  };
  const TensorView source = view(addresses.first, types.first, lists[1]);
  const TensorView destination = view(addresses.second, types.second, lists[2]);
  const WithoutGil released;
  if (gpu < 0) {  // PyTorch asks for none itself.
    ask_for_huge_pages(destination.mutable_data(), destination.layout().size() * destination.dtype().size());
  }
  source.copy_to(destination, {.stream = reinterpret_cast<CUstream_st*>(stream), .threads = threads},
                 {.dtype = destination.dtype()});
  return true;
}

/// The names in each axis of each side, for shapes whose extents are symbols.
auto spell_sides(std::string_view pattern, const std::vector<std::string>& sized, std::size_t rank) {
  AxisRule::NamedSizes sizes;
  for (const std::string& name : sized) {
    sizes[name] = 1;
  }
  AxisRule rule;
  try {
    rule = AxisRule(pattern, sizes, rank);
  } catch (const Error& error) {
    fail(error.code(), "rearrange: '", pattern, "': ", error.what());
  }
  const auto spell = [&](const Pattern& side) {
    std::vector<std::vector<std::string>> axes;
    for (const std::string& group : side.groups()) {
      std::ranges::transform(group, std::back_inserter(axes.emplace_back()),
                             [&](char symbol) { return rule.words.word(symbol); });
    }
    return axes;
  };
  return std::pair(spell(rule.from), spell(rule.to));
}

}  // namespace

void bind_one_line(nb::module_& module) {
  module.def("copy_strided", copy_strided).def("spell_sides", spell_sides);
  nb::class_<Rearrangement>(module, "Rearrangement", nb::is_final())
      .def(nb::init<std::string_view, const AxisRule::NamedSizes&, const List&>())
      .def("parts", &Rearrangement::parts)
      .def("order", &Rearrangement::order)
      .def("shape", &Rearrangement::shape)
      .def("inverse", &Rearrangement::inverse)
      .def(
          "strides_to_copy",
          [](const Rearrangement& plan, const List& strides) {
            return plan.view_strides(strides) ? std::nullopt : std::optional(plan.part_strides(strides));
          },
          "Those of the source's parts, or None if the result can be a view.");
}

}  // namespace restride::python
