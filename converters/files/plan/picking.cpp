#include "files/plan/picking.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <unordered_set>

#include "files/plan/dimensions.hpp"
#include "files/plan/recast.hpp"

namespace restride::files {
namespace {

class Picker {
 public:
  Picker(const Contents& contents, const Selection& selection)
      : contents_(&contents),
        selection_(&selection),
        names_(contents.arrays),
        selected_(names_.selected(selection.select)) {
    for (std::size_t i = 0; !selection.layout.from() && selection.layout.to() && i < selected_.size(); ++i) {
      some_record_fits_ = some_record_fits_ || (selected_[i] && record_fits(contents.arrays[i]));
    }
  }

  std::vector<Pick> pick_all(std::vector<std::string>& warnings) const {
    selection_->order.check(*contents_);
    std::vector<Pick> picks = pick_by_name();
    std::vector<std::string> unfit;
    for (std::size_t i = 0; i < picks.size(); ++i) {
      const ArrayInfo& array = contents_->arrays[i];
      Pick& pick = picks[i];
      if (pick.selected && pick.rule == nullptr) {
        pick.choice = choice_without_rule(array, pick.named);
        if (std::optional<Rule> rule = selection_->order.rule_for(array)) {
          pick.own_rule = std::make_shared<const Rule>(std::move(*rule));
          pick.rule = pick.own_rule.get();
          pick.choice = Choice::rule;
        }
      }
      if (pick.choice == Choice::carry && !selection_->select.empty() && pick.selected &&
          selection_->order.is_empty()) {
        unfit.push_back(array.name);
      }
      if (!array.immovable.empty() && (pick.choice == Choice::layout || pick.choice == Choice::rule)) {
        const std::string problem = (array.name.empty() ? "the array" : in_quotes(array.name)) +
                                    " cannot be rearranged, as it " + array.immovable;
        if (pick.choice == Choice::rule || !selection_->select.empty() || contents_->arrays.size() == 1) {
          throw Error(ErrorCode::unsupported,
                      problem + (contents_->arrays.size() == 1 ? "" : "; pick only other arrays"));
        }
        warnings.push_back(problem);
        pick.choice = Choice::carry;
      }
    }
    check_all_used(picks, warnings);
    check_dimensions(picks);
    warn_of_other_order(picks, warnings);
    if (!does_nothing(selection_->transform) && std::ranges::count(picks, Choice::rule, &Pick::choice) == 0 &&
        std::ranges::count(picks, Choice::copy, &Pick::choice) > 0) {
      pick_transformed(picks);
    }
    if (!unfit.empty()) {
      warnings.push_back(option("select") +
                         " also matches arrays that the axes do not fit, which stay as they are: " + names_text(unfit));
    }
    return picks;
  }

 private:
  /// Gives each selected array the first rule that fits it.
  [[nodiscard]] std::vector<Pick> pick_by_name() const {
    std::vector<Pick> picks(selected_.size());
    for (std::size_t i = 0; i < picks.size(); ++i) {
      picks[i].selected = selected_[i];
    }
    for (const std::string& glob : selection_->select) {
      for (const std::size_t i : names_.has(glob) ? names_.matching(glob) : std::vector<std::size_t>()) {
        picks[i].named = true;
      }
    }
    for (const Rule& rule : selection_->rules) {
      const bool is_name = rule.glob != "*" && names_.has(rule.glob);
      for (const std::size_t i : names_.matching(rule.glob)) {
        if (Pick& pick = picks[i]; pick.selected && pick.rule == nullptr &&
                                   rule.from.rank() == contents_->arrays[i].shape.size() &&
                                   (is_name || pick.named || fits_by_rank(contents_->arrays[i]))) {
          pick = {Choice::rule, &rule, true, pick.named || is_name};
        }
      }
    }
    return picks;
  }

  /// Whether the recorded or named axes are those of the target, in any order.
  [[nodiscard]] bool record_fits(const ArrayInfo& array) const {
    try {
      const auto recorded = recorded_layout(array);
      const std::optional<Axes> axes = recorded               ? recorded->axes()
                                       : array.layout.empty() ? named_axes(array)
                                                              : std::nullopt;
      return axes && selection_->layout.target(*axes).axes().is_permutation_of(*axes);
    } catch (const Error&) {
      return false;  // `channels_first`, for axes without channels.
    }
  }

  [[nodiscard]] Choice choice_without_rule(const ArrayInfo& array, bool named) const {
    const LayoutRequest& layout = selection_->layout;
    if (!layout.from() && !layout.to()) {
      // A sole array is picked, so that it is not left out of a format that holds one.
      const bool has_order = !selection_->order.is_empty() && !named && contents_->arrays.size() > 1;
      return selection_->rules.empty() && !has_order ? Choice::copy : Choice::carry;
    }
    // The only array is picked even if it does not fit, so that the error says why.
    bool fits = contents_->arrays.size() == 1;
    if (layout.from()) {
      fits = fits || (layout.from_rank() == array.shape.size() && (named || fits_by_rank(array)));
    } else {
      fits = fits || (some_record_fits_ ? record_fits(array)
                                        : !array.layout.empty() || (array.role == Role::data && named_axes(array)));
    }
    return fits ? Choice::layout : Choice::carry;
  }

  /// With no axes to go by, a transform must still find its arrays, and spare labels, indices and counters.
  void pick_transformed(std::vector<Pick>& picks) const {
    const auto& arrays = contents_->arrays;
    const Transform& transform = selection_->transform;
    const auto holds_floats = [](const ArrayInfo& array) {
      const std::optional<DType> type = number_type(array.element);
      return type && is_floating(*type) && array.immovable.empty();
    };
    const auto largest = std::ranges::max_element(arrays, {}, [&](const ArrayInfo& array) {
      return selected_[&array - arrays.data()] ? product(array.shape) : -1;
    });
    const bool changes_precision = transform.dtype && is_floating(*transform.dtype) && !transform.normalizes() &&
                                   transform.pad.empty() && holds_floats(*largest);
    const bool takes_all = arrays.size() == 1 || !selection_->select.empty();
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const bool taken =
          changes_precision ? holds_floats(arrays[i]) || picks[i].named : takes_all || !arrays[i].layout.empty();
      picks[i].choice = taken && picks[i].selected ? Choice::transform : Choice::carry;
    }
    if (std::ranges::count(picks, Choice::transform, &Pick::choice) == 0) {
      throw Error(ErrorCode::invalid_argument, "say which arrays to cast, normalise or pad, with " + option("select") +
                                                   " or " + option("source") + ", so that labels stay as they are; " +
                                                   names_.listing());
    }
  }

  void check_dimensions(const std::vector<Pick>& picks) const {
    std::map<const Rule*, std::vector<std::size_t>> by_rank;
    for (std::size_t i = 0; contents_->shares_dimensions && i < picks.size(); ++i) {
      if (!picks[i].named &&
          (picks[i].choice == Choice::rule || (picks[i].choice == Choice::layout && selection_->layout.from()))) {
        by_rank[picks[i].rule].push_back(i);
      }
    }
    for (const auto& [rule, arrays] : by_rank) {
      check_same_dimensions(
          *contents_, arrays,
          rule != nullptr ? rule->step.subject("rules") : option("source", selection_->layout.from()->to_string()),
          "name each array in " + option("select") + ", or in a rule of its own");
    }
  }

  /// A file without a layout record may still name its dimensions by the caller's letters, as a TIFF of ours does.
  void warn_of_other_order(const std::vector<Pick>& picks, std::vector<std::string>& warnings) const {
    const auto& from = selection_->layout.from();
    for (std::size_t i = 0; i < picks.size(); ++i) {
      const ArrayInfo& array = contents_->arrays[i];
      const bool by_rule = picks[i].choice == Choice::rule && !picks[i].own_rule;
      if (!array.layout.empty() || !(by_rule || (picks[i].choice == Choice::layout && from))) {
        continue;
      }
      const std::string given = by_rule ? picks[i].rule->from.to_string() : from->axes().to_string();
      std::string own;
      for (const std::string& name : array.dimensions) {
        own += name.size() == 1 ? static_cast<char>(std::toupper(static_cast<unsigned char>(name[0]))) : '?';
      }
      if (own != given && std::ranges::is_permutation(own, given)) {
        warnings.push_back((array.name.empty() ? "the array" : in_quotes(array.name)) + " is read as " + given +
                           ", although its dimensions are " + names_text(array.dimensions) +
                           "; it may be converted already");
        return;
      }
    }
  }

  void check_all_used(const std::vector<Pick>& picks, std::vector<std::string>& warnings) const {
    const auto refuse = [&](const std::string& problem) {
      std::string text = problem + "; " + names_.listing();
      if (!warnings.empty()) {
        text += "; " + warnings.front();
      }
      throw Error(ErrorCode::mismatch, text);
    };
    std::unordered_set<const Rule*> used;
    for (const Pick& pick : picks) {
      used.insert(pick.rule);
    }
    for (const Rule& rule : selection_->rules) {
      if (!used.contains(&rule)) {
        refuse(rule.step.subject("rules") + " matches nothing: it needs an array of that name with " +
               std::to_string(rule.from.rank()) + " axes, which no earlier rule has taken");
      }
    }
    const LayoutRequest& layout = selection_->layout;
    if ((!layout.from() && !layout.to()) || std::ranges::find(picks, Choice::layout, &Pick::choice) != picks.end()) {
      return;
    }
    if (!layout.from()) {
      throw Error(ErrorCode::invalid_argument, option("target") + " needs " + option("source") +
                                                   ", because the file records no axes and they are never guessed; " +
                                                   names_.listing());
    }
    const Axes& axes = layout.from()->axes();
    refuse(option("source", axes.to_string()) + " matches nothing: no " +
           (selection_->select.empty() ? "" : "selected ") + "array to convert has " +
           std::to_string(layout.from_rank()) + " axes");
  }

  const Contents* contents_;
  const Selection* selection_;
  Names names_;
  std::vector<bool> selected_;
  bool some_record_fits_ = false;
};

}  // namespace

std::vector<Pick> pick_arrays(const Contents& contents, const Selection& selection,
                              std::vector<std::string>& warnings) {
  return Picker(contents, selection).pick_all(warnings);
}

}  // namespace restride::files
