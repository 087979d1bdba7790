// The manual's C++ on files. Each test supplies the names and files that its sample assumes.

#include <numeric>

#include "files/scratch_folder.hpp"
#include "restride/files.hpp"

namespace restride {
namespace {

class Manual : public files::InScratchFolder {
 protected:
  void SetUp() override {
    InScratchFolder::SetUp();
    std::filesystem::current_path(folder);
    std::iota(pixels.begin(), pixels.end(), 0);
    files::save("train.npz", {{"images", wrap(pixels.data(), "NHWC", {120, 5, 7, 3})}});
  }

  std::vector<std::int32_t> pixels = std::vector<std::int32_t>(120 * 5 * 7 * 3);
};

TEST_F(Manual, ConvertsLoadsSavesAndInspects) {
#include "files.top.cpp.inc"
  EXPECT_TRUE(report.arrays.at(0).converted);
  EXPECT_EQ(header.arrays.at(0).shape, (std::vector<std::int64_t>{100, 3, 5, 7}));
  const Tensor back = files::load("first.safetensors").at("images").to("NHWC");
  EXPECT_TRUE(
      std::equal(pixels.begin(), pixels.begin() + back.layout().size(), static_cast<const std::int32_t*>(back.data())));
}

TEST_F(Manual, TellsOfProgress) {
  std::string shown;
  const auto show = [&](std::string_view activity, std::int64_t done, std::int64_t total) {
    shown = std::string(activity) + " " + std::to_string(done) + " of " + std::to_string(total);
  };
#include "files.progress-and-cancellation.cpp.inc"
  EXPECT_EQ(shown, "converting 50400 of 50400");
}

}  // namespace
}  // namespace restride
