// The file format that docs/architecture.md adds.

#include <array>
#include <fstream>

#include "architecture.add-a-file-format.cpp.inc"
#include "files/scratch_folder.hpp"

namespace restride::files {
namespace {

using ToyFormat = InScratchFolder;

TEST_F(ToyFormat, ReadsWhatItWrote) {
  const std::array written{std::byte{7}, std::byte{8}, std::byte{9}};
  std::array<ArrayPlan, 1> plans{};
  plans[0].output = {.name = {}, .element = element_of(DType("uint8")), .shape = {3}};
  const WriteRequest request{.arrays = plans};
  EXPECT_TRUE(toy::format.check(request).empty());

  OutputFile output(at("bytes.toy"), Existing::refuse);
  const auto writer = toy::format.create(output, request);
  writer->write(0, {{0}, {3}}, written);
  writer->finish();
  output.publish();

  const InputFile input(at("bytes.toy"));
  EXPECT_EQ(input.peek(0, 100), "TOY1\7\10\11");
  const auto reader = toy::format.open(input, {});
  EXPECT_EQ(reader->contents().arrays.at(0).shape, plans[0].output.shape);
  std::array<std::byte, 2> last{};
  reader->read(0, {{1}, {2}}, last);
  EXPECT_EQ(last, (std::array{written[1], written[2]}));

  plans[0].output.shape = {1, 3};
  EXPECT_TRUE(refuses("one vector", [&] { toy::format.check(request); }));
}

TEST_F(ToyFormat, RefusesAnotherFile) {
  std::ofstream(at("short.toy")) << "TO";
  const InputFile input(at("short.toy"));
  EXPECT_FALSE(toy::format.recognises(input));
  EXPECT_TRUE(refuses("short.toy: it does not start", [&] { toy::format.open(input, {}); }));
}

}  // namespace
}  // namespace restride::files
