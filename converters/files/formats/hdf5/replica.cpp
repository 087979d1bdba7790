// The objects and their links. Their attributes and elements are in replica_contents.cpp.
#include "files/formats/hdf5/replica.hpp"

#include <algorithm>

#include "files/formats/hdf5/attributes.hpp"
#include "files/formats/hdf5/dataset.hpp"
#include "files/formats/hdf5/element_types.hpp"
#include "files/formats/hdf5/filters.hpp"
#include "files/formats/hdf5/plugins.hpp"

namespace restride::files::hdf5 {
namespace {

void copy_attribute_order(hid_t from, hid_t to) {
  unsigned flags = 0;
  check(H5Pget_attr_creation_order(from, &flags));
  check(H5Pset_attr_creation_order(to, flags));
}

/// Whether a new dataset with the same settings might read the stored chunks differently: a plug-in may revise its
/// parameters, and the choice to leave edge chunks unfiltered is not inherited.
bool has_foreign_chunks(hid_t creation) {
  const std::vector<Filter> filters = filters_of(creation);
  unsigned options = 0;
  return !filters.empty() && (H5Pget_chunk_opts(creation, &options) < 0 || options != 0 ||
                              std::ranges::any_of(filters, [](const Filter& filter) {
                                return !filter.repeatable || filter.id > H5Z_FILTER_FLETCHER32;
                              }));
}

/// Such a filter may take its stored parameters for a user's, and make others of them.
bool has_lossy_plugin(hid_t creation) {
  return std::ranges::any_of(filters_of(creation), [](const Filter& filter) {
    return filter.id >= H5Z_FILTER_RESERVED && filter.readable && !filter.repeatable;
  });
}

/// Whether the elements or the attributes of `dataset` can lead to other objects.
bool refers_to_others(hid_t dataset) {
  return has_references(Id(H5Dget_type(dataset))) ||
         std::ranges::any_of(attribute_names(dataset), [&](const std::string& name) {
           return has_references(Id(H5Aget_type(Id(H5Aopen(dataset, name.c_str(), H5P_DEFAULT)))));
         });
}

}  // namespace

bool is_rebuilt(const ArrayPlan& plan, const Stored& stored, std::int64_t memory) {
  // A raw copy holds each chunk whole.
  return plan.converted || (plan.input.immovable.empty() && !stored.filtered && !stored.chunk.empty() &&
                            checked_bytes(plan.input.element.size, stored.chunk) > chunk_limit(memory));
}

void copy_order_tracking(hid_t group, hid_t creation) {
  // The old list itself will not do: it also holds addresses in the old file.
  const Id old(H5Gget_create_plist(group));
  unsigned flags = 0;
  check(H5Pget_link_creation_order(old, &flags));
  check(H5Pset_link_creation_order(creation, flags));
  copy_attribute_order(old, creation);
}

Replica::Replica(Hdf5Reader& source, hid_t file, Storage& storage, const WriteRequest& request)
    : source_(&source), file_(file), storage_(&storage), memory_(request.memory), stop_(request.stop) {
  for (const ArrayPlan& plan : request.arrays) {
    plans_.emplace(source.found().stored[plan.source].address, &plan);
  }
}

std::unordered_map<std::size_t, Target> Replica::build() {
  adopt({address_of(source_->id()), "/"}, Id(H5Gopen2(file_, "/", H5P_DEFAULT)));
  // Links come first, so that a reference to an object without a twin is one to an object without a name.
  while (!empty_groups_.empty() || !unfilled_.empty()) {
    const bool links = !empty_groups_.empty();
    std::deque<Task>& queue = links ? empty_groups_ : unfilled_;
    const Task task = std::move(queue.front());
    queue.pop_front();
    if (links) {
      copy_links(task);
    } else {
      naming(task.path, [&] { copy_contents(task); });
    }
    check_going();
  }
  return std::move(targets_);
}

void Replica::check_going() const {
  storage_->throw_failure();
  check_not_stopped(stop_);
}

void Replica::copy_links(const Task& task) {
  const Id group = open_object(file_, twins_.at(task.source));
  const Id link_creation(H5Pcreate(H5P_LINK_CREATE));
  for (const Link& link : links_of(open_object(source_->id(), task.source))) {
    const std::string path = member_path(task.path, link.name);
    const char* name = link.name.c_str();
    naming(path, [&] {
      check(H5Pset_char_encoding(link_creation, link.encoding));
      if (link.type == H5L_TYPE_SOFT) {
        check(H5Lcreate_soft(link.value.c_str(), group, name, link_creation, H5P_DEFAULT));
      } else if (link.type != H5L_TYPE_HARD) {
        check(H5Lcreate_ud(group, name, link.type, link.value.data(), link.value.size(), link_creation, H5P_DEFAULT));
      } else if (const auto type = named_types_.find(link.target); type != named_types_.end()) {
        check(H5Olink(type->second, group, name, link_creation, H5P_DEFAULT));
      } else if (const auto twin = twins_.find(link.target); twin != twins_.end()) {
        check(H5Olink(open_object(file_, twin->second), group, name, link_creation, H5P_DEFAULT));
      } else {
        create(link.target, path, {group, link.name, link_creation});
      }
    });
    check_going();
  }
}

void Replica::create(Address source, const std::string& path, const Place& place) {
  const Id object = open_object(source_->id(), source);
  Task task{source, path};
  Id twin;
  if (H5Iget_type(object) == H5I_DATASET) {
    twin = create_dataset(object, task, place);
  } else if (H5Iget_type(object) == H5I_GROUP) {
    const Id creation = timeless(H5P_GROUP_CREATE);
    copy_order_tracking(object, creation);
    twin = Id(H5Gcreate_anon(file_, creation, H5P_DEFAULT));
  } else {
    twin = output_type(object);
  }
  if (!twin.is_open()) {
    twins_.emplace(source, address_of(place.group, place.name));
    unfilled_.push_back(std::move(task));
    return;
  }
  check(place.name.empty() ? H5Oincr_refcount(twin)
                           : H5Olink(twin, place.group, place.name.c_str(), place.link_creation, H5P_DEFAULT));
  if (H5Iget_type(object) == H5I_DATASET && !refers_to_others(object)) {
    // It need not wait for the other objects, which saves opening both sides again.
    twins_.emplace(source, address_of(twin));
    copy_contents(object, twin, task);
    twin.close();
    return;
  }
  adopt(std::move(task), twin);
}

/// Returns a dataset that is not linked yet, or none if a raw copy is in its place already.
Id Replica::create_dataset(hid_t dataset, Task& task, const Place& place) {
  const auto found = plans_.find(task.source);
  if (const ArrayPlan* plan = found == plans_.end() ? nullptr : found->second;
      plan != nullptr && is_rebuilt(*plan, source_->found().stored[plan->source], memory_)) {
    const Blueprint blueprint = rearranged_blueprint(dataset, *plan, memory_);
    const OwnParameters parameters(blueprint.creation);
    Id twin(H5Dcreate_anon(file_, output_type(blueprint.type), blueprint.space, blueprint.creation, H5P_DEFAULT));
    // Where nothing was ever written, the fill value says it all.
    if (H5Dget_storage_size(dataset) > 0 || plan->recast || !keeps_type(*plan) ||
        plan->input.bytes() != plan->output.bytes()) {
      Target& target = targets_[plan->source];
      target = {address_of(twin), chunk_of(blueprint.creation), blueprint.sparse, blueprint.keeps_fill};
      if (target.chunk.empty() && !target.sparse) {
        target.offset = allocate_if_small(twin, blueprint.type, plan->output.bytes());
      }
    }
    return twin;
  }

  const Id type(H5Dget_type(dataset));
  const Id creation(H5Dget_create_plist(dataset));
  const bool is_named = check(H5Tcommitted(type)) > 0;
  const bool is_plain = !has_references(type) && !has_variable_length(type);
  const bool is_elsewhere = H5Pget_layout(creation) == H5D_VIRTUAL || check(H5Pget_external_count(creation)) > 0;
  if (!place.name.empty() &&
      (is_elsewhere || (is_plain && (is_named ? has_lossy_plugin(creation) : has_foreign_chunks(creation))))) {
    const Id options(H5Pcreate(H5P_OBJECT_COPY));
    check(H5Pset_copy_object(options, H5O_COPY_WITHOUT_ATTR_FLAG));
    check(H5Ocopy(dataset, ".", place.group, place.name.c_str(), options, place.link_creation));
    return {};
  }
  // H5Ocopy is the last resort: it clears references, duplicates named types, and cannot be stopped half-way.
  if (const std::string filter = unreadable_filter(creation); !is_plain && !filter.empty()) {
    throw Error(ErrorCode::unsupported, "its elements point into the file, so copying them needs " + filter);
  }
  check(H5Pset_obj_track_times(creation, false));
  reset_parameters(creation);
  if (const Extents chunk = chunk_of(creation); !chunk.empty()) {
    // Forgets the old file's kind of chunk index.
    check(H5Pset_chunk(creation, static_cast<int>(chunk.size()), Dims(chunk.begin(), chunk.end()).data()));
  }
  // MATLAB fills its cell arrays with a reference to an empty array.
  H5D_fill_value_t fill_kind{};
  check(H5Pfill_value_defined(creation, &fill_kind));
  if (fill_kind == H5D_FILL_VALUE_USER_DEFINED && H5Tequal(type, H5T_STD_REF_OBJ) > 0) {
    Address fill = 0;
    check(H5Pget_fill_value(creation, H5T_STD_REF_OBJ, &fill));
    // Until it has a twin, a fill value that leads back here finds a null reference instead of recursing.
    twins_.emplace(task.source, 0);
    redirect(H5R_OBJECT, std::as_writable_bytes(std::span(&fill, 1)), task.path);
    twins_.erase(task.source);
    check(H5Pset_fill_value(creation, H5T_STD_REF_OBJ, &fill));
  }
  task.copies_elements = !is_elsewhere && H5Dget_storage_size(dataset) > 0;
  const OwnParameters parameters(creation);
  return Id(H5Dcreate_anon(file_, output_type(type), Id(H5Dget_space(dataset)), creation, H5P_DEFAULT));
}

Id Replica::output_type(hid_t type) {
  if (check(H5Tcommitted(type)) == 0) {
    return share(type);
  }
  const Address source = address_of(type);
  if (!named_types_.contains(source)) {
    Id twin(H5Tcopy(type));
    const Id creation = timeless(H5P_DATATYPE_CREATE);
    copy_attribute_order(Id(H5Tget_create_plist(type)), creation);
    check(H5Tcommit_anon(file_, twin, creation, H5P_DEFAULT));
    adopt({source, "(a named type)"}, twin);
    named_types_.emplace(source, std::move(twin));
  }
  return share(named_types_.at(source));
}

void Replica::adopt(Task task, hid_t object) {
  if (twins_.emplace(task.source, address_of(object)).second) {
    if (H5Iget_type(object) == H5I_GROUP) {
      empty_groups_.push_back(task);
    }
    unfilled_.push_back(std::move(task));
  }
}

}  // namespace restride::files::hdf5
