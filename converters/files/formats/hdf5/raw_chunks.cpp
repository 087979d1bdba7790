#include "files/formats/hdf5/raw_chunks.hpp"

#include <algorithm>
#include <array>

#include "files/formats/hdf5/dataset.hpp"
#include "files/formats/hdf5/element_types.hpp"
#include "files/formats/hdf5/filters.hpp"
#include "files/formats/hdf5/plugins.hpp"
#include "files/formats/hdf5/sparse.hpp"

namespace restride::files::hdf5 {
namespace {

using Kind = Codec::Kind;

constexpr H5Z_filter_t zstd = 32015;
constexpr std::array<std::string_view, 6> blosc_compressors{"blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"};
/// A larger element has no fill value in its `Chunking`.
constexpr std::int64_t max_fill_bytes = 4096;

std::optional<Codec> codec_of(const Step& step, std::int64_t element_size) {
  const auto value = [&](std::size_t place, int otherwise) {
    return place < step.count ? static_cast<int>(step.values[place]) : otherwise;
  };
  std::optional<Codec> codec;
  if (step.id == H5Z_FILTER_DEFLATE) {
    codec = {.kind = Kind::zlib, .level = std::clamp(value(0, 4), 0, 9)};
  } else if (step.id == H5Z_FILTER_SHUFFLE && value(0, 0) > 0) {
    codec = {.kind = Kind::shuffle, .element_size = value(0, 0)};
  } else if (step.id == H5Z_FILTER_FLETCHER32) {
    codec = {.kind = Kind::fletcher32};
  } else if (step.id == zstd) {
    codec = {.kind = Kind::zstd, .level = std::clamp(value(0, 3), -99, 22)};
  } else if (step.id == blosc_filter && static_cast<std::size_t>(value(6, 0)) < blosc_compressors.size()) {
    codec = {Kind::blosc, std::clamp(value(4, 5), 0, 9), element_size, std::string(blosc_compressors[value(6, 0)]),
             std::clamp(value(5, 1), 0, 2)};
  }
  return codec && codec->missing() == nullptr ? codec : std::nullopt;
}

/// What an element that was never written reads as, in the dataset's own byte order.
std::vector<std::byte> fill_of(hid_t creation, hid_t type) {
  std::vector<std::byte> fill(H5Tget_size(type));
  H5D_fill_value_t defined{};
  H5D_fill_time_t time{};
  check(H5Pfill_value_defined(creation, &defined));
  check(H5Pget_fill_time(creation, &time));
  if (defined == H5D_FILL_VALUE_USER_DEFINED && time != H5D_FILL_TIME_NEVER) {
    check(H5Pget_fill_value(creation, type, fill.data()));
  }
  return fill;
}

ChunkGrid grid_of(hid_t dataset) {
  const Id creation(H5Dget_create_plist(dataset));
  const Id type(H5Dget_type(dataset));
  const Dims dims = dims_of(Id(H5Dget_space(dataset)));
  return {{{dims.begin(), dims.end()}, chunk_of(creation)},
          static_cast<std::int64_t>(H5Tget_size(type)),
          fill_of(creation, type)};
}

}  // namespace

std::optional<Codecs> codecs_of(hid_t dataset) {
  const Id creation(H5Dget_create_plist(dataset));
  const Id type(H5Dget_type(dataset));
  const Extents chunk = chunk_of(creation);
  unsigned options = 0;
  if (chunk.empty() || std::ssize(chunk) > max_rank || H5Pget_chunk_opts(creation, &options) < 0 || options != 0 ||
      has_variable_length(type) || has_references(type) || H5Tequal(type, memory_type(type)) <= 0) {
    return std::nullopt;
  }
  Codecs codecs;
  for (unsigned position = 0; position < filter_count(creation); ++position) {
    const std::optional<Codec> codec = codec_of(Step(creation, position), static_cast<std::int64_t>(H5Tget_size(type)));
    if (!codec) {
      return std::nullopt;
    }
    codecs.push_back(*codec);
  }
  return codecs;
}

std::shared_ptr<const Chunking> chunking_of(hid_t dataset, hid_t creation, const ArrayInfo& array, bool is_plain) {
  H5D_fill_value_t defined{};
  check(H5Pfill_value_defined(creation, &defined));
  if (is_plain && defined != H5D_FILL_VALUE_USER_DEFINED) {
    return nullptr;
  }
  Codecs codecs;
  std::vector<std::string> names;
  std::vector<std::string> repeated;
  for (const Filter& filter : filters_of(creation)) {
    const std::optional<Codec> codec =
        codec_of(Step(creation, static_cast<unsigned>(names.size())), array.element.size);
    codecs.push_back(codec.value_or(Codec::usual(Kind::gzip)));  // Any other filter compresses in some way.
    codecs.back().kind = codecs.back().kind == Kind::zlib ? Kind::gzip : codecs.back().kind;
    names.push_back(codec ? codecs.back().to_string() : filter.name);
    if (codec || filter.repeatable) {
      repeated.push_back(names.back());
    }
  }
  Chunking chunking = chunking_with(codecs);
  chunking.repeated_codecs = std::move(repeated);
  chunking.codecs = std::move(names);
  chunking.chunk = chunk_of(creation);
  if (!chunking.chunk.empty() &&
      (chunking.chunk.size() != array.shape.size() || std::ranges::min(chunking.chunk) < 1)) {
    throw Error(ErrorCode::bad_file,
                "its chunks do not fit its shape, so the file is damaged; copy or download it again");
  }
  if (array.immovable.empty() && array.element.size <= max_fill_bytes) {
    chunking.fill = fill_of(creation, memory_type(Id(H5Dget_type(dataset))));
    match_byte_order(array.element, little_endian(array.element), chunking.fill);
  }
  Dims largest(array.shape.size());
  check(H5Sget_simple_extent_dims(Id(H5Dget_space(dataset)), nullptr, largest.data()));
  std::ranges::transform(largest, std::back_inserter(chunking.grows),
                         [](hsize_t most) { return most == H5S_UNLIMITED; });
  return std::make_shared<const Chunking>(std::move(chunking));
}

void set_filters(hid_t creation, const Chunking& chunking, std::int64_t element_size, const Extents& chunk) {
  if (filter_count(creation) > 0) {
    check(H5Premove_filter(creation, H5Z_FILTER_ALL));
  }
  if (const std::optional<Codec>& codec = chunking.compressor) {
    const auto level = static_cast<unsigned>(codec->level);
    if (chunking.shuffles && element_size > 1 && codec->kind != Kind::blosc) {
      check(H5Pset_shuffle(creation));
    }
    if (codec->kind == Kind::blosc) {
      const auto inner =
          static_cast<unsigned>(std::ranges::find(blosc_compressors, codec->inner) - blosc_compressors.begin());
      const std::array<unsigned, 7> values{2,
                                           2,
                                           static_cast<unsigned>(element_size),
                                           static_cast<unsigned>(checked_bytes(element_size, chunk)),
                                           level,
                                           static_cast<unsigned>(codec->shuffles),
                                           inner};
      check(H5Pset_filter(creation, blosc_filter, H5Z_FLAG_OPTIONAL, values.size(), values.data()));
    } else {
      check(codec->kind == Kind::zstd ? H5Pset_filter(creation, zstd, H5Z_FLAG_OPTIONAL, 1, &level)
                                      : H5Pset_deflate(creation, level));
    }
  }
  if (chunking.has_checksum) {
    check(H5Pset_fletcher32(creation));
  }
}

void make_filters_optional(hid_t creation) {
  for (unsigned position = 0; position < filter_count(creation); ++position) {
    if (const Step step(creation, position); step.id == zstd || step.id == blosc_filter) {
      check(H5Pmodify_filter(creation, step.id, H5Z_FLAG_OPTIONAL, std::min(step.count, step.values.size()),
                             step.values.data()));
    }
  }
}

std::unique_ptr<ChunkReader> chunk_reader(const Id& dataset, std::int64_t file_size, const Budget& budget,
                                          const Guard& guard) {
  const ChunkGrid grid = grid_of(dataset);
  const auto fetch = [id = std::make_shared<Id>(share(dataset)), codecs = *codecs_of(dataset),
                      size = grid.chunk_bytes(), file_size,
                      guard](const Extents& corner, Coder& coder, int) -> std::optional<ByteView> {
    std::span<std::byte> stored;
    std::uint32_t skipped = 0;
    guard([&] {
      const hsize_t bytes = stored_bytes(*id, corner);
      if (std::cmp_greater(bytes, file_size)) {
        throw Error(ErrorCode::bad_file, "its chunk at " + shape_text(corner) + " is larger than the file");
      }
      if (bytes > 0) {
        stored = coder.room(bytes);
        skipped = read_raw_chunk(*id, corner, stored);
        return;
      }
      // A damaged index answers as an absent chunk does, and only an ordinary read tells them apart.
      const Id space(H5Dget_space(*id));
      select(space, {corner, Extents(corner.size(), 1)});
      check(H5Dread(*id, Id(H5Dget_type(*id)), simple_space({1}), space, H5P_DEFAULT, coder.room(size).data()));
    });
    if (stored.empty()) {
      return std::nullopt;
    }
    Codecs applied;
    std::ranges::copy_if(codecs, std::back_inserter(applied),
                         [&](const Codec& codec) { return (skipped >> (&codec - codecs.data()) & 1U) == 0; });
    try {
      if (const ByteView bytes = coder.decode(applied, stored, size); bytes.size() == size) {
        return bytes;
      }
      throw Error(ErrorCode::bad_file, "it has another size than its shape");
    } catch (const Error& error) {
      guard([&] {
        throw Error(error.code(), "its chunk at " + shape_text(corner) + " is damaged: " + error.what() +
                                      "; copy or download the file again");
      });
      throw;
    }
  };
  return std::make_unique<ChunkReader>(grid, budget, fetch);
}

std::unique_ptr<ChunkWriter> chunk_writer(const Id& dataset, bool omits_fill, const Budget& budget,
                                          const Guard& guard) {
  const auto encode = [codecs = *codecs_of(dataset)](const Extents&, ByteView elements, Coder& coder) {
    return coder.encode(codecs, elements);
  };
  const auto store = [&dataset, guard](const Extents& corner, ByteView stored) {
    guard([&] {
      check(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, Dims(corner.begin(), corner.end()).data(), stored.size(),
                           stored.data()));
    });
  };
  return std::make_unique<ChunkWriter>(grid_of(dataset), budget, ChunkWriter::Target{encode, store, true, omits_fill});
}

}  // namespace restride::files::hdf5
