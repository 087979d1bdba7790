// The attributes and elements of the objects that replica.cpp makes.
#include <algorithm>
#include <cstring>

#include "files/formats/hdf5/attributes.hpp"
#include "files/formats/hdf5/element_types.hpp"
#include "files/formats/hdf5/replica.hpp"
#include "files/formats/hdf5/sparse.hpp"
#include "files/formats/hdf5/values.hpp"
#include "files/model/layout_record.hpp"

namespace restride::files::hdf5 {
namespace {

constexpr std::int64_t batch_bytes = std::int64_t{1} << 20;
constexpr std::int64_t variable_batch_elements = 256;

void copy_raw_chunk(hid_t from, hid_t to, const Extents& corner, std::size_t size) {
  std::vector<std::byte> bytes(size);
  const std::uint32_t skipped_filters = read_raw_chunk(from, corner, bytes);
  check(
      H5Dwrite_chunk(to, H5P_DEFAULT, skipped_filters, Dims(corner.begin(), corner.end()).data(), size, bytes.data()));
}

}  // namespace

void Replica::copy_contents(const Task& task) {
  const Id from = open_object(source_->id(), task.source);
  const auto type = named_types_.find(task.source);
  Id to = type != named_types_.end() ? share(type->second) : open_object(file_, twins_.at(task.source));
  copy_contents(from, to, task);
  to.close();
}

void Replica::copy_contents(hid_t from, hid_t to, const Task& task) {
  const auto found = plans_.find(task.source);
  const ArrayPlan* plan = found == plans_.end() ? nullptr : found->second;
  const bool new_layout = plan != nullptr && plan->output.layout != plan->input.layout;
  const bool new_type = plan != nullptr && !keeps_type(*plan);
  const auto names_type = [](const ElementType& element) { return needs_dtype_attribute(element.name, element.size); };

  const bool is_netcdf = source_->contents().shares_dimensions;
  const Attributes changes = plan != nullptr ? plan->attributes : Attributes();
  for (const std::string& name : attribute_names(from)) {
    const bool outdated = name == layout_key
                              ? new_layout
                              : name == dtype_attribute && new_type &&
                                    (names_type(plan->input.element) || names_type(plan->output.element));
    if (!outdated && std::ranges::count(changes, name, &Attribute::name) == 0) {
      naming('@' + name, [&] { copy_attribute(from, to, name, task); });
    }
  }
  for (const Attribute& change : changes) {
    if (change.values.index() != 0) {
      write_attribute(to, change, is_netcdf);
    }
  }
  if (new_layout && !plan->output.layout.empty()) {
    (is_netcdf ? write_characters : write_text)(to, std::string(layout_key), encode_layout(plan->output.layout));
  }
  if (new_type && names_type(plan->output.element)) {
    write_text(to, dtype_attribute, plan->output.element.name);
  }
  if (const std::string comment = comment_of(from); !comment.empty()) {
    check(H5Oset_comment(to, comment.c_str()));
  }
  if (task.copies_elements) {
    copy_elements(from, to, task);
  }
}

void Replica::copy_attribute(hid_t from, hid_t to, const std::string& name, const Task& task) {
  const Id attribute(H5Aopen(from, name.c_str(), H5P_DEFAULT));
  const Id stored_type(H5Aget_type(attribute));
  const Id type(H5Tcopy(stored_type));
  const Id space(H5Aget_space(attribute));
  Values values(type, space);
  if (!values.bytes().empty()) {
    check(H5Aread(attribute, type, values.bytes().data()));
  }
  std::vector<std::byte> bytes = follow_axes(name, type, values.bytes(), task.source, plans_);
  const bool resized = bytes.size() != values.bytes().size();
  if (resized && bytes.empty()) {
    return;
  }
  redirect(type, bytes, task.path + "@" + name);
  const Id twin(H5Acreate2(to, name.c_str(), output_type(stored_type),
                           resized ? simple_space({bytes.size() / H5Tget_size(type)}) : share(space),
                           Id(H5Aget_create_plist(attribute)), H5P_DEFAULT));
  if (!bytes.empty()) {
    check(H5Awrite(twin, type, bytes.data()));
  }
}

void Replica::copy_elements(hid_t from, hid_t to, const Task& task) {
  const Id type(H5Tcopy(Id(H5Dget_type(from))));
  const Id space(H5Dget_space(from));
  const Dims dims = dims_of(space);
  const Extents chunk = chunk_of(Id(H5Dget_create_plist(from)));
  const bool varies = has_variable_length(type);
  const bool is_plain = !varies && !has_references(type);
  const bool sparse = is_sparse(from);
  const std::int64_t most = varies
                                ? variable_batch_elements
                                : std::max<std::int64_t>(batch_bytes / static_cast<std::int64_t>(H5Tget_size(type)), 1);
  std::int64_t batch = varies ? 1 : most;

  const auto copy_piece = [&](const Box& piece) {
    if (!chunk.empty() && (sparse || is_plain)) {
      const hsize_t bytes = stored_bytes(from, piece.start);
      if (bytes == 0 && sparse) {
        return;
      }
      if (is_plain) {
        copy_raw_chunk(from, to, piece.start, bytes);
        check_going();
        return;
      }
    }
    for (std::int64_t done = 0; done < piece.elements();) {
      const std::int64_t count = std::min(batch, piece.elements() - done);
      const std::int64_t size_before = storage_->size();
      for (Box box : dims.empty() ? std::vector{piece} : boxes_of_range(piece.count, done, count)) {
        std::ranges::transform(box.start, piece.start, box.start.begin(), std::plus());
        select(space, box);
        const Id memory = simple_space({box.count.begin(), box.count.end()});
        Values values(type, memory);
        check(H5Dread(from, type, memory, space, H5P_DEFAULT, values.bytes().data()));
        redirect(type, values.bytes(), task.path);
        check(H5Dwrite(to, type, memory, space, H5P_DEFAULT, values.bytes().data()));
      }
      check_going();
      source_->storage().throw_failure();
      done += count;
      // The length of an element is known only once it is read, so the growth of the file sets the pace.
      batch = std::clamp(storage_->size() - size_before > batch_bytes ? batch / 2 : batch * 2, std::int64_t{1}, most);
    }
  };
  if (const std::optional<Written> written = sparse ? written_chunks(from) : std::nullopt) {
    for (const std::int64_t number : written->numbers) {
      copy_piece(written->chunks[number]);
    }
  } else {
    for_each_piece(Box::whole({dims.begin(), dims.end()}), chunk, copy_piece);
  }
}

void Replica::redirect(hid_t type, std::span<std::byte> values, const std::string& path) {
  for_each_reference(type, values,
                     [&](H5R_type_t kind, std::span<std::byte> reference) { redirect(kind, reference, path); });
}

void Replica::redirect(H5R_type_t kind, std::span<std::byte> reference, const std::string& path) {
  if (std::ranges::all_of(reference, [](std::byte byte) { return byte == std::byte{}; })) {
    return;
  }
  alignas(Address) hdset_reg_ref_t old{};
  std::memcpy(&old, reference.data(), std::min(reference.size(), sizeof old));
  Address target = 0;
  std::memcpy(&target, &old, sizeof target);
  if (kind != H5R_OBJECT || !twins_.contains(target)) {
    const hid_t object = H5Rdereference2(source_->id(), H5P_DEFAULT, kind, &old);
    if (object < 0) {
      std::ranges::fill(reference, std::byte{});
      const std::string warning =
          in_quotes(path) + " refers to an object that no longer exists; the reference is now null";
      if (warnings_.empty() || warnings_.back() != warning) {
        warnings_.push_back(warning);
      }
      return;
    }
    target = address_of(Id(object));
    if (!twins_.contains(target)) {
      create(target, "(an object without a name)", {file_});
    }
  }
  if (kind == H5R_OBJECT) {
    std::memcpy(reference.data(), &twins_.at(target), sizeof(Address));
    return;
  }
  Id region(H5Rget_region(source_->id(), kind, &old));
  if (const auto plan = plans_.find(target); plan != plans_.end() && plan->second->converted) {
    region = follow_axes(region, *plan->second);
  }
  check(H5Rcreate(reference.data(), open_object(file_, twins_.at(target)), ".", kind, region));
}

}  // namespace restride::files::hdf5
