#pragma once

#include <optional>
#include <string>
#include <vector>

#include "files/formats/safetensors/json_text.hpp"
#include "files/model/writer.hpp"

namespace restride::files::safetensors {

/// Where everything in an output goes.
struct ShardPlan {
  struct Shard {
    std::string name;      ///< Empty for an output of one file.
    std::string header{};  ///< All that comes before the data.
  };
  struct Place {
    std::size_t shard = 0;
    std::int64_t offset = 0;  ///< From the start of the file.
    std::int64_t bytes = 0;
  };

  std::vector<Shard> shards;
  std::vector<Place> places;  ///< For each array of the request.
  std::optional<Index> index{};
  std::int64_t total_size = 0;  ///< Of the tensors in `index`.
  std::vector<std::string> warnings{};
};

/// Both throw if safetensors cannot hold the request.
[[nodiscard]] ShardPlan plan_single_file(const WriteRequest& request);
/// A sharded source keeps its shards. Any other is cut into shards of at most 5 GB, or of one tensor.
[[nodiscard]] ShardPlan plan_shards(const WriteRequest& request);

}  // namespace restride::files::safetensors
