#include "tensor_file.hpp"

#include <algorithm>

#include "files/conversion.hpp"
#include "files/model/array_info.hpp"
#include "files/stream/transfer.hpp"

namespace restride::python {
namespace {

using namespace files;

constexpr std::int64_t step_bytes = std::int64_t{64} << 20;

/// Serves tensors of any strides as row-major arrays.
class TensorReader final : public Reader {
 public:
  TensorReader(std::span<const NamedTensor> tensors, bool with_records) : tensors_(tensors) {
    for (const auto& [name, view, record] : tensors) {
      const auto extents = view.layout().extents();
      contents_.arrays.push_back({.name = name,
                                  .element = element_of(view.dtype()),
                                  .shape = Extents(extents.begin(), extents.end()),
                                  .layout = with_records ? record : ""});
    }
  }

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }

  void read(std::size_t array, const Box& box, std::span<std::byte> buffer) override {
    TensorView part = tensors_[array].view;
    const Axes axes = part.layout().axes();
    for (int i = 0; i < axes.rank(); ++i) {
      part = part.slice(axes[i], {box.start[i], box.start[i] + box.count[i], 1});
    }
    part.copy_to(TensorView(buffer.data(), part.dtype(), Layout(Format(axes, Order(axes)), box.count)));
  }

 private:
  std::span<const NamedTensor> tensors_;
  Contents contents_;
};

}  // namespace

DType tensor_type(const ElementType& element) {
  try {
    const DType dtype(element.name);
    return dtype.size() == element.size ? dtype : DType::opaque(element.size);
  } catch (const Error&) {
    return DType::opaque(element.size);
  }
}

TensorFile::TensorFile(const std::string& path, const ReadOptions& options)
    : file_(path), stored_(input_format(file_, options).open(file_, options)), reader_(*stored_) {}

void TensorFile::read(std::size_t array, const TensorView& destination, const Poll& poll) {
  const ArrayInfo& info = contents().arrays.at(array);
  if (destination.bytes() != info.bytes() || !info.immovable.empty()) {
    throw Error(ErrorCode::mismatch, "cannot read " + in_quotes(info.name) + " into " + destination.to_string());
  }
  if (info.bytes() == 0) {
    return;
  }
  ElementType native = info.element;
  native.big_endian = false;
  const Extents shape = info.stored_shape();
  const std::int64_t elements = product(shape);
  std::int64_t step = std::max<std::int64_t>(step_bytes / info.element.size, 1);
  if (const Access access = reader_.access(array); access.kind == Access::Kind::chunked && !shape.empty()) {
    // Whole rows of chunks, so that none is decoded twice.
    const std::int64_t row = elements / shape.front() * std::min(access.chunk.front(), shape.front());
    step = std::max<std::int64_t>(step / row, 1) * row;
  }
  auto* next = static_cast<std::byte*>(destination.mutable_data());
  for (std::int64_t first = 0; first < elements; first += step) {
    for (const Box& box : boxes_of_range(shape, first, std::min(step, elements - first))) {
      const std::span bytes(next, static_cast<std::size_t>(box.elements() * info.element.size));
      reader_.read(array, box, bytes);
      match_byte_order(info.element, native, bytes);
      next += bytes.size();
    }
    poll();
  }
}

std::vector<std::string> save_tensors(const std::string& path, std::span<const NamedTensor> tensors, Existing existing,
                                      const Poll& poll) {
  static const FileFormat memory{.name = "memory"};
  const FileFormat& format = output_format(path);
  if (!format.holds_many && tensors.size() != 1) {
    throw Error(ErrorCode::unsupported, "cannot write " + std::to_string(tensors.size()) + " tensors to " + path +
                                            ": its format holds exactly one; write " + extensions_for_many());
  }
  TensorReader reader(tensors, format.holds_layout);
  FilePlan plan = plan_file(reader.contents(), {.offers_select = false}, format);
  for (const NamedTensor& tensor : tensors) {
    if (!format.holds_layout && tensor.record.find('[') != std::string::npos) {
      plan.warnings.push_back("the file cannot record the blocks of " + in_quotes(tensor.name) +
                              "; load it with the axes '" + tensor.record + "'");
    }
  }
  const WriteRequest request{.arrays = plan.arrays, .source = &reader, .source_format = &memory, .path = path};
  const auto warn = [&plan](const std::vector<std::string>& warnings) {
    plan.warnings.insert(plan.warnings.end(), warnings.begin(), warnings.end());
  };
  if (format.check != nullptr) {
    warn(format.check(request));
  }

  OutputFile file(path, existing);
  const auto writer = format.create(file, request);
  Transfer transfer(reader, *writer,
                    {.memory = default_memory / 4 * 3, .output = path, .advance = [&poll](std::int64_t) { poll(); }});
  for (std::size_t i = 0; i < plan.arrays.size(); ++i) {
    if (!writer->claims(i)) {
      transfer.carry(i, plan.arrays[i], plan.treatments[i].move);
    }
  }
  writer->finish();
  warn(writer->warnings());
  file.publish();
  return std::move(plan.warnings);
}

}  // namespace restride::python
