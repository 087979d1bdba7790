#include <netcdf.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "files/formats/hdf5/library.hpp"
#include "files/formats/netcdf3/netcdf3_format.hpp"
#include "files/model/attributes.hpp"
#include "files/model/layout_record.hpp"

namespace restride::files::netcdf3 {
namespace {

using Name = std::array<char, NC_MAX_NAME + 1>;

void check(int status) {
  if (status != NC_NOERR) {
    throw Error(ErrorCode::bad_file,
                std::string("the netCDF library reports \"") + nc_strerror(status) + "\"; check the file with ncdump");
  }
}

ElementType element_from(nc_type type) {
  constexpr std::array names{"int8",  "",       "int16",  "int32", "float32", "float64",
                             "uint8", "uint16", "uint32", "int64", "uint64"};
  return type == NC_CHAR ? ElementType{"bytes1", 1, false, "'|S1'"} : element_of(DType(names.at(type - 1)));
}

/// The library has no locks of its own, and shares its state with HDF5.
class Handle {
 public:
  explicit Handle(const InputFile& file) {
    check_header(file);
    // The library takes some names for URLs, but never one that starts with a slash and has no two in a row.
    std::error_code ignored;
    std::size_t block = std::size_t{64} << 10;
    const hdf5::Lock lock;
    check(nc__open(std::filesystem::canonical(file.path(), ignored).c_str(), NC_NOWRITE, &block, &id_));
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    const hdf5::Lock lock;
    nc_close(id_);
  }

  operator int() const noexcept { return id_; }

 private:
  int id_ = -1;
};

class Netcdf3Reader final : public Reader {
 public:
  explicit Netcdf3Reader(const InputFile& file) : file_(&file), id_(file) {
    const hdf5::Lock lock;
    int dimensions = 0;
    int variables = 0;
    int unlimited = -1;
    check(nc_inq(id_, &dimensions, &variables, nullptr, &unlimited));
    std::set<std::string> unused;
    for (int dimension = 0; dimension < dimensions; ++dimension) {
      Name name{};
      check(nc_inq_dimname(id_, dimension, name.data()));
      unused.emplace(name.data());
    }
    for (int variable = 0; variable < variables; ++variable) {
      for (const std::string& name : contents_.arrays.emplace_back(describe(variable, unlimited)).dimensions) {
        unused.erase(name);
      }
    }
    Roles roles(contents_.arrays);
    roles.follow("", attributes(std::nullopt));
    for (std::size_t i = 0; i < contents_.arrays.size(); ++i) {
      roles.follow(contents_.arrays[i].name, attributes(i));
    }
    if (!unused.empty()) {
      contents_.extras.push_back("dimensions that no variable has: " +
                                 names_text(std::vector(unused.begin(), unused.end())));
    }
    contents_.format_version = "CDF-" + std::to_string(file.peek(3, 1)[0]);
    contents_.shares_dimensions = contents_.has_default_marks = true;
    contents_.described = describe_attributes(*this);
  }

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }

  [[nodiscard]] Attributes attributes(std::optional<std::size_t> array) override {
    Attributes all = attributes_at(array ? static_cast<int>(*array) : NC_GLOBAL);
    std::erase_if(all, [](const Attribute& attribute) { return attribute.name == layout_key; });
    return all;
  }

  void read(std::size_t array, const Box& box, std::span<std::byte> buffer) override {
    const std::vector<std::size_t> start(box.start.begin(), box.start.end());
    const std::vector<std::size_t> count(box.count.begin(), box.count.end());
    const hdf5::Lock lock;
    naming_errors(file_->path(), [&] {
      naming(contents_.arrays[array].name,
             [&] { check(nc_get_vara(id_, static_cast<int>(array), start.data(), count.data(), buffer.data())); });
    });
  }

 private:
  [[nodiscard]] ArrayInfo describe(int variable, int unlimited) const {
    Name name{};
    nc_type type = NC_NAT;
    int rank = 0;
    std::vector<int> dimensions(NC_MAX_VAR_DIMS);
    check(nc_inq_var(id_, variable, name.data(), &type, &rank, dimensions.data(), nullptr));
    ArrayInfo array{.name = name.data(), .element = element_from(type), .shape = {}};
    Chunking chunking;
    for (const int dimension : std::span(dimensions.data(), rank)) {
      std::size_t length = 0;
      check(nc_inq_dim(id_, dimension, name.data(), &length));
      array.shape.push_back(static_cast<std::int64_t>(length));
      array.dimensions.emplace_back(name.data());
      chunking.grows.push_back(dimension == unlimited);
    }
    if (rank > 0 && chunking.grows.front()) {
      array.chunking = std::make_shared<const Chunking>(std::move(chunking));
    }
    if (const std::string record = text_in(attributes_at(variable), layout_key); !record.empty()) {
      array.layout = decode_layout(record, array);
    }
    return array;
  }

  [[nodiscard]] Attributes attributes_at(int variable) const {
    const hdf5::Lock lock;
    int count = 0;
    check(nc_inq_varnatts(id_, variable, &count));
    Attributes all;
    for (int number = 0; number < count; ++number) {
      Name name{};
      nc_type type = NC_NAT;
      std::size_t length = 0;
      check(nc_inq_attname(id_, variable, number, name.data()));
      check(nc_inq_att(id_, variable, name.data(), &type, &length));
      const ElementType element = element_from(type);
      std::vector<std::byte> bytes(length * static_cast<std::size_t>(element.size));
      if (length > 0) {
        check(nc_get_att(id_, variable, name.data(), bytes.data()));
      }
      all.push_back(type == NC_CHAR ? text_attribute(name.data(), text_of(bytes, element))
                                    : attribute_of(name.data(), bytes, DType(element.name)));
    }
    return all;
  }

  const InputFile* file_;
  Handle id_;
  Contents contents_;
};

std::unique_ptr<Reader> open(const InputFile& file, const ReadOptions& /*options*/) {
  return naming_errors(file.path(), [&] { return std::make_unique<Netcdf3Reader>(file); });
}

}  // namespace

const FileFormat format{.name = "netcdf3", .recognises = recognises, .open = open};

}  // namespace restride::files::netcdf3
