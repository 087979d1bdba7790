#include "usage.hpp"

#include <algorithm>

#include "../allocation.hpp"
#include "layout/message.hpp"

namespace restride::python {

std::vector<Array> Usage::arrays() const {
  std::vector<Array> all;
  std::ranges::transform(parts_, std::back_inserter(all), &Part::array);
  return all;
}

void Usage::mark_written(std::size_t last_added) {
  for (Part& part : std::span(parts_).last(last_added)) {
    part.written = true;
  }
}

Context Usage::begin(nb::handle argument) {
  std::optional<HeldStream> chosen = argument ? std::optional(parse_stream(argument)) : std::nullopt;
  const auto first = std::ranges::find_if(parts_, [](const Part& part) { return !part.array.view.device().is_host(); });
  if (first == parts_.end()) {
    return {};
  }
  gpu_ = first->array.view.device();
  library_ = first->array.storage->library;
  for (const Part& part : parts_) {
    if (std::optional<HeldStream> current = part.array.storage->library.current_stream(gpu_)) {
      library_ = part.array.storage->library;
      chosen = chosen ? chosen : current;
      break;
    }
  }
  stream_ = chosen ? *chosen : first->array.storage->native_stream(gpu_);

  // All are asked before any moves on, because two arrays may be views of one storage.
  for (Part& part : parts_) {
    if (part.array.view.device() == gpu_) {
      part.native = part.array.storage->native_stream(gpu_);
    }
  }
  for (const Part& part : parts_) {
    if (part.native) {
      follow(gpu_, part.native->stream, stream_.stream);
      part.array.storage->continue_on(stream_, gpu_);
    }
  }
  return context_for(library_, stream_);
}

void Usage::end() {
  for (const Part& part : parts_) {
    if (part.native) {
      part.array.storage->leave_on(stream_, gpu_);  // Another thread may have moved on while the GIL was released.
      rejoin(gpu_, stream_.stream, part.native->stream);
    }
    if (part.written) {
      part.array.storage->note_write();
    }
  }
}

Array Usage::adopt(const Tensor& result) const {
  if (result.owner() == nullptr) {
    const auto source = std::ranges::find_if(parts_, [&](const Part& part) {
      return part.array.view.data() == result.data() || shares_memory(part.array.view, result);
    });
    if (source == parts_.end()) {
      fail(ErrorCode::invalid_argument, "the result ", result, " has no owner");
    }
    return source->array.with(result);
  }
  return python::adopt(result, library_, stream_);
}

}  // namespace restride::python
