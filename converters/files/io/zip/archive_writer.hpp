#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "files/io/output_file.hpp"
#include "files/io/zip/archive.hpp"

namespace restride::files::zipped {

/// Carries bytes from one thread to another. Large writes are lent rather than copied, and small ones are gathered, so
/// that the threads do not take turns for every tiny array.
class Pipe {
 public:
  /// These two return false once the pipe is closed.
  [[nodiscard]] bool write(std::span<const std::byte> bytes);
  [[nodiscard]] bool flush();
  /// Waits for bytes, and returns how many it took: 0 once the pipe is closed.
  [[nodiscard]] std::size_t read(std::span<std::byte> buffer);
  /// Releases the other side. Either thread may call it.
  void close();

 private:
  bool lend(std::span<const std::byte> bytes);

  std::vector<std::byte> gathered_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::span<const std::byte> lent_;
  bool closed_ = false;
};

/// Writes a zip archive, with zip64 where sizes need it. libzip asks for the members' bytes rather than being handed
/// them, so it runs on a thread of its own.
class ArchiveWriter {
 public:
  /// Fills a buffer with a member's bytes from an offset. It is called on libzip's thread, with rising offsets.
  using Supplier = std::function<void(std::int64_t, std::span<std::byte>)>;

  ArchiveWriter(OutputFile& file, const std::string& comment);
  ArchiveWriter(const ArchiveWriter&) = delete;
  ArchiveWriter& operator=(const ArchiveWriter&) = delete;
  ~ArchiveWriter();

  /// Lists a member whose bytes come from `supplier`. Every member is listed before the first `write`.
  /// Its name must have no `name_problem`.
  void add(const Member& member, Supplier supplier);
  /// Lists a member that starts with `header`, and takes the rest from `write`.
  void add(const Member& member, std::string header);

  /// The next bytes that the listed members lack, in their order.
  void write(std::span<const std::byte> bytes);
  void finish();

 private:
  void start();
  void check(bool succeeded) const;

  OutputFile* file_;
  std::exception_ptr failure_;
  Pipe pipe_;
  std::unique_ptr<zip_t, ZipCloser> zip_;
  std::thread thread_;
};

}  // namespace restride::files::zipped
