#include "files/formats/hdf5/checks.hpp"

#include <algorithm>
#include <unordered_set>

#include "files/formats/hdf5/attributes.hpp"
#include "files/formats/hdf5/netcdf.hpp"
#include "files/formats/hdf5/new_objects.hpp"
#include "files/formats/hdf5/replica.hpp"
#include "files/io/system.hpp"
#include "files/plan/dimensions.hpp"
#include "files/plan/recast.hpp"

namespace restride::files::hdf5 {
namespace {

/// A virtual dataset maps boxes of other datasets, which must therefore stay as they are.
void check_virtual_sources(const Hdf5Reader& source, const WriteRequest& request) {
  for (const Address address : source.found().virtual_datasets) {
    const Id creation(H5Dget_create_plist(open_object(source.id(), address)));
    std::size_t count = 0;
    check(H5Pget_virtual_count(creation, &count));
    for (std::size_t i = 0; i < count; ++i) {
      const std::string file =
          fetch_string([&](char* text, std::size_t size) { return H5Pget_virtual_filename(creation, i, text, size); });
      if (file != "." && name_of(file) != name_of(request.path)) {
        continue;
      }
      const std::string name =
          fetch_string([&](char* text, std::size_t size) { return H5Pget_virtual_dsetname(creation, i, text, size); });
      Address target = 0;
      // A name that leads nowhere may be a pattern.
      const bool known = H5Rcreate(&target, source.id(), name.c_str(), H5R_OBJECT, -1) >= 0;
      const std::string prefix = path_for(name.substr(0, name.find('%')));
      for (const ArrayPlan& plan : request.arrays) {
        if (plan.converted &&
            (known ? source.found().stored[plan.source].address == target : plan.input.name.starts_with(prefix))) {
          throw Error(ErrorCode::unsupported,
                      in_quotes(plan.input.name) +
                          " is a source of a virtual dataset, which converting it would scramble; leave it out with " +
                          option("select"));
        }
      }
    }
  }
}

/// What `dataset` has that describes it as it was before a recast.
std::vector<std::string> recast_warnings(hid_t dataset, const ArrayPlan& plan) {
  std::vector<std::string> names;
  for (const char* name : {"_FillValue", "missing_value", "scale_factor", "add_offset", "valid_range", "valid_min",
                           "valid_max", "MATLAB_class"}) {
    if (plan.recast->values && has_attribute(dataset, name)) {
      names.emplace_back(name);
    }
  }
  std::vector<std::string> warnings;
  if (!names.empty()) {
    warnings.push_back("keeps attributes that describe its old values: " + names_text(names));
  }
  if (plan.permutation && product(plan.input.shape) != product(plan.output.shape) &&
      has_attribute(dataset, "DIMENSION_LIST")) {
    warnings.emplace_back("is padded, and its dimension scales are not");
  }
  return warnings;
}

}  // namespace

std::vector<std::string> check_new_arrays(const WriteRequest& request) {
  std::vector<std::string> warnings;
  std::unordered_set<std::string> datasets;
  std::unordered_set<std::string> groups;
  const bool is_netcdf = writes_netcdf(request);
  for (const ArrayPlan& plan : request.arrays) {
    const std::string& name = plan.output.name;
    naming(name, [&] {
      if (!plan.input.immovable.empty()) {
        throw Error(ErrorCode::unsupported,
                    "it " + plan.input.immovable + ", which HDF5 cannot hold; keep the input's format");
      }
      const std::string path = path_for(name);
      bool clashes = groups.contains(path) || !datasets.insert(path).second;
      for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
        clashes = clashes || datasets.contains(*groups.insert(path.substr(0, slash)).first);
      }
      if (clashes || path.empty() || path.find('\0') != std::string::npos) {
        throw Error(ErrorCode::unsupported, std::string(clashes ? "its path in HDF5 clashes with that of another array"
                                                                : "HDF5 cannot hold this name") +
                                                "; rename it, or write another format");
      }
      if (path != name) {
        warnings.push_back(in_quotes(name) + " is called " + in_quotes(path) + " in HDF5");
      }
      [[maybe_unused]] const Blueprint possible = new_blueprint(plan.output, is_netcdf);
    });
  }
  if (is_netcdf) {
    static_cast<void>(settled_dimensions(request.arrays, warnings));
  }
  return warnings;
}

std::vector<std::string> check_replica(Hdf5Reader& source, const WriteRequest& request) {
  check_virtual_sources(source, request);
  std::vector<std::string> warnings;
  if (std::ranges::any_of(request.arrays, &ArrayPlan::converted) && has_attribute(source.id(), "model_config")) {
    warnings.emplace_back("Keras's model_config is unchanged, and still describes the old layout");
  }
  const bool is_netcdf = source.contents().shares_dimensions;
  if (source.is_jld2()) {
    warnings.emplace_back("the output is valid HDF5, but JLD2 has a reader of its own, which may not load it");
  }
  for (const ArrayPlan& plan : request.arrays) {
    const Stored& stored = source.found().stored[plan.source];
    const bool has_nothing_to_lose =
        stored.chunk.empty() && !stored.labelled && keeps_type(plan) && !plan.recast && !plan.rechunked;
    naming(plan.input.name, [&] {
      if (is_netcdf && plan.converted) {
        check_variable(plan, stored);
      }
      if (is_rebuilt(plan, stored, request.memory) && !has_nothing_to_lose) {
        const Blueprint blueprint =
            rearranged_blueprint(open_object(source.id(), stored.address), plan, request.memory);
        warnings.insert(warnings.end(), blueprint.warnings.begin(), blueprint.warnings.end());
        if (plan.recast && !plan.recast->packing && !is_netcdf) {
          for (const std::string& warning : recast_warnings(open_object(source.id(), stored.address), plan)) {
            warnings.push_back(in_quotes(plan.input.name) + " " + warning);
          }
        }
      } else if (plan.input.immovable == is_virtual || plan.input.immovable == is_external) {
        warnings.push_back(in_quotes(plan.input.name) + " " + plan.input.immovable +
                           "; the output points to the same places");
      }
    });
  }
  return warnings;
}

}  // namespace restride::files::hdf5
