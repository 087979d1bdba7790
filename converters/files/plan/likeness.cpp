#include "files/plan/likeness.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "files/model/layout_record.hpp"
#include "files/plan/assembly.hpp"

namespace restride::files {
namespace {

/// For each axis of a result, that of the array.
using Permutation = std::vector<std::size_t>;

/// Above this, the orders are too many to try.
constexpr std::size_t max_tried_rank = 6;

/// Those that turn `shape` into `wanted`. The first keeps equal extents in their order.
std::vector<Permutation> mending_orders(const Extents& shape, const Extents& wanted) {
  std::vector<Permutation> found;
  if (!std::ranges::is_permutation(shape, wanted) || std::ssize(shape) > max_rank) {
    return found;
  }
  Permutation order;
  for (const std::int64_t extent : wanted) {
    std::size_t axis = 0;
    while (shape[axis] != extent || std::ranges::count(order, axis) > 0) {
      ++axis;
    }
    order.push_back(axis);
  }
  do {
    if (std::ranges::equal(order, wanted, {}, [&](std::size_t axis) { return shape[axis]; })) {
      found.push_back(order);
    }
  } while (shape.size() <= max_tried_rank && std::ranges::next_permutation(order).found);
  return found;
}

bool has_equal_extents(Extents shape) {
  std::erase_if(shape, [](std::int64_t extent) { return extent <= 1; });
  return std::set(shape.begin(), shape.end()).size() < shape.size();
}

/// The array, or those that are joined into it, if no rule has touched it and its shape cannot tell the order.
std::vector<std::string> unproven_names(const ArrayPlan& plan, const Treatment& treatment, const ArrayInfo& output) {
  std::vector<std::string> names;
  bool has_rule = treatment.has_rule;
  for (std::size_t i = 0; plan.assembly && plan.assembly->members.size() > 1 && i < plan.assembly->members.size();
       ++i) {
    const Assembly::Member& member = plan.assembly->members[i];
    has_rule = has_rule && member.has_rule;
    if (!member.has_rule && has_equal_extents(member.plan.output.shape)) {
      names.push_back(member.plan.input.name);
    }
  }
  return names.empty() && !has_rule && has_equal_extents(output.shape) ? std::vector{output.name} : names;
}

struct Misfit {
  const ArrayPlan* plan = nullptr;
  const Treatment* treatment = nullptr;
  Extents wanted;
  /// Of the input's axes, as a rule has to start from those.
  std::vector<Permutation> orders{};
};

/// Of the orders that mend one array, the one that mends the most others is the likeliest.
std::string advice_for(const Misfit& misfit, const std::map<Permutation, std::size_t>& votes) {
  const ArrayPlan& plan = *misfit.plan;
  if (misfit.orders.empty()) {
    return std::ranges::is_permutation(plan.output.shape, misfit.wanted) ? "; another order of its axes would fit"
           : product(plan.output.shape) == product(misfit.wanted)
               ? "; it has as many elements, so a rule that splits, merges, adds or drops axes may fit"
               : "";
  }
  const Permutation best =
      std::ranges::max(misfit.orders, {}, [&](const Permutation& order) { return votes.at(order); });
  if (std::ranges::is_sorted(best)) {
    return "; it would fit without its rule";
  }
  const std::optional<Axes> recorded = recorded_axes(plan.input);
  const std::string from = recorded ? recorded->to_string() : std::string("ABCDEFGHIJKLMNOP", best.size());
  std::string rule = plan.input.name + (plan.input.name.empty() ? "" : "=") + from + "->";
  for (const std::size_t axis : best) {
    rule += from[axis];
  }
  return "; " + option("rules") + " " + in_quotes(rule) + " would fit" +
         (misfit.treatment->has_rule ? " in place of its rule" : "") +
         (has_equal_extents(misfit.wanted) ? ", but its shape cannot tell the order of the equal extents" : "");
}

std::string called(const ArrayPlan& plan) {
  const std::string name = plan.output.name.empty() ? "the array" : in_quotes(plan.output.name);
  return plan.input.name.empty() || plan.input.name == plan.output.name
             ? name
             : name + ", from " + in_quotes(plan.input.name) + ",";
}

}  // namespace

void check_likeness(FilePlan& plan, const FileFormat& output, std::vector<ArrayInfo> model, const std::string& path) {
  // Where either side holds one array without a name, there is only the shape to compare.
  const bool has_names = model.size() != 1 || plan.arrays.size() != 1 ||
                         (output.holds_many && !model.front().name.empty() && !plan.arrays.front().output.name.empty());
  const auto key_of = [&](const std::string& name) { return std::string(has_names ? without_root(name) : ""); };
  std::map<std::string, const ArrayInfo*> unmatched;
  for (ArrayInfo& array : model) {
    unfold_array(array);
    unmatched[key_of(array.name)] = &array;
  }
  std::vector<std::string> extra;
  std::vector<Misfit> misfits;
  std::map<Permutation, std::size_t> votes;
  std::vector<std::string> unproven;
  std::vector<std::string> retyped;
  for (std::size_t i = 0; i < plan.arrays.size(); ++i) {
    const ArrayPlan& own = plan.arrays[i];
    ArrayInfo array = own.output;
    unfold_array(array);
    const auto match =
        unmatched.extract(key_of(output.stored_name != nullptr ? output.stored_name(array.name) : array.name));
    if (!match) {
      extra.push_back(called(own) + " " + shape_text(array.shape));
    } else if (const ArrayInfo& wanted = *match.mapped(); array.shape != wanted.shape) {
      Misfit& misfit = misfits.emplace_back(Misfit{&own, &plan.treatments[i], wanted.shape});
      misfit.orders = own.assembly ? misfit.orders : mending_orders(own.input.shape, wanted.shape);
      for (const Permutation& order : misfit.orders) {
        ++votes[order];
      }
    } else {
      std::ranges::move(unproven_names(own, plan.treatments[i], array), std::back_inserter(unproven));
      retyped.insert(retyped.end(), array.element.name != wanted.element.name ? 1 : 0, array.name);
    }
  }
  if (!unproven.empty()) {
    plan.warnings.push_back("the shapes cannot tell whether the axes of " + names_text(unproven) +
                            " are in the right order, as no rule touched them and they have equal extents, like a "
                            "square matrix; give each a rule, even one such as AB->AB");
  }
  if (unmatched.empty() && extra.empty() && misfits.empty()) {
    if (!retyped.empty()) {
      plan.warnings.push_back(printable(path) + " has other element types for " + names_text(retyped));
    }
    return;
  }
  std::string text = "the output would not be like " + printable(path) + ": " + std::to_string(unmatched.size()) +
                     " missing, " + std::to_string(extra.size()) + " extra, " + std::to_string(misfits.size()) +
                     " of a wrong shape";
  for (const ArrayInfo& array : model) {
    text += unmatched.contains(key_of(array.name))
                ? "\n  missing: " + in_quotes(array.name) + " " + shape_text(array.shape)
                : "";
  }
  for (const std::string& line : extra) {
    text += "\n  extra: " + line;
  }
  for (const Misfit& misfit : misfits) {
    text += "\n  wrong shape: " + called(*misfit.plan) + " has " + shape_text(misfit.plan->output.shape) +
            " and needs " + shape_text(misfit.wanted) + advice_for(misfit, votes);
  }
  throw Error(ErrorCode::mismatch, text + (unproven.empty() ? "" : "\n  also, " + plan.warnings.back()));
}

}  // namespace restride::files
