#include "restride/stack.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "allocation.hpp"
#include "arguments.hpp"
#include "bindings.hpp"
#include "import.hpp"
#include "layout/message.hpp"
#include "verbs.hpp"

namespace restride::python {
namespace {

template <class Value>
Value value_of(const std::string& name, nb::handle given) {
  if (Value value{}; nb::try_cast(given, value)) {
    return value;
  }
  fail(ErrorCode::unsupported, "stack: ", name, " is ", nb::repr(given).c_str(), ", which is not made of integers");
}

/// From a number, a sequence, or an array of any library.
template <class Value>
std::vector<Value> list_of(const std::string& name, nb::handle given) {
  const nb::object plain = nb::hasattr(given, "tolist") ? given.attr("tolist")() : nb::borrow(given);
  const auto one = [&](nb::handle item) -> Value {
    if constexpr (std::is_same_v<Value, bool>) {
      return item.is(Py_True) || (!item.is(Py_False) && static_cast<bool>(nb::bool_(item)));
    } else {
      return value_of<Value>(name, item);
    }
  };
  if (PySequence_Check(plain.ptr()) == 0) {
    return {one(plain)};
  }
  std::vector<Value> values;
  const nb::tuple items(plain);
  values.reserve(items.size());
  for (const nb::handle item : items) {
    values.push_back(one(item));
  }
  return values;
}

template <class Read>
auto by_axis(const std::string& name, nb::handle given, const Read& read) {
  std::map<char, decltype(read(name, given))> values;
  if (!given.is_none() && !nb::hasattr(given, "items")) {
    fail(ErrorCode::unsupported, "stack: ", name, " is ", nb::repr(given).c_str(), "; give a dict by axis");
  }
  for (const nb::handle item : given.is_none() ? nb::tuple() : given.attr("items")()) {
    values.emplace(letter(nb::str(item[0]).c_str()), read(name, item[1]));
  }
  return values;
}

/// The samples of a call, and the arrays that keep them alive.
class Samples {
 public:
  Samples(nb::handle given, const Axes& axes, std::string_view format) {
    if (nb::isinstance<nb::list>(given) || nb::isinstance<nb::tuple>(given)) {
      const nb::tuple all(given);
      views.reserve(all.size());
      arrays.reserve(all.size());
      for (const nb::handle sample : all) {
        add(sample, axes, all);
      }
      return;
    }
    // An array with one more axis than letters is a sequence too.
    const Axes wanted = Format(format).axes();
    const auto lacking = std::ranges::find_if(wanted.letters(), [&](char axis) { return !axes.contains(axis); });
    const bool has_more =
        lacking != wanted.letters().end() && nb::getattr(given, "ndim", nb::none()).equal(nb::int_(axes.rank() + 1));
    const char batch = !has_more ? '\0' : wanted.contains('N') && !axes.contains('N') ? 'N' : *lacking;
    take(import_array(given, has_more ? Axes(concat(batch, axes)) : axes, nb::none()));
    is_dataset = true;
  }

  std::vector<TensorView> views;
  std::vector<Array> arrays;
  bool is_dataset = false;
  bool swaps = false;

 private:
  void take(Array array) {
    Transform transform;
    views.push_back(array.source_for(transform));
    if (std::exchange(swaps, transform.swap_bytes) != swaps && !arrays.empty()) {
      fail(ErrorCode::mismatch, "it has another byte order than sample 0");
    }
    arrays.push_back(std::move(array));
  }

  void add(nb::handle sample, const Axes& axes, const nb::tuple& all) try {
    if (!arrays.empty() && nb::isinstance<Array>(sample)) {
      const auto& array = nb::cast<const Array&>(sample);
      take(array.view.layout().axes() == axes ? array : array.with(array.view.rename(axes)));
    } else if (!borrow(sample, axes, all)) {
      take(import_array(sample, axes, nb::none()));
    }
  } catch (const Error& error) {
    fail(error.code(), "stack: sample ", views.size(), ": ", error.what());
  }

  /// Wrapping each of a few hundred tensors would take longer than stacking them on a GPU. So PyTorch's integers, for
  /// which no flag changes the meaning of memory, are only looked at, and are held together.
  bool borrow([[maybe_unused]] nb::handle sample, [[maybe_unused]] const Axes& axes,
              [[maybe_unused]] const nb::tuple& all) {
#if RESTRIDE_DLPACK_EXCHANGE
    const Library* library = arrays.empty() ? nullptr : &arrays.front().storage->library;
    if (library == nullptr || library->kind != Library::Kind::torch || library->exchange == nullptr ||
        library->exchange->dltensor_from_py_object_no_sync == nullptr || !sample.type().is(all[0].type()) ||
        std::string_view(Py_TYPE(sample.ptr())->tp_name) != "Tensor") {
      return false;
    }
    DLTensor described{};
    if (library->exchange->dltensor_from_py_object_no_sync(sample.ptr(), &described) != 0) {
      PyErr_Clear();
      return false;
    }
    if (described.dtype.code != kDLInt && described.dtype.code != kDLUInt) {
      return false;
    }
    views.push_back(wrap(described, axes));
    if (Storage& first = *arrays.front().storage; !first.companions) {
      first.companions = all;
      first.is_small = false;
    }
    return true;
#else
    return false;
#endif
  }
};

/// `allocate` gives a writable buffer of so many bytes.
Allocator allocator_of(nb::handle allocate) {
  return [allocate](std::size_t bytes, Device, Stream) {
    const WithGil held;
    const Array memory = import_array(allocate(bytes), "B", nb::none());
    return std::shared_ptr<void>(memory.storage, memory.view.mutable_data());
  };
}

/// The tuples have the keywords of `restride.stack`, in its order.
Array stack_samples(nb::handle given, std::string_view axes, std::string_view format, const nb::tuple& window,
                    const nb::tuple& values, const nb::tuple& place) {
  const Samples samples(given, Axes(axes), format);
  StackOptions options{by_axis("size", window[0], value_of<std::int64_t>),
                       by_axis("start", window[1], list_of<std::int64_t>), by_axis("flip", window[2], list_of<bool>),
                       nb::cast<double>(nb::float_(window[3]))};
  if (!window[4].is_none()) {
    options.index = list_of<std::int64_t>("index", window[4]);
  }
  options.transform =
      parse_transform(values[0], values[1], values[2], values[3], nb::cast<bool>(values[4]), nb::none());
  options.transform.swap_bytes = samples.swaps;
  if (!place[0].is_none()) {
    options.device = parse_device(place[0], BareCuda::current);
  }
  const nb::object out = place[1];
  const std::optional<Array> target =
      out.is_none()
          ? std::nullopt
          : std::optional(import_array(out,
                                       nb::isinstance<Array>(out) ? nb::cast<const Array&>(out).view.layout().axes()
                                                                  : Format(format).axes(),
                                       nb::none())
                              .located());
  options.context.threads = nb::cast<int>(place[3]);
  if (samples.arrays.empty()) {
    return adopt(stack(samples.views, format, options), {}, {});  // It says why not.
  }

  const Array& first = samples.arrays.front();
  const Device result_device = target ? target->view.device() : options.device.value_or(first.view.device());
  const Device gpu = first.view.device().is_host() ? result_device : first.view.device();
  HeldStream held;
  std::vector<Use> uses;
  if (target) {
    target->finish_upload();
    options.out = Tensor(target->view, nullptr);
  }
  if (!gpu.is_host()) {
    held = choose_stream(place[2], gpu, first, target.value_or(first));
    options.context = context_for(first.storage->library, held, options.context.threads);
    for (const Array& array : first.view.device().is_host() ? std::span<const Array>() : samples.arrays) {
      uses.emplace_back(array, gpu, held);
    }
    if (target) {
      uses.emplace_back(*target, gpu, held);
    }
  } else if (!place[4].is_none()) {
    options.context.allocator = allocator_of(place[4]);
  }
  const Tensor batch = [&] {
    const WithoutGil released;
    return samples.is_dataset ? stack(samples.views.front(), format, options) : stack(samples.views, format, options);
  }();
  for (Use& use : uses) {
    use.end();
  }
  if (target) {
    target->storage->note_write();
    return *target;
  }
  return adopt(batch, first.storage->library, result_device == gpu ? held : HeldStream{});
}

}  // namespace

void bind_stack(nb::module_& module) { module.def("stack", stack_samples); }

}  // namespace restride::python
