// tests/python/test_stack.py draws random cases for every device.
#include <gtest/gtest.h>

#include <vector>

#include "restride/restride.hpp"
#include "support/refusal.hpp"

namespace restride {
namespace {

std::vector<float> elements(const Tensor& tensor) {
  const auto* first = static_cast<const float*>(tensor.data());
  return {first, first + tensor.layout().size()};
}

TEST(Stack, CutsThenFlipsAndNormalisesTheFill) {
  const std::vector<std::uint8_t> values{1, 2, 3, 4, 5, 6};
  const std::vector samples{wrap(values.data(), "HW", {2, 3}), wrap(values.data(), "WH", {3, 1})};
  const Tensor batch = stack(samples, "NHW",
                             {.size = {{'W', 2}},
                              .start = {{'W', {1, 2}}},
                              .flip = {{'W', {true}}},
                              .fill = 9,
                              .transform = {.dtype = dtype_of<float>(), .scale = 2}});
  EXPECT_EQ(elements(batch), (std::vector<float>{6, 4, 12, 10, 18, 6, 18, 18}));
}

TEST(Stack, GathersRowsAndPads) {
  const std::vector<float> values{1, 2, 3, 4, 5, 6};
  const TensorView dataset = wrap(values.data(), "NC", {3, 2});
  const Transform pad{.pad = {{.axis = 'C', .before = 1, .after = 0}}, .fill = -1};
  EXPECT_EQ(elements(stack(dataset, "NC", {.index = {{2, -3}}, .transform = pad})),
            (std::vector<float>{-1, 5, 6, -1, 1, 2}));
  EXPECT_REFUSED(stack(dataset, "NC", {.index = {{0, 3}}}), out_of_range, "stack: ", "sample 1");
}

}  // namespace
}  // namespace restride
