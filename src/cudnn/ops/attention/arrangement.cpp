#include "cudnn/ops/attention/arrangement.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "cudnn/describe/dimensions.hpp"

namespace restride::cudnn {

std::vector<Arrangement> Arrangement::all_for(const Layout& k) {
  const bool merges = k.extents()[SequenceAxis::beam] > 1;
  std::array positions{SequenceAxis::batch, SequenceAxis::beam, SequenceAxis::time, SequenceAxis::channel};
  std::vector<Arrangement> all;
  do {
    if (!merges || positions[1] != SequenceAxis::time) {
      all.push_back({positions, merges});
    }
  } while (std::next_permutation(positions.begin(), positions.end() - 1));
  return all;
}

Order Arrangement::order(const Axes& axes) const {
  std::string letters;
  for (const int position : positions) {
    letters += axes[position];
  }
  return Order(letters);
}

std::vector<int> Arrangement::extents(const Layout& sequence) const {
  std::vector<int> told = narrow(sequence.extents());
  if (merges_beams) {
    told[SequenceAxis::batch] *= std::exchange(told[SequenceAxis::beam], 1);
  }
  return told;
}

std::vector<int> Arrangement::lengths(const Layout& sequence, const std::vector<int>& listed) const {
  // cuDNN's own lists have the beam fastest in every arrangement.
  if (!merges_beams ||
      std::ranges::find(positions, SequenceAxis::batch) < std::ranges::find(positions, SequenceAxis::beam)) {
    return listed;
  }
  const std::int64_t samples = sequence.extents()[SequenceAxis::batch];
  const std::int64_t beams = sequence.extents()[SequenceAxis::beam];
  std::vector<int> transposed(listed.size());
  for (std::int64_t i = 0; i < std::ssize(listed); ++i) {
    transposed[i] = listed[(i % samples * beams) + (i / samples)];
  }
  return transposed;
}

}  // namespace restride::cudnn
