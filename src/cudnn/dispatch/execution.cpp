#include "cudnn/dispatch/execution.hpp"

#include <algorithm>
#include <limits>

#include "cudnn/describe/dimensions.hpp"
#include "cudnn/dispatch/staging.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

bool is_written(const Argument& argument) { return argument.access != Access::read; }

/// Stages, runs the body and copies back, for the samples in `range`, or for all.
void run_piece(const Job& job, const Route& route, const std::optional<Slice>& range, Session& session,
               const Body& body) {
  std::vector<TensorView> operands;
  std::vector<TensorView> handed;
  operands.reserve(job.arguments.size());
  handed.reserve(job.arguments.size());
  for (std::size_t i = 0; i < job.arguments.size(); ++i) {
    Argument argument = job.arguments[i];
    const TensorView& whole = *job.tensors[i];
    const TensorView& operand =
        operands.emplace_back(range && argument.batched ? whole.slice(whole.layout().axes()[0], *range) : whole);
    argument.layout = operand.layout();
    argument.aligned = is_aligned(operand.data());
    argument.any_order = false;
    handed.push_back(hand_over(session, operand, argument, route.forms[i]));
  }
  body(session, handed);
  for (std::size_t i = 0; i < job.arguments.size(); ++i) {
    if (is_written(job.arguments[i])) {
      take_back(session, handed[i], operands[i], route.forms[i]);
    }
  }
}

void run_route(const Job& job, const Route& route, const CallOptions& options, Session& session, const Body& body) {
  const Split split = split_batch(job, route, options);
  for (std::int64_t piece = 0; piece < split.pieces; ++piece) {
    for (const std::optional<Tensor>& tensor : job.tensors) {
      session.hold(*tensor);
    }
    const Slice range{piece * split.samples, (piece + 1) * split.samples};
    try {
      run_piece(job, route, split.pieces > 1 ? std::optional(range) : std::nullopt, session, body);
    } catch (const Error& error) {
      // With part of the result written, another route cannot start afresh.
      throw Error(piece > 0 && error.code() == ErrorCode::unsupported ? ErrorCode::device : error.code(), error.what());
    }
    session.release();
  }
}

/// The job with its results allocated for `route`.
Job placed(Job job, const Route& route, const Session& session) {
  allocate_results(job, route, session.device(), session.context());
  return job;
}

/// A result that is left in a usually slower order is charged for its conversion, which would fall to the next call.
double seconds_passed_on(const Job& job, const Route& route) {
  double microseconds = 0;
  for (const Argument& argument : job.arguments) {
    if (argument.any_order && route.penalty > 0) {
      microseconds += copy_microseconds(argument.layout.size() * argument.dtype.size());
    }
  }
  return 1e-6 * microseconds;
}

/// Times each candidate on the caller's own tensors, and then restores those that it may have written.
std::optional<std::size_t> fastest_route(const Job& job, std::span<const Candidate> candidates,
                                         const CallOptions& options, Session& session, const Body& body) {
  std::vector<std::pair<Tensor, Tensor>> backups;
  for (std::size_t i = 0; i < job.arguments.size(); ++i) {
    if (const std::optional<Tensor>& tensor = job.tensors[i]; tensor && is_written(job.arguments[i])) {
      const Format format(tensor->layout().axes(), tensor->layout().memory_order());
      backups.emplace_back(tensor->to(format, {.copy = CopyPolicy::always, .context = session.context()}), *tensor);
    }
  }
  std::optional<std::size_t> fastest;
  double least = std::numeric_limits<double>::infinity();
  session.is_trial = true;
  for (const Candidate& candidate : candidates) {
    try {
      const Route& route = job.routes[candidate.route];
      const Job trial = placed(job, route, session);
      const double seconds =
          session.time([&] { run_route(trial, route, options, session, body); }) + seconds_passed_on(job, route);
      if (seconds < least) {
        least = seconds;
        fastest = candidate.route;
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): if no route works, the real run reports why.
    }
    session.release();
  }
  session.is_trial = false;
  for (const auto& [backup, tensor] : backups) {
    backup.copy_to(tensor, session.context());
  }
  return fastest;
}

Key signature(const Job& job, const CallOptions& options) {
  Key key("route", job.key, options.copy == CopyPolicy::never, options.measure, options.batch_limit);
  for (const Argument& argument : job.arguments) {
    key.add(argument.access, argument.dtype, argument.layout, argument.aligned, argument.any_order);
  }
  return key;
}

}  // namespace

Split split_batch(const Job& job, const Route& route, const CallOptions& options) {
  const Layout& first = job.arguments.front().layout;
  const std::int64_t batch = job.splits_batch ? std::max<std::int64_t>(first.extents()[0], 1) : 1;
  const std::int64_t most = options.batch_limit > 0 ? std::min(options.batch_limit, batch) : batch;
  const std::int64_t samples = samples_per_piece(job.arguments, route, most, max_elements);
  return {samples, (batch + samples - 1) / samples};
}

void allocate_results(Job& job, const Route& route, Device device, const Context& context) {
  for (std::size_t i = 0; i < job.arguments.size(); ++i) {
    if (const Argument& argument = job.arguments[i]; !job.tensors[i]) {
      const Layout layout = argument.any_order ? handed_layout(argument, {route.forms[i].order}) : argument.layout;
      job.tensors[i] =
          Tensor::empty(Format("E"), {layout.stored_size()}, argument.dtype, device, context).through({layout});
    }
  }
}

const Route& execute(Job& job, std::span<const Candidate> candidates, Device device, const CallOptions& options,
                     const Body& body) {
  Session session(device, options);
  const Key key = signature(job, options);
  std::optional<std::size_t> known;
  if (const auto* remembered = session.find<std::size_t>(key)) {
    known = *remembered;
  }
  const bool may_remember = !known && !(options.measure && cuda::is_capturing(device, options.context.stream));
  if (may_remember && options.measure) {
    known = fastest_route(job, candidates, options, session, body);
  }

  std::string refusals;
  for (const Candidate& candidate : candidates) {
    if (known && *known != candidate.route) {
      continue;
    }
    const Route& route = job.routes[candidate.route];
    try {
      Job attempt = placed(job, route, session);
      run_route(attempt, route, options, session, body);
      job.tensors = std::move(attempt.tensors);
      if (may_remember) {
        session.remember(key, std::make_shared<std::size_t>(candidate.route));
      }
      return route;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported) {
        throw;
      }
      refusals += concat(refusals.empty() ? "" : "; ", route.name, ": ", error.what());
      session.release();
    }
  }
  fail(ErrorCode::unsupported, refusals);
}

}  // namespace restride::cudnn
