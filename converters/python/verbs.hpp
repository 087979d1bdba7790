#pragma once

#include <string_view>

#include "storage.hpp"

// Each takes its `stream` argument as Python gave it, and None means the current stream of the array's own library.
// They are called with the GIL, and release it while they copy or allocate.
namespace restride::python {

/// One array's part in a call that runs on `stream` of `gpu`. The call waits for what the array's library has queued,
/// and after `end` that library waits for the call.
class Use {
 public:
  Use(const Array& array, Device gpu, const HeldStream& stream);
  void end();

 private:
  std::shared_ptr<Storage> storage_;
  Device gpu_;
  HeldStream stream_;
  std::optional<HeldStream> native_;
  bool tracked_ = false;
};

/// The argument if there is one, else the current stream of either array's library, else where `first` was left.
[[nodiscard]] HeldStream choose_stream(nb::handle argument, Device gpu, const Array& first, const Array& second);

[[nodiscard]] Array wrap_array(nb::handle object, std::string_view axes, nb::handle stream,
                               std::optional<std::int64_t> extent = {});
[[nodiscard]] Array empty(const Format& format, Integers shape, DType dtype, Device device, nb::handle stream);
[[nodiscard]] Array to(const Array& source, const Format& format, ToOptions options, nb::handle stream);
void copy_to(const Array& source, const Array& destination, nb::handle stream, int threads, Transform transform = {});

/// Without an `extent`, every lane is an element.
[[nodiscard]] TensorView as_blocked(const TensorView& storage, char axis, std::optional<std::int64_t> extent);

}  // namespace restride::python
