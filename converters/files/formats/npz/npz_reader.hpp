#pragma once

#include <string_view>
#include <vector>

#include "files/io/zip/archive.hpp"
#include "files/model/offset_io.hpp"

namespace restride::files::npz {

inline constexpr std::string_view array_suffix = ".npy";

/// An array is a member that starts as a .npy file does, whatever it is called. Its name lacks the `.npy`.
class NpzReader final : public OffsetReader {
 public:
  NpzReader(const InputFile& file, const ReadOptions& options);

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }
  /// Stored members too, because a CRC is computed from start to end.
  [[nodiscard]] Access access(std::size_t /*array*/) const override { return {.kind = Access::Kind::sequential}; }
  void read_bytes(std::size_t array, std::int64_t offset, std::span<std::byte> buffer) override;

  [[nodiscard]] const zipped::Archive& archive() const noexcept { return archive_; }
  [[nodiscard]] std::size_t member_of(std::size_t array) const { return places_[array].member; }
  /// The members that are not arrays, in rising order.
  [[nodiscard]] const std::vector<std::size_t>& other_members() const noexcept { return others_; }

 private:
  struct Place {
    std::size_t member;
    std::int64_t start;
    std::int64_t end;
  };

  void add_member(std::size_t index);
  void describe_others();

  zipped::Archive archive_;
  Contents contents_;
  std::vector<Place> places_;
  std::vector<std::size_t> others_;
};

}  // namespace restride::files::npz
