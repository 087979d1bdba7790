#include "files/calls/recipe.hpp"

namespace restride::files {

Recipe read_recipe(const std::string& path) {
  throw Error(ErrorCode::unsupported, "cannot read " + path +
                                          ": this restride was built without recipes; install libtomlplusplus-dev, and "
                                          "build it again");
}

}  // namespace restride::files
