#pragma once

#include <deque>

#include "files/formats/hdf5/blueprint.hpp"
#include "files/formats/hdf5/dimension_scales.hpp"
#include "files/formats/hdf5/hdf5_reader.hpp"

namespace restride::files::hdf5 {

/// A dataset in the output whose elements are still to be written.
struct Target {
  Address address = 0;
  Extents chunk{};
  bool sparse = false;
  bool keeps_fill = false;               ///< As in `Blueprint`.
  std::optional<std::int64_t> offset{};  ///< As `plain_offset`.
  bool has_strings = false;              ///< As `stores_strings`.
};

/// Whether the array is rebuilt from its elements. Any other is copied as it is stored.
[[nodiscard]] bool is_rebuilt(const ArrayPlan& plan, const Stored& stored, std::int64_t memory);

/// Makes the group or file that `creation` is for track creation order as `group` does.
void copy_order_tracking(hid_t group, hid_t creation);

/// Rebuilds the objects of one HDF5 file in another, each once: those that links lead to, and those that only
/// references lead to, as in JLD2.
class Replica {
 public:
  Replica(Hdf5Reader& source, hid_t file, Storage& storage, const WriteRequest& request);

  /// Makes everything but the elements of rebuilt arrays, and returns where those go, by `ArrayPlan::source`.
  [[nodiscard]] std::unordered_map<std::size_t, Target> build();
  [[nodiscard]] const std::vector<std::string>& warnings() const noexcept { return warnings_; }

 private:
  struct Task {
    Address source;
    std::string path;
    bool copies_elements = false;
  };
  /// Where a new object is linked. With no name, it is not.
  struct Place {
    hid_t group;
    std::string name{};
    hid_t link_creation = H5P_DEFAULT;
  };

  /// Throws if a write has failed, or the caller has asked to stop.
  void check_going() const;
  void copy_links(const Task& task);
  void create(Address source, const std::string& path, const Place& place);
  [[nodiscard]] Id create_dataset(hid_t dataset, Task& task, const Place& place);
  /// The output's twin of a named type, which is made if need be. Any other type serves as it is.
  [[nodiscard]] Id output_type(hid_t type);
  void adopt(Task task, hid_t object);

  void copy_contents(const Task& task);
  void copy_contents(hid_t from, hid_t to, const Task& task);
  void copy_attribute(hid_t from, hid_t to, const std::string& name, const Task& task);
  void copy_elements(hid_t from, hid_t to, const Task& task);
  void redirect(hid_t type, std::span<std::byte> values, const std::string& path);
  void redirect(H5R_type_t kind, std::span<std::byte> reference, const std::string& path);

  Hdf5Reader* source_;
  hid_t file_;
  Storage* storage_;
  std::int64_t memory_;
  std::stop_token stop_;
  Plans plans_;
  std::unordered_map<Address, Address> twins_;
  /// Kept open, because HDF5 deletes an object that is closed before anything links to it.
  std::unordered_map<Address, Id> named_types_;
  std::deque<Task> empty_groups_;
  std::deque<Task> unfilled_;
  std::unordered_map<std::size_t, Target> targets_;
  std::vector<std::string> warnings_;
};

}  // namespace restride::files::hdf5
