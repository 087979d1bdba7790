#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "files/plan/packing.hpp"
#include "files/plan/recast.hpp"
#include "restride/tensor_view.hpp"

namespace restride::files {

/// Serves arrays as the `element` and `shape` of their `Recast`, and all others as they are.
class RecastReader final : public Reader {
 public:
  /// `memory` is the bytes of its one buffer.
  RecastReader(Reader& stored, std::int64_t memory, Context context = {});

  /// Before the array is read. `recast` must outlive those reads.
  void recast(std::size_t array, const Recast& recast, bool counts_clamped = false);

  [[nodiscard]] const Contents& contents() const noexcept override {
    return changed_ ? *changed_ : stored_->contents();
  }
  [[nodiscard]] Access access(std::size_t array) const override;
  [[nodiscard]] std::optional<Written> written(std::size_t array) override;
  void read(std::size_t array, const Box& box, std::span<std::byte> buffer) override;

  /// How many of the values that were read lay beyond their new type, if they were counted.
  [[nodiscard]] std::int64_t clamped(std::size_t array) const;

 private:
  struct Entry {
    const Recast* recast = nullptr;
    bool counts_clamped = false;
    std::int64_t clamped = 0;
  };

  /// `part` lies within both `piece`, which is in the buffer, and `box`, which is at `destination`.
  void convert(std::size_t array, const Box& part, const Box& piece, const Box& box, std::byte* destination);

  Reader* stored_;
  std::int64_t memory_;
  Context context_;
  std::optional<Contents> changed_;
  std::unordered_map<std::size_t, Entry> entries_;
  std::vector<std::byte> buffer_;
};

/// Reads all of an array that is to be packed, through a buffer of `memory` bytes. `advance` gets those of each read.
[[nodiscard]] ValueRange measure_range(Reader& stored, const ArrayPlan& plan, std::int64_t memory,
                                       const std::function<void(std::int64_t)>& advance);

}  // namespace restride::files
