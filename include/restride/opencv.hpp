// OpenCV's cv::Mat. Link OpenCV's core library beside restride. Version 4.6 is tested.
#pragma once

#include <opencv2/core/mat.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "restride/error.hpp"
#include "restride/tensor.hpp"

namespace restride {
namespace detail {

inline constexpr std::array<std::pair<int, const char*>, 8> opencv_depths{{{CV_8U, "uint8"},
                                                                           {CV_8S, "int8"},
                                                                           {CV_16U, "uint16"},
                                                                           {CV_16S, "int16"},
                                                                           {CV_32S, "int32"},
                                                                           {CV_16F, "float16"},
                                                                           {CV_32F, "float32"},
                                                                           {CV_64F, "float64"}}};

}  // namespace detail

/// Names the axes of a matrix or of a region of one, without copying: its dimensions and then its channels, as in
/// "HWC". A single channel needs no letter. The result shares the matrix's count of references, as a copy of it would.
[[nodiscard]] inline Tensor wrap(const cv::Mat& mat, const Axes& axes) {
  const auto* const depth = std::ranges::find(detail::opencv_depths, mat.depth(), &std::pair<int, const char*>::first);
  if (depth == detail::opencv_depths.end()) {
    throw Error(ErrorCode::unsupported, "wrap: restride lacks OpenCV's depth " + std::to_string(mat.depth()));
  }
  if (axes.rank() != mat.dims + 1 && (axes.rank() != mat.dims || mat.channels() != 1)) {
    throw Error(ErrorCode::mismatch,
                "wrap: the cv::Mat has " + std::to_string(mat.dims) + " dimensions and " +
                    std::to_string(mat.channels()) + " channels, which \"" + axes.to_string() +
                    "\" does not name; give a letter for each dimension, and one for the channels");
  }
  std::vector<std::int64_t> extents(axes.rank(), mat.empty() && mat.dims == 0 ? 0 : mat.channels());
  std::vector<std::int64_t> strides(axes.rank(), 1);
  for (int axis = 0; axis < mat.dims; ++axis) {
    extents[axis] = mat.size[axis];
    strides[axis] = static_cast<std::int64_t>(mat.step1(axis));
  }
  return {TensorView(static_cast<void*>(mat.data), DType(depth->second), Layout(axes, extents, strides)),
          std::make_shared<cv::Mat>(mat)};
}

/// Presents a writable host tensor of rows, columns and perhaps channels as a matrix. The tensor must outlive it.
/// Throws unless each row is dense and the rows ascend; `to("HWC")` makes them so.
[[nodiscard]] inline cv::Mat as_mat(const TensorView& view) {
  const auto refuse = [&](const char* why) { return Error(ErrorCode::mismatch, "as_mat: " + view.to_string() + why); };
  const Layout& layout = view.layout();
  const auto* const depth = std::ranges::find_if(
      detail::opencv_depths, [&](const auto& known) { return DType(known.second) == view.dtype(); });
  if (!view.device().is_host() || depth == detail::opencv_depths.end()) {
    throw refuse(" is not in host memory with one of OpenCV's types; convert it with `to`");
  }
  const std::int64_t channels = layout.rank() == 3 ? layout.extents()[2] : 1;
  if (layout.rank() < 2 || layout.rank() > 3 || channels < 1 || channels > CV_CN_MAX ||
      !std::in_range<int>(std::ranges::max(layout.extents()))) {
    throw refuse(" does not have the rows, columns and channels of a cv::Mat");
  }
  const std::int64_t rows = layout.extents()[0];
  const std::int64_t columns = layout.extents()[1];
  const std::int64_t pitch = rows > 1 && columns > 0 ? layout.strides()[0] : columns * channels;
  if (layout.size() > 0 && (pitch < columns * channels || (columns > 1 && layout.strides()[1] != channels) ||
                            (channels > 1 && layout.strides()[2] != 1))) {
    throw refuse(" does not have dense rows that ascend; convert it with `to`");
  }
  return {static_cast<int>(rows), static_cast<int>(columns), CV_MAKETYPE(depth->first, static_cast<int>(channels)),
          view.mutable_data(), static_cast<std::size_t>(pitch * view.dtype().size())};
}

}  // namespace restride
