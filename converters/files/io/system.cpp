#include "files/io/system.hpp"

namespace restride::files {

std::string directory_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

std::string name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string sibling_path(const std::string& path, const std::string& name) {
  if (name.empty() || name == "." || name == ".." || name.find('/') != std::string::npos || printable(name) != name) {
    throw Error(ErrorCode::bad_file,
                path + " refers to '" + printable(name) + "', which is not the name of a file in the same folder");
  }
  return directory_of(path) + name;
}

}  // namespace restride::files
