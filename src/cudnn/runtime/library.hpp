#pragma once

#include <cudnn.h>

#include <bit>
#include <cstdint>
#include <memory>
#include <string_view>

// cuDNN is never linked, because a process may hold only one library of that name, and PyTorch brings its own.
namespace restride::cudnn {

/// In bytes. The tensor-core engines need this much.
inline constexpr std::int64_t alignment = 16;

/// The largest power of two, up to `alignment`, that divides the address.
inline std::int64_t alignment_of(const void* data) {
  return std::int64_t{1} << std::countr_zero(reinterpret_cast<std::uintptr_t>(data) | std::uintptr_t{alignment});
}

inline bool is_aligned(const void* data) { return alignment_of(data) == alignment; }

/// The address of one of cuDNN's functions. Loads the library on first use, and throws if it or the function is
/// missing.
void* find_function(const char* name);

/// Throws, with cuDNN's own message, for any status but success. The code is `unsupported` if cuDNN declined.
void check(cudnnStatus_t status, std::string_view function);

template <class Object>
std::shared_ptr<Object> create(cudnnStatus_t (*make)(Object**), cudnnStatus_t (*destroy)(Object*),
                               std::string_view function) {
  Object* object = nullptr;
  check(make(&object), function);
  return {object, destroy};
}

}  // namespace restride::cudnn

/// A pointer to the cuDNN function `name`, looked up once.
#define RESTRIDE_CUDNN_FUNCTION(name)                                                                     \
  [] {                                                                                                    \
    static const auto found = reinterpret_cast<decltype(&::name)>(restride::cudnn::find_function(#name)); \
    return found;                                                                                         \
  }()

/// Calls a cuDNN function, and checks its status.
#define RESTRIDE_CUDNN_CALL(name, ...) restride::cudnn::check(RESTRIDE_CUDNN_FUNCTION(name)(__VA_ARGS__), #name)

/// A shared pointer to a new descriptor: `RESTRIDE_CUDNN_CREATE(Pooling)`.
#define RESTRIDE_CUDNN_CREATE(kind)                                               \
  restride::cudnn::create(RESTRIDE_CUDNN_FUNCTION(cudnnCreate##kind##Descriptor), \
                          RESTRIDE_CUDNN_FUNCTION(cudnnDestroy##kind##Descriptor), "cudnnCreate" #kind "Descriptor")
