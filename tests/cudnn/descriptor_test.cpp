#include <gtest/gtest.h>

#include <array>

#include "cudnn/describe/types.hpp"
#include "cudnn/ops/convolution/problem.hpp"
#include "cudnn/placements.hpp"
#include "restride/cudnn.hpp"
#include "support/refusal.hpp"

// These ask the real cuDNN what it was told.
namespace restride::cudnn {
namespace {

using restride::testing::all_orders;
using Ints = std::vector<int>;

TensorView at(const Layout& layout, DType type = float32, std::uintptr_t address = 4096) {
  return {reinterpret_cast<void*>(address), type, layout, Device::cuda()};
}

std::pair<Ints, Ints> read_back(const TensorDescriptor& descriptor) {
  Ints extents(CUDNN_DIM_MAX);
  Ints strides(CUDNN_DIM_MAX);
  cudnnDataType_t type{};
  int rank = 0;
  RESTRIDE_CUDNN_CALL(cudnnGetTensorNdDescriptor, descriptor.get(), CUDNN_DIM_MAX, &type, &rank, extents.data(),
                      strides.data());
  extents.resize(rank);
  strides.resize(rank);
  return {extents, strides};
}

Ints strides_of(const Layout& layout, Packing tie = Packing::channels_first) {
  return read_back(TensorDescriptor(at(layout), {}, tie)).second;
}

TEST(Descriptors, HaveCudnnsDimensionsAndTheTrueStrides) {
  for (const std::string& axes : all_orders("NCHW")) {
    for (const std::string& order : all_orders("NCHW")) {
      const Layout layout = Layout(Format("NCHW@" + order), {2, 3, 9, 5}).slice('H', {1, 9, 2}).layout;
      const auto [extents, strides] = read_back(TensorDescriptor(at(layout.view(axes))));
      EXPECT_EQ(extents, (Ints{2, 3, 4, 5}));
      EXPECT_EQ(strides, Ints(layout.strides().begin(), layout.strides().end()));
    }
  }
}

TEST(Descriptors, RepairStridesOfExtentOneAxes) {
  EXPECT_EQ(strides_of(Layout("NCHW", {1, 2, 3, 4}, {2, 1, 8, 2})), (Ints{24, 1, 8, 2}));
  const Layout grey("NCHW", {2, 1, 3, 4}, {12, -999, 4, 1});
  EXPECT_EQ(strides_of(grey), (Ints{12, 12, 4, 1}));
  EXPECT_EQ(strides_of(grey, Packing::channels_last), (Ints{12, 1, 4, 1}));
  EXPECT_EQ(strides_of(Layout("NCHW", {1, 2, 3, 4}, {0, 1, 20, 2})), (Ints{60, 1, 20, 2}));
}

TEST(Descriptors, GainAxesUpToRankFour) {
  EXPECT_EQ(read_back(TensorDescriptor(at(Layout(Format("NLC"), {2, 5, 3})))),
            std::pair(Ints{2, 3, 1, 5}, Ints{15, 1, 15, 3}));
  EXPECT_EQ(read_back(TensorDescriptor(at(Layout(Format("NC"), {2, 3})))),
            std::pair(Ints{2, 3, 1, 1}, Ints{3, 1, 1, 1}));
  EXPECT_EQ(read_back(TensorDescriptor(at(Layout(Format("XYK"), {4, 5, 3})), {.channel = 'K', .space = "YX"})),
            std::pair(Ints{1, 3, 5, 4}, Ints{60, 1, 3, 15}));
}

TEST(Descriptors, RefuseWhatCudnnWouldMisread) {
  const TensorView x = at(Layout(Format("NCHW"), {1, 3, 4, 5}));
  EXPECT_REFUSED(TensorDescriptor(x.flip('W')), copy_required, "flipped");
  EXPECT_REFUSED(TensorDescriptor(x.broadcast('N', 2)), copy_required, "broadcast");
  EXPECT_REFUSED(TensorDescriptor(x.slice('C', {0, 0})), unsupported, "empty");
  EXPECT_REFUSED(TensorDescriptor(at(Layout(Format("NCHW"), {2, 4096, 1024, 1024}))), overflow, "8589934592");
  EXPECT_REFUSED(TensorDescriptor(at(Layout("NCHW", {3, 1, 1, 1}, {1 << 30, 1, 1, 1}))), overflow, "span");
  EXPECT_REFUSED(TensorDescriptor(at(x.layout(), DType("int16"))), unsupported, "int16");
  EXPECT_REFUSED(TensorDescriptor(at(x.layout(), DType("int64"))), invalid_argument, "CUDNN_STATUS_BAD_PARAM");
}

TEST(Descriptors, FiltersAreDenseInOneOfTwoOrders) {
  for (const auto& [text, expected] : {std::pair("HWIO@OIHW", CUDNN_TENSOR_NCHW), {"HWIO@OHWI", CUDNN_TENSOR_NHWC}}) {
    const FilterDescriptor descriptor(at(Layout(Format(text), {2, 3, 4, 5}), float16));
    Ints extents(4);
    cudnnDataType_t type{};
    cudnnTensorFormat_t format{};
    int rank = 0;
    RESTRIDE_CUDNN_CALL(cudnnGetFilterNdDescriptor, descriptor.get(), 4, &type, &format, &rank, extents.data());
    EXPECT_EQ(std::tuple(extents, type, format), std::tuple(Ints{5, 4, 2, 3}, CUDNN_DATA_HALF, expected));
  }
  EXPECT_REFUSED(FilterDescriptor(at(Layout(Format("HWIO"), {2, 3, 4, 5}))), copy_required, "OHWI");
}

TEST(Descriptors, GraphTensorsCountIn64BitsAndDeclareTheirAlignment) {
  const Layout layout(Format("NHWC"), {2, 1024, 512, 8192});
  for (const auto& [address, expected] : {std::pair(4096, 16), {4104, 8}, {4098, 2}}) {
    const GraphTensor tensor(at(layout, float16, address), 7);
    const auto read = [&](cudnnBackendAttributeName_t name, std::int64_t count) {
      PerAxis values(count);
      RESTRIDE_CUDNN_CALL(cudnnBackendGetAttribute, tensor.get(), name, CUDNN_TYPE_INT64, count, &count, values.data());
      return values;
    };
    EXPECT_EQ(alignment_of(reinterpret_cast<void*>(address)), expected);  // cuDNN does not give this one back.
    EXPECT_EQ(read(CUDNN_ATTR_TENSOR_UNIQUE_ID, 1), PerAxis{7});
    EXPECT_EQ(read(CUDNN_ATTR_TENSOR_STRIDES, 4), (PerAxis{std::int64_t{1} << 32, 1, 1 << 22, 8192}));
  }
  EXPECT_REFUSED(GraphTensor(at(layout, float16, 4097), 7), copy_required, "aligned");
}

TEST(Descriptors, CudnnAcceptsTheFusedGraphAndChecksItsShapes) {
  const TensorView y = at(Layout(Format("NCHW@NHWC"), {2, 8, 3, 6}), float16);
  const TensorView bias = at(Layout(Format("NCHW@NHWC"), {1, 8, 1, 1}), float16);
  const std::array operands{at(Layout(Format("NCHW@NHWC"), {2, 8, 7, 9}), float16),
                            at(Layout(Format("OIHW@OHWI"), {8, 4, 3, 4}), float16), y, y, bias};
  const ConvolutionOptions options{
      .alpha = 2, .beta = 3, .addend = y, .bias = bias, .activation = {ActivationKind::elu}};
  Convolution problem{
      Direction::forward, options, {"HW", {3, 4}, {2, 1}, {0, 0}, {1, 0}, {1, 1}}, false, float16, float32};
  problem.shown = problem.window;
  const std::vector<Node> operations = build_graph(problem, {operands}, true).operations();
  EXPECT_EQ(operations.size(), 6);
  Node(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR).set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations).finalize();
  problem.shown.stride = {1, 1};
  EXPECT_REFUSED(build_graph(problem, {operands}, false), invalid_argument, "cudnnBackendFinalize of cuDNN 9.");
}

TEST(Library, NamesItsVersionsAndAMissingFunction) {
  const LibraryInfo info = library_info();
  EXPECT_EQ(info.built_version, CUDNN_VERSION);
  EXPECT_EQ(info.loaded_version / 10000, 9);
  EXPECT_REFUSED(find_function("cudnnOfTheFuture"), unsupported, "built with cuDNN 9.", info.path, "cudnnOfTheFuture");
}

}  // namespace
}  // namespace restride::cudnn
