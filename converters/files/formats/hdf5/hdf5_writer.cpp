#include "files/formats/hdf5/hdf5_writer.hpp"

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "files/formats/hdf5/attributes.hpp"
#include "files/formats/hdf5/checks.hpp"
#include "files/formats/hdf5/dataset.hpp"
#include "files/formats/hdf5/element_types.hpp"
#include "files/formats/hdf5/replica.hpp"
#include "files/model/layout_record.hpp"

namespace restride::files::hdf5 {
namespace {

/// Runs `action` under the lock. The true cause of a failure may lie in either file.
template <class Action>
void writing(const std::string& path, Hdf5Reader* source, Action action) {
  const Lock lock;
  try {
    action();
  } catch (const Error& error) {
    if (source != nullptr) {
      source->storage().throw_failure();
    }
    throw Error(error.code(), "cannot write " + path + ": " + error.what());
  }
  if (source != nullptr) {
    source->storage().throw_failure();
  }
}

class Hdf5Writer final : public Writer {
 public:
  Hdf5Writer(OutputFile& file, const WriteRequest& request)
      : file_(&file), request_(request), source_(dynamic_cast<Hdf5Reader*>(request.source)), storage_(file) {
    guard([&] {
      create_file();
      if (source_ != nullptr) {
        Replica replica(*source_, id_, storage_, request);
        targets_ = replica.build();
        warnings_ = replica.warnings();
      } else {
        create_datasets();
      }
    });
  }

  [[nodiscard]] bool claims(std::size_t array) const override {
    return !targets_.contains(request_.arrays[array].source);
  }

  [[nodiscard]] Access access(std::size_t array) const override {
    return claims(array) || target(array).chunk.empty() ? Access{} : Access{Access::Kind::chunked, target(array).chunk};
  }

  [[nodiscard]] bool fills_unwritten(std::size_t array) const override {
    return target(array).sparse && target(array).keeps_fill;
  }

  void write(std::size_t array, const Box& box, std::span<const std::byte> bytes) override {
    const ArrayInfo& info = request_.arrays[array].output;
    if (const auto offset = target(array).offset) {
      for_each_run(info.stored_shape(), box, [&](std::int64_t first, std::int64_t count) {
        const auto size = static_cast<std::size_t>(count * info.element.size);
        file_->write(*offset + (first * info.element.size), bytes.first(size));
        bytes = bytes.subspan(size);
      });
      return;
    }
    guard([&] {
      naming(info.name, [&] {
        if (!dataset_ || current_ != array) {
          close_dataset();
          dataset_.emplace(id_, target(array).address, request_.memory);
          current_ = array;
        }
        dataset_->write(box, bytes, target(array).sparse);
      });
    });
  }

  void finish() override {
    guard([&] {
      close_dataset();
      id_.close();
    });
    constexpr std::int64_t step = 1 << 16;
    const std::int64_t size = source_ == nullptr ? 0 : source_->user_block_bytes();
    for (std::int64_t offset = 0; offset < size; offset += step) {
      const std::string part = source_->file().peek(offset, std::min(step, size - offset));
      file_->write(offset, std::as_bytes(std::span(part)));
    }
  }

  [[nodiscard]] std::vector<std::string> warnings() const override { return warnings_; }

 private:
  template <class Action>
  void guard(Action action) {
    storage_.guard([&] { writing(request_.path, source_, action); });
  }

  [[nodiscard]] const Target& target(std::size_t array) const { return targets_.at(request_.arrays[array].source); }

  void close_dataset() {
    if (dataset_) {
      dataset_->close();
      dataset_.reset();
    }
  }

  void create_file() {
    const Id creation = timeless(H5P_FILE_CREATE);
    if (source_ != nullptr) {
      check(H5Pset_userblock(creation, static_cast<hsize_t>(source_->user_block_bytes())));
      copy_order_tracking(Id(H5Gopen2(source_->id(), "/", H5P_DEFAULT)), creation);
    } else {
      check(H5Pset_link_creation_order(creation, keep_order));
    }
    // The format of HDF5 1.8 is the oldest with large attributes, and groups whose names are not one block.
    const Id access = storage_.access();
    check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_LATEST));
    id_ = Id(H5Fcreate(Storage::name, H5F_ACC_TRUNC, creation, access));
  }

  void create_datasets() {
    const Id group_creation = timeless(H5P_GROUP_CREATE);
    check(H5Pset_link_creation_order(group_creation, keep_order));
    const Id link_creation(H5Pcreate(H5P_LINK_CREATE));
    check(H5Pset_char_encoding(link_creation, H5T_CSET_UTF8));
    std::unordered_set<std::string> groups;
    for (const ArrayPlan& plan : request_.arrays) {
      const ArrayInfo& array = plan.output;
      naming(array.name, [&] {
        const std::string path = path_for(array.name);
        for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
          if (const auto [group, is_new] = groups.insert(path.substr(0, slash)); is_new) {
            Id(H5Gcreate2(id_, group->c_str(), link_creation, group_creation, H5P_DEFAULT)).close();
          }
        }
        const Blueprint blueprint = plain_blueprint(array);
        const Id dataset(H5Dcreate2(id_, path.c_str(), blueprint.type, blueprint.space, link_creation,
                                    blueprint.creation, H5P_DEFAULT));
        if (!array.layout.empty()) {
          write_text(dataset, std::string(layout_key), encode_layout(array.layout));
        }
        if (needs_dtype_attribute(array.element.name, array.element.size)) {
          write_text(dataset, dtype_attribute, array.element.name);
        }
        targets_[plan.source] = {.address = address_of(dataset),
                                 .offset = allocate_if_small(dataset, blueprint.type, array.bytes())};
      });
      storage_.throw_failure();
    }
  }

  static constexpr unsigned keep_order = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;

  OutputFile* file_;
  WriteRequest request_;
  Hdf5Reader* source_;
  Storage storage_;
  Id id_;
  std::unordered_map<std::size_t, Target> targets_;
  std::optional<Dataset> dataset_;
  std::size_t current_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace

std::vector<std::string> check_request(const WriteRequest& request) {
  // Whoever is writing the old output would go on writing a file that no longer has a name.
  if (std::error_code ignored;
      std::filesystem::is_regular_file(std::filesystem::symlink_status(request.path, ignored)) &&
      ::access(request.path.c_str(), R_OK) == 0) {
    lock_against_writers(InputFile(request.path), "replace");
  }
  auto* source = dynamic_cast<Hdf5Reader*>(request.source);
  std::vector<std::string> warnings;
  writing(request.path, source,
          [&] { warnings = source != nullptr ? check_replica(*source, request) : check_new_arrays(request); });
  return warnings;
}

std::unique_ptr<Writer> create_writer(OutputFile& file, const WriteRequest& request) {
  return std::make_unique<Hdf5Writer>(file, request);
}

}  // namespace restride::files::hdf5
