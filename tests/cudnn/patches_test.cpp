// The kernels that gather windows into patches and scatter them back.
#include <random>

#include "cuda/layers/work.hpp"
#include "cudnn/layer_checks.hpp"

namespace restride::cuda {
namespace {

using namespace restride::testing;
using SanitizedPatches = DeviceTest;

/// Calls `use(index in the patches, index in the image)` for each element of a patch that lies inside the image.
template <class Use>
void for_each_copy(const Index& image, const Index& patches, const Windows& windows, bool last, const Use& use) {
  const std::int64_t taps = std::int64_t{windows.size[0]} * windows.size[1] * windows.size[2];
  Index at(5);
  do {
    std::int64_t tap = last ? at[1] / image[1] : at[1] % taps;
    Index from{at[0], last ? at[1] % image[1] : at[1] / taps, 0, 0, 0};
    bool inside = at[1] < taps * image[1];
    for (int i = 2; i >= 0; tap /= windows.size[i--]) {
      from[2 + i] = (at[2 + i] * windows.stride[i]) + (tap % windows.size[i]) - windows.before[i];
      inside = inside && from[2 + i] >= 0 && from[2 + i] < image[2 + i];
    }
    if (inside) {
      use(at, from);
    }
  } while (advance(at, patches));
}

TEST_F(SanitizedPatches, GatherAndScatterAreEachOthersTranspose) {
  std::mt19937 random(static_cast<unsigned>(GTEST_FLAG_GET(random_seed)));
  const auto between = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
  for (int round = 0; round < 36; ++round) {
    const bool last = round % 2 == 0;
    const DType type = std::array{f16, bf16, f32}[round % 3];
    // The last rounds have more rows, and then more columns, than a block takes.
    Index extents{between(1, 3), round >= 34 ? 90 : between(1, 6)};
    Windows windows;
    for (int i = 0; i < 3; ++i) {
      const int most = round / 2 == 16 && i > 0 ? 30 : 3;
      windows.size[i] = round >= 34 ? 2 : between(1, 2 + i);
      windows.stride[i] = between(1, 3);
      windows.before[i] = between(0, 2);
      windows.positions[i] = i == 2 && !last ? 2 * between(most / 2, most / 2 + 1) : between(most - 2, most);
      extents.push_back(between(1, 2) + (windows.positions[i] * windows.stride[i]));
    }
    const std::int64_t length = extents[1] * windows.size[0] * windows.size[1] * windows.size[2];
    const Index shape{extents[0], (length + 7) / 8 * 8, windows.positions[0], windows.positions[1],
                      windows.positions[2]};
    const HostArray image = HostArray::random("NCDHW", extents, type, round);
    const HostArray patches = HostArray::random("NCDHW", shape, type, 100 + round);
    HostArray gathered = HostArray::filled("NCDHW", shape);
    HostArray scattered = HostArray::filled("NCDHW", extents);
    for_each_copy(extents, shape, windows, last, [&](const Index& at, const Index& from) {
      gathered.at(at) = image.at(from);
      scattered.at(from) += patches.at(at);
    });

    const Placement dense{last ? "NDHWC" : "NCDHW"};
    const Destination to_patches(patches, type, dense);
    const Destination to_image(image, type, dense);
    queue(Patches{place(image, type, dense), to_patches.tensor(), windows, last}, {}, {});
    queue(Patches{to_image.tensor(), place(patches, type, dense), windows, last, true}, {}, {});
    EXPECT_TRUE(agrees(download(to_patches.tensor()), gathered)) << round;
    EXPECT_TRUE(agrees(download(to_image.tensor()), scattered, tolerance(type), tolerance(type))) << round;
  }
}

}  // namespace
}  // namespace restride::cuda
