#pragma once

#include <functional>
#include <vector>

#include "cudnn/graph/engines.hpp"

namespace restride::cudnn {

/// One of the graphs that can do an operation's work.
struct Variant {
  std::function<Graph()> build;
  EngineRules rules;
  /// How many of its plans are timed. With 0, it is only a last resort.
  std::size_t worth_timing = 10;
};

/// Lists the variants, best first. It gives the same graphs whether or not they are to be timed.
using Variants = std::function<std::vector<Variant>(bool timed)>;
/// Runs a plan of the variant with this place in the list, and does whatever that variant leaves to do.
using Launch = std::function<void(const GraphPlan& plan, std::size_t variant)>;

/// The one way to run a graph. `key` holds all that the graphs depend on. The first call for a key finds a plan, which
/// the handle keeps: the first that cuDNN offers, or the fastest if the session measures. Throws `unsupported`, before
/// anything is launched, if there is none.
void run_graph(Session& session, const Key& key, const Variants& variants, const Launch& launch);

}  // namespace restride::cudnn
