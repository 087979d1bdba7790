#include <unordered_set>

#include "files/calls/conversion.hpp"

namespace restride::files {
namespace {

std::string record_for(const Layout& layout) {
  return !layout.block() && unnamed_axes.starts_with(layout.axes().letters()) ? "" : record_of(layout);
}

/// Serves tensors of any strides, on any device, as row-major arrays.
class TensorReader final : public Reader {
 public:
  TensorReader(const std::vector<NamedTensor>& tensors, bool with_records, Context context)
      : tensors_(&tensors), context_(std::move(context)) {
    for (const auto& [name, tensor] : tensors) {
      const Layout stored = tensor.layout().storage();
      contents_.arrays.push_back({.name = name,
                                  .element = element_of(tensor.dtype()),
                                  .shape = Extents(stored.extents().begin(), stored.extents().end()),
                                  .layout = with_records ? record_for(tensor.layout()) : ""});
    }
  }

  [[nodiscard]] const Contents& contents() const noexcept override { return contents_; }

  void read(std::size_t array, const Box& box, std::span<std::byte> buffer) override {
    TensorView part = static_cast<const TensorView&>((*tensors_)[array].tensor).storage();
    const Axes axes = part.layout().axes();
    for (int i = 0; i < axes.rank(); ++i) {
      part = part.slice(axes[i], {box.start[i], box.start[i] + box.count[i], 1});
    }
    part.copy_to(TensorView(buffer.data(), part.dtype(), Layout(Format(axes, Order(axes)), box.count)), context_);
  }

 private:
  const std::vector<NamedTensor>* tensors_;
  Context context_;
  Contents contents_;
};

void check_names(const std::string& path, const FileFormat& format, const std::vector<NamedTensor>& tensors) {
  const std::string subject = "cannot save " + path + ": ";
  if (!format.holds_many && tensors.size() != 1) {
    throw Error(ErrorCode::unsupported, subject + "its format holds exactly one tensor, and there are " +
                                            std::to_string(tensors.size()) + "; write " + extensions_for_many());
  }
  std::unordered_set<std::string_view> seen;
  for (const auto& [name, tensor] : tensors) {
    if ((name.empty() && tensors.size() > 1) || name.find('\0') != std::string::npos || !seen.insert(name).second) {
      throw Error(
          ErrorCode::invalid_argument,
          subject + in_quotes(name) + " is no name for a tensor; give each its own, not empty and with no null byte");
    }
  }
}

}  // namespace

std::vector<std::string> save(const std::string& path, const std::vector<NamedTensor>& tensors,
                              const SaveOptions& options) {
  static const FileFormat memory{.name = "memory"};
  const Speaking speaking(options.spelling);
  const FileFormat& format = output_format(path);
  check_names(path, format, tensors);
  std::vector<std::string> warnings;
  for (const auto& [name, tensor] : tensors) {
    synchronize(tensor.device(), options.context.stream);  // Another thread reads it.
    if (!format.holds_layout && tensor.layout().block()) {
      warnings.push_back("the file cannot record the blocks of " + in_quotes(name) + "; load it with " +
                         option("axes", record_of(tensor.layout())));
    }
  }
  const FilePlan plan =
      convert_input({nullptr, &memory,
                     std::make_unique<TensorReader>(
                         tensors, format.holds_layout || format.dimensions == Dimensions::own, options.context)},
                    format, path,
                    {.selection = {.offers_select = false},
                     .existing = options.force ? Existing::replace : Existing::refuse,
                     .context = {.threads = options.context.threads},
                     .progress = options.progress,
                     .stop = options.stop});
  warnings.insert(warnings.end(), plan.warnings.begin(), plan.warnings.end());
  return warnings;
}

std::vector<std::string> save(const std::string& path, const TensorView& tensor, const SaveOptions& options) {
  return save(path, std::vector<NamedTensor>{{"", tensor}}, options);
}

}  // namespace restride::files
