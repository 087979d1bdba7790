#include "files/formats/pytorch/strided.hpp"

#include <algorithm>

#include "files/plan/move.hpp"
#include "restride/tensor_view.hpp"

namespace restride::files::pytorch {
namespace {

/// Reading this much more costs no more than another call does.
constexpr std::int64_t free_bytes = 4096;

struct Axis {
  std::int64_t count = 0;
  std::int64_t stride = 0;  ///< In the storage.
  std::int64_t step = 0;    ///< In the buffer.
};

/// Reads runs of the storage end to end, and has the kernels put their elements in order.
class Gather {
 public:
  Gather(const ReadStorage& read, std::int64_t size, std::int64_t memory)
      : read_(&read), size_(size), memory_(memory) {}

  /// `axes` have falling strides. `first` counts elements.
  void run(std::vector<Axis> axes, std::int64_t first, std::byte* buffer) {
    std::erase_if(axes, [](const Axis& axis) { return axis.count == 1; });
    // A run spans the innermost axes, for as long as most of what lies in it is wanted.
    std::size_t outer = axes.size();
    std::int64_t span = 1;
    for (std::int64_t wanted = 1; outer > 0; --outer) {
      const Axis& axis = axes[outer - 1];
      const std::int64_t longer = span + (axis.count - 1) * axis.stride;
      wanted *= axis.stride == 0 ? 1 : axis.count;
      if (longer / 2 > wanted && (axis.stride - span) * size_ > free_bytes) {
        break;
      }
      span = longer;
    }
    Extents counts;
    Extents strides;
    Extents steps;
    for (const Axis& axis : axes) {
      counts.push_back(axis.count);
      strides.push_back(axis.stride);
      steps.push_back(axis.step);
    }
    const Extents runs(counts.begin(), counts.begin() + static_cast<std::ptrdiff_t>(outer));
    if (!axes.empty() && (std::ssize(axes) > max_rank || product(runs) > memory_ / size_ / span)) {
      const std::int64_t half = axes[0].count / 2;
      std::vector<Axis> rest = axes;
      rest[0].count -= axes[0].count = half;
      run(axes, first, buffer);
      run(rest, first + half * axes[0].stride, buffer + half * axes[0].step * size_);
      return;
    }
    const std::span bytes = held_.take(static_cast<std::size_t>(product(runs) * span * size_));
    const Extents places = dense_strides(runs);
    for (std::int64_t number = 0; number < product(runs); ++number) {
      std::int64_t start = first;
      for (std::size_t axis = 0; axis < outer; ++axis) {
        start += number / places[axis] % runs[axis] * strides[axis];
      }
      (*read_)(start* size_, bytes.subspan(number * span * size_, span * size_));
    }
    std::ranges::transform(places, strides.begin(), [&](std::int64_t place) { return place * span; });
    const Axes letters = placeholder_axes(axes.size());
    TensorView(bytes.data(), DType::opaque(size_), Layout(letters, counts, strides))
        .copy_to(TensorView(buffer, DType::opaque(size_), Layout(letters, counts, steps)), {.threads = 1});
  }

 private:
  const ReadStorage* read_;
  std::int64_t size_;
  std::int64_t memory_;
  ByteBuffer held_;
};

void apply_signs(const StoredTensor& tensor, std::span<std::byte> elements) {
  const ElementType& element = tensor.array.element;
  const bool is_complex = element.name.starts_with("complex");
  const auto size = static_cast<std::size_t>(element.size / (is_complex ? 2 : 1));
  for (std::size_t part = 0; part < elements.size() / size; ++part) {
    if (tensor.is_negated != (tensor.is_conjugated && is_complex && part % 2 == 1)) {
      elements[part * size + (element.big_endian ? 0 : size - 1)] ^= std::byte{0x80};
    }
  }
}

}  // namespace

bool is_row_major(const StoredTensor& tensor) {
  const Extents dense = dense_strides(tensor.array.shape);
  for (std::size_t axis = 0; axis < dense.size(); ++axis) {
    if (tensor.array.shape[axis] > 1 && tensor.strides[axis] != dense[axis]) {
      return false;
    }
  }
  return true;
}

void read_box(const StoredTensor& tensor, const Box& box, const ReadStorage& read, std::int64_t memory,
              std::span<std::byte> buffer) {
  const std::int64_t size = tensor.array.element.size;
  if (is_row_major(tensor)) {
    std::span rest = buffer;
    for_each_run(tensor.array.shape, box, [&](std::int64_t first, std::int64_t count) {
      read((tensor.offset + first) * size, rest.first(static_cast<std::size_t>(count * size)));
      rest = rest.subspan(static_cast<std::size_t>(count * size));
    });
  } else {
    const Extents steps = dense_strides(box.count);
    std::vector<Axis> axes;
    std::int64_t first = tensor.offset;
    for (std::size_t axis = 0; axis < steps.size(); ++axis) {
      axes.push_back({box.count[axis], tensor.strides[axis], steps[axis]});
      first += box.start[axis] * tensor.strides[axis];
    }
    std::ranges::sort(axes, std::greater(), &Axis::stride);
    Gather(read, size, memory).run(axes, first, buffer.data());
  }
  if (tensor.is_conjugated || tensor.is_negated) {
    apply_signs(tensor, buffer);
  }
}

}  // namespace restride::files::pytorch
