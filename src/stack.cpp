#include "restride/stack.hpp"

#include <algorithm>
#include <array>

#include "copy.hpp"
#include "cpu/fused/backend.hpp"
#include "cpu/fused/box_move.hpp"
#include "cuda/backend.hpp"
#include "cuda/fused/stack_shape.hpp"
#include "decision.hpp"
#include "layout/message.hpp"
#include "memory.hpp"

namespace restride {
namespace {

/// A window up to this size is put together in the cache, and converted from there.
constexpr std::int64_t max_buffered_bytes = std::int64_t{2} << 20;

/// The part of a sample's window that lies in the sample.
Layout inside_of(const StackPlan& plan, std::int64_t sample) {
  std::array<std::int64_t, max_rank> extents{};
  std::array<std::int64_t, max_rank> strides{};
  const std::span<const StackPlan::Reach> reaches = plan.reaches(sample);
  for (std::size_t axis = 0; axis < reaches.size(); ++axis) {
    extents[axis] = reaches[axis].high - reaches[axis].low;
    strides[axis] = reaches[axis].stride;
  }
  return {plan.window().axes(), std::span(extents).first(reaches.size()), std::span(strides).first(reaches.size())};
}

TensorView sample_of(const TensorView& batch, char axis, std::int64_t sample) {
  return batch.slice(axis, {sample, sample + 1}).drop_axis(axis);
}

/// One plan serves all samples, because each is first copied into the same dense window, unless it lies so already.
void stack_through_cache(const StackPlan& plan, const TensorView& batch, const Transform& transform, int threads) {
  const Layout& window = plan.window();
  const std::int64_t size = plan.dtype().size();
  const FusedPlan convert(window, plan.dtype(), sample_of(batch, plan.batch_axis(), 0).layout(), batch.dtype(),
                          transform);
  const std::int64_t step = batch.layout().storage().stride(plan.batch_axis()) * batch.dtype().size();
  const auto locate = [&](std::int64_t sample, std::byte* buffer) -> std::pair<const std::byte*, std::byte*> {
    std::byte* const destination = static_cast<std::byte*>(batch.mutable_data()) + (sample * step);
    const Layout inside = inside_of(plan, sample);
    if (inside.size() < window.size()) {
      cpu::fill_memory(buffer, window.size() * size, plan.fill(), size);
    }
    if (inside.size() > 0) {
      const Plan move(inside, Layout(window.axes(), inside.extents(), window.strides()), size);
      if (inside.size() == window.size() && move.loops().empty()) {
        return {plan.first(sample), destination};
      }
      std::int64_t offset = 0;
      for (int axis = 0; axis < window.rank(); ++axis) {
        offset += plan.reaches(sample)[axis].low * window.strides()[axis];
      }
      cpu::copy(move, plan.first(sample), buffer + (offset * size), cpu::Schedule{});
    }
    return {buffer, destination};
  };
  const cpu::Schedule schedule = cpu::schedule_for((plan.batch().size() * size) + batch.bytes(), threads);
  cpu::convert_each(convert, plan.count(), window.size() * size, locate, schedule);
}

/// A copy for each sample, on any device. The transform neither pads nor has a blocked side.
void stack_one_by_one(const StackPlan& plan, Device device, const TensorView& batch, const Transform& transform,
                      const Context& context) {
  const Layout& window = plan.window();
  std::optional<Tensor> fill;
  for (std::int64_t sample = 0; sample < plan.count(); ++sample) {
    TensorView destination = sample_of(batch, plan.batch_axis(), sample);
    const Layout inside = inside_of(plan, sample);
    if (inside.size() < window.size()) {
      if (!fill) {
        std::vector<std::uint64_t> element((plan.dtype().size() + 7) / 8, plan.fill());
        fill = TensorView(element.data(), plan.dtype(), Layout()).to(Format(""), {CopyPolicy::always, device, context});
      }
      const Layout repeated(window.axes(), window.extents(), std::vector<std::int64_t>(window.rank()));
      fill->through({repeated}).copy_to(destination, context, transform);
    }
    if (inside.size() > 0) {
      Transform own = transform;
      for (int axis = 0; axis < window.rank(); ++axis) {
        const auto [low, high, stride] = plan.reaches(sample)[axis];
        destination = destination.slice(window.axes()[axis], {low, high});
        for (std::vector<double>* list : {&own.mean, &own.std}) {
          if (window.axes()[axis] == 'C' && list->size() > 1) {
            *list = std::vector(list->begin() + low, list->begin() + high);
          }
        }
      }
      TensorView(plan.first(sample), plan.dtype(), inside, device).copy_to(destination, context, own);
    }
  }
}

/// Does the work in one pass, if the samples' device can write this batch so.
bool stack_at_once(const StackPlan& plan, Device device, const TensorView& batch, const Transform& transform,
                   const Context& context) {
  const Layout& layout = batch.layout();
  const char axis = plan.batch_axis();
  const bool is_plain = !layout.block() && transform.pad.empty();
  if (!same_side(device, batch.device())) {
    return false;
  }
  if (!device.is_host()) {
    const ValueMap values(plan.dtype(), batch.dtype(), transform, plan.window());
    const bool fits = is_plain && layout.is_dense(plan.format().order().without_block()) &&
                      cuda::can_stack(plan, values, batch.data());
    if (fits) {
      cuda::stack(plan, values, static_cast<std::byte*>(batch.mutable_data()), device, context.stream);
    }
    return fits;
  }
  // A sample that is spread thinly over the batch is better transposed with its neighbours.
  const bool pads_batch =
      layout.extent(axis) != plan.count() ||
      std::ranges::any_of(transform.pad, [&](const Pad& pad) { return detail::capital(pad.axis) == axis; });
  if (layout.block().axis == axis || pads_batch ||
      (plan.count() > 1 &&
       std::abs(layout.storage().stride(axis)) < std::min<std::int64_t>(plan.window().size(), 64))) {
    return false;
  }
  if (plan.window().size() * plan.dtype().size() <= max_buffered_bytes) {
    stack_through_cache(plan, batch, transform, context.threads);
  } else if (is_plain) {
    stack_one_by_one(plan, device, batch, transform, context);
  }
  return is_plain || plan.window().size() * plan.dtype().size() <= max_buffered_bytes;
}

void check_out(const Tensor& out, const Conversion& conversion, std::span<const TensorView> samples) {
  const Layout& layout = out.layout();
  const bool fits = layout.axes().is_permutation_of(conversion.result.axes()) && out.dtype() == conversion.dtype &&
                    std::ranges::equal(layout.view(conversion.result.axes()).extents(), conversion.result.extents());
  if (!fits) {
    fail(ErrorCode::mismatch, "the batch is ", conversion.result, ' ', conversion.dtype, ", but out is ", out);
  }
  if (!out.writable() || !layout.is_unique()) {
    fail(out.writable() ? ErrorCode::overlap : ErrorCode::read_only, "out is ", out,
         ", which is read-only or overlaps itself");
  }
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (shares_memory(samples[i], out)) {
      fail(ErrorCode::overlap, "sample ", i, " overlaps out");
    }
  }
}

Tensor stack_views(std::span<const TensorView> samples, bool batched, std::string_view format,
                   const StackOptions& options) try {
  const StackPlan plan(samples, batched, format, options);
  Context context = options.context;
  if (!context.allocator) {
    context.allocator = [](std::size_t bytes, Device where, Stream stream) {
      return where == Device::cpu() ? allocate_recycled(bytes) : allocate(bytes, where, {.stream = stream});
    };
  }
  const Device device = samples.front().device().is_host() ? Device::cpu() : samples.front().device();
  Transform transform = options.transform;
  if (options.out && transform.normalizes()) {
    transform.dtype = transform.dtype.value_or(options.out->dtype());
  }
  const Conversion conversion(plan.batch(), plan.dtype(), device, plan.format(),
                              {.device = options.device, .transform = transform});
  if (context.threads < 0 || (transform.swap_bytes && (plan.fill() != 0 || !device.is_host()))) {
    fail(ErrorCode::invalid_argument, context.threads < 0
                                          ? "the thread count is negative; use 0 for the default"
                                          : "samples in the other byte order must be in host memory, with a fill of 0");
  }
  if (options.out) {
    check_out(*options.out, conversion, samples);
  }
  const Tensor batch = options.out ? *options.out
                                   : Tensor::empty(plan.format(), conversion.result.extents(), conversion.dtype,
                                                   conversion.device, context);
  if (plan.batch().size() == 0 || !stack_at_once(plan, device, batch, transform, context)) {
    // The samples are gathered as they are, so that the usual copy can do the rest, on either side of the bus.
    const std::string order = concat(
        plan.batch_axis(), device.is_host() ? plan.window().memory_order().slowest_first() : plan.window().axes());
    const StackPlan gather(samples, batched, order, options);
    const Tensor gathered = Tensor::empty(gather.format(), gather.batch().extents(), plan.dtype(), device, context);
    if (gathered.bytes() > 0 && !stack_at_once(gather, device, gathered, {}, context)) {
      stack_one_by_one(gather, device, gathered, {}, context);
    }
    copy(gathered, batch, context, transform);
  } else if (!device.is_host()) {
    hold_during_work(batch.owner(), device, context.stream);
  }
  return batch;
} catch (const Error& error) {
  fail(error.code(), "stack: ", error.what());
}

}  // namespace

Tensor stack(std::span<const TensorView> samples, std::string_view format, const StackOptions& options) {
  return stack_views(samples, false, format, options);
}

Tensor stack(std::span<const Tensor> samples, std::string_view format, const StackOptions& options) {
  Tensor batch = stack_views(std::vector<TensorView>(samples.begin(), samples.end()), false, format, options);
  if (const Device device = samples.front().device(); !device.is_host()) {
    for (const Tensor& sample : samples) {
      hold_during_work(sample.owner(), device, options.context.stream);
    }
  }
  return batch;
}

Tensor stack(const Tensor& dataset, std::string_view format, const StackOptions& options) {
  const TensorView& view = dataset;
  Tensor batch = stack_views({&view, 1}, true, format, options);
  if (!dataset.device().is_host()) {
    hold_during_work(dataset.owner(), dataset.device(), options.context.stream);
  }
  return batch;
}

}  // namespace restride
