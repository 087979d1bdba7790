#pragma once

#include <map>
#include <mutex>
#include <set>

#include "files/formats/zarr/array_metadata.hpp"
#include "files/io/folder.hpp"
#include "files/stream/chunks.hpp"

namespace restride::files::zarr {

/// Where version 2 names an array's dimensions, as xarray reads them.
inline constexpr const char* dimensions_key = "_ARRAY_DIMENSIONS";

[[nodiscard]] inline bool is_metadata_name(std::string_view name) {
  return name == "zarr.json" || name == ".zarray" || name == ".zgroup" || name == ".zattrs" || name == ".zmetadata";
}

/// By the axes of `array.stored_shape()`.
[[nodiscard]] ChunkGrid grid_of(const ArrayMetadata& metadata, const ArrayInfo& array);

/// Finds the arrays by walking the folders, and never trusts consolidated metadata, which may be stale.
class ZarrReader final : public Reader {
 public:
  ZarrReader(InputFolder& store, const ReadOptions& options);

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }
  [[nodiscard]] Access access(std::size_t array) const override;
  [[nodiscard]] std::optional<Written> written(std::size_t array) override;
  [[nodiscard]] Attributes attributes(std::optional<std::size_t> array) override;
  [[nodiscard]] Attributes group_attributes(const std::string& group) override;
  [[nodiscard]] std::optional<std::vector<std::string>> texts(std::size_t array) override;
  void read(std::size_t array, const Box& box, std::span<std::byte> buffer) override;

  // For the Zarr writer.
  struct Node {
    ArrayMetadata metadata;
    Json attributes;  ///< Without the layout record and the dimensions.
    bool states_dimensions = false;
    bool is_level = false;
    Attributes sizes{};
  };
  [[nodiscard]] int version() const noexcept { return version_; }
  [[nodiscard]] const Node& node(std::size_t array) const { return nodes_[array]; }
  /// The attributes of each group, by its path. That of the root is empty.
  [[nodiscard]] const std::map<std::string, Json>& groups() const noexcept { return groups_; }
  [[nodiscard]] bool is_ome() const noexcept { return is_ome_; }
  [[nodiscard]] bool is_consolidated() const noexcept { return is_consolidated_; }

 private:
  using Index = std::vector<std::uint64_t>;

  [[nodiscard]] Json document(const std::string& key) const;
  /// Returns false if the folder is neither a group nor an array.
  bool visit(const std::string& path, int depth, std::set<std::string>& seen, std::vector<std::string>& strangers);
  void add_array(const std::string& path, const Json& document, Json attributes);
  void relate_arrays();

  [[nodiscard]] std::string folder_of(std::size_t array) const;
  [[nodiscard]] std::shared_ptr<const Index> index_of(const ArrayMetadata& metadata, const InputFile& shard);
  /// The decoded bytes, at most `limit` of them, of the chunk at `corner`, which is by the axes of the shape.
  [[nodiscard]] std::optional<ByteView> fetch(std::size_t array, const Extents& corner, Coder& coder,
                                              std::size_t limit);

  InputFolder* store_;
  ReadOptions options_;
  int version_ = 3;
  bool is_ome_ = false;
  bool is_consolidated_ = false;
  Contents contents_;
  std::vector<Node> nodes_;
  std::map<std::string, Json> groups_;

  std::optional<ChunkReader> chunks_;
  std::size_t current_ = 0;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Index>> indices_;
  std::int64_t index_bytes_ = 0;
};

}  // namespace restride::files::zarr
