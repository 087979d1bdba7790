#include "c_api/arguments.hpp"

#include <cstddef>
#include <limits>

#include "c_api/status.hpp"
#include "c_api/structs.hpp"
#include "layout/message.hpp"

namespace restride::c_api {
namespace {

CopyPolicy read_policy(std::int64_t copy) {
  switch (copy) {
    case RESTRIDE_COPY_IF_NEEDED:
      return CopyPolicy::if_needed;
    case RESTRIDE_COPY_NEVER:
      return CopyPolicy::never;
    case RESTRIDE_COPY_ALWAYS:
      return CopyPolicy::always;
    default:
      fail(ErrorCode::invalid_argument, "restride_options: copy is ", copy, "; use a RESTRIDE_COPY_ constant");
  }
}

}  // namespace

Options read_options(const restride_options* options) {
  if (options == nullptr) {
    return {};
  }
  const restride_options given =
      read_struct(options, offsetof(restride_options, threads) + sizeof(std::int64_t), "restride_options");
  if (given.bare_format != RESTRIDE_ROW_MAJOR && given.bare_format != RESTRIDE_COLUMN_MAJOR) {
    fail(ErrorCode::invalid_argument, "restride_options: bare_format is ", given.bare_format,
         "; use RESTRIDE_ROW_MAJOR or RESTRIDE_COLUMN_MAJOR");
  }
  if (given.threads < 0 || given.threads > std::numeric_limits<int>::max()) {
    fail(ErrorCode::invalid_argument, "restride_options: threads is ", given.threads, "; use a count, or 0 for all");
  }
  Options result;
  result.bare = given.bare_format == RESTRIDE_COLUMN_MAJOR ? BareFormat::column_major : BareFormat::row_major;
  result.to.copy = read_policy(given.copy);
  if (given.device != nullptr) {
    result.to.device = Device::parse(given.device);
  }
  result.to.context.stream = read_stream(given.stream);
  result.to.context.threads = static_cast<int>(given.threads);
  result.to.transform = read_transform(given.transform);
  return result;
}

Transform read_transform(const restride_transform* transform) {
  const restride_transform given =
      read_struct(transform, offsetof(restride_transform, pad_extents) + sizeof(void*), "restride_transform");
  const auto mean = read_items(given.mean, given.mean_count, "mean");
  const auto spread = read_items(given.std, given.std_count, "std");
  Transform result{.scale = given.scale == 0 ? 1 : given.scale,
                   .mean = {mean.begin(), mean.end()},
                   .std = {spread.begin(), spread.end()},
                   .inverse = given.inverse != 0};
  if (given.dtype != nullptr) {
    result.dtype = DType(given.dtype);
  }
  for (std::size_t i = 0; given.pad_axes != nullptr && given.pad_axes[i] != '\0'; ++i) {
    result.pad.push_back({given.pad_axes[i], required(given.pad_extents, "pad_extents")[i]});
  }
  return result;
}

Format plain(const Format& format) {
  if (format.order().block()) {
    fail(ErrorCode::unsupported, "the format ", format,
         " is blocked, which only C++, Python and the command line take; give the lanes an axis of their own, with "
         "split, and use a plain format");
  }
  return format;
}

restride_array read_array(const restride_array* array) {
  return read_struct(required(array, "array"), offsetof(restride_array, owner) + sizeof(void*), "restride_array");
}

std::span<const std::int64_t> read_list(const std::int64_t* values, std::int64_t count, const char* name) {
  if (count < 0 || count > max_rank) {
    fail(ErrorCode::invalid_argument, "the number of ", name, " is ", count, ", but an array has 0 to ", max_rank,
         " axes");
  }
  return {count == 0 ? values : required(values, name), static_cast<std::size_t>(count)};
}

}  // namespace restride::c_api
