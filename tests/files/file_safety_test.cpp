#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "files/io/input_file.hpp"
#include "files/io/output_file.hpp"
#include "scratch_folder.hpp"

namespace restride::files {
namespace {

namespace fs = std::filesystem;

class FileSafety : public InScratchFolder {
 protected:
  void SetUp() override {
    InScratchFolder::SetUp();
    path = at("a.npy");
  }

  void put(const std::string& text) const { std::ofstream(path) << text; }
  [[nodiscard]] std::string contents() const {
    std::string text;
    std::getline(std::ifstream(path), text);
    return text;
  }
  [[nodiscard]] auto file_count() const { return std::distance(fs::directory_iterator(folder), {}); }

  std::string path;
};

void write(OutputFile& file, std::int64_t offset, std::string_view text) {
  file.write(offset, std::as_bytes(std::span(text)));
}

TEST_F(FileSafety, TheOldFileStaysUntilTheNewOneIsPublished) {
  put("old");
  OutputFile file(path, Existing::replace);
  write(file, 3, "def");
  write(file, 0, "abc");
  EXPECT_EQ(contents(), "old");
  file.publish();
  EXPECT_EQ(contents(), "abcdef");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(FileSafety, OfTwoRunsToOneNameTheSecondToFinishIsRefused) {
  {
    OutputFile slow(path, Existing::refuse);
    OutputFile fast(path, Existing::refuse);
    write(slow, 0, "slow");
    write(fast, 0, "fast");
    fast.publish();
    EXPECT_THROW(slow.publish(), Error);
  }
  EXPECT_EQ(contents(), "fast");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(FileSafety, CleaningUpRemovesOnlyUnpublishedFiles) {
  OutputFile published(path, Existing::refuse);
  published.publish();
  const OutputFile first(folder + "/b.npy", Existing::refuse);
  const OutputFile second(folder + "/c.npy", Existing::refuse);
  EXPECT_EQ(file_count(), 3);
  remove_temporary_files();
  EXPECT_EQ(file_count(), 1);
  EXPECT_TRUE(fs::exists(path));
}

TEST_F(FileSafety, ReadingAnInputThatShrankThrows) {
  put("abcdef");
  const InputFile file(path);
  fs::resize_file(path, 4);
  std::array<std::byte, 6> buffer{};
  EXPECT_THROW(file.read(0, buffer), Error);
}

TEST_F(FileSafety, AnInputRewrittenAtTheSameSizeIsNoticed) {
  put("abcdef");
  fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
  const InputFile file(path);
  EXPECT_NO_THROW(file.check_unchanged());
  put("uvwxyz");
  EXPECT_THROW(file.check_unchanged(), Error);
}

}  // namespace
}  // namespace restride::files
