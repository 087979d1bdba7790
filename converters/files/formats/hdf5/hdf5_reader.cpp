#include "files/formats/hdf5/hdf5_reader.hpp"

#include "files/formats/hdf5/attributes.hpp"
#include "files/formats/hdf5/hdf5_format.hpp"
#include "files/formats/hdf5/sparse.hpp"
#include "files/model/layout_record.hpp"

namespace restride::files::hdf5 {
namespace {

template <class Action>
void reading(const InputFile& file, Storage& storage, Action action) {
  storage.guard([&] {
    try {
      action();
    } catch (const Error& error) {
      throw Error(error.code(), "cannot read " + file.path() + ": " + error.what());
    }
  });
}

}  // namespace

Hdf5Reader::Hdf5Reader(const InputFile& file, const ReadOptions& options)
    : file_(&file), memory_(options.memory), user_block_bytes_(superblock_offset(file)), storage_(file) {
  lock_against_writers(file, "read");
  reading(file, storage_, [&] { open(); });
}

void Hdf5Reader::open() {
  if (user_block_bytes_ < 0) {
    throw Error(ErrorCode::bad_file, "it has no HDF5 signature");
  }
  // The superblock's version, two sizes, and from version 3 on the flags of a writer that has the file open.
  const std::string fields = file_->peek(user_block_bytes_ + 8, 4);
  if (fields.size() == 4 && fields[0] >= 3 && (fields[3] & 0b101) != 0) {
    throw Error(
        ErrorCode::bad_file,
        "this HDF5 file is marked as open for writing; if no program is writing it, run `h5clear -s` on a copy");
  }
  id_ = Id(H5Fopen(Storage::name, H5F_ACC_RDONLY, storage_.access()));
  survey_ = survey(id_, file_->path());

  Contents& contents = survey_.contents;
  contents.format_version =
      "superblock " + std::to_string(fields[0]) + (contents.shares_dimensions ? ", netCDF-4" : "");
  if (user_block_bytes_ > 0) {
    contents.native_extras.push_back("user block of " + std::to_string(user_block_bytes_) + " bytes");
    const std::string text = file_->peek(0, 64);
    is_jld2_ =
        text.starts_with("HDF5-based Julia Data Format") || text.starts_with("Julia data file (HDF5), version 0.2");
    if (text.starts_with("MATLAB ")) {
      contents.column_major_writer = "MATLAB";
    } else if (is_jld2_ || text.starts_with("Julia data file")) {
      contents.column_major_writer = "Julia";
    }
  }
}

std::vector<Attribute> Hdf5Reader::attributes(std::optional<std::size_t> array) {
  std::vector<Attribute> found;
  reading(*file_, storage_, [&] {
    naming(array ? contents().arrays[*array].name : "/", [&] {
      const Id object = open_object(id_, array ? survey_.stored[*array].address : address_of(id_));
      for (const std::string& name : attribute_names(object)) {
        if (name != layout_key) {
          found.push_back(read_attribute(object, name));
        }
      }
    });
  });
  return found;
}

std::int64_t Hdf5Reader::chunk_bytes(std::size_t array) const {
  const Extents& chunk = survey_.stored[array].chunk;
  return chunk.empty() ? 0 : checked_bytes(contents().arrays[array].element.size, chunk);
}

Access Hdf5Reader::access(std::size_t array) const {
  const Stored& stored = survey_.stored[array];
  if (chunk_bytes(array) > chunk_limit(memory_)) {
    // HDF5 reads the parts of a large unfiltered chunk straight from the file.
    return {stored.filtered ? Access::Kind::sequential : Access::Kind::random};
  }
  return stored.chunk.empty() ? Access{} : Access{Access::Kind::chunked, stored.chunk};
}

std::optional<Written> Hdf5Reader::written(std::size_t array) {
  std::optional<Written> found;
  if (const Stored& stored = survey_.stored[array]; !stored.offset) {
    reading(*file_, storage_, [&] {
      naming(contents().arrays[array].name, [&] { found = written_chunks(open_object(id_, stored.address)); });
    });
  }
  return found;
}

void Hdf5Reader::open_dataset(std::size_t array) {
  const Stored& stored = survey_.stored[array];
  const std::int64_t bytes = chunk_bytes(array);
  const bool streams = stored.filtered && bytes > chunk_limit(memory_);
  if (streams && (!stored.inflatable || user_block_bytes_ > 0)) {
    const std::int64_t factor = (bytes / std::max<std::int64_t>(memory_ / 2, 1)) + 1;
    throw Error(ErrorCode::out_of_memory, "its filtered chunks of " + std::to_string(bytes) +
                                              " bytes can only be unpacked whole, and the memory budget allows " +
                                              std::to_string(chunk_limit(memory_)) + "; make " + option("memory") +
                                              " " + std::to_string(factor) + " times as large");
  }
  dataset_.emplace(id_, stored.address, memory_);
  current_ = array;
  if (streams) {
    dataset_->stream_from(*file_, memory_);
  }
}

void Hdf5Reader::read(std::size_t array, const Box& box, std::span<std::byte> buffer) {
  const ArrayInfo& info = contents().arrays[array];
  // An offset past the end is left for HDF5 to report.
  if (const auto offset = survey_.stored[array].offset; offset && *offset <= file_->size() - info.bytes()) {
    for_each_run(info.shape, box, [&](std::int64_t first, std::int64_t count) {
      const auto size = static_cast<std::size_t>(count * info.element.size);
      file_->read(*offset + (first * info.element.size), buffer.first(size));
      buffer = buffer.subspan(size);
    });
    return;
  }
  reading(*file_, storage_, [&] {
    naming(info.name, [&] {
      if (!dataset_ || current_ != array) {
        open_dataset(array);
      }
      dataset_->read(box, buffer);
    });
  });
}

}  // namespace restride::files::hdf5
