#include "cudnn/c_api/call.hpp"

#include <algorithm>

#include "c_api/arguments.hpp"

namespace restride::c_api {
namespace {

cudnn::Roles read_roles(const restride_cudnn_options& given) {
  cudnn::Roles roles;
  if (given.roles != nullptr) {
    const std::string_view letters = given.roles;
    if (letters.size() != 4) {
      fail(ErrorCode::invalid_argument, "roles is \"", letters, R"("; give four letters, such as "NCOI")");
    }
    roles.batch = letters[0];
    roles.channel = letters[1];
    roles.filter_output = letters[2];
    roles.filter_input = letters[3];
  }
  roles.space = given.space != nullptr ? Axes(given.space) : Axes();
  roles.filter_space = given.filter_space != nullptr ? Axes(given.filter_space) : Axes();
  return roles;
}

cudnn::CallOptions read_call(const restride_cudnn_options& given, const Axes& input) {
  const restride_options shared{sizeof shared, given.copy, given.bare_format, nullptr, given.stream, 0, nullptr};
  const Options general = read_options(&shared);
  cudnn::CallOptions call{.format = given.format != nullptr ? given.format : "",
                          .copy = general.to.copy,
                          .measure = given.measure != 0,
                          .batch_limit = given.batch_limit,
                          .roles = read_roles(given),
                          .context = general.to.context};
  if (!call.format.empty() && call.format != "fastest") {
    call.format = Format::parse(call.format, input, general.bare).to_string();
  }
  if (given.out != nullptr) {
    call.out = given.out->tensor;
  }
  return call;
}

std::unique_ptr<restride_explanation> make_report(const cudnn::Explanation& account, std::string_view result_name) {
  const cudnn::Passage& result = *std::ranges::find(account.operands, result_name, &cudnn::Passage::name);
  return std::make_unique<restride_explanation>(account.staged_count() > 0, account.to_string(), result.given,
                                                result.handed.memory_order());
}

}  // namespace

void read_per_axis(const restride_per_axis& given, const char* name, cudnn::PerAxis& values) {
  if (given.count < 0 || given.count > std::ssize(given.values)) {
    fail(ErrorCode::invalid_argument, name, " has a count of ", given.count, ", but holds 0 to 3 values");
  }
  if (given.count > 0) {
    values.assign(given.values, given.values + given.count);
  }
}

restride_status run_operation(const char* function, const restride_tensor* input, const char* input_name,
                              std::string_view result_name, const restride_cudnn_options* options,
                              restride_tensor** result,
                              const std::function<Tensor(const cudnn::CallOptions&)>& operation) noexcept {
  return guard(function, [&] {
    *required(result, "result") = nullptr;
    const restride_cudnn_options given = read_struct(
        options, offsetof(restride_cudnn_options, dry_run) + sizeof(std::int64_t), "restride_cudnn_options");
    if (given.report != nullptr) {
      *given.report = nullptr;
    }
    if (result_name.empty() && (given.report != nullptr || given.dry_run != 0)) {
      fail(ErrorCode::invalid_argument, function, " runs no cuDNN operation; explain the convolution instead");
    }
    cudnn::CallOptions call = read_call(given, tensor_of(input, input_name).layout().axes());
    cudnn::Explanation account;
    std::unique_ptr<restride_tensor> made;
    if (given.dry_run != 0) {
      account = cudnn::explain(operation, call);
    } else {
      call.report = given.report != nullptr ? &account : nullptr;
      made = std::make_unique<restride_tensor>(operation(call));
    }
    if (given.report != nullptr) {
      *given.report = make_report(account, result_name).release();
    }
    *result = made.release();
  });
}

}  // namespace restride::c_api
