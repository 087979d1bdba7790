#include "cudnn/dispatch/decision.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "cudnn/describe/dimensions.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

std::int64_t padded_extent(const Layout& layout, const Padding& padding) {
  const std::int64_t group = layout.extent(padding.axis) / padding.groups;
  return (group + padding.multiple - 1) / padding.multiple * padding.multiple * padding.groups;
}

const Padding* needed_padding(const Layout& layout, const Form& form) {
  const auto found = std::ranges::find_if(form.padding, [&](const Padding& padding) {
    return padded_extent(layout, padding) != layout.extent(padding.axis);
  });
  return found == form.padding.end() ? nullptr : &*found;
}

/// Whether the form takes the operand with its own strides.
bool keeps_rows(const Argument& argument, const Form& form) {
  const Layout& layout = argument.layout;
  if (!form.takes_rows || !argument.aligned || argument.any_order || layout.block() || layout.strides().back() != 1 ||
      layout.size() == 0 || layout.max_offset() >= max_elements || needed_padding(layout, form) != nullptr) {
    return false;
  }
  for (int i = 0; i + 1 < layout.rank(); ++i) {
    const std::int64_t bytes = layout.strides()[i] * argument.dtype.size();
    if (layout.extents()[i] > 1 && (bytes <= 0 || bytes % alignment != 0)) {
      return false;
    }
  }
  return true;
}

std::string staging_reason(const Argument& argument, const Form& form) {
  const Layout& layout = argument.layout;
  if (const Padding* padding = needed_padding(layout, form)) {
    const std::string needed = concat("multiples of ", padding->multiple, padding->groups > 1 ? " in each group" : "");
    return concat("its axis ", padding->axis, " is padded from ", layout.extent(padding->axis), " to ",
                  padded_extent(layout, *padding), ", as cuDNN needs ",
                  padding->purpose.empty() ? needed : padding->purpose);
  }
  if (!form.spacing.empty()) {
    return concat("cuDNN takes its dilation along ", form.spacing.front().axis, " as zeros");
  }
  if (!form.flips.empty()) {
    return concat("cuDNN takes it reversed along ", form.flips);
  }
  if (layout.is_dense(form.order)) {
    return concat("its address is not a multiple of ", alignment, " bytes");
  }
  if (layout.block()) {
    return concat("its axis ", layout.block().axis, " is stored in blocks");
  }
  for (const char axis : layout.axes().letters()) {
    if (layout.extent(axis) > 1 && layout.stride(axis) <= 0) {
      return concat("its axis ", axis, layout.stride(axis) == 0 ? " is broadcast" : " is flipped");
    }
  }
  if (form.takes_rows) {
    const char last = layout.axes().letters().back();
    return layout.stride(last) != 1 ? concat("its axis ", last, " is not contiguous")
           : layout.max_offset() >= max_elements
               ? concat("it spans more than ", max_elements, " elements")
               : concat("its rows do not start at multiples of ", alignment, " bytes");
  }
  if (const Order stored = layout.memory_order(); layout.is_dense(stored)) {
    return concat("it is stored in the order ", stored, ", not ", form.order);
  }
  return "it is not dense";
}

}  // namespace

Layout dense_layout(const Argument& argument, const Form& form) {
  const Layout& layout = argument.layout;
  if (keeps_rows(argument, form) && !layout.is_dense(form.order)) {
    std::array<std::int64_t, max_rank> strides{};
    const std::int64_t reach = layout.max_offset() + 1;
    std::ranges::transform(layout.extents(), layout.strides(), strides.begin(),
                           [&](std::int64_t extent, std::int64_t stride) { return extent > 1 ? stride : reach; });
    return {layout.axes(), layout.extents(), std::span(strides).first(layout.rank())};
  }
  std::array<std::int64_t, max_rank> extents{};
  std::ranges::copy(layout.extents(), extents.begin());
  for (const Padding& padding : form.padding) {
    extents[layout.axes().position(padding.axis)] = padded_extent(layout, padding);
  }
  for (const Spacing& spacing : form.spacing) {
    extents[layout.axes().position(spacing.axis)] = ((layout.extent(spacing.axis) - 1) * spacing.step) + 1;
  }
  return {Format(layout.axes(), form.order), std::span(extents).first(layout.rank())};
}

Layout handed_layout(const Argument& argument, const Form& form) {
  if (!form.patches) {
    return dense_layout(argument, form);
  }
  const Layout& layout = argument.layout;
  const auto [depth, height, width] = form.patches->windows.positions;
  std::array<std::int64_t, 5> extents{0, 0, depth, height, width};
  const std::span<std::int64_t> used = std::span(extents).last(layout.rank());
  used[0] = layout.extents()[0];
  used[1] = form.patches->length;
  return {Format(layout.axes(), form.order), used};
}

bool is_gathered(const Argument& argument, const Form& form) {
  if (!form.patches) {
    return false;
  }
  // One window that is the whole of a sample is its own patch.
  const cuda::Windows& windows = form.patches->windows;
  const std::span<const std::int64_t> space = argument.layout.extents().subspan(2);
  return windows.positions != cuda::Windows().positions || windows.before != cuda::Windows().before ||
         !std::ranges::equal(space, std::span(windows.size).last(space.size())) ||
         form.patches->length * argument.layout.extents()[0] != argument.layout.size();
}

bool is_staged(const Argument& argument, const Form& form) {
  const bool fits =
      argument.any_order || (argument.aligned && argument.layout.is_dense(form.order)) || keeps_rows(argument, form);
  return argument.layout.size() > 0 &&
         (!fits || !form.flips.empty() || !form.spacing.empty() || needed_padding(argument.layout, form) != nullptr);
}

// An H100 or H200, roughly. Only the ratio to an operation's penalties matters, and those scale alike.
double pass_microseconds(std::int64_t bytes) { return static_cast<double>(bytes) / 1.7e6; }
double copy_microseconds(std::int64_t bytes) { return 4 + pass_microseconds(bytes); }

std::vector<Candidate> rank_routes(std::span<const Argument> arguments, std::span<const Route> routes,
                                   bool avoid_copies) {
  std::vector<Candidate> candidates;
  for (std::size_t route = 0; route < routes.size(); ++route) {
    Candidate& candidate = candidates.emplace_back(Candidate{route, routes[route].penalty, 0});
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Argument& argument = arguments[i];
      const Form& form = routes[route].forms[i];
      if (is_gathered(argument, form)) {
        candidate.microseconds += copy_microseconds(handed_layout(argument, form).size() * argument.dtype.size());
        ++candidate.staged;
      }
      if (is_staged(argument, form)) {
        const int passes = argument.access == Access::update ? 2 : 1;
        candidate.microseconds +=
            passes * copy_microseconds(dense_layout(argument, form).size() * argument.dtype.size());
        ++candidate.staged;
      }
    }
  }
  std::ranges::sort(candidates, {}, [&](const Candidate& candidate) {
    return std::tuple(avoid_copies && candidate.staged > 0, candidate.microseconds, candidate.route);
  });
  return candidates;
}

Explanation explain_route(std::string_view operation, std::span<const Argument> arguments, const Route& route) {
  Explanation explanation{std::string(operation), route.name, {}, 1, std::string(route.kernel)};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    const Form& form = route.forms[i];
    const Layout given = argument.any_order ? handed_layout(argument, {form.order}) : argument.layout;
    std::string reason = is_staged(argument, form) ? staging_reason(argument, form) : "";
    if (is_gathered(argument, form)) {
      reason += concat(reason.empty() ? "" : ", and ", "a matrix product of patches is expected to be faster");
    }
    explanation.operands.push_back({std::string(argument.name), given, handed_layout(argument, form), reason});
  }
  return explanation;
}

std::int64_t samples_per_piece(std::span<const Argument> arguments, const Route& route, std::int64_t most,
                               std::int64_t limit) {
  std::int64_t samples = most;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    const Form& form = route.forms[i];
    const bool grows = !form.padding.empty() || !form.spacing.empty() || form.patches;
    const std::int64_t size = std::max(grows ? handed_layout(argument, form).size() : 0, argument.layout.size());
    if (size <= limit) {
      continue;
    }
    const std::int64_t unit = argument.batched ? size / argument.layout.extents()[0] : size;
    if (unit > limit) {
      fail(ErrorCode::overflow, argument.batched ? "one sample of " : "", argument.name, " has ", unit,
           " elements, past cuDNN's size limit of ", limit, "; split it");
    }
    samples = std::min(samples, limit / unit);
  }
  // Then every piece is aligned if the first is.
  return samples < most && samples > alignment ? samples - (samples % alignment) : samples;
}

}  // namespace restride::cudnn
