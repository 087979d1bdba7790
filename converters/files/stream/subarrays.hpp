#pragma once

#include <optional>

#include "files/model/reader.hpp"

namespace restride::files {

/// The arrays of another reader, which must outlive it, after `unfold_array`.
class UnfoldedReader final : public Reader {
 public:
  explicit UnfoldedReader(Reader& folded);

  [[nodiscard]] const Contents& contents() const noexcept override {
    return changed_ ? *changed_ : folded_->contents();
  }
  [[nodiscard]] Access access(std::size_t array) const override;
  [[nodiscard]] std::optional<Written> written(std::size_t array) override {
    return folded_->contents().arrays[array].subarray ? std::nullopt : folded_->written(array);
  }
  void read(std::size_t array, const Box& box, std::span<std::byte> buffer) override;

 private:
  Reader* folded_;
  std::optional<Contents> changed_;
};

}  // namespace restride::files
