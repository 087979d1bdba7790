#include "cuda/backend.hpp"
#include "layout/message.hpp"
#include "restride/system.hpp"

namespace restride {
namespace {

constexpr std::string_view problem =
    "this build of restride has no CUDA back end; install the CUDA toolkit, and build again with -DRESTRIDE_CUDA=ON";

[[noreturn]] void refuse(Device device) { fail(ErrorCode::no_device, "cannot use ", device, " memory: ", problem); }

}  // namespace

CudaInfo cuda_info() {
  CudaInfo info;
  info.problem = problem;
  return info;
}

void cuda::copy(const Plan&, const std::byte*, std::byte*, Device device, Stream) { refuse(device); }
void cuda::convert(const FusedPlan&, const std::byte*, std::byte*, Device device, Stream) { refuse(device); }
void cuda::transfer(const void*, void*, std::size_t, Device device, Stream) { refuse(device); }
std::shared_ptr<void> cuda::allocate(std::size_t, Device device, Stream, bool) { refuse(device); }
void cuda::stack(const StackPlan&, const ValueMap&, std::byte*, Device device, Stream) { refuse(device); }
std::shared_ptr<void> cuda::mark(Device device, Stream) { refuse(device); }
void cuda::await(const std::shared_ptr<void>&) { refuse(Device::cuda()); }
void cuda::trim_memory(Device device) { refuse(device); }
bool cuda::order_release(const std::shared_ptr<void>&, Device device, Stream) { refuse(device); }
void cuda::synchronize(Device device, Stream) { refuse(device); }
void cuda::order_streams(Device device, Stream, Stream) { refuse(device); }
cuda::DeviceScope::DeviceScope(Device device) { refuse(device); }
cuda::DeviceScope::~DeviceScope() = default;
int cuda::current_index() noexcept { return 0; }
void cuda::exempt_thread_from_captures() noexcept {}
Stream cuda::anchor(Device device) { refuse(device); }
bool cuda::is_capturing(Device device, Stream) { refuse(device); }
void cuda::clear(void*, std::size_t, Device device, Stream) { refuse(device); }
// NOLINTNEXTLINE(performance-unnecessary-value-param): the real back end keeps the owner.
void cuda::keep_alive(std::shared_ptr<void>, Device device, Stream) { refuse(device); }
// NOLINTNEXTLINE(performance-unnecessary-value-param): likewise.
void cuda::keep_alive_lazily(std::shared_ptr<void>, Device device, Stream) { refuse(device); }

}  // namespace restride
