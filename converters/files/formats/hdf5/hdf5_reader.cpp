#include "files/formats/hdf5/hdf5_reader.hpp"

#include <algorithm>
#include <cstring>

#include "files/formats/hdf5/attributes.hpp"
#include "files/formats/hdf5/element_types.hpp"
#include "files/formats/hdf5/filters.hpp"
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
    : file_(&file), options_(options), user_block_bytes_(superblock_offset(file)), storage_(file) {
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

void Hdf5Reader::guard(const std::string& name, const std::function<void()>& action) {
  reading(*file_, storage_, [&] { naming(name, action); });
}

Attributes Hdf5Reader::attributes_at(std::optional<Address> address, const std::string& path) {
  Attributes found;
  guard(path, [&] {
    const Id object = open_object(id_, address ? *address : address_of(id_));
    const bool is_scale = read_text(object, "CLASS") == "DIMENSION_SCALE";
    for (const std::string& name : attribute_names(object)) {
      if (name != layout_key && (!is_structural(name) || (!is_scale && (name == "CLASS" || name == "NAME")))) {
        Attribute& attribute = found.emplace_back(read_attribute(object, name));
        // netCDF has only lists, and its readers give the item of a list of one.
        attribute.is_scalar = attribute.is_scalar || (contents().shares_dimensions &&
                                                      std::visit(
                                                          []<class Values>(const Values& values) {
                                                            if constexpr (std::is_same_v<Values, std::monostate>) {
                                                              return false;
                                                            } else {
                                                              return values.size() == 1;
                                                            }
                                                          },
                                                          attribute.values));
      }
    }
  });
  return found;
}

Attributes Hdf5Reader::attributes(std::optional<std::size_t> array) {
  if (!array) {
    return attributes_at(std::nullopt, "/");
  }
  const ArrayInfo& info = contents().arrays[*array];
  Attributes found = attributes_at(survey_.stored[*array].address, info.name);
  if (needs_dtype_attribute(info.element.name, info.element.size)) {
    apply_changes(found, {{dtype_attribute}});
  }
  return found;
}

Attributes Hdf5Reader::group_attributes(const std::string& group) {
  return survey_.groups.contains(group) ? attributes_at(survey_.groups.at(group), group) : Attributes();
}

bool Hdf5Reader::marks_unwritten(std::size_t array) {
  const ArrayInfo& info = contents().arrays[array];
  bool marks = contents().shares_dimensions && info.chunking &&
               std::ranges::any_of(info.chunking->fill, [](std::byte byte) { return byte != std::byte{}; });
  guard(info.name, [&] {
    marks = marks && (survey_.stored[array].short_shape || is_sparse(open_object(id_, survey_.stored[array].address)));
  });
  return marks;
}

std::optional<std::vector<std::string>> Hdf5Reader::texts(std::size_t array) {
  const ArrayInfo& info = contents().arrays[array];
  std::optional<std::vector<std::string>> found;
  guard(info.name, [&] {
    const Id dataset = open_object(id_, survey_.stored[array].address);
    const Id type(H5Tcopy(Id(H5Dget_type(dataset))));
    const Id space(H5Dget_space(dataset));
    const Id creation(H5Dget_create_plist(dataset));
    if (H5Tget_class(type) == H5T_STRING && has_variable_length(type) && product(info.shape) <= max_texts &&
        H5Sget_simple_extent_type(space) != H5S_NULL && H5Pget_layout(creation) != H5D_VIRTUAL &&
        H5Pget_external_count(creation) == 0 && unreadable_filter(creation).empty()) {
      found = read_strings(type, space,
                           [&](void* buffer) { check(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer)); });
    }
  });
  if (const std::optional<Extents>& own = survey_.stored[array].short_shape; found && own) {
    std::vector<std::string> all(static_cast<std::size_t>(product(info.shape)));
    auto next = found->begin();
    if (!found->empty()) {
      for_each_run(info.shape, Box::whole(*own), [&](std::int64_t first, std::int64_t count) {
        std::move(next, next + count, all.begin() + first);
        next += count;
      });
    }
    found = std::move(all);
  }
  return found;
}

std::int64_t Hdf5Reader::chunk_bytes(std::size_t array) const {
  const Extents& chunk = survey_.stored[array].chunk;
  return chunk.empty() ? 0 : checked_bytes(contents().arrays[array].element.size, chunk);
}

bool Hdf5Reader::is_decoded_here(std::size_t array) const {
  const Stored& stored = survey_.stored[array];
  const bool can_stream = !stored.filtered || (stored.inflatable && user_block_bytes_ == 0);
  return stored.has_codecs &&
         (!can_stream || chunk_bytes(array) <= std::max(chunk_limit(options_.memory), options_.memory));
}

Access Hdf5Reader::access(std::size_t array) const {
  const Stored& stored = survey_.stored[array];
  if (is_decoded_here(array)) {
    const ArrayInfo& info = contents().arrays[array];
    return ChunkGrid{{info.shape, stored.chunk}, info.element.size}.access(options_);
  }
  if (chunk_bytes(array) > chunk_limit(options_.memory)) {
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
  if (const Stored& stored = survey_.stored[array]; stored.short_shape) {
    const ArrayInfo& info = contents().arrays[array];
    if ((!found && product(*stored.short_shape) > 0) || stored.chunk.empty() ||
        fill_beyond(array) != info.chunking->fill) {
      return std::nullopt;
    }
    Written whole{{info.shape, stored.chunk}, {}};
    for (std::size_t i = 0; found && i < found->numbers.size(); ++i) {
      whole.numbers.push_back(whole.chunks.number_at(found->chunks[found->numbers[i]].start));
    }
    return whole;
  }
  return found;
}

std::vector<std::byte> Hdf5Reader::fill_beyond(std::size_t array) {
  const ArrayInfo& info = contents().arrays[array];
  std::vector<std::byte> fill = missing_mark(attributes(array), info.element);
  fill = fill.empty() ? default_mark(info.element) : fill;
  fill.resize(static_cast<std::size_t>(info.element.size));
  return fill;
}

void Hdf5Reader::open_dataset(std::size_t array) {
  const Stored& stored = survey_.stored[array];
  const std::int64_t bytes = chunk_bytes(array);
  dataset_.reset();
  chunks_.reset();
  current_ = array;
  if (is_decoded_here(array)) {
    options_.check_chunk(static_cast<std::size_t>(bytes));
    // HDF5 would cache the fill value of an absent chunk, and then report that chunk as stored.
    const Id access(H5Pcreate(H5P_DATASET_ACCESS));
    check(H5Pset_chunk_cache(access, 0, 0, H5D_CHUNK_CACHE_W0_DEFAULT));
    chunks_ =
        chunk_reader(open_object(id_, stored.address, access), file_->size(), options_,
                     [this](const std::function<void()>& action) { guard(contents().arrays[current_].name, action); });
    return;
  }
  const bool streams = stored.filtered && bytes > chunk_limit(options_.memory);
  if (streams && (!stored.inflatable || user_block_bytes_ > 0)) {
    const std::int64_t factor = (bytes / std::max<std::int64_t>(options_.memory / 2, 1)) + 1;
    throw Error(ErrorCode::out_of_memory, "its filtered chunks of " + std::to_string(bytes) +
                                              " bytes can only be unpacked whole, and the memory budget allows " +
                                              std::to_string(chunk_limit(options_.memory)) + "; make " +
                                              option("memory") + " " + std::to_string(factor) + " times as large");
  }
  dataset_.emplace(id_, stored.address, options_.memory);
  if (streams) {
    dataset_->stream_from(*file_, options_.memory);
  }
}

void Hdf5Reader::read(std::size_t array, const Box& box, std::span<std::byte> buffer) {
  const std::optional<Extents>& own = survey_.stored[array].short_shape;
  Box present = box;
  for (std::size_t axis = 0; own && axis < own->size(); ++axis) {
    present.count[axis] = std::clamp<std::int64_t>((*own)[axis] - box.start[axis], 0, box.count[axis]);
  }
  if (present.count == box.count) {
    read_stored(array, box, buffer);
    return;
  }
  const ElementType& element = contents().arrays[array].element;
  const auto size = static_cast<std::size_t>(element.size);
  // What is stored goes to the end of the buffer, and from there to its places, none of which lies further back.
  std::span<std::byte> rest = buffer.last(static_cast<std::size_t>(present.elements()) * size);
  std::vector<std::byte> fill = fill_beyond(array);
  match_byte_order(little_endian(element), element, fill);
  std::size_t done = 0;
  const auto fill_up_to = [&](std::size_t end) {
    for (; done < end; done += size) {
      std::memcpy(&buffer[done], fill.data(), size);
    }
  };
  if (!rest.empty()) {
    read_stored(array, present, rest);
    for_each_run(box.count, Box::whole(present.count), [&](std::int64_t first, std::int64_t count) {
      const std::size_t bytes = static_cast<std::size_t>(count) * size;
      fill_up_to(static_cast<std::size_t>(first) * size);
      std::memmove(&buffer[done], rest.data(), bytes);
      done += bytes;
      rest = rest.subspan(bytes);
    });
  }
  fill_up_to(buffer.size());
}

void Hdf5Reader::read_stored(std::size_t array, const Box& box, std::span<std::byte> buffer) {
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
  if ((!dataset_ && !chunks_) || current_ != array) {
    guard(info.name, [&] { open_dataset(array); });
  }
  if (chunks_) {
    chunks_->read(box, buffer);
  } else {
    guard(info.name, [&] { dataset_->read(box, buffer); });
  }
}

}  // namespace restride::files::hdf5
