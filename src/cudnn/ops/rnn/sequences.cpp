#include "cudnn/ops/rnn/sequences.hpp"

#include <algorithm>
#include <numeric>

#include "cudnn/describe/dimensions.hpp"
#include "cudnn/describe/lengths.hpp"
#include "cudnn/describe/types.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {
namespace {

constexpr std::int64_t max_steps = 65535;

void check_packing(const std::vector<std::int64_t>& lengths, std::int64_t rows) {
  if (!std::ranges::is_sorted(lengths, std::greater())) {
    fail(ErrorCode::invalid_argument, "packed sequences come longest first, but the lengths are ", lengths);
  }
  if (const std::int64_t sum = std::accumulate(lengths.begin(), lengths.end(), std::int64_t{0}); sum != rows) {
    fail(ErrorCode::mismatch, "packed x has ", rows, " steps in all, but the lengths add up to ", sum);
  }
}

}  // namespace

Sequences::Sequences(const Layout& x, const RnnOptions& options) : packed(options.packed), steps(x.extents()[0]) {
  if (x.size() > max_elements) {
    fail(ErrorCode::overflow, "x has ", x.size(), " elements, past cuDNN's size limit of ", max_elements, "; split it");
  }
  lengths = sequence_lengths("lengths", options.lengths, packed ? std::ssize(options.lengths) : x.extents()[1], steps);
  if (packed) {
    check_packing(options.lengths, steps);
    steps = options.lengths.empty() ? 0 : options.lengths.front();
  }
  if (steps < 1 || steps > max_steps) {
    fail(ErrorCode::unsupported, "the sequences have ", steps, " steps, and cuDNN takes from 1 to ", max_steps,
         steps < 1 ? "" : "; run them in parts, passing on the states");
  }
}

bool Sequences::all_full() const { return std::ranges::count(lengths, steps) == batch(); }

cudnnRNNDataLayout_t Sequences::arrangement(const Layout& handed) const {
  if (!handed.is_dense(Order(handed.axes()))) {
    return CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED;
  }
  // Full sequences have the same bytes either way, and every algorithm takes packed ones.
  return packed || all_full() ? CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED : CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED;
}

cudnnRNNDataDescriptor_t Sequences::describe(Session& session, const TensorView& handed) const {
  return session.cached(Key("sequences", handed, lengths), [&] {
    static double zero = 0;  // In every floating-point type.
    auto made = RESTRIDE_CUDNN_CREATE(RNNData);
    RESTRIDE_CUDNN_CALL(cudnnSetRNNDataDescriptor, made.get(), data_type(handed.dtype()), arrangement(handed.layout()),
                        static_cast<int>(steps), static_cast<int>(batch()),
                        static_cast<int>(handed.layout().extents().back()), lengths.data(), &zero);
    return made;
  });
}

Axes sequence_axes(const Roles& roles, bool packed) {
  return packed ? concat(roles.time, roles.channel) : concat(roles.time, roles.batch, roles.channel);
}

}  // namespace restride::cudnn
