#include "cuda/fused/names.hpp"

#include "cuda/fused/selection.hpp"
#include "cuda/move/selection.hpp"

namespace restride::cuda {
namespace {

/// Takes the place of a launcher, and lists each name once.
struct Namer {
  void add(const std::string& name) const {
    if (("," + *names + ",").find(" " + name + ",") == std::string::npos) {
      *names += (names->empty() ? " " : ", ") + name;
    }
  }

  template <class Kernel>
  void operator()(const Kernel& /*kernel*/) const {
    add(Kernel::name);
  }

  void operator()(const Plan& plan, const std::byte* source, std::byte* destination) const {
    if (const Problem problem(plan, source, destination); plan.family() == Family::contiguous) {
      add("memcpy");
    } else if (reverses_channels(problem)) {
      launch_moves(as_piece(problem), *this);
    } else {
      launch_kernels(problem, *this);
    }
  }

  std::string* names;
};

}  // namespace

std::string kernel_name(const Plan& plan, const std::byte* source, std::byte* destination) {
  std::string names;
  Namer{&names}(plan, source, destination);
  return names.substr(1);
}

std::string kernel_name(const FusedPlan& plan, const std::byte* source, std::byte* destination) {
  std::string names;
  launch_fused(plan, source, destination, Namer{&names}, Namer{&names});
  return names.substr(1);
}

}  // namespace restride::cuda
