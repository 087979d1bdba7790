#include "cudnn/ops/attention/flash.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "cudnn/graph/run.hpp"

namespace restride::cudnn {
namespace {

using enum Flash::Slot;

constexpr std::int64_t tile_steps = 128;

std::int64_t loaded_version() {
  static const std::int64_t version = library_info().loaded_version;
  return version;
}

/// Without a wait, so that a length may change at every call, also in a captured graph.
const int* queue_lengths(Session& session, std::span<const int> lengths) {
  auto* const memory = static_cast<int*>(session.workspace(lengths.size_bytes()));
  session.queue(cuda::Lengths{lengths, memory});
  return memory;
}

bool leaves_tails(const TensorView& sequences, const std::vector<int>& lengths) {
  return !lengths.empty() && std::ranges::min(lengths) < sequences.layout().extents()[2];
}

void launch(Session& session, const Flash& flash, const GraphPlan& plan) {
  static constexpr float unit = 1;
  static constexpr float hidden = -std::numeric_limits<float>::infinity();
  std::array<const void*, slot_count> slots{};
  std::ranges::transform(flash.tensors, slots.begin(),
                         [](const TensorView* view) { return view != nullptr ? view->data() : nullptr; });
  slots[scale_value] = &flash.scale;
  slots[one] = &unit;
  slots[length_fill] = slots[causal_fill] = &hidden;
  if (!flash.key_lengths.empty()) {
    // Both lists go in one launch, and the second is aligned too.
    std::vector<int> both = flash.query_lengths;
    both.resize((both.size() + 3) / 4 * 4);
    const std::size_t second = both.size();
    both.insert(both.end(), flash.key_lengths.begin(), flash.key_lengths.end());
    const int* const lengths = queue_lengths(session, both);
    slots[query_limits] = lengths;
    slots[key_limits] = lengths + second;
  }
  if (flash.has(dy)) {
    slots[row_sums] = session.workspace(flash.tensors[statistics]->bytes());
    slots[dq_sums] = flash.adds_up_dq() ? session.workspace(flash.layout(q).size() * sizeof(float)) : nullptr;
  }
  if (flash.has(dbias)) {
    session.clear(*flash.tensors[dbias]);  // cuDNN passes over tiles that are masked.
  }
  plan.run(session, slots);
  for (const Flash::Slot slot : flash.has(dy) ? std::vector{dq, dk, dv} : std::vector{y, statistics}) {
    const bool of_keys = slot == dk || slot == dv;
    if (flash.has(slot) && leaves_tails(*flash.tensors.at(slot), of_keys ? flash.key_lengths : flash.query_lengths)) {
      session.queue(
          cuda::Tails{*flash.tensors.at(slot), static_cast<const int*>(slots[of_keys ? key_limits : query_limits])});
    }
  }
}

}  // namespace

void run_flash(Session& session, Flash flash) {
  if (loaded_version() < 91000) {
    fail(ErrorCode::unsupported, "flash attention needs cuDNN 9.10 or later, and this is ", loaded_version());
  }
  const std::int64_t query_steps = flash.layout(q).extents()[2];
  const std::int64_t key_steps = flash.layout(k).extents()[2];
  if (flash.has(dy) && query_steps == 1 && key_steps == 1) {
    fail(ErrorCode::unsupported, "cuDNN has no gradient for one query and one key");
  }
  // Without the mask, these versions take keys past the end into the gradient.
  if (flash.has(dy) && flash.key_lengths.empty() && key_steps % tile_steps != 0 && loaded_version() <= 91500) {
    flash.query_lengths.assign(flash.layout(q).extents()[0], static_cast<int>(query_steps));
    flash.key_lengths.assign(flash.query_lengths.size(), static_cast<int>(key_steps));
  }
  const bool masked = !flash.key_lengths.empty();
  Key key("flash", flash.causal, flash.adds_up_dq(), masked);
  for (const TensorView* view : flash.tensors) {
    view != nullptr ? key.add(*view) : key.add(-1);
  }
  const EngineRules rules{.narrow_sums = true, .workspace_limit = std::numeric_limits<std::int64_t>::max()};
  try {
    run_graph(
        session, key,
        [&](bool) { return std::vector<Variant>{{[&] { return flash_graph(flash, masked); }, rules, 3}}; },
        [&](const GraphPlan& plan, std::size_t) { launch(session, flash, plan); });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) {
      throw;
    }
    fail(error.code(), error.what(),
         "; flash attention needs an Ampere GPU or a later one, and a gradient with over 128 features needs Hopper");
  }
}

void clear_tails(Session& session, const TensorView& sequences, const std::vector<int>& lengths) {
  if (leaves_tails(sequences, lengths)) {
    session.queue(cuda::Tails{sequences, queue_lengths(session, lengths)});
  }
}

Padding key_bucket(char axis, std::int64_t steps) {
  const auto half = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(steps)) / 2);
  return {axis, std::max(half, tile_steps), 1, "a new kernel for each length, and the lengths keep changing"};
}

Padding query_bucket(char axis, std::int64_t steps) { return steps <= 8 ? Padding{axis, 1} : key_bucket(axis, steps); }

void require_steady_steps(Session& session, const Key& family, std::int64_t query_steps, std::int64_t key_steps) {
  struct History {
    std::vector<std::pair<std::int64_t, std::int64_t>> admitted;
    std::int64_t last_key_steps = 0;
    std::int64_t growth = 0;  ///< Is kept, because each route of a call asks again.
  };
  constexpr std::size_t most_kernels = 8;
  constexpr std::int64_t decoding_step = 16;
  History& history = *session.cached(Key("steps", family), [] { return std::make_shared<History>(); });
  if (key_steps != history.last_key_steps) {
    history.growth = key_steps - std::exchange(history.last_key_steps, key_steps);
  }
  if (std::ranges::count(history.admitted, std::pair(query_steps, key_steps)) > 0) {
    return;
  }
  const bool decodes = !history.admitted.empty() && history.growth > 0 && history.growth <= decoding_step;
  if (history.admitted.size() >= most_kernels || decodes) {
    fail(ErrorCode::unsupported, "the lengths keep changing");
  }
  history.admitted.emplace_back(query_steps, key_steps);
}

}  // namespace restride::cudnn
