#pragma once

#include <optional>
#include <string>
#include <vector>

#include "files/stream/transfer.hpp"
#include "restride/files.hpp"

// Many files in one go, for the program and for restride.dask.
namespace restride::files {

struct Job {
  std::string input;
  std::string output;
};

struct Batch {
  std::vector<Job> jobs;
  /// The folder that holds the outputs, which need not exist yet. Absent if one file goes to one file.
  std::optional<std::string> folder{};
  std::vector<std::string> warnings{};
};

/// Pairs each input with an output, and changes nothing. A folder stands for the array files directly in it.
///
/// `output` is a folder unless there is one input file and `output` has neither a closing slash nor is a folder
/// already. Outputs there keep their input's name, or take `extension`, such as `npz`, if that is not empty.
/// Throws if there is nothing to do, or if two inputs would have one output, or one shard.
[[nodiscard]] RESTRIDE_API Batch plan_batch(const std::vector<std::string>& inputs, const std::string& output,
                                            const std::string& extension, const ConvertOptions& given);

/// Throws `invalid_argument` for options that no conversion could follow.
RESTRIDE_API void check_options(const ConvertOptions& options);

/// As `convert`. With `folder_to_come`, a dry run takes the output's folder to be made first.
RESTRIDE_API Report convert_job(const Job& job, const ConvertOptions& options, bool folder_to_come);

// One Zarr store, written by many processes. The caller makes `part.folder` beside the output, and `store` in it.

/// Does one part, which may be done again or twice at once. All get the same options, with a number of `threads`.
RESTRIDE_API void convert_part(const Job& job, const ConvertOptions& options, const Part& part);
/// Gives what the parts wrote the output's name.
RESTRIDE_API void publish_parts(const std::string& output, const std::string& folder, bool force);
/// It changes if a file in the folder does.
[[nodiscard]] RESTRIDE_API std::size_t fingerprint(const std::string& folder);

/// Makes `folder` and its parents, if they are missing.
RESTRIDE_API void make_folder(const std::string& folder);

}  // namespace restride::files
