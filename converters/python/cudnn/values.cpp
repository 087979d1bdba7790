// Python's spellings of the options' values.

#include <algorithm>

#include "arguments.hpp"
#include "layout/message.hpp"

namespace restride::python {

void Arguments::refuse(std::string_view name, nb::handle given, std::string_view wanted) const {
  fail(ErrorCode::unsupported, operation_, ": ", name, " is ", nb::repr(given).c_str(), "; give ", wanted);
}

std::size_t Arguments::choose(std::string_view name, nb::handle given,
                              const std::vector<std::string_view>& names) const {
  std::string text;
  convert(name, given, text);
  if (const auto found = std::ranges::find(names, text); found != names.end()) {
    return found - names.begin();
  }
  std::string list;
  for (const std::string_view choice : names) {
    list += concat(list.empty() ? "" : ", ", choice);
  }
  fail(ErrorCode::invalid_argument, operation_, ": ", name, " is \"", text, "\"; use one of ", list);
}

void Arguments::read_padding(cudnn::PerAxis& padding, bool& same) {
  if (const nb::handle given = take(); given && nb::isinstance<nb::str>(given)) {
    same = choose("padding", given, {"same", "valid"}) == 0;
  } else if (given) {
    convert("padding", given, padding);
  }
}

void Arguments::convert(std::string_view name, nb::handle given, bool& value) const {
  if (!nb::try_cast(given, value)) {
    refuse(name, given, "True or False");
  }
}

void Arguments::convert(std::string_view name, nb::handle given, std::int64_t& value) const {
  if (PyIndex_Check(given.ptr()) == 0 || !nb::try_cast(given, value)) {
    refuse(name, given, "an integer of up to 64 bits");
  }
}

void Arguments::convert(std::string_view name, nb::handle given, double& value) const {
  if (!nb::try_cast(given, value)) {
    refuse(name, given, "a number");
  }
}

void Arguments::convert(std::string_view name, nb::handle given, std::string& value) const {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(given.ptr(), &size);
  if (text == nullptr) {
    PyErr_Clear();
    refuse(name, given, "a string");
  }
  value.assign(text, size);
}

void Arguments::convert(std::string_view name, nb::handle given, Axes& value) const {
  std::string letters;
  convert(name, given, letters);
  value = Axes(letters);
}

void Arguments::convert(std::string_view name, nb::handle given, char& axis) const {
  Axes axes;
  convert(name, given, axes);
  if (axes.rank() != 1) {
    fail(ErrorCode::invalid_argument, operation_, ": ", name, " is \"", axes, "\"; give one letter");
  }
  axis = axes[0];
}

void Arguments::convert(std::string_view name, nb::handle given, cudnn::PerAxis& value) const {
  value.clear();
  // A tensor of PyTorch's is not a sequence, and its elements are not integers.
  const bool plain = nb::isinstance<nb::int_>(given) || nb::isinstance<nb::tuple>(given);
  const nb::object values = !plain && nb::hasattr(given, "tolist") ? given.attr("tolist")() : nb::borrow(given);
  if (PySequence_Check(values.ptr()) == 0 || nb::isinstance<nb::str>(values)) {
    convert(name, values, value.emplace_back());
    return;
  }
  for (const nb::handle item : values) {
    convert(name, item, value.emplace_back());
  }
}

void Arguments::convert(std::string_view name, nb::handle given, std::vector<cudnn::PerAxis>& rows) const {
  const auto listed = [&](nb::handle values) {
    nb::object list = nb::hasattr(values, "tolist") ? values.attr("tolist")() : nb::borrow(values);
    if (PySequence_Check(list.ptr()) == 0) {
      refuse(name, given, "a list of integers for each sequence, or a matrix");
    }
    return list;
  };
  for (const nb::object all = listed(given); const nb::handle row : all) {
    convert(name, listed(row), rows.emplace_back());
  }
}

void Arguments::convert(std::string_view name, nb::handle given, cudnn::Activation& value) const {
  const bool pair = nb::isinstance<nb::tuple>(given) && nb::len(given) == 2;
  // In the order of the enumeration.
  const std::vector<std::string_view> kinds{"identity", "relu", "clipped_relu", "sigmoid", "tanh", "elu"};
  value.kind = static_cast<cudnn::ActivationKind>(choose(name, pair ? nb::object(given[0]) : nb::borrow(given), kinds));
  if (pair) {
    convert(name, given[1], value.coefficient);
  }
}

void Arguments::convert(std::string_view name, nb::handle given, cudnn::Roles& value) const {
  if (!nb::isinstance<nb::dict>(given)) {
    refuse(name, given, R"(a dict, such as {"batch": "B"})");
  }
  const std::array letters{&value.batch,         &value.channel,      &value.time, &value.beam,
                           &value.filter_output, &value.filter_input, &value.head, &value.key_time};
  const std::vector<std::string_view> roles{"batch",        "channel", "time",     "beam",  "filter_output",
                                            "filter_input", "head",    "key_time", "space", "filter_space"};
  for (const auto& [key, axes] : nb::borrow<nb::dict>(given)) {
    const std::size_t role = choose("a role", key, roles);
    if (role < letters.size()) {
      convert(roles[role], axes, *letters[role]);
    } else {
      convert(roles[role], axes, roles[role] == "space" ? value.space : value.filter_space);
    }
  }
}

void Arguments::convert(std::string_view /*name*/, nb::handle given, std::optional<DType>& value) {
  // NumPy's types are classes, and PyTorch's print with their package in front.
  const std::string text = nb::str(given.is_type() ? nb::getattr(given, "__name__") : nb::borrow(given)).c_str();
  value = DType(text.substr(text.rfind('.') + 1));
}

void Arguments::convert(std::string_view name, nb::handle given, std::optional<cudnn::Operand>& value) {
  value = use(name, given);
}

}  // namespace restride::python
