#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "restride/error.hpp"

namespace restride::files {

/// Gives each test an empty folder.
class InScratchFolder : public ::testing::Test {
 protected:
  void SetUp() override {
    folder = ::testing::TempDir() + "restride-XXXXXX";
    ASSERT_NE(::mkdtemp(folder.data()), nullptr);
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] std::string at(const std::string& name) const { return folder + "/" + name; }

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      found.push_back(entry.path().filename());
    }
    std::ranges::sort(found);
    return found;
  }

  std::string folder;
};

/// Whether `call` throws an `Error` whose message holds `words`.
template <class Call>
::testing::AssertionResult refuses(const std::string& words, const Call& call) {
  try {
    static_cast<void>(call());
  } catch (const Error& error) {
    return ::testing::AssertionResult(std::string(error.what()).find(words) != std::string::npos) << error.what();
  }
  return ::testing::AssertionFailure() << "it was not refused";
}

}  // namespace restride::files
