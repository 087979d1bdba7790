#pragma once

#include <map>

#include "files/formats/zarr/array_metadata.hpp"
#include "files/model/file_format.hpp"

namespace restride::files::zarr {

/// All that a store will hold but its chunks.
struct Blueprint {
  std::vector<ArrayMetadata> arrays;
  /// For each array, whether a chunk that is absent reads as the fill value of its plan, in every program.
  std::vector<bool> fills;
  std::map<std::string, Json> documents;  ///< By key.
  std::vector<std::string> warnings;
};

/// Throws if Zarr cannot hold the request.
[[nodiscard]] Blueprint blueprint_of(const WriteRequest& request);

[[nodiscard]] inline std::vector<std::string> check_request(const WriteRequest& request) {
  return blueprint_of(request).warnings;
}

[[nodiscard]] std::unique_ptr<Writer> create_writer(OutputFolder& folder, const WriteRequest& request);

}  // namespace restride::files::zarr
