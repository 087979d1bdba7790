#pragma once

#include <map>
#include <memory>
#include <span>

#include "files/codecs/zlib_cursor.hpp"
#include "files/formats/hdf5/library.hpp"
#include "files/io/input_file.hpp"
#include "files/model/box.hpp"

namespace restride::files::hdf5 {

/// Reads parts of gzip chunks that are too large to hold, which HDF5 can only unpack whole. It remembers its place in
/// each chunk, so boxes that come in memory order unpack nothing twice.
class Inflater {
 public:
  /// Whether the dataset's filters are gzip, perhaps after shuffle, and its bytes need no conversion.
  [[nodiscard]] static bool suits(hid_t dataset);

  /// `file` has no user block, about which the versions of HDF5 disagree when they give a chunk's address.
  Inflater(const InputFile& file, hid_t dataset, std::int64_t memory);
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater();

  /// Fills `piece`, which lies in one chunk, in the buffer of `box`. False if that chunk is absent or not packed.
  [[nodiscard]] bool read(const Box& piece, const Box& box, std::span<std::byte> buffer);

 private:
  const InputFile* file_;
  hid_t dataset_;
  Extents shape_;
  Extents chunk_;
  std::int64_t element_size_;
  /// Shuffling stores the first bytes of all elements, then the second, and so on. Each such plane gets a cursor.
  std::int64_t planes_ = 1;
  std::size_t most_cursors_;
  std::map<std::pair<haddr_t, std::int64_t>, std::unique_ptr<ZlibCursor>> cursors_;
};

}  // namespace restride::files::hdf5
