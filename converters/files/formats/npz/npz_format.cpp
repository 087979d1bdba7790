#include "files/formats/npz/npz_format.hpp"

#include <optional>
#include <unordered_set>
#include <utility>

#include "files/formats/npy/header.hpp"
#include "files/formats/npy/void_types.hpp"
#include "files/formats/npz/npz_reader.hpp"
#include "files/io/messages.hpp"
#include "files/io/zip/archive.hpp"
#include "files/io/zip/archive_writer.hpp"

namespace restride::files::npz {
namespace {

/// From another .npz, every member keeps its name, place and compression. Otherwise members are stored.
class NpzWriter final : public OffsetWriter {
 public:
  NpzWriter(OutputFile& file, const WriteRequest& request, const NpzReader* source)
      : OffsetWriter(request), writer_(file, source != nullptr ? source->archive().comment() : "") {
    std::span<const std::size_t> others;
    if (source != nullptr && !source->other_members().empty()) {
      others = source->other_members();
      original_.emplace(source->archive().file());
    }
    for (const ArrayPlan& array : request.arrays) {
      zipped::Member member{.name = array.output.name + std::string(array_suffix)};
      if (source != nullptr) {
        const std::size_t index = source->member_of(array.ancestor);
        for (; !others.empty() && others.front() < index; others = others.subspan(1)) {
          carry(others.front());
        }
        const std::string name = std::exchange(member, source->archive().members()[index]).name;
        member.name = array.output.name == source->contents().arrays[array.ancestor].name ? member.name : name;
      }
      std::string header = npy::header_bytes(array.output);
      member.size = std::ssize(header) + array.output.bytes();
      writer_.add(member, std::move(header));
    }
    for (const std::size_t other : others) {
      carry(other);
    }
  }

  [[nodiscard]] Access access(std::size_t /*array*/) const override { return {.kind = Access::Kind::sequential}; }
  void write_bytes(std::size_t /*array*/, std::int64_t /*offset*/, std::span<const std::byte> bytes) override {
    writer_.write(bytes);
  }
  void finish() override { writer_.finish(); }

 private:
  void carry(std::size_t member) {
    writer_.add(original_->members()[member], [this, member](std::int64_t offset, std::span<std::byte> buffer) {
      original_->read(member, offset, buffer);
    });
  }

  /// The input, opened again for the writing thread.
  std::optional<zipped::Archive> original_;
  zipped::ArchiveWriter writer_;
};

std::unique_ptr<Reader> open(const InputFile& file, const ReadOptions& options) {
  return naming_errors(file.path(), [&] { return std::make_unique<NpzReader>(file, options); });
}

/// NumPy looks for a key among the members first, so the array `a`, in the member `a.npy`, hides the array `a.npy`.
std::vector<std::string> hidden_names(const WriteRequest& request) {
  std::unordered_set<std::string_view> stems;
  for (const ArrayPlan& array : request.arrays) {
    if (const std::string_view name = array.output.name; name.ends_with(array_suffix)) {
      stems.insert(name.substr(0, name.size() - array_suffix.size()));
    }
  }
  std::vector<std::string> hidden;
  for (const ArrayPlan& array : request.arrays) {
    if (stems.contains(array.output.name)) {
      hidden.push_back(array.output.name + std::string(array_suffix));
    }
  }
  return hidden;
}

std::vector<std::string> check(const WriteRequest& request) {
  std::vector<std::string> escaping;
  for (const ArrayPlan& array : request.arrays) {
    const std::string& name = array.output.name;
    if (name.starts_with('/') || name.starts_with("../") || name.find("/../") != std::string::npos) {
      escaping.push_back(name);
    }
    if (const std::string problem = zipped::name_problem(name + std::string(array_suffix)); !problem.empty()) {
      throw Error(ErrorCode::unsupported,
                  "the name " + in_quotes(name) + " " + problem + "; rename it, or write .safetensors instead");
    }
  }
  std::vector<std::string> warnings = npy::void_type_warnings(request);
  if (const std::vector<std::string> hidden = hidden_names(request); !hidden.empty()) {
    warnings.push_back("NumPy gives another array for " + names_text(hidden) +
                       ", the one without .npy in its name; add a second .npy to the key, or write another format");
  }
  if (!escaping.empty()) {
    warnings.push_back(
        "load the output with NumPy and do not unzip it, because some names read as paths outside its "
        "folder: " +
        names_text(escaping));
  }
  return warnings;
}

std::unique_ptr<Writer> create(OutputFile& file, const WriteRequest& request) {
  return std::make_unique<NpzWriter>(file, request, dynamic_cast<const NpzReader*>(request.source));
}

}  // namespace

const FileFormat format{.name = "npz",
                        .extensions = ".npz",
                        .recognises = is_zip,
                        .open = open,
                        .check = check,
                        .create = create,
                        .takes_type = true,
                        .holds_many = true,
                        .holds_column_major = true,
                        .is_sequential = [](const std::string&) { return true; }};

}  // namespace restride::files::npz
