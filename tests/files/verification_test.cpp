#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <utility>

#include "restride/files.hpp"

namespace restride::files {
namespace {

namespace fs = std::filesystem;

/// Converts 2 MiB with `verify`, and lets `spoil` at the temporary file once the conversion is over.
void convert_and_spoil(const std::function<void(std::fstream&)>& spoil, bool noticed) {
  std::string folder = testing::TempDir() + "restride-XXXXXX";
  ASSERT_NE(::mkdtemp(folder.data()), nullptr);
  {
    std::string header = "{'descr': '|u1', 'fortran_order': False, 'shape': (1021, 2053), }\n";
    std::ofstream file(folder + "/in.npy");
    file << "\x93NUMPY\x01" << '\0' << static_cast<char>(header.size()) << '\0' << header;
    for (int i = 0; i < 1021 * 2053; ++i) {
      file.put(static_cast<char>(i % 251));
    }
  }
  ConvertOptions options{.source = "HW", .target = "WH", .verify = true, .memory = 1 << 20};
  bool spoilt = false;
  options.progress = [&](const Progress& progress) {
    for (const auto& entry : fs::directory_iterator(folder)) {
      if (progress.activity == "verifying" && entry.path().extension() == ".tmp" && !std::exchange(spoilt, true)) {
        std::fstream file(entry.path());
        file.seekp(-2, std::ios::end);
        spoil(file);
      }
    }
  };
  std::string message;
  try {
    convert(folder + "/in.npy", folder + "/out.npy", options);
  } catch (const Error& error) {
    message = error.what();
  }
  EXPECT_TRUE(spoilt);
  EXPECT_EQ(message.find("differs from the input") != std::string::npos, noticed) << message;
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), noticed ? 1 : 2);
  fs::remove_all(folder);
}

TEST(Verification, PassesAWholeFile) {
  convert_and_spoil([](std::fstream& /*file*/) {}, false);
}

TEST(Verification, NoticesOneWrongByte) {
  convert_and_spoil([](std::fstream& file) { file.put('\xff'); }, true);
}

TEST(Verification, NoticesTwoElementsInEachOthersPlace) {
  convert_and_spoil(
      [](std::fstream& file) {
        const auto first = static_cast<char>(file.get());
        const auto second = static_cast<char>(file.get());
        file.seekp(-2, std::ios::end);
        file.put(second).put(first);
      },
      true);
}

}  // namespace
}  // namespace restride::files
