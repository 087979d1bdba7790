#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "files/formats/list.hpp"

// A store together with its format. Above this, nothing tells a file from a folder.
namespace restride::files {

struct Input {
  std::unique_ptr<Store> store;  ///< Null for arrays in memory.
  const FileFormat* format = nullptr;
  std::unique_ptr<Reader> reader;
};

/// Reads the headers. A folder is offered to `formats`.
[[nodiscard]] Input open_input(const std::string& path, const ReadOptions& options, Formats formats = all_formats());

/// The paths of the files that `format` makes beside the output.
[[nodiscard]] std::vector<std::string> sibling_paths(const FileFormat& format, const WriteRequest& request);

/// Throws if the output's name, or that of a file beside it, is one that must not or cannot be used.
void check_output(const FileFormat& format, const WriteRequest& request, Existing existing);

/// An output that is being written, and leaves nothing unless it is published.
class Output {
 public:
  /// `format` and `request` must outlive it.
  Output(const FileFormat& format, const WriteRequest& request, Existing existing);

  [[nodiscard]] Writer& writer() const noexcept { return *writer_; }
  /// Null unless the output is a file.
  [[nodiscard]] std::unique_ptr<WriteBack> write_back() const;
  /// Opens what the finished writer made, as any input is opened.
  [[nodiscard]] Input reopen() const;
  void publish();
  /// As `OutputFolder::merge_into`, for a format that is a folder.
  void merge_into(const std::string& folder) { folder_->merge_into(folder); }

 private:
  const FileFormat* format_;
  const WriteRequest* request_;
  std::optional<OutputFile> file_;
  std::optional<OutputFolder> folder_;
  std::unique_ptr<Writer> writer_;
};

}  // namespace restride::files
