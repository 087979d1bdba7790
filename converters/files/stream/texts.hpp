#pragma once

#include <unordered_map>

#include "files/model/reader.hpp"

namespace restride::files {

/// The arrays of another reader, which must outlive it. Those of strings are held in memory as `text_element`s, and so
/// can be moved.
class TextReader final : public Reader {
 public:
  explicit TextReader(Reader& stored);

  [[nodiscard]] const Contents& contents() const noexcept override {
    return changed_ ? *changed_ : stored_->contents();
  }
  [[nodiscard]] Access access(std::size_t array) const override {
    return held_.contains(array) ? Access() : stored_->access(array);
  }
  [[nodiscard]] std::optional<Written> written(std::size_t array) override {
    return held_.contains(array) ? std::nullopt : stored_->written(array);
  }
  [[nodiscard]] Attributes attributes(std::optional<std::size_t> array) override { return stored_->attributes(array); }
  [[nodiscard]] bool marks_unwritten(std::size_t array) override { return stored_->marks_unwritten(array); }
  void read(std::size_t array, const Box& box, std::span<std::byte> buffer) override;

 private:
  Reader* stored_;
  std::optional<Contents> changed_;
  std::unordered_map<std::size_t, std::string> held_;
};

}  // namespace restride::files
