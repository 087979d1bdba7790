#include "files/formats/safetensors/shard_plan.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <utility>

#include "files/formats/safetensors/checkpoint.hpp"
#include "files/formats/safetensors/types.hpp"
#include "files/io/messages.hpp"
#include "files/io/system.hpp"
#include "files/model/layout_record.hpp"

namespace restride::files::safetensors {
namespace {

constexpr std::int64_t max_shard_bytes = 5'000'000'000;

using Members = std::vector<std::size_t>;

std::string json_list(std::span<const std::int64_t> numbers) {
  std::string text = "[";
  for (const std::int64_t number : numbers) {
    text.append(text.size() == 1 ? "" : ",").append(std::to_string(number));
  }
  return text + "]";
}

std::string metadata_text(const Metadata& metadata) {
  std::string text;
  for (const auto& [key, value] : metadata) {
    text.append(text.empty() ? "" : ",").append(json_string(key) + ":" + json_string(value));
  }
  return text.empty() ? "" : json_string(std::string(metadata_key)) + ":{" + text + "}";
}

/// Loaders take a file without metadata, but refuse metadata that lacks a `format`. So where the output gets layout
/// records, or comes from PyTorch, every shard has the input's, or else the one that they all accept.
Metadata format_entry(const WriteRequest& request, const Checkpoint* source) {
  if (!request.source_format->name.starts_with("pytorch") &&
      std::ranges::all_of(request.arrays, [](const ArrayPlan& array) { return array.output.layout.empty(); })) {
    return {};
  }
  for (std::size_t i = 0; source != nullptr && i < source->shards().size(); ++i) {
    if (const Metadata& metadata = source->shards()[i].metadata; metadata.contains(format_key)) {
      return {*metadata.find(format_key)};
    }
  }
  return {{format_key, default_format}};
}

/// Appends a shard of `members`. The widest types come first, which aligns every tensor without the holes that the
/// format forbids. The header keeps the request's order.
void add_shard(ShardPlan& plan, const WriteRequest& request, std::string name, const Members& members,
               Metadata metadata) {
  Members by_width = members;
  std::ranges::sort(by_width, {}, [&](std::size_t i) { return std::pair(-request.arrays[i].output.element.size, i); });
  std::int64_t end = 0;
  for (const std::size_t i : by_width) {
    const ArrayInfo& array = request.arrays[i].output;
    if (array.name == metadata_key) {
      throw Error(ErrorCode::unsupported, "safetensors reserves the name __metadata__; rename that array");
    }
    plan.places[i] = {plan.shards.size(), end, stored_bytes(type_of(array), array)};
    if (__builtin_add_overflow(end, plan.places[i].bytes, &end)) {
      throw Error(ErrorCode::overflow, "the size of the tensors does not fit in 64 bits");
    }
    if (!array.layout.empty()) {
      metadata[record_key(array.name)] = encode_layout(array.layout);
    }
  }

  std::string text = std::string(length_bytes, '\0') + "{" + metadata_text(metadata);
  for (const std::size_t i : members) {
    const ArrayInfo& array = request.arrays[i].output;
    const std::array offsets{plan.places[i].offset, plan.places[i].offset + plan.places[i].bytes};
    text += text.back() == '{' ? "" : ",";
    text += json_string(array.name) + R"(:{"dtype":")" + std::string(type_of(array).code) + R"(","shape":)" +
            json_list(array.shape) + R"(,"data_offsets":)" + json_list(offsets) + "}";
  }
  text += '}';
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::int64_t length = std::ssize(text) - length_bytes;
  if (length > max_header_bytes) {
    throw Error(ErrorCode::unsupported, "the safetensors header would have " + std::to_string(length) +
                                            " bytes, and the format's limit is " + std::to_string(max_header_bytes) +
                                            "; write .npz or .h5");
  }
  for (std::size_t i = 0; i < length_bytes; ++i) {
    text[i] = static_cast<char>(length >> (8 * i));
  }
  for (const std::size_t i : members) {
    plan.places[i].offset += std::ssize(text);
  }
  plan.shards.push_back({std::move(name), std::move(text)});
}

/// A sharded input is never written over: that would leave its other files, or other indexes of them, half right.
void check_spares_shards(const WriteRequest& request, const Checkpoint* source, const std::string& path) {
  if (source != nullptr && source->index() && request.source_file->is_same_file(path)) {
    throw Error(ErrorCode::unsupported,
                "writing " + printable(path) + " would replace a part of the sharded input; write to another folder");
  }
}

/// `out-00002-of-00006.safetensors` for `out.safetensors.index.json`.
std::string numbered_name(const std::string& index_path, std::size_t shard, std::size_t count) {
  const auto digits = [](std::size_t number) {
    const std::string text = std::to_string(number);
    return std::string(5 - std::min<std::size_t>(5, text.size()), '0') + text;
  };
  std::string stem = name_of(index_path);
  stem.resize(stem.size() - std::string_view(".index.json").size());
  stem.resize(stem.ends_with(".safetensors") ? stem.rfind('.') : stem.size());
  return stem + "-" + digits(shard + 1) + "-of-" + digits(count) + ".safetensors";
}

std::vector<Members> assign(const WriteRequest& request, const Checkpoint* source) {
  const bool sharded = source != nullptr && source->index();
  std::vector<Members> shards(sharded ? source->shards().size() : 0);
  std::int64_t room = 0;
  for (std::size_t i = 0; i < request.arrays.size(); ++i) {
    const ArrayPlan& array = request.arrays[i];
    const std::int64_t bytes = stored_bytes(type_of(array.output), array.output);
    if (!sharded && (shards.empty() || bytes > room)) {
      shards.emplace_back();
      room = max_shard_bytes;
    }
    room -= bytes;
    (sharded ? shards[source->shard_of(array.ancestor)] : shards.back()).push_back(i);
  }
  return shards;
}

}  // namespace

ShardPlan plan_single_file(const WriteRequest& request) {
  const auto* source = dynamic_cast<const Checkpoint*>(request.source);
  check_spares_shards(request, source, request.path);
  ShardPlan plan{.shards = {}, .places = std::vector<ShardPlan::Place>(request.arrays.size())};
  Metadata metadata;
  std::set<std::string> disputed;
  for (std::size_t i = 0; source != nullptr && i < source->shards().size(); ++i) {
    for (const auto& [key, value] : source->shards()[i].metadata) {
      if (metadata.emplace(key, value).first->second != value) {
        disputed.insert(key);
      }
    }
  }
  if (!disputed.empty()) {
    plan.warnings.push_back("the shards differ in their metadata (" + short_list({disputed.begin(), disputed.end()}) +
                            "), and the output keeps the first value of each");
  }
  if (source != nullptr && source->index() && !source->index()->other_fields.empty()) {
    plan.warnings.push_back("the output leaves out the index's " + short_list(source->index()->other_fields));
  }
  Members all(request.arrays.size());
  std::iota(all.begin(), all.end(), 0);
  metadata.merge(format_entry(request, source));
  add_shard(plan, request, "", all, std::move(metadata));
  return plan;
}

ShardPlan plan_shards(const WriteRequest& request) {
  const auto* source = dynamic_cast<const Checkpoint*>(request.source);
  check_spares_shards(request, source, request.path);
  const bool sharded = source != nullptr && source->index();
  const std::vector<Members> shards = assign(request, source);
  const auto old_name = [&](std::size_t shard) { return name_of(source->shards()[shard].file->path()); };
  // The input must not choose a name such as `.profile` in the output's folder.
  const auto is_usual = [](const auto& shard) {
    const std::string name = name_of(shard.file->path());
    return name.ends_with(".safetensors") && !name.starts_with('.');
  };
  // Beside the input, the old names are taken. Under another index they may be too, by an earlier output.
  const bool keeps_names = sharded && !shards.empty() && std::ranges::all_of(source->shards(), is_usual) &&
                           name_of(request.path) == name_of(request.source_file->path()) &&
                           !request.source_file->is_same_file(sibling_path(request.path, old_name(0)));

  ShardPlan plan{.shards = {}, .places = std::vector<ShardPlan::Place>(request.arrays.size())};
  const Metadata format = format_entry(request, source);
  Index index{.shard_of = {}, .rest = sharded ? source->index()->rest : "{}"};
  for (std::size_t i = 0; i < shards.size(); ++i) {
    if (shards[i].empty()) {
      continue;  // All its tensors are dropped, or joined to those of another.
    }
    const std::string name = keeps_names ? old_name(i) : numbered_name(request.path, i, shards.size());
    check_spares_shards(request, source, sibling_path(request.path, name));
    Metadata metadata = source != nullptr ? source->shards()[sharded ? i : 0].metadata : Metadata{};
    metadata.insert(format.begin(), format.end());
    add_shard(plan, request, name, shards[i], std::move(metadata));
    for (const std::size_t array : shards[i]) {
      index.shard_of.emplace(request.arrays[array].output.name, name);
      plan.total_size += plan.places[array].bytes;
    }
  }
  plan.index = std::move(index);
  return plan;
}

}  // namespace restride::files::safetensors
