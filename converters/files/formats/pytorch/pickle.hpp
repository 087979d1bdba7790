#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "files/io/cursor.hpp"

namespace restride::files::pytorch {

/// What a pickle describes. Nothing that it names is imported or called.
struct Value {
  enum class Kind : std::uint8_t {
    other,       ///< None, a float, a set, and whatever is too large to keep. `text` names its type.
    integer,     ///< Also a bool.
    text,        ///< Or bytes.
    global,      ///< `text` is `module.name`.
    sequence,    ///< A list or a tuple.
    mapping,     ///< `items` has each key before its value.
    call,        ///< What `callee` would return for `arguments`. It may be filled as a mapping or a sequence is.
    persistent,  ///< `arguments` is the id by which the pickle refers to something outside it.
  };

  Kind kind = Kind::other;
  bool has_keys = false;  ///< Whether `items` are those of a mapping.
  std::int64_t number = 0;
  std::string_view text{};
  std::vector<const Value*> items{};
  const Value* callee = nullptr;
  const Value* arguments = nullptr;
  const Value* state = nullptr;

  /// A value of the kind `other` if there is no such item.
  [[nodiscard]] const Value& operator[](std::size_t index) const noexcept;
  /// Likewise, by the key of a mapping.
  [[nodiscard]] const Value& at(std::string_view key) const noexcept;
};

/// Owns the values of one pickle, which may share each other, and form cycles.
class Pickle {
 public:
  static constexpr std::size_t max_steps = std::size_t{1} << 24U;
  static constexpr std::size_t max_values = std::size_t{1} << 21U;
  /// A longer text is `other`.
  static constexpr std::size_t max_text_bytes = 4096;
  static constexpr std::size_t max_total_text_bytes = std::size_t{64} << 20U;

  /// Reads up to the pickle's end. Throws `bad_file` if it is damaged, and `unsupported` beyond a limit.
  explicit Pickle(Cursor& cursor);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  [[nodiscard]] const Value& root() const noexcept { return *root_; }
  [[nodiscard]] const std::deque<Value>& values() const noexcept { return values_; }

 private:
  class Machine;

  std::deque<Value> values_;
  std::deque<std::string> texts_;
  const Value* root_ = nullptr;
};

}  // namespace restride::files::pytorch
