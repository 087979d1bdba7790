#include "files/stream/verification.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "files/model/array_info.hpp"
#include "files/plan/schedule.hpp"
#include "files/stream/recast_reader.hpp"
#include "files/stream/sparse_tiles.hpp"
#include "files/stream/split_shape.hpp"

namespace restride::files {
namespace {

/// One to one, so a single wrong word always changes the sum.
std::uint64_t mix(std::uint64_t value) {
  value = (value ^ (value >> 32U)) * 0x9e3779b97f4a7c15U;
  value = (value ^ (value >> 29U)) * 0xd1b54a32d192ed03U;
  return value ^ (value >> 32U);
}

/// `fixed_size` is `size`, or 0 for a size that has no loop of its own.
template <std::size_t fixed_size>
std::uint64_t hash_row(const std::byte* data, std::size_t size, std::int64_t count, std::int64_t place,
                       std::int64_t step) {
  size = fixed_size == 0 ? size : fixed_size;
  std::uint64_t sum = 0;
  for (std::int64_t i = 0; i < count; ++i, data += size, place += step) {
    std::uint64_t hash = static_cast<std::uint64_t>(place) * 0xa24baed4963ee407U;
    for (std::size_t at = 0; at < size; at += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, data + at, std::min<std::size_t>(size - at, 8));
      hash = mix(hash + word);
    }
    sum += hash;
  }
  return sum;
}

/// The element at `index` of `shape` has the place `origin + sum(index * steps)`.
struct Places {
  Extents shape;
  Extents steps;
  std::int64_t origin = 0;
};

Places places_in_output(const Move& move) {
  Places places{move.source_shape(), move.unpermute(dense_strides(move.destination_shape()))};
  for (std::size_t axis = 0; axis < places.shape.size(); ++axis) {
    if (move.flips(axis)) {
      places.origin += (places.shape[axis] - 1) * places.steps[axis];
      places.steps[axis] = -places.steps[axis];
    }
  }
  return places;
}

std::uint64_t hash_box(const std::byte* data, std::size_t size, const Box& box, const Places& places) {
  auto* row_hash = size == 1 ? hash_row<1> : hash_row<0>;
  row_hash = size == 2 ? hash_row<2> : row_hash;
  row_hash = size == 4 ? hash_row<4> : row_hash;
  row_hash = size == 8 ? hash_row<8> : row_hash;
  if (box.count.empty()) {
    return row_hash(data, size, 1, 0, 0);
  }
  std::int64_t place = places.origin;
  for (std::size_t axis = 0; axis < box.start.size(); ++axis) {
    place += box.start[axis] * places.steps[axis];
  }
  std::uint64_t sum = 0;
  Extents index(box.count.size());
  const std::int64_t length = box.count.back();
  for (std::int64_t rows = box.elements() / length; rows > 0; --rows, data += size * length) {
    sum += row_hash(data, size, length, place, places.steps.back());
    for (std::size_t axis = index.size() - 1; axis-- > 0;) {
      place += places.steps[axis];
      if (++index[axis] < box.count[axis]) {
        break;
      }
      place -= index[axis] * places.steps[axis];
      index[axis] = 0;
    }
  }
  return sum;
}

/// An array whose elements are hashed as they are in the byte order of `as`.
struct Side {
  Reader* reader;
  std::size_t array;
  ElementType as;

  [[nodiscard]] SplitShape seen_as(const Move& move) const {
    return {reader->contents().arrays[array].stored_shape(), move.source_shape()};
  }
};

class Hasher {
 public:
  Hasher(std::int64_t capacity, const std::function<void(std::int64_t)>& advance)
      : capacity_(capacity), advance_(&advance) {}

  /// Whether `move` makes `output` out of `input`. Of chunks that neither has ever written, one stands for all.
  bool agree(const Side& input, const Move& move, const Side& output) {
    const Move stay = Move::identity(move.destination_shape());
    const SplitShape source = input.seen_as(move);
    const SplitShape made = output.seen_as(stay);
    SparseTiles sparse(stay.source_shape(), made.translate(output.reader->access(output.array)), input.as.size);
    const Grid& grid = sparse.grid();
    if (product(grid.tile) * input.as.size > capacity_ ||
        !sparse.add_written(*output.reader, output.array, made, stay) ||
        !sparse.add_written(*input.reader, input.array, source, move)) {
      return hash_all(input, move) == hash_all(output, stay);
    }
    sparse.add_unwritten();
    std::int64_t skipped = product(grid.shape);
    for (const std::int64_t number : sparse.numbers()) {
      const Box box = grid[number];
      if (hash(input, source, move.to_source(box), places_in_output(move)) !=
          hash(output, made, box, places_in_output(stay))) {
        return false;
      }
      skipped -= box.elements();
    }
    (*advance_)(2 * skipped * input.as.size);
    return true;
  }

 private:
  std::uint64_t hash_all(const Side& side, const Move& move) {
    const Places places = places_in_output(move);
    const SplitShape shape = side.seen_as(move);
    const Tiling tiling =
        natural_tiling(places.shape, shape.translate(side.reader->access(side.array)), side.as.size, capacity_);
    std::uint64_t sum = 0;
    for (std::int64_t number = 0; number < tiling.size(); ++number) {
      const Box box = tiling[number];
      sum += box.elements() == 0 ? 0 : hash(side, shape, box, places);
    }
    return sum;
  }

  std::uint64_t hash(const Side& side, const SplitShape& shape, const Box& box, const Places& places) {
    buffer_.resize(static_cast<std::size_t>(box.elements() * side.as.size));
    shape.read(*side.reader, side.array, box, buffer_.data());
    match_byte_order(side.reader->contents().arrays[side.array].element, side.as, buffer_);
    (*advance_)(std::ssize(buffer_));
    return hash_box(buffer_.data(), static_cast<std::size_t>(side.as.size), box, places);
  }

  std::int64_t capacity_;
  const std::function<void(std::int64_t)>* advance_;
  std::vector<std::byte> buffer_;
};

}  // namespace

void verify(Reader& input, const FilePlan& plan, const Writer& writer, Reader& written, const std::string& path,
            const FileFormat& format, std::int64_t memory, const std::function<void(std::int64_t)>& advance) {
  const bool has_header = !format.takes_shape;
  const auto& arrays = written.contents().arrays;
  std::unordered_map<std::string_view, std::size_t> by_name;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    by_name[format.holds_many ? std::string_view(arrays[i].name) : ""] = i;
  }

  // The output gets back the zeros that were cut off it, so that both sides have the same places.
  RecastReader uncropped(written, memory / 8);
  Recast zeros;
  Hasher hash(memory / 4, advance);
  for (std::size_t i = 0; i < plan.arrays.size(); ++i) {
    const ArrayInfo& expected = plan.arrays[i].output;
    const auto require = [&](bool condition, const char* problem) {
      if (!condition) {
        throw Error(ErrorCode::io, "verifying " + path + " failed: the array '" + printable(expected.name) + "' " +
                                       problem + "; the file was not kept, so check the disk and try again");
      }
    };
    const std::string name = format.stored_name == nullptr ? expected.name : format.stored_name(expected.name);
    const auto found = by_name.find(format.holds_many ? std::string_view(name) : "");
    if (!expected.immovable.empty() || (found == by_name.end() && writer.claims(i))) {
      continue;
    }
    require(found != by_name.end(), "is missing");
    const ArrayInfo& actual = arrays[found->second];
    const auto shape_of = [&](const ArrayInfo& array) {
      Extents shape = array.shape;
      std::erase(shape, format.drops_unit_axes ? 1 : -1);
      return shape;
    };
    require(shape_of(actual) == shape_of(expected) &&
                (actual.column_major == expected.column_major || is_text(actual.element)),
            "has another shape or order");
    // Strings of a fixed width may have become strings of any length, which are always read row-major.
    if (is_text(actual.element) && (!is_text(expected.element) || expected.column_major)) {
      continue;
    }
    require(actual.element.size == expected.element.size && actual.immovable.empty(), "has another type");
    require(actual.layout == expected.layout, "records other axes");
    if (expected.bytes() > 0) {
      const ElementType& as = has_header ? expected.element : actual.element;
      const auto& recast = plan.arrays[i].recast;
      const Extents shape = recast ? recast->moved_shape : expected.stored_shape();
      if (shape != expected.stored_shape()) {
        zeros = {.element = actual.element, .shape = shape};
        uncropped.recast(found->second, zeros);
      }
      require(hash.agree({&input, plan.arrays[i].source, expected.element}, plan.treatments[i].move,
                         {&uncropped, found->second, as}),
              "differs from the input");
    }
  }
}

}  // namespace restride::files
