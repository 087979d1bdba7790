// The cost model of convolutions. Its figures are from an H200 with cuDNN 9.19, and the public header states them.
#include "cudnn/ops/convolution/routes.hpp"

#include <algorithm>

namespace restride::cudnn {
namespace {

/// The zeros that stand in for what cuDNN gets wrong in a gradient.
struct Extension {
  std::vector<Padding> of_x;
  std::vector<Padding> of_y;
  std::vector<Spacing> of_filter;
};

/// Many engines take a gradient with uneven padding, and give wrong values. So they are shown the padding before on
/// both sides, and x or y is extended to make up for the difference.
Extension even_out(SlidingWindow& window, const Layout& x) {
  constexpr std::string_view purpose = "even padding for a gradient";
  Extension extension;
  const PerAxis positions = window.positions(x);
  for (int i = 0; i < window.space.rank(); ++i) {
    const std::int64_t reached = ((positions[i] - 1) * window.stride[i]) + window.reach(i);
    const std::int64_t spare = x.extents()[2 + i] + (2 * window.before[i]) - reached;
    if (spare < 0) {
      extension.of_x.push_back({window.space[i], x.extents()[2 + i] - spare, 1, purpose});
    } else if (spare >= window.stride[i]) {
      extension.of_y.push_back({window.space[i], positions[i] + (spare / window.stride[i]), 1, purpose});
    }
  }
  window.after = window.before;
  return extension;
}

/// cuDNN 9.14 may crash or hang on a data gradient that has both a stride and a dilation. So it is shown a filter
/// with the dilation written out.
std::vector<Spacing> write_out_dilation(SlidingWindow& window, const Layout& filter) {
  std::vector<Spacing> spacing;
  for (int i = 0; std::ranges::max(window.stride) > 1 && i < window.space.rank(); ++i) {
    if (window.size[i] > 1 && window.dilation[i] > 1) {
      spacing.push_back({filter.axes()[2 + i], window.dilation[i]});
    }
    window.size[i] = window.reach(i);
    window.dilation[i] = 1;
  }
  return spacing;
}

std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

class Router {
 public:
  Router(Call& call, Convolution& convolution, const Layout& x, const Layout& filter, const Layout& y)
      : call_(call),
        convolution_(convolution),
        options_(convolution.options),
        x_(x),
        filter_(filter),
        y_(y),
        size_(convolution.operand_type.size()),
        inputs_(filter.extents()[1]),
        outputs_(filter.extents()[0] / options_.groups),
        patch_(filter.size() / filter.extents()[0]),
        places_(y.size() / y.extents()[0] / y.extents()[1]),
        products_(static_cast<double>(y.size()) * static_cast<double>(patch_)),
        dilates_(std::ranges::max(convolution.window.dilation) > 1),
        is_depthwise_(options_.groups > 1 && inputs_ == 1) {
    if (convolution.direction != Direction::forward) {
      extension_ = even_out(convolution.shown, x);
    }
    if (convolution.direction == Direction::data_gradient) {
      extension_.of_filter = write_out_dilation(convolution.shown, filter);
    }
  }

  void add_all() {
    const DType dtype = convolution_.operand_type;
    if (dtype == int8) {
      add_integer_routes();
      return;
    }
    // Of two depthwise kernels, the slower loses about a copy.
    const double loss = copy_microseconds(std::max(x_.size(), y_.size()) * size_);
    const double beside_ours = add_depthwise_routes(leads_depthwise() ? loss : 0) ? loss : 0;
    if (dtype == float64 || (dtype == float32 && !options_.tf32)) {
      // float64 did 1.1 million multiply-adds a microsecond, and took 1.4 times as long channels-last.
      add_for_cudnn(false, beside_ours);
      add_for_cudnn(true, beside_ours + (dtype == float64 ? 0.4 * products_ / 1.1e6 : 0));
      return;
    }
    const double either = beside_ours + few_channels();
    add_for_cudnn(true, leads_depthwise() ? 0 : either);
    add_for_cudnn(false, either + channels_first_loss());
    add_patch_routes();
  }

 private:
  /// Tensor cores read channels last. Given channels first, cuDNN converts each tensor itself, at 1.8 times the cost of
  /// our copy but with a cheaper launch. Where a group's channels do not fill 16 bytes, channels last is no better.
  [[nodiscard]] double own_conversions() const {
    const auto of = [&](const Layout& layout, std::int64_t channels) {
      return channels * size_ % alignment != 0 ? 0 : 2.5 + (1.8 * pass_microseconds(layout.size() * size_));
    };
    return of(x_, inputs_) + of(y_, outputs_) + (patch_ > inputs_ ? of(filter_, inputs_) : 0);
  }

  /// A matrix product takes either order. Channels-first its rows are the planes, and if those do not fill 16 bytes,
  /// each 10^8 multiply-adds take a microsecond more, or two if they do not fill 8.
  [[nodiscard]] double ragged_planes() const {
    const std::int64_t plane = places_ * size_;
    return plane % alignment == 0 ? 0 : products_ / (plane % 8 == 0 ? 1e8 : 5e7);
  }

  [[nodiscard]] bool is_matrix_product() const {
    const SlidingWindow& window = convolution_.window;
    return options_.groups == 1 && patch_ == inputs_ && std::ranges::max(window.stride) == 1 &&
           std::ranges::max(window.before) == 0 && std::ranges::max(window.after) == 0;
  }

  [[nodiscard]] double channels_first_loss() const {
    if (is_depthwise_) {
      const bool spreads =
          convolution_.direction == Direction::data_gradient && std::ranges::max(convolution_.window.stride) > 1;
      return products_ / (spreads ? 2e5 : 5e6);
    }
    return is_matrix_product() ? std::min(ragged_planes(), own_conversions()) : own_conversions();
  }

  [[nodiscard]] bool has_few_channels() const { return options_.groups == 1 && inputs_ * size_ < alignment; }

  /// With less than 16 bytes in a pixel, tensor cores starve. For each position of y and each 64 of its channels,
  /// cuDNN then loses at least so many picoseconds, and so many more for each tap.
  [[nodiscard]] double few_channels() const {
    constexpr std::array<std::array<double, 2>, 3> by_direction{{{18, 2}, {100, 15}, {70, 1.5}}};
    const auto [each, per_tap] = by_direction.at(static_cast<std::size_t>(convolution_.direction));
    const std::int64_t count = y_.extents()[0] * places_ * (round_up(outputs_, 64) / 64);
    const std::int64_t taps = patch_ / inputs_;
    return has_few_channels() ? 1e-6 * static_cast<double>(count) * (each + (per_tap * static_cast<double>(taps))) : 0;
  }

  Route& add(bool last, std::string_view manner, double penalty) {
    Route& route =
        call_.route(last ? "channels-last" : "channels-first", last ? channels_last : channels_first, penalty);
    route.name += manner;
    if (convolution_.direction == Direction::filter_gradient && options_.flip && !convolution_.reverses &&
        patch_ > inputs_) {
      for_result(route, [&](Form& form) { form.flips = filter_.axes().letters().substr(2); });
    }
    return route;
  }

  /// An addend is handed over as the result is.
  template <class Amend>
  void for_result(Route& route, const Amend& amend) const {
    amend(route.forms[Convolution::result]);
    if (convolution_.has_addend()) {
      amend(route.forms[Convolution::addend]);
    }
  }

  void add_for_cudnn(bool last, double penalty) {
    Route& route = add(last, "", penalty);
    route.forms[convolution_.y()].padding = extension_.of_y;
    if (convolution_.direction == Direction::data_gradient) {
      route.forms[convolution_.filter()].spacing = extension_.of_filter;
      for_result(route, [&](Form& form) { form.padding = extension_.of_x; });
    } else {
      route.forms[convolution_.x()].padding = extension_.of_x;
    }
  }

  /// int8 engines are channels-last, and read each group's channels 4 at a time; some read 16.
  void add_integer_routes() {
    for (const std::int64_t multiple : {4, 16}) {
      Route& route = add(true, multiple == 4 ? "" : " in sixteens", 0);
      for (std::size_t i = 0; i < route.forms.size(); ++i) {
        const Axes& axes = call_.arguments()[i].layout.axes();
        route.forms[i].padding = i == convolution_.filter()
                                     ? std::vector<Padding>{{axes[0], multiple, options_.groups}, {axes[1], multiple}}
                                     : std::vector<Padding>{{axes[1], multiple, options_.groups}};
      }
    }
  }

  /// cuDNN has fast depthwise kernels for 16-bit types channels-last, except for the data's gradient with a stride or
  /// over 5 taps. A bias would cost it a second pass.
  [[nodiscard]] bool leads_depthwise() const {
    const SlidingWindow& window = convolution_.window;
    const bool is_slow = convolution_.direction == Direction::data_gradient &&
                         (std::ranges::max(window.stride) > 1 || std::ranges::max(window.size) > 5);
    return is_depthwise_ && size_ == 2 && x_.extents()[1] * size_ % alignment == 0 && !is_slow && !options_.bias &&
           !convolution_.reverses && window.before == window.after &&
           std::ranges::min(window.size) == std::ranges::max(window.size);
  }

  bool add_depthwise_routes(double last_penalty) {
    const bool has_room =
        convolution_.direction != Direction::filter_gradient || options_.workspace_limit >= 4 * filter_.size();
    if (!is_depthwise_ || outputs_ != 1 || x_.rank() != 4 || dilates_ || size_ > 4 || !has_room || !fits_32_bits()) {
      return false;
    }
    bool added = false;
    for (const bool last : {true, false}) {
      if (cuda::Depthwise::takes(convolution_.window.undilated(y_), x_.extents()[1] * size_, last)) {
        add(last, "", last ? last_penalty : 0).kernel = depthwise_kernel;
        added = true;
      }
    }
    return added;
  }

  /// With its windows gathered into patches, a convolution is a matrix product. That can pay where the patches are
  /// short, or are no larger than x.
  void add_patch_routes() {
    const std::int64_t length = round_up(patch_, alignment / size_);
    const double elements = static_cast<double>(y_.extents()[0] * places_) * static_cast<double>(length);
    const bool fits = elements * static_cast<double>(size_) <= static_cast<double>(options_.workspace_limit) &&
                      elements <= max_elements && fits_32_bits();
    const bool adds_to_patches = convolution_.direction != Direction::forward && convolution_.has_epilogue();
    if (options_.groups > 1 || dilates_ || is_matrix_product() || convolution_.reverses || adds_to_patches || !fits ||
        (!has_few_channels() && elements > static_cast<double>(x_.size()))) {
      return;
    }
    const cuda::Windows windows = convolution_.window.undilated(y_);
    for (const bool last : {true, false}) {
      if (last || places_ % 2 == 0) {
        Route& route = add(last, " as patches", last ? 0 : ragged_planes());
        route.forms[convolution_.x()].patches = Patching{windows, length, last};
        route.forms[convolution_.filter()].patches = Patching{{.size = windows.size}, length, last};
      }
    }
  }

  /// Our kernels count a window's indices in 32 bits, with room to spare.
  [[nodiscard]] bool fits_32_bits() const {
    const SlidingWindow& window = convolution_.window;
    return std::max({std::ranges::max(x_.extents().subspan(2)), std::ranges::max(window.before),
                     std::ranges::max(window.after), std::ranges::max(window.stride)}) < max_elements / 8;
  }

  Call& call_;
  const Convolution& convolution_;
  const ConvolutionOptions& options_;
  const Layout& x_;
  const Layout& filter_;
  const Layout& y_;
  std::int64_t size_;              // Of an element.
  std::int64_t inputs_, outputs_;  // The channels of a group.
  std::int64_t patch_;             // The elements of x that give one of y.
  std::int64_t places_;            // The positions in a sample of y.
  double products_;
  bool dilates_;
  bool is_depthwise_;
  Extension extension_;
};

}  // namespace

void add_routes(Call& call, Convolution& convolution, const Layout& x, const Layout& filter, const Layout& y) {
  convolution.shown = convolution.window;
  if (x.size() > 0 && y.size() > 0) {
    Router(call, convolution, x, filter, y).add_all();
    return;
  }
  call.allow_empty();
  call.route("channels-last", channels_last).kernel = no_kernel;
  call.route("channels-first", channels_first).kernel = no_kernel;
}

}  // namespace restride::cudnn
