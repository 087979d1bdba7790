#include "cudnn/ops/attention/steps.hpp"

#include <algorithm>

#include "cudnn/describe/lengths.hpp"

namespace restride::cudnn {
namespace {

/// A sample's one length holds for all its beams.
std::vector<int> beam_lengths(std::string_view name, const std::vector<std::int64_t>& given, const Layout& layout,
                              std::int64_t steps) {
  const std::int64_t batch = layout.extents()[0];
  const std::int64_t beams = layout.extents()[1];
  std::vector<std::int64_t> each;
  for (const std::int64_t length : given) {
    each.insert(each.end(), std::ssize(given) == batch ? beams : 1, length);
  }
  return sequence_lengths(name, each, batch * beams, steps);
}

void check_bounds(std::string_view name, const std::vector<std::int64_t>& bounds, std::int64_t steps) {
  if (!bounds.empty() && std::ssize(bounds) != steps) {
    fail(ErrorCode::mismatch, name, " has ", bounds.size(), " values, but needs one for each of the ", steps,
         " steps of q");
  }
}

}  // namespace

AttentionSteps::AttentionSteps(const Layout& q, const Layout& k, std::int64_t whole, const AttentionOptions& options)
    : key_lengths(beam_lengths("key_lengths", options.key_lengths, k, k.extents()[2])) {
  const std::int64_t first = options.step.value_or(0);
  const std::int64_t count = q.extents()[2];
  for (const int length : beam_lengths("query_lengths", options.query_lengths, q, whole)) {
    live.push_back(static_cast<int>(std::clamp<std::int64_t>(length - first, 0, count)));
    query_lengths.push_back(std::max(live.back(), 1));
  }

  check_bounds("window_start", options.window_start, whole);
  check_bounds("window_stop", options.window_stop, whole);
  const std::int64_t keys = k.extents()[2];
  for (std::int64_t t = first; t < first + count; ++t) {
    const std::int64_t from = options.window_start.empty() ? 0 : options.window_start[t];
    const std::int64_t to = options.window_stop.empty() ? std::max(from, keys) : options.window_stop[t];
    if (from < 0 || to < from) {
      fail(ErrorCode::out_of_range, "the window of step ", t, " is from ", from, " to ", to,
           ", but may neither start before 0 nor stop before it starts");
    }
    const std::int64_t end = std::min({to, keys, options.causal ? t + 1 : keys});
    // An empty window is spelt as in cuDNN's documentation.
    start.push_back(from < end ? static_cast<int>(from) : 0);
    stop.push_back(from < end ? static_cast<int>(end) : 0);
  }
}

}  // namespace restride::cudnn
