#include "files/plan/selection.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "files/model/layout_record.hpp"
#include "files/plan/assembly.hpp"
#include "files/plan/conventions.hpp"
#include "files/plan/dimensions.hpp"
#include "files/plan/recast.hpp"
#include "restride/error.hpp"

namespace restride::files {
namespace {

Relayout plan_array(const ArrayInfo& array, const Pick& pick, const Selection& selection, const Transform& transform,
                    bool holds_column_major) {
  if (pick.choice == Choice::rule) {
    return plan_recast(array, *pick.rule, transform);
  }
  if (pick.choice == Choice::layout || (pick.choice == Choice::transform && recorded_layout(array))) {
    return plan_recast(array, selection.layout, holds_column_major, transform);
  }
  if (pick.choice == Choice::transform) {
    return plan_recast(array, transform);
  }
  const bool stays = pick.choice == Choice::carry || std::ssize(array.shape) > max_rank;
  return plan_copy(array, !array.immovable.empty() || (stays && holds_column_major));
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

/// The output's letters, if each stands for one axis.
std::string letters_of(const ArrayInfo& array) {
  const bool is_plain = !array.layout.empty() && array.layout.find_first_of("[(") == std::string::npos;
  return is_plain ? Pattern(array.layout).letters().to_string() : "";
}

bool is_wide_float(const ArrayInfo& array) {
  return array.element.name == "float32" || array.element.name == "float64";
}

bool names_axes(const Pick& pick) { return pick.choice == Choice::rule || pick.choice == Choice::layout; }

class Planner {
 public:
  Planner(Reader& source, Selection selection, const FileFormat& output, bool same_family)
      : source_(&source),
        contents_(&source.contents()),
        selection_(std::move(selection)),
        output_(&output),
        same_family_(same_family),
        kept_(kept_arrays(contents_->arrays, selection_.edits)) {
    const bool overrides = (!selection_.names.is_empty() || selection_.layout.from() || !selection_.rules.empty()) &&
                           std::ranges::any_of(contents_->arrays, &ArrayInfo::assumes_dimensions);
    if (overrides || !selection_.names.is_empty() || kept_.size() < contents_->arrays.size()) {
      std::vector<ArrayInfo> all = std::exchange(edited_.emplace(*contents_).arrays, {});
      for (std::size_t i = 0; i < all.size(); ++i) {
        if (overrides && std::exchange(all[i].assumes_dimensions, false)) {
          all[i].dimensions.clear();
        }
        (std::ranges::binary_search(kept_, i) ? edited_->arrays : plan_.dropped).push_back(std::move(all[i]));
      }
      contents_ = &*edited_;
    }
    if (!selection_.names.is_empty()) {
      selection_.names.name_axes(*edited_, selection_.select);
    }
    if (const LayoutRequest& layout = selection_.layout; layout.to() && !layout.from()) {
      selection_.order = DimensionOrder::of_letters(*layout.to(), *contents_);
      selection_.layout = selection_.order.is_empty() ? layout : LayoutRequest();
    }
    selection_.chunks.check_format(output);
  }

  FilePlan run() && {
    picks_ = pick_arrays(*contents_, selection_, plan_.warnings);
    const FlippedDimensions flipped(*contents_, picks_, selection_.order, output_->dimensions >= Dimensions::own);
    const std::vector<Group> groups = find_groups(contents_->arrays, selection_.edits);
    for (const Group& group : groups) {
      for (const std::size_t member : group.members) {
        groups_[member] = &group;
      }
    }
    const std::vector<std::string> left_out = settle_picks();
    plan_.arrays.reserve(picks_.size());
    plan_.treatments.reserve(picks_.size());
    for (std::size_t i = 0; i < picks_.size(); ++i) {
      if (groups_.contains(i)) {
        groups_[i]->members.front() == i ? add_group(*groups_[i], flipped) : void();
      } else if (picks_[i].rule != nullptr && !picks_[i].rule->order.empty()) {
        add_group({nullptr, {i}, {}}, flipped);
      } else if (picks_[i].choice != Choice::carry || output_->holds_many) {
        add_array(i, flipped);
      }
    }
    selection_.chunks.check_all_used(*contents_);
    if (selection_.pack.packs() && !has_packing_) {
      throw Error(ErrorCode::mismatch,
                  option("pack") + " matches nothing: no array to convert holds floating-point data");
    }
    if (!same_family_ && contents_->shares_dimensions && output_->holds_many &&
        output_->dimensions != Dimensions::none) {
      check_shared_dimensions(*contents_, plan_.arrays);
    }
    warn_of_optimiser_state(plan_);
    if (!selection_.edits.is_empty()) {
      rename_outputs(plan_.arrays, selection_.edits);
    }
    const auto lose = [&](const char* what, const std::vector<std::string>& names) {
      plan_.losses.insert(plan_.losses.end(), names.empty() ? 0 : 1, what + names_text(names));
    };
    lose("other arrays: ", output_->holds_many ? std::vector<std::string>() : left_out);
    lose("arrays that only its own format can hold: ", immovable_);
    if (forgotten_ == std::vector<std::string>{""}) {
      plan_.losses.emplace_back("record of the axes");
    } else {
      lose("record of the axes of ", forgotten_);
    }
    return std::move(plan_);
  }

 private:
  /// An array after its rule, and before it is fitted to the output.
  struct Changed {
    Relayout relayout;
    Attributes attributes{};
    std::string letters{};
    bool is_listed = false;
  };

  /// Where the coordinates go on describing the data, only their own names let them be cast or normalised.
  [[nodiscard]] bool keeps_values(std::size_t i) const {
    return (same_family_ || (output_->holds_many && output_->dimensions != Dimensions::none)) && !picks_[i].named &&
           contents_->arrays[i].role != Role::data;
  }

  /// Returns the names of the arrays that are only carried over.
  std::vector<std::string> settle_picks() {
    const auto is_data = [&](std::size_t i) {
      return contents_->arrays[i].role == Role::data && !contents_->arrays[i].shape.empty();
    };
    std::vector<std::string> picked;
    std::vector<std::string> left_out;
    for (std::size_t i = 0; i < picks_.size(); ++i) {
      // One array out of a dataset is its variable, and not a coordinate of that.
      const bool is_beside = !output_->holds_many && contents_->shares_dimensions && selection_.select.empty() &&
                             picks_[i].choice == Choice::copy && picks_.size() > 1 && !is_data(i);
      if (is_beside || (picks_[i].choice == Choice::transform && keeps_values(i))) {
        picks_[i].choice = Choice::carry;
      }
      if (!groups_.contains(i)) {
        (picks_[i].choice == Choice::carry ? left_out : picked).push_back(contents_->arrays[i].name);
      } else if (groups_[i]->members.front() == i) {
        std::ranges::copy(groups_[i]->names, std::back_inserter(picked));
      }
    }
    if (!output_->holds_many && picked.size() != 1) {
      throw Error(ErrorCode::unsupported,
                  "a file of the format " + std::string(output_->name) + " holds exactly one array, and " +
                      (picked.empty() ? "there is none"
                                      : "there are " + names_text(picked) + "; pick one with " + option("select") +
                                            ", or write " + selection_.extensions_for_many));
    }
    return left_out;
  }

  /// An order of dimensions has letters of its own, so it takes any record along, and makes one only for an output that
  /// would otherwise forget the names.
  [[nodiscard]] Relayout rearrange(std::size_t i, bool holds_column_major) const {
    const ArrayInfo& array = contents_->arrays[i];
    const Pick& pick = picks_[i];
    const Transform transform = keeps_values(i) ? Transform() : selection_.transform;
    if (!pick.own_rule) {
      Relayout relayout = plan_array(array, pick, selection_, transform, holds_column_major);
      trace_axes(relayout.plan, pick.rule);
      return relayout;
    }
    ArrayInfo unrecorded = array;
    unrecorded.layout.clear();
    Relayout relayout = plan_recast(unrecorded, *pick.rule, transform);
    trace_axes(relayout.plan, pick.rule);
    relayout.input_axes = relayout.plan.input.layout = array.layout;
    if (!array.layout.empty() || !named_axes(array) || output_->dimensions != Dimensions::none) {
      relayout.output_axes = relayout.plan.output.layout = permuted_record(array.layout, relayout.plan);
    }
    return relayout;
  }

  /// Settles the values and the attributes that describe them. Returns the output's attributes, if anything needs them.
  Attributes follow_attributes(Relayout& relayout, const Pick& pick) {
    ArrayPlan& plan = relayout.plan;
    const bool may_pack = !selection_.pack.is_empty() && pick.selected;
    const bool is_plain_copy = same_family_ && !contents_->shares_dimensions;
    const bool follows = output_->holds_attribute != nullptr && !is_plain_copy;
    const bool may_have_affine =
        output_->holds_attribute != nullptr && plan.converted && !plan.input.dimensions.empty();
    if (!may_pack && !may_have_affine && !(follows && (plan.converted || !same_family_))) {
      return {};
    }
    Attributes attributes = source_->attributes(plan.source);
    if (may_pack &&
        plan_packing(relayout, with_default_mark(attributes, *source_, plan, false), selection_.pack, pick.named)) {
      has_packing_ = true;
    } else if (follows && plan.recast && plan.recast->values) {
      // float32 and float64 have the same default.
      const bool keeps_default =
          !plan.recast->values->normalizes() && is_wide_float(plan.input) && is_wide_float(plan.output);
      const bool marks_unwritten = source_->marks_unwritten(plan.source);
      plan.attributes = recast_attributes(
          keeps_default || marks_unwritten ? attributes : with_default_mark(attributes, *source_, plan, true), plan,
          marks_unwritten);
    }
    if (Attributes affine = may_have_affine ? follow_affine(attributes, plan) : Attributes(); !affine.empty()) {
      if (is_plain_copy && !plan.permutation) {
        throw Error(
            ErrorCode::unsupported,
            "a rule that flips an axis drops the labels to which its affine refers; flip the dimension by name in " +
                option("target"));
      }
      std::ranges::move(affine, std::back_inserter(plan.attributes));
    }
    apply_changes(attributes, plan.attributes);
    return attributes;
  }

  void add_array(std::size_t i, const FlippedDimensions& flipped) {
    const ArrayInfo& input = contents_->arrays[i];
    const Pick& pick = picks_[i];
    if (!input.immovable.empty() && !same_family_) {
      if (pick.selected) {
        const bool is_lacking = input.immovable.find(", which ") != std::string::npos;
        throw Error(ErrorCode::unsupported,
                    (input.name.empty() ? "it" : in_quotes(input.name)) + " " + input.immovable +
                        (selection_.regroups() ? ", so it cannot be carried over beside other names; name it in " +
                                                     option("drop") + ", or"
                         : is_lacking ? ";"
                                      : ", which only a file of the input's format can hold; write one, or") +
                        " name other arrays in " + option("select") + " to leave it out");
      }
      immovable_.push_back(input.name);
      return;
    }
    store(plan_changes(i, flipped, false), pick);
  }

  /// A member of an assembly is row-major, whatever the output is.
  Changed plan_changes(std::size_t i, const FlippedDimensions& flipped, bool is_member) {
    const std::string& name = contents_->arrays[i].name;
    Changed changed{naming(name, [&] { return rearrange(i, output_->holds_column_major && !is_member); })};
    Relayout& relayout = changed.relayout;
    relayout.plan.source = relayout.plan.ancestor = kept_[i];
    changed.is_listed = flipped.follow(relayout, picks_[i].rule);
    changed.letters = letters_of(relayout.plan.output);
    name_dimensions(relayout.plan, output_->dimensions >= Dimensions::own && !same_family_ ? changed.letters : "");
    naming(name, [&] {
      if (!same_family_) {
        unfold(relayout);
      }
      if (output_->needs_column_major && !is_member) {
        make_column_major(relayout);
      }
      changed.attributes = follow_attributes(relayout, picks_[i]);
    });
    return changed;
  }

  void add_group(const Group& group, const FlippedDimensions& flipped) {
    std::vector<Assembly::Member> members;
    std::vector<Attributes> attributes;
    for (const std::size_t i : group.members) {
      Changed changed = plan_changes(i, flipped, true);
      attributes.push_back(std::move(changed.attributes));
      const std::pair axes(changed.relayout.input_axes, changed.relayout.output_axes);
      members.push_back(
          naming(contents_->arrays[i].name, [&] { return member_of(std::move(changed.relayout), picks_[i].rule); }));
      std::tie(members.back().input_axes, members.back().output_axes) = axes;
      members.back().has_rule = names_axes(picks_[i]);
    }
    for (Relayout& part : assemble(group, std::move(members), attributes)) {
      ArrayPlan& plan = part.plan;
      plan.source = source_->contents().arrays.size() + plan_.arrays.size();
      if (contents_->shares_dimensions &&
          plan.output.dimensions != plan.assembly->members.front().plan.output.dimensions) {
        plan_.losses.push_back("dimension along which " + in_quotes(plan.output.name) + " is put together");
      }
      if (output_->needs_column_major) {
        make_column_major(part);
      }
      const std::string letters = letters_of(plan.output);
      part.input_axes = plan.assembly->members.front().input_axes;
      part.output_axes = plan.assembly->members.front().output_axes;
      store({std::move(part), attributes.front(), letters, true}, picks_[group.members.front()]);
    }
  }

  /// Fits an array to the output's format, and adds it to the plan.
  void store(Changed changed, const Pick& pick) {
    Relayout& relayout = changed.relayout;
    ArrayPlan& plan = relayout.plan;
    const bool takes_any_type = same_family_ && output_->copies != nullptr;
    if (!takes_any_type &&
        !has_type(*output_, plan.output, pick.selected, picks_.size() > 1 && selection_.offers_select)) {
      plan_.losses.push_back("array " + in_quotes(plan.input.name) + ", as " + std::string(output_->name) +
                             " has no type for " + printable(plan.output.element.name));
      return;
    }
    fit_to_format(plan, takes_any_type);
    naming(plan.input.name, [&] {
      selection_.chunks.plan(plan, changed.letters, *output_, pick.selected, pick.named, selection_.largest_chunk);
      if (same_family_) {
        keep_codecs(plan);
      }
      plan_fill(plan, changed.attributes,
                output_->chunks != nullptr && output_->chunks->cut == ChunkSupport::Cut::if_needed);
    });
    const bool is_idle = pick.choice == Choice::carry || pick.choice == Choice::copy || pick.own_rule;
    const bool listed = changed.is_listed || !is_idle || plan.rechunked || plan.recast ||
                        (pick.choice != Choice::carry && plan.converted);
    plan_.arrays.push_back(std::move(plan));
    plan_.treatments.push_back(
        {std::move(relayout.move), listed, relayout.input_axes, relayout.output_axes, 0, names_axes(pick)});
  }

  /// Adapts the name, the byte order and the record to what the format stores.
  void fit_to_format(ArrayPlan& plan, bool takes_any_type) {
    ArrayInfo& output = plan.output;
    if (output_->holds_many && !output_->holds_unnamed && output.name.empty() && contents_->arrays.size() == 1) {
      output.name = "data";
    }
    if (!output_->holds_layout) {
      if (const auto blocks = output.layout.find('[') == std::string::npos ? std::nullopt : recorded_layout(output);
          blocks && blocks->size() != blocks->stored_size()) {
        plan_.warnings.push_back("the output cannot record how many lanes of the last block are spare; read it with " +
                                 option("source", output.layout));
      }
      output.layout.clear();
    }
    if (!plan.input.layout.empty() && output.layout.empty()) {
      forgotten_.push_back(plan.input.name);
    }
    if (!takes_any_type && output_->stored_element != nullptr && output.immovable.empty()) {
      output.element = output_->stored_element(output);
      plan.converted = plan.converted || output.element.big_endian != plan.input.element.big_endian;
    }
  }

  Reader* source_;
  const Contents* contents_;
  std::optional<Contents> edited_;
  Selection selection_;
  const FileFormat* output_;
  bool same_family_;
  std::vector<std::size_t> kept_;  ///< For each array of `contents_`, its index in the source.
  std::vector<Pick> picks_;
  std::unordered_map<std::size_t, const Group*> groups_;
  FilePlan plan_;
  std::vector<std::string> forgotten_;
  std::vector<std::string> immovable_;
  bool has_packing_ = false;
};

}  // namespace

FilePlan plan_file(Reader& source, Selection selection, const FileFormat& output, bool same_family) {
  return Planner(source, std::move(selection), output, same_family).run();
}

}  // namespace restride::files
