#include "restride/rearrange.hpp"

#include "copy.hpp"
#include "layout/message.hpp"

namespace restride {

void copy_rearranged(const Tensor& source, const Rearrangement& plan, const Tensor& destination,
                     const Context& context) {
  if (const Rearrangement::List shape = plan.shape(); !std::ranges::equal(shape, destination.layout().extents())) {
    fail(ErrorCode::mismatch, "rearrange: the result has the shape ", shape, ", but the destination is ", destination);
  }
  const Rearrangement::List order = plan.order();
  const Rearrangement::List read = plan.part_strides(source.layout().strides());
  const Rearrangement::List written = plan.inverse().part_strides(destination.layout().strides());
  std::string letters;
  Rearrangement::List extents;
  std::array<Rearrangement::List, 2> strides;
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (plan.parts()[order[i]] == 1) {
      continue;
    }
    if (letters.size() == max_rank) {
      fail(ErrorCode::unsupported, "rearrange: a copy takes at most ", max_rank, " names whose extent is not 1");
    }
    letters += static_cast<char>('A' + letters.size());
    extents.push_back(plan.parts()[order[i]]);
    strides[0].push_back(read[order[i]]);
    strides[1].push_back(written[i]);
  }
  copy(source.through({Layout(letters, extents, strides[0])}),
       destination.through({Layout(letters, extents, strides[1])}), context);
}

Tensor rearrange(const Tensor& x, std::string_view pattern, const Axes& axes, const Sizes& sizes,
                 const Context& context) {
  const Rearrangement plan(pattern, sizes, x.layout().extents());
  const Rearrangement::List shape = plan.shape();
  if (std::ssize(shape) != axes.rank()) {
    fail(ErrorCode::mismatch, "rearrange: '", pattern, "' gives the shape ", shape, ", but \"", axes, "\" names ",
         axes.rank(), " axes");
  }
  if (const auto strides = plan.view_strides(x.layout().strides())) {
    return x.through({Layout(axes, shape, *strides)});
  }
  Tensor result = Tensor::empty(Format(axes, Order(axes)), shape, x.dtype(), x.device(), context);
  copy_rearranged(x, plan, result, context);
  return result;
}

}  // namespace restride
