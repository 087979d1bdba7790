#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>

#include "files/formats/nifti/header.hpp"
#include "files/io/system.hpp"

namespace restride::files::nifti {
namespace {

/// The .img beside a .hdr.
const InputFile& voxels_of(const InputFile& header) {
  std::string name = name_of(header.path());
  const bool is_gzipped = name.ends_with(".gz");
  name.resize(name.size() - (is_gzipped ? 3 : 0));
  name = name.substr(0, name.rfind('.')) + (name.ends_with(".HDR") ? ".IMG" : ".img");
  std::error_code ignored;
  const bool takes_gzipped = std::filesystem::exists(sibling_path(header.path(), name + ".gz"), ignored) &&
                             (is_gzipped || !std::filesystem::exists(sibling_path(header.path(), name), ignored));
  return header.sibling(takes_gzipped ? name + ".gz" : name);
}

}  // namespace

NiftiReader::NiftiReader(const InputFile& file) : file_(&file), bytes_(file) {
  bool big_endian = false;
  header_ = read_header(bytes_, big_endian);
  if (header_.magic[1] != '+') {
    file_ = &voxels_of(file);
    bytes_ = gzip::Bytes(*file_, file_->path().ends_with(".gz"));
  }
  ArrayInfo array{.name = {},
                  .element = element_from(header_.datatype, big_endian),
                  .shape = {},
                  .column_major = header_.dim[0] > 1};
  for (int axis = 0; axis < header_.dim[0]; ++axis) {
    array.shape.push_back(+header_.dim[axis + 1]);
    array.dimensions.emplace_back(1, "xyztuvw"[axis]);
  }
  if (std::ranges::min(array.shape) < 0 || array.bytes() > bytes_.most() - header_.vox_offset) {
    throw Error(ErrorCode::bad_file, "it is truncated, or its header is damaged: " + array.element.name + " " +
                                         shape_text(array.shape) + " does not fit in " +
                                         printable(name_of(file_->path())) + "; copy or download it again");
  }
  contents_.arrays = {array};
  contents_.format_version = std::to_string(header_.version);
  contents_.described = describe_attributes(*this);
  if (!header_.extensions.empty()) {
    contents_.native_extras.push_back("NIfTI extensions (" + std::to_string(header_.extensions.size()) + ")");
  }
  if (header_.intent_code != 0 || header_.slice_code != 0 || header_.toffset != 0) {
    contents_.native_extras.emplace_back("NIfTI intent or timing");
  }
  const auto is_near = [](const auto& a, const auto& b) {
    return std::ranges::equal(a, b, [](double x, double y) { return std::abs(x - y) <= 1e-3; });
  };
  if (header_.sform_code > 0 && header_.qform_code > 0 &&
      !std::ranges::equal(header_.sform(), header_.qform(), is_near)) {
    contents_.native_extras.emplace_back("qform, which differs from the sform");
  }
  for (int axis = 4; axis < header_.dim[0]; ++axis) {
    if (header_.pixdim[axis + 1] != 0 && header_.pixdim[axis + 1] != 1) {
      contents_.native_extras.push_back("step of the dimension " + in_quotes(array.dimensions[axis]));
    }
  }
}

Access NiftiReader::access(std::size_t /*array*/) const {
  return {.kind = bytes_.is_gzipped() ? Access::Kind::sequential : Access::Kind::random};
}

Attributes NiftiReader::attributes(std::optional<std::size_t> array) {
  if (!array) {
    return {};
  }
  const ArrayInfo& info = contents_.arrays.front();
  Attributes all = affine_attributes(header_.affine(), std::string("x y z").substr(0, 2 * info.shape.size() - 1));
  const double slope = header_.scl_slope;
  const double intercept = std::isfinite(header_.scl_inter) ? header_.scl_inter : 0;
  if (std::isfinite(slope) && slope != 0 && (slope != 1 || intercept != 0) && info.element.name != "record") {
    all.push_back(number_attribute("scale_factor", {slope}));
    all.push_back(number_attribute("add_offset", {intercept}));
  }
  for (std::size_t axis = 0; axis < std::min<std::size_t>(info.shape.size(), 4); ++axis) {
    const int code = axis < 3 ? XYZT_TO_SPACE(header_.xyzt_units) : XYZT_TO_TIME(header_.xyzt_units);
    const auto* unit = std::ranges::find(units, code, [](const auto& one) { return one.first; });
    const double step = std::abs(header_.pixdim[axis + 1]);
    // The affine has the steps of space.
    if (unit != units.end() || (axis == 3 && step > 0 && step != 1)) {
      all.push_back(number_attribute(size_attribute(info.dimensions[axis]), {step}));
    }
    if (unit != units.end()) {
      all.push_back(text_attribute(all.back().name + "Unit", std::string(unit->second)));
    }
  }
  all.push_back(number_attribute("sform_code", {static_cast<double>(header_.sform_code)}));
  all.push_back(number_attribute("qform_code", {static_cast<double>(header_.qform_code)}));
  if (header_.descrip[0] != 0) {
    all.push_back(text_attribute("description", {header_.descrip, ::strnlen(header_.descrip, sizeof header_.descrip)}));
  }
  return all;
}

void NiftiReader::read_bytes(std::size_t /*array*/, std::int64_t offset, std::span<std::byte> buffer) {
  if (!bytes_.read(header_.vox_offset + offset, buffer)) {
    throw Error(ErrorCode::bad_file, "cannot read " + file_->path() + ": it is truncated; copy or download it again");
  }
  // Reading on to the end checks the CRC.
  if (std::byte beyond{}; offset + std::ssize(buffer) == contents_.arrays.front().bytes()) {
    for (std::int64_t step = 0;
         bytes_.is_gzipped() && bytes_.read(header_.vox_offset + offset + std::ssize(buffer) + step, {&beyond, 1});) {
      step = 2 * step + 4096;
    }
  }
}

}  // namespace restride::files::nifti
