#include <algorithm>
#include <cmath>

#include "cudnn/layer_checks.hpp"

namespace restride::cudnn {
namespace {

using namespace restride::testing;
using Elementwise = DeviceTest;
using SanitizedElementwise = DeviceTest;

using Binary = Tensor (*)(const Operand&, const Operand&, const ElementwiseOptions&, const CallOptions&);
const std::vector<std::pair<Binary, double (*)(double, double)>> operations{
    {cudnn::add, [](double a, double b) { return a + b; }},
    {multiply, [](double a, double b) { return a * b; }},
    {minimum, [](double a, double b) { return std::min(a, b); }},
    {maximum, [](double a, double b) { return std::max(a, b); }},
};

HostArray over(const std::string& axes, unsigned seed) {
  Index extents;
  for (const char axis : axes) {
    extents.push_back(sample(0).extent(axis));
  }
  return HostArray::random(axes, extents, bf16, seed);
}

TEST_F(Elementwise, BroadcastsEitherOperandByNameInEveryPlacementAndType) {
  std::size_t next = 0;
  for (const auto& [of_a, of_b] : std::vector<std::pair<std::string, std::string>>{{"NCHW", "WHCN"},
                                                                                   {"NCHW", "NCHW"},
                                                                                   {"NCHW", "C"},
                                                                                   {"NCHW", "WC"},
                                                                                   {"HN", "NCHW"},
                                                                                   {"W", "NCHW"},
                                                                                   {"NCH", "WC"},
                                                                                   {"HW", "CN"}}) {
    SCOPED_TRACE(of_a + " with " + of_b);
    const auto& operation = operations[next++ % operations.size()];
    expect_everywhere(
        {over(of_a, 1), over(of_b, 2)},
        [&](const Tensors& in, const CallOptions& call) {
          return operation.first(in[0], in[1], {.alpha = 2, .alpha_b = -0.5}, call);
        },
        [&](const Arrays& in) {
          return zip(in[0].broadcast("NCHW", sample(0).extents), in[1],
                     [&](double a, double b) { return operation.second(2 * a, -b / 2); });
        });
  }
}

TEST_F(Elementwise, UnaryOperationsTakeEveryPlacementAndType) {
  expect_everywhere(
      {sample(3).map([](double x) { return std::abs(x); })},
      [](const Tensors& in, const CallOptions& call) { return square_root(in[0], {.alpha = 4}, call); },
      [](const Arrays& in) { return in[0].map([](double x) { return 2 * std::sqrt(x); }); });
  expect_everywhere(
      {sample(4)}, [](const Tensors& in, const CallOptions& call) { return complement(in[0], {}, call); },
      [](const Arrays& in) { return in[0].map([](double x) { return 1 - x; }); });
  expect_everywhere(
      {sample(5)}, [](const Tensors& in, const CallOptions& call) { return scale(in[0], -3, call); },
      [](const Arrays& in) { return in[0].map([](double x) { return -3 * x; }); });
}

TEST_F(SanitizedElementwise, StagesNothingThatIsDenseInOneOrder) {
  for (const char* axes : {"NCHW", "C", "NW"}) {
    expect_direct(
        {sample(6), over(axes, 7)},
        [](const Tensors& in, const CallOptions& call) { return add(in[0], in[1], {}, call); }, all_orders("NCHW"),
        add(1, sample(6), 1, over(axes, 7)));
  }
  const Tensor repeated = upload(over("C", 7), "C", f32).broadcast('W', 5);
  EXPECT_TRUE(agrees(download(add(repeated, upload(sample(6), "NCHW", f32), {}, {.copy = CopyPolicy::never})),
                     add(1, sample(6), 1, over("C", 7)), 1e-6));
}

TEST_F(SanitizedElementwise, OverwritesEitherOperand) {
  for (const int overwritten : {0, 1}) {
    const Tensors in{upload(sample(8), "NHWC", f64), upload(sample(9), "NHWC", f64)};
    static_cast<void>(add(in[0], in[1], {.alpha = 2, .alpha_b = 3, .beta = 4}, {.out = in[overwritten]}));
    EXPECT_TRUE(agrees(download(in[overwritten]), add(1, add(2, sample(8), 3, sample(9)), 4, sample(8 + overwritten))));
  }
}

TEST_F(SanitizedElementwise, RepeatsAlongAnyAxesOfSeveralBlocks) {
  for (const DType& type : {f16, f32, f64}) {
    const HostArray a = HostArray::random("ABDE", {7, 16, 9, 8}, bf16, 14).rounded(type);
    for (const auto& [axes, extents] : std::vector<std::pair<std::string, Index>>{
             {"E", {8}}, {"B", {16}}, {"AD", {7, 9}}, {"BE", {16, 8}}, {"ABDE", a.extents}}) {
      const HostArray b = HostArray::random(axes, extents, bf16, 15).rounded(type);
      for (const char* order : {"ABDE", "EDAB", "BEDA"}) {
        EXPECT_TRUE(
            agrees(download(add(upload(a, order, type), upload(b, axes, type))), add(1, a, 1, b), tolerance(type)))
            << axes << " onto " << order;
      }
    }
  }
}

TEST_F(SanitizedElementwise, RepeatsAlongRowsThatNoVectorDivides) {
  for (const DType& type : {f16, f32, f64}) {
    const HostArray a = HostArray::random("NCHW", {6, 44, 7, 5}, bf16, 19).rounded(type);
    for (const auto& [axes, extents] : {std::pair<std::string, Index>("C", {44}), {"CN", {44, 6}}, {"N", {6}}}) {
      const HostArray b = HostArray::random(axes, extents, bf16, 20).rounded(type);
      const Destination y(a, type, {"NCHW"});
      static_cast<void>(add(upload(a, "NCHW", type), upload(b, axes, type), {}, {.out = y.tensor()}));
      EXPECT_TRUE(agrees(download(y.tensor()), add(1, a, 1, b), tolerance(type))) << axes;
    }
  }
}

TEST_F(SanitizedElementwise, ReadsEachOperandInItsOwnOrder) {
  const HostArray a = HostArray::random("NCL", {2, 70, 133}, bf16, 16).rounded(f16);
  const HostArray b = HostArray::random("NCL", a.extents, bf16, 17).rounded(f16);
  for (const DType& type : {f16, f32, f64}) {
    for (const auto& [of_a, of_b] : {std::pair("NCL", "NLC"), {"NLC", "NCL"}, {"NLC", "LNC"}, {"LCN", "NLC"}}) {
      const Destination y(a, type, {"NCL"});
      static_cast<void>(add(place(a, type, {of_a}), place(b, type, {of_b}), {.alpha_b = -2},
                            {.out = y.tensor(), .copy = CopyPolicy::never}));
      EXPECT_TRUE(agrees(download(y.tensor()), add(1, a, -2, b), tolerance(type))) << of_a << " with " << of_b;
    }
  }
}

TEST_F(Elementwise, FinishesALongRunThatNoVectorDivides) {
  const HostArray x = HostArray::random("E", {(1 << 20) + 13}, f16, 18);
  const Destination y(x, f16, {"E"});
  static_cast<void>(scale(upload(x, "E", f16), -2, {.out = y.tensor()}));
  EXPECT_TRUE(agrees(download(y.tensor()), x.map([](double value) { return -2 * value; })));
}

TEST_F(Elementwise, TakesScalarsBlocksAndMoreAlternationsThanCudnnHasDimensions) {
  const HostArray a = HostArray::random("ABDEFGI", {2, 3, 2, 3, 2, 3, 2}, f32, 10);
  for (const HostArray& b : {HostArray::random("GEB", {3, 3, 3}, f32, 11), HostArray::filled("", {}, 3)}) {
    EXPECT_TRUE(agrees(download(add(upload(a, a.axes, f32), upload(b, b.axes, f32))), add(1, a, 1, b), 1e-6));
  }
  const Tensor blocked = upload(sample(12), "NCHW", f32).to("NCHW[C4]");
  EXPECT_TRUE(agrees(download(add(blocked, blocked).to("NCHW")), add(1, sample(12), 1, sample(12))));
}

TEST_F(Elementwise, NamesTheResultsAxesAndKeepsTheNanPolicy) {
  const Tensor a = upload({"X", {2}, {1, not_a_number}}, "X", f32);
  const Tensor b = upload({"YX", {1, 2}, {2, 3}}, "YX", f32);
  EXPECT_EQ(add(a, b).layout().axes(), Axes("YX"));
  EXPECT_EQ(add(a, b.rename("ZY")).layout().axes(), Axes("XZY"));
  EXPECT_TRUE(agrees(download(maximum(a, b)), {"YX", {1, 2}, {2, not_a_number}}));
  EXPECT_TRUE(agrees(download(minimum(a, b, {.propagate_nan = false})), {"YX", {1, 2}, {1, 3}}));
}

TEST_F(Elementwise, RefusesWhatDoesNotFit) {
  const Tensor a = upload(sample(13), "NCHW", f32);
  EXPECT_REFUSED(add(a, a.rename("NCWH")), mismatch, "axis H", "4", "5");
  EXPECT_REFUSED(add(a, upload(sample(13), "NCHW", f64)), mismatch, "float64");
  EXPECT_REFUSED(add(a, a.slice('N', {0, 1}), {}, {.out = a}), overlap, "overlaps b");
}

}  // namespace
}  // namespace restride::cudnn
