#include "files/stream/subarrays.hpp"

#include <algorithm>
#include <functional>

namespace restride::files {

UnfoldedReader::UnfoldedReader(Reader& folded) : folded_(&folded) {
  if (std::ranges::any_of(folded.contents().arrays, [](const ArrayInfo& array) { return array.subarray != nullptr; })) {
    std::ranges::for_each(changed_.emplace(folded.contents()).arrays, unfold_array);
  }
}

Access UnfoldedReader::access(std::size_t array) const {
  Access access = folded_->access(array);
  if (const auto& inner = folded_->contents().arrays[array].subarray; inner && access.kind == Access::Kind::chunked) {
    access.chunk.insert(access.chunk.end(), inner->shape.begin(), inner->shape.end());
  }
  return access;
}

void UnfoldedReader::read(std::size_t array, const Box& box, std::span<std::byte> buffer) {
  const ArrayInfo& info = folded_->contents().arrays[array];
  if (!info.subarray) {
    folded_->read(array, box, buffer);
    return;
  }
  const auto start = box.start.begin() + std::ssize(info.shape);
  const auto count = box.count.begin() + std::ssize(info.shape);
  const Box outer{{box.start.begin(), start}, {box.count.begin(), count}};
  const Box inner{{start, box.start.end()}, {count, box.count.end()}};
  if (inner.count == info.subarray->shape) {
    folded_->read(array, outer, buffer);
    return;
  }

  // The file gives only whole elements, so they are read a few at a time, and cut.
  const std::int64_t size = info.element.size;
  const std::int64_t base = info.subarray->base.size;
  const std::int64_t step = std::max<std::int64_t>((std::int64_t{1} << 18) / size, 1);
  std::vector<std::byte> whole;
  auto next = buffer.begin();
  for (std::int64_t done = 0; done < outer.elements(); done += step) {
    const std::int64_t some = std::min(step, outer.elements() - done);
    for (Box part : info.shape.empty() ? std::vector{outer} : boxes_of_range(outer.count, done, some)) {
      std::ranges::transform(part.start, outer.start, part.start.begin(), std::plus());
      whole.resize(static_cast<std::size_t>(part.elements() * size));
      folded_->read(array, part, whole);
      for (auto element = whole.begin(); element != whole.end(); element += size) {
        for_each_run(info.subarray->shape, inner, [&](std::int64_t first, std::int64_t length) {
          next = std::copy_n(element + (first * base), length * base, next);
        });
      }
    }
  }
}

}  // namespace restride::files
