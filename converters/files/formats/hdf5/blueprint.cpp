#include "files/formats/hdf5/blueprint.hpp"

#include <algorithm>

#include "files/formats/hdf5/attributes.hpp"
#include "files/formats/hdf5/dataset.hpp"
#include "files/formats/hdf5/element_types.hpp"
#include "files/formats/hdf5/filters.hpp"
#include "files/formats/hdf5/new_objects.hpp"
#include "files/formats/hdf5/plugins.hpp"
#include "files/formats/hdf5/raw_chunks.hpp"
#include "files/formats/hdf5/sparse.hpp"
#include "files/model/array_info.hpp"
#include "files/plan/chunking.hpp"
#include "files/plan/recast.hpp"
#include "restride/tensor_view.hpp"

namespace restride::files::hdf5 {
namespace {

/// `chunk`, within what the dataset can ever hold and what HDF5 takes.
Extents within(Extents chunk, const Dims& largest, std::int64_t element_size) {
  for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
    chunk[axis] = static_cast<std::int64_t>(std::max<hsize_t>(std::min<hsize_t>(chunk[axis], largest[axis]), 1));
  }
  if (checked_bytes(element_size, chunk) > INT32_MAX) {
    throw Error(ErrorCode::unsupported,
                "chunks of " + shape_text(chunk) + " have over 2 GiB; choose smaller " + option("chunks"));
  }
  return chunk;
}

void set_chunk(hid_t creation, const Extents& chunk) {
  check(H5Pset_chunk(creation, static_cast<int>(chunk.size()), Dims(chunk.begin(), chunk.end()).data()));
}

Extents new_chunk(const Extents& old, const ArrayPlan& plan, const Dims& largest) {
  Extents chunk = plan.output.stored_shape();
  for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
    if (plan.permutation) {
      const int source = (*plan.permutation)[axis];
      // A chunk that spanned an axis spans its padding too.
      const bool spans = source < 0 || old[source] >= plan.input.shape[source];
      chunk[axis] = std::max(source < 0 ? 1 : old[source], spans ? chunk[axis] : 1);
    }
    chunk[axis] = static_cast<std::int64_t>(std::max<hsize_t>(std::min<hsize_t>(chunk[axis], largest[axis]), 1));
  }
  if (!plan.permutation) {
    shrink_chunk(chunk, 1, checked_bytes(1, old));
  }
  return chunk;
}

/// Gives the fill value the treatment of the elements. Returns false if it has to become zero instead.
bool convert_fill_value(hid_t dataset, const ArrayPlan& plan, const Blueprint& blueprint) {
  std::vector<std::byte> fill(H5Tget_size(blueprint.type));
  const Recast* recast = plan.recast.get();
  if (recast != nullptr && recast->packing) {
    std::ranges::copy(plan.output.chunking->fill, fill.begin());
    check(H5Pset_fill_value(blueprint.creation, blueprint.type, fill.data()));
    return true;
  }
  const bool converts = recast != nullptr && recast->values && !recast->channels;
  if (converts) {
    std::vector<std::byte> old(static_cast<std::size_t>(plan.input.element.size));
    check(H5Pget_fill_value(blueprint.creation, memory_type(Id(H5Dget_type(dataset))), old.data()));
    match_byte_order(plan.input.element, recast->element, old);
    TensorView(old.data(), DType(plan.input.element.name), Layout())
        .copy_to(TensorView(fill.data(), DType(recast->element.name), Layout()), {}, *recast->values);
  }
  check(H5Pset_fill_value(blueprint.creation, blueprint.type, fill.data()));
  return converts;
}

}  // namespace

bool keeps_type(const ArrayPlan& plan) {
  return plan.input.element.name == plan.output.element.name &&
         plan.input.element.numpy_descr == plan.output.element.numpy_descr && !(plan.recast && plan.recast->values);
}

Id timeless(hid_t list_class) {
  Id list(H5Pcreate(list_class));
  check(H5Pset_obj_track_times(list, false));
  return list;
}

Blueprint new_blueprint(const ArrayInfo& array, bool is_netcdf) {
  const Extents shape = array.stored_shape();
  if (shape.size() > H5S_MAX_RANK) {
    throw Error(ErrorCode::unsupported, "it has " + std::to_string(shape.size()) + " axes, and HDF5 holds at most " +
                                            std::to_string(H5S_MAX_RANK) + "; write .npy or .npz instead");
  }
  const bool has_strings = stores_strings(array.element, is_netcdf);
  const Dims dims(shape.begin(), shape.end());
  Blueprint result{
      has_strings
          ? string_type()
          : type_from(is_netcdf && array.element.name == "bool" ? element_of(dtype_of<std::int8_t>()) : array.element),
      simple_space(dims), timeless(H5P_DATASET_CREATE)};
  if (!array.chunking || array.chunking->chunk.empty()) {
    return result;
  }
  const Chunking& chunking = *array.chunking;
  Dims largest = dims;
  for (std::size_t axis = 0; axis < chunking.grows.size(); ++axis) {
    largest[axis] = chunking.grows[axis] || dims[axis] == 0 ? H5S_UNLIMITED : dims[axis];
  }
  if (std::ranges::count(largest, 0) > 0) {
    return result;  // No chunk fits an axis that stays empty.
  }
  result.space = Id(H5Screate_simple(static_cast<int>(dims.size()), dims.data(), largest.data()));
  const Extents chunk = within(chunking.chunk, largest, array.element.size);
  set_chunk(result.creation, chunk);
  if (!has_strings) {
    set_filters(result.creation, chunking, array.element.size, chunk);
  }
  if (std::vector<std::byte> fill = chunking.fill; !fill.empty() && !has_strings) {
    match_byte_order(little_endian(array.element), array.element, fill);
    check(H5Pset_fill_value(result.creation, result.type, fill.data()));
  }
  return result;
}

int new_axis(const ArrayPlan& plan, std::int64_t axis) {
  if (!plan.permutation) {
    return plan.converted ? -1 : static_cast<int>(axis);
  }
  const auto found = std::ranges::find(*plan.permutation, axis);
  return found == plan.permutation->end() ? -1 : static_cast<int>(found - plan.permutation->begin());
}

Blueprint rearranged_blueprint(hid_t dataset, const ArrayPlan& plan, std::int64_t memory) {
  Blueprint result{keeps_type(plan) ? Id(H5Dget_type(dataset)) : type_from(plan.output.element), Id(),
                   Id(H5Dget_create_plist(dataset)), is_sparse(dataset)};
  const auto warn = [&](const std::string& text) {
    result.warnings.push_back(in_quotes(plan.input.name) + " " + text);
  };
  const hid_t creation = result.creation;
  check(H5Pset_obj_track_times(creation, false));

  const Extents shape = plan.output.stored_shape();
  const Dims dims(shape.begin(), shape.end());
  Dims largest = dims;
  Dims old_largest(plan.input.shape.size());
  check(H5Sget_simple_extent_dims(Id(H5Dget_space(dataset)), nullptr, old_largest.data()));
  bool loses_axis = false;
  for (std::size_t axis = 0; axis < old_largest.size(); ++axis) {
    if (const int target = new_axis(plan, static_cast<std::int64_t>(axis)); target >= 0) {
      largest[target] = std::max(dims[target], old_largest[axis]);
      continue;
    }
    loses_axis = true;
    if (std::cmp_not_equal(old_largest[axis], plan.input.shape[axis])) {
      warn("can no longer grow along its axis " + std::to_string(axis));
    }
  }
  if (loses_axis && (has_attribute(dataset, "DIMENSION_LABELS") || has_attribute(dataset, "DIMENSION_LIST"))) {
    warn(
        "loses the dimension labels and scales of the axes that are dropped, or of all if any is split, merged or "
        "flipped");
  }
  result.space = dims.empty() ? simple_space({})
                              : Id(H5Screate_simple(static_cast<int>(dims.size()), dims.data(), largest.data()));

  if (!keeps_type(plan)) {
    H5D_fill_value_t defined{};
    check(H5Pfill_value_defined(creation, &defined));
    H5D_fill_time_t time{};
    check(H5Pget_fill_time(creation, &time));
    // Zero, which is read where there is no fill value, stays zero only under a cast.
    result.keeps_fill =
        plan.recast && plan.recast->values &&
        (!plan.recast->values->normalizes() || (defined == H5D_FILL_VALUE_USER_DEFINED && time != H5D_FILL_TIME_NEVER));
    const bool is_packing = plan.recast && plan.recast->packing;
    result.keeps_fill = is_packing ? plan.keeps_fill : result.keeps_fill;
    if ((defined == H5D_FILL_VALUE_USER_DEFINED || (is_packing && plan.keeps_fill)) &&
        !convert_fill_value(dataset, plan, result)) {
      warn(std::string(plan.recast && plan.recast->channels ? "is normalised by channel" : "changes its type") +
           ", so its fill value becomes zero");
    }
  }

  const bool has_codecs = codecs_of(dataset).has_value();
  for (const Filter& filter : plan.recompressed ? std::vector<Filter>() : filters_of(creation)) {
    if ((!filter.repeatable && !has_codecs) || dims.empty() ||
        (filter.id == H5Z_FILTER_SCALEOFFSET && !keeps_type(plan))) {
      check(H5Premove_filter(creation, filter.id));
      warn("is stored without " + filter.name + ", which cannot be applied again exactly");
    }
  }
  reset_parameters(creation);
  make_filters_optional(creation);

  const Extents old_chunk = chunk_of(creation);
  if (const auto& chunking = plan.output.chunking;
      plan.rechunked && chunking && !chunking->chunk.empty() && std::ranges::count(largest, 0) == 0) {
    const Extents chunk = within(chunking->chunk, largest, plan.output.element.size);
    set_chunk(creation, chunk);
    if (plan.recompressed) {
      set_filters(creation, *chunking, plan.output.element.size, chunk);
    }
    if (old_chunk.empty()) {
      check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_INCR));
    }
    return result;
  }
  if (old_chunk.empty() || dims.empty()) {
    if (!old_chunk.empty() || plan.output.bytes() > plan.input.bytes()) {
      check(H5Pset_layout(creation, H5D_CONTIGUOUS));  // A compact dataset has no room to grow.
    }
    return result;
  }
  const Extents wanted = plan.converted ? new_chunk(old_chunk, plan, largest) : old_chunk;
  Extents chunk = wanted;
  shrink_chunk(chunk, plan.output.element.size, std::max(chunk_limit(memory), has_codecs ? memory : 0));
  if (chunk != wanted) {
    warn("gets chunks of " + shape_text(chunk) + " instead of " + shape_text(wanted) + ", which need a larger " +
         option("memory"));
  }
  set_chunk(creation, chunk);
  return result;
}

}  // namespace restride::files::hdf5
