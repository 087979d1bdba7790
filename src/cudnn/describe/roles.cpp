#include "cudnn/describe/roles.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

std::string other_axes(const Axes& axes, char first, char second) {
  std::string others;
  for (const char letter : axes.letters()) {
    if (letter != detail::capital(first) && letter != detail::capital(second)) {
      others += letter;
    }
  }
  if (others.find_first_not_of("DHW") == std::string::npos) {
    std::ranges::sort(others);
  }
  return others;
}

Axes with_roles(char first, char second, std::string_view space) {
  const std::string letters = std::string{first, second}.append(space);
  try {
    return letters;
  } catch (const Error& error) {
    fail(ErrorCode::invalid_argument, "the roles give the axes \"", letters, "\", which is not valid: ", error.what());
  }
}

bool has_all(const Axes& axes, std::string_view letters) {
  return std::ranges::all_of(letters, [&](char letter) { return axes.contains(letter); });
}

bool fits(const Layout& layout, std::string_view order) {
  std::int64_t previous = std::numeric_limits<std::int64_t>::max();
  for (const char axis : order) {
    if (layout.extent(axis) > 1 && layout.stride(axis) != 0) {
      if (std::abs(layout.stride(axis)) > previous) {
        return false;
      }
      previous = std::abs(layout.stride(axis));
    }
  }
  return true;
}

}  // namespace

Axes image_axes(const Axes& axes, const Roles& roles) {
  const std::string space =
      roles.space.rank() > 0 ? roles.space.to_string() : other_axes(axes, roles.batch, roles.channel);
  const Axes ordered = with_roles(roles.batch, roles.channel, space);
  if (!has_all(axes, ordered.letters().substr(1)) || !has_all(ordered, axes.letters())) {
    fail(ErrorCode::mismatch, "the axes are ", axes, ", but the roles call for ", ordered,
         " in some order (batch, channel, space); rename or add axes, or give the call other roles");
  }
  return ordered;
}

Axes filter_axes(const Axes& axes, const Roles& roles, const Axes& image) {
  std::string space = roles.filter_space.to_string();
  if (space.empty()) {
    space = image.rank() > 0 ? spatial_axes(image).to_string() : roles.space.to_string();
  }
  if (space.empty()) {
    space = other_axes(axes, roles.filter_output, roles.filter_input);
  }
  const Axes ordered = with_roles(roles.filter_output, roles.filter_input, space);
  if (image.rank() > 0 && ordered.rank() != image.rank()) {
    fail(ErrorCode::mismatch, "the roles give the filter the spatial axes ", space, ", but the data has ",
         spatial_axes(image));
  }
  if (!axes.is_permutation_of(ordered)) {
    fail(ErrorCode::mismatch, "the filter's axes are ", axes, ", but the roles call for ", ordered,
         " in some order (output channel, input channel, space); rename them, or give the call other roles");
  }
  return ordered;
}

Axes spatial_axes(const Axes& axes) { return axes.letters().substr(std::min(axes.rank(), 2)); }

Order channels_last(const Axes& axes) {
  std::string letters = axes.to_string();
  if (axes.rank() >= 3) {
    std::rotate(letters.begin() + 1, letters.begin() + 2, letters.end());
  }
  return Order(letters);
}

Order followed_order(const Layout& input, const Roles& roles) {
  if (input.block()) {
    return input.memory_order();
  }
  const Axes& axes = input.axes();
  if (fits(input, axes.letters())) {
    return Order(axes);
  }
  const auto own = [&](char letter) { return axes.contains(letter) ? std::string(1, letter) : std::string(); };
  const std::string batch = own(roles.batch);
  const std::string channel = own(roles.channel);
  const std::string space = other_axes(axes, roles.batch, roles.channel);
  for (const std::string& usual : {axes.reversed().to_string(), batch + space + channel, batch + channel + space}) {
    if (fits(input, usual)) {
      return Order(usual);
    }
  }
  return input.memory_order();
}

char unused_letter(const Axes& axes) {
  char letter = 'Z';
  while (axes.contains(letter)) {
    --letter;
  }
  return letter;
}

}  // namespace restride::cudnn
