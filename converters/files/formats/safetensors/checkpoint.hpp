#pragma once

#include <optional>
#include <string>
#include <vector>

#include "files/formats/safetensors/json_text.hpp"
#include "files/io/input_file.hpp"
#include "files/model/offset_io.hpp"

namespace restride::files::safetensors {

/// The header's length comes first, in this many bytes.
inline constexpr std::int64_t length_bytes = 8;

/// The metadata that loaders look at, and what restride puts there if the input has none.
inline constexpr const char* format_key = "format";
inline constexpr const char* default_format = "pt";

/// Whether the file starts with a header's length and a JSON object.
[[nodiscard]] bool starts_with_header(const InputFile& file);

/// Reads one safetensors file, or every shard of an index. Tensors are listed shard by shard, in their headers' order.
class Checkpoint final : public OffsetReader {
 public:
  struct Shard {
    const InputFile* file;
    Metadata metadata;  ///< Without the layout records of its tensors.
  };

  /// `index` is the content of `file` if that is an index. Every shard is checked.
  Checkpoint(const InputFile& file, std::optional<Index> index);

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }
  /// The file has its metadata, with the first value of each key.
  [[nodiscard]] std::vector<Attribute> attributes(std::optional<std::size_t> array) override;
  /// Also serves sub-byte tensors.
  void read_bytes(std::size_t array, std::int64_t offset, std::span<std::byte> buffer) override;

  [[nodiscard]] const std::optional<Index>& index() const noexcept { return index_; }
  [[nodiscard]] const std::vector<Shard>& shards() const noexcept { return shards_; }
  [[nodiscard]] std::size_t shard_of(std::size_t array) const { return places_[array].shard; }

 private:
  struct Place {
    std::size_t shard;
    std::int64_t offset;
  };

  void add_shard(const InputFile& file);

  Contents contents_;
  std::optional<Index> index_;
  std::vector<Shard> shards_;
  std::vector<Place> places_;
};

/// The metadata key of a tensor's layout record.
[[nodiscard]] std::string record_key(const std::string& tensor);

}  // namespace restride::files::safetensors
