// A format that is a folder, made up for these tests: an entry `rows/N` holds row N of one uint8 matrix.

#include <array>
#include <fstream>
#include <random>

#include "files/calls/conversion.hpp"
#include "scratch_folder.hpp"

#if RESTRIDE_TEST_ZIP
#include "files/io/zip/archive_writer.hpp"
#endif

namespace restride::files {
namespace {

using Texts = std::vector<std::string>;

std::string key_of(std::int64_t row) { return "rows/" + std::to_string(row); }

class RowReader final : public Reader {
 public:
  explicit RowReader(Store& store) : store_(&store) {
    contents_.arrays = {{.name = {},
                         .element = element_of(DType("uint8")),
                         .shape = {std::ssize(store.keys()), store.size_of(key_of(0)).value_or(0)}}};
  }
  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }
  void read(std::size_t /*array*/, const Box& box, std::span<std::byte> buffer) override {
    for (std::int64_t row = 0; row < box.count[0]; ++row) {
      store_->read_entry(key_of(box.start[0] + row), box.start[1], buffer.subspan(row * box.count[1], box.count[1]));
    }
  }

 private:
  Store* store_;
  Contents contents_;
};

class RowWriter final : public Writer {
 public:
  explicit RowWriter(OutputFolder& folder) : folder_(&folder) {}
  void write(std::size_t /*array*/, const Box& box, std::span<const std::byte> bytes) override {
    for (std::int64_t row = 0; row < box.count[0]; ++row) {
      folder_->write(key_of(box.start[0] + row), box.start[1], bytes.subspan(row * box.count[1], box.count[1]));
    }
  }
  void finish() override {}

 private:
  OutputFolder* folder_;
};

const FolderFormat row_folder{.recognises = [](const Store& store) { return store.size_of(key_of(0)).has_value(); },
                              .open = [](Store& store, const ReadOptions&) -> std::unique_ptr<Reader> {
                                return std::make_unique<RowReader>(store);
                              },
                              .create = [](OutputFolder& folder, const WriteRequest&) -> std::unique_ptr<Writer> {
                                return std::make_unique<RowWriter>(folder);
                              }};
const FileFormat rows{.name = "rows", .folder = &row_folder};

class Stores : public InScratchFolder {
 protected:
  void SetUp() override {
    InScratchFolder::SetUp();
    std::mt19937 random(3);
    std::ranges::generate(matrix, [&] { return static_cast<char>(random()); });
    std::ofstream(at("in.raw")) << matrix;
  }

  void to_folder(const ConversionOptions& options, const Extents& shape = {5, 7}) const {
    convert_input(open_input(at("in.raw"), {.format = "raw", .dtype = "uint8", .shape = shape}), rows, at("m"),
                  options);
  }

  [[nodiscard]] std::string text_of(const std::string& name) const { return InputFile(at(name)).peek(0, 100); }

  std::string matrix = std::string(35, '?');
};

TEST_F(Stores, AFormatThatIsAFolderIsWrittenVerifiedAndRead) {
  to_folder({.selection = {.layout = LayoutRequest("HW", "WH")}, .verify = true});
  for (int i = 0; i < 35; ++i) {
    ASSERT_EQ(text_of("m/" + key_of(i % 7)).at(i / 7), matrix[i]);
  }
  convert_input(open_input(at("m/"), {}, std::array{&rows}), output_format("x.raw"), at("back.raw"),
                {.selection = {.layout = LayoutRequest("WH", "HW")}});
  EXPECT_EQ(text_of("back.raw"), matrix);
  EXPECT_EQ(names(), (Texts{"back.raw", "in.raw", "m"}));
}

TEST_F(Stores, AnOldFolderSurvivesAFailureAndIsReplacedWhole) {
  to_folder({}, {7, 5});
  EXPECT_TRUE(refuses("already exists", [&] { to_folder({}); }));
  const auto fail_late = [](const Progress& progress) {
    if (progress.activity == "verifying") {
      throw Error(ErrorCode::io, "given up");
    }
  };
  EXPECT_TRUE(
      refuses("given up", [&] { to_folder({.existing = Existing::replace, .verify = true, .progress = fail_late}); }));
  EXPECT_EQ(text_of("m/rows/6"), matrix.substr(30));
  to_folder({.existing = Existing::replace});
  EXPECT_EQ(InputFolder(at("m")).keys(), (Texts{"rows/0", "rows/1", "rows/2", "rows/3", "rows/4"}));
  EXPECT_EQ(text_of("m/rows/4"), matrix.substr(28));
  EXPECT_EQ(names(), (Texts{"in.raw", "m"}));
}

TEST_F(Stores, AFolderThatIsNoStoreIsNeverReplaced) {
  std::filesystem::create_directory(at("m"));
  std::ofstream(at("m/thesis")) << "kept";
  EXPECT_TRUE(refuses("no rows store", [&] { to_folder({.existing = Existing::replace}); }));
  EXPECT_EQ(text_of("m/thesis"), "kept");
}

TEST_F(Stores, CleaningUpRemovesAnUnpublishedFolder) {
  OutputFolder output(at("m"), Existing::refuse);
  for (int i = 0; i < 300; ++i) {
    output.write("a/" + std::to_string(i % 3) + "/" + key_of(i), 0, std::as_bytes(std::span(matrix)));
  }
  remove_temporary_files();
  EXPECT_EQ(names(), Texts{"in.raw"});
}

TEST_F(Stores, KeysStayInsideAndChangesAreNoticed) {
  to_folder({});
  InputFolder store(at("m"));
  std::array<std::byte, 4> bytes{};
  for (const char* key : {"../in.raw", "/in.raw", "rows/../../in.raw"}) {
    EXPECT_TRUE(refuses("not a path inside", [&] { store.read_entry(key, 0, bytes); }));
  }
  EXPECT_TRUE(refuses("'rows/9' is missing", [&] { store.read_entry("rows/9", 0, bytes); }));
  EXPECT_TRUE(refuses("'rows/0' is truncated", [&] { store.read_entry("rows/0", 4, bytes); }));
  store.check_unchanged();
  std::ofstream(at("m/rows/3"), std::ios::app) << '!';
  EXPECT_TRUE(refuses("changed", [&] { store.check_unchanged(); }));
}

#if RESTRIDE_TEST_ZIP
TEST_F(Stores, AZipArchiveServesTheSameReader) {
  OutputFile output(at("m.zip"), Existing::refuse);
  zipped::ArchiveWriter writer(output, "");
  for (int row = 0; row < 5; ++row) {
    writer.add({.name = key_of(row), .size = 7, .compressed = row % 2 == 0}, matrix.substr(7 * row, 7));
  }
  writer.finish();
  output.publish();
  const InputFile file(at("m.zip"));
  zipped::Archive archive(file);
  std::string read(35, '?');
  row_folder.open(archive, {})->read(0, Box::whole({5, 7}), std::as_writable_bytes(std::span(read)));
  EXPECT_EQ(read, matrix);
}
#endif

}  // namespace
}  // namespace restride::files
