#include "files/formats/safetensors/safetensors_format.hpp"

#include <algorithm>
#include <utility>

#include "files/formats/safetensors/checkpoint.hpp"
#include "files/formats/safetensors/index.hpp"
#include "files/formats/safetensors/shard_plan.hpp"
#include "files/formats/safetensors/types.hpp"
#include "files/io/messages.hpp"

namespace restride::files::safetensors {
namespace {

class CheckpointWriter final : public OffsetWriter {
 public:
  CheckpointWriter(OutputFile& file, const WriteRequest& request, ShardPlan plan)
      : OffsetWriter(request),
        file_(&file),
        source_(dynamic_cast<Checkpoint*>(request.source)),
        plan_(std::move(plan)) {
    for (const ShardPlan::Shard& shard : plan_.shards) {
      shards_.push_back(shard.name.empty() ? &file : &file.sibling(shard.name));
    }
  }

  [[nodiscard]] bool claims(std::size_t array) const override {
    return source_ != nullptr && !arrays()[array].input.immovable.empty() && !arrays()[array].converted;
  }

  void write_bytes(std::size_t array, std::int64_t offset, std::span<const std::byte> bytes) override {
    const ShardPlan::Place& place = plan_.places[array];
    shards_[place.shard]->write(place.offset + offset, bytes);
  }

  // The headers come last, so that the temporary file of a killed run does not load.
  void finish() override {
    for (std::size_t i = 0; i < arrays().size(); ++i) {
      if (claims(i)) {
        copy(i);
      }
    }
    for (std::size_t i = 0; i < shards_.size(); ++i) {
      shards_[i]->write(0, std::as_bytes(std::span(plan_.shards[i].header)));
    }
    if (plan_.index) {
      const std::string text = index_text(*plan_.index, plan_.total_size);
      file_->write(0, std::as_bytes(std::span(text)));
      file_->set_listing([real = std::move(*plan_.index), size = plan_.total_size](const auto& names) {
        Index index = real;
        for (auto& [tensor, shard] : index.shard_of) {
          shard = names.at(shard);
        }
        return index_text(index, size);
      });
    }
  }

 private:
  void copy(std::size_t array) {
    constexpr std::int64_t piece = std::int64_t{1} << 20;
    const std::int64_t bytes = plan_.places[array].bytes;
    std::vector<std::byte> buffer;
    for (std::int64_t offset = 0; offset < bytes; offset += piece) {
      buffer.resize(static_cast<std::size_t>(std::min(piece, bytes - offset)));
      source_->read_bytes(arrays()[array].source, offset, buffer);
      write_bytes(array, offset, buffer);
    }
  }

  OutputFile* file_;
  Checkpoint* source_;
  ShardPlan plan_;
  std::vector<OutputFile*> shards_;
};

std::unique_ptr<Reader> open_file(const InputFile& file, const ReadOptions& /*options*/) {
  return naming_errors(file.path(), [&] { return std::make_unique<Checkpoint>(file, std::nullopt); });
}

std::unique_ptr<Reader> open_index(const InputFile& file, const ReadOptions& /*options*/) {
  return naming_errors(file.path(), [&] { return std::make_unique<Checkpoint>(file, read_index(file)); });
}

ElementType stored_element(const ArrayInfo& array) { return element_type(type_of(array)); }

template <auto plan>
std::vector<std::string> check(const WriteRequest& request) {
  return plan(request).warnings;
}

template <auto plan>
std::unique_ptr<Writer> create(OutputFile& file, const WriteRequest& request) {
  return std::make_unique<CheckpointWriter>(file, request, plan(request));
}

std::vector<std::string> shard_names(const WriteRequest& request) {
  std::vector<std::string> names;
  for (ShardPlan::Shard& shard : plan_shards(request).shards) {
    names.push_back(std::move(shard.name));
  }
  return names;
}

}  // namespace

const FileFormat format{.name = "safetensors",
                        .extensions = ".safetensors",
                        .recognises = starts_with_header,
                        .open = open_file,
                        .stored_element = stored_element,
                        .check = check<plan_single_file>,
                        .create = create<plan_single_file>,
                        .holds_many = true,
                        .holds_layout = true,
                        .family = "safetensors"};

const FileFormat sharded_format{.name = "safetensors-index",
                                .extensions = ".index.json",
                                .recognises = is_index,
                                .open = open_index,
                                .stored_element = stored_element,
                                .check = check<plan_shards>,
                                .create = create<plan_shards>,
                                .holds_many = true,
                                .holds_layout = true,
                                .family = "safetensors",
                                .sibling_names = shard_names};

}  // namespace restride::files::safetensors
