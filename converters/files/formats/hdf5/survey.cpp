#include "files/formats/hdf5/survey.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <unordered_set>

#include "files/formats/hdf5/attributes.hpp"
#include "files/formats/hdf5/dataset.hpp"
#include "files/formats/hdf5/dimension_names.hpp"
#include "files/formats/hdf5/element_types.hpp"
#include "files/formats/hdf5/filters.hpp"
#include "files/formats/hdf5/raw_chunks.hpp"
#include "files/model/layout_record.hpp"

namespace restride::files::hdf5 {
namespace {

/// Things of one kind that only HDF5 holds.
class Tally {
 public:
  explicit Tally(const char* kind) : kind_(kind) {}

  void add(const std::string& name) {
    if (++count_ <= shown) {
      names_ += (count_ > 1 ? ", " : "") + in_quotes(name);
    }
  }
  void report(std::vector<std::string>& extras) const {
    if (count_ > 0) {
      const std::string rest = count_ > shown ? " and " + std::to_string(count_ - shown) + " more" : "";
      extras.push_back(kind_ + " (" + names_ + rest + ")");
    }
  }

 private:
  static constexpr int shown = 5;
  std::string kind_;
  std::string names_;
  std::int64_t count_ = 0;
};

struct Entry {
  Address address;
  std::string path;
  bool in_sparse_matrix;
};

/// HDF5 trusts the size of a number, and would read past the end of a chunk.
void check_sizes(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_ARRAY || kind == H5T_VLEN || kind == H5T_ENUM) {
    check_sizes(Id(H5Tget_super(type)));
  }
  for (int member = 0; kind == H5T_COMPOUND && member < H5Tget_nmembers(type); ++member) {
    check_sizes(Id(H5Tget_member_type(type, static_cast<unsigned>(member))));
  }
  if (kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_BITFIELD) {
    return;
  }
  const std::size_t size = H5Tget_size(type);
  const std::size_t needed = (H5Tget_precision(type) + 7) / 8;
  // Numbers with unused bits fill a machine's word, or are x87's, with 10 bytes in 12 or 16.
  if (needed != size &&
      (needed > size || !((std::has_single_bit(size) && size <= 8) || (needed == 10 && (size == 12 || size == 16))))) {
    throw Error(ErrorCode::bad_file, "its type gives " + std::to_string(size) + " bytes to a number of " +
                                         std::to_string(H5Tget_precision(type)) +
                                         " bits, so the file is damaged; copy or download it again");
  }
}

void check_extents(hid_t space, const Dims& dims) {
  Dims largest(dims.size());
  check(H5Sget_simple_extent_dims(space, nullptr, largest.data()));
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] > largest[axis]) {
      throw Error(ErrorCode::bad_file, "its axis " + std::to_string(axis) + " has the extent " +
                                           std::to_string(dims[axis]) + ", above its own maximum of " +
                                           std::to_string(largest[axis]) +
                                           ", so the file is damaged; copy or download it again");
    }
  }
}

std::string obstacle(hid_t dataset, hid_t type, hid_t space, hid_t creation) {
  if (H5Sget_simple_extent_type(space) == H5S_NULL) {
    return "has a null dataspace, and so no shape";
  }
  if (has_references(type)) {
    return "holds references to other HDF5 objects";
  }
  if (has_variable_length(type)) {
    return "has variable-length elements";
  }
  if (has_attribute(dataset, "MATLAB_empty")) {
    return "is an empty MATLAB array, which stores its size as its data";
  }
  if (H5Pget_layout(creation) == H5D_VIRTUAL) {
    return is_virtual;
  }
  if (check(H5Pget_external_count(creation)) > 0) {
    return is_external;
  }
  const std::string filter = unreadable_filter(creation);
  return filter.empty() || codecs_of(dataset) ? "" : "needs " + filter;
}

class Surveyor {
 public:
  Survey run(hid_t file, const std::string& path) {
    if (path.ends_with(".nc") || path.ends_with(".nc4")) {
      dimensions_.expect_netcdf();
    }
    queue_.push_back({address_of(file), "/", false});
    seen_.insert(queue_.front().address);
    for (; !queue_.empty(); queue_.pop_front()) {
      const Entry& entry = queue_.front();
      naming(entry.path, [&] { visit(open_object(file, entry.address), entry); });
    }
    attributes_.report(result_.contents.described);
    groups_.report(result_.contents.described);
    for (const Tally* tally : {&comments_, &links_, &aliases_, &named_types_, &types_}) {
      tally->report(result_.contents.native_extras);
    }
    dimensions_.apply(result_);
    return std::move(result_);
  }

 private:
  void visit(hid_t object, const Entry& entry) {
    std::vector<std::string> names = attribute_names(object);
    if (entry.path == "/") {
      dimensions_.note_root(object, names);
    }
    if (H5Iget_type(object) == H5I_GROUP) {
      visit_group(object, entry);
    } else if (H5Iget_type(object) == H5I_DATASET) {
      visit_dataset(object, entry, names);
    } else {
      named_types_.add(entry.path);
    }
    for (const std::string& name : names) {
      // Those that only make up dimensions are reported as such.
      if (!is_structural(name) ||
          ((name == "CLASS" || name == "NAME") && read_text(object, "CLASS") != "DIMENSION_SCALE")) {
        attributes_.add(entry.path + "@" + name);
      }
      if (name == "MATLAB_class") {
        result_.contents.column_major_writer = "MATLAB";
      } else if (name == "julia type" || name == "julia_type" || name == "julia eltype") {
        result_.contents.column_major_writer = "Julia";
      }
    }
    if (!comment_of(object).empty()) {
      comments_.add(entry.path);
    }
  }

  void visit_group(hid_t group, const Entry& entry) {
    const std::vector<Link> links = links_of(group);
    if (entry.path != "/") {
      result_.contents.groups.push_back(entry.path);
      result_.groups[entry.path] = entry.address;
    }
    if (links.empty() && entry.path != "/") {
      groups_.add(entry.path);
    }
    const bool sparse = has_attribute(group, "MATLAB_sparse");
    for (const Link& link : links) {
      std::string path = member_path(entry.path, link.name);
      if (link.type != H5L_TYPE_HARD) {
        links_.add(path);
      } else if (seen_.insert(link.target).second) {
        queue_.push_back({link.target, std::move(path), sparse});
      } else {
        aliases_.add(path);
      }
    }
  }

  /// Removes from `attributes` those that the array's description takes in.
  void visit_dataset(hid_t dataset, const Entry& entry, std::vector<std::string>& attributes) {
    const Id type(H5Dget_type(dataset));
    const Id space(H5Dget_space(dataset));
    const Id creation(H5Dget_create_plist(dataset));
    const Dims dims = dims_of(space);
    check_extents(space, dims);
    check_sizes(type);
    const MappedType mapped = element_from(type);
    ArrayInfo array{.name = entry.path, .element = mapped.element, .shape = {dims.begin(), dims.end()}};
    if (std::ranges::any_of(array.shape, [](std::int64_t extent) { return extent < 0; })) {
      throw Error(ErrorCode::overflow, "an extent of its shape does not fit in 63 bits");
    }
    array.immovable =
        entry.in_sparse_matrix ? "is part of a sparse MATLAB matrix" : obstacle(dataset, type, space, creation);
    if (has_references(type) || has_variable_length(type)) {
      array.element.name = has_references(type) ? "reference" : "variable-length";
    } else if (!mapped.exact) {
      types_.add(entry.path);
    }
    if (array.immovable.empty()) {
      array.subarray = subarray_from(type);
    }
    if (H5Tget_class(type) == H5T_OPAQUE) {
      const std::string name = read_text(dataset, dtype_attribute).value_or("");
      if (needs_dtype_attribute(name, array.element.size)) {
        array.element = element_of(DType(name));
        std::erase(attributes, dtype_attribute);
      }
    }
    if (std::erase(attributes, layout_key) > 0) {
      array.layout = decode_layout(read_text(dataset, std::string(layout_key).c_str()).value_or(""), array);
    }
    const std::int64_t bytes = array.bytes();
    if (H5Pget_layout(creation) == H5D_VIRTUAL) {
      result_.virtual_datasets.push_back(entry.address);
    }
    const bool filtered = check(H5Pget_nfilters(creation)) > 0;
    result_.stored.push_back({.address = entry.address,
                              .chunk = chunk_of(creation),
                              .filtered = filtered,
                              .has_codecs = H5Pget_layout(creation) == H5D_CHUNKED && codecs_of(dataset),
                              .inflatable = filtered && Inflater::suits(dataset),
                              .labelled = std::ranges::any_of(
                                  attributes, [](const std::string& name) { return name.starts_with("DIMENSION_"); }),
                              .offset = array.immovable.empty() ? plain_offset(dataset, type, bytes) : std::nullopt});
    array.chunking = chunking_of(dataset, creation, array, result_.stored.back().offset.has_value());
    dimensions_.note_dataset(dataset, result_.contents.arrays.size(), dims.size(), attributes);
    result_.contents.arrays.push_back(std::move(array));
  }

  Survey result_;
  DimensionNames dimensions_;
  std::deque<Entry> queue_;
  std::unordered_set<Address> seen_;
  Tally attributes_{"attributes"};
  Tally comments_{"comments"};
  Tally links_{"soft and external links"};
  Tally aliases_{"further hard links"};
  Tally groups_{"empty groups"};
  Tally named_types_{"named types"};
  Tally types_{"enumerations and other types that NumPy lacks, whose bytes are kept"};
};

}  // namespace

Survey survey(hid_t file, const std::string& path) { return Surveyor().run(file, path); }

}  // namespace restride::files::hdf5
