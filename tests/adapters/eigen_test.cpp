#include "restride/eigen.hpp"

#include <numeric>

#include "restride/tensor.hpp"
#include "support/refusal.hpp"

namespace restride {
namespace {

TEST(Eigen, BlocksAndMapsKeepTheirSubscripts) {
  Eigen::MatrixXf matrix(7, 9);
  std::iota(matrix.data(), matrix.data() + matrix.size(), 0.0F);
  const auto block = matrix.block(1, 2, 4, 5);
  const Tensor turned = wrap(block, "HW").to("WH:F");
  EXPECT_TRUE(as_eigen_matrix<const float>(turned) == block.transpose());

  const Eigen::Map<const Eigen::Matrix<float, 3, 4, Eigen::RowMajor>, 0, Eigen::Stride<11, 2>> map(matrix.data());
  EXPECT_FALSE(wrap(map, "HW").writable());
  EXPECT_TRUE(as_eigen_matrix<const float>(wrap(map, "HW")) == map);
  EXPECT_EQ(wrap(matrix.row(2), "W").layout().strides()[0], 7);

  as_eigen_matrix<float>(wrap(matrix, "HW").view("WH"))(8, 3) = -1;
  EXPECT_EQ(matrix(3, 8), -1);
  EXPECT_REFUSED(as_eigen_matrix<float>(wrap(matrix, "HW").flip('W')), mismatch, "flipped");
  EXPECT_REFUSED(as_eigen_matrix<double>(wrap(matrix, "HW")), mismatch, "float64");
}

TEST(Eigen, TensorsChangeTheirStorageOrder) {
  Eigen::Tensor<int, 3> tensor(2, 3, 5);
  std::iota(tensor.data(), tensor.data() + tensor.size(), 0);
  const Tensor rows = wrap(tensor, "CHW").to("HWC");
  const auto map = as_eigen_tensor<const int, 3, Eigen::RowMajor>(rows);
  for (int i = 0; i < 30; ++i) {
    EXPECT_EQ(map(i % 3, i % 5, i % 2), tensor(i % 2, i % 3, i % 5));
  }
  EXPECT_EQ(wrap(map, "HWC").layout(), rows.layout());
  EXPECT_REFUSED((as_eigen_tensor<int, 3>(rows)), mismatch, "not dense");
  EXPECT_REFUSED((as_eigen_tensor<int, 2>(rows)), mismatch, "2 axes");
  Eigen::Tensor<Eigen::half, 1> halves(4);
  EXPECT_EQ(wrap(halves, "E").dtype(), DType("float16"));
}

}  // namespace
}  // namespace restride
