#include <algorithm>

#include "files/calls/arguments.hpp"
#include "files/calls/conversion.hpp"
#include "files/plan/dimensions.hpp"
#include "files/stream/subarrays.hpp"

namespace restride::files {
namespace {

constexpr std::int64_t step_bytes = std::int64_t{64} << 20;

/// An array to read, and the tensor that it becomes.
struct Wanted {
  std::size_t index = 0;
  std::optional<LayoutRequest> declared{};
  DType dtype = DType::opaque(1);
  Layout layout{};
};

/// Why no tensor can hold `array`, or nothing.
std::string obstacle(const ArrayInfo& array) {
  if (!array.immovable.empty() || array.element.size == 0) {
    return array.immovable.empty() ? "has elements of no bytes" : array.immovable;
  }
  return std::ssize(array.shape) > max_rank ? "has more than " + std::to_string(max_rank) + " axes" : "";
}

/// Opaque bytes unless `element` is a number.
DType tensor_type(const ElementType& element) {
  try {
    const DType dtype(element.name);
    return dtype.size() == element.size ? dtype : DType::opaque(element.size);
  } catch (const Error&) {
    return DType::opaque(element.size);
  }
}

/// Gives each wanted array the first of the declared axes that fit it.
void declare_axes(const Contents& contents, const Names& names, const LoadOptions& options,
                  std::vector<Wanted>& wanted) {
  auto declarations = options.axes_by_name;
  if (options.axes) {
    declarations.emplace_back("*", *options.axes);
  }
  const bool single = contents.arrays.size() == 1 && contents.arrays.front().name.empty();
  for (const auto& [glob, axes] : declarations) {
    const LayoutRequest request(axes, std::nullopt, "axes");
    const bool insists = single || (glob != "*" && names.has(glob));
    std::vector<std::size_t> taken;
    for (const std::size_t index : names.matching(glob)) {
      const ArrayInfo& array = contents.arrays[index];
      const auto found = std::ranges::lower_bound(wanted, index, {}, &Wanted::index);
      if (found == wanted.end() || found->index != index || found->declared) {
        continue;
      }
      if (request.from_rank() == array.shape.size() && (insists || fits_by_rank(array) || wanted.size() == 1)) {
        found->declared = request;
        taken.push_back(index);
      } else if (insists) {
        throw Error(ErrorCode::mismatch, in_quotes(array.name) + " has " + std::to_string(array.shape.size()) +
                                             " axes, and " + in_quotes(axes) + " is not one letter for each");
      }
    }
    check_same_dimensions(contents, taken, option("axes", axes), "give the axes of each array by its name");
    if (taken.empty()) {
      throw Error(ErrorCode::mismatch, "the axes " + in_quotes(axes) + (glob == "*" ? "" : " for " + in_quotes(glob)) +
                                           " fit no array to read; " + names.listing());
    }
  }
}

Layout layout_of(ArrayInfo array, const std::optional<LayoutRequest>& declared, std::vector<std::string>& warnings) {
  const std::optional<Layout> recorded = recorded_layout(array);
  if (declared) {
    array.layout = recorded ? array.layout : "";
    return naming(array.name, [&] { return declared->source(array); });
  }
  if (!recorded && !array.layout.empty()) {
    warnings.push_back(in_quotes(array.name) + " is recorded as " + array.layout +
                       ", which a tensor cannot express, so its axes are unnamed");
  }
  const Axes axes =
      (array.layout.empty() ? named_axes(array) : std::nullopt).value_or(unnamed_axes.substr(0, array.shape.size()));
  return recorded ? *recorded : stored_layout(array, Format(axes, Order(axes)), {});
}

std::vector<Wanted> choose(const Contents& contents, const LoadOptions& options, std::vector<std::string>& warnings) {
  const Names names(contents.arrays);
  const std::vector<bool> selected = names.selected(options.select);
  std::vector<Wanted> wanted;
  for (std::size_t i = 0; i < selected.size(); ++i) {
    const ArrayInfo& array = contents.arrays[i];
    if (!selected[i]) {
      continue;
    }
    if (const std::string problem = obstacle(array); problem.empty()) {
      wanted.push_back({.index = i, .dtype = tensor_type(array.element)});
    } else if (array.name.empty() || !options.select.empty()) {
      throw Error(ErrorCode::unsupported,
                  "a tensor cannot hold the array " + in_quotes(array.name) + ", as it " + problem);
    } else {
      warnings.push_back("left out " + in_quotes(array.name) + ", as it " + problem);
    }
  }
  declare_axes(contents, names, options, wanted);
  for (Wanted& one : wanted) {
    const ArrayInfo& array = contents.arrays[one.index];
    if (one.dtype.to_string() != array.element.name) {
      warnings.push_back(in_quotes(array.name) + " has the type " + printable(array.element.name) +
                         ", and is loaded as the bytes of " + one.dtype.to_string());
    }
    one.layout = layout_of(array, one.declared, warnings);
  }
  return wanted;
}

/// Fills the flat `destination` with an array as it is stored. A GPU gets it a step at a time, through `staging`.
void read_array(Reader& reader, std::size_t array, const Tensor& destination, const LoadOptions& options,
                std::vector<std::byte>& staging, Progress& progress) {
  const ArrayInfo& info = reader.contents().arrays[array];
  const std::int64_t size = info.element.size;
  ElementType native = info.element;
  native.big_endian = false;
  const Extents shape = info.stored_shape();
  const std::int64_t elements = product(shape);
  std::int64_t step = std::max<std::int64_t>(step_bytes / size, 1);
  if (const Access access = reader.access(array);
      access.kind == Access::Kind::chunked && elements > 0 && !shape.empty()) {
    // Whole rows of chunks, so that none is decoded twice.
    const std::int64_t row = elements / shape.front() * std::min(access.chunk.front(), shape.front());
    step = std::max<std::int64_t>(step / row, 1) * row;
  }
  const bool direct = destination.device().is_host();
  for (std::int64_t first = 0; first < elements; first += step) {
    const std::int64_t count = std::min(step, elements - first);
    staging.resize(std::max(staging.size(), static_cast<std::size_t>(direct ? 0 : count * size)));
    std::byte* next = direct ? static_cast<std::byte*>(destination.mutable_data()) + first * size : staging.data();
    for (const Box& box : boxes_of_range(shape, first, count)) {
      const std::span bytes(next, static_cast<std::size_t>(box.elements() * size));
      reader.read(array, box, bytes);
      match_byte_order(info.element, native, bytes);
      next += bytes.size();
    }
    if (!direct) {
      const Tensor part = destination.slice('X', {first, first + count});
      TensorView(staging.data(), part.dtype(), part.layout()).copy_to(part, options.context);
    }
    progress.done += count * size;
    if (options.progress) {
      options.progress(progress);
    }
    check_not_stopped(options.stop);
  }
}

}  // namespace

const Tensor& Loaded::at(std::string_view name) const {
  const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
  if (found == tensors.end()) {
    std::vector<std::string> names(tensors.size());
    std::ranges::transform(tensors, names.begin(), &NamedTensor::name);
    throw Error(ErrorCode::out_of_range, "no tensor " + in_quotes(name) + " was loaded; there are " +
                                             (names.empty() ? "none" : names_text(names)));
  }
  return found->tensor;
}

Loaded load(const std::string& path, const LoadOptions& options) {
  const Speaking speaking(options.spelling);
  const std::string subject = "cannot load " + path + ": ";
  ReadOptions reading = read_options(options);
  reading.threads = options.context.threads;
  const Input input = open_input(path, reading);
  check_device(options.device, "load", path);
  UnfoldedReader reader(*input.reader);
  const std::vector<ArrayInfo>& arrays = reader.contents().arrays;
  Loaded loaded{.warnings = reader.contents().notes};
  for (const std::string& extra : options.select.empty() ? reader.contents().unread : std::vector<std::string>()) {
    loaded.warnings.push_back("the file also holds " + extra);
  }
  std::vector<Wanted> wanted;
  try {
    wanted = choose(reader.contents(), options, loaded.warnings);
  } catch (const Error& error) {
    throw_prefixed(subject, error);
  }

  // All memory comes first, so that a lack of it shows before anything is read.
  Progress progress{.activity = "loading"};
  for (const Wanted& one : wanted) {
    const ArrayInfo& array = arrays[one.index];
    try {
      loaded.tensors.emplace_back(
          array.name, Tensor::empty(Format("X"), {product(array.shape)}, one.dtype, options.device, options.context));
    } catch (const Error& error) {
      throw_prefixed(subject + (array.name.empty() ? "" : in_quotes(array.name) + ": "), error);
    }
    progress.total += array.bytes();
  }
  std::vector<std::byte> staging;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    Tensor& tensor = loaded.tensors[i].tensor;
    read_array(reader, wanted[i].index, tensor, options, staging, progress);
    tensor = tensor.through({wanted[i].layout});
  }
  synchronize(options.device, options.context.stream);
  input.store->check_unchanged();
  return loaded;
}

}  // namespace restride::files
