#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "restride/axes.hpp"

namespace restride {

/// Stores `axis` in blocks of `size` indices. The index within a block, its lane, comes after every axis in memory, and
/// the last block is stored at the full size, with spare lanes where the axis ends early.
struct Block {
  char axis = '\0';  ///< None by default.
  std::int64_t size = 1;

  explicit operator bool() const noexcept { return axis != '\0'; }
  friend bool operator==(const Block&, const Block&) = default;
};

/// The order of axes in memory, slowest first. A type apart from `Axes`, so that the two cannot be mixed up.
class RESTRIDE_API Order {
 public:
  Order() = default;
  explicit Order(const Axes& slowest_first) noexcept : axes_(slowest_first) {}
  /// Throws unless the block is along one of at most 14 axes, and has a size from 1 to 65536.
  Order(const Axes& slowest_first, Block block);

  /// Throws `unsupported` if there is a block, so that code which knows nothing of blocks cannot overlook one.
  [[nodiscard]] const Axes& slowest_first() const {
    if (block_) {
      refuse_block();
    }
    return axes_;
  }
  [[nodiscard]] Block block() const noexcept { return block_; }
  /// The order of whole blocks.
  [[nodiscard]] Order without_block() const noexcept { return Order(axes_); }
  [[nodiscard]] std::string to_string() const;

  friend bool operator==(const Order&, const Order&) = default;

 private:
  [[noreturn]] void refuse_block() const;

  Axes axes_;
  Block block_;
};

/// What a format without `:C`, `:F` or `@ORDER` means.
enum class BareFormat { row_major, column_major };

/// An order of subscripts together with an order in memory.
class RESTRIDE_API Format {
 public:
  Format() = default;
  /// Throws unless both have the same letters.
  Format(const Axes& axes, const Order& order);
  /// Parses `AXES`, `AXES:C` (row-major), `AXES:F` (column-major) or `AXES@ORDER`. Case is ignored.
  ///
  /// One block may follow, along any axis of a format of up to 14: `OIHW[O8]`, `NHWC@NCHW[C4]`. Other libraries'
  /// spellings are taken too: `NCHW4c` is `NCHW[C4]`, and `nChw16c` is `NCHW[C16]`.
  explicit Format(std::string_view text, BareFormat bare = BareFormat::row_major);

  /// As the constructor, but also takes `channels_first` and `channels_last`, which keep `current` as the axes.
  /// `channels_first` stores N, C, then the rest; `channels_last` stores N, the rest, then C. The rest is stored as
  /// D, H, W if it has only those letters, and otherwise in the order that `bare` gives to `current`.
  [[nodiscard]] static Format parse(std::string_view text, const Axes& current,
                                    BareFormat bare = BareFormat::row_major);

  [[nodiscard]] const Axes& axes() const noexcept { return axes_; }
  [[nodiscard]] const Order& order() const noexcept { return order_; }
  [[nodiscard]] bool is_row_major() const noexcept { return order_ == Order(axes_); }
  [[nodiscard]] bool is_column_major() const noexcept { return order_ == Order(axes_.reversed()); }
  /// The shortest spelling: `NCHW`, `WHCN:F`, `NCHW@NHWC` or `NCHW[C4]`.
  [[nodiscard]] std::string to_string() const;

  friend bool operator==(const Format&, const Format&) = default;

 private:
  Axes axes_;
  Order order_;
};

}  // namespace restride
