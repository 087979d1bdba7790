#include "files/formats/nifti/header.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace restride::files::nifti {
namespace {

constexpr std::int64_t max_extension_bytes = std::int64_t{256} << 20;

constexpr std::array<std::pair<std::int16_t, std::string_view>, 12> number_types{{{DT_UINT8, "uint8"},
                                                                                  {DT_INT8, "int8"},
                                                                                  {DT_UINT16, "uint16"},
                                                                                  {DT_INT16, "int16"},
                                                                                  {DT_UINT32, "uint32"},
                                                                                  {DT_INT32, "int32"},
                                                                                  {DT_UINT64, "uint64"},
                                                                                  {DT_INT64, "int64"},
                                                                                  {DT_FLOAT32, "float32"},
                                                                                  {DT_FLOAT64, "float64"},
                                                                                  {DT_COMPLEX64, "complex64"},
                                                                                  {DT_COMPLEX128, "complex128"}}};

/// A record, as nibabel has it.
ElementType colour(std::int64_t size) {
  return {"record", size, false,
          std::string("[('R', '|u1'), ('G', '|u1'), ('B', '|u1')") + (size == 4 ? ", ('A', '|u1')]" : "]")};
}

/// The two versions have the same names for their fields, in other types and places.
template <class From, class To>
void copy_fields(const From& from, To& to) {
#define RESTRIDE_COPY(field) to.field = static_cast<decltype(to.field)>(from.field)
#define RESTRIDE_COPY_EACH(field)                                                       \
  for (std::size_t i = 0; i < sizeof to.field / sizeof to.field[0]; ++i) {              \
    to.field[i] = static_cast<std::remove_extent_t<decltype(to.field)>>(from.field[i]); \
  }
  // clang-format off
  RESTRIDE_COPY(datatype); RESTRIDE_COPY(bitpix); RESTRIDE_COPY(intent_p1); RESTRIDE_COPY(intent_p2);
  RESTRIDE_COPY(intent_p3); RESTRIDE_COPY(scl_slope); RESTRIDE_COPY(scl_inter); RESTRIDE_COPY(cal_max);
  RESTRIDE_COPY(cal_min); RESTRIDE_COPY(slice_duration); RESTRIDE_COPY(toffset); RESTRIDE_COPY(slice_start);
  RESTRIDE_COPY(slice_end); RESTRIDE_COPY(qform_code); RESTRIDE_COPY(sform_code); RESTRIDE_COPY(quatern_b);
  RESTRIDE_COPY(quatern_c); RESTRIDE_COPY(quatern_d); RESTRIDE_COPY(qoffset_x); RESTRIDE_COPY(qoffset_y);
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): the codes are below 128.
  RESTRIDE_COPY(qoffset_z); RESTRIDE_COPY(slice_code); RESTRIDE_COPY(xyzt_units); RESTRIDE_COPY(intent_code);
  RESTRIDE_COPY(dim_info);
  RESTRIDE_COPY_EACH(dim) RESTRIDE_COPY_EACH(pixdim) RESTRIDE_COPY_EACH(descrip) RESTRIDE_COPY_EACH(aux_file)
  RESTRIDE_COPY_EACH(srow_x) RESTRIDE_COPY_EACH(srow_y) RESTRIDE_COPY_EACH(srow_z) RESTRIDE_COPY_EACH(intent_name)
  // clang-format on
#undef RESTRIDE_COPY
#undef RESTRIDE_COPY_EACH
}

Error damaged(const std::string& problem) { return {ErrorCode::bad_file, problem + "; copy or download it again"}; }

template <class Value>
bool read_value(gzip::Bytes& bytes, std::int64_t offset, Value& value) {
  return bytes.read(offset, std::as_writable_bytes(std::span(&value, 1)));
}

template <class Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Each has its size and its code, and they end where the voxels start, or with a header that is a file of its own.
void read_extensions(gzip::Bytes& bytes, Header& header, std::int64_t offset, bool big_endian) {
  const std::int64_t end = header.magic[1] == '+' ? header.vox_offset : INT64_MAX;
  for (std::array<std::int32_t, 2> words{}; offset + 8 <= end && read_value(bytes, offset, words); offset += words[0]) {
    if (big_endian) {
      nifti_swap_4bytes(2, words.data());
    }
    if (words[0] < 8 || words[0] > end - offset) {
      return;  // Padding.
    }
    if (offset + words[0] > std::min(max_extension_bytes, bytes.most())) {
      throw damaged("its extensions are truncated, or have more than " + std::to_string(max_extension_bytes) +
                    " bytes");
    }
    std::string& text = header.extensions.emplace_back(words[1], std::string(words[0] - 8, '\0')).second;
    if (!bytes.read(offset + 8, std::as_writable_bytes(std::span(text)))) {
      throw damaged("it is truncated within an extension");
    }
  }
}

}  // namespace

Affine Header::sform() const {
  return {{{srow_x[0], srow_x[1], srow_x[2], srow_x[3]},
           {srow_y[0], srow_y[1], srow_y[2], srow_y[3]},
           {srow_z[0], srow_z[1], srow_z[2], srow_z[3]}}};
}

Affine Header::qform() const {
  const nifti_dmat44 matrix =
      nifti_quatern_to_dmat44(quatern_b, quatern_c, quatern_d, qoffset_x, qoffset_y, qoffset_z, std::abs(pixdim[1]),
                              std::abs(pixdim[2]), std::abs(pixdim[3]), pixdim[0]);
  Affine result{};
  for (std::size_t row = 0; row < result.size(); ++row) {
    std::ranges::copy(matrix.m[row], result[row].begin());
  }
  return result;
}

Affine Header::affine() const {
  if (sform_code > 0 || qform_code > 0) {
    return sform_code > 0 ? sform() : qform();
  }
  Affine result{};
  for (int axis = 0; axis < 3; ++axis) {
    const bool exists = axis < dim[0];
    result[axis][axis] = (axis == 0 ? -1 : 1) * (exists && pixdim[axis + 1] != 0 ? std::abs(pixdim[axis + 1]) : 1);
    result[axis][3] = exists ? -result[axis][axis] * static_cast<double>(dim[axis + 1] - 1) / 2 : 0;
  }
  return result;
}

void Header::set_sform(const Affine& affine) {
  for (std::size_t column = 0; column < 4; ++column) {
    srow_x[column] = affine[0][column];
    srow_y[column] = affine[1][column];
    srow_z[column] = affine[2][column];
  }
}

bool Header::set_qform(const Affine& affine) {
  nifti_dmat44 matrix{};
  for (std::size_t row = 0; row < affine.size(); ++row) {
    std::ranges::copy(affine[row], matrix.m[row]);
  }
  std::array<double, 10> x{};
  nifti_dmat44_to_quatern(matrix, x.data(), &x[1], &x[2], &x[3], &x[4], &x[5], &x[6], &x[7], &x[8], &x[9]);
  quatern_b = x[0], quatern_c = x[1], quatern_d = x[2];
  qoffset_x = x[3], qoffset_y = x[4], qoffset_z = x[5];
  pixdim[1] = x[6], pixdim[2] = x[7], pixdim[3] = x[8], pixdim[0] = x[9];
  const auto is_near = [&](double a, double b) { return std::abs(a - b) <= 1e-3 * std::max({x[6], x[7], x[8]}); };
  return std::ranges::equal(qform(), affine,
                            [&](const auto& a, const auto& b) { return std::ranges::equal(a, b, is_near); });
}

Header read_header(gzip::Bytes& bytes, bool& big_endian) {
  std::uint32_t size = 0;
  read_value(bytes, 0, size);
  big_endian = size > 0xffff;
  size = big_endian ? __builtin_bswap32(size) : size;
  Header header{};
  nifti_1_header old{};
  if (size == sizeof old && read_value(bytes, 0, old)) {
    if (big_endian) {
      nifti_swap_as_nifti1(&old);
    }
    copy_fields(old, header);
    std::ranges::copy(old.magic, header.magic);
    header.vox_offset = old.vox_offset >= 0 && old.vox_offset < 1e15 ? static_cast<std::int64_t>(old.vox_offset) : -1;
  } else if (size == sizeof(nifti_2_header) && read_value<nifti_2_header>(bytes, 0, header)) {
    if (big_endian) {
      nifti_swap_as_nifti2(&header);
    }
    header.version = 2;
  } else {
    throw damaged("it has no whole NIfTI header");
  }
  if (header.vox_offset < 0 || header.vox_offset > INT64_MAX / 2 || header.dim[0] < 1 || header.dim[0] > 7) {
    throw damaged("its header has a rank that is not 1 to 7, or no valid start of the voxels");
  }
  if (header.magic[1] == '+') {
    header.vox_offset = std::max<std::int64_t>(+header.vox_offset, size + 4);
  }
  if (char has_extensions = 0; read_value(bytes, size, has_extensions) && has_extensions != 0) {
    read_extensions(bytes, header, size + 4, big_endian);
  }
  return header;
}

std::string header_bytes(Header header) {
  std::string rest = bytes_of(std::int32_t{header.extensions.empty() ? 0 : 1});
  for (auto [code, text] : header.extensions) {
    text.resize((text.size() + 8 + 15) / 16 * 16 - 8);
    rest += bytes_of(static_cast<std::int32_t>(text.size() + 8)) + bytes_of(code) + text;
  }
  if (header.version == 2) {
    header.sizeof_hdr = sizeof(nifti_2_header);
    header.vox_offset = header.sizeof_hdr + std::ssize(rest);
    std::memcpy(header.magic, "n+2\0\r\n\x1a\n", sizeof header.magic);
    return bytes_of<nifti_2_header>(header) + rest;
  }
  nifti_1_header old{};
  copy_fields(header, old);
  old.sizeof_hdr = sizeof old;
  old.vox_offset = static_cast<float>(sizeof old + rest.size());
  std::memcpy(old.magic, "n+1", sizeof old.magic);
  return bytes_of(old) + rest;
}

ElementType element_from(int code, bool big_endian) {
  if (code == DT_RGB24 || code == DT_RGBA32) {
    return colour(code == DT_RGB24 ? 3 : 4);
  }
  const auto* found = std::ranges::find(number_types, code, [](const auto& entry) { return entry.first; });
  if (found == number_types.end()) {
    throw Error(ErrorCode::unsupported,
                "its voxels have NIfTI's type " + std::to_string(code) + ", which restride lacks");
  }
  return element_of(DType(found->second), big_endian);
}

std::int16_t code_of(const ElementType& element) {
  if (element.numpy_descr == colour(element.size).numpy_descr) {
    return element.size == 3 ? DT_RGB24 : DT_RGBA32;
  }
  const auto* found = std::ranges::find(number_types, element.name, [](const auto& entry) { return entry.second; });
  if (found == number_types.end()) {
    throw Error(ErrorCode::unsupported, "NIfTI has no type for " + printable(element.name) + "; choose another with " +
                                            option("dtype") + ", or write another format");
  }
  return found->first;
}

}  // namespace restride::files::nifti
