#pragma once

#include <optional>

#include "files/formats/hdf5/dataset.hpp"
#include "files/formats/hdf5/storage.hpp"
#include "files/formats/hdf5/survey.hpp"

namespace restride::files::hdf5 {

class Hdf5Reader final : public Reader {
 public:
  Hdf5Reader(const InputFile& file, const ReadOptions& options);

  [[nodiscard]] const Contents& contents() const noexcept override { return survey_.contents; }
  [[nodiscard]] Access access(std::size_t array) const override;
  [[nodiscard]] std::optional<Written> written(std::size_t array) override;
  [[nodiscard]] std::vector<Attribute> attributes(std::optional<std::size_t> array) override;
  void read(std::size_t array, const Box& box, std::span<std::byte> buffer) override;

  // For the HDF5 writer.
  [[nodiscard]] const Survey& found() const noexcept { return survey_; }
  [[nodiscard]] hid_t id() const noexcept { return id_; }
  [[nodiscard]] const InputFile& file() const noexcept { return *file_; }
  [[nodiscard]] Storage& storage() noexcept { return storage_; }
  [[nodiscard]] std::int64_t user_block_bytes() const noexcept { return user_block_bytes_; }
  [[nodiscard]] bool is_jld2() const noexcept { return is_jld2_; }

 private:
  void open();
  void open_dataset(std::size_t array);
  [[nodiscard]] std::int64_t chunk_bytes(std::size_t array) const;

  const InputFile* file_;
  std::int64_t memory_;
  std::int64_t user_block_bytes_;
  bool is_jld2_ = false;
  Storage storage_;
  Id id_;
  Survey survey_;
  std::optional<Dataset> dataset_;
  std::size_t current_ = 0;
};

}  // namespace restride::files::hdf5
