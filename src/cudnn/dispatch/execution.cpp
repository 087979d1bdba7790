#include "cudnn/dispatch/execution.hpp"

#include <algorithm>
#include <limits>

#include "cudnn/describe/dimensions.hpp"
#include "cudnn/dispatch/staging.hpp"
#include "cudnn/runtime/measurements.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

bool is_written(const Argument& argument) { return argument.access != Access::read; }

/// Stages, runs the body and copies back, for the samples in `range`, or for all.
void run_piece(const Job& job, const Route& route, const std::optional<Slice>& range, Session& session,
               const Body& body) {
  Arena arena;
  std::pmr::vector<Staging> stagings(&arena);
  std::pmr::vector<TensorView> handed(&arena);
  stagings.reserve(job.arguments.size());
  handed.reserve(job.arguments.size());
  for (std::size_t i = 0; i < job.arguments.size(); ++i) {
    const TensorView& whole = *job.tensors[i];
    if (const Argument& as_given = job.arguments[i];
        !range && !as_given.any_order && as_given.aligned == is_aligned(whole.data())) {
      handed.push_back(stagings.emplace_back(session, whole, as_given, route.forms[i]).handed());
      continue;
    }
    Argument argument = job.arguments[i];
    const TensorView operand = range && argument.batched ? whole.slice(whole.layout().axes()[0], *range) : whole;
    argument.layout = operand.layout();
    argument.aligned = is_aligned(operand.data());
    argument.any_order = false;
    handed.push_back(stagings.emplace_back(session, operand, argument, route.forms[i]).handed());
  }
  body(session, {handed, &route});
  for (std::size_t i = 0; i < job.arguments.size(); ++i) {
    if (is_written(job.arguments[i])) {
      stagings[i].take_back(session);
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

/// A result that is left in a usually slower order is charged for its conversion, which would fall to the next call.
double seconds_passed_on(const Job& job, const Route& route) {
  const double least_penalty = std::ranges::min(job.routes, {}, &Route::penalty).penalty;
  double microseconds = 0;
  for (const Argument& argument : job.arguments) {
    if (argument.any_order && route.penalty > least_penalty) {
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
      Job trial = job;
      allocate_results(trial, route, session.device(), session.context());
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

/// The route that an earlier process measured to be the fastest, or else this one, unless the stream is being captured.
std::optional<std::size_t> measured_route(const Job& job, std::span<const Candidate> candidates, const Key& key,
                                          const CallOptions& options, Session& session, const Body& body) {
  const auto winner = [&](std::size_t route) {
    return Winner{digest(job.routes[route].name), digest(job.routes[route].kernel), 0};
  };
  const std::optional<Winner> recalled = recall(session.device(), key);
  for (const Candidate& candidate : candidates) {
    if (winner(candidate.route) == recalled) {
      return candidate.route;
    }
  }
  if (cuda::is_capturing(session.device(), options.context.stream)) {
    return std::nullopt;
  }
  const std::optional<std::size_t> fastest = fastest_route(job, candidates, options, session, body);
  if (fastest) {
    record(session.device(), key, winner(*fastest));
  }
  return fastest;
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
    if (const Argument& argument = job.arguments[i]; !job.tensors[i] || argument.any_order) {
      const Layout layout = argument.any_order ? dense_layout(argument, {route.forms[i].order}) : argument.layout;
      job.tensors[i] =
          Tensor::empty(Format("E"), {layout.stored_size()}, argument.dtype, device, context).through({layout});
    }
  }
}

const Route& execute(Job& job, std::span<Candidate> candidates, Device device, const CallOptions& options,
                     const Body& body) {
  Session session(device, options);
  const Key key = signature(job, options);
  const auto* remembered = session.find<std::size_t>(key);
  std::optional<std::size_t> known;
  if (remembered != nullptr) {
    known = *remembered;
  } else if (options.measure) {
    known = measured_route(job, candidates, key, options, session, body);
  }
  if (const auto first = std::ranges::find_if(candidates, [&](const Candidate& one) { return one.route == known; });
      first != candidates.end()) {
    std::rotate(candidates.begin(), first, first + 1);
  }

  std::string refusals;
  for (const Candidate& candidate : candidates) {
    const Route& route = job.routes[candidate.route];
    try {
      allocate_results(job, route, device, options.context);
      run_route(job, route, options, session, body);
      if (remembered == nullptr && (known || !options.measure)) {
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
