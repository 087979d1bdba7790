#include "files/plan/selection.hpp"

#include <algorithm>
#include <set>

#include "files/model/layout_record.hpp"
#include "files/plan/dimensions.hpp"
#include "files/plan/recast.hpp"
#include "restride/error.hpp"

namespace restride::files {
namespace {

Relayout plan_array(const ArrayInfo& array, const Pick& pick, const Selection& selection, const Transform& transform,
                    const FileFormat& output) {
  if (pick.choice == Choice::rule) {
    return plan_recast(array, *pick.rule, transform);
  }
  if (pick.choice == Choice::layout || (pick.choice == Choice::transform && recorded_layout(array))) {
    return plan_recast(array, selection.layout, output.holds_column_major, transform);
  }
  if (pick.choice == Choice::transform) {
    return plan_recast(array, transform);
  }
  const bool stays = pick.choice == Choice::carry || std::ssize(array.shape) > max_rank;
  return plan_copy(array, !array.immovable.empty() || (stays && output.holds_column_major));
}

/// Whether `format` has a type for the elements of `array`. If not, only `--select` can leave the array out.
bool has_type(const FileFormat& format, const ArrayInfo& array, bool selected, bool offer) {
  try {
    if (format.stored_element != nullptr && array.immovable.empty()) {
      format.stored_element(array);
    }
    return true;
  } catch (const Error& error) {
    if (!selected) {
      return false;
    }

    throw Error(
        error.code(),
        error.what() + std::string(offer ? "; or name other arrays in " + option("select") + " to leave it out" : ""));
  }
}

/// An optimiser keeps arrays that go with each kernel, element by element: Keras 2 under `optimizer_weights/`, Keras 3
/// under `optimizer/vars/`, and PyTorch's checkpoints under `optimizer.state.`.
void warn_of_optimiser_state(FilePlan& plan) {
  const auto is_rearranged = [&](std::size_t i) {
    return plan.treatments[i].move.rearranges() || plan.arrays[i].input.shape != plan.arrays[i].output.shape;
  };
  const auto is_state = [&](std::size_t i) { return plan.arrays[i].input.name.find("optimizer") != std::string::npos; };
  std::set<Extents> shapes;
  for (std::size_t i = 0; i < plan.arrays.size(); ++i) {
    if (plan.treatments[i].picked && !is_state(i) && is_rearranged(i)) {
      shapes.insert(plan.arrays[i].input.shape);
    }
  }
  for (std::size_t i = 0; i < plan.arrays.size(); ++i) {
    if (const ArrayInfo& array = plan.arrays[i].input;
        is_state(i) && !is_rearranged(i) && shapes.contains(array.shape)) {
      plan.warnings.push_back("optimiser state such as " + in_quotes(array.name) +
                              " has the shape of a converted array, and is not converted; select it too");
      return;
    }
  }
}

/// Adapts the name, the byte order and the record to what `format` stores.
void fit_to_format(ArrayPlan& plan, const FileFormat& format, bool alone) {
  ArrayInfo& output = plan.output;
  if (format.holds_many && output.name.empty() && alone) {
    output.name = "data";
  }
  if (!format.holds_layout) {
    output.layout.clear();
  }
  if (format.stored_element != nullptr && output.immovable.empty()) {
    output.element = format.stored_element(output);
    plan.converted = plan.converted || output.element.big_endian != plan.input.element.big_endian;
  }
}

}  // namespace

FilePlan plan_file(const Contents& contents, const Selection& selection, const FileFormat& output, bool same_family) {
  FilePlan plan;
  std::vector<Pick> picks = pick_arrays(contents, selection, plan.warnings);
  // Where the coordinates go on describing the data, only their own names let them be cast or normalised.
  const auto keeps_values = [&](std::size_t i) {
    return same_family && !picks[i].named && contents.arrays[i].role != Role::data;
  };
  const FlippedDimensions flipped(contents, picks);
  std::vector<std::string> picked;
  std::vector<std::string> left_out;
  std::vector<std::string> forgotten;
  std::vector<std::string> immovable;
  for (std::size_t i = 0; i < picks.size(); ++i) {
    if (picks[i].choice == Choice::transform && keeps_values(i)) {
      picks[i].choice = Choice::carry;
    }
    (picks[i].choice == Choice::carry ? left_out : picked).push_back(contents.arrays[i].name);
  }
  if (!output.holds_many && picked.size() != 1) {
    throw Error(ErrorCode::unsupported,
                "a file of the format " + std::string(output.name) + " holds exactly one array, and " +
                    (picked.empty() ? "there is none"
                                    : "there are " + names_text(picked) + "; pick one with " + option("select") +
                                          ", or write " + selection.extensions_for_many));
  }
  plan.arrays.reserve(picks.size());
  plan.treatments.reserve(picks.size());
  for (std::size_t i = 0; i < picks.size(); ++i) {
    const bool carried = picks[i].choice == Choice::carry;
    if (carried && !output.holds_many) {
      continue;
    }
    if (const ArrayInfo& array = contents.arrays[i]; !array.immovable.empty() && !same_family) {
      if (picks[i].selected) {
        throw Error(ErrorCode::unsupported,
                    in_quotes(array.name) + " " + array.immovable +
                        ", which only a file of the input's format can hold; write one, or name other arrays in " +
                        option("select") + " to leave it out");
      }
      immovable.push_back(array.name);
      continue;
    }
    Relayout relayout = naming(contents.arrays[i].name, [&] {
      return plan_array(contents.arrays[i], picks[i], selection, keeps_values(i) ? Transform() : selection.transform,
                        output);
    });
    const bool is_flipped = flipped.follow(relayout, picks[i].rule);
    name_dimensions(relayout.plan);
    relayout.plan.source = i;
    if (!same_family) {
      naming(contents.arrays[i].name, [&] { unfold(relayout); });
    }
    if (const ArrayInfo& array = relayout.plan.output;
        !has_type(output, array, picks[i].selected, picks.size() > 1 && selection.offers_select)) {
      plan.losses.push_back("array " + in_quotes(array.name) + ", as " + std::string(output.name) +
                            " has no type for " + printable(array.element.name));
      continue;
    }
    if (const auto blocks = output.holds_layout || relayout.plan.output.layout.find('[') == std::string::npos
                                ? std::nullopt
                                : recorded_layout(relayout.plan.output);
        blocks && blocks->size() != blocks->stored_size()) {
      plan.warnings.push_back("the output cannot record how much of the last block is padding; read it with " +
                              option("source", relayout.plan.output.layout));
    }
    fit_to_format(relayout.plan, output, contents.arrays.size() == 1);
    if (!contents.arrays[i].layout.empty() && relayout.plan.output.layout.empty()) {
      forgotten.push_back(contents.arrays[i].name);
    }
    const bool listed = is_flipped || (!carried && (picks[i].choice != Choice::copy || relayout.plan.converted));
    plan.arrays.push_back(std::move(relayout.plan));
    plan.treatments.push_back({std::move(relayout.move), listed, relayout.input_axes, relayout.output_axes});
  }
  warn_of_optimiser_state(plan);
  if (!output.holds_many && !left_out.empty()) {
    plan.losses.push_back("other arrays: " + names_text(left_out));
  }
  if (!immovable.empty()) {
    plan.losses.push_back("arrays that only its own format can hold: " + names_text(immovable));
  }
  if (!forgotten.empty()) {
    plan.losses.push_back("record of the axes of " + names_text(forgotten));
  }
  return plan;
}

}  // namespace restride::files
