#include "arguments.hpp"

#include "layout/message.hpp"

namespace restride::python {

namespace {

/// The keyword that `explain` adds to a call.
constexpr std::string_view explain_keyword = "_explain";

}  // namespace

nb::handle Arguments::take() {
  const nb::handle value = PyTuple_GetItem(values_.ptr(), taken_++);
  if (!value) {
    throw nb::python_error();
  }
  return value.is_none() ? nb::handle() : value;
}

cudnn::Operand Arguments::use(std::string_view name, nb::handle given) {
  if (!nb::isinstance<Array>(given)) {
    fail(ErrorCode::unsupported, operation_, ": ", name, " is a ", nb::inst_name(given).c_str(),
         ", not a restride.Tensor; name its axes with restride.wrap(", name, ", axes)");
  }
  const Array& array = nb::cast<const Array&>(given);
  usage_.add(array);
  return array.view;
}

nb::handle Arguments::require(std::string_view name) {
  const nb::handle given = take();
  if (!given) {
    fail(ErrorCode::unsupported, operation_, ": the argument ", name, " is missing");
  }
  return given;
}

cudnn::Operand Arguments::tensor(std::string_view name) { return use(name, require(name)); }

double Arguments::number(std::string_view name) {
  double value = 0;
  convert(name, require(name), value);
  return value;
}

cudnn::Operand Arguments::use_vector(std::string_view name, nb::handle given) {
  return nb::isinstance<Array>(given) ? use(name, given)
                                      : use(name, nb::module_::import_("restride").attr("wrap")(given, "C"));
}

cudnn::Operand Arguments::vector(std::string_view name) { return use_vector(name, require(name)); }

std::optional<cudnn::Operand> Arguments::optional_vector(std::string_view name) {
  const nb::handle given = take();
  return given ? std::optional(use_vector(name, given)) : std::nullopt;
}

bool Arguments::asks_for_account() const {
  const auto options = nb::borrow<nb::dict>(shared_);
  return options.contains(explain_keyword.data()) || !options.get("report", nb::none()).is_none();
}

struct Arguments::Shared {
  cudnn::CallOptions call;
  nb::handle out, stream, report;
  bool explains = false;
};

Arguments::Shared Arguments::read_shared() {
  Shared shared;
  for (const auto& [key, given] : nb::borrow<nb::dict>(shared_)) {
    const std::string_view name = nb::borrow<nb::str>(key).c_str();
    const nb::handle value = given.is_none() ? nb::handle() : given;
    const auto read_into = [&](auto& option) {
      if (value) {
        convert(name, value, option);
      }
    };
    if (name == "format") {
      read_into(shared.call.format);
    } else if (name == "out") {
      read_into(shared.call.out);
      writes_last(value ? 1 : 0);
      shared.out = value;
    } else if (name == "copy") {
      std::optional<bool> copy;
      read_into(copy);
      shared.call.copy = !copy ? CopyPolicy::if_needed : (*copy ? CopyPolicy::always : CopyPolicy::never);
    } else if (name == "measure") {
      read_into(shared.call.measure);
    } else if (name == "batch_limit") {
      read_into(shared.call.batch_limit);
    } else if (name == "roles") {
      read_into(shared.call.roles);
    } else if (name == "stream") {
      shared.stream = value;
    } else if (name == "report") {
      shared.report = value;
    } else if (name == explain_keyword) {
      shared.explains = true;
    } else {
      fail(ErrorCode::unsupported, operation_, ": there is no option `", name, '`');
    }
  }
  if (shared.report && PyCallable_Check(shared.report.ptr()) == 0) {
    refuse("report", shared.report, "a function that takes an Explanation, such as print");
  }
  return shared;
}

nb::object Arguments::run_for(const std::function<Results(const cudnn::CallOptions&)>& operation, bool single) {
  Shared shared = read_shared();
  cudnn::CallOptions& call = shared.call;
  const nb::handle out = shared.out;
  const nb::handle report = shared.report;
  if (shared.explains) {
    return nb::cast(cudnn::explain(operation, call));
  }

  cudnn::Explanation account;
  call.report = report ? &account : nullptr;
  call.context = usage_.begin(shared.stream);
  Results results;
  {
    const WithoutGil released;
    results = operation(call);
  }
  usage_.end();

  nb::list objects;
  for (const std::optional<Tensor>& result : results) {
    if (!result) {
      objects.append(nb::none());
    } else if (out && result->data() == call.out->data() && result->layout() == call.out->layout()) {
      objects.append(out);
    } else {
      objects.append(usage_.adopt(*result));
    }
  }
  if (report) {
    report(std::move(account));
  }
  return single ? nb::object(objects[0]) : nb::tuple(objects);
}

void define(nb::module_& module, const char* name, nb::object (*binding)(Arguments&)) {
  module.def(name, [name, binding](const nb::dict& shared, const nb::args& values) {
    Arguments arguments(name, values, shared);
    return binding(arguments);
  });
}

std::vector<Bindings::Function>& Bindings::all() {
  static std::vector<Function> functions;
  return functions;
}

}  // namespace restride::python
