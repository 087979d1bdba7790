#include "cudnn/placements.hpp"
#include "restride/cudnn.hpp"
#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace restride::cudnn {
namespace {

using namespace restride::testing;

class SanitizedTransform : public DeviceTest, public ::testing::WithParamInterface<TransformEngine> {
 protected:
  /// Checks every placement of x, with the destination's placement changing too.
  static void check(const HostArray& x, TransformOptions options, const HostArray& expected, DType type = f32) {
    options.engine = GetParam();
    const std::vector<Placement> placements = all_placements(x.axes, true);
    for (std::size_t i = 0; i < placements.size(); ++i) {
      const Tensor input = place(x, type, placements[i]);
      EXPECT_TRUE(agrees(download(transform(input, options)), expected)) << placements[i];
      const Destination y(expected, type, placements[(i * 7 + 3) % placements.size()]);
      EXPECT_TRUE(agrees(download(transform(input, options, {.out = y.tensor()})), expected))
          << placements[i] << " to " << y.tensor().to_string();
      EXPECT_TRUE(y.surroundings_intact());
    }
  }

  HostArray x = HostArray::random("NCHW", {2, 3, 5, 7}, f16, 1);
};

/// An array whose elements come from `x` at the indices that `source` gives, or are 0 where those lie outside it.
template <class Source>
HostArray gather(const HostArray& x, const Index& extents, Source source) {
  HostArray result = HostArray::filled(x.axes, extents);
  Index index(extents.size());
  do {
    const Index from = source(index);
    if (std::ranges::equal(from, x.extents, [](auto at, auto extent) { return at >= 0 && at < extent; })) {
      result.at(index) = x.at(from);
    }
  } while (advance(index, extents));
  return result;
}

TEST_P(SanitizedTransform, ConvertsBetweenAnyOrders) {
  for (const DType& type : {f16, bf16, f32, f64, DType("uint8")}) {
    const HostArray values = HostArray::random("ABCD", {2, 3, 5, 7}, type, 2, 0, 255);
    check(values, {}, values, type);
  }
  const HostArray matrix = HostArray::random("XY", {4, 9}, f32, 3);
  check(matrix, {}, matrix);
  const Explanation explanation =
      explain([&] { return transform(upload(x, "NCHW:F", f16), {.engine = GetParam()}, {.format = "HCWN"}); });
  EXPECT_EQ(explanation.staged_count(), 0);
}

TEST_P(SanitizedTransform, PadsAndCrops) {
  check(x, {.pad = {{'N', 1, 0}, {'C', 0, 5}, {'H', 2, -1}, {'W', -2, 4}}},
        gather(x, {3, 8, 6, 9}, [](const Index& to) { return Index{to[0] - 1, to[1], to[2] - 2, to[3] + 2}; }));
}

TEST_P(SanitizedTransform, FoldsAndUnfolds) {
  check(HostArray::iota("NCHW", {1, 2, 2, 2}, 1), {.fold = {2}}, {"NCHW", {1, 8, 1, 1}, {1, 5, 2, 6, 3, 7, 4, 8}});
  // 5 + 2 rows fill 4 blocks of 2 but for one row, and 7 columns fill 3 blocks of 3 but for two.
  const HostArray folded = gather(x, {2, 18, 4, 3}, [](const Index& to) {
    const std::int64_t place = to[1] / 3;
    return Index{to[0], to[1] % 3, (to[2] * 2) + (place / 3) - 2, (to[3] * 3) + (place % 3)};
  });
  check(x, {.pad = {{'H', 2, 0}}, .fold = {2, 3}}, folded, f16);
  check(folded, {.pad = {{'H', -2, -1}, {'W', 0, -2}}, .unfold = {2, 3}}, x, f16);

  const HostArray line = HostArray::random("NCL", {2, 3, 8}, f32, 4);
  const HostArray pairs =
      gather(line, {2, 6, 4}, [](const Index& to) { return Index{to[0], to[1] % 3, (to[2] * 2) + (to[1] / 3)}; });
  check(line, {.fold = {2}}, pairs);
  check(pairs, {.unfold = {2}}, line);
}

TEST_P(SanitizedTransform, RefusesWhatIsNotDefined) {
  const Tensor input = upload(x, "NCHW", f32);
  EXPECT_REFUSED(transform(input, {.unfold = {2}, .engine = GetParam()}), mismatch, "multiple of 4 channels");
  EXPECT_REFUSED(transform(input, {.fold = {2}, .unfold = {2}}), invalid_argument, "not both");
  EXPECT_REFUSED(transform(input, {.pad = {{'C', 0, 1}}, .fold = {2}}), invalid_argument, "channels");
  EXPECT_REFUSED(transform(input, {.pad = {{'H', -3, -3}}}), out_of_range, "H");
  EXPECT_REFUSED(transform(upload(x, "NCHW", DType("int16")), {.engine = TransformEngine::cudnn}), unsupported,
                 "int16");
}

INSTANTIATE_TEST_SUITE_P(, SanitizedTransform, ::testing::Values(TransformEngine::cudnn, TransformEngine::restride),
                         [](const auto& test) { return test.param == TransformEngine::cudnn ? "Cudnn" : "Restride"; });

}  // namespace
}  // namespace restride::cudnn
