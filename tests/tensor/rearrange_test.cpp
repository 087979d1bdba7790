#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "restride/restride.hpp"
#include "support/refusal.hpp"

namespace restride {
namespace {

TEST(Rearrange, CopiesOnlyWhereStridesCannotSayIt) {
  std::vector<int> values(std::size_t{2} * 3 * 8 * 10);
  std::iota(values.begin(), values.end(), 0);
  const TensorView x = wrap(values.data(), "NCHW", {2, 3, 8, 10});
  const Tensor patches = rearrange(x, "b c (h p) (w q) -> b (h w) (p q c)", "NTC", {{"p", 4}, {"q", 2}});
  ASSERT_EQ(patches.to_string(), "NTC (2, 10, 24) int32 on cpu");
  for (int i = 0; i < std::ssize(values); ++i) {
    const int row = (i / 120 % 2 * 4) + (i / 6 % 4);
    const int column = (i / 24 % 5 * 2) + (i / 3 % 2);
    ASSERT_EQ(static_cast<const int*>(patches.data())[i], (i / 240 * 240) + (i % 3 * 80) + (row * 10) + column);
  }
  const Tensor tokens = rearrange(x, "batch channel ... -> batch (...) channel", "NTC");
  EXPECT_EQ(tokens.data(), values.data());
  EXPECT_EQ(tokens.layout(), Layout("NTC", {2, 80, 3}, {240, 1, 80}));
}

TEST(Rearrange, NamesWhatDoesNotFit) {
  const Tensor x = Tensor::empty(Format("HW"), {6, 10}, dtype_of<float>());
  EXPECT_REFUSED(rearrange(x, "h w -> (w h)", "HW"), mismatch, "names 2 axes");
  EXPECT_REFUSED(rearrange(x, "(h p) w -> h p w", "HPW", {{"p", 4}}), mismatch, "(h p)", "6");
  EXPECT_REFUSED(rearrange(x, "h width -> h", "H"), invalid_argument, "width");
}

}  // namespace
}  // namespace restride
