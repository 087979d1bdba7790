#include "files/formats/hdf5/new_objects.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "files/formats/hdf5/attributes.hpp"
#include "files/formats/hdf5/checks.hpp"
#include "files/formats/hdf5/element_types.hpp"
#include "files/formats/hdf5/hdf5_format.hpp"
#include "files/formats/hdf5/netcdf.hpp"
#include "files/formats/hdf5/plugins.hpp"
#include "files/io/system.hpp"
#include "files/model/layout_record.hpp"
#include "files/plan/dimensions.hpp"

namespace restride::files::hdf5 {
namespace {

/// One entry of a scale's `REFERENCE_LIST`.
struct User {
  Address dataset = 0;
  std::int64_t axis = 0;
};

/// netCDF-4 makes each a dimension scale: its coordinate variable, or else a dataset that is never written.
struct Dimension {
  std::int32_t number = 0;
  std::int64_t length = 0;
  bool grows = true;
  bool has_variable = false;
  Address scale = 0;
  std::vector<User> users{};
};

class Builder {
 public:
  Builder(hid_t file, const WriteRequest& request)
      : file_(file),
        request_(&request),
        is_netcdf_(writes_netcdf(request)),
        link_creation_(H5Pcreate(H5P_LINK_CREATE)) {
    check(H5Pset_char_encoding(link_creation_, H5T_CSET_UTF8));
  }

  std::unordered_map<std::size_t, Target> run(const Storage& storage) {
    write_attributes(file_, request_->source->attributes(std::nullopt));
    const std::vector<std::string>& groups = request_->groups;
    known_groups_.insert(groups.begin(), groups.end());
    for (const std::string& group : groups) {
      create_groups(group + "/");
    }
    if (is_netcdf_) {
      write_characters(file_, "_NCProperties", std::string("version=2,hdf5=") + H5_PACKAGE_VERSION);
      find_dimensions();
    }
    for (std::size_t i = 0; i < request_->arrays.size(); ++i) {
      naming(request_->arrays[i].output.name, [&] { create_dataset(i); });
      storage.throw_failure();
    }
    for (std::size_t i = 0; i < names_.size(); ++i) {
      attach_scales(i);
    }
    for (const auto& [path, dimension] : dimensions_) {
      list_users(dimension);
    }
    return std::move(targets_);
  }

 private:
  void write_attributes(hid_t object, const Attributes& attributes) const {
    for (const Attribute& attribute : attributes) {
      if (is_ordinary(attribute)) {
        naming('@' + attribute.name, [&] { write_attribute(object, attribute, is_netcdf_); });
      }
    }
  }

  void create_groups(const std::string& path) {
    for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
      if (const auto [name, is_new] = groups_.insert(path.substr(0, slash)); is_new) {
        const Id creation = timeless(H5P_GROUP_CREATE);
        track_order(creation, true, is_netcdf_);
        Id group(H5Gcreate2(file_, name->c_str(), link_creation_, creation, H5P_DEFAULT));
        write_attributes(group,
                         known_groups_.contains(*name) ? request_->source->group_attributes(*name) : Attributes());
        group.close();
      }
    }
  }

  [[nodiscard]] bool is_coordinate(std::size_t array) const {
    return !names_[array].empty() && names_[array].front() == path_for(request_->arrays[array].output.name);
  }

  void find_dimensions() {
    std::vector<std::string> warnings;
    names_ = settled_dimensions(request_->arrays, warnings);
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const ArrayInfo& array = request_->arrays[i].output;
      for (std::size_t axis = 0; axis < names_[i].size(); ++axis) {
        const Dimension first{static_cast<std::int32_t>(dimensions_.size()), array.shape[axis]};
        Dimension& dimension = dimensions_.try_emplace(names_[i][axis], first).first->second;
        dimension.grows =
            dimension.grows && array.chunking && !array.chunking->grows.empty() && array.chunking->grows[axis];
        dimension.has_variable = dimension.has_variable || (axis == 0 && is_coordinate(i));
      }
    }
    for (auto& [path, dimension] : dimensions_) {
      if (!dimension.has_variable) {
        const Chunking chunking{.chunk = Extents(dimension.grows ? 1 : 0, 1), .grows = {dimension.grows}};
        const Blueprint blueprint = new_blueprint({.name = path,
                                                   .element = element_of(dtype_of<float>()),
                                                   .shape = {dimension.length},
                                                   .chunking = std::make_shared<const Chunking>(chunking)},
                                                  true);
        const std::string length = std::to_string(dimension.length);
        make_scale(create(path, blueprint), dimension,
                   std::string(bare_dimension) + "." + std::string(10 - std::min<std::size_t>(length.size(), 10), ' ') +
                       length);
      }
    }
  }

  Id create(const std::string& path, const Blueprint& blueprint) {
    create_groups(path);
    track_order(blueprint.creation, false, is_netcdf_);
    const OwnParameters parameters(blueprint.creation);
    return Id(H5Dcreate2(file_, path.c_str(), blueprint.type, blueprint.space, link_creation_, blueprint.creation,
                         H5P_DEFAULT));
  }

  static void make_scale(hid_t dataset, Dimension& dimension, const std::string& name) {
    write_characters(dataset, "CLASS", std::string("DIMENSION_SCALE") + '\0');
    write_characters(dataset, "NAME", name + '\0');
    write_values(dataset, "_Netcdf4Dimid", H5T_NATIVE_INT32, simple_space({}), &dimension.number);
    dimension.scale = address_of(dataset);
  }

  void create_dataset(std::size_t index) {
    const ArrayPlan& plan = request_->arrays[index];
    ArrayInfo array = plan.output;
    std::string path = path_for(array.name);
    Attributes attributes = attributes_of(*request_, plan);
    if (is_netcdf_) {
      if (array.chunking) {
        Chunking chunking = *array.chunking;
        chunking.grows.clear();
        std::ranges::transform(names_[index], std::back_inserter(chunking.grows),
                               [&](const std::string& name) { return dimensions_.at(name).grows; });
        array.chunking = std::make_shared<const Chunking>(std::move(chunking));
      }
      path.insert(group_of(path).size(), dimensions_.contains(path) && !is_coordinate(index) ? namesake_prefix : "");
      fit_variable(plan, attributes);
    }
    const Blueprint blueprint = new_blueprint(array, is_netcdf_);
    const Id dataset = create(path, blueprint);
    if (is_netcdf_ && is_coordinate(index)) {
      make_scale(dataset, dimensions_.at(path), name_of(path));
    } else if (!is_netcdf_ && !std::ranges::all_of(array.dimensions, &std::string::empty)) {
      std::ranges::transform(array.dimensions, array.dimensions.begin(), name_of);
      write_attribute(dataset, {"DIMENSION_LABELS", array.dimensions, false}, false);
    }
    if (!array.layout.empty()) {
      apply_changes(attributes, {text_attribute(std::string(layout_key), encode_layout(array.layout))});
    }
    if (needs_dtype_attribute(array.element.name, array.element.size)) {
      apply_changes(attributes, {text_attribute(dtype_attribute, array.element.name)});
    }
    write_attributes(dataset, attributes);
    Target& target = targets_[plan.source] = {address_of(dataset), chunk_of(blueprint.creation)};
    target.has_strings = stores_strings(array.element, is_netcdf_);
    target.sparse = target.keeps_fill = plan.keeps_fill && !target.has_strings && !target.chunk.empty();
    if (target.chunk.empty() && !target.has_strings) {
      target.offset = allocate_if_small(dataset, blueprint.type, array.bytes());
    }
  }

  /// A scale can have no scales itself, so netCDF knows the dimensions of one by their numbers.
  void attach_scales(std::size_t array) {
    const Address address = targets_.at(request_->arrays[array].source).address;
    std::vector<std::int32_t> numbers;
    std::vector<hvl_t> scales;
    for (const std::string& name : names_[array]) {
      Dimension& dimension = dimensions_.at(name);
      if (!is_coordinate(array)) {
        dimension.users.push_back({address, std::ssize(scales)});
        scales.push_back({1, &dimension.scale});
      }
      numbers.push_back(dimension.number);
    }
    const Id dataset = open_object(file_, address);
    if (!numbers.empty()) {
      write_values(dataset, "_Netcdf4Coordinates", H5T_NATIVE_INT32, simple_space({numbers.size()}), numbers.data());
    }
    if (!scales.empty()) {
      write_values(dataset, "DIMENSION_LIST", Id(H5Tvlen_create(H5T_STD_REF_OBJ)), simple_space({scales.size()}),
                   scales.data());
    }
  }

  void list_users(const Dimension& dimension) const {
    const Id type(H5Tcreate(H5T_COMPOUND, sizeof(User)));
    check(H5Tinsert(type, "dataset", offsetof(User, dataset), H5T_STD_REF_OBJ));
    check(H5Tinsert(type, "dimension", offsetof(User, axis), H5T_STD_I32LE));
    if (!dimension.users.empty()) {
      write_values(open_object(file_, dimension.scale), "REFERENCE_LIST", type, simple_space({dimension.users.size()}),
                   dimension.users.data());
    }
  }

  hid_t file_;
  const WriteRequest* request_;
  bool is_netcdf_;
  Id link_creation_;
  std::unordered_set<std::string> known_groups_;
  std::unordered_set<std::string> groups_;
  std::vector<std::vector<std::string>> names_;
  std::map<std::string, Dimension> dimensions_;
  std::unordered_map<std::size_t, Target> targets_;
};

}  // namespace

bool writes_netcdf(const WriteRequest& request) {
  return request.format == &netcdf_format ||
         (request.source->contents().shares_dimensions &&
          std::ranges::all_of(request.arrays, [](const ArrayPlan& plan) { return netcdf_has(plan.output.element); }));
}

bool stores_strings(const ElementType& element, bool is_netcdf) {
  return is_text(element) || (is_netcdf && (element.name.starts_with("unicode") ||
                                            (element.name.starts_with("bytes") && element.size > 1)));
}

std::unordered_map<std::size_t, Target> create_objects(hid_t file, const Storage& storage,
                                                       const WriteRequest& request) {
  return Builder(file, request).run(storage);
}

void track_order(hid_t creation, bool is_group, bool of_attributes) {
  constexpr unsigned flags = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
  if (is_group) {
    check(H5Pset_link_creation_order(creation, flags));
  }
  if (of_attributes) {
    check(H5Pset_attr_creation_order(creation, flags));
  }
}

}  // namespace restride::files::hdf5
