#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "files/formats/list.hpp"
#include "files/stream/subarrays.hpp"
#include "restride/tensor_view.hpp"

// Between files and host memory. `poll` is called often on the calling thread, and abandons the work if it throws.
namespace restride::python {

using Poll = std::function<void()>;

/// The type of a tensor that holds `element`: opaque bytes unless it is a number. Its size must not be 0.
[[nodiscard]] DType tensor_type(const files::ElementType& element);

/// An open file whose arrays can be read into memory.
class TensorFile {
 public:
  TensorFile(const std::string& path, const files::ReadOptions& options);
  TensorFile(const TensorFile&) = delete;
  TensorFile& operator=(const TensorFile&) = delete;
  ~TensorFile() = default;

  [[nodiscard]] const files::Contents& contents() const noexcept { return reader_.contents(); }
  /// Fills `destination`, which is dense in the array's own memory order, in the machine's byte order.
  void read(std::size_t array, const TensorView& destination, const Poll& poll);
  void check_unchanged() const { file_.check_unchanged(); }

 private:
  files::InputFile file_;
  std::unique_ptr<files::Reader> stored_;
  files::UnfoldedReader reader_;
};

struct NamedTensor {
  std::string name;
  TensorView view;
  std::string record;  ///< The axes to record, if the format can. May be empty.
};

/// Writes each tensor row-major in its own axes. The file appears whole or not at all. Returns warnings.
std::vector<std::string> save_tensors(const std::string& path, std::span<const NamedTensor> tensors,
                                      files::Existing existing, const Poll& poll);

}  // namespace restride::python
