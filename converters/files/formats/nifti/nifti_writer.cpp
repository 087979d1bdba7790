#include <algorithm>
#include <cmath>
#include <cstring>

#include "files/formats/nifti/header.hpp"
#include "files/plan/dimension_order.hpp"
#include "files/plan/packing.hpp"
#include "files/plan/recast.hpp"
#include "files/stream/chunks.hpp"

namespace restride::files::nifti {
namespace {

constexpr std::int32_t cifti_extension = 32;
/// A gzip file may be many members end to end, and so every core can pack one.
constexpr std::int64_t member_bytes = std::int64_t{1} << 20;

bool is_gzipped(const std::string& path) { return path.ends_with('z') || path.ends_with('Z'); }

[[noreturn]] void refuse(const std::string& problem) {
  throw Error(ErrorCode::unsupported, problem + "; write another format, such as .zarr or .npy");
}

/// The header's other statements about the axes: those of frequency, phase and slices, and the slices' timing.
void follow_acquisition(Header& header, const std::vector<Origin>& origins) {
  unsigned info = 0;
  for (unsigned shift = 0; shift < 6; shift += 2) {
    const int old = static_cast<int>(static_cast<unsigned>(header.dim_info) >> shift & 3U) - 1;
    const auto found = old < 0 ? origins.end() : std::ranges::find(origins, old, &Origin::axis);
    info |= found == origins.end() ? 0 : static_cast<unsigned>(found - origins.begin() + 1) << shift;
    if (shift == 4 && found != origins.end() && found->flipped && header.slice_code >= 1 && header.slice_code <= 6) {
      const std::int64_t last = header.dim[old + 1] - 1;
      const std::int64_t start = std::clamp<std::int64_t>(+header.slice_start, 0, std::max<std::int64_t>(last, 0));
      header.slice_start = header.slice_end > 0 && header.slice_end < last ? last - header.slice_end : 0;
      header.slice_end = last - start;
      header.slice_code += header.slice_code % 2 == 1 ? 1 : -1;  // Rising and falling orders take turns.
    }
  }
  header.dim_info = static_cast<char>(info);
}

/// From another NIfTI file, whose every voxel stays at its place in the world.
Header followed(const Header& old, const ArrayPlan& plan, std::vector<std::string>& warnings) {
  if (!plan.origins) {
    refuse("the affine of NIfTI cannot follow axes that are split, merged or blocked");
  }
  const std::vector<Origin>& origins = *plan.origins;
  Header header = old;
  bool moves_space = false;
  for (int axis = 0; axis < std::ssize(origins); ++axis) {
    const auto [from, flipped] = origins[axis];
    if (from >= 0 && ((from < 3) != (axis < 3) || (from == 3) != (axis == 3))) {
      refuse("NIfTI needs space in its first three axes, and time in the fourth");
    }
    if (from >= 0 && (from != axis || flipped) &&
        std::ranges::count(old.extensions, cifti_extension, [](const auto& one) { return one.first; }) > 0) {
      refuse("its CIFTI extension describes the axes as they are");
    }
    if (from == 3 && flipped) {
      warnings.emplace_back("NIfTI cannot record that time now runs backwards");
    }
    moves_space = moves_space || (axis < 3 && (from != axis || flipped));
    header.pixdim[axis + 1] = from < 0 ? 1 : old.pixdim[from + 1];
  }
  if (!moves_space) {
    return header;
  }
  // The columns of axes that the input lacks, or that are dropped, stand for the new ones.
  ArrayPlan space = plan;
  space.input.shape.resize(std::max<std::size_t>(plan.input.shape.size(), 3), 1);
  space.origins->resize(3);
  for (int column = 0; column < 3; ++column) {
    if (std::ranges::count(*space.origins, column, &Origin::axis) == 0) {
      std::ranges::find(*space.origins, -1, &Origin::axis)->axis = column;
    }
  }
  const auto moved = [&](const Affine& affine) {
    std::array axes{0, 1, 2};
    return follow_axes(affine, axes, space);
  };
  if (old.sform_code > 0 || old.qform_code <= 0) {
    header.set_sform(moved(old.affine()));
    header.sform_code = old.sform_code > 0 ? old.sform_code : NIFTI_XFORM_ALIGNED_ANAT;
  }
  if (old.qform_code > 0) {
    header.set_qform(moved(old.qform()));
  }
  follow_acquisition(header, origins);
  return header;
}

/// From another format, by what its attributes say of the axes.
Header fresh(const ArrayInfo& array, const Attributes& attributes, std::vector<std::string>& warnings) {
  Header header{};
  for (int axis = 0; axis < 8; ++axis) {  // NOLINT(modernize-loop-convert): no reference binds to a packed field.
    header.pixdim[axis] = 1;
  }
  for (std::size_t axis = 0; axis < std::min<std::size_t>(array.dimensions.size(), 4); ++axis) {
    const bool is_time = has_name(array, axis, "t") || has_name(array, axis, "time");
    const std::string key = size_attribute(array.dimensions[axis]);
    if (is_time && axis < 3) {
      warnings.push_back("NIfTI takes its first three axes for space, and " + in_quotes(array.dimensions[axis]) +
                         " is among them; move it with " + option("target"));
    } else if (const std::vector<double> size = numbers_in(attributes, key);
               size.size() == 1 && size[0] > 0 && is_time == (axis == 3)) {
      header.pixdim[axis + 1] = size[0];
      const auto* unit =
          std::ranges::find(units, text_in(attributes, key + "Unit"), [](const auto& one) { return one.second; });
      header.xyzt_units =
          unit == units.end() ? header.xyzt_units : (header.xyzt_units & (is_time ? 7 : ~7)) | unit->first;
    }
  }
  std::array<int, 3> axes{};
  const std::optional<Affine> given = affine_in(attributes, array, axes);
  for (int column = 0; given && column < 3; ++column) {
    if (axes[column] != (column < std::ssize(array.shape) ? column : -1)) {
      refuse("NIfTI needs the dimensions of the affine, " + printable(text_in(attributes, affine_dimensions)) +
             ", as its first axes");
    }
  }
  const Affine affine =
      given.value_or(Affine{{{header.pixdim[1], 0, 0, 0}, {0, header.pixdim[2], 0, 0}, {0, 0, header.pixdim[3], 0}}});
  header.set_sform(affine);
  const auto code = [&](const char* name) {
    const std::vector<double> numbers = numbers_in(attributes, name);
    const bool is_valid = given && numbers.size() == 1 && numbers[0] >= 0 && numbers[0] <= INT16_MAX;
    return is_valid ? static_cast<int>(numbers[0]) : NIFTI_XFORM_ALIGNED_ANAT;
  };
  header.qform_code = header.set_qform(affine) ? code("qform_code") : NIFTI_XFORM_UNKNOWN;
  // Readers ignore the affine unless one form has a code.
  header.sform_code = code("sform_code") > 0 || header.qform_code > 0 ? code("sform_code") : NIFTI_XFORM_ALIGNED_ANAT;
  if (!given && find_attribute(attributes, "affine") != nullptr) {
    warnings.push_back("the attribute affine is left out, as it needs 16 numbers and the names of its axes in " +
                       std::string(affine_dimensions));
  }
  text_in(attributes, "description").copy(header.descrip, sizeof header.descrip);
  return header;
}

Header header_for(const WriteRequest& request, std::vector<std::string>& warnings) {
  const ArrayPlan& plan = request.arrays.front();
  const ArrayInfo& array = plan.output;
  if (array.shape.empty() || array.shape.size() > 7) {
    refuse("NIfTI holds 1 to 7 axes, and the shape is " + shape_text(array.shape));
  }
  if (plan.recompressed && array.chunking && array.chunking->compressor && !is_gzipped(request.path)) {
    throw Error(ErrorCode::invalid_argument, option("compress") + " needs a name that ends in .nii.gz");
  }
  const Attributes attributes = attributes_of(request, plan);
  if (is_marked_unsigned(attributes) ||
      (is_packed(attributes) && find_attribute(plan.attributes, "_FillValue") != nullptr)) {
    warnings.emplace_back("NIfTI cannot mark values as missing or as unsigned, so any such will read as other numbers");
  }
  const auto* source = dynamic_cast<const NiftiReader*>(request.source);
  Header header = source != nullptr ? followed(source->header(), plan, warnings) : fresh(array, attributes, warnings);
  header.dim[0] = std::ssize(array.shape);
  for (std::size_t axis = 0; axis < 7; ++axis) {
    header.dim[axis + 1] = axis < array.shape.size() ? array.shape[axis] : 1;
  }
  header.version = std::ranges::max(array.shape) > INT16_MAX ? 2 : header.version;
  header.datatype = code_of(array.element);
  header.bitpix = static_cast<std::int16_t>(8 * array.element.size);
  const auto number = [&](const char* name, double otherwise) {
    const std::vector<double> numbers = numbers_in(attributes, name);
    return numbers.empty() ? otherwise : numbers.front();
  };
  header.scl_slope = number("scale_factor", 1);
  header.scl_inter = number("add_offset", 0);
  if (plan.recast && plan.recast->values && plan.recast->values->normalizes()) {
    header.cal_min = header.cal_max = 0;  // The range to display.
  }
  return header;
}

class NiftiWriter final : public OffsetWriter {
 public:
  NiftiWriter(OutputFile& file, const WriteRequest& request) : OffsetWriter(request), file_(&file) {
    std::vector<std::string> warnings;
    const std::string header = header_bytes(header_for(request, warnings));
    if (!is_gzipped(request.path)) {
      append(std::as_bytes(std::span(header)));
      return;
    }
    const ArrayInfo& array = request.arrays.front().output;
    codecs_ = {Codec::usual(Codec::Kind::gzip)};
    if (request.arrays.front().recompressed) {
      codecs_.front().level = array.chunking && array.chunking->compressor ? array.chunking->compressor->level : 0;
    }
    append(Coder().encode(codecs_, std::as_bytes(std::span(header))));
    const ChunkGrid members{{{array.bytes()}, {std::clamp<std::int64_t>(array.bytes(), 1, member_bytes)}}};
    batch_ = members.access(request.budget()).batch;
    const auto encode = [this, size = array.bytes()](const Extents& corner, ByteView bytes, Coder& coder) {
      return coder.encode(codecs_,
                          bytes.first(static_cast<std::size_t>(std::min(std::ssize(bytes), size - corner[0]))));
    };
    members_.emplace(members, request.budget(),
                     ChunkWriter::Target{encode, [this](const Extents&, ByteView stored) { append(stored); }});
  }

  [[nodiscard]] Access access(std::size_t /*array*/) const override {
    return {.kind = members_ ? Access::Kind::sequential : Access::Kind::random, .batch = batch_};
  }

  void write_bytes(std::size_t /*array*/, std::int64_t offset, ByteView bytes) override {
    if (members_) {
      members_->write({{offset}, {std::ssize(bytes)}}, bytes);
    } else {
      file_->write(end_ + offset, bytes);
    }
  }

  void finish() override {}

 private:
  void append(ByteView bytes) {
    file_->write(end_, bytes);
    end_ += std::ssize(bytes);
  }

  OutputFile* file_;
  std::int64_t end_ = 0;
  Codecs codecs_;
  std::int64_t batch_ = 0;
  std::optional<ChunkWriter> members_;
};

bool holds_attribute(const Attribute& attribute) {
  const std::string& name = attribute.name;
  return name == "affine" || name == affine_dimensions || name == "scale_factor" || name == "add_offset" ||
         name == "sform_code" || name == "qform_code" || is_size_attribute(name) ||
         (name == "description" && text_in({attribute}, name).size() <= sizeof(Header::descrip));
}

constexpr ChunkSupport compression{ChunkSupport::Cut::never, "gzip", "gzip"};

}  // namespace

const FileFormat format{.name = "nifti",
                        .extensions = ".nii .nii.gz",
                        .recognises = recognises,
                        .open = [](const InputFile& file, const ReadOptions&) -> std::unique_ptr<Reader> {
                          return naming_errors(file.path(), [&] { return std::make_unique<NiftiReader>(file); });
                        },
                        .stored_element =
                            [](const ArrayInfo& array) {
                              static_cast<void>(code_of(array.element));
                              return little_endian(array.element);
                            },
                        .check =
                            [](const WriteRequest& request) {
                              std::vector<std::string> warnings;
                              header_for(request, warnings);
                              return warnings;
                            },
                        .create = [](OutputFile& file, const WriteRequest& request) -> std::unique_ptr<Writer> {
                          return std::make_unique<NiftiWriter>(file, request);
                        },
                        .holds_column_major = true,
                        .needs_column_major = true,
                        .dimensions = Dimensions::own,
                        .holds_attribute = holds_attribute,
                        .chunks = &compression,
                        .is_sequential = is_gzipped,
                        .copies = [](const Contents&) { return false; }};

}  // namespace restride::files::nifti
