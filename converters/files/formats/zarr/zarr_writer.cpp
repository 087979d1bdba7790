#include "files/formats/zarr/zarr_writer.hpp"

#include <algorithm>
#include <cstring>

#include "files/formats/zarr/zarr_reader.hpp"

namespace restride::files::zarr {
namespace {

/// A count, and then each string after its length.
ByteView serialised(ByteView elements, const ElementType& element, Coder& coder) {
  const auto size = static_cast<std::size_t>(element.size);
  const std::span room = coder.room(4 + elements.size() / size * (4 + size), elements);
  std::byte* next = room.data();
  const auto put = [&](std::size_t value) {
    const auto number = static_cast<std::uint32_t>(value);
    next = std::ranges::copy(std::as_bytes(std::span(&number, 1)), next).out;
  };
  put(elements.size() / size);
  for (; !elements.empty(); elements = elements.subspan(size)) {
    const std::string text = text_of(elements.first(size), element);
    put(text.size());
    next = std::ranges::copy(std::as_bytes(std::span(text)), next).out;
  }
  return {room.data(), next};
}

/// The shards of one array. Chunks are appended as they come, and the index follows the last.
class Shards {
 public:
  Shards(OutputFolder& folder, std::string prefix, const ArrayMetadata& metadata)
      : folder_(&folder), prefix_(std::move(prefix)), metadata_(&metadata) {}

  /// No bytes stand for a chunk that is left out.
  void add(const Extents& corner, ByteView stored) {
    const std::scoped_lock lock(mutex_);
    const std::string key = prefix_ + metadata_->key_at(corner);
    Shard& shard = open_[key];
    if (!stored.empty()) {
      folder_->write(key, shard.end, stored);
      shard.entries.push_back({metadata_->place_in_shard(corner), shard.end, std::ssize(stored)});
      shard.end += std::ssize(stored);
    }
    const Grid shards{metadata_->shape, metadata_->shard};
    if (++shard.seen == Grid{shards[shards.number_at(corner)].count, metadata_->chunk}.size()) {
      close(key, shard);
      open_.erase(key);
    }
  }

  void finish() {
    for (const auto& [key, shard] : std::exchange(open_, {})) {
      close(key, shard);
    }
  }

 private:
  struct Shard {
    std::vector<std::array<std::int64_t, 3>> entries;  ///< The place in the index, the offset and the size.
    std::int64_t end = 0;
    std::int64_t seen = 0;
  };

  void close(const std::string& key, const Shard& shard) {
    if (shard.entries.empty()) {
      return;
    }
    std::vector<std::int64_t> index(static_cast<std::size_t>(2 * metadata_->chunks_in_shard()), -1);
    for (const auto& [place, offset, size] : shard.entries) {
      index[2 * place] = offset;
      index[2 * place + 1] = size;
    }
    folder_->write(key, shard.end, Coder().encode({{.kind = Codec::Kind::crc32c}}, std::as_bytes(std::span(index))));
  }

  OutputFolder* folder_;
  std::string prefix_;
  const ArrayMetadata* metadata_;
  std::mutex mutex_;
  std::map<std::string, Shard> open_;
};

class ZarrWriter final : public Writer {
 public:
  ZarrWriter(OutputFolder& folder, const WriteRequest& request)
      : folder_(&folder), request_(request), blueprint_(blueprint_of(request)) {}

  [[nodiscard]] Access access(std::size_t array) const override {
    ArrayMetadata metadata = blueprint_.arrays[array];
    // No two machines may write to one shard.
    metadata.chunk = request_.part ? metadata.entry() : metadata.chunk;
    return grid_of(metadata, request_.arrays[array].output).access(request_.budget());
  }

  [[nodiscard]] bool fills_unwritten(std::size_t array) const override {
    return blueprint_.fills[array] && request_.arrays[array].keeps_fill;
  }

  void write(std::size_t array, const Box& box, ByteView bytes) override {
    if (!chunks_ || current_ != array) {
      close_array();
      open_array(array);
    }
    chunks_->write(box, bytes);
  }

  void finish() override {
    close_array();
    for (const auto& [key, document] : blueprint_.documents) {
      if (request_.part.value_or(0) == 0) {
        const std::string text = to_text(document) + "\n";
        folder_->write(key, 0, std::as_bytes(std::span(text)));
      }
    }
  }

 private:
  void open_array(std::size_t array) {
    const ArrayInfo& info = request_.arrays[array].output;
    const ArrayMetadata& metadata = blueprint_.arrays[array];
    const std::string prefix = info.name.empty() ? "" : info.name + "/";
    if (!metadata.shard.empty()) {
      shards_.emplace(*folder_, prefix, metadata);
    }
    const auto store = [this, &info, &metadata, prefix](Extents corner, ByteView stored) {
      if (info.column_major) {
        std::ranges::reverse(corner);
      }
      if (shards_) {
        shards_->add(corner, stored);
      } else if (!stored.empty()) {
        folder_->write(prefix + metadata.key_at(corner), 0, stored);
      }
    };
    const auto encode = [&info, &metadata](const Extents&, ByteView elements, Coder& coder) {
      return coder.encode(metadata.codecs, metadata.has_strings ? serialised(elements, info.element, coder) : elements);
    };
    // Where another fill value is stated than the plan's, chunks of that one may be left out all the same.
    const bool omits_fill = blueprint_.fills[array] || (!metadata.has_strings && !metadata.fill.empty());
    current_ = array;
    chunks_.emplace(grid_of(metadata, info), request_.budget(),
                    ChunkWriter::Target{encode, store, shards_.has_value(), omits_fill,
                                        [store](const Extents& corner) { store(corner, {}); }});
  }

  void close_array() {
    if (chunks_) {
      chunks_->finish();
    }
    if (shards_) {
      shards_->finish();
    }
    chunks_.reset();
    shards_.reset();
  }

  OutputFolder* folder_;
  WriteRequest request_;
  Blueprint blueprint_;
  std::optional<Shards> shards_;
  std::optional<ChunkWriter> chunks_;
  std::size_t current_ = 0;
};

}  // namespace

std::unique_ptr<Writer> create_writer(OutputFolder& folder, const WriteRequest& request) {
  return std::make_unique<ZarrWriter>(folder, request);
}

}  // namespace restride::files::zarr
