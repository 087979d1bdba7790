// The chunks of the arrays that zarr_reader.cpp finds.
#include <algorithm>
#include <charconv>
#include <cstring>

#include "files/formats/zarr/zarr_reader.hpp"

namespace restride::files::zarr {
namespace {

constexpr std::uint64_t absent = ~std::uint64_t{0};

Extents by_stored_axis(Extents values, const ArrayInfo& array) {
  if (array.column_major) {
    std::ranges::reverse(values);
  }
  return values;
}

Extents strides_of(const ArrayMetadata& metadata) {
  Extents strides(metadata.order.size());
  std::int64_t stride = 1;
  for (std::size_t i = strides.size(); i-- > 0; stride *= metadata.chunk[metadata.order[i]]) {
    strides[metadata.order[i]] = stride;
  }
  return strides;
}

/// The corner of the entry whose key is `key`, if that is one.
std::optional<Extents> corner_of(const std::string& key, const ArrayMetadata& metadata) {
  Extents corner(metadata.shape.size());
  const char* next = key.data() + std::min<std::size_t>(metadata.has_key_prefix ? 2 : 0, key.size());
  const char* end = key.data() + key.size();
  for (std::size_t axis = 0; axis < corner.size(); ++axis) {
    next = std::from_chars(next, end, corner[axis]).ptr;
    next += next == end ? 0 : 1;
    if (corner[axis] < 0 || corner[axis] > (metadata.shape[axis] - 1) / metadata.entry()[axis]) {
      return std::nullopt;
    }
    corner[axis] *= metadata.entry()[axis];
  }
  return metadata.key_at(corner) == key ? std::optional(corner) : std::nullopt;
}

/// A count, and then each string after its length.
std::vector<std::string> parse_strings(ByteView bytes, std::int64_t count) {
  const auto take = [&](std::size_t size) {
    if (size > bytes.size()) {
      throw Error(ErrorCode::bad_file, "a chunk of its strings is truncated");
    }
    return std::exchange(bytes, bytes.subspan(size)).data();
  };
  const auto number = [&] {
    std::uint32_t value = 0;
    std::memcpy(&value, take(sizeof value), sizeof value);
    return value;
  };
  if (number() != count) {
    throw Error(ErrorCode::bad_file, "a chunk has another number of strings than its shape");
  }
  std::vector<std::string> strings;
  while (std::ssize(strings) < count) {
    const std::uint32_t size = number();
    strings.emplace_back(reinterpret_cast<const char*>(take(size)), size);
  }
  return strings;
}

}  // namespace

ChunkGrid grid_of(const ArrayMetadata& metadata, const ArrayInfo& array) {
  std::vector<std::byte> fill = metadata.fill;
  match_byte_order(little_endian(array.element), array.element, fill);
  return {{array.stored_shape(), by_stored_axis(metadata.chunk, array)},
          array.element.size,
          fill,
          by_stored_axis(strides_of(metadata), array)};
}

std::string ZarrReader::folder_of(std::size_t array) const {
  const std::string& name = contents_.arrays[array].name;
  return name.empty() ? name : name + "/";
}

Access ZarrReader::access(std::size_t array) const {
  return grid_of(nodes_[array].metadata, contents_.arrays[array]).access(options_);
}

std::optional<Written> ZarrReader::written(std::size_t array) {
  const ArrayMetadata& metadata = nodes_[array].metadata;
  const ArrayInfo& info = contents_.arrays[array];
  const Grid entries{metadata.shape, metadata.entry()};
  const Grid chunks{info.stored_shape(), by_stored_axis(metadata.chunk, info)};
  const std::string folder = folder_of(array);
  Written found{chunks, {}};
  const auto add = [&](const std::string& key, const Extents& corner) {
    const std::unique_ptr<InputFile> file = metadata.shard.empty() ? nullptr : store_->open(folder + key);
    const auto index = file ? naming_errors(file->path(), [&] { return index_of(metadata, *file); }) : nullptr;
    for_each_piece(entries[entries.number_at(corner)], metadata.chunk, [&](const Box& piece) {
      if (metadata.shard.empty() || (index && (*index)[2 * metadata.place_in_shard(piece.start)] != absent)) {
        found.numbers.push_back(chunks.number_at(by_stored_axis(piece.start, info)));
      }
    });
  };
  const std::size_t depth = metadata.separator == '/' ? metadata.shape.size() + (metadata.has_key_prefix ? 1 : 0) : 1;
  const std::function<bool(const std::string&, std::size_t)> walk = [&](const std::string& start, std::size_t level) {
    const std::string path = folder + start;
    return store_->list(path.substr(0, path.size() - (path.empty() ? 0 : 1)), [&](const std::string& name) {
      if (level < depth) {
        return (name != "c" && name.find_first_not_of("0123456789") != std::string::npos) ||
               walk(start + name + "/", level + 1);
      }
      if (const std::optional<Extents> corner = corner_of(start + name, metadata)) {
        add(start + name, *corner);
      }
      return std::ssize(found.numbers) <= chunks.size() / 4;
    });
  };
  if (info.bytes() == 0 || !walk("", 1)) {
    return std::nullopt;
  }
  std::ranges::sort(found.numbers);
  return found;
}

std::shared_ptr<const ZarrReader::Index> ZarrReader::index_of(const ArrayMetadata& metadata, const InputFile& shard) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = indices_.find(shard.path()); found != indices_.end()) {
    return found->second;
  }
  const std::int64_t size = 16 * metadata.chunks_in_shard();
  const std::int64_t stored_size = size + 4 * std::ssize(metadata.index_codecs);
  if (stored_size > shard.size()) {
    throw Error(ErrorCode::bad_file, "it is too short for the index of a shard; copy or download it again");
  }
  Coder coder;
  const std::span stored = coder.room(static_cast<std::size_t>(stored_size));
  shard.read(metadata.index_is_first ? 0 : shard.size() - stored_size, stored);
  auto index = std::make_shared<Index>(size / 8);
  std::memcpy(index->data(), coder.decode(metadata.index_codecs, stored, stored.size()).data(),
              static_cast<std::size_t>(size));
  if (index_bytes_ += size + 256; index_bytes_ > options_.memory / 4) {
    indices_.clear();
    index_bytes_ = size;
  }
  return indices_[shard.path()] = std::move(index);
}

std::optional<ByteView> ZarrReader::fetch(std::size_t array, const Extents& corner, Coder& coder, std::size_t limit) {
  const ArrayMetadata& metadata = nodes_[array].metadata;
  const std::unique_ptr<InputFile> file = store_->open(folder_of(array) + metadata.key_at(corner));
  if (!file) {
    return std::nullopt;
  }
  return naming_errors(printable(file->path()), [&]() -> std::optional<ByteView> {
    const auto whole = static_cast<std::uint64_t>(file->size());
    std::uint64_t offset = 0;
    std::uint64_t size = whole;
    if (!metadata.shard.empty()) {
      const auto index = index_of(metadata, *file);
      offset = (*index)[2 * metadata.place_in_shard(corner)];
      size = (*index)[2 * metadata.place_in_shard(corner) + 1];
      if (offset == absent && size == absent) {
        return std::nullopt;
      }
    }
    if (offset > whole || size > whole - offset || size > 2 * limit + 65536) {
      throw Error(ErrorCode::bad_file, "a chunk lies beyond its end, or is far too large; copy or download it again");
    }
    const std::span stored = coder.room(size);
    file->read(static_cast<std::int64_t>(offset), stored);
    const ByteView bytes = coder.decode(metadata.codecs, stored, limit);
    if (!metadata.has_strings && bytes.size() != limit) {
      throw Error(ErrorCode::bad_file, "a chunk has " + std::to_string(bytes.size()) + " bytes, and its shape needs " +
                                           std::to_string(limit) + "; copy or download it again");
    }
    return bytes;
  });
}

void ZarrReader::read(std::size_t array, const Box& box, std::span<std::byte> buffer) {
  if (!chunks_ || current_ != array) {
    const ArrayInfo& info = contents_.arrays[array];
    const ChunkGrid grid = grid_of(nodes_[array].metadata, info);
    chunks_.reset();
    naming_errors(store_->path(), [&] { naming(info.name, [&] { options_.check_chunk(grid.chunk_bytes()); }); });
    if (options_.watches) {
      store_->watch();
    }
    current_ = array;
    chunks_.emplace(grid, options_, [this, &info, size = grid.chunk_bytes()](const Extents& corner, Coder& coder, int) {
      return fetch(current_, by_stored_axis(corner, info), coder, size);
    });
  }
  chunks_->read(box, buffer);
}

std::optional<std::vector<std::string>> ZarrReader::texts(std::size_t array) {
  const ArrayMetadata& metadata = nodes_[array].metadata;
  if (!metadata.has_strings || !metadata.obstacle.empty() || product(metadata.shape) > max_texts ||
      product(metadata.chunk) > max_texts ||
      product(metadata.shape) * std::ssize(metadata.string_fill) > max_text_bytes) {
    return std::nullopt;
  }
  std::vector<std::string> all(static_cast<std::size_t>(product(metadata.shape)), metadata.string_fill);
  const Extents outer = dense_strides(metadata.shape);
  const Extents inner = strides_of(metadata);
  Coder coder;
  std::int64_t total = 0;
  for_each_piece(Box::whole(metadata.shape), metadata.chunk, [&](const Box& piece) {
    const auto bytes = total > max_text_bytes ? std::nullopt : fetch(array, piece.start, coder, max_text_bytes);
    if (!bytes) {
      return;
    }
    total += std::ssize(*bytes);
    std::vector<std::string> strings = naming_errors(printable(store_->path() + "/" + folder_of(array)),
                                                     [&] { return parse_strings(*bytes, product(metadata.chunk)); });
    for_each_piece(piece, Extents(outer.size(), 1), [&](const Box& one) {
      std::int64_t to = 0;
      std::int64_t from = 0;
      for (std::size_t axis = 0; axis < outer.size(); ++axis) {
        to += one.start[axis] * outer[axis];
        from += (one.start[axis] - piece.start[axis]) * inner[axis];
      }
      all[to] = std::move(strings[from]);
    });
  });
  return total > max_text_bytes ? std::nullopt : std::optional(std::move(all));
}

}  // namespace restride::files::zarr
