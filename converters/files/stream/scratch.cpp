#include "files/stream/scratch.hpp"

#include <sys/statvfs.h>

#include <algorithm>
#include <numeric>

#include "files/io/input_file.hpp"
#include "files/plan/move.hpp"
#include "files/plan/schedule.hpp"
#include "restride/tensor_view.hpp"

namespace restride::files {
namespace {

constexpr std::int64_t staging_bytes = std::int64_t{1} << 20;

bool meet(const Box& a, const Box& b) {
  for (std::size_t axis = 0; axis < a.start.size(); ++axis) {
    if (a.start[axis] >= b.start[axis] + b.count[axis] || b.start[axis] >= a.start[axis] + a.count[axis]) {
      return false;
    }
  }
  return true;
}

Box shifted(Box box, const Extents& by, int sign) {
  for (std::size_t axis = 0; axis < by.size(); ++axis) {
    box.start[axis] += sign * by[axis];
  }
  return box;
}

}  // namespace

Scratch::Scratch(const std::string& output, std::int64_t element_size, std::vector<std::byte> fill, Context context)
    : name_("the scratch file beside " + output),
      descriptor_(open_nameless(directory_of(output), name_)),
      element_size_(element_size),
      context_(std::move(context)),
      fill_(std::move(fill)) {
  staging_.resize(static_cast<std::size_t>(std::max(staging_bytes, element_size)));
}

void Scratch::check_room(std::int64_t bytes) const {
  struct statvfs disk{};
  // Some network file systems report no size.
  if (::fstatvfs(descriptor_.get(), &disk) == 0 && disk.f_blocks > 0 && disk.f_frsize > 0 &&
      static_cast<std::uint64_t>(bytes) / disk.f_frsize > disk.f_bfree) {
    throw SystemError(ENOSPC, "cannot write " + name_ + ": it needs " + std::to_string(bytes) +
                                  " bytes, and the disk has " + std::to_string(disk.f_bfree * disk.f_frsize) +
                                  "; write to another disk, or give a larger " + option("memory"));
  }
}

void Scratch::write(const Box& box, const std::byte* bytes) {
  pieces_.push_back({box, end_});
  const std::int64_t size = box.elements() * element_size_;
  write_all(descriptor_, end_, {bytes, static_cast<std::size_t>(size)}, name_);
  end_ += size;
}

void Scratch::adopt(const Box& box, const std::string& path) {
  if (others_.empty() || others_.back() != path) {
    others_.push_back(path);
    end_ = 0;
  }
  pieces_.push_back({box, end_, others_.size()});
  end_ += box.elements() * element_size_;
}

void Scratch::read_bytes(std::int64_t offset, std::span<std::byte> buffer) const {
  while (!buffer.empty()) {
    const ssize_t count = ::pread(descriptor_.get(), buffer.data(), buffer.size(), offset);
    if (count > 0) {
      offset += count;
      buffer = buffer.subspan(static_cast<std::size_t>(count));
    } else if (count == 0 || errno != EINTR) {
      throw io_error("read", name_);
    }
  }
}

void Scratch::read(const Box& box, std::byte* buffer) {
  const DType dtype = DType::opaque(element_size_);
  const Axes axes = placeholder_axes(box.count.size());
  const Extents strides = dense_strides(box.count);
  if (!fill_.empty()) {
    TensorView(fill_.data(), dtype, Layout(axes, box.count, Extents(strides.size())))
        .copy_to(TensorView(buffer, dtype, Layout(axes, box.count, strides)), context_);
  }
  for (const Piece& piece : pieces_) {
    if (!meet(box, piece.box)) {
      continue;
    }
    const Box shared = intersection(box, piece.box);
    const auto other = piece.file == 0 ? nullptr : std::make_unique<InputFile>(others_[piece.file - 1]);
    const Grid parts{shared.count, natural_tile(shared.count, {}, element_size_, staging_bytes)};
    for (std::int64_t number = 0; number < parts.size(); ++number) {
      const Box part = shifted(parts[number], shared.start, 1);
      std::span<std::byte> rest = staging_;
      for_each_run(piece.box.count, shifted(part, piece.box.start, -1), [&](std::int64_t first, std::int64_t count) {
        const auto bytes = static_cast<std::size_t>(count * element_size_);
        const std::int64_t offset = piece.offset + first * element_size_;
        other ? other->read(offset, rest.first(bytes)) : read_bytes(offset, rest.first(bytes));
        rest = rest.subspan(bytes);
      });
      const Extents start = shifted(part, box.start, -1).start;
      std::byte* target =
          buffer + element_size_ * std::inner_product(start.begin(), start.end(), strides.begin(), std::int64_t{0});
      TensorView(staging_.data(), dtype, Layout(axes, part.count, dense_strides(part.count)))
          .copy_to(TensorView(target, dtype, Layout(axes, part.count, strides)), context_);
    }
  }
}

}  // namespace restride::files
