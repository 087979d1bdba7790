// A program written for restride 0.2. Later releases must compile and run it unchanged.

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <numeric>
#include <restride/restride.hpp>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#ifdef WITH_FILES
#include <restride/files.hpp>
#endif

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __LINE__)

namespace {

using namespace restride;
using Values = std::vector<float>;
using Integers = std::vector<std::int64_t>;

void check(bool holds, const char* text, int line) {
  if (!holds) {
    std::cerr << "line " << line << " failed: " << text << '\n';
    std::exit(1);
  }
}

/// The elements in the order of their subscripts.
Values values(const TensorView& view) {
  const Format format(view.layout().axes(), Order(view.layout().axes()));
  const Tensor dense = view.to(format, {.transform = {.dtype = DType("float32")}});
  const auto* first = static_cast<const float*>(dense.data());
  return {first, first + dense.layout().size()};
}

template <class Call>
bool fails_with(ErrorCode code, Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error.code() == code;
  }
  return false;
}

void patterns(const TensorView& image) {
  const Tensor rows = rearrange(image, "h w c -> h (c w)", "HR");
  CHECK(rows.layout() == Layout(Format("HR"), {2, 6}));
  CHECK(values(rows) == Values{0, 3, 1, 4, 2, 5, 6, 9, 7, 10, 8, 11});
  const Tensor back = rearrange(rows, "h (c w) -> h w c", "HWC", Sizes{{"c", 3}});
  CHECK(shares_memory(back, rows) && values(back) == values(image));
}

void batches(const TensorView& image) {
  const std::vector<TensorView> samples{image, image.slice('W', {1, 2})};
  const StackOptions windows{.size = {{'H', 1}},
                             .start = {{'H', {1, 0}}},
                             .flip = {{'W', {true, false}}},
                             .fill = -1,
                             .transform = {.scale = 2}};
  const Tensor batch = stack(samples, "NCHW", windows);
  CHECK(batch.layout() == Layout(Format("NCHW"), {2, 3, 1, 2}));
  CHECK(values(batch) == Values{18, 12, 20, 14, 22, 16, 6, -2, 8, -2, 10, -2});

  const Tensor out = Tensor::empty(Format("NC"), {2, 3}, DType("float32"));
  const Tensor picked = stack(image.merge("HW", 'N'), "NC", {.index = Integers{-1, 1}, .out = out});
  CHECK(shares_memory(picked, out) && values(out) == Values{9, 10, 11, 3, 4, 5});
}

void transforms() {
  const std::uint16_t numbers[] = {0, 256, 512};
  const TensorView row = wrap(numbers, "W", {3});
  const Transform margins{.pad = {{.axis = 'W', .before = 1, .after = 2}}, .fill = 7};
  CHECK(values(row.to("W", {.transform = margins})) == Values{7, 0, 256, 512, 7, 7});
  const Transform extent{.pad = {{.axis = 'W', .extent = 6, .before = 2}}, .fill = 7};
  CHECK(values(row.to("W", {.transform = extent})) == Values{7, 7, 0, 256, 512, 7});
  CHECK(values(row.to("W", {.transform = {.swap_bytes = true}})) == Values{0, 1, 2});
  CHECK(values(row.to("W", {.transform = {.dtype = DType("bool")}})) == Values{0, 1, 1});
  CHECK(!explain(row.flip('W'), "W").kernel.empty());
  trim_memory(Device::cpu());
}

#ifdef WITH_FILES
void datasets(const TensorView& image) {
  files::save("image.npy", image);
  std::int64_t done = 0;
  const files::Report report = files::convert("image.npy", "image.zarr",
                                              {.source = "lat,lon,band",
                                               .target = "band,-lat,lon",
                                               .chunks = {{"band", 1}, {"lat", -1}, {"lon", 2}},
                                               .compress = "gzip:1",
                                               .zarr_format = 2,
                                               .pack = DType("int16"),
                                               .verify = true,
                                               .progress = [&](const files::Progress& now) { done = now.done; }});
  CHECK(done > 0 && !report.skipped && report.arrays.at(0).converted);
  CHECK(report.arrays.at(0).output.shape == Integers{3, 2, 2});

  const files::FileHeader header = files::inspect("image.zarr", {.attributes = true});
  const files::ArrayHeader& array = header.arrays.at(0);
  CHECK(header.format == "zarr" && array.dtype == "int16" && array.chunks == Integers{1, 2, 2});
  CHECK(array.dimensions == std::vector<std::string>{"band", "lat", "lon"});
  int scales = 0;
  for (const files::Attribute& attribute : array.attributes) {
    scales += attribute.name == "scale_factor" && std::get<std::vector<double>>(attribute.values).at(0) > 0;
  }
  CHECK(scales == 1);

  files::convert("image.zarr", "back.npy", {.unpack = true});
  const Tensor rounded =
      files::load("back.npy", {.axes = "CHW"}).at().to("HWC", {.transform = {.dtype = DType("int8")}});
  CHECK(values(rounded.flip('H')) == values(image));
}

void checkpoints(const TensorView& image) {
  files::save("old.safetensors", {{"net.qk", image.merge("HW", 'O')}, {"step", image}});
  const files::Report report = files::convert("old.safetensors", "new.safetensors",
                                              {.drop = {"step"}, .split = {"*.qk=*.q,*.k"}, .rename = {"net.*=*"}});
  CHECK(report.dropped.at(0).name == "step");
  const files::Loaded loaded = files::load("new.safetensors", {.select = {"k"}});
  CHECK(loaded.tensors.size() == 1 && loaded.tensors.at(0).name == "k");
  CHECK(values(loaded.at("k")) == Values{6, 7, 8, 9, 10, 11});
  CHECK(fails_with(ErrorCode::mismatch,
                   [] { files::convert("new.safetensors", "unwritten.safetensors", {.like = "old.safetensors"}); }));
}

void failures() {
  std::stop_source source;
  source.request_stop();
  CHECK(fails_with(ErrorCode::cancelled,
                   [&] { files::convert("image.npy", "unwritten.npy", {.stop = source.get_token()}); }));
  int number = 0;
  try {
    static_cast<void>(files::inspect("unwritten.npy"));
  } catch (const files::SystemError& error) {
    number = error.number();
  }
  CHECK(number == ENOENT);
}

void use_files(const TensorView& image) {
  int found = 0;
  for (const files::FormatInfo& format : files::formats()) {
    found += format.name == "npy" && format.missing.empty();
  }
  CHECK(found == 1);

  const auto folder = std::filesystem::absolute("cpp_files");
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  std::filesystem::current_path(folder);
  datasets(image);
  checkpoints(image);
  failures();
  std::filesystem::remove_all(folder);
}
#endif

}  // namespace

int main() {
  Values pixels(12);
  std::iota(pixels.begin(), pixels.end(), 0.0F);
  const TensorView image = wrap(pixels.data(), "HWC", {2, 2, 3});
  patterns(image);
  batches(image);
  transforms();
#ifdef WITH_FILES
  use_files(image);
#endif
}
