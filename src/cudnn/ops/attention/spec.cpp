#include "cudnn/ops/attention/spec.hpp"

#include <tuple>

#include "cudnn/describe/dimensions.hpp"
#include "cudnn/describe/types.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {

AttentionSpec completed(AttentionSpec spec) {
  spec.key_size = spec.key_size == 0 ? spec.query_size : spec.key_size;
  spec.value_size = spec.value_size == 0 ? spec.key_size : spec.value_size;
  using Size = std::tuple<const char*, std::int64_t, std::int64_t>;
  for (const auto& [name, size, least] :
       {Size("heads", spec.heads, 1), Size("query_size", spec.query_size, 1), Size("key_size", spec.key_size, 1),
        Size("value_size", spec.value_size, 1), Size("query_projection", spec.query_projection, 0),
        Size("key_projection", spec.key_projection, 0), Size("value_projection", spec.value_projection, 0),
        Size("output_projection", spec.output_projection, 0)}) {
    if (size < least || size > max_elements) {
      fail(ErrorCode::invalid_argument, name, " is ", size, ", but must be from ", least, " to ", max_elements);
    }
  }
  const std::int64_t head_query_size = spec.query_projection > 0 ? spec.query_projection : spec.query_size;
  if (head_query_size != head_key_size(spec)) {
    fail(ErrorCode::mismatch, "a head would compare queries of size ", head_query_size, " with keys of size ",
         head_key_size(spec), "; project them to one size");
  }
  if (spec.dtype != float16 && spec.dtype != float32 && spec.dtype != float64) {
    fail(ErrorCode::unsupported, "the type is ", spec.dtype, ", but must be float16, float32 or float64");
  }
  const auto product = [](std::int64_t a, std::int64_t b) { return static_cast<double>(a) * static_cast<double>(b); };
  const double each_head =
      product(spec.query_projection, spec.query_size + 1) + product(spec.key_projection, spec.key_size + 1) +
      product(spec.value_projection, spec.value_size + 1) + product(spec.output_projection, head_value_size(spec) + 1);
  if (static_cast<double>(spec.heads) * each_head > max_elements) {
    fail(ErrorCode::overflow, "the weights would be past cuDNN's size limit of ", max_elements, " elements");
  }
  return spec;
}

}  // namespace restride::cudnn
