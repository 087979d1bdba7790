// A file is given as a line of header and a line of data, because a fuzzer rarely changes a text and its stored length
// together. The input of `safetensors` is one such file, and is also tried as it is. That of `index` is a line of JSON,
// and then two files, which are called `a` and `b`.
#include "files/formats/safetensors/checkpoint.hpp"
#include "files/formats/safetensors/safetensors_format.hpp"
#include "files/formats/safetensors/shard_plan.hpp"
#include "files/io/system.hpp"
#include "fuzz/file_checks.hpp"
#include "fuzz/targets.hpp"

namespace restride::fuzz {
namespace {

namespace safetensors = files::safetensors;
using files::ArrayInfo;
using safetensors::Checkpoint;

std::string take_file(std::string_view& input) {
  const std::string header(take_line(input));
  return little_endian(header.size(), safetensors::length_bytes) + header + std::string(take_line(input));
}

/// Requires that every tensor is where the header of its shard says, and that together they fill the shard.
void check_tensors(Checkpoint& checkpoint) {
  std::size_t array = 0;
  for (const Checkpoint::Shard& shard : checkpoint.shards()) {
    const std::string bytes = shard.file->peek(0, shard.file->size());
    // No input is long enough to need more than three bytes of length.
    const auto byte = [&](std::size_t i) { return std::size_t{static_cast<unsigned char>(bytes.at(i))} << (8 * i); };
    const std::size_t length = byte(0) | byte(1) | byte(2);
    const std::string data = bytes.substr(safetensors::length_bytes + length);
    std::int64_t covered = 0;
    for (const auto& entry : safetensors::parse_header(bytes.substr(safetensors::length_bytes, length)).entries) {
      const std::int64_t start = entry.offsets.at(0);
      const std::int64_t end = entry.offsets.at(1);
      require(start >= 0 && start <= end && end <= std::ssize(data), "a tensor lies inside its file");
      const ArrayInfo& info = checkpoint.contents().arrays.at(array);
      require(info.name == entry.name && info.shape == entry.shape, "tensors are listed in their header's order");
      require(!info.immovable.empty() || read_array(checkpoint, array, data.size()) == data.substr(start, end - start),
              "a tensor is the bytes between its offsets");
      covered += end - start;
      ++array;
    }
    require(covered == std::ssize(data), "the tensors cover the data");
  }
  require(array == checkpoint.contents().arrays.size(), "every tensor is in a shard");
}

void check_written_header(Checkpoint& checkpoint, const files::InputFile& source) {
  const std::vector<ArrayInfo>& arrays = checkpoint.contents().arrays;
  std::vector<files::ArrayPlan> plans;
  for (const ArrayInfo& array : arrays) {
    plans.push_back({.source = plans.size(), .input = array, .output = array});
  }
  const safetensors::ShardPlan plan = safetensors::plan_single_file(
      {.arrays = plans, .source = &checkpoint, .source_file = &source, .source_format = &safetensors::format});
  std::string bytes = plan.shards.at(0).header;
  for (const safetensors::ShardPlan::Place& place : plan.places) {
    bytes.append(place.bytes, 'x');
  }
  const files::InputFile file(put_file("written", bytes));
  const Checkpoint again(file, std::nullopt);
  require(std::ranges::is_permutation(arrays, again.contents().arrays,
                                      [](const ArrayInfo& a, const ArrayInfo& b) {
                                        return a.name == b.name && a.shape == b.shape && a.layout == b.layout &&
                                               a.element.name == b.element.name;
                                      }),
          "a written header is read back as it was");
  auto metadata = checkpoint.shards().at(0).metadata;
  if (std::ranges::any_of(arrays, [](const ArrayInfo& array) { return !array.layout.empty(); })) {
    metadata.try_emplace("format", "pt");
  }
  require(again.shards().at(0).metadata == metadata, "metadata is kept, and layout records come with a format");
}

void check_safetensors(std::string_view bytes) {
  const files::InputFile file(put_file("a.safetensors", bytes));
  if (const auto reader = open_unless_refused(safetensors::format, file)) {
    check_tensors(dynamic_cast<Checkpoint&>(*reader));
    check_written_header(dynamic_cast<Checkpoint&>(*reader), file);
  }
}

}  // namespace

void safetensors_target(std::string_view input) {
  check_safetensors(input);
  check_safetensors(take_file(input));
}

void index_target(std::string_view input) {
  const files::InputFile file(put_file("a.index.json", take_line(input)));
  put_file("a", take_file(input));
  put_file("b", take_file(input));
  const auto reader = open_unless_refused(safetensors::sharded_format, file);
  for (const files::InputFile& shard : file.siblings()) {
    require(files::directory_of(shard.path()) == files::directory_of(file.path()), "a shard lies beside its index");
  }
  if (!reader) {
    return;
  }
  auto& checkpoint = dynamic_cast<Checkpoint&>(*reader);
  check_tensors(checkpoint);
  const safetensors::Index& index = checkpoint.index().value();
  const std::vector<ArrayInfo>& arrays = checkpoint.contents().arrays;
  for (const auto& [tensor, shard] : index.shard_of) {
    require(std::ranges::count(arrays, tensor, &ArrayInfo::name) == 1, "each listed tensor is found once");
  }
  const std::string text = safetensors::index_text(index, 7);
  const safetensors::Index again = safetensors::parse_index(text);
  require(again.shard_of == index.shard_of && again.other_fields == index.other_fields,
          "a written index is read back as it was");
}

}  // namespace restride::fuzz
