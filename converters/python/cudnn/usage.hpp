#pragma once

#include <vector>

#include "../storage.hpp"
#include "restride/tensor.hpp"

namespace restride::python {

/// The arrays of one call on one GPU, ordered by the rules of `to` and `copy_to`: the call waits for what their
/// libraries and restride have queued, and after `end` those libraries wait for the call. Arrays elsewhere are left for
/// the operation to refuse. Everything here needs the GIL.
class Usage {
 public:
  void add(const Array& array) { parts_.push_back({array}); }
  void mark_written(std::size_t last_added);
  [[nodiscard]] std::vector<Array> arrays() const;

  /// Returns the context for the call. Its stream is `argument` unless that is null, else the current stream of the
  /// first array whose library has one, else where the first array was left.
  [[nodiscard]] Context begin(nb::handle argument);
  void end();

  /// For a result of the call: new memory, or a view of one of the arrays.
  [[nodiscard]] Array adopt(const Tensor& result) const;

 private:
  struct Part {
    Array array;
    std::optional<HeldStream> native{};  ///< Set if the array is on the call's GPU.
    bool written = false;
  };

  std::vector<Part> parts_;
  Device gpu_;
  HeldStream stream_;
  Library library_;
};

}  // namespace restride::python
