#include <algorithm>
#include <cmath>

#include "cudnn/describe/lengths.hpp"
#include "cudnn/dispatch/stored_order.hpp"
#include "cudnn/ops/attention/flash.hpp"
#include "restride/cudnn/dot_product_attention.hpp"

namespace restride::cudnn {
namespace {

constexpr std::string_view bucket_route = "padded steps";

/// What the three calls share.
class DotProduct {
 public:
  DotProduct(Call& call, const Tensor& q, const Tensor& k, const Tensor& v, const DotProductOptions& options)
      : call_(call),
        options_(options),
        axes_(std::string{call.roles().batch, call.roles().head, call.roles().time, call.roles().channel}),
        type_(q.dtype()) {
    const Layout queries = call.input("q", q, axes_);
    call.require_type("q", {float16, bfloat16});
    slots_.push_back(Flash::q);
    samples_ = queries.extents()[0];
    heads_ = queries.extents()[1];
    query_steps_ = queries.extents()[2];
    features_ = queries.extents()[3];
    const Layout keys = input(Flash::k, "k", k);
    key_heads_ = keys.extents()[1];
    key_steps_ = keys.extents()[2];
    value_features_ = input(Flash::v, "v", v).extents()[3];
    call.require_extents("k", {samples_, key_heads_, key_steps_, features_});
    call.require_extents("v", {samples_, key_heads_, key_steps_, value_features_});
    if (heads_ != key_heads_ && (key_heads_ == 0 || heads_ % key_heads_ != 0)) {
      fail(ErrorCode::mismatch, "k and v have ", key_heads_, " heads, which must divide the ", heads_, " of q");
    }
    for (const std::int64_t size : {features_, value_features_}) {
      if (!is_flash_head_size(size)) {
        fail(ErrorCode::unsupported, "a head has ", size, " features, but cuDNN takes only multiples of ",
             head_size_multiple, " up to ", max_head_size);
      }
    }
    if (options.bias) {
      declare_bias(*options.bias);
    }
  }

  /// Declares an operand with the extents of y.
  void like_y(Flash::Slot slot, std::string_view name, const Tensor& tensor) {
    input(slot, name, tensor);
    call_.require_extents(name, y_extents());
  }

  void given_statistics(const Tensor& statistics) {
    call_.input("statistics", statistics, axes_);
    call_.require_type("statistics", {float32});
    call_.require_extents("statistics", {samples_, heads_, query_steps_, 1});
    slots_.push_back(Flash::statistics);
  }

  void y_result(const Tensor& q) { result(Flash::y, {"y", axes_, y_extents(), type_, q.layout()}); }

  void statistics_result(const Tensor& q) {
    const Axes axes = without(axes_.letters().substr(0, 3), without(axes_, q.layout().axes()));
    const Layout like(Format(axes, Order(axes)), std::vector<std::int64_t>(axes.rank(), 1));
    result(Flash::statistics, {"statistics", axes_, {samples_, heads_, query_steps_, 1}, float32, like});
  }

  /// Declares the gradient of the operand with this number.
  void gradient_result(Flash::Slot slot, std::string_view name, std::size_t operand, const Tensor& like) {
    const Layout layout = call_.arguments()[operand].layout;
    result(slot, {name, layout.axes(), {layout.extents().begin(), layout.extents().end()}, type_, like.layout()});
  }

  /// Adds the routes.
  Body finish() {
    Flash flash{.scale = static_cast<float>(options_.scale.value_or(1 / std::sqrt(static_cast<double>(features_)))),
                .causal = options_.causal,
                .deterministic = options_.deterministic};
    if (!std::isnormal(flash.scale) || flash.scale < 0) {
      fail(ErrorCode::invalid_argument, "the scale is ", flash.scale, ", but must be finite and positive");
    }
    const bool has_lengths = !options_.query_lengths.empty() || !options_.key_lengths.empty();
    if (has_lengths) {
      flash.query_lengths = sequence_lengths("query_lengths", options_.query_lengths, samples_, query_steps_);
      flash.key_lengths = sequence_lengths("key_lengths", options_.key_lengths, samples_, key_steps_);
    }
    add_route("as stored", false);
    add_route(std::string(bucket_route), true);
    call_.key().add(flash.causal, flash.deterministic, has_lengths);
    const bool may_pad = call_.options().copy != CopyPolicy::never;
    return [flash, may_pad, self = *this](Session& session, Handed operands) {
      self.run(session, operands, flash, may_pad);
    };
  }

 private:
  [[nodiscard]] std::vector<std::int64_t> y_extents() const {
    return {samples_, heads_, query_steps_, value_features_};
  }

  Layout input(Flash::Slot slot, std::string_view name, const Tensor& tensor) {
    const Layout layout = call_.input(name, tensor, axes_);
    call_.require_type(name, {type_});
    slots_.push_back(slot);
    return layout;
  }

  void result(Flash::Slot slot, const ResultSpec& spec) {
    call_.result(spec);
    slots_.push_back(slot);
  }

  /// cuDNN repeats a bias along samples and heads. One that repeats along the queries' steps is staged.
  void declare_bias(const Tensor& bias) {
    const Axes axes = concat(axes_.letters().substr(0, 3), call_.roles().key_time);
    if (without(bias.layout().axes(), axes).rank() > 0) {
      fail(ErrorCode::mismatch, "the bias is ", bias.layout(), ", but needs the axis ", axes[3],
           " for the keys' steps, and "
           "may have only ",
           axes.letters().substr(0, 3), " beside it");
    }
    const Layout given = bias.layout().conform(axes);
    const std::span<const std::int64_t> extents = given.extents();
    const bool repeats = extents[2] == 1 && query_steps_ != 1;
    if (repeats && options_.bias_gradient) {
      fail(ErrorCode::unsupported, "for its gradient, the bias needs a value for each of the ", query_steps_,
           " steps of q; broadcast it along ", axes[2], ", and sum the gradient");
    }
    const std::array wanted{extents[0] == 1 ? 1 : samples_, extents[1] == 1 ? 1 : heads_, query_steps_, key_steps_};
    const Tensor whole = bias.through({given});
    call_.input("bias", repeats ? whole.broadcast(axes[2], query_steps_) : whole, axes);
    call_.require_type("bias", {type_});
    call_.require_extents("bias", wanted);
    slots_.push_back(Flash::bias);
  }

  void add_route(std::string name, bool pads) const {
    Route& route = call_.route(std::move(name), channels_first);
    route.kernel = flash_kernel;
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      const Flash::Slot slot = slots_[i];
      const bool is_bias = slot == Flash::bias || slot == Flash::dbias;
      const bool of_keys = slot == Flash::k || slot == Flash::v || slot == Flash::dk || slot == Flash::dv;
      Form& form = route.forms[i];
      form.takes_rows = !pads && !is_bias && slot != Flash::statistics;
      if (pads) {
        form.padding.push_back(of_keys ? key_bucket(axes_[2], key_steps_) : query_bucket(axes_[2], query_steps_));
      }
      if (pads && is_bias) {
        form.padding.push_back(key_bucket(call_.roles().key_time, key_steps_));
      }
    }
  }

  void run(Session& session, Handed operands, Flash flash, bool may_pad) const {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      flash.tensors.at(slots_[i]) = &operands[i];
    }
    if (operands.route->name != bucket_route) {
      if (may_pad) {
        const Key family(type_, samples_, heads_, key_heads_, features_, value_features_, flash.causal, slots_.size());
        require_steady_steps(session, family, query_steps_, key_steps_);
      }
    } else if (flash.key_lengths.empty()) {
      flash.query_lengths.assign(samples_, static_cast<int>(query_steps_));
      flash.key_lengths.assign(samples_, static_cast<int>(key_steps_));
    }
    run_flash(session, std::move(flash));
  }

  Call& call_;
  const DotProductOptions& options_;
  Axes axes_;
  DType type_;
  std::int64_t samples_, heads_, key_heads_, query_steps_, key_steps_, features_, value_features_;
  std::vector<Flash::Slot> slots_;  // Of each operand that has been declared.
};

}  // namespace

Tensor scaled_dot_product_attention(const Operand& q, const Operand& k, const Operand& v,
                                    const DotProductOptions& options, const CallOptions& call) {
  return run("scaled_dot_product_attention", call, [&](Call& declared) {
    DotProduct product(declared, q, k, v, options);
    product.y_result(q);
    return product.finish();
  })[0];
}

DotProductResult scaled_dot_product_attention_training(const Operand& q, const Operand& k, const Operand& v,
                                                       const DotProductOptions& options, const CallOptions& call) {
  const std::vector<Tensor> results = run("scaled_dot_product_attention_training", call, [&](Call& declared) {
    DotProduct product(declared, q, k, v, options);
    product.y_result(q);
    product.statistics_result(q);
    return product.finish();
  });
  return {results[0], results[1]};
}

DotProductGradients scaled_dot_product_attention_gradient(const Operand& q, const Operand& k, const Operand& v,
                                                          const Operand& y, const Operand& dy,
                                                          const Operand& statistics, const DotProductOptions& options,
                                                          const CallOptions& call) {
  const std::vector<Tensor> results = run("scaled_dot_product_attention_gradient", call, [&](Call& declared) {
    if (options.bias_gradient && !options.bias) {
      fail(ErrorCode::invalid_argument, "bias_gradient is set, but there is no bias");
    }
    DotProduct product(declared, q, k, v, options);
    product.like_y(Flash::y, "y", y);
    product.like_y(Flash::dy, "dy", dy);
    product.given_statistics(statistics);
    product.gradient_result(Flash::dq, "dq", 0, q);
    product.gradient_result(Flash::dk, "dk", 1, k);
    product.gradient_result(Flash::dv, "dv", 2, v);
    if (options.bias && options.bias_gradient) {
      product.gradient_result(Flash::dbias, "dbias", 3, *options.bias);
    }
    return product.finish();
  });
  return {results[0], results[1], results[2], results.size() > 3 ? std::optional(results[3]) : std::nullopt};
}

}  // namespace restride::cudnn
