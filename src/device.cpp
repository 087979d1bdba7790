#include "restride/device.hpp"

#include <charconv>

#include "cuda/backend.hpp"
#include "layout/message.hpp"

namespace restride {

Device Device::parse(std::string_view name) {
  if (name == "cpu") {
    return cpu();
  }
  if (name == "pinned") {
    return pinned();
  }
  if (name == "cuda") {
    return cuda();
  }
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    int index = -1;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data() + prefix.size(), end, index).ptr == end && index >= 0) {
      return cuda(index);
    }
  }
  fail(ErrorCode::invalid_argument, "unknown device \"", name, "\"; use cpu, pinned, cuda, or cuda:1 for a second GPU");
}

std::string Device::to_string() const {
  if (kind == DeviceKind::cuda) {
    return concat("cuda:", index);
  }
  return kind == DeviceKind::pinned ? "pinned" : "cpu";
}

void synchronize(Device device, Stream stream) {
  if (!device.is_host()) {
    cuda::synchronize(device, stream);
  }
}

void order_streams(Device device, Stream producer, Stream consumer) {
  if (!device.is_host() && producer != consumer) {
    cuda::order_streams(device, producer, consumer);
  }
}

void trim_memory(Device device) {
  if (!device.is_host()) {
    cuda::trim_memory(device);
  }
}

void keep_alive(std::shared_ptr<void> owner, Device device, Stream stream) {
  if (!device.is_host() && owner.use_count() > 0) {
    cuda::keep_alive(std::move(owner), device, stream);
  }
}

}  // namespace restride
