#pragma once

#include <optional>

#include "files/formats/hdf5/dataset.hpp"
#include "files/formats/hdf5/raw_chunks.hpp"
#include "files/formats/hdf5/storage.hpp"
#include "files/formats/hdf5/survey.hpp"

namespace restride::files::hdf5 {

class Hdf5Reader final : public Reader {
 public:
  Hdf5Reader(const InputFile& file, const ReadOptions& options);

  [[nodiscard]] const Contents& contents() const noexcept override { return survey_.contents; }
  [[nodiscard]] Access access(std::size_t array) const override;
  [[nodiscard]] std::optional<Written> written(std::size_t array) override;
  [[nodiscard]] Attributes attributes(std::optional<std::size_t> array) override;
  [[nodiscard]] Attributes group_attributes(const std::string& group) override;
  [[nodiscard]] bool marks_unwritten(std::size_t array) override;
  [[nodiscard]] std::optional<std::vector<std::string>> texts(std::size_t array) override;
  void read(std::size_t array, const Box& box, std::span<std::byte> buffer) override;

  void add_extra(std::string extra) { survey_.contents.extras.push_back(std::move(extra)); }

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
  /// As `read`, for a box within the dataset's own shape.
  void read_stored(std::size_t array, const Box& box, std::span<std::byte> buffer);
  /// What a netCDF variable has beyond that shape, in the machine's byte order.
  [[nodiscard]] std::vector<std::byte> fill_beyond(std::size_t array);
  [[nodiscard]] std::int64_t chunk_bytes(std::size_t array) const;
  /// Whether its chunks are decoded by restride's codecs, and not by HDF5's filters.
  [[nodiscard]] bool is_decoded_here(std::size_t array) const;
  /// Those of the object at `address`, or with none, of the root.
  [[nodiscard]] Attributes attributes_at(std::optional<Address> address, const std::string& path);
  void guard(const std::string& name, const std::function<void()>& action);

  const InputFile* file_;
  ReadOptions options_;
  std::int64_t user_block_bytes_;
  bool is_jld2_ = false;
  Storage storage_;
  Id id_;
  Survey survey_;
  std::optional<Dataset> dataset_;
  std::unique_ptr<ChunkReader> chunks_;
  std::size_t current_ = 0;
};

}  // namespace restride::files::hdf5
