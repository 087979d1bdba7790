#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "restride/files.hpp"

namespace restride::cli {

/// One line on standard error that rewrites itself, and is gone at the end. It prints only to a terminal.
class ProgressLine {
 public:
  /// `prefix` starts the line, as in `[3/20] `.
  explicit ProgressLine(std::string prefix);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ProgressLine(ProgressLine&&) = delete;
  ProgressLine& operator=(ProgressLine&&) = delete;
  ~ProgressLine();

  void show(const files::Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  std::string prefix_;
  bool enabled_;
  std::string_view activity_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_;
};

}  // namespace restride::cli
