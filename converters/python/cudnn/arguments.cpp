#include "arguments.hpp"

#include <algorithm>

#include "layout/message.hpp"

namespace restride::python {

Arguments::Arguments(std::string_view operation, const std::vector<std::string_view>& positional, const nb::args& args,
                     const nb::kwargs& keywords)
    : operation_(operation) {
  if (args.size() > positional.size()) {
    fail(ErrorCode::unsupported, operation, ": ", args.size(), " arguments are given by position, but it takes ",
         positional.size(), "; give options by keyword");
  }
  left_.reserve(args.size() + keywords.size());
  for (std::size_t i = 0; i < args.size(); ++i) {
    left_.emplace_back(positional[i], args[i]);
  }
  for (const auto& [key, value] : keywords) {
    const std::string_view name = nb::borrow<nb::str>(key).c_str();
    if (std::ranges::any_of(left_, [&](const auto& other) { return other.first == name; })) {
      fail(ErrorCode::unsupported, operation, ": ", name, " is given twice");
    }
    left_.emplace_back(name, value);
  }
}

nb::handle Arguments::take(std::string_view name) {
  const auto found = std::ranges::find_if(left_, [&](const auto& argument) { return argument.first == name; });
  if (found == left_.end()) {
    return {};
  }
  const nb::handle value = found->second;
  left_.erase(found);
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
  const nb::handle given = take(name);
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

std::optional<cudnn::Operand> Arguments::optional_vector(std::string_view name) {
  const nb::handle given = take(name);
  if (!given) {
    return std::nullopt;
  }
  return nb::isinstance<Array>(given) ? use(name, given)
                                      : use(name, nb::module_::import_("restride").attr("wrap")(given, "C"));
}

void Arguments::refuse_others() const {
  if (!left_.empty()) {
    fail(ErrorCode::unsupported, operation_, ": there is no option `", left_.front().first, '`');
  }
}

nb::object Arguments::run_for(const std::function<Results(const cudnn::CallOptions&)>& operation, bool single) {
  cudnn::CallOptions call;
  std::optional<bool> copy;
  const nb::handle out = take("out");
  if (out) {
    call.out = use("out", out);
  }
  read("format", call.format);
  read("copy", copy);
  read("measure", call.measure);
  read("batch_limit", call.batch_limit);
  read("roles", call.roles);
  if (copy) {
    call.copy = *copy ? CopyPolicy::always : CopyPolicy::never;
  }
  const nb::handle stream = take("stream");
  const nb::handle report = take("report");
  const nb::handle explain = take(explain_keyword);
  refuse_others();
  if (report && PyCallable_Check(report.ptr()) == 0) {
    refuse("report", report, "a function that takes an Explanation, such as print");
  }
  if (explain) {
    return nb::cast(cudnn::explain(operation, call));
  }

  cudnn::Explanation account;
  call.report = report ? &account : nullptr;
  call.context.stream = usage_.begin(stream);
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

void define(nb::module_& module, const char* name, std::vector<std::string_view> positional, const char* doc,
            nb::object (*binding)(Arguments&)) {
  std::string signature = concat("def ", name, '(');
  for (const std::string_view parameter : positional) {
    signature += concat(parameter, ", ");
  }
  signature += "**options)";
  module.def(
      name,
      [name, binding, positional = std::move(positional)](const nb::args& args, const nb::kwargs& keywords) {
        Arguments arguments(name, positional, args, keywords);
        return binding(arguments);
      },
      nb::sig(signature.c_str()), doc);
}

std::vector<Bindings::Function>& Bindings::all() {
  static std::vector<Function> functions;
  return functions;
}

}  // namespace restride::python
