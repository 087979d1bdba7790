#pragma once

#include <string>
#include <vector>

#include "files/preview/preview.hpp"
#include "restride/files.hpp"
#include "restride/transform.hpp"

// Each command prints its results to standard output and its messages to standard error, and throws if it fails.
// An `Error` with the code `invalid_argument` means wrong usage.
namespace restride::cli {

struct ConvertArguments {
  std::vector<std::string> paths;  ///< The inputs, then the output.
  files::ConvertOptions options{.spelling = files::Spelling::flags};
  Transform transform;
  std::string output_format;
};

struct InspectArguments {
  std::string file;
  files::InspectOptions options{.spelling = files::Spelling::flags};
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
