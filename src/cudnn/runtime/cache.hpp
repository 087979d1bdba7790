#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <list>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include "restride/tensor_view.hpp"

namespace restride::cudnn {

/// The bytes of everything that a cached object depends on. Start it with a name for the kind of object.
class Key {
 public:
  template <class... Parts>
  explicit Key(const Parts&... parts) {
    add(parts...);
  }

  /// Takes numbers, enums, text, lists of those, other keys, types, layouts, and views, whose address is left out.
  template <class... Parts>
  Key& add(const Parts&... parts) {
    (add_one(parts), ...);
    return *this;
  }

  [[nodiscard]] std::string_view bytes() const noexcept {
    return {spilled_.empty() ? local_.data() : spilled_.data(), size_};
  }

 private:
  template <class Part>
  void add_one(const Part& part) {
    if constexpr (std::is_arithmetic_v<Part> || std::is_enum_v<Part>) {
      append(&part, sizeof(part));
    } else if constexpr (std::is_same_v<Part, Key>) {
      add(part.bytes());
    } else if constexpr (std::is_same_v<Part, DType>) {
      add(part.kind(), part.size());
    } else if constexpr (std::is_same_v<Part, Layout>) {
      add(part.extents(), part.block().size);
      part.block() ? add(part.axes().find(part.block().axis), part.storage().strides()) : add(-1, part.strides());
    } else if constexpr (std::is_convertible_v<const Part&, const TensorView&>) {
      add(part.dtype(), part.layout());
    } else {
      static_assert(std::is_arithmetic_v<std::ranges::range_value_t<Part>>);
      add(static_cast<int>(std::size(part)));
      append(std::data(part), std::size(part) * sizeof(*std::data(part)));
    }
  }

  void append(const void* data, std::size_t count) {
    if (size_ + count <= local_.size()) {
      std::copy_n(static_cast<const char*>(data), count, local_.data() + size_);
    } else {
      spilled_.assign(bytes()).append(static_cast<const char*>(data), count);
    }
    size_ += count;
  }

  std::array<char, 768> local_;  // Every call makes a few keys, so the usual ones use no heap.
  std::string spilled_;
  std::size_t size_ = 0;
};

/// Keeps the objects that were used last. Not safe to share between threads.
class Cache {
 public:
  explicit Cache(std::size_t capacity) : capacity_(capacity) {}

  /// Null if there is none.
  [[nodiscard]] std::shared_ptr<void> find(const Key& key) {
    const auto found = index_.find(key.bytes());
    if (found == index_.end()) {
      return nullptr;
    }
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->second;
  }

  void insert(const Key& key, std::shared_ptr<void> object) {
    if (find(key) != nullptr) {
      entries_.front().second = std::move(object);
      return;
    }
    entries_.emplace_front(key.bytes(), std::move(object));
    index_.emplace(entries_.front().first, entries_.begin());
    if (entries_.size() > capacity_) {
      index_.erase(entries_.back().first);
      entries_.pop_back();
    }
  }

  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }

 private:
  using Entries = std::list<std::pair<std::string, std::shared_ptr<void>>>;

  std::size_t capacity_;
  Entries entries_;  // Newest first.
  std::unordered_map<std::string_view, Entries::iterator> index_;
};

}  // namespace restride::cudnn
