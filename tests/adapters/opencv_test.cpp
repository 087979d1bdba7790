#include "restride/opencv.hpp"

#include <opencv2/core.hpp>

#include "support/refusal.hpp"

namespace restride {
namespace {

cv::Mat noise(int rows, int columns, int type) {
  cv::Mat mat(rows, columns, type);
  cv::RNG(7).fill(mat, cv::RNG::UNIFORM, 0, 100);
  return mat;
}

TEST(OpenCv, ARegionOfEveryDepthBecomesOpenCvsOwnPlanes) {
  for (const int depth : {CV_8U, CV_8S, CV_16U, CV_16S, CV_32S, CV_32F, CV_64F}) {
    const cv::Mat region = noise(13, 17, CV_MAKETYPE(depth, 3))(cv::Rect(2, 5, 11, 7));
    const Tensor planar = wrap(region, "HWC").to("CHW");
    std::vector<cv::Mat> planes;
    cv::split(region, planes);
    for (int c = 0; c < 3; ++c) {
      EXPECT_EQ(cv::norm(as_mat(planar.slice('C', {c, c + 1}).drop_axis('C')), planes[c], cv::NORM_INF), 0) << depth;
    }
    const cv::Mat back = as_mat(wrap(region, "HWC"));
    EXPECT_TRUE(back.data == region.data && back.step[0] == region.step[0] && back.type() == region.type());
  }
}

TEST(OpenCv, TheManualsSample) {
  const cv::Mat image = noise(30, 50, CV_8UC3);
#include "interop.opencv-eigen-and-mdspan.cpp.inc"
  EXPECT_EQ(as_mat(planar.slice('C', {0, 1}).drop_axis('C')).at<std::uint8_t>(2, 3), image.at<cv::Vec3b>(6, 11)[2]);
}

TEST(OpenCv, TakesBlobsAndHalvesAndKeepsTheMemory) {
  const Tensor blob = wrap(cv::Mat(std::vector{2, 3, 5, 7}, CV_32F, cv::Scalar(4)), "NCHW");
  EXPECT_EQ(blob.to_string(), "NCHW (2, 3, 5, 7) float32 on cpu");
  EXPECT_EQ(static_cast<const float*>(blob.data())[209], 4);
  EXPECT_EQ(wrap(cv::Mat(4, 6, CV_16F), "HWC").to_string(), "HWC (4, 6, 1) float16 on cpu");
}

TEST(OpenCv, RefusesWhatEitherSideCannotHold) {
  const Tensor image = wrap(noise(4, 6, CV_8UC3), "HWC");
  EXPECT_REFUSED(wrap(noise(4, 6, CV_8UC3), "HW"), mismatch, "3 channels");
  EXPECT_REFUSED(as_mat(image.view("CHW")), mismatch, "dense rows");
  EXPECT_REFUSED(as_mat(image.flip('H')), mismatch, "ascend");
  EXPECT_REFUSED(as_mat(image.add_axis('N', 0)), mismatch, "rows, columns");
  EXPECT_REFUSED(as_mat(image.as_read_only()), read_only, "read-only");
}

}  // namespace
}  // namespace restride
