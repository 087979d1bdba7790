#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <chrono>
#include <csignal>

#include "../arguments.hpp"
#include "../storage.hpp"
#include "files/calls/arguments.hpp"
#include "files/calls/batch.hpp"
#include "files/io/system.hpp"

/// Paths and the names in a file need not be UTF-8, so strings cross with `surrogateescape`, or as bytes.
template <>
struct nanobind::detail::type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const object encoded = PyBytes_Check(source.ptr())
                               ? borrow(source)
                               : steal(PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"));
    if (!encoded) {
      PyErr_Clear();
      return false;
    }
    value.assign(PyBytes_AsString(encoded.ptr()), static_cast<std::size_t>(PyBytes_Size(encoded.ptr())));
    return true;
  }

  static handle from_cpp(const std::string& text, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  }
};

namespace restride::python {
namespace {

using Poll = files::ProgressHandler;
using Listener = std::optional<nb::callable>;
using Strings = std::vector<std::string>;
using MaybeText = std::optional<std::string>;
using Reading = std::tuple<std::string, std::string, std::optional<files::Extents>, std::optional<std::int64_t>>;
/// Chunks, shards, the compression, Zarr's version, the type to pack into, and whether to unpack.
using Storing = std::tuple<files::AxisExtents, files::AxisExtents, MaybeText, int, MaybeText, bool>;
/// The lists drop, split, join, add and rename, and the files like and recipe.
using Porting = std::tuple<Strings, Strings, Strings, Strings, Strings, MaybeText, MaybeText>;
using MaybePart = std::optional<std::tuple<std::string, int, std::int64_t, std::int64_t>>;

/// Completes any of the options for reading.
template <class Options>
Options with(Options options, const Reading& reading) {
  std::tie(options.input_format, options.input_dtype, options.shape, options.offset) = reading;
  options.spelling = files::Spelling::python;
  return options;
}

PyObject* exception_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::io:
      return PyExc_OSError;
    case ErrorCode::out_of_memory:
      return PyExc_MemoryError;
    case ErrorCode::no_device:
    case ErrorCode::device:
      return PyExc_RuntimeError;
    default:
      return PyExc_ValueError;
  }
}

/// Runs `call(poll)` without the GIL. `poll` tells `progress` if there is one, and on the main thread lets Python's
/// signal handlers run. Either may raise.
template <class Call>
auto run(const Listener& progress, const Call& call) {
  using Clock = std::chrono::steady_clock;
  const nb::module_ threading = nb::module_::import_("threading");
  const bool handles_signals = threading.attr("current_thread")().is(threading.attr("main_thread")());
  const Poll poll = [handles_signals, &progress, next = Clock::now()](const files::Progress& now) mutable {
    const bool tells = progress.has_value();
    if (((handles_signals || tells) && Clock::now() >= next) || (tells && now.done == now.total)) {
      const nb::gil_scoped_acquire gil;
      if (PyErr_CheckSignals() != 0) {
        throw nb::python_error();
      }
      if (tells) {
        (*progress)(std::string(now.activity), now.done, now.total);
      }
      next = Clock::now() + std::chrono::milliseconds(50);
    }
  };
  try {
    const WithoutGil released;
    return call(poll);
  } catch (const files::SystemError& error) {
    // OSError's constructor chooses the subclass.
    const nb::object raised = nb::handle(PyExc_OSError)(error.number(), files::printable(error.what()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
    throw nb::python_error();
  } catch (const Error& error) {
    PyErr_SetString(exception_for(error.code()), files::message_of(error).c_str());
    throw nb::python_error();
  }
}

nb::tuple convert(const std::string& input, const std::string& output, const MaybeText& source, const MaybeText& target,
                  const Strings& select, const Strings& rules, const Reading& reading, bool force, bool skip_existing,
                  bool verify, bool dry_run, const std::string& memory, const std::string& device, int threads,
                  const nb::tuple& values, const Storing& storing, const Porting& porting, const MaybePart& part,
                  const Listener& progress) {
  const Transform transform =
      parse_transform(values[0], values[1], values[2], values[3], nb::cast<bool>(values[4]), values[5]);
  const files::Report report = run(progress, [&](const Poll& poll) {
    const auto& [chunks, shards, compress, zarr_format, pack, unpack] = storing;
    auto options = with<files::ConvertOptions>({.source = source,
                                                .target = target,
                                                .select = select,
                                                .rules = rules,
                                                .dtype = transform.dtype,
                                                .scale = transform.scale,
                                                .mean = transform.mean,
                                                .std = transform.std,
                                                .inverse = transform.inverse,
                                                .pad = transform.pad,
                                                .chunks = chunks,
                                                .shards = shards,
                                                .compress = compress,
                                                .zarr_format = zarr_format,
                                                .pack = pack ? std::optional(DType(*pack)) : std::nullopt,
                                                .unpack = unpack,
                                                .force = force,
                                                .skip_existing = skip_existing,
                                                .verify = verify,
                                                .dry_run = dry_run,
                                                .memory = files::parse_size(memory),
                                                .device = Device::parse(device),
                                                .threads = threads,
                                                .progress = poll},
                                               reading);
    std::tie(options.drop, options.split, options.join, options.add, options.rename, options.like, options.recipe) =
        porting;
    if (part) {
      files::convert_part({input, output}, options, {get<0>(*part), get<1>(*part), get<2>(*part), get<3>(*part)});
    }
    return part ? files::Report() : files::convert(input, output, options);
  });
  nb::list arrays;
  for (const files::ArrayReport& array : report.arrays) {
    Strings sources{array.input.name};
    std::ranges::transform(array.more_inputs, std::back_inserter(sources), &files::ArrayHeader::name);
    arrays.append(nb::make_tuple(array.output.name, array.output.shape, array.converted, array.scratch_bytes, sources));
  }
  Strings dropped;
  std::ranges::transform(report.dropped, std::back_inserter(dropped), &files::ArrayHeader::name);
  return nb::make_tuple(report.skipped, arrays, report.warnings, dropped);
}

nb::tuple plan_batch(const Strings& inputs, const std::string& folder, const std::string& extension,
                     const std::string& format, bool skip_existing) {
  const files::ConvertOptions options{
      .skip_existing = skip_existing, .input_format = format, .spelling = files::Spelling::python};
  const auto batch = run({}, [&](const Poll&) { return files::plan_batch(inputs, folder, extension, options); });
  nb::list jobs;
  for (const files::Job& job : batch.jobs) {
    jobs.append(nb::make_tuple(job.input, job.output));
  }
  return nb::make_tuple(jobs, batch.warnings);
}

nb::tuple load(const std::string& path, const std::vector<std::pair<std::string, std::string>>& axes,
               const Strings& select, const std::string& device, const Reading& reading, const Listener& progress) {
  const Device place = parse_device(nb::str(device.c_str()), BareCuda::current);
  const files::Loaded loaded = run(progress, [&](const Poll& poll) {
    return files::load(path, with<files::LoadOptions>(
                                 {.axes_by_name = axes, .select = select, .device = place, .progress = poll}, reading));
  });
  nb::dict tensors;
  for (const auto& [name, tensor] : loaded.tensors) {
    tensors[nb::cast(name)] = adopt(tensor, {}, {});
  }
  return nb::make_tuple(tensors, loaded.warnings);
}

Strings save(const std::string& path, const std::vector<std::pair<std::string, const Array*>>& items, bool force,
             const Listener& progress) {
  std::vector<files::NamedTensor> tensors;
  tensors.reserve(items.size());
  for (const auto& [name, array] : items) {
    if (const Device device = array->view.device(); !device.is_host()) {
      array->storage->continue_on(array->storage->native_stream(device), device);
    }
    array->storage->finish();
    Transform transform;
    const TensorView view = array->source_for(transform);
    const Format own(view.layout().axes(), view.layout().memory_order());
    tensors.emplace_back(name, array->swapped ? view.to(own, {.transform = transform}) : Tensor(view, nullptr));
  }
  return run(progress, [&](const Poll& poll) {
    return files::save(path, tensors, {.force = force, .progress = poll, .spelling = files::Spelling::python});
  });
}

nb::dict dict_of(const std::vector<files::Attribute>& attributes) {
  nb::dict result;
  for (const files::Attribute& attribute : attributes) {
    result[nb::cast(attribute.name)] = std::visit(
        [&]<class Values>(const Values& values) -> nb::object {
          if constexpr (std::is_same_v<Values, std::monostate>) {
            return nb::none();
          } else {
            return attribute.is_scalar ? nb::cast(values.front()) : nb::cast(values);
          }
        },
        attribute.values);
  }
  return result;
}

nb::tuple inspect(const std::string& path, bool attributes, const Reading& reading) {
  const files::FileHeader file = run({}, [&](const Poll&) {
    return files::inspect(path, with<files::InspectOptions>({.attributes = attributes}, reading));
  });
  nb::dict arrays;
  for (const files::ArrayHeader& array : file.arrays) {
    arrays[nb::cast(array.name)] = nb::make_tuple(
        nb::tuple(nb::cast(array.shape)), array.dtype, array.descr, array.big_endian,
        std::string(array.column_major ? "F" : "C"), array.bytes, array.layout, nb::tuple(nb::cast(array.dimensions)),
        dict_of(array.attributes), array.immovable, nb::tuple(nb::cast(array.chunks)),
        nb::tuple(nb::cast(array.shards)), nb::tuple(nb::cast(array.codecs)));
  }
  return nb::make_tuple(file.format, file.version, file.bytes, arrays, dict_of(file.attributes), file.writer,
                        file.also_holds, file.warnings);
}

struct sigaction outer_action;  // NOLINT(*-avoid-non-const-global-variables)

/// Steps aside for good, so that the fault happens again under the handler that was there before.
void clean_up_after_crash(int number, siginfo_t* cause, void* /*context*/) {
  if (files::fragile_library() != nullptr) {
    files::remove_temporary_files();
  }
  ::sigaction(number, &outer_action, nullptr);
  if (cause->si_code <= 0) {
    static_cast<void>(std::raise(number));  // It was sent, and is no fault.
  }
}

void bind(nb::module_& module) {
  nb::module_::import_("restride._core");  // It registers `Array`.
  watch_interpreter();
  struct sigaction action{};
  action.sa_sigaction = clean_up_after_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  ::sigaction(SIGSEGV, &action, &outer_action);

  module.def("convert", convert)
      .def("plan_batch", plan_batch)
      .def("publish_parts",
           [](const std::string& output, const std::string& folder, bool force) {
             run({}, [&](const Poll&) {
               const files::Speaking speaking(files::Spelling::python);
               files::publish_parts(output, folder, force);
             });
           })
      .def("fingerprint",
           [](const std::string& folder) { return run({}, [&](const Poll&) { return files::fingerprint(folder); }); })
      .def("load", load)
      .def("save", save)
      .def("inspect", inspect);
}

}  // namespace
}  // namespace restride::python

NB_MODULE(_files, module) { restride::python::bind(module); }  // NOLINT: the macro's names are Python's.
