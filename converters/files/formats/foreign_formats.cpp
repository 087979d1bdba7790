#include "files/formats/foreign_formats.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

namespace restride::files {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view resave = "load the array with its own library, and write it with numpy.save";

constexpr std::string_view old_matlab_advice =
    "in MATLAB, save it again with -v7; or load it with scipy.io.loadmat, and write it with numpy.savez";

struct Signature {
  std::string_view start;
  struct {
    std::string_view name;
    std::string_view advice;
  } format;
};

constexpr std::array signatures{
    Signature{git_lfs_signature, {"a Git LFS pointer", "fetch the real file with `git lfs pull`"}},
    Signature{"\x1f\x8b",
              {"a gzip archive of something other than IDX or NIfTI",
               "unpack it with gunzip, or with tar if it is a .tar.gz"}},
    Signature{"\xff\xfe{", {"JSON in UTF-16", "save it as UTF-8"}},
    Signature{"GGUF", {"a GGUF model", "convert the safetensors checkpoint that it was made from"}},
    Signature{"\x89PNG", {"a PNG image", resave}},
    Signature{"\xff\xd8\xff", {"a JPEG image", resave}},
};

/// From protocol 2 a pickle states its version. Before that it ends with a full stop, and starts with a dict, a list or
/// the import of a class.
bool is_pickle(const InputFile& file, std::string_view head) {
  if (head.size() >= 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) {
    return true;
  }
  constexpr std::array starts{"(dp"sv, "(lp"sv, "}q"sv, "]q"sv, "cnumpy"sv, "ccopy_reg\n"sv};
  return std::ranges::any_of(starts, [&](std::string_view start) { return head.starts_with(start); }) &&
         file.peek(file.size() - 1, 1) == ".";
}

ForeignFormat kind_of_pickle(const InputFile& file) {
  // The key lies before or after the images, among the file names, which are at most a few megabytes.
  constexpr std::int64_t reach = std::int64_t{4} << 20;
  const std::string ends = file.peek(0, reach) + file.peek(std::max<std::int64_t>(file.size() - reach, 0), reach);
  if (ends.find("batch_label") != std::string::npos) {
    return {"the python version of CIFAR, a pickle",
            "download the binary version, and pass " + option("input_format", "cifar10") + " or cifar100"};
  }
  return {"a Python pickle", "if you trust it, load it in Python and write the array with numpy.save"};
}

/// Version 4 has no signature: five 32-bit integers, of which the first is a small type code, then a name.
bool is_matlab4(const InputFile& file, std::string_view head) {
  return file.path().ends_with(".mat") && head.size() > 20 &&
         (head.substr(2, 2) == "\0\0"sv || head.starts_with("\0\0"sv));
}

}  // namespace

std::optional<ForeignFormat> foreign_format(const InputFile& file) {
  const std::string head = file.peek(0, 256);
  if (file.peek(257, 5) == "ustar" && file.peek(0, 2048).find("sys_info") != std::string::npos) {
    return ForeignFormat{"a checkpoint in the tar format of PyTorch 0.1",
                         "if you trust it, load it in PyTorch and save it again"};
  }
  for (const Signature& signature : signatures) {
    if (head.starts_with(signature.start)) {
      return ForeignFormat{signature.format.name, std::string(signature.format.advice)};
    }
  }
  if (file.path().ends_with(".img")) {
    return ForeignFormat{"voxels without their header", "name the .hdr file beside it"};
  }
  if (is_pickle(file, head)) {
    return kind_of_pickle(file);
  }
  if (is_matlab4(file, head)) {
    return ForeignFormat{"a MATLAB .mat file of version 4", std::string(old_matlab_advice)};
  }
  return std::nullopt;
}

}  // namespace restride::files
