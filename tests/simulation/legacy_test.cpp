#include <numbers>

#include "simulation/fixture.hpp"

namespace restride::testing {
namespace {

constexpr float one = 1;
constexpr float zero = 0;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

class LegacyCalls : public SimulationTest {
 protected:
  /// A descriptor that lasts as long as the test.
  template <class Descriptor>
  Descriptor make(cudnnStatus_t (*create)(Descriptor*), cudnnStatus_t (*destroy)(Descriptor)) {
    Descriptor descriptor = nullptr;
    ok(create(&descriptor));
    owners_.emplace_back(descriptor, destroy);
    return descriptor;
  }

  cudnnTensorDescriptor_t describe(const Tensor& tensor) {
    const Layout& layout = tensor.layout();
    const std::vector<int> dims(layout.extents().begin(), layout.extents().end());
    const std::vector<int> strides(layout.strides().begin(), layout.strides().end());
    auto* descriptor = make(CUDNN(CreateTensorDescriptor), CUDNN(DestroyTensorDescriptor));
    ok(CUDNN(SetTensorNdDescriptor)(descriptor, cudnn_type(tensor.dtype()), layout.rank(), dims.data(),
                                    strides.data()));
    return descriptor;
  }

  Tensor fresh(std::string_view format, const Index& extents) {
    return Tensor::empty(Format(format), extents, f32, Device::cuda());
  }

  HostArray pool(cudnnPoolingMode_t mode, const std::array<int, 6>& n, const Tensor& x, const Tensor& y) {
    auto* pooling = make(CUDNN(CreatePoolingDescriptor), CUDNN(DestroyPoolingDescriptor));
    ok(CUDNN(SetPooling2dDescriptor)(pooling, mode, CUDNN_PROPAGATE_NAN, n[0], n[1], n[2], n[3], n[4], n[5]));
    ok(CUDNN(PoolingForward)(handle, pooling, &one, describe(x), x.data(), &zero, describe(y), y.mutable_data()));
    return download(y);
  }

  void transform(const Tensor& x, const Tensor& y) {
    ok(CUDNN(TransformTensor)(handle, &one, describe(x), x.data(), &zero, describe(y), y.mutable_data()));
  }

  HostArray fold(cudnnFoldingDirection_t direction, const std::array<int, 4>& before, std::uint32_t factor,
                 const Tensor& x, const Tensor& y) {
    auto* settings = make(CUDNN(CreateTensorTransformDescriptor), CUDNN(DestroyTensorTransformDescriptor));
    const std::array folds{factor, factor};
    ok(CUDNN(SetTensorTransformDescriptor)(settings, 4, CUDNN_TENSOR_NCHW, before.data(), nullptr, folds.data(),
                                           direction));
    ok(CUDNN(TransformTensorEx)(handle, settings, &one, describe(x), x.data(), &zero, describe(y), y.mutable_data()));
    return download(y);
  }

 private:
  std::vector<std::shared_ptr<void>> owners_;
};

TEST(Elements, RoundToEvenAndKeepSpecialValues) {
  const auto bits = [](const char* type, double value) {
    std::uint64_t result = 0;
    encode(DType(type), value, &result);
    return result;
  };
  EXPECT_EQ(bits("float16", -2), 0xc000);
  EXPECT_EQ(bits("float16", 2049), 0x6800);
  EXPECT_EQ(bits("float16", 2051), 0x6802);
  EXPECT_EQ(bits("float16", 65519), 0x7bff);
  EXPECT_EQ(bits("float16", 65520), 0x7c00);
  EXPECT_EQ(bits("float16", 0x3p-25), 0x0002);
  EXPECT_EQ(bits("bfloat16", std::numbers::pi), 0x4049);
  EXPECT_EQ(bits("float32", 0.1), 0x3dcccccd);
  EXPECT_EQ(bits("int8", -300), 0x80);
  for (const DType type : {DType("float16"), DType("bfloat16")}) {
    for (std::uint64_t pattern = 0; pattern < 0x10000; ++pattern) {
      const double value = decode(type, &pattern);
      std::uint64_t again = 0;
      encode(type, value, &again);
      ASSERT_EQ(again, std::isnan(value) ? 0x7fff : pattern);
    }
  }
}

TEST_F(LegacyCalls, MaxPoolingOfIota) {
  const HostArray x = HostArray::iota("NCHW", {1, 2, 4, 4});
  const HostArray expected{"NCHW", {1, 2, 2, 2}, {5, 7, 13, 15, 21, 23, 29, 31}};
  EXPECT_TRUE(agrees(reference_pooling(x, {.stride = {2}}), expected));
  for (const char* from : {"NCHW", "NCHW@NHWC"}) {
    for (const char* to : {"NCHW", "NCHW@NHWC"}) {
      EXPECT_TRUE(agrees(pool(CUDNN_POOLING_MAX, {2, 2, 0, 0, 2, 2}, upload(x, from, f32), fresh(to, expected.extents)),
                         expected));
    }
  }
}

TEST_F(LegacyCalls, PoolingAgreesWithTheReference) {
  HostArray x = HostArray::random("NCHW", {2, 3, 7, 9}, f32, 1);
  x.at({1, 1, 3, 4}) = not_a_number;
  for (const auto& [mode, reduction] :
       {std::pair{CUDNN_POOLING_MAX_DETERMINISTIC, Reduction::max},
        {CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING, Reduction::average_with_padding},
        {CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING, Reduction::average_without_padding}}) {
    const HostArray expected = reference_pooling(x, {reduction, {3, 4}, {2, 1}, {1, 2}, {1, 2}});
    EXPECT_TRUE(agrees(pool(mode, {3, 4, 1, 2, 2, 1}, upload(x, "NCHW:F", f32), fresh("NCHW", expected.extents)),
                       expected, 1e-7));
  }
}

TEST_F(LegacyCalls, PadFoldAndUnfold) {
  const HostArray x = HostArray::iota("NCHW", {1, 2, 2, 2}, 1);
  const Tensor source = upload(x, "NCHW@NHWC", f32);
  const Tensor folded = fresh("NCHW", {1, 8, 1, 1});
  EXPECT_EQ(fold(CUDNN_TRANSFORM_FOLD, {}, 2, source, folded).values, (std::vector<double>{1, 5, 2, 6, 3, 7, 4, 8}));
  EXPECT_TRUE(agrees(fold(CUDNN_TRANSFORM_UNFOLD, {}, 2, folded, fresh("NCHW", x.extents)), x));
  EXPECT_EQ(fold(CUDNN_TRANSFORM_FOLD, {0, 0, 0, 1}, 1, source, fresh("NCHW", {1, 2, 2, 3})).values,
            (std::vector<double>{0, 1, 2, 0, 3, 4, 0, 5, 6, 0, 7, 8}));
  const Tensor padded = fresh("NCHW", {1, 12, 2, 1});
  fold(CUDNN_TRANSFORM_FOLD, {0, 1, 2, 0}, 2, source, padded);
  EXPECT_TRUE(agrees(fold(CUDNN_TRANSFORM_UNFOLD, {0, -1, -2, 0}, 2, padded, fresh("NCHW", x.extents)), x));
  EXPECT_REFUSED(fold(CUDNN_TRANSFORM_FOLD, {}, 2, source, fresh("NCHW", {1, 4, 2, 1})), device, "is not");
}

TEST_F(LegacyCalls, TransformConvertsAndRefusesBadMemory) {
  const HostArray values = HostArray::random("NCHW", {2, 3, 4, 5}, f32, 2);
  const Tensor x = upload(values, "NCHW", f32);
  const Tensor y = Tensor::empty(Format("NCHW:F"), values.extents, f16, Device::cuda());
  transform(x, y);
  EXPECT_TRUE(agrees(download(y), values.rounded(f16)));
  EXPECT_FALSE(agrees(download(y), values));

  transform(x.slice('W', {0, 2}), x.slice('W', {2, 4}));
  EXPECT_REFUSED(transform(x.slice('W', {0, 2}), x.slice('W', {1, 3})), device, "BAD_PARAM", "overlaps");
  EXPECT_REFUSED(transform(x.flip('H'), y), device, "NOT_SUPPORTED", "not positive");
  EXPECT_REFUSED(transform(upload(values, "NCHW", f32, Device::cpu()), y), device, "allocation");
  EXPECT_REFUSED(describe(x.slice('N', {0, 1}).broadcast('N', 2)), device, "BAD_PARAM");
}

}  // namespace
}  // namespace restride::testing
