#pragma once

#include <optional>
#include <string>
#include <vector>

#include "files/model/reader.hpp"
#include "files/preview/preview.hpp"
#include "restride/device.hpp"
#include "restride/transform.hpp"

// Each command prints its results to standard output and its messages to standard error, and throws if it fails.
// An `Error` with the code `invalid_argument` means wrong usage.
namespace restride::cli {

struct ConvertArguments {
  std::vector<std::string> paths;  ///< The inputs, then the output.
  std::optional<std::string> from;
  std::optional<std::string> to;
  std::vector<std::string> select;
  std::vector<std::string> rules;
  Transform transform;
  files::ReadOptions reading;
  std::string output_format;
  std::optional<std::int64_t> memory;
  bool force = false;
  bool skip_existing = false;
  bool verify = false;
  bool dry_run = false;
  Device device;
  int threads = 0;
};

struct InspectArguments {
  std::string file;
  files::ReadOptions reading;
  bool json = false;
};

struct PreviewArguments {
  std::string file;
  std::string output;
  files::PreviewOptions options;
};

struct ExplainArguments {
  std::string shape;
  std::string dtype = "float32";
  std::string from;
  std::string to;
  Transform transform;
};

void run_convert(const ConvertArguments& arguments);
void run_inspect(const InspectArguments& arguments);
void run_preview(const PreviewArguments& arguments);
void run_explain(const ExplainArguments& arguments);
void run_doctor();

}  // namespace restride::cli
