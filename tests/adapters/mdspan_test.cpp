#include "restride/mdspan.hpp"

#include <cuda/std/mdspan>

#include <numeric>
#include <vector>

#include "restride/tensor.hpp"
#include "support/refusal.hpp"

namespace restride {
namespace {

template <class T, class Layout, class Extents = ::cuda::std::dextents<int, 3>>
using Span = ::cuda::std::mdspan<T, Extents, Layout>;
using Strided = Span<const float, ::cuda::std::layout_stride>;

template <class Layout>
void expect_subscripts() {
  std::vector<float> values(30);
  std::iota(values.begin(), values.end(), 0.0F);
  const Span<float, Layout> span(values.data(), 2, 3, 5);
  const Tensor copy = wrap(span, "CHW").to("WCH@HWC");
  const auto turned = as_mdspan<Strided>(copy);
  for (int i = 0; i < 30; ++i) {
    EXPECT_EQ(turned(i % 5, i % 2, i % 3), span(i % 2, i % 3, i % 5));
  }
  EXPECT_EQ(wrap(turned, "WCH").layout(), copy.layout());
  EXPECT_FALSE(wrap(turned, "WCH").writable());
}

TEST(Mdspan, KeepsItsSubscriptsInEveryLayout) {
  expect_subscripts<::cuda::std::layout_left>();
  expect_subscripts<::cuda::std::layout_right>();
}

TEST(Mdspan, RefusesWhatItCannotDescribe) {
  const Tensor x = Tensor::empty(Format("CHW"), {2, 3, 5}, dtype_of<float>());
  using Fixed = Span<float, ::cuda::std::layout_stride, ::cuda::std::extents<int, 2, 3, 5>>;
  EXPECT_EQ(as_mdspan<Fixed>(x).stride(0), 15);
  EXPECT_REFUSED(as_mdspan<Fixed>(x.view("HWC")), mismatch, "extents");
  EXPECT_REFUSED(as_mdspan<Strided>(x.flip('H')), mismatch, "flipped");
  EXPECT_REFUSED(as_mdspan<Strided>(x.add_axis('N', 0)), mismatch, "3 extents");
}

}  // namespace
}  // namespace restride
