#include "files/model/array_info.hpp"

#include <algorithm>
#include <utility>

#include "files/codecs/byte_order.hpp"
#include "files/model/numpy_kind.hpp"
#include "restride/error.hpp"

namespace restride::files {

ElementType element_of(DType dtype, bool big_endian) {
  const char code = numpy_kind(dtype);
  big_endian = big_endian && dtype.size() > 1 && dtype.kind() != TypeKind::opaque;
  const char order = big_endian ? '>' : '<';
  return {.name = dtype.to_string(),
          .size = dtype.size(),
          .big_endian = big_endian,
          .numpy_descr = std::string{'\'', code == 'V' || dtype.size() == 1 ? '|' : order, code} +
                         std::to_string(dtype.size()) + "'"};
}

ElementType little_endian(ElementType element) {
  if (std::exchange(element.big_endian, false)) {
    std::ranges::replace(element.numpy_descr, '>', '<');
  }
  return element;
}

std::optional<DType> number_type(const ElementType& element) {
  for (const char* name : {"bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float16",
                           "bfloat16", "float32", "float64"}) {
    if (element.name == name && element.size == DType(name).size()) {
      return DType(name);
    }
  }
  return std::nullopt;
}

Chunking chunking_with(const Codecs& codecs) {
  Chunking chunking;
  for (const Codec& codec : codecs) {
    chunking.codecs.push_back(codec.to_string());
    chunking.compressor = codec.compresses() ? codec : chunking.compressor;
    chunking.shuffles = chunking.shuffles || codec.kind == Codec::Kind::shuffle;
    chunking.has_checksum = chunking.has_checksum || codec.is_checksum();
  }
  return chunking;
}

void match_byte_order(const ElementType& from, const ElementType& to, std::span<std::byte> elements) {
  if (from.big_endian == to.big_endian) {
    return;
  }
  std::int64_t unit = from.name.starts_with("complex") ? from.size / 2 : from.size;
  unit = from.name.starts_with("unicode") ? 4 : unit;
  swap_byte_order(unit, elements);
}

std::vector<std::int64_t> ArrayInfo::stored_shape() const {
  return column_major ? std::vector(shape.rbegin(), shape.rend()) : shape;
}

std::int64_t ArrayInfo::bytes() const { return checked_bytes(element.size, shape); }

std::int64_t checked_bytes(std::int64_t size, std::span<const std::int64_t> shape) {
  std::int64_t product = std::max<std::int64_t>(size, 1);
  bool empty = size == 0;
  for (const std::int64_t extent : shape) {
    if (extent == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(product, extent, &product)) {
      throw Error(ErrorCode::overflow, "shape " + shape_text(shape) + " of " + std::to_string(size) +
                                           "-byte elements has a size that does not fit in 64 bits");
    }
  }
  return empty ? 0 : product;
}

void unfold_array(ArrayInfo& array) {
  if (const auto inner = std::exchange(array.subarray, nullptr)) {
    array.element = inner->base;
    array.shape.insert(array.shape.end(), inner->shape.begin(), inner->shape.end());
    array.layout.clear();
    array.chunking = nullptr;
    array.dimensions.resize(array.dimensions.empty() ? 0 : array.shape.size());
  }
}

}  // namespace restride::files
