#pragma once

#include <functional>

#include "files/formats/safetensors/json_text.hpp"
#include "files/io/input_file.hpp"
#include "files/model/reader.hpp"

// The index of a sharded checkpoint, which is the same whatever format the shards have. Errors are about "it".
namespace restride::files::safetensors {

[[nodiscard]] bool is_index(const InputFile& file);
[[nodiscard]] Index read_index(const InputFile& file);

/// Has `add_shard` append the arrays of each shard to `contents`, and checks them against the index.
void add_shards(const InputFile& index_file, const Index& index, Contents& contents,
                const std::function<void(const InputFile&)>& add_shard);

}  // namespace restride::files::safetensors
