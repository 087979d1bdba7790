// The weight space, and where cuDNN says that each gate lies in it.

#include <array>

#include "cudnn/ops/rnn/network.hpp"
#include "cudnn/ops/rnn/spec.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

using Windows = std::map<std::string, Window>;

/// A matrix is reported as (1, rows, columns) and a bias as (1, rows, 1). Both are dense.
Window window_at(const Tensor& space, const void* address, cudnnTensorDescriptor_t descriptor, bool matrix) {
  cudnnDataType_t type{};
  int rank = 0;
  std::array<int, 3> extents{};
  std::array<int, 3> strides{};
  RESTRIDE_CUDNN_CALL(cudnnGetTensorNdDescriptor, descriptor, 3, &type, &rank, extents.data(), strides.data());
  const Layout layout = matrix ? Layout(Format("OI"), {extents[1], extents[2]}) : Layout(Format("O"), {extents[1]});
  const std::int64_t offset = static_cast<const std::byte*>(address) - static_cast<const std::byte*>(space.data());
  const std::int64_t size = space.dtype().size();
  if (rank != 3 || extents[0] != 1 || offset < 0 || offset % size != 0 ||
      offset + (layout.size() * size) > space.bytes()) {
    fail(ErrorCode::device, "cuDNN puts ", layout, " of rank ", rank, " at byte ", offset, " of a weight space of ",
         space.bytes(), " bytes");
  }
  return {layout, offset / size};
}

Windows locate_gates(Session& session, const RnnSpec& spec, const Tensor& space) {
  cudnnRNNDescriptor_t network = network_descriptor(session, spec, {});
  const auto matrix_shape = RESTRIDE_CUDNN_CREATE(Tensor);
  const auto bias_shape = RESTRIDE_CUDNN_CREATE(Tensor);
  Windows windows;
  for (int pass = 0; pass < passes(spec); ++pass) {
    // cuDNN numbers the gates on the input's side, then those on the state's, and then the projection.
    int id = 0;
    const auto locate_next = [&](std::string_view side, std::string_view gate) {
      void* matrix = nullptr;
      void* bias = nullptr;
      RESTRIDE_CUDNN_CALL(cudnnGetRNNWeightParams, session.handle(), network, pass, space.bytes(), space.data(), id++,
                          matrix_shape.get(), &matrix, bias_shape.get(), &bias);
      const std::string name = concat(parameter_name(spec, side, pass), gate);
      if (matrix != nullptr) {
        windows["weight_" + name] = window_at(space, matrix, matrix_shape.get(), true);
      }
      if (bias != nullptr) {
        windows["bias_" + name] = window_at(space, bias, bias_shape.get(), false);
      }
    };
    for (const std::string_view side : {"ih", "hh"}) {
      for (const std::string_view gate : gate_suffixes(spec.cell)) {
        locate_next(side, gate);
      }
    }
    if (spec.projection_size > 0) {
      locate_next("hr", "");
    }
  }
  return windows;
}

Tensor zeroed_space(const RnnSpec& spec, Device device, const CallOptions& call) {
  check_spec(spec);
  Session session(device, call);
  std::size_t bytes = 0;
  RESTRIDE_CUDNN_CALL(cudnnGetRNNWeightSpaceSize, session.handle(), network_descriptor(session, spec, {}), &bytes);
  const std::int64_t elements = (static_cast<std::int64_t>(bytes) + spec.dtype.size() - 1) / spec.dtype.size();
  Tensor space = Tensor::empty(Format("W"), {elements}, spec.dtype, device, call.context);
  session.hold(space);
  cuda::clear(space.mutable_data(), space.bytes(), device, call.context.stream);
  return space;
}

}  // namespace

RnnWeights::RnnWeights(const RnnSpec& spec, Device device, const CallOptions& call) try
    : spec_(spec), space_(zeroed_space(spec, device, call)) {
  Session session(device, call);
  windows_ = std::make_shared<Windows>(locate_gates(session, spec, space_));
} catch (const Error& error) {
  fail(error.code(), "RnnWeights: ", error.what());
}

RnnWeights RnnWeights::over(const Tensor& space) const {
  const Layout& layout = space.layout();
  if (space.dtype() != space_.dtype() || layout.rank() != 1 || layout.size() != space_.layout().size() ||
      !layout.is_dense(Order(layout.axes()))) {
    fail(ErrorCode::mismatch, "this network's weight space is a dense vector of ", space_.layout().size(), ' ',
         space_.dtype(), ", and not ", space);
  }
  RnnWeights other = *this;
  other.space_ = space.rename("W");
  return other;
}

NamedTensors RnnWeights::gates() const {
  NamedTensors views;
  for (const auto& [name, window] : *windows_) {
    views.emplace(name, space_.through(window));
  }
  return views;
}

Tensor RnnWeights::gate(const std::string& name) const {
  const auto found = windows_->find(name);
  if (found == windows_->end()) {
    fail(ErrorCode::invalid_argument, "this network has no \"", name, "\"; `gates` lists its names, such as \"",
         windows_->rbegin()->first, '"');
  }
  return space_.through(found->second);
}

}  // namespace restride::cudnn
