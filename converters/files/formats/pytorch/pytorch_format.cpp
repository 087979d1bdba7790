#include "files/formats/pytorch/pytorch_format.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "files/codecs/compressors.hpp"
#include "files/formats/pytorch/strided.hpp"
#include "files/formats/safetensors/index.hpp"
#include "files/io/zip/archive.hpp"

namespace restride::files::pytorch {
namespace {

/// Views may repeat elements, and many may show one storage. Together they may have this many times the bytes of the
/// storages, beyond an allowance.
constexpr std::int64_t max_expansion = 64;
constexpr std::int64_t expansion_allowance = std::int64_t{1} << 30;

constexpr std::string_view pickle_name = "data.pkl";

/// The folder of the archive that has the pickle, with its slash.
std::optional<std::string> folder_in(const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    if (const std::size_t start = key.find('/') + 1; key.substr(start) == pickle_name) {
      return key.substr(0, start);
    }
  }
  return std::nullopt;
}

bool recognises(const InputFile& file) { return starts_as_checkpoint(file) || zipped::has_member(file, "/data.pkl"); }

class Checkpoint final : public Reader {
 public:
  explicit Checkpoint(const ReadOptions& options) : memory_(options.memory) {}

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }
  [[nodiscard]] Contents& contents() noexcept { return contents_; }

  void add(const InputFile& file) { is_legacy(file) ? add_legacy(file) : add_archive(file); }

  [[nodiscard]] Access access(std::size_t array) const override {
    return {tensors_[array].second->offset ? Access::Kind::random : Access::Kind::sequential};
  }

  void read(std::size_t array, const Box& box, std::span<std::byte> buffer) override {
    const StoredTensor& tensor = tensors_[array].first;
    Storage& storage = *tensors_[array].second;
    const bool reads_all = is_row_major(tensor) && tensor.array.bytes() == storage.bytes;
    const auto read = [&](std::int64_t offset, std::span<std::byte> bytes) {
      if (!storage.offset) {
        storage.archive->read_entry(storage.member, offset, bytes);
        return;
      }
      storage.file->read(*storage.offset + offset, bytes);
      if (storage.crc != 0 && storage.summed < storage.bytes) {
        offset == storage.summed&& reads_all ? sum(storage, bytes, tensor) : sum_the_rest(storage, tensor);
      }
    };
    read_box(tensor, box, read, memory_, buffer);
  }

 private:
  struct Storage {
    const InputFile* file = nullptr;
    std::int64_t bytes = 0;
    /// Absent if it is deflated, as PyTorch's own archives never are.
    std::optional<std::int64_t> offset{};
    zipped::Archive* archive = nullptr;
    std::string member{};
    std::uint32_t crc = 0;  ///< 0 if the writer left it out.
    std::uint32_t sum = 0;  ///< Of the first `summed` bytes.
    std::int64_t summed = 0;
  };
  using Places = std::map<std::string, Storage*>;

  static void sum(Storage& storage, ByteView bytes, const StoredTensor& tensor) {
    storage.sum = zip_checksum(storage.sum, bytes);
    storage.summed += std::ssize(bytes);
    if (storage.summed == storage.bytes && storage.sum != storage.crc) {
      throw Error(ErrorCode::bad_file, "cannot read " + storage.file->path() + ": the storage " +
                                           in_quotes(storage.member) + " of " + in_quotes(tensor.array.name) +
                                           " is damaged (CRC error); copy or download it again");
    }
  }

  static void sum_the_rest(Storage& storage, const StoredTensor& tensor) {
    for (ByteBuffer buffer; storage.summed < storage.bytes;) {
      const std::span bytes = buffer.take(std::min<std::int64_t>(storage.bytes - storage.summed, 1 << 17));
      storage.file->read(*storage.offset + storage.summed, bytes);
      sum(storage, bytes, tensor);
    }
  }

  void add_archive(const InputFile& file) {
    zipped::Archive& archive = archives_.emplace_back(file);
    const std::optional<std::string> folder = folder_in(archive.keys());
    if (!folder) {
      throw Error(ErrorCode::bad_file, "it is a zip archive without data.pkl, and so no PyTorch checkpoint");
    }
    if (archive.size_of(*folder + "constants.pkl")) {
      throw Error(ErrorCode::unsupported,
                  "it is a TorchScript program; write torch.jit.load(path).state_dict() with torch.save");
    }
    const auto cursor_of = [&](const std::string& key) {
      // libzip insists on the CRC, which a writer may leave out.
      const std::int64_t start = archive.member(key).crc == 0 ? archive.offset_of(key).value_or(-1) : -1;
      return Cursor(
          [&archive, key, start](std::int64_t offset, std::span<std::byte> bytes) {
            start >= 0 ? archive.file().read(start + offset, bytes) : archive.read_entry(key, offset, bytes);
          },
          archive.size_of(key).value_or(0));
    };
    Cursor cursor = cursor_of(*folder + std::string(pickle_name));
    const Pickle pickle(cursor);
    const auto sizes = storages_of(pickle);
    Places places;
    for (const auto& [key, size] : sizes) {
      const std::string member = *folder + "data/" + key;
      if (archive.size_of(member).value_or(-1) != size.bytes) {
        throw Error(ErrorCode::bad_file, "its storage " + in_quotes(member) + " is missing, or does not have " +
                                             std::to_string(size.bytes) + " bytes; copy or download it again");
      }
      places[key] = &storages_.emplace_back(
          Storage{&file, size.bytes, archive.offset_of(member), &archive, member, archive.member(member).crc});
    }
    const std::string order = *folder + "byteorder";
    contents_.format_version = "zip";
    add_tensors(take_inventory(pickle, sizes), places,
                archive.size_of(order) == 3 && cursor_of(order).text(3) == "big");
  }

  void add_legacy(const InputFile& file) {
    Cursor cursor(file);
    for (int preamble = 0; preamble < 3; ++preamble) {
      const Pickle ignored(cursor);
    }
    const Pickle pickle(cursor);
    const auto sizes = storages_of(pickle);
    const Pickle keys(cursor);
    Places places;
    for (const Value* key : keys.root().items) {
      const auto found = sizes.find(std::string(key->text));
      if (found == sizes.end() || std::cmp_not_equal(cursor.little_endian(8), found->second.count)) {
        throw Error(ErrorCode::bad_file, "its storage " + in_quotes(key->text) +
                                             " is not as its pickle describes it; copy or download it again");
      }
      places[found->first] = &storages_.emplace_back(Storage{&file, found->second.bytes, cursor.position()});
      cursor.skip(found->second.bytes);
    }
    if (places.size() != sizes.size()) {
      throw Error(ErrorCode::bad_file, "some of its storages are missing; copy or download it again");
    }
    contents_.format_version = "legacy";
    add_tensors(take_inventory(pickle, sizes), places, false);
  }

  void add_tensors(Inventory found, const Places& places, bool big_endian) {
    if (found.tensors.empty() && !found.others.empty()) {
      throw Error(ErrorCode::unsupported, "it holds no plain tensor, but " + found.others +
                                              "; if you trust it, load it in PyTorch and save its state_dict");
    }
    auto room = static_cast<double>(expansion_allowance);
    for (const auto& [key, storage] : places) {
      room += static_cast<double>(storage->bytes) * max_expansion;
    }
    std::unordered_set<std::string> names;
    for (StoredTensor& tensor : found.tensors) {
      ArrayInfo& array = tensor.array;
      if (!names.insert(array.name).second) {
        throw Error(ErrorCode::unsupported,
                    "two of its tensors would be called " + in_quotes(array.name) + "; save it again with other keys");
      }
      room -= static_cast<double>(array.bytes());
      if (room < 0) {
        throw Error(ErrorCode::unsupported, "with " + in_quotes(array.name) + " " + shape_text(array.shape) +
                                                ", its tensors have over " + std::to_string(max_expansion) +
                                                " times the bytes that it stores, which is the limit");
      }
      array.element = big_endian ? element_of(DType(array.element.name), true) : array.element;
      contents_.arrays.push_back(array);
      Storage* storage = places.at(tensor.storage);
      tensors_.emplace_back(std::move(tensor), storage);
    }
    if (!found.others.empty()) {
      contents_.unread.push_back("objects that are no plain tensors: " + found.others);
    }
  }

  std::int64_t memory_;
  Contents contents_;
  std::deque<zipped::Archive> archives_;
  std::deque<Storage> storages_;
  std::vector<std::pair<StoredTensor, Storage*>> tensors_;
};

std::unique_ptr<Reader> open_file(const InputFile& file, const ReadOptions& options) {
  auto reader = std::make_unique<Checkpoint>(options);
  naming_errors(file.path(), [&] { reader->add(file); });
  return reader;
}

bool is_index(const InputFile& file) {
  try {
    const auto shards = safetensors::is_index(file) ? safetensors::read_index(file).shard_of : safetensors::Metadata();
    return !shards.empty() && recognises(InputFile(sibling_path(file.path(), shards.begin()->second)));
  } catch (const Error&) {
    return false;  // It is read as an index of safetensors, which reports this.
  }
}

std::unique_ptr<Reader> open_index(const InputFile& file, const ReadOptions& options) {
  auto reader = std::make_unique<Checkpoint>(options);
  naming_errors(file.path(), [&] {
    safetensors::add_shards(file, safetensors::read_index(file), reader->contents(),
                            [&](const InputFile& shard) { reader->add(shard); });
  });
  return reader;
}

}  // namespace

const FileFormat format{.name = "pytorch", .recognises = recognises, .open = open_file, .holds_many = true};
const FileFormat sharded_format{
    .name = "pytorch-index", .recognises = is_index, .open = open_index, .holds_many = true};

}  // namespace restride::files::pytorch
