#include "files/plan/selection.hpp"

#include <algorithm>

#include "files/model/layout_record.hpp"
#include "files/plan/recast.hpp"
#include "restride/error.hpp"

namespace restride::files {
namespace {

/// `transform` is `copy` with the selection's transform, which `layout` and `rule` always have.
enum class Choice { carry, copy, transform, layout, rule };

struct Pick {
  Choice choice = Choice::carry;
  const Rule* rule = nullptr;
};

std::string listing(const Contents& contents) {
  constexpr std::size_t most = 8;
  std::string text = contents.arrays.empty() ? "the file has no arrays" : "the file has ";
  for (std::size_t i = 0; i < std::min(contents.arrays.size(), most); ++i) {
    const ArrayInfo& array = contents.arrays[i];
    text += i == 0 ? "" : ", ";
    text += in_quotes(array.name) + " " + shape_text(array.shape);
  }
  return text + (contents.arrays.size() > most ? " and more, which `restride inspect` lists" : "");
}

bool is_selected(const Selection& selection, const ArrayInfo& array) {
  const auto& globs = selection.select;
  return globs.empty() ||
         std::ranges::any_of(globs, [&](const std::string& glob) { return matches(glob, array.name); });
}

class Picker {
 public:
  Picker(const Contents& contents, const Selection& selection) : contents_(&contents), selection_(&selection) {
    some_record_fits_ = !selection.layout.from() && selection.layout.to() &&
                        std::ranges::any_of(contents.arrays, [&](const ArrayInfo& array) {
                          return selected(array) && record_fits(array);
                        });
  }

  std::vector<Pick> pick_all(std::vector<std::string>& warnings) const {
    std::vector<Pick> picks;
    std::vector<std::string> unfit;
    for (const ArrayInfo& array : contents_->arrays) {
      Pick pick = selected(array) ? pick_one(array) : Pick{};
      if (pick.choice == Choice::carry && !selection_->select.empty() && selected(array)) {
        unfit.push_back(array.name);
      }
      if (!array.immovable.empty() && (pick.choice == Choice::layout || pick.choice == Choice::rule)) {
        const std::string problem = in_quotes(array.name) + " cannot be rearranged, as it " + array.immovable;
        if (pick.choice == Choice::rule || !selection_->select.empty() || contents_->arrays.size() == 1) {
          throw Error(ErrorCode::unsupported, problem + "; pick only other arrays");
        }
        warnings.push_back(problem);
        pick = {};
      }
      picks.push_back(pick);
    }
    check_all_used(picks, warnings);
    if (!does_nothing(selection_->transform) && std::ranges::count(picks, Choice::copy, &Pick::choice) > 0) {
      pick_transformed(picks);
    }
    if (!unfit.empty()) {
      warnings.push_back("--select also matches arrays that the axes do not fit, which stay as they are: " +
                         names_text(unfit));
    }
    return picks;
  }

 private:
  [[nodiscard]] bool selected(const ArrayInfo& array) const { return is_selected(*selection_, array); }

  /// Whether the recorded axes are those of the target, in any order.
  [[nodiscard]] bool record_fits(const ArrayInfo& array) const {
    try {
      const auto recorded = recorded_layout(array);
      return recorded && selection_->layout.target(recorded->axes()).axes().is_permutation_of(recorded->axes());
    } catch (const Error&) {
      return false;  // `channels_first`, for axes without channels.
    }
  }

  [[nodiscard]] Pick pick_one(const ArrayInfo& array) const {
    for (const Rule& rule : selection_->rules) {
      if (rule.from.rank() == array.shape.size() && matches(rule.glob, array.name)) {
        return {Choice::rule, &rule};
      }
    }
    const LayoutRequest& layout = selection_->layout;
    if (!layout.from() && !layout.to()) {
      return {selection_->rules.empty() ? Choice::copy : Choice::carry};
    }
    // The only array is picked even if it does not fit, so that the error says why.
    bool fits = contents_->arrays.size() == 1;
    if (layout.from()) {
      fits = fits || layout.from_rank() == array.shape.size();
    } else {
      fits = fits || (some_record_fits_ ? record_fits(array) : !array.layout.empty());
    }
    return {fits ? Choice::layout : Choice::carry};
  }

  /// With no axes to go by, a transform must still find its arrays, and spare labels, indices and counters.
  void pick_transformed(std::vector<Pick>& picks) const {
    const auto& arrays = contents_->arrays;
    const Transform& transform = selection_->transform;
    const auto holds_floats = [](const ArrayInfo& array) {
      const std::optional<DType> type = number_type(array.element);
      return type && is_floating(*type) && array.immovable.empty();
    };
    const auto is_named = [&](const ArrayInfo& array) {
      return std::ranges::any_of(selection_->select, [&](const std::string& glob) {
        return glob.find_first_of("*?") == std::string::npos && matches(glob, array.name);
      });
    };
    const auto largest = std::ranges::max_element(
        arrays, {}, [&](const ArrayInfo& array) { return selected(array) ? product(array.shape) : -1; });
    const bool changes_precision = transform.dtype && is_floating(*transform.dtype) && !transform.normalizes() &&
                                   transform.pad.empty() && holds_floats(*largest);
    const bool takes_all = arrays.size() == 1 || !selection_->select.empty();
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const bool taken =
          changes_precision ? holds_floats(arrays[i]) || is_named(arrays[i]) : takes_all || !arrays[i].layout.empty();
      picks[i].choice = taken && selected(arrays[i]) ? Choice::transform : Choice::carry;
    }
    if (std::ranges::count(picks, Choice::transform, &Pick::choice) == 0) {
      throw Error(ErrorCode::invalid_argument,
                  "say which arrays to cast, normalise or pad, with --select or --from, so that labels stay as they "
                  "are; " +
                      listing(*contents_));
    }
  }

  void check_all_used(const std::vector<Pick>& picks, std::vector<std::string>& warnings) const {
    const auto& arrays = contents_->arrays;
    const auto refuse = [&](const std::string& problem) {
      std::string text = problem + "; " + listing(*contents_);
      if (!warnings.empty()) {
        text += "; " + warnings.front();
      }
      throw Error(ErrorCode::mismatch, text);
    };
    for (const std::string& glob : selection_->select) {
      if (std::ranges::none_of(arrays, [&](const ArrayInfo& array) { return matches(glob, array.name); })) {
        refuse("--select '" + glob + "' matches nothing");
      }
    }
    for (const Rule& rule : selection_->rules) {
      if (std::ranges::find(picks, &rule, &Pick::rule) == picks.end()) {
        refuse("--rule '" + rule.text + "' matches nothing: it needs an array of that name with " +
               std::to_string(rule.from.rank()) + " axes, which no earlier rule has taken");
      }
    }
    const LayoutRequest& layout = selection_->layout;
    if ((!layout.from() && !layout.to()) || std::ranges::find(picks, Choice::layout, &Pick::choice) != picks.end()) {
      return;
    }
    if (!layout.from()) {
      throw Error(
          ErrorCode::invalid_argument,
          "--to needs --from, because the file records no axes and they are never guessed; " + listing(*contents_));
    }
    const Axes& axes = layout.from()->axes();
    refuse("--from " + axes.to_string() + " matches nothing: no " + (selection_->select.empty() ? "" : "selected ") +
           "array to convert has " + std::to_string(layout.from_rank()) + " axes");
  }

  const Contents* contents_;
  const Selection* selection_;
  bool some_record_fits_ = false;
};

Relayout plan_array(const ArrayInfo& array, const Pick& pick, const Selection& selection, const FileFormat& output) {
  try {
    if (pick.choice == Choice::rule) {
      return plan_recast(array, *pick.rule, selection.transform);
    }
    if (pick.choice == Choice::layout || (pick.choice == Choice::transform && recorded_layout(array))) {
      return plan_recast(array, selection.layout, output.holds_column_major, selection.transform);
    }
    if (pick.choice == Choice::transform) {
      return plan_recast(array, selection.transform);
    }
    const bool stays = pick.choice == Choice::carry || std::ssize(array.shape) > max_rank;
    return plan_copy(array, !array.immovable.empty() || (stays && output.holds_column_major));
  } catch (const Error& error) {
    throw Error(error.code(), (array.name.empty() ? "" : in_quotes(array.name) + ": ") + error.what());
  }
}

/// Whether `format` has a type for the elements of `array`. If not, only `--select` can leave the array out.
bool has_type(const FileFormat& format, const ArrayInfo& array, const Selection& selection, bool has_others) {
  try {
    if (format.stored_element != nullptr && array.immovable.empty()) {
      format.stored_element(array);
    }
    return true;
  } catch (const Error& error) {
    if (!is_selected(selection, array)) {
      return false;
    }
    const bool offer = has_others && selection.offers_select;
    throw Error(error.code(),
                error.what() + std::string(offer ? "; or name other arrays in --select to leave it out" : ""));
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
  const std::vector<Pick> picks = Picker(contents, selection).pick_all(plan.warnings);
  std::vector<std::string> picked;
  std::vector<std::string> left_out;
  std::vector<std::string> forgotten;
  std::vector<std::string> immovable;
  for (std::size_t i = 0; i < picks.size(); ++i) {
    (picks[i].choice == Choice::carry ? left_out : picked).push_back(contents.arrays[i].name);
  }
  if (!output.holds_many && picked.size() != 1) {
    throw Error(ErrorCode::unsupported,
                "a file of the format " + std::string(output.name) + " holds exactly one array, and " +
                    (picked.empty() ? "there is none"
                                    : "there are " + names_text(picked) + "; pick one with --select, or write " +
                                          selection.extensions_for_many));
  }
  plan.arrays.reserve(picks.size());
  plan.treatments.reserve(picks.size());
  for (std::size_t i = 0; i < picks.size(); ++i) {
    const bool carried = picks[i].choice == Choice::carry;
    if (carried && !output.holds_many) {
      continue;
    }
    if (const ArrayInfo& array = contents.arrays[i]; !array.immovable.empty() && !same_family) {
      if (is_selected(selection, array)) {
        throw Error(ErrorCode::unsupported, in_quotes(array.name) + " " + array.immovable +
                                                ", which only a file of the input's format can hold; write one, or "
                                                "name other arrays in --select to leave it out");
      }
      immovable.push_back(array.name);
      continue;
    }
    Relayout relayout = plan_array(contents.arrays[i], picks[i], selection, output);
    relayout.plan.source = i;
    if (!same_family) {
      unfold(relayout);
    }
    if (const ArrayInfo& array = relayout.plan.output; !has_type(output, array, selection, picks.size() > 1)) {
      plan.losses.push_back("array " + in_quotes(array.name) + ", as " + std::string(output.name) +
                            " has no type for " + printable(array.element.name));
      continue;
    }
    if (const auto blocks = output.holds_layout || relayout.plan.output.layout.find('[') == std::string::npos
                                ? std::nullopt
                                : recorded_layout(relayout.plan.output);
        blocks && blocks->size() != blocks->stored_size()) {
      plan.warnings.push_back("the output cannot record how much of the last block is padding; read it with --from '" +
                              relayout.plan.output.layout + "'");
    }
    fit_to_format(relayout.plan, output, contents.arrays.size() == 1);
    if (!contents.arrays[i].layout.empty() && relayout.plan.output.layout.empty()) {
      forgotten.push_back(contents.arrays[i].name);
    }
    const bool listed = !carried && (picks[i].choice != Choice::copy || relayout.plan.converted);
    plan.arrays.push_back(std::move(relayout.plan));
    plan.treatments.push_back({std::move(relayout.move), listed, relayout.input_axes, relayout.output_axes});
  }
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
