#include <limits>

#include "c_api/arguments.hpp"
#include "c_api/structs.hpp"
#include "files/c_api/result.hpp"

using namespace restride;
using namespace restride::c_api;

namespace {

restride_file_options read_file_options(const restride_file_options* options) {
  const restride_file_options given =
      read_struct(options, offsetof(restride_file_options, user) + sizeof(void*), "restride_file_options");
  if (given.threads < 0 || given.threads > std::numeric_limits<int>::max()) {
    fail(ErrorCode::invalid_argument, "restride_file_options: threads is ", given.threads,
         "; use a count, or 0 for all");
  }
  return given;
}

std::optional<std::string> text_of(const char* text) {
  return text == nullptr ? std::nullopt : std::optional<std::string>(text);
}

std::vector<std::string> texts_of(const char* const* texts, std::int64_t count, const char* name) {
  std::vector<std::string> result;
  for (const char* text : read_items(texts, count, name)) {
    result.emplace_back(required(text, name));
  }
  return result;
}

Device device_of(const restride_file_options& given) {
  return given.device == nullptr ? Device() : Device::parse(given.device);
}

Context context_of(const restride_file_options& given) {
  return {.stream = read_stream(given.stream), .threads = static_cast<int>(given.threads)};
}

files::ProgressHandler handler_of(const restride_file_options& given) {
  return [tell = given.progress, user = given.user](const files::Progress& progress) {
    if (tell != nullptr && tell(user, std::string(progress.activity).c_str(), progress.done, progress.total) != 0) {
      fail(ErrorCode::cancelled, "the call was cancelled");
    }
  };
}

/// Completes any of the options for reading.
template <class Options>
Options with(Options options, const restride_file_options& given) {
  options.input_format = text_of(given.input_format).value_or("");
  options.input_dtype = text_of(given.input_dtype).value_or("");
  if (const auto shape = read_items(given.shape, given.rank, "shape"); given.shape != nullptr) {
    options.shape.emplace(shape.begin(), shape.end());
  }
  if (given.offset != 0) {
    options.offset = given.offset;
  }
  return options;
}

/// As `give`, for a result that is filled in place. Unless it is `needed`, the caller may decline it.
template <class Make>
restride_status give_file(const char* function, restride_file** result, bool needed, const Make& make) noexcept {
  return guard(function, [&] {
    if (needed || result != nullptr) {
      *required(result, "result") = nullptr;
    }
    std::unique_ptr<restride_file> file = make();
    if (result != nullptr) {
      *result = file.release();
    }
  });
}

}  // namespace

restride_status restride_convert(const char* input, const char* output, const restride_file_options* options,
                                 restride_file** result) {
  return give_file(__func__, result, false, [&] {
    const restride_file_options given = read_file_options(options);
    const Transform transform = read_transform(given.transform);
    files::Report report = files::convert(
        required(input, "input"), required(output, "output"),
        with<files::ConvertOptions>({.source = text_of(given.source),
                                     .target = text_of(given.target),
                                     .select = texts_of(given.select, given.select_count, "select"),
                                     .rules = texts_of(given.rules, given.rule_count, "rules"),
                                     .dtype = transform.dtype,
                                     .scale = transform.scale,
                                     .mean = transform.mean,
                                     .std = transform.std,
                                     .inverse = transform.inverse,
                                     .pad = transform.pad,
                                     .force = given.force != 0,
                                     .skip_existing = given.skip_existing != 0,
                                     .verify = given.verify != 0,
                                     .dry_run = given.dry_run != 0,
                                     .memory = given.memory == 0 ? files::ConvertOptions().memory : given.memory,
                                     .device = device_of(given),
                                     .threads = static_cast<int>(given.threads),
                                     .progress = handler_of(given)},
                                    given));
    files::FileHeader header{.warnings = std::move(report.warnings)};
    for (files::ArrayReport& array : report.arrays) {
      header.arrays.push_back(std::move(array.output));
    }
    auto file = std::make_unique<restride_file>(std::move(header));
    file->summary.skipped = report.skipped;
    for (std::size_t i = 0; i < report.arrays.size(); ++i) {
      file->arrays[i].converted = report.arrays[i].converted;
    }
    return file;
  });
}

restride_status restride_load(const char* path, const restride_file_options* options, restride_file** result) {
  return give_file(__func__, result, true, [&] {
    const restride_file_options given = read_file_options(options);
    files::Loaded loaded =
        files::load(required(path, "path"),
                    with<files::LoadOptions>({.axes = text_of(given.axes),
                                              .select = texts_of(given.select, given.select_count, "select"),
                                              .device = device_of(given),
                                              .context = context_of(given),
                                              .progress = handler_of(given)},
                                             given));
    files::FileHeader header{.warnings = std::move(loaded.warnings)};
    for (auto& [name, tensor] : loaded.tensors) {
      const Axes axes = tensor.layout().axes();
      if (tensor.layout().block()) {
        tensor = tensor.to(Format(axes, Order(axes)), {.context = context_of(given)});
        synchronize(tensor.device(), read_stream(given.stream));
      }
      const auto extents = tensor.layout().extents();
      header.arrays.push_back({.name = name,
                               .shape = {extents.begin(), extents.end()},
                               .dtype = tensor.dtype().to_string(),
                               .bytes = tensor.bytes(),
                               .column_major = !tensor.layout().is_dense(Order(axes)),
                               .layout = axes.to_string()});
    }
    auto file = std::make_unique<restride_file>(std::move(header));
    for (std::size_t i = 0; i < loaded.tensors.size(); ++i) {
      file->arrays[i].tensor = &file->tensors.emplace_back(loaded.tensors[i].tensor);
    }
    return file;
  });
}

restride_status restride_save(const char* path, int64_t count, const char* const* names,
                              const restride_tensor* const* tensors, const restride_file_options* options,
                              restride_file** result) {
  return give_file(__func__, result, false, [&] {
    const restride_file_options given = read_file_options(options);
    const auto called =
        names == nullptr && count == 1 ? std::vector<std::string>{"data"} : texts_of(names, count, "names");
    std::vector<files::NamedTensor> named;
    for (const restride_tensor* tensor : read_items(tensors, count, "tensors")) {
      named.emplace_back(called[named.size()], tensor_of(tensor, "tensors"));
    }
    return std::make_unique<restride_file>(files::FileHeader{
        .warnings =
            files::save(required(path, "path"), named,
                        {.force = given.force != 0, .context = context_of(given), .progress = handler_of(given)})});
  });
}

restride_status restride_inspect(const char* path, const restride_file_options* options, restride_file** result) {
  return give_file(__func__, result, true, [&] {
    const restride_file_options given = read_file_options(options);
    return std::make_unique<restride_file>(files::inspect(
        required(path, "path"), with<files::InspectOptions>({.attributes = given.attributes != 0}, given)));
  });
}
