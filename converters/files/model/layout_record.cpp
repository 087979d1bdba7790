#include "files/model/layout_record.hpp"

#include <charconv>

#include "files/model/box.hpp"
#include "layout/pattern.hpp"
#include "restride/error.hpp"

namespace restride::files {
namespace {

// Version 2 is only written where it is needed, so that older releases read all other files.
constexpr int plain_version = 1;
constexpr int record_version = 2;

bool is_blocked(std::string_view layout) { return layout.find('[') != std::string_view::npos; }

Layout blocked_layout(std::string_view text, const ArrayInfo& array) {
  const std::optional<Pad> extent = take_extent(text);
  const Format format(text);
  if (!extent || !format.order().block() || format.order().without_block() != Order(format.axes())) {
    throw Error(ErrorCode::invalid_argument, "it is not of the form NCHW[C4]:C=3");
  }
  return stored_layout(array, format, extent);
}

}  // namespace

std::string encode_layout(const std::string& layout) {
  return std::to_string(is_blocked(layout) ? record_version : plain_version) + ":" + layout;
}

std::string decode_layout(std::string_view record, const ArrayInfo& array) {
  const std::string start =
      "the layout record '" + printable(record.substr(0, 80)) + "' of '" + printable(array.name) + "' ";
  const std::string way_out = "; correct or remove its " + std::string(layout_key) + " entry";
  int version = 0;
  const auto length =
      static_cast<std::size_t>(std::from_chars(record.begin(), record.end(), version).ptr - record.begin());
  if (version > record_version) {
    throw Error(ErrorCode::unsupported, start + "has version " + std::to_string(version) +
                                            ", and this restride reads up to version " +
                                            std::to_string(record_version) + "; use a newer restride");
  }
  if (version < plain_version || !record.substr(length).starts_with(':')) {
    throw Error(ErrorCode::bad_file, start + "is malformed" + way_out);
  }
  const std::string misfit = start + "does not fit the shape " + shape_text(array.shape) + way_out;
  Pattern pattern;
  try {
    if (version == record_version) {
      return record_of(blocked_layout(record.substr(length + 1), array));
    }
    pattern = Pattern(record.substr(length + 1));
  } catch (const Error& error) {
    throw Error(ErrorCode::bad_file, error.code() == ErrorCode::mismatch ? misfit : start + "is malformed" + way_out);
  }
  if (pattern.rank() != array.shape.size()) {
    throw Error(ErrorCode::bad_file, misfit);
  }
  return pattern.to_string();
}

std::optional<Axes> recorded_axes(const ArrayInfo& array) {
  if (array.layout.empty() || is_blocked(array.layout) || !Pattern(array.layout).is_plain()) {
    return std::nullopt;
  }
  return Axes(array.layout);
}

std::optional<Axes> named_axes(const ArrayInfo& array) {
  std::string letters;
  for (const std::string& name : array.dimensions) {
    const std::string own = name.substr(name.rfind('/') + 1);
    const char letter = own.size() == 1 ? detail::capital(own.front()) : '?';
    if (letter < 'A' || letter > 'Z' || letters.find(letter) != std::string::npos) {
      return std::nullopt;
    }
    letters += letter;
  }
  return letters.empty() || std::ssize(letters) > max_rank ? std::nullopt : std::optional(Axes(letters));
}

std::optional<Pad> take_extent(std::string_view& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    return std::nullopt;
  }
  Pad pad;
  const auto [end, status] = std::from_chars(text.begin() + equals + 1, text.end(), pad.extent);
  if (equals < 2 || text[equals - 2] != ':' || status != std::errc{} || end != text.end() || pad.extent < 0) {
    throw Error(ErrorCode::invalid_argument,
                "'" + printable(text) + "' must end with one axis and its true extent, as in NCHW[C4]:C=3");
  }
  pad.axis = detail::capital(text[equals - 1]);
  text = text.substr(0, equals - 2);
  return pad;
}

Layout stored_layout(const ArrayInfo& array, const Format& format, const std::optional<Pad>& extent) {
  const Block block = format.order().block();
  const std::size_t rank = format.axes().letters().size();
  if (array.shape.size() != rank + (block ? 1 : 0) || (block && array.shape.back() != block.size)) {
    throw Error(ErrorCode::mismatch,
                format.to_string() + " does not fit the shape " + shape_text(array.shape) + ", which needs " +
                    std::to_string(rank) + " axes" +
                    (block ? " and then one for the " + std::to_string(block.size) + " lanes of a block" : ""));
  }
  if (extent && block && extent->axis != block.axis) {
    throw Error(ErrorCode::mismatch, format.to_string() + " takes the true extent of " + block.axis + " only");
  }
  const Axes axes = Layout(format, Extents(rank, 1)).storage().axes();
  const Layout layout(Format(axes, Order(array.column_major ? axes.reversed() : axes)), array.shape);
  if (block) {
    return layout.as_blocked(block.axis, extent ? extent->extent : -1);
  }
  if (extent && extent->extent > layout.extent(extent->axis)) {
    throw Error(ErrorCode::mismatch, "the true extent of " + std::string(1, extent->axis) + " cannot be " +
                                         std::to_string(extent->extent) + " in " + layout.to_string());
  }
  return extent ? layout.slice(extent->axis, {0, extent->extent}).layout : layout;
}

std::optional<Layout> recorded_layout(const ArrayInfo& array) {
  if (is_blocked(array.layout)) {
    return blocked_layout(array.layout, array);
  }
  const std::optional<Axes> axes = recorded_axes(array);
  return axes ? std::optional(stored_layout(array, {*axes, Order(*axes)}, {})) : std::nullopt;
}

std::string record_of(const Layout& layout) {
  const Block block = layout.block();
  const std::string format = Format(layout.axes(), Order(layout.axes(), block)).to_string();
  return block ? format + ':' + block.axis + '=' + std::to_string(layout.extent(block.axis)) : format;
}

}  // namespace restride::files
