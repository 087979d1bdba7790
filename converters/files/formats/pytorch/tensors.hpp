#pragma once

#include <map>
#include <string>
#include <vector>

#include "files/formats/pytorch/pickle.hpp"
#include "files/model/array_info.hpp"
#include "files/model/box.hpp"

// What PyTorch means by the values of a pickle. Errors say what is wrong with "it", and name no file.
namespace restride::files::pytorch {

/// A view of a storage, within whose stated size it lies.
struct StoredTensor {
  ArrayInfo array;
  std::string storage;
  std::int64_t offset = 0;  ///< In elements, as are the strides.
  Extents strides{};
  /// PyTorch leaves these two undone until the values are needed.
  bool is_conjugated = false;
  bool is_negated = false;
};

struct StorageSize {
  std::int64_t count = 0;
  std::int64_t bytes = 0;
};

/// Every storage that the pickle refers to, by key.
[[nodiscard]] std::map<std::string, StorageSize> storages_of(const Pickle& pickle);

struct Inventory {
  std::vector<StoredTensor> tensors;
  /// `'epoch' (int), 'args' (argparse.Namespace)`. Empty if there is nothing but tensors.
  std::string others;
};

/// Names each tensor by the keys and indices that lead to it, joined with dots. A tensor at the root has no name.
[[nodiscard]] Inventory take_inventory(const Pickle& pickle, const std::map<std::string, StorageSize>& storages);

}  // namespace restride::files::pytorch
