#pragma once

#include <string>

namespace restride::cli {

/// Makes SIGINT, SIGTERM, SIGHUP and a crash remove temporary files before they end the process, and turns a write past
/// the file size limit into an ordinary error.
void install_signal_handlers();

/// Names the file that a crash inside a format's library is to be blamed on.
void note_input(const std::string& path);

}  // namespace restride::cli
