#include <algorithm>

#include "cuda/layers/dropout.hpp"
#include "cudnn/layer_checks.hpp"

namespace restride::cudnn {
namespace {

using namespace restride::testing;
using Dropout = DeviceTest;
using SanitizedDropout = DeviceTest;

/// `values / (1 - probability)`, but 0 wherever `y` is.
HostArray masked(const HostArray& values, const Tensor& y, double probability) {
  return zip(values, download(y), [&](double value, double kept) { return kept == 0 ? 0 : value / (1 - probability); });
}

TEST_F(Dropout, TheGradientHasTheSameMaskFromEveryPlacementAndType) {
  const std::vector<Placement> writable = all_placements("NCHW", true);
  std::size_t next = 0;
  for (const DType& type : {f16, bf16, f32, f64}) {
    for (const Placement& placement : all_placements("NCHW")) {
      const Tensor x = place(sample(1), type, placement);
      const Tensor dy = place(sample(2), type, writable[(next += 5) % writable.size()]);
      const Destination y(sample(1), type, writable[(next * 7) % writable.size()]);
      const Tensor mask = dropout(x, {0.5}, {.out = y.tensor()}).mask;
      const auto dropped = std::ranges::count(download(y.tensor()).values, 0);
      ASSERT_TRUE(dropped > 20 && dropped < 100) << dropped << " of 120, from " << placement;
      ASSERT_TRUE(agrees(download(y.tensor()), masked(download(x), y.tensor(), 0.5))) << placement;
      ASSERT_TRUE(agrees(download(dropout_gradient(dy, mask, 0.5)), masked(sample(2), y.tensor(), 0.5))) << placement;
      ASSERT_TRUE(y.surroundings_intact());
    }
  }
}

TEST_F(SanitizedDropout, DropsTheGivenShareInPlaceWithoutACopy) {
  const HostArray ones = HostArray::filled("NCHW", {10, 20, 30, 5}, 1);
  for (const double probability : {0.0, 0.25, 0.875}) {
    const Tensor x = upload(ones, "HNWC", f32);
    const Tensor dy = upload(ones, "HNWC", f32);
    const Tensor mask = dropout(x, {probability, 3}, {.out = x, .copy = CopyPolicy::never}).mask;
    EXPECT_NEAR(static_cast<double>(std::ranges::count(download(x).values, 0)) / 30000, probability, 0.02);
    EXPECT_TRUE(agrees(download(x), masked(ones, x, probability), 1e-5));
    static_cast<void>(dropout_gradient(dy, mask, probability, {.out = dy, .copy = CopyPolicy::never}));
    EXPECT_TRUE(agrees(download(dy), download(x), 1e-5));
  }
}

TEST_F(Dropout, PhiloxGivesItsAuthorsKnownAnswer) {
  const cuda::Vector<16> bits = cuda::philox({0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344}, 0x299F31D0A4093822);
  EXPECT_TRUE(std::ranges::equal(bits.word, std::array{0xD16CFE09U, 0x94FDCCEBU, 0x5001E420U, 0x24126EA1U}));
}

TEST_F(Dropout, EachHandleContinuesFromItsOwnSeed) {
  const Tensor x = upload(sample(4), "NCHW", f32);
  const auto draw = [&](const Handle& handle, std::optional<std::uint64_t> seed = {}) {
    return download(dropout(x, {.seed = seed}, {.handle = handle}).y).values;
  };
  const Handle one;
  const Handle other;
  const std::vector<double> first = draw(one, 5);
  EXPECT_EQ(draw(other, 5), first);
  const std::vector<double> second = draw(one);
  EXPECT_NE(second, first);
  EXPECT_EQ(draw(other), second);
  EXPECT_EQ(draw(one, 5), first);
  EXPECT_NE(draw(one, 6), first);
}

TEST_F(Dropout, TakesScalarsAndEmptyTensorsAndRefusesWhatDoesNotFit) {
  const Tensor x = upload(sample(7), "NCHW", f32);
  EXPECT_EQ(download(dropout(upload(HostArray::filled("", {}, 3), "", f32), {0}).y).values[0], 3);
  const DropoutResult empty = dropout(x.slice('N', {0, 0}));
  EXPECT_EQ(dropout_gradient(empty.y, empty.mask, 0.5).layout().size(), 0);
  for (const double probability : {-0.1, 1.0, not_a_number}) {
    EXPECT_REFUSED(dropout(x, {probability}), invalid_argument, "less than 1");
  }
  EXPECT_REFUSED(dropout_gradient(x, x, 0.5), mismatch, "the one that dropout returned");
  EXPECT_REFUSED(dropout_gradient(x.slice('N', {0, 1}).broadcast('N', 999), dropout(x).mask, 0.5), mismatch, "mask");
}

}  // namespace
}  // namespace restride::cudnn
