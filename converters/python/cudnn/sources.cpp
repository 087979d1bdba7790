#include "sources.hpp"

#include <nanobind/stl/string.h>

#include "layout/message.hpp"

namespace restride::python {
namespace {

nb::object wrap_by_position(nb::handle array) {
  constexpr std::string_view letters = "ABCDEFGH";
  const auto rank = nb::cast<std::size_t>(nb::getattr(array, "ndim", nb::int_(0)));
  return nb::module_::import_("restride").attr("wrap")(array, std::string(letters.substr(0, rank)));
}

}  // namespace

Tensor Sources::add(nb::handle given) {
  const nb::object wrapped = nb::isinstance<Array>(given) ? nb::borrow(given) : wrap_by_position(given);
  const Array& array = nb::cast<const Array&>(wrapped);
  usage_.add(array);
  if (const Device device = array.view.device(); device != gpu_) {
    elsewhere_ = true;
    if (!device.is_host()) {
      synchronize(device, array.storage->native_stream(device).stream);
      array.storage->finish();
    }
  }
  return {array.view, nullptr};
}

cudnn::NamedTensors Sources::add_state_dict(nb::handle parameters) {
  if (!nb::hasattr(parameters, "items")) {
    fail(ErrorCode::unsupported, "load_pytorch: the parameters are a ", nb::inst_name(parameters).c_str(),
         "; give a module's state_dict()");
  }
  cudnn::NamedTensors named;
  for (const nb::handle item : parameters.attr("items")()) {
    named.emplace(nb::str(item[0]).c_str(), add(item[1]));
  }
  return named;
}

void Sources::load(nb::handle stream, const std::function<void(const Context&)>& work) {
  const Context context = usage_.begin(stream.is_none() ? nb::handle() : stream);
  {
    const WithoutGil released;
    work(context);
    if (elsewhere_) {
      synchronize(gpu_, context.stream);  // Nothing holds pinned memory for its upload.
    }
  }
  usage_.end();
}

}  // namespace restride::python
