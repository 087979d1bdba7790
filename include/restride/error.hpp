#pragma once

#include <stdexcept>
#include <string>

#include "restride/export.hpp"

namespace restride {

/// The values are stable: new codes are only appended.
enum class ErrorCode {
  invalid_argument = 1,  ///< A malformed format, type name or option.
  mismatch,              ///< Axes, extents, element types or devices disagree.
  out_of_range,          ///< An index or bound lies outside its axis.
  overflow,              ///< A size or offset does not fit in 64 bits.
  overlap,               ///< The destination overlaps the source or itself, or its strides are too tangled to tell.
  read_only,             ///< A write to a view that is not writable.
  copy_required,         ///< The call needs a copy, and the policy or the verb forbids one.
  unsupported,           ///< Valid, but beyond what restride or this build can do.
  out_of_memory,         ///< An allocation failed.
  no_device,             ///< No usable GPU, driver or CUDA back end. `restride doctor` says why.
  device,                ///< A CUDA call failed.
  io,                    ///< The operating system refused a read or write.
  bad_file,              ///< A file's contents are not valid.
  cancelled,             ///< The caller asked for the call to stop.
};

/// The one exception type. Its message holds the operation, the values and the way out.
class RESTRIDE_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace restride
