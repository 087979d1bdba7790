#pragma once

#include <vector>

#include "support/copy_case.hpp"

namespace restride::testing {

/// Cases that reach every instance of the narrow and tiled kernels, and the box kernel's rarer paths.
inline std::vector<CopyCase> kernel_cases() {
  std::vector<CopyCase> cases;
  for (const std::int64_t size : {1, 2, 4, 8, 16}) {
    for (const std::int64_t channels : {2, 3, 4}) {
      cases.push_back(transpose_case({5, 1040, channels}, {0, 2, 1}, size));
      cases.push_back(transpose_case({5, channels, 1040}, {0, 2, 1}, size));
      CopyCase reversed_channels = transpose_case({5, 48, channels}, {0, 2, 1}, size);
      reversed_channels.source = reversed_channels.source.flip('C').layout;
      cases.push_back(reversed_channels);
    }
    cases.push_back(transpose_case({2, 144, 272}, {0, 2, 1}, size));
    cases.push_back(transpose_case({48, 5, 16, 3}, {3, 2, 1, 0}, size));
    cases.push_back(transpose_case({2, 49, 256}, {0, 2, 1}, size));
    cases.push_back(transpose_case({2, 131, 67}, {0, 2, 1}, size));
    cases.push_back(transpose_case({2, 40, 56, 3}, {0, 2, 1, 3}, size));
    cases.push_back(transpose_case({11, 2, 3, 5, 7}, {0, 4, 2, 1, 3}, size));
    cases.push_back(transpose_case({7, 9, 37}, {1, 0, 2}, size));
    CopyCase mirrored = transpose_case({3, 41, 57, 4}, {0, 1, 2, 3}, size);
    mirrored.source = mirrored.source.flip('C').layout.slice('D', {0, 3}).layout;
    mirrored.destination = Layout(Format("ABCD"), {3, 41, 57, 3});
    cases.push_back(mirrored);
  }
  // Boxes overlap only where they are large.
  cases.push_back(transpose_case({1501, 1303}, {1, 0}, 1));
  cases.push_back(transpose_case({531, 407}, {1, 0}, 2));
  return cases;
}

}  // namespace restride::testing
