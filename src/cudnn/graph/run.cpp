#include "cudnn/graph/run.hpp"

#include <limits>

#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

struct Choice {
  GraphPlan plan;
  std::size_t variant;
};

/// The first that cuDNN offers, or all that are worth timing.
std::vector<Choice> find_choices(const Session& session, const Variants& list, bool timed) {
  const std::vector<Variant> variants = list(timed);
  std::vector<Choice> choices;
  std::string why_none;
  for (std::size_t i = 0; i < variants.size(); ++i) {
    const Variant& variant = variants[i];
    const std::size_t most = std::max<std::size_t>(timed ? variant.worth_timing : 0, choices.empty() ? 1 : 0);
    if (most > 0) {
      for (const GraphPlan& plan : find_plans(session.handle(), variant.build(), variant.rules, most, why_none)) {
        choices.push_back({plan, i});
      }
    }
  }
  if (choices.empty()) {
    fail(ErrorCode::unsupported, why_none);
  }
  return choices;
}

std::shared_ptr<Choice> fastest(Session& session, const Variants& variants, const Launch& launch) {
  const std::vector<Choice> choices = find_choices(session, variants, true);
  const Choice* best = &choices.front();
  double least = std::numeric_limits<double>::infinity();
  for (const Choice& choice : choices) {
    try {
      if (const double seconds = session.time([&] { launch(choice.plan, choice.variant); }); seconds < least) {
        least = seconds;
        best = &choice;
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): if none runs, the first one's own run reports why.
    }
  }
  return std::make_shared<Choice>(*best);
}

}  // namespace

void run_graph(Session& session, const Key& key, const Variants& variants, const Launch& launch) {
  const Choice* choice = nullptr;
  if (session.measures()) {
    const Key measured("measured", key);
    choice = session.find<Choice>(measured);
    if (choice == nullptr && session.is_trial) {
      choice = session.remember(measured, fastest(session, variants, launch));
    }
  }
  if (choice == nullptr) {
    choice = session.cached(key, [&] { return std::make_shared<Choice>(find_choices(session, variants, false)[0]); });
  }
  launch(choice->plan, choice->variant);
}

}  // namespace restride::cudnn
