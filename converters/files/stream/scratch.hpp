#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "files/io/system.hpp"
#include "files/model/box.hpp"
#include "restride/context.hpp"

namespace restride::files {

/// An array in a file without a name, which goes when the process does. It is written as boxes that do not overlap,
/// each in one piece, and then read by any other boxes.
class Scratch {
 public:
  /// The file is in the folder of `output`, as the temporary folder may be small, or be memory.
  /// What no box covers reads as `fill`, which is one element, or empty if they cover all.
  Scratch(const std::string& output, std::int64_t element_size, std::vector<std::byte> fill, Context context);

  /// Throws if the disk has no room for `bytes`, so that it is not filled in vain.
  void check_room(std::int64_t bytes) const;
  void write(const Box& box, const std::byte* bytes);
  /// Takes a box that another process wrote to the file `path`, right after the one that was last taken from there.
  void adopt(const Box& box, const std::string& path);
  void read(const Box& box, std::byte* buffer);

 private:
  struct Piece {
    Box box;
    std::int64_t offset = 0;
    std::size_t file = 0;  ///< Counted from 1 in `others_`, or 0 for its own.
  };

  void read_bytes(std::int64_t offset, std::span<std::byte> buffer) const;

  std::string name_;
  Descriptor descriptor_;
  std::int64_t element_size_;
  Context context_;
  std::vector<std::byte> fill_;
  std::vector<std::string> others_;
  std::vector<Piece> pieces_;
  std::int64_t end_ = 0;
  std::vector<std::byte> staging_;
};

}  // namespace restride::files
