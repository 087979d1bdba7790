#include "files/calls/batch.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "files/calls/arguments.hpp"
#include "files/calls/conversion.hpp"
#include "files/formats/list.hpp"
#include "files/io/system.hpp"

namespace restride::files {
namespace {

namespace fs = std::filesystem;

/// A folder that is one store counts as a file.
bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) && folder_format(path) == nullptr;
}

/// A file that is named like an array file, or cannot be read, counts too: its conversion then says what is wrong.
bool holds_arrays(const std::string& path, const ReadOptions& options) {
  try {
    return !options.format.empty() || !writable_extension(path).empty() ||
           recognised_format(InputFile(path)) != nullptr;
  } catch (const Error&) {
    return true;
  }
}

void add_folder(const std::string& folder, const ReadOptions& options, std::vector<std::string>& files, Batch& batch) {
  std::error_code error;
  std::set<std::string> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    paths.insert(entry.path().string());
  }
  if (error) {
    throw SystemError(error.value(), "cannot list " + folder + ": " + error.message());
  }
  const std::size_t before = files.size();
  std::vector<std::string> others;
  for (const std::string& path : paths) {
    if (!name_of(path).starts_with('.') && !is_folder(path) && holds_arrays(path, options)) {
      files.push_back(path);
    } else {
      others.push_back(name_of(path));
    }
  }
  if (files.size() == before) {
    throw Error(ErrorCode::io, "cannot convert " + folder + ": the directory has no array files directly in it");
  }
  if (!others.empty()) {
    batch.warnings.push_back("left out what is hidden or no array file in " + folder + ": " + names_text(others));
  }
}

/// Whether the name is that of a format of several files.
bool names_index(const std::string& path) {
  return !writable_extension(path).empty() && output_format(path).sibling_names != nullptr;
}

/// Shards are converted through their index.
void remove_shards(std::vector<std::string>& files) {
  std::set<fs::path> shards;
  for (const std::string& path : files) {
    try {
      if (names_index(path)) {
        const InputFile index(path);
        static_cast<void>(input_format(index).open(index, {}));
        for (const InputFile& shard : index.siblings()) {
          shards.insert(fs::path(shard.path()).lexically_normal());
        }
      }
    } catch (const Error&) {
      continue;  // The conversion of the index reports it.
    }
  }
  std::erase_if(files, [&](const std::string& path) { return shards.contains(fs::path(path).lexically_normal()); });
}

/// Of the formats that are only read, and whose names are usually of this kind.
bool is_model_extension(const std::string& extension) {
  return std::set<std::string>{".pt", ".pth", ".ckpt", ".onnx", ".keras", ".mat"}.contains(extension);
}

std::string output_name(const std::string& input, const std::string& extension) {
  std::string name = name_of(without_closing_slash(input));
  if (extension.empty()) {
    if (writable_extension(name).empty()) {
      throw Error(ErrorCode::invalid_argument, "the name " + printable(name) +
                                                   " chooses no format that restride writes; add " +
                                                   option("output_format") + ", such as npz");
    }
    return name;
  }
  if (name.ends_with(".gz")) {
    name.resize(name.size() - 3);
  }
  const bool is_index = names_index(name);
  name.resize(name.size() - writable_extension(name).size());
  if (const std::size_t dot = name.rfind('.'); dot != std::string::npos && is_model_extension(name.substr(dot))) {
    name.resize(dot);
  } else if (is_index) {
    name.resize(name.size() - writable_extension(name).size());  // That of its shards.
  }
  return name + (extension.starts_with('.') ? "" : ".") + extension;
}

/// An earlier run within one folder has left its outputs among the inputs.
void remove_outputs(std::vector<std::string>& files, const std::function<std::string(const std::string&)>& output_of) {
  const auto place_of = [](const std::string& path) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::absolute(directory_of(path), ignored), ignored) / name_of(path);
  };
  std::set<fs::path> outputs;
  for (const std::string& input : files) {
    if (fs::path output = place_of(output_of(input)); output != place_of(input)) {
      outputs.insert(std::move(output));
    }
  }
  std::erase_if(files, [&](const std::string& path) { return outputs.contains(place_of(path)); });
}

/// Every file that converting `input` would make, with `output` first.
std::vector<std::string> outputs_of(const std::string& input, const std::string& output, const ReadOptions& options) {
  try {
    std::vector<std::string> paths = sibling_paths(input, output, options);
    paths.insert(paths.begin(), output);
    return paths;
  } catch (const Error&) {
    return {output};  // Its conversion reports it.
  }
}

}  // namespace

Batch plan_batch(const std::vector<std::string>& inputs, const std::string& output, const std::string& extension,
                 const ConvertOptions& given) {
  const Speaking speaking(given.spelling);
  const ReadOptions options = read_options(given);
  const bool names_file = !writable_extension(output).empty();
  if (inputs.size() == 1 && !is_folder(inputs.front()) &&
      (names_file || (!output.ends_with('/') && !is_folder(output)))) {
    if (!extension.empty()) {
      throw Error(ErrorCode::invalid_argument, option("output_format") + " is for a folder of outputs; end " + output +
                                                   " with a slash, or let its extension choose the format");
    }
    return {.jobs = {{inputs.front(), without_closing_slash(output)}}};
  }
  Batch batch{.jobs = {}, .folder = output};
  std::vector<std::string> files;
  for (const std::string& input : inputs) {
    if (is_folder(input) && writable_extension(input) == ".zarr") {
      throw Error(ErrorCode::bad_file,
                  "cannot read " + input + ": it has no zarr.json, .zgroup or .zarray, so it is no Zarr store");
    }
    if (is_folder(input)) {
      add_folder(input, options, files, batch);
    } else {
      files.push_back(input);
    }
  }
  if (output.empty() || (names_file && !is_folder(output))) {
    throw Error(ErrorCode::invalid_argument, "a folder or several inputs convert into a folder, and '" + output +
                                                 "' names a file; name a folder last");
  }
  if (!extension.empty()) {
    static_cast<void>(output_format(output_name("NAME", extension)));
  }
  remove_shards(files);
  const auto output_of = [&](const std::string& input) {
    return output + (output.ends_with('/') ? "" : "/") + output_name(input, extension);
  };
  if (given.skip_existing) {
    remove_outputs(files, output_of);
  }
  std::map<std::string, std::string> taken;
  for (const std::string& input : files) {
    const std::string path = output_of(input);
    for (const std::string& made : outputs_of(input, path, options)) {
      if (const auto [first, is_new] = taken.emplace(made, input); !is_new) {
        throw Error(ErrorCode::invalid_argument, printable(first->second + " and " + input + " would both " +
                                                           (made == path ? "become " : "write ") + made) +
                                                     "; convert them into different folders");
      }
    }
    batch.jobs.push_back({input, path});
  }
  return batch;
}

void make_folder(const std::string& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw SystemError(error.value(), "cannot create the folder " + folder + ": " + error.message());
  }
}

}  // namespace restride::files
