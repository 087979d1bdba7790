// The weights as PyTorch holds them: the heads stacked along O, or for the output along I.

#include <algorithm>
#include <set>

#include "layout/message.hpp"
#include "restride/cudnn/attention_weights.hpp"

namespace restride::cudnn {
namespace {

template <class... Parts>
[[noreturn]] void refuse(ErrorCode code, const Parts&... parts) {
  fail(code, "load_pytorch: ", parts...);
}

/// Copies that are made only once all have been checked.
struct Loading {
  /// The parameter `name` has `parts` one after the other along O.
  void add(const std::string& name, const std::vector<std::string>& parts) {
    const auto found = parameters.find(name);
    if (found == parameters.end()) {
      refuse(ErrorCode::mismatch, name, " is missing");
    }
    used.insert(name);
    const Axes& given = found->second.layout().axes();
    const Axes axes = parts.front().ends_with("weight") ? "OI" : "O";
    if (given.rank() != axes.rank() || found->second.dtype() != weights.spec().dtype) {
      refuse(ErrorCode::mismatch, name, " is ", found->second, ", but must be a ",
             axes.rank() == 2 ? "matrix" : "vector", " of ", weights.spec().dtype);
    }
    if (shares_memory(found->second, weights.space())) {
      refuse(ErrorCode::overlap, name, " lies in the weight space that it is loaded into");
    }
    const Tensor source = given.is_permutation_of(axes) ? found->second.view(axes) : found->second.rename(axes);

    const char stacked = parts.front().starts_with("output") ? 'I' : 'O';
    const auto extent = [&](const Layout& part, char axis) {
      return part.extent(axis) * (axis == stacked ? weights.spec().heads : 1);
    };
    std::vector<std::int64_t> wanted(axes.rank());
    for (const std::string& part : parts) {
      const Layout layout = weights.part(part).layout();
      wanted.front() += extent(layout, 'O');
      if (axes.contains('I')) {
        wanted.back() = extent(layout, 'I');
      }
    }
    if (!std::ranges::equal(source.layout().extents(), wanted)) {
      refuse(ErrorCode::mismatch, name, " has the extents ", source.layout().extents(), ", but this layer needs ",
             wanted);
    }
    std::int64_t row = 0;
    for (const std::string& part : parts) {
      const Tensor target = weights.part(part);
      const std::int64_t end = row + extent(target.layout(), 'O');
      const Tensor rows = source.slice('O', {row, end});
      copies.emplace_back(
          axes.contains(stacked) ? rows.split(stacked, concat('H', stacked), {weights.spec().heads, -1}) : rows,
          target);
      row = end;
    }
  }

  const AttentionWeights& weights;
  const NamedTensors& parameters;
  std::set<std::string> used{};
  std::vector<std::pair<Tensor, Tensor>> copies{};
};

}  // namespace

void AttentionWeights::load_pytorch(const NamedTensors& parameters, const Context& context) const {
  if (std::min({spec_.query_projection, spec_.key_projection, spec_.value_projection, spec_.output_projection}) == 0) {
    refuse(ErrorCode::mismatch, "PyTorch's layer has all four projections, and this one lacks some");
  }
  Loading loading{*this, parameters};
  if (spec_.key_size == spec_.query_size && spec_.value_size == spec_.query_size &&
      !parameters.contains("q_proj_weight")) {
    loading.add("in_proj_weight", {"query.weight", "key.weight", "value.weight"});
  } else {
    loading.add("q_proj_weight", {"query.weight"});
    loading.add("k_proj_weight", {"key.weight"});
    loading.add("v_proj_weight", {"value.weight"});
  }
  loading.add("out_proj.weight", {"output.weight"});
  if (spec_.bias) {
    loading.add("in_proj_bias", {"query.bias", "key.bias", "value.bias"});
    loading.add("out_proj.bias", {"output.bias"});
  }
  for (const auto& [name, source] : parameters) {
    if (!loading.used.contains(name)) {
      refuse(ErrorCode::mismatch, "this layer has no ", name,
             name == "bias_k" ? "; cuDNN has nothing like add_bias_kv" : "; check its sizes and its bias");
    }
  }
  for (const auto& [source, part] : loading.copies) {
    source.copy_to(part, context);
  }
}

}  // namespace restride::cudnn
