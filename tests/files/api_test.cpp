// restride/files.hpp, as a program sees it. tests/cli checks the files themselves against other libraries.

#include <cerrno>
#include <fstream>
#include <random>
#include <thread>

#include "restride/files.hpp"
#include "scratch_folder.hpp"

namespace restride::files {
namespace {

using Texts = std::vector<std::string>;
using Shape = std::vector<std::int64_t>;

class Files : public InScratchFolder {
 protected:
  void SetUp() override {
    InScratchFolder::SetUp();
    std::mt19937 random(5);
    std::ranges::generate(pixels, [&] { return static_cast<std::uint8_t>(random()); });
    save(at("in.safetensors"), {{"images", images}, {"labels", wrap(labels.data(), "P", {2})}});
  }

  template <class T>
  static std::vector<T> values(const Tensor& tensor) {
    const auto* first = static_cast<const T*>(tensor.data());
    return {first, first + tensor.layout().stored_size()};
  }

  std::vector<std::uint8_t> pixels = std::vector<std::uint8_t>(2 * 5 * 7 * 3);
  std::vector<std::int64_t> labels{7, -9};
  TensorView images = wrap(pixels.data(), "NHWC", {2, 5, 7, 3});
};

TEST_F(Files, ConvertTransposesCastsAndReports) {
  const Report report = convert(at("in.safetensors"), at("out.safetensors"),
                                {.target = "NCHW", .dtype = DType("float32"), .mean = {1, 2, 3}, .verify = true});
  ASSERT_EQ(report.arrays.size(), 2U);
  EXPECT_TRUE(report.arrays[0].converted && !report.arrays[1].converted && report.warnings.empty());
  EXPECT_EQ(report.arrays[0].output.shape, (Shape{2, 3, 5, 7}));
  EXPECT_EQ(report.arrays[0].values, "uint8 -> float32, normalised");

  const Loaded loaded = load(at("out.safetensors"));
  EXPECT_EQ(loaded.at("images").to_string(), "NCHW (2, 3, 5, 7) float32 on cpu");
  std::vector<float> expected(pixels.size());
  for (int i = 0; i < std::ssize(pixels); ++i) {
    expected[(((i / 105) * 3) + (i % 3)) * 35 + (i / 3 % 35)] = static_cast<float>(pixels[i] - (i % 3) - 1);
  }
  EXPECT_EQ(values<float>(loaded.at("images")), expected);
  EXPECT_EQ(values<std::int64_t>(loaded.at("labels")), labels);
  EXPECT_TRUE(refuses("'images', 'labels'", [&] { return loaded.at("x"); }));
}

TEST_F(Files, ArraysAreDroppedSplitJoinedRenamedAndCompared) {
  const Report parted = convert(at("in.safetensors"), at("parts.safetensors"),
                                {.drop = {"labels"}, .split = {"images=a,b"}, .rename = {"*=part.*"}});
  EXPECT_EQ(parted.dropped.at(0).name, "labels");
  EXPECT_EQ(values<std::uint8_t>(load(at("parts.safetensors")).at("part.b")),
            std::vector(pixels.begin() + 105, pixels.end()));

  ConvertOptions joining{.join = {"part.a,part.b=images"}, .like = at("in.safetensors")};
  EXPECT_TRUE(
      refuses("missing: 'labels'", [&] { return convert(at("parts.safetensors"), at("out.safetensors"), joining); }));
  joining.like.reset();
  EXPECT_EQ(convert(at("parts.safetensors"), at("out.safetensors"), joining).arrays.at(0).more_inputs.at(0).name,
            "part.b");
  EXPECT_EQ(values<std::uint8_t>(load(at("out.safetensors")).at("images")), pixels);
}

TEST_F(Files, ARecipeHoldsTheSteps) {
  std::ofstream(at("port.toml")) << "drop = 'labels'\n[rename]\nimages = 'x'\n";
  try {
    EXPECT_EQ(
        convert(at("in.safetensors"), at("out.safetensors"), {.recipe = at("port.toml")}).arrays.at(0).output.name,
        "x");
  } catch (const Error& error) {
    ASSERT_EQ(error.code(), ErrorCode::unsupported) << error.what();
    GTEST_SKIP() << error.what();
  }
}

TEST_F(Files, InspectGivesHeadersAndFormats) {
  const FileHeader file = inspect(at("in.safetensors"));
  EXPECT_EQ(file.format, "safetensors");
  EXPECT_EQ(file.bytes, static_cast<std::int64_t>(std::filesystem::file_size(at("in.safetensors"))));
  ASSERT_EQ(file.arrays.size(), 2U);
  EXPECT_EQ(file.arrays[0].shape, (Shape{2, 5, 7, 3}));
  EXPECT_EQ((Texts{file.arrays[0].name, file.arrays[0].layout, file.arrays[1].dtype, file.arrays[1].layout}),
            (Texts{"images", "NHWC", "int64", ""}));
  EXPECT_EQ(formats().front().extensions, Texts{".npy"});
}

TEST_F(Files, AViewIsSavedRowMajorAndLoadedIntoTheCallersMemory) {
  save(at("x.raw"), images.flip('C'));
  std::vector<std::uint8_t> memory(pixels.size(), 0xAB);
  const Allocator lend = [&](std::size_t, Device, Stream) {
    return std::shared_ptr<void>(memory.data(), [](void*) {});
  };
  const Loaded loaded = load(at("x.raw"), {.axes = "PC",
                                           .context = {.allocator = lend},
                                           .input_format = "raw",
                                           .input_dtype = "uint8",
                                           .shape = Shape{-1, 3}});
  EXPECT_EQ(loaded.at().to_string(), "PC (70, 3) uint8 on cpu");
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    ASSERT_EQ(memory[i], pixels[i - (i % 3) + 2 - (i % 3)]);
  }
}

TEST_F(Files, ErrorsNameOptionsAsTheCallerDoes) {
  save(at("--from.npy"), images);
  for (const auto& [chosen, words] : {std::pair{Spelling::fields, "--from.npy: `target` needs `source`"},
                                      {Spelling::flags, "--from.npy: --to needs --from"}}) {
    const ConvertOptions options{.target = "NCHW", .spelling = chosen};
    EXPECT_TRUE(refuses(words, [&] { return convert(at("--from.npy"), at("y.npy"), options); }));
  }
  EXPECT_TRUE(refuses("pass `force` to", [&] { return save(at("--from.npy"), images); }));
  EXPECT_TRUE(refuses("in.safetensors: 'images': `axes=\"NCHW\"` contradicts",
                      [&] { return load(at("in.safetensors"), {.axes = "NCHW"}); }));
  EXPECT_TRUE(refuses("'a' is no name", [&] { return save(at("y.safetensors"), {{"a", images}, {"a", images}}); }));
  const ConvertOptions in_front{.source = "NHWC", .target = "NCHW", .pad = {{'W', 40, 2}}};
  EXPECT_TRUE(refuses("only at the end", [&] { return convert(at("--from.npy"), at("y.npy"), in_front); }));
  EXPECT_TRUE(refuses("null byte", [&] { return save(at(std::string("y\0.npy", 6)), images); }));
  try {
    static_cast<void>(inspect(at("absent.npy")));
    ADD_FAILURE();
  } catch (const SystemError& error) {
    EXPECT_EQ(error.number(), ENOENT);
  }
}

TEST_F(Files, ProgressAddsUpOnTheCallingThreadAndAStopLeavesTheOldFile) {
  const std::vector<std::uint8_t> large(1021 * 2053, 1);
  save(at("large.npy"), wrap(large.data(), "HW", {1021, 2053}));
  ConvertOptions options{.source = "HW", .target = "WH", .force = true, .memory = 1 << 20};
  std::vector<std::int64_t> steps;
  options.progress = [&, caller = std::this_thread::get_id()](const Progress& progress) {
    EXPECT_TRUE(std::this_thread::get_id() == caller && progress.total == std::ssize(large));
    steps.push_back(progress.done);
  };
  convert(at("large.npy"), at("out.npy"), options);
  EXPECT_TRUE(steps.size() > 4 && std::ranges::is_sorted(steps) && steps.back() == std::ssize(large));

  const std::stop_source stop;
  options.target = "HW";
  options.stop = stop.get_token();
  options.progress = [&](const Progress&) { stop.request_stop(); };
  EXPECT_TRUE(refuses("cancelled", [&] { return convert(at("large.npy"), at("out.npy"), options); }));
  EXPECT_TRUE(refuses("cancelled", [&] { return load(at("large.npy"), {.stop = options.stop}); }));
  EXPECT_TRUE(refuses("cancelled", [&] { return save(at("new.npy"), images, {.stop = options.stop}); }));
  EXPECT_EQ(inspect(at("out.npy")).arrays.at(0).shape, (Shape{2053, 1021}));
  EXPECT_EQ(names(), (Texts{"in.safetensors", "large.npy", "out.npy"}));
}

}  // namespace
}  // namespace restride::files
