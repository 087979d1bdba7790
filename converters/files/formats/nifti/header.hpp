#pragma once

#include <nifti2_io.h>

#include "files/formats/nifti/nifti_format.hpp"
#include "files/model/offset_io.hpp"
#include "files/plan/conventions.hpp"

namespace restride::files::nifti {

/// Either version, in the wider fields of the second and the machine's byte order.
struct Header : nifti_2_header {
  int version = 1;
  /// The code and the contents of each.
  std::vector<std::pair<std::int32_t, std::string>> extensions{};

  [[nodiscard]] Affine sform() const;
  [[nodiscard]] Affine qform() const;
  /// The first of those that it has. Otherwise nibabel's: centred, with the first axis from right to left.
  [[nodiscard]] Affine affine() const;
  void set_sform(const Affine& affine);
  /// Returns false if a quaternion cannot hold it, as it shears.
  bool set_qform(const Affine& affine);
};

/// Reads all that lies before the voxels. Throws `bad_file`, about "it".
[[nodiscard]] Header read_header(gzip::Bytes& bytes, bool& big_endian);
/// All that lies before the voxels of a single file.
[[nodiscard]] std::string header_bytes(Header header);

/// Throws `unsupported` for a type that the other side lacks.
[[nodiscard]] ElementType element_from(int code, bool big_endian);
[[nodiscard]] std::int16_t code_of(const ElementType& element);

/// The symbols of the units of space and of time, by their codes.
inline constexpr std::array<std::pair<int, std::string_view>, 6> units{{{NIFTI_UNITS_METER, "m"},
                                                                        {NIFTI_UNITS_MM, "mm"},
                                                                        {NIFTI_UNITS_MICRON, "µm"},
                                                                        {NIFTI_UNITS_SEC, "s"},
                                                                        {NIFTI_UNITS_MSEC, "ms"},
                                                                        {NIFTI_UNITS_USEC, "µs"}}};

class NiftiReader final : public OffsetReader {
 public:
  explicit NiftiReader(const InputFile& file);

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }
  [[nodiscard]] Access access(std::size_t array) const override;
  [[nodiscard]] Attributes attributes(std::optional<std::size_t> array) override;
  void read_bytes(std::size_t array, std::int64_t offset, std::span<std::byte> buffer) override;

  [[nodiscard]] const Header& header() const noexcept { return header_; }

 private:
  const InputFile* file_;
  gzip::Bytes bytes_;
  Header header_{};
  Contents contents_;
};

}  // namespace restride::files::nifti
