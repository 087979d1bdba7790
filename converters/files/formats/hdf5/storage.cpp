#include "files/formats/hdf5/storage.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <new>

namespace restride::files::hdf5 {
namespace {

/// HDF5 knows only the first member.
struct DriverFile {
  H5FD_t base;
  Storage* storage;
  haddr_t allocated;
};

DriverFile& self(const H5FD_t* file) { return *reinterpret_cast<DriverFile*>(const_cast<H5FD_t*>(file)); }

H5FD_class_t driver_class() {
  H5FD_class_t driver{};
#if H5_VERSION_GE(1, 13, 2)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 470;  // From the range that is free for private use.
#endif
  driver.name = "restride";
  driver.maxaddr = std::numeric_limits<std::int64_t>::max();
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.fapl_size = sizeof(Storage*);
  driver.open = [](const char* name, unsigned, hid_t access, haddr_t) -> H5FD_t* {
    // HDF5 hands the driver on to the files that links and virtual datasets name. Those stay closed.
    if (std::string_view(name) != Storage::name) {
      return nullptr;
    }
    Storage* storage = *static_cast<Storage* const*>(H5Pget_driver_info(access));
    return reinterpret_cast<H5FD_t*>(new (std::nothrow) DriverFile{{}, storage, 0});
  };
  driver.close = [](H5FD_t* file) {
    delete &self(file);
    return 0;
  };
  driver.cmp = [](const H5FD_t* a, const H5FD_t* b) {
    return self(a).storage == self(b).storage ? 0 : (std::less{}(self(a).storage, self(b).storage) ? -1 : 1);
  };
  driver.query = [](const H5FD_t*, unsigned long* flags) {
    *flags = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA;
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return self(file).allocated; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t address) {
    self(file).allocated = address;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) { return static_cast<haddr_t>(self(file).storage->size()); };
  driver.read = [](H5FD_t* file, H5FD_mem_t kind, hid_t, haddr_t address, std::size_t size, void* buffer) {
    const std::span all(static_cast<std::byte*>(buffer), size);
    // H5Ocopy crashes if it fails half-way, so a failure to read elements is left for `guard` to throw.
    return self(file).storage->read(static_cast<std::int64_t>(address), all) || kind == H5FD_MEM_DRAW ? 0 : -1;
  };
  driver.write = [](H5FD_t* file, H5FD_mem_t kind, hid_t, haddr_t address, std::size_t size, const void* bytes) {
    const std::span all(static_cast<const std::byte*>(bytes), size);
    self(file).storage->write(static_cast<std::int64_t>(address), all, kind != H5FD_MEM_DRAW);
    return 0;
  };
  driver.truncate = [](H5FD_t* file, hid_t, hbool_t) {
    self(file).storage->resize(static_cast<std::int64_t>(self(file).allocated));
    return 0;
  };
  const H5FD_mem_t free_lists[] = H5FD_FLMAP_DICHOTOMY;
  std::ranges::copy(free_lists, driver.fl_map);
  return driver;
}

}  // namespace

Id Storage::access() {
  static const H5FD_class_t description = driver_class();
  static const hid_t driver = check(H5FDregister(&description));
  Id list(H5Pcreate(H5P_FILE_ACCESS));
  const Storage* storage = this;
  check(H5Pset_driver(list, driver, static_cast<const void*>(&storage)));

  // The cache counts bytes in the file, and takes many times that in memory.
  H5AC_cache_config_t cache{};
  cache.version = H5AC__CURR_CACHE_CONFIG_VERSION;
  check(H5Pget_mdc_config(list, &cache));
  cache.set_initial_size = true;
  cache.min_size = cache.initial_size = std::size_t{512} << 10U;
  cache.incr_mode = H5C_incr__off;  // It still grows for a single large entry, such as the names of a huge group.
  check(H5Pset_mdc_config(list, &cache));
  return list;
}

void Storage::throw_failure() const {
  if (failure_) {
    std::rethrow_exception(failure_);
  }
}

bool Storage::read(std::int64_t offset, std::span<std::byte> buffer) noexcept {
  try {
    if (input_ != nullptr) {
      // HDF5 looks past the end for a signature, and itself refuses a file that is shorter than it claims.
      const auto present = static_cast<std::size_t>(std::clamp<std::int64_t>(size_ - offset, 0, std::ssize(buffer)));
      input_->read(offset, buffer.first(present));
      std::ranges::fill(buffer.subspan(present), std::byte{});
    } else {
      read_back(offset, buffer);
    }
    return true;
  } catch (...) {
    failure_ = failure_ ? failure_ : std::current_exception();
    std::ranges::fill(buffer, std::byte{});
    return false;
  }
}

void Storage::read_back(std::int64_t offset, std::span<std::byte> buffer) const {
  for (std::size_t done = 0; done < buffer.size();) {
    const ssize_t count =
        ::pread(output_->descriptor(), &buffer[done], buffer.size() - done, offset + static_cast<std::int64_t>(done));
    if (count == 0) {
      std::ranges::fill(buffer.subspan(done), std::byte{});
      break;
    }
    if (count < 0 && errno != EINTR) {
      throw io_error("read", output_->path());
    }
    done += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
  for (const Unwritten& part : unwritten_) {
    const std::int64_t first = std::max(offset, part.offset);
    const std::int64_t end = std::min(offset + std::ssize(buffer), part.offset + std::ssize(part.bytes));
    if (first < end) {
      std::copy_n(part.bytes.begin() + (first - part.offset), end - first, buffer.begin() + (first - offset));
    }
  }
}

void Storage::write(std::int64_t offset, std::span<const std::byte> bytes, bool is_metadata) noexcept {
  size_ = std::max(size_, offset + std::ssize(bytes));
  if (!failure_) {
    try {
      output_->write(offset, bytes);
      return;
    } catch (...) {
      failure_ = std::current_exception();
    }
  }
  if (is_metadata) {
    unwritten_.push_back({offset, {bytes.begin(), bytes.end()}});
  }
}

void Storage::resize(std::int64_t size) noexcept {
  if (output_ == nullptr) {
    return;
  }
  size_ = size;
  if (!failure_ && ::ftruncate(output_->descriptor(), size) != 0) {
    failure_ = std::make_exception_ptr(io_error("write", output_->path()));
  }
}

}  // namespace restride::files::hdf5
