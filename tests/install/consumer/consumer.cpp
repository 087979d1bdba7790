#include <restride/restride.hpp>
#include <string>
#include <string_view>

#ifdef WITH_CUDNN
#include <restride/cudnn.hpp>
#endif
#ifdef WITH_DLPACK
#include <restride/dlpack.hpp>
#endif
#ifdef WITH_FILES
#include <restride/files.hpp>
#endif

int main() {
  using namespace restride;
  std::string pixels = "RGBrgb";
  Tensor planes = wrap(pixels.data(), "HWC", {1, 2, 3}).to("CHW");
#ifdef WITH_FILES
  files::save("planes.npy", planes, {.force = true});
  planes = files::load("planes.npy", {.axes = "CHW"}).at();
#endif
#ifdef WITH_DLPACK
  planes = from_dlpack(to_legacy_dlpack(planes), "CHW");
#endif
#ifdef WITH_CUDNN
  if (cudnn::explain([&] { return cudnn::transform(planes.flip('W')); }).staged_count() != 1) {
    return 2;
  }
#endif
  return std::string_view(static_cast<const char*>(planes.data()), pixels.size()) == "RrGgBb" ? 0 : 1;
}
