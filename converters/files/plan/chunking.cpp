#include "files/plan/chunking.hpp"

#include <algorithm>
#include <charconv>

#include "files/plan/dimensions.hpp"
#include "files/plan/packing.hpp"
#include "files/plan/recast.hpp"

namespace restride::files {
namespace {

using Kind = Codec::Kind;

/// The size of a chunk that nobody chose, and the most that one grows to along axes that nobody named.
constexpr std::int64_t usual_chunk_bytes = std::int64_t{4} << 20;
constexpr std::int64_t grown_chunk_bytes = std::int64_t{16} << 20;
/// The index of a shard is held whole.
constexpr std::int64_t most_chunks_in_shard = std::int64_t{1} << 22;

std::optional<Codec> parse_compression(const std::string& text) {
  if (text == "none") {
    return std::nullopt;
  }
  const std::string name = text.substr(0, text.find(':'));
  for (const Kind kind : {Kind::gzip, Kind::zlib, Kind::zstd, Kind::blosc}) {
    Codec codec = Codec::usual(kind);
    if (codec.name() != name) {
      continue;
    }
    const char* end = text.data() + text.size();
    const auto read = std::from_chars(text.data() + std::min(name.size() + 1, text.size()), end, codec.level);
    if (name != text && (read.ec != std::errc{} || read.ptr != end || codec.level < (kind == Kind::zstd ? -99 : 0) ||
                         codec.level > codec.highest_level())) {
      throw Error(ErrorCode::invalid_argument, option("compress", printable(text)) + ": the levels of " + name +
                                                   " are whole numbers up to " + std::to_string(codec.highest_level()));
    }
    return codec;
  }
  throw Error(ErrorCode::invalid_argument,
              option("compress", printable(text)) +
                  ": choose none, gzip, zstd or blosc, with a level if you like, as in zstd:3");
}

bool lists(std::string_view names, const Codec& codec) {
  return names.find(codec.kind == Kind::zlib ? "gzip" : codec.name()) != std::string_view::npos;
}

/// The input's extents on the output's axes. One that spanned its axis spans any padding too.
Extents followed(const Extents& old, const ArrayPlan& plan) {
  Extents result = plan.output.shape;
  for (std::size_t axis = 0; axis < result.size(); ++axis) {
    const int from = plan.origins ? (*plan.origins)[axis].axis : -1;
    const bool spans = from < 0 || old[from] >= plan.input.shape[from];
    result[axis] = std::max<std::int64_t>(spans ? std::max(result[axis], from < 0 ? 1 : old[from]) : old[from], 1);
  }
  if (!plan.origins) {
    shrink_chunk(result, 1, checked_bytes(1, old));
  }
  return result;
}

Extents choose_chunk(const ArrayPlan& plan, const Chunking& old, const Extents& wanted, const Extents& shard) {
  const ArrayInfo& array = plan.output;
  Extents chunk = old.chunk.empty() ? array.shape : followed(old.chunk, plan);
  const std::int64_t limit =
      old.chunk.empty() ? usual_chunk_bytes : std::max(grown_chunk_bytes, checked_bytes(array.element.size, chunk));
  for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
    const std::int64_t most = std::max<std::int64_t>(array.shape[axis], 1);
    if (!wanted.empty() && wanted[axis] != 0) {
      chunk[axis] = std::min(wanted[axis], most);
    } else {
      chunk[axis] =
          std::clamp<std::int64_t>(chunk[axis], 1, shard.empty() || shard[axis] == 0 ? INT64_MAX : shard[axis]);
    }
  }
  Extents fixed = wanted;
  if (array.column_major) {
    std::ranges::reverse(chunk);
    std::ranges::reverse(fixed);
  }
  shrink_chunk(chunk, array.element.size, limit, fixed);
  if (array.column_major) {
    std::ranges::reverse(chunk);
  }
  return chunk;
}

/// Whole chunks. An extent that the user stated is never changed, unless it spans its axis.
Extents choose_shard(const ArrayPlan& plan, const Chunking& old, const Extents& wanted, const Extents& chunk) {
  Extents shard = old.shard.empty() ? chunk : followed(old.shard, plan);
  Extents counts;
  for (std::size_t axis = 0; axis < shard.size(); ++axis) {
    const std::int64_t extent = std::max<std::int64_t>(plan.output.shape[axis], 1);
    if (!wanted.empty() && wanted[axis] != 0) {
      shard[axis] = std::min(wanted[axis], extent);
      if (shard[axis] < extent && shard[axis] % chunk[axis] != 0) {
        throw Error(ErrorCode::invalid_argument, "a shard of " + std::to_string(shard[axis]) +
                                                     " is no whole number of the chunks " + shape_text(chunk) +
                                                     " along axis " + std::to_string(axis) + "; change " +
                                                     option("shards") + " or " + option("chunks"));
      }
    }
    counts.push_back((shard[axis] - 1) / chunk[axis] + 1);
    shard[axis] = checked_bytes(counts.back(), std::span(&chunk[axis], 1));
  }
  if (checked_bytes(1, counts) > most_chunks_in_shard) {
    throw Error(ErrorCode::unsupported, "a shard of " + shape_text(shard) + " has over " +
                                            std::to_string(most_chunks_in_shard) + " chunks; choose smaller " +
                                            option("shards"));
  }
  return shard;
}

}  // namespace

void shrink_chunk(Extents& chunk, std::int64_t element_size, std::int64_t bytes, const Extents& fixed) {
  for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
    while ((fixed.empty() || fixed[axis] == 0) && chunk[axis] > 1 && checked_bytes(element_size, chunk) > bytes) {
      chunk[axis] = (chunk[axis] + 1) / 2;
    }
  }
}

ChunkRequest::ChunkRequest(AxisExtents chunks, AxisExtents shards, const std::optional<std::string>& compress)
    : chunks_{"chunks", std::move(chunks)},
      shards_{"shards", std::move(shards)},
      states_compression_(compress.has_value()),
      compressor_(compress ? parse_compression(*compress) : std::nullopt) {
  for (Wish* wish : {&chunks_, &shards_}) {
    wish->used.resize(wish->extents.size());
    for (const auto& [name, extent] : wish->extents) {
      if ((extent < 1 && extent != -1) || name.empty() != wish->extents.front().first.empty() ||
          (!name.empty() && std::ranges::count(wish->extents, name, &AxisExtents::value_type::first) > 1)) {
        throw Error(ErrorCode::invalid_argument,
                    option(wish->option) +
                        ": give each dimension once, with an extent from 1 up or -1 for all of it; " +
                        "or an extent for each axis, with no names");
      }
    }
  }
}

Extents ChunkRequest::Wish::for_array(const ArrayInfo& array, const std::string& letters) {
  Extents result(array.shape.size());
  for (std::size_t i = 0; i < extents.size(); ++i) {
    const auto& [name, extent] = extents[i];
    for (std::size_t axis = 0; axis < result.size(); ++axis) {
      if (name.empty() ? extents.size() == result.size() && axis == i
                       : has_name(array, axis, name) || (letters.size() == result.size() && name.size() == 1 &&
                                                         detail::capital(name.front()) == letters[axis])) {
        result[axis] = extent < 0 ? INT64_MAX : extent;
        used[i] = true;
      }
    }
  }
  return std::ranges::count(result, 0) == std::ssize(result) ? Extents() : result;
}

void ChunkRequest::check_format(const FileFormat& format) const {
  const ChunkSupport support = format.chunks == nullptr ? ChunkSupport() : *format.chunks;
  const auto refuse = [&](const std::string& words, const char* way_out) {
    throw Error(ErrorCode::invalid_argument,
                words + " is not for the format " + std::string(format.name) + "; leave it out, or write " + way_out);
  };
  if (!chunks_.extents.empty() && support.cut == ChunkSupport::Cut::never) {
    refuse(option("chunks"), ".zarr, .nc or .h5");
  }
  if (!shards_.extents.empty() && support.cut != ChunkSupport::Cut::always) {
    refuse(option("shards"), ".zarr");
  }
  if (compressor_ && !lists(support.compressors, *compressor_)) {
    refuse(option("compress", compressor_->name()), ".zarr, .nc or .h5");
  }
  if (const char* package = compressor_ ? compressor_->missing() : nullptr) {
    throw Error(ErrorCode::unsupported, "this restride was built without " + compressor_->name() + "; install " +
                                            package + ", and build it again");
  }
}

void ChunkRequest::plan(ArrayPlan& plan, const std::string& letters, const FileFormat& format, bool selected,
                        bool named, std::int64_t largest) {
  using Cut = ChunkSupport::Cut;
  ArrayInfo& array = plan.output;
  array.chunking = nullptr;
  if (format.chunks == nullptr || !array.immovable.empty()) {
    return;
  }
  const ChunkSupport& support = *format.chunks;
  const Chunking old = plan.input.chunking ? *plan.input.chunking : Chunking();
  // Readers load an index or its bounds whole, so small chunks would only slow them.
  const bool is_index = (array.role == Role::coordinate && array.shape.size() == 1) || array.role == Role::bounds;
  Extents wanted = selected ? chunks_.for_array(array, letters) : Extents();
  Extents wanted_shard = selected ? shards_.for_array(array, letters) : Extents();
  if (is_index && !named) {
    wanted = wanted_shard = {};
  }

  Chunking result{.compressor = old.compressor, .shuffles = old.shuffles, .has_checksum = old.has_checksum};
  const bool recompresses = selected && states_compression_;
  if (recompresses) {
    result.compressor = compressor_;
    result.shuffles = compressor_.has_value();
  } else if (result.compressor && !lists(support.inherited, *result.compressor)) {
    result.compressor = Codec::usual(Kind::gzip);
    result.shuffles = true;
  }
  for (std::size_t axis = 0; !old.grows.empty() && plan.origins && axis < plan.origins->size(); ++axis) {
    result.grows.push_back((*plan.origins)[axis].axis >= 0 && old.grows[(*plan.origins)[axis].axis]);
  }
  plan.rechunked = !wanted.empty() || !wanted_shard.empty() || (recompresses && !array.shape.empty());
  plan.converted = plan.converted || plan.rechunked;
  plan.recompressed = recompresses;

  if (support.cut == Cut::tiles) {
    for (std::size_t axis = 0; axis < wanted.size(); ++axis) {
      result.chunk.push_back(wanted[axis] == INT64_MAX ? array.shape[axis] : std::max<std::int64_t>(wanted[axis], 1));
    }
  } else if (support.cut == Cut::always ||
             (support.cut == Cut::if_needed && (!wanted.empty() || !old.chunk.empty() || result.compressor ||
                                                std::ranges::count(result.grows, true) > 0))) {
    result.chunk = choose_chunk(plan, old, wanted, wanted_shard);
    if (support.cut == Cut::always && (!wanted_shard.empty() || !old.shard.empty())) {
      result.shard = choose_shard(plan, old, wanted_shard, result.chunk);
    }
  }
  if (const std::int64_t bytes = checked_bytes(array.element.size, result.chunk); !wanted.empty() && bytes > largest) {
    throw Error(ErrorCode::out_of_memory, "chunks of " + shape_text(result.chunk) + " have " + std::to_string(bytes) +
                                              " bytes, and each is held whole; choose smaller " + option("chunks") +
                                              ", or a larger " + option("memory"));
  }
  if (!result.chunk.empty() || result.compressor || support.cut == Cut::always || !old.fill.empty()) {
    array.chunking = std::make_shared<const Chunking>(std::move(result));
  }
}

void keep_codecs(ArrayPlan& plan) {
  const auto& old = plan.input.chunking;
  if (!plan.recompressed && plan.output.chunking && old && old->repeated_codecs) {
    Chunking result = *plan.output.chunking;
    result.codecs = plan.converted ? *old->repeated_codecs : old->codecs;
    result.compressor = result.codecs.empty() ? std::nullopt : result.compressor;
    plan.output.chunking = std::make_shared<const Chunking>(std::move(result));
  }
}

void ChunkRequest::check_all_used(const Contents& contents) const {
  for (const Wish* wish : {&chunks_, &shards_}) {
    if (const auto unused = std::ranges::find(wish->used, false); unused != wish->used.end()) {
      const std::string& name = wish->extents[unused - wish->used.begin()].first;
      throw Error(ErrorCode::mismatch, option(wish->option) + " matches nothing: no array to convert has " +
                                           (name.empty() ? std::to_string(wish->used.size()) + " axes"
                                                         : "a dimension or an axis " + in_quotes(name) + "; " +
                                                               dimension_listing(contents)));
    }
  }
}

void plan_fill(ArrayPlan& plan, const Attributes& attributes, bool fills_with_mark) {
  if (!plan.output.chunking) {
    return;
  }
  std::vector<std::byte> fill = plan.input.chunking ? plan.input.chunking->fill : std::vector<std::byte>();
  const Recast* recast = plan.recast.get();
  const bool is_packing = recast != nullptr && recast->packing;
  if (recast != nullptr && recast->channels) {
    fill.clear();
  } else if (is_packing && !fill.empty()) {
    // The scale is not known yet, so only a missing value has a known result.
    Packing packing = *recast->packing;
    double value = 0;
    repack(TensorView(fill.data(), packing.stored, Layout()), wrap(&value, Layout()), packing);
    fill = std::isnan(value) ? elements_of(number_attribute("", {packing.mark}), *recast->values->dtype)
                             : std::vector<std::byte>();
  } else if (recast != nullptr && recast->values) {
    fill = cast_elements(fill, DType(plan.input.element.name), *recast->values);
  }
  const std::vector<std::byte> mark = missing_mark(attributes, plan.output.element);
  const bool takes_mark = !mark.empty() && (fills_with_mark || is_packing || fill.empty());
  Chunking chunking = *plan.output.chunking;
  chunking.fill = takes_mark ? mark : fill;
  plan.keeps_fill = !fill.empty() && chunking.fill == fill;
  plan.output.chunking = std::make_shared<const Chunking>(std::move(chunking));
}

}  // namespace restride::files
