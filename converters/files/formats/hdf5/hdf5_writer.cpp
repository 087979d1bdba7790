#include "files/formats/hdf5/hdf5_writer.hpp"

#include <algorithm>
#include <filesystem>

#include "files/formats/hdf5/attributes.hpp"
#include "files/formats/hdf5/checks.hpp"
#include "files/formats/hdf5/dataset.hpp"
#include "files/formats/hdf5/filters.hpp"
#include "files/formats/hdf5/new_objects.hpp"
#include "files/formats/hdf5/replica.hpp"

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

/// Null unless the output is a replica of the input.
Hdf5Reader* original_of(const WriteRequest& request) {
  return request.is_same_family ? dynamic_cast<Hdf5Reader*>(request.source) : nullptr;
}

void write_strings(hid_t dataset, const Box& box, ByteView bytes, const ElementType& element) {
  std::vector<std::string> texts;
  for (; !bytes.empty(); bytes = bytes.subspan(static_cast<std::size_t>(element.size))) {
    texts.push_back(text_of(bytes.first(static_cast<std::size_t>(element.size)), element));
  }
  std::vector<const char*> pointers;
  std::ranges::transform(texts, std::back_inserter(pointers), &std::string::c_str);
  const Id space(H5Dget_space(dataset));
  select(space, box);
  check(H5Dwrite(dataset, string_type(), simple_space({pointers.size()}), space, H5P_DEFAULT,
                 static_cast<const void*>(pointers.data())));
}

class Hdf5Writer final : public Writer {
 public:
  Hdf5Writer(OutputFile& file, const WriteRequest& request)
      : file_(&file), request_(request), source_(original_of(request)), storage_(file) {
    guard([&] {
      create_file();
      if (source_ != nullptr) {
        Replica replica(*source_, id_, storage_, request);
        targets_ = replica.build();
        warnings_ = replica.warnings();
      } else {
        targets_ = create_objects(id_, storage_, request);
      }
    });
  }

  [[nodiscard]] bool claims(std::size_t array) const override {
    return !targets_.contains(request_.arrays[array].source);
  }

  [[nodiscard]] Access access(std::size_t array) const override {
    const ArrayInfo& info = request_.arrays[array].output;
    return claims(array) || target(array).chunk.empty()
               ? Access{}
               : ChunkGrid{{info.shape, target(array).chunk}, info.element.size}.access(request_.budget());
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
    if (!open_.is_open() || current_ != array) {
      close_dataset();
      current_ = array;
      guard_array([&] { open_dataset(); });
    }
    if (chunks_) {
      chunks_->write(box, bytes);
    } else {
      guard_array([&] {
        dataset_ ? dataset_->write(box, bytes, target(array).sparse) : write_strings(open_, box, bytes, info.element);
      });
    }
  }

  void finish() override {
    close_dataset();
    guard([&] { id_.close(); });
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

  void guard_array(const std::function<void()>& action) {
    guard([&] { naming(request_.arrays[current_].output.name, action); });
  }

  void open_dataset() {
    const Target& own = target(current_);
    open_ = open_object(id_, own.address);
    // Merged axes bring each chunk in many pieces, and HDF5's cache bounds how many are held meanwhile.
    if (codecs_of(open_) &&
        (request_.arrays[current_].origins || !unreadable_filter(Id(H5Dget_create_plist(open_))).empty())) {
      chunks_ = chunk_writer(open_, own.sparse, request_.budget(),
                             [this](const std::function<void()>& action) { guard_array(action); });
    } else if (!own.has_strings) {
      open_.close();  // Its cache is set up by whoever opens it first.
      dataset_.emplace(id_, own.address, request_.memory);
      open_ = open_object(id_, own.address);
    }
  }

  void close_dataset() {
    if (chunks_) {
      std::exchange(chunks_, nullptr)->finish();
    }
    guard([&] {
      open_.close();
      if (dataset_) {
        dataset_->close();
        dataset_.reset();
      }
    });
  }

  void create_file() {
    const Id creation = timeless(H5P_FILE_CREATE);
    if (source_ != nullptr) {
      check(H5Pset_userblock(creation, static_cast<hsize_t>(source_->user_block_bytes())));
      copy_order_tracking(Id(H5Gopen2(source_->id(), "/", H5P_DEFAULT)), creation);
    } else {
      track_order(creation, true, writes_netcdf(request_));
    }
    // The format of HDF5 1.8 is the oldest with large attributes, and groups whose names are not one block.
    const Id access = storage_.access();
    check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_LATEST));
    id_ = Id(H5Fcreate(Storage::name, H5F_ACC_TRUNC, creation, access));
  }

  OutputFile* file_;
  WriteRequest request_;
  Hdf5Reader* source_;
  Storage storage_;
  Id id_;
  std::unordered_map<std::size_t, Target> targets_;
  Id open_;
  std::optional<Dataset> dataset_;
  std::unique_ptr<ChunkWriter> chunks_;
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
  Hdf5Reader* source = original_of(request);
  std::vector<std::string> warnings;
  writing(request.path, source,
          [&] { warnings = source != nullptr ? check_replica(*source, request) : check_new_arrays(request); });
  return warnings;
}

std::unique_ptr<Writer> create_writer(OutputFile& file, const WriteRequest& request) {
  return std::make_unique<Hdf5Writer>(file, request);
}

}  // namespace restride::files::hdf5
