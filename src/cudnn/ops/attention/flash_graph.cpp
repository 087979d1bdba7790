// cuDNN recognises attention by the exact shape of its graph, so equivalent operations in another order will not do.

#include <utility>

#include "cudnn/ops/attention/flash.hpp"

namespace restride::cudnn {
namespace {

using enum Flash::Slot;

Layout packed(const std::array<std::int64_t, 4>& extents) { return {Format("NHTC"), extents}; }

Layout transposed(const Layout& layout) {
  const std::span<const std::int64_t> extents = layout.extents();
  const std::span<const std::int64_t> strides = layout.strides();
  return {"NHTC", {extents[0], extents[1], extents[3], extents[2]}, {strides[0], strides[1], strides[3], strides[2]}};
}

class Builder {
 public:
  Builder(const Flash& flash, bool masked)
      : flash_(flash),
        type_(flash.tensors[q]->dtype()),
        scores_(with_rows(flash.layout(q).extents()[2], flash.layout(k).extents()[2])),
        rows_(with_rows(flash.layout(q).extents()[2], 1)),
        queries_(operand(q)),
        keys_(graph_.operand(k, transposed(flash.layout(k)), type_)),
        scale_(graph_.scalar(scale_value, 4)) {
    if (masked) {
      const Layout each = packed({scores_.extents()[0], 1, 1, 1});
      query_steps_ = graph_.operand(query_limits, each, int32);
      key_steps_ = graph_.operand(key_limits, each, int32);
    }
  }

  Graph forward() && {
    const Node scores = hide_future(masked_scores());
    const Node largest = reduce(CUDNN_REDUCE_TENSOR_MAX, scores, unseen(rows_));
    const Node powers = apply(CUDNN_POINTWISE_EXP, apply(CUDNN_POINTWISE_SUB, scores, largest));
    const Node total = reduce(CUDNN_REDUCE_TENSOR_ADD, powers, unseen(rows_));
    apply_into(flash_.has(statistics) ? operand(statistics) : unseen(rows_), CUDNN_POINTWISE_ADD, largest,
               apply_into(unseen(rows_), CUDNN_POINTWISE_LOG, total));
    const Node weights = apply_into(unseen(scores_, type_), CUDNN_POINTWISE_DIV, powers, total);
    graph_.add_matmul(weights, operand(v), operand(y), {query_steps_, {}, key_steps_});
    return std::move(graph_);
  }

  Graph gradient() && {
    const Node given = operand(dy);
    const Node products =
        apply_into(unseen(Layout(Format("NHTC"), flash_.layout(y).extents())), CUDNN_POINTWISE_MUL, given, operand(y));
    const Node sums = apply_into(graph_.operand(row_sums, rows_, float32), CUDNN_POINTWISE_MUL,
                                 reduce(CUDNN_REDUCE_TENSOR_ADD, products, unseen(rows_)), graph_.scalar(one, 4));
    const Node weights =
        apply(CUDNN_POINTWISE_EXP, hide_future(apply(CUDNN_POINTWISE_SUB, masked_scores(), operand(statistics))));
    add_key_side(weights, given, dv);

    const Node dweights = unseen(scores_);
    graph_.add_matmul(given, graph_.operand(v, transposed(flash_.layout(v)), type_), dweights,
                      {query_steps_, key_steps_, {}});
    const Node dscores = apply(CUDNN_POINTWISE_MUL, apply(CUDNN_POINTWISE_SUB, dweights, sums), weights);
    if (flash_.has(dbias)) {
      reduce(CUDNN_REDUCE_TENSOR_ADD, dscores, operand(dbias));
    }
    const Node dproducts = apply(CUDNN_POINTWISE_MUL, dscores, scale_);
    add_key_side(dproducts, queries_, dk);

    const Node plain_keys = unseen(flash_.layout(k));
    graph_.add_reshape(keys_, plain_keys);
    const Node result = operand(dq);
    const Node written = flash_.adds_up_dq()
                             ? graph_.operand(dq_sums, Layout(Format("NHTC"), flash_.layout(q).extents()), float32)
                             : result;
    graph_.add_matmul(dproducts, plain_keys, written, {query_steps_, {}, key_steps_});
    if (flash_.adds_up_dq()) {
      apply_into(result, CUDNN_POINTWISE_IDENTITY, written);
    }
    return std::move(graph_);
  }

 private:
  /// A matrix for each sample and each head of q.
  [[nodiscard]] Layout with_rows(std::int64_t rows, std::int64_t columns) const {
    return packed({flash_.layout(q).extents()[0], flash_.layout(q).extents()[1], rows, columns});
  }

  Node operand(Flash::Slot slot) { return graph_.operand(slot, flash_.layout(slot), flash_.tensors.at(slot)->dtype()); }
  Node unseen(const Layout& layout, DType dtype = float32) { return graph_.intermediate(layout, dtype); }

  Node apply_into(Node output, cudnnPointwiseMode_t mode, const Node& a, const std::optional<Node>& b = {}) {
    graph_.add_pointwise(pointwise_function(mode, float32), a, b, output);
    return output;
  }
  Node apply(cudnnPointwiseMode_t mode, const Node& a, const std::optional<Node>& b = {}) {
    return apply_into(unseen(scores_), mode, a, b);
  }
  Node reduce(cudnnReduceTensorOp_t mode, const Node& input, Node output) {
    graph_.add_reduction(mode, input, output);
    return output;
  }

  Node index(const Node& scores, std::int64_t axis, DType arithmetic) {
    Node output = unseen(scores_, int32);
    graph_.add_pointwise(pointwise_function(CUDNN_POINTWISE_GEN_INDEX, arithmetic).set(CUDNN_ATTR_POINTWISE_AXIS, axis),
                         scores, {}, output);
    return output;
  }
  Node decide(cudnnPointwiseMode_t mode, const Node& a, const Node& b) {
    const DType boolean("bool");
    Node output = unseen(scores_, boolean);
    graph_.add_pointwise(pointwise_function(mode, boolean), a, b, output);
    return output;
  }
  Node keep(const Node& scores, const Node& mask, Flash::Slot fill) {
    Node output = unseen(scores_);
    graph_.add_pointwise(pointwise_function(CUDNN_POINTWISE_BINARY_SELECT, float32), scores, graph_.scalar(fill, 4),
                         output, mask);
    return output;
  }

  Node masked_scores() {
    Node scores = unseen(scores_);
    graph_.add_matmul(queries_, keys_, scores, {query_steps_, key_steps_, {}});
    scores = apply(CUDNN_POINTWISE_MUL, scores, scale_);
    if (flash_.has(bias)) {
      scores = apply(CUDNN_POINTWISE_ADD, scores, operand(bias));
    }
    if (!query_steps_ || !key_steps_) {
      return scores;
    }
    const Node rows = index(scores, 2, int32);
    const Node columns = index(scores, 3, int32);
    const Node live_rows = decide(CUDNN_POINTWISE_CMP_LT, rows, *query_steps_);
    const Node live_columns = decide(CUDNN_POINTWISE_CMP_LT, columns, *key_steps_);
    return keep(scores, decide(CUDNN_POINTWISE_LOGICAL_AND, live_rows, live_columns), length_fill);
  }

  Node hide_future(const Node& scores) {
    if (!flash_.causal) {
      return scores;
    }
    const Node rows = index(scores, 2, float32);
    const Node columns = index(scores, 3, float32);
    return keep(scores, decide(CUDNN_POINTWISE_CMP_GE, rows, columns), causal_fill);
  }

  /// Writes `transpose(matrix) * factor`, summed over the heads that share their keys.
  void add_key_side(const Node& matrix, const Node& factor, Flash::Slot slot) {
    const std::span<const std::int64_t> extents = flash_.layout(slot).extents();
    const bool shares = extents[1] != scores_.extents()[1];
    const Node turned = unseen(transposed(scores_), type_);
    graph_.add_reshape(matrix, turned);
    const Node result = operand(slot);
    const Node product = shares ? unseen(with_rows(extents[2], extents[3]), type_) : result;
    graph_.add_matmul(turned, factor, product, {key_steps_, {}, query_steps_});
    if (shares) {
      reduce(CUDNN_REDUCE_TENSOR_ADD, product, result);
    }
  }

  const Flash& flash_;
  Graph graph_;
  DType type_;
  Layout scores_, rows_;
  Node queries_, keys_, scale_;
  std::optional<Node> query_steps_, key_steps_;
};

}  // namespace

Graph flash_graph(const Flash& flash, bool masked) {
  return flash.has(dy) ? Builder(flash, masked).gradient() : Builder(flash, masked).forward();
}

}  // namespace restride::cudnn
