#include "cudnn/graph/run.hpp"

#include <limits>

#include "cudnn/runtime/measurements.hpp"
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

/// Null unless an earlier winner is still on offer.
std::shared_ptr<Choice> recalled(const Session& session, const Key& key, const Variants& list) {
  const std::optional<Winner> winner = recall(session.device(), key);
  const std::vector<Variant> variants = winner ? list(true) : std::vector<Variant>();
  if (!winner || (*winner)[0] >= variants.size()) {
    return nullptr;
  }
  const auto [index, place, engine] = *winner;
  std::string why_none;
  const std::vector<GraphPlan> plans =
      find_plans(session.handle(), variants[index].build(), variants[index].rules, 1, why_none,
                 Offer{static_cast<std::int64_t>(place), static_cast<std::int64_t>(engine)});
  return plans.empty() ? nullptr : std::make_shared<Choice>(Choice{plans.front(), index});
}

std::shared_ptr<Choice> fastest(Session& session, const Key& key, const Variants& variants, const Launch& launch) {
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
  const Offer offer = best->plan.offer();
  record(session.device(), key,
         {best->variant, static_cast<std::uint64_t>(offer.place), static_cast<std::uint64_t>(offer.engine)});
  return std::make_shared<Choice>(*best);
}

}  // namespace

void run_graph(Session& session, const Key& key, const Variants& variants, const Launch& launch) {
  const Choice* choice = nullptr;
  if (session.measures()) {
    const Key measured("measured", key);
    choice = session.find<Choice>(measured);
    if (choice == nullptr) {
      std::shared_ptr<Choice> found = recalled(session, measured, variants);
      if (found == nullptr && session.is_trial) {
        found = fastest(session, measured, variants, launch);
      }
      choice = found != nullptr ? session.remember(measured, found) : nullptr;
    }
  }
  if (choice == nullptr) {
    choice = session.cached(key, [&] { return std::make_shared<Choice>(find_choices(session, variants, false)[0]); });
  }
  launch(choice->plan, choice->variant);
}

}  // namespace restride::cudnn
