#include "c_api/arguments.hpp"
#include "c_api/handles.hpp"
#include "copy.hpp"

using namespace restride;
using namespace restride::c_api;

namespace {

Format read_format(const char* format, const Tensor& source, const Options& options) {
  return plain(Format::parse(required(format, "format"), source.layout().axes(), options.bare));
}

Rearrangement read_plan(const Tensor& source, const char* pattern, int64_t count, const char* const* names,
                        const int64_t* sizes) {
  AxisRule::NamedSizes named;
  for (const char* name : read_items(names, count, "names")) {
    named[required(name, "names")] = *required(sizes++, "sizes");
  }
  return {required(pattern, "pattern"), named, source.layout().extents()};
}

}  // namespace

restride_status restride_to(const restride_tensor* tensor, const char* format, const restride_options* options,
                            restride_tensor** result) {
  return give(__func__, result, [&] {
    const Tensor& source = tensor_of(tensor);
    const Options given = read_options(options);
    return source.to(read_format(format, source, given), given.to);
  });
}

restride_status restride_copy_to(const restride_tensor* source, const restride_tensor* destination,
                                 const restride_options* options) {
  return guard(__func__, [&] {
    const ToOptions given = read_options(options).to;
    tensor_of(source, "source").copy_to(tensor_of(destination, "destination"), given.context, given.transform);
  });
}

restride_status restride_rearrange(const restride_tensor* source, const char* pattern, int64_t count,
                                   const char* const* names, const int64_t* sizes, const restride_tensor* destination,
                                   const restride_options* options) {
  return guard(__func__, [&] {
    const Tensor& x = tensor_of(source, "source");
    copy_rearranged(x, read_plan(x, pattern, count, names, sizes), tensor_of(destination, "destination"),
                    read_options(options).to.context);
  });
}

restride_status restride_rearranged_shape(const restride_tensor* source, const char* pattern, int64_t count,
                                          const char* const* names, const int64_t* sizes, int64_t* rank,
                                          int64_t* extents) {
  return guard(__func__, [&] {
    const Rearrangement::List shape = read_plan(tensor_of(source, "source"), pattern, count, names, sizes).shape();
    std::ranges::copy(read_list(shape.data(), std::ssize(shape), "the result's extents"), required(extents, "extents"));
    *required(rank, "rank") = std::ssize(shape);
  });
}

restride_status restride_trim_memory(const char* device) {
  return guard(__func__, [&] { trim_memory(Device::parse(required(device, "device"))); });
}

restride_status restride_synchronize(const char* device, void* stream) {
  return guard(__func__, [&] { synchronize(Device::parse(required(device, "device")), read_stream(stream)); });
}

restride_status restride_order_streams(const char* device, void* producer, void* consumer) {
  return guard(__func__, [&] {
    order_streams(Device::parse(required(device, "device")), read_stream(producer), read_stream(consumer));
  });
}

restride_status restride_explain_to(const restride_tensor* tensor, const char* format, const restride_options* options,
                                    restride_explanation** result) {
  return give(__func__, result, [&] {
    const Tensor& source = tensor_of(tensor);
    const Options given = read_options(options);
    const Format target = read_format(format, source, given);
    return restride_explanation(explain(source, target, given.to), target.order());
  });
}

restride_status restride_explain_copy_to(const restride_tensor* source, const restride_tensor* destination,
                                         const restride_options* options, restride_explanation** result) {
  return give(__func__, result, [&] {
    const Transform transform = read_options(options).to.transform;
    const TensorView& target = tensor_of(destination, "destination");
    return restride_explanation(explain(tensor_of(source, "source"), target, transform),
                                target.layout().memory_order());
  });
}

int32_t restride_explanation_copies(const restride_explanation* explanation) {
  return explanation && explanation->copies;
}

const char* restride_explanation_text(const restride_explanation* explanation) {
  return explanation ? explanation->text.c_str() : nullptr;
}

const char* restride_explanation_axes(const restride_explanation* explanation) {
  return explanation ? explanation->axes.c_str() : nullptr;
}

const char* restride_explanation_order(const restride_explanation* explanation) {
  return explanation ? explanation->order.c_str() : nullptr;
}

const int64_t* restride_explanation_extents(const restride_explanation* explanation) {
  return explanation ? explanation->extents.data() : nullptr;
}

void restride_explanation_release(restride_explanation* explanation) { delete explanation; }
