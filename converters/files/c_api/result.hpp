#pragma once

#include <deque>
#include <list>
#include <vector>

#include "c_api/handles.hpp"
#include "restride/files.h"
#include "restride/files.hpp"

/// Holds what a call returned, and C's view of it.
struct restride_file {  // NOLINT(readability-identifier-naming): the C header names it.
  explicit restride_file(restride::files::FileHeader found);
  restride_file(const restride_file&) = delete;
  restride_file& operator=(const restride_file&) = delete;
  ~restride_file() = default;

  restride::files::FileHeader header;
  restride_file_summary summary{};
  std::vector<restride_file_array> arrays;
  std::deque<restride_tensor> tensors;

 private:
  const char* const* lend(const std::vector<std::string>& texts);
  const restride_attribute* lend(const std::vector<restride::files::Attribute>& attributes);

  std::list<std::vector<const char*>> texts_;
  std::list<std::vector<restride_attribute>> attributes_;
};
