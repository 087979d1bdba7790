// The file is a log with one line for each winner: the problem's digest, the winner's numbers, and the digest of those
// four. Lines are only ever appended, each with one write, so processes may share the file. Any other line is skipped.
#include "cudnn/runtime/measurements.hpp"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <mutex>
#include <sstream>
#include <system_error>

#include "layout/message.hpp"
#include "restride/cudnn/handle.hpp"
#include "restride/system.hpp"

namespace restride::cudnn {
namespace {

std::string line_of(std::uint64_t problem, const Winner& winner) {
  const std::string numbers = concat(problem, ' ', winner[0], ' ', winner[1], ' ', winner[2]);
  return concat(numbers, ' ', digest(numbers));
}

class Log {
 public:
  /// Creates the file if it is missing. One that can only be read is used, and learns nothing.
  explicit Log(const std::filesystem::path& path) : path_(std::filesystem::absolute(path)) {
    std::error_code problem;
    if (!std::filesystem::exists(path_, problem)) {
      std::filesystem::create_directories(path_.parent_path(), problem);
      problem =
          problem || std::ofstream(path_, std::ios::app) ? problem : std::error_code(errno, std::generic_category());
    }
    std::ifstream file;
    if (std::filesystem::is_regular_file(path_)) {
      file.open(path_);
    }
    if (!file.is_open()) {
      fail(ErrorCode::invalid_argument, "cannot keep measurements in \"", path.string(),
           "\": ", problem ? problem.message() : "it is not a file that can be read");
    }
    for (std::string line; std::getline(file, line);) {
      std::uint64_t problem_digest = 0;
      Winner winner{};
      std::istringstream(line) >> problem_digest >> winner[0] >> winner[1] >> winner[2];
      if (line.starts_with(line_of(problem_digest, winner))) {
        winners_[problem_digest] = winner;
      }
    }
  }

  [[nodiscard]] std::optional<Winner> find(Device device, const Key& problem) {
    const auto found = winners_.find(name(device, problem));
    return found == winners_.end() ? std::nullopt : std::optional(found->second);
  }

  void add(Device device, const Key& problem, const Winner& winner) {
    const std::uint64_t named = name(device, problem);
    winners_[named] = winner;
    // The line break comes first, and so also ends a line that was cut short.
    std::ofstream(path_, std::ios::app) << '\n' + line_of(named, winner);
  }

 private:
  std::uint64_t name(Device device, const Key& problem) {
    if (gpus_.empty()) {
      gpus_ = cuda_info().gpus;
    }
    return digest(Key(gpus_.at(device.index).name, library_info().loaded_version, version(), problem).bytes());
  }

  std::filesystem::path path_;
  std::map<std::uint64_t, Winner> winners_;
  std::vector<GpuInfo> gpus_;
};

struct Setting {
  std::mutex mutex;
  bool chosen = false;
  std::optional<Log> log;

  void choose(std::string_view path) {
    log = path.empty() ? std::nullopt : std::optional(Log(path));
    chosen = true;
  }

  /// Null if no file is named.
  Log* current() {
    if (!chosen) {
      const char* path = std::getenv("RESTRIDE_CUDNN_CACHE");
      choose(path != nullptr ? path : "");
    }
    return log ? &*log : nullptr;
  }
};

Setting& setting() {
  static auto& instance = *new Setting;  // Never destroyed: other threads may outlive main.
  return instance;
}

}  // namespace

void use_measurement_cache(const std::string& path) {
  const std::scoped_lock lock(setting().mutex);
  setting().choose(path);
}

std::optional<Winner> recall(Device device, const Key& problem) {
  const std::scoped_lock lock(setting().mutex);
  Log* log = setting().current();
  return log != nullptr ? log->find(device, problem) : std::nullopt;
}

void record(Device device, const Key& problem, const Winner& winner) {
  const std::scoped_lock lock(setting().mutex);
  if (Log* log = setting().current()) {
    log->add(device, problem, winner);
  }
}

std::uint64_t digest(std::string_view bytes) {
  std::uint64_t hash = 0xCBF29CE484222325;  // FNV-1a.
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  }
  return hash;
}

}  // namespace restride::cudnn
