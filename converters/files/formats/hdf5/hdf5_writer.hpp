#pragma once

#include <memory>

#include "files/io/input_file.hpp"
#include "files/io/output_file.hpp"
#include "files/model/writer.hpp"

namespace restride::files::hdf5 {

/// As `FileFormat::check`.
[[nodiscard]] std::vector<std::string> check_request(const WriteRequest& request);

[[nodiscard]] std::unique_ptr<Writer> create_writer(OutputFile& file, const WriteRequest& request);

}  // namespace restride::files::hdf5
