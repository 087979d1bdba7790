#pragma once

#include <cstdint>
#include <vector>

#include "restride/cudnn/attention.hpp"

namespace restride::cudnn {

/// Which steps of the queries are computed, and which steps of the keys each of them sees.
struct AttentionSteps {
  /// `q` and `k` are the computed queries and the keys, with the axes batch, beam, time and channel. The options speak
  /// of queries with `whole` steps. Throws if they do not fit.
  AttentionSteps(const Layout& q, const Layout& k, std::int64_t whole, const AttentionOptions& options);

  // For each sample, and within it each beam.
  std::vector<int> live;           ///< How many of the computed steps lie before the query's end.
  std::vector<int> query_lengths;  ///< The same, but at least 1, as cuDNN needs.
  std::vector<int> key_lengths;
  // For each computed step.
  std::vector<int> start;
  std::vector<int> stop;
};

}  // namespace restride::cudnn
