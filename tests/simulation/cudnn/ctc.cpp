#include <algorithm>
#include <cmath>
#include <numeric>

#include "simulation/cudnn/operand.hpp"
#include "simulation/device_memory.hpp"

namespace restride::simulation {
namespace {

constexpr std::size_t workspace_bytes = 4096;

Operand checked(const Operand& x) {
  require(x.type == CUDNN_DATA_FLOAT, CUDNN_STATUS_NOT_SUPPORTED, "CTC takes only float32");
  require(x.dims.size() == 3 && x.strides == packed_strides(x.dims, CUDNN_TENSOR_NCHW), CUDNN_STATUS_BAD_PARAM, x,
          " is not a packed (T, N, A)");
  return x;
}

void check_problem(const Operand& x, const int* labels, const int* counts, const int* lengths,
                   cudnnCTCLossDescriptor_t descriptor) {
  cudnnDataType_t type{};
  cudnnLossNormalizationMode_t normalization{};
  cudnnCTCGradMode_t mode{};
  int most = 0;
  check(cudnnGetCTCLossDescriptor_v9(descriptor, &type, &normalization, &mode, &most));
  require(type == CUDNN_DATA_FLOAT && normalization == CUDNN_LOSS_NORMALIZATION_SOFTMAX, CUDNN_STATUS_NOT_SUPPORTED,
          "only float32 with the softmax is simulated");
  for (const int* list : {labels, counts, lengths}) {
    require(list != nullptr && !is_device_memory(list, 1), CUDNN_STATUS_BAD_PARAM, "labels and lengths are the host's");
  }
  // The real library takes a sequence with no labels, and gives wrong results.
  for (std::int64_t n = 0; n < x.dims[1]; ++n) {
    require(lengths[n] > 0 && lengths[n] <= x.dims[0] && counts[n] > 0 && counts[n] <= std::min(most, 255),
            CUDNN_STATUS_BAD_PARAM, "sequence ", n, " has ", lengths[n], " steps and ", counts[n], " labels");
    for (int i = 0; i < counts[n]; ++i, ++labels) {
      require(*labels > 0 && *labels < x.dims[2], CUDNN_STATUS_EXECUTION_FAILED, *labels, " is not a label");
    }
  }
}

using Table = std::vector<Values>;

/// For each step and state, the probability of the paths that arrive there, before that step's own factor.
Table arrivals(const Table& probabilities, const std::vector<int>& states) {
  Table table(probabilities.size(), Values(states.size()));
  std::fill_n(table[0].begin(), std::min<std::size_t>(states.size(), 2), 1.0);
  for (std::size_t t = 0; t + 1 < table.size(); ++t) {
    for (std::size_t from = 0; from < states.size(); ++from) {
      for (std::size_t to = from; to < std::min(from + 3, states.size()); ++to) {
        if (to < from + 2 || states[to] != states[from]) {
          table[t + 1][to] += table[t][from] * probabilities[t][states[from]];
        }
      }
    }
  }
  return table;
}

/// Turns a sequence's logits into their gradient, and returns its cost. Both are 0 if the labels cannot fit.
double differentiate(Table& steps, const int* labels, int count) {
  for (Values& step : steps) {
    const double largest = std::ranges::max(step);
    std::ranges::transform(step, step.begin(), [&](double value) { return std::exp(value - largest); });
    const double sum = std::accumulate(step.begin(), step.end(), 0.0);
    std::ranges::transform(step, step.begin(), [&](double value) { return value / sum; });
  }
  std::vector<int> states{0};
  for (int i = 0; i < count; ++i) {
    states.insert(states.end(), {labels[i], 0});
  }
  const Table before = arrivals(steps, states);
  const Table after = arrivals({steps.rbegin(), steps.rend()}, {states.rbegin(), states.rend()});
  double total = 0;
  for (std::size_t t = 0; t < steps.size(); ++t) {
    Values shares(steps[t].size());
    for (std::size_t s = 0; s < states.size(); ++s) {
      shares[states[s]] += before[t][s] * steps[t][states[s]] * after[steps.size() - 1 - t][states.size() - 1 - s];
    }
    total = std::accumulate(shares.begin(), shares.end(), 0.0);
    std::ranges::transform(steps[t], shares, steps[t].begin(), [&](double probability, double share) {
      return total == 0 ? 0 : probability - (share / total);
    });
  }
  return total == 0 ? 0 : -std::log(total);
}

}  // namespace
}  // namespace restride::simulation

using namespace restride::simulation;

cudnnStatus_t cudnnGetCTCLossWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t x_descriptor,
                                           cudnnTensorDescriptor_t /*dx_descriptor*/, const int* labels,
                                           const int* counts, const int* lengths, cudnnCTCLossAlgo_t /*algorithm*/,
                                           cudnnCTCLossDescriptor_t descriptor, size_t* bytes) {
  return answer(handle, [&] {
    check_problem(checked(describe("x", x_descriptor)), labels, counts, lengths, descriptor);
    *bytes = workspace_bytes;
  });
}

/// The gradient past the end of a sequence is left as it was.
cudnnStatus_t cudnnCTCLoss(cudnnHandle_t handle, cudnnTensorDescriptor_t x_descriptor, const void* x_data,
                           const int* labels, const int* counts, const int* lengths, void* costs_data,
                           cudnnTensorDescriptor_t dx_descriptor, void* dx_data, cudnnCTCLossAlgo_t /*algorithm*/,
                           cudnnCTCLossDescriptor_t descriptor, void* workspace, size_t bytes) {
  return answer(handle, [&] {
    const Operand x = checked(describe("x", x_descriptor, x_data));
    check_problem(x, labels, counts, lengths, descriptor);
    require(bytes >= workspace_bytes, CUDNN_STATUS_BAD_PARAM, "the workspace is too small");
    use_workspace(workspace, bytes);
    const Operand costs{"costs", CUDNN_DATA_FLOAT, {x.dims[1]}, {1}, costs_data};
    check_memory(costs, 4);
    check_apart(x, costs);
    const Operand dx = dx_data != nullptr ? checked(describe("dx", dx_descriptor, dx_data)) : x;
    require(dx.dims == x.dims, CUDNN_STATUS_BAD_PARAM, dx, " does not match ", x);

    const Values input = read(x);
    Values gradient = read(dx);
    Values losses;
    for (std::int64_t n = 0; n < x.dims[1]; labels += counts[n++]) {
      const auto row = [&](int t) { return (t * x.strides[0]) + (n * x.strides[1]); };
      Table steps(lengths[n]);
      for (int t = 0; t < lengths[n]; ++t) {
        steps[t].assign(input.begin() + row(t), input.begin() + row(t) + x.dims[2]);
      }
      losses.push_back(differentiate(steps, labels, counts[n]));
      for (int t = 0; t < lengths[n]; ++t) {
        std::ranges::copy(steps[t], gradient.begin() + row(t));
      }
    }
    write(costs, losses);
    if (dx_data != nullptr) {
      check_apart(x, dx);
      write(dx, gradient);
    }
  });
}
