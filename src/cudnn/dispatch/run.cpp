// The checks on a declared call, and its way to cuDNN.

#include <algorithm>

#include "cudnn/dispatch/call.hpp"
#include "cudnn/dispatch/explain.hpp"
#include "restride/system.hpp"

namespace restride::cudnn {
namespace {

bool same_elements(const Tensor& a, const Tensor& b) {
  const Layout first = a.layout().storage();
  const Layout second = b.layout().storage();
  if (a.data() != b.data() || a.dtype() != b.dtype() || !std::ranges::equal(first.extents(), second.extents())) {
    return false;
  }
  for (int i = 0; i < first.rank(); ++i) {
    if (first.extents()[i] > 1 && first.strides()[i] != second.strides()[i]) {
      return false;
    }
  }
  return true;
}

[[noreturn]] void refuse_host(std::string_view name, const Tensor& tensor) {
  if (const std::string problem = cuda_info().problem; !problem.empty()) {
    fail(ErrorCode::no_device, "cuDNN needs a GPU, and there is none: ", problem);
  }
  fail(ErrorCode::mismatch, name, " is on ", tensor.device(), ", and cuDNN works on a GPU; upload it with ", name,
       ".to(format, {.device = Device::cuda()}) in C++, or ", name, ".to(format, device=\"cuda\") in Python");
}

[[noreturn]] void refuse_copies(const Explanation& explanation) {
  std::string reasons;
  bool grows = false;  // Then no order would help.
  for (const Passage& operand : explanation.operands) {
    if (operand.copied()) {
      reasons += concat(reasons.empty() ? "" : "; ", operand.name, " needs one, because ", operand.reason);
      grows = grows || operand.handed.size() != operand.given.size();
    }
  }
  fail(ErrorCode::copy_required, "cannot run without a copy: ", reasons, "; allow copies",
       grows ? "" : concat(", or store the operands ", explanation.route));
}

/// Whether a piece of the batch would have gaps, or start at an address that cuDNN cannot take.
bool misaligns(const Job& job, const Split& split) {
  return split.pieces > 1 && std::ranges::any_of(job.arguments, [&](const Argument& argument) {
           const std::int64_t sample = argument.batched ? argument.layout.size() / argument.layout.extents()[0] : 0;
           return sample * split.samples * argument.dtype.size() % alignment != 0 ||
                  (argument.batched && !argument.any_order && argument.layout.strides()[0] != sample);
         });
}

}  // namespace

Device Call::common_device() const {
  const Device device = job_.tensors.front()->device();
  for (std::size_t i = 0; i < job_.tensors.size(); ++i) {
    const std::optional<Tensor>& tensor = job_.tensors[i];
    if (tensor && tensor->device().is_host()) {
      refuse_host(job_.arguments[i].name, *tensor);
    }
    if (tensor && tensor->device() != device) {
      fail(ErrorCode::mismatch, job_.arguments[i].name, " is on ", tensor->device(), ", but ", job_.arguments[0].name,
           " is on ", device);
    }
  }
  return device;
}

void Call::check_overlap() const {
  for (std::size_t written = 0; written < job_.tensors.size(); ++written) {
    if (job_.arguments[written].access == Access::read || !job_.tensors[written]) {
      continue;
    }
    const auto result = std::ranges::find(results_, written, &Result::argument);
    for (std::size_t other = 0; other < job_.tensors.size(); ++other) {
      const std::optional<Tensor>& tensor = job_.tensors[other];
      if (other == written || !tensor || !shares_memory(*tensor, *job_.tensors[written])) {
        continue;
      }
      const std::string_view name = job_.arguments[other].name;
      const bool may_be = result != results_.end() && std::ranges::count(result->may_be, name) > 0;
      if (!may_be || !same_elements(*tensor, *job_.tensors[written])) {
        fail(ErrorCode::overlap, job_.arguments[written].name, " is written, and overlaps ", name,
             may_be ? "; they may only be the very same view" : "; write to other memory");
      }
    }
  }
}

Explanation Call::explain(const Route& route) const {
  Explanation explanation = explain_route(operation_, job_.arguments, route);
  explanation.pieces = split_batch(job_, route, options_).pieces;
  return explanation;
}

std::vector<Tensor> Call::finish(const Body& body) {
  if (options_.batch_limit < 0) {
    fail(ErrorCode::invalid_argument, "the batch limit is ", options_.batch_limit, "; use 0 for no limit");
  }
  if (!job_.splits_batch) {
    for (Argument& argument : job_.arguments) {
      argument.batched = false;
    }
  }
  check_overlap();
  const auto is_empty = [](const Argument& argument) { return argument.layout.size() == 0; };
  const bool writes = std::ranges::any_of(
      job_.arguments, [&](const Argument& argument) { return argument.access != Access::read && !is_empty(argument); });
  if (const auto empty = std::ranges::find_if(job_.arguments, is_empty);
      writes && !job_.takes_empty && empty != job_.arguments.end()) {
    fail(ErrorCode::unsupported, empty->name, " is empty, and this result has no value without its elements");
  }

  const bool never = options_.copy == CopyPolicy::never;
  std::vector<Candidate> candidates = rank_routes(job_.arguments, job_.routes, never);
  const Route* route = &job_.routes[candidates.front().route];
  if (options_.dry_run) {
    if (options_.report != nullptr) {
      *options_.report = explain(*route);
    }
    return {results_.size(), Tensor(wrap(static_cast<float*>(nullptr), "E", {0}), nullptr)};
  }
  if (is_explaining()) {
    deliver(explain(*route));
  }
  const Device device = common_device();
  if (never && writes) {
    if (candidates.front().staged > 0) {
      refuse_copies(explain(*route));
    }
    if (const Split split = split_batch(job_, *route, options_); misaligns(job_, split)) {
      fail(ErrorCode::copy_required, "cannot run without a copy: pieces of ", split.samples,
           " samples are not dense blocks that start at multiples of ", alignment,
           " bytes; allow copies, or change the batch limit");
    }
    std::erase_if(candidates, [](const Candidate& candidate) { return candidate.staged > 0; });
  }
  if (writes) {
    route = &execute(job_, candidates, device, options_, body);
  } else {
    allocate_results(job_, *route, device, options_.context);
  }
  if (options_.report != nullptr) {
    *options_.report = explain(*route);
  }

  std::vector<Tensor> tensors;
  for (const Result& result : results_) {
    const Tensor& tensor = *job_.tensors[result.argument];
    const bool given = tensors.empty() && options_.out;
    tensors.push_back(given ? Tensor(*options_.out) : tensor.through({tensor.layout().conform(result.axes)}));
  }
  return tensors;
}

std::string Call::describe_operands() const {
  std::string text;
  for (const Argument& argument : job_.arguments) {
    text += concat(text.empty() ? "\n  with " : ", ", argument.name, ' ', argument.layout, ' ', argument.dtype);
  }
  return text;
}

std::vector<Tensor> run(std::string_view operation, const CallOptions& options,
                        const std::function<Body(Call&)>& declare) {
  Call call(operation, options);
  try {
    return call.finish(declare(call));
  } catch (const Error& error) {
    fail(error.code(), operation, ": ", error.what(), call.describe_operands());
  }
}

}  // namespace restride::cudnn
