#pragma once

#include "files/model/reader.hpp"
#include "files/model/writer.hpp"

// Bases for formats that address an array's bytes by their offset in its memory order. Offsets and sizes are whole
// elements.
namespace restride::files {

class OffsetReader : public Reader {
 public:
  void read(std::size_t array, const Box& box, std::span<std::byte> buffer) final;
  virtual void read_bytes(std::size_t array, std::int64_t offset, std::span<std::byte> buffer) = 0;
};

class OffsetWriter : public Writer {
 public:
  explicit OffsetWriter(const WriteRequest& request) noexcept : arrays_(request.arrays) {}

  void write(std::size_t array, const Box& box, std::span<const std::byte> bytes) final;
  virtual void write_bytes(std::size_t array, std::int64_t offset, std::span<const std::byte> bytes) = 0;

 protected:
  [[nodiscard]] std::span<const ArrayPlan> arrays() const noexcept { return arrays_; }

 private:
  std::span<const ArrayPlan> arrays_;
};

}  // namespace restride::files
