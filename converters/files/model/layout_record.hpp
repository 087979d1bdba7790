#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "files/model/array_info.hpp"
#include "restride/layout.hpp"
#include "restride/transform.hpp"

// How a file remembers the axes of an array's stored shape: a version, a colon, and one side of a rule.
// `1:NCHW`, `1:OI-H-W`, `1:O(CHW)`. Version 2 is for a blocked format, with the true extent: `2:NCHW[C4]:C=17`.
namespace restride::files {

/// The name of an HDF5 dataset's attribute. In safetensors metadata, a colon and the tensor's name follow it.
inline constexpr std::string_view layout_key = "restride_layout";

/// The text to store for `ArrayInfo::layout`, which is not empty.
[[nodiscard]] std::string encode_layout(const std::string& layout);

/// `ArrayInfo::layout` from the stored text. Throws `unsupported` for a newer version, and `bad_file` if it is
/// malformed or does not fit the rank of `array`.
[[nodiscard]] std::string decode_layout(std::string_view record, const ArrayInfo& array);

/// The recorded axes, if they are plain letters.
[[nodiscard]] std::optional<Axes> recorded_axes(const ArrayInfo& array);

/// The axes, if the name of each dimension is another single letter.
[[nodiscard]] std::optional<Axes> named_axes(const ArrayInfo& array);

/// Takes an ending such as `:C=17` off `text`. Throws `invalid_argument` if it is malformed.
[[nodiscard]] std::optional<Pad> take_extent(std::string_view& text);

/// The axes of `format` over the header of `array`, which has the lanes of any block as one more axis, last. `extent`
/// cuts off padding. Throws `mismatch` if the shape does not fit.
[[nodiscard]] Layout stored_layout(const ArrayInfo& array, const Format& format, const std::optional<Pad>& extent);

/// The recorded layout, if it is plain letters or blocked.
[[nodiscard]] std::optional<Layout> recorded_layout(const ArrayInfo& array);

/// `ArrayInfo::layout` for an array that is row-major in the axes of `layout`: `NCHW` or `NCHW[C4]:C=17`.
[[nodiscard]] std::string record_of(const Layout& layout);

/// The axes of a tensor that nobody has named, which are never recorded. They have no N, C, H or W, so that none is
/// taken for an image's.
inline constexpr std::string_view unnamed_axes = "PQRSTUVEFGJKLMAB";

}  // namespace restride::files
