#include "files/plan/assembly.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "files/plan/conventions.hpp"
#include "files/plan/recast.hpp"

namespace restride::files {
namespace {

using Member = Assembly::Member;

/// A reordered letter that runs faster than others in its axis makes a run for each of their indices.
constexpr std::int64_t max_runs = std::int64_t{1} << 20;

std::string described(const Member& member) {
  const ArrayInfo& array = member.plan.output;
  return in_quotes(array.name) + ", " + printable(array.element.name) + " " + shape_text(array.shape);
}

/// What `runs` give of `count` indices from `first`, which becomes `place`.
std::vector<Run> window(const std::vector<Run>& runs, std::int64_t first, std::int64_t count, std::int64_t place) {
  std::vector<Run> result;
  for (const Run& run : runs) {
    const std::int64_t start = std::max(run.to, first);
    if (const std::int64_t end = std::min(run.to + run.count, first + count); start < end) {
      result.push_back({run.from + start - run.to, start - first + place, end - start});
    }
  }
  return result;
}

Relayout copy_of(Assembly assembly, ArrayInfo array) {
  const ArrayPlan& first = assembly.members.front().plan;
  array.element = little_endian(array.element);
  if (array.chunking) {
    Chunking chunking = *array.chunking;
    chunking.fill.clear();
    chunking.grows.clear();
    // They describe the input's axes.
    if (first.converted) {
      chunking.chunk = chunking.shard = {};
    }
    array.chunking = std::make_shared<const Chunking>(std::move(chunking));
  }
  Relayout relayout = plan_copy(array, false);
  ArrayPlan& plan = relayout.plan;
  plan.input.name = first.input.name;
  plan.input.layout = first.input.layout;
  plan.converted = true;
  plan.permutation.reset();
  plan.attributes = first.attributes;
  plan.ancestor = first.ancestor;
  plan.assembly = std::make_shared<const Assembly>(std::move(assembly));
  return relayout;
}

/// An axis whose indices change is no longer its dimension. Parts of a merged axis are not its letters.
void forget_axis(ArrayInfo& array, std::size_t axis, bool is_cut) {
  if (!array.dimensions.empty()) {
    array.dimensions[axis].clear();
  }
  if (is_cut && (array.layout.starts_with('(') || array.layout.find('[') != std::string::npos)) {
    array.layout.clear();
  }
}

/// The attributes of the first member are kept, so they must be true of all.
void check_meaning(const Attributes& own, const Attributes& first, const Edit* edit) {
  const auto text_of = [](const Attributes& attributes, const char* name) {
    const std::vector<double> numbers = numbers_in(attributes, name);
    return std::string(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double));
  };
  const bool adds = edit != nullptr && edit->kind == Edit::Kind::add;
  for (const char* name : {"scale_factor", "add_offset", "_FillValue", "missing_value"}) {
    const std::vector<double> numbers = numbers_in(own, name);
    if (text_of(own, name) != text_of(first, name) || (adds && !numbers.empty() && !std::isnan(numbers.front()))) {
      throw Error(ErrorCode::mismatch,
                  std::string("its ") + name + " would not be true of the result of " + edit->subject);
    }
  }
  if (find_attribute(own, affine_dimensions) != nullptr) {
    throw Error(ErrorCode::unsupported, "its affine cannot follow an axis that is split, joined or reordered");
  }
}

std::vector<Relayout> split(const Group& group, const Member& whole, ArrayInfo array) {
  const std::vector<std::int64_t>& shares = group.edit->shares;
  const std::int64_t total = std::accumulate(shares.begin(), shares.end(), std::int64_t{0});
  const std::int64_t extent = array.shape.front();
  if (extent % total != 0) {
    throw Error(ErrorCode::mismatch, group.edit->subject + " cannot cut the first axis of " + described(whole) +
                                         " into " + std::to_string(total) +
                                         " equal parts; a rule can put another axis first");
  }
  std::vector<Relayout> parts;
  for (std::int64_t first = 0; parts.size() < shares.size(); first += array.shape.front()) {
    array.name = group.names[parts.size()];
    array.shape.front() = extent / total * shares[parts.size()];
    Member part = whole;
    part.runs.front() = window(whole.runs.front(), first, array.shape.front(), 0);
    parts.push_back(copy_of({{std::move(part)}}, array));
  }
  return parts;
}

}  // namespace

Member member_of(Relayout relayout, const Rule* rule) {
  Member member{std::move(relayout.plan), std::move(relayout.move), {}};
  const ArrayInfo& array = member.plan.output;
  if (!array.immovable.empty() || std::ssize(array.shape) > max_rank) {
    throw Error(ErrorCode::unsupported, "it cannot be split, joined or reordered, as it " +
                                            (array.immovable.empty() ? "has over 16 axes" : array.immovable));
  }
  const Recast* recast = member.plan.recast.get();
  if (recast != nullptr && recast->packing && !is_floating(DType(array.element.name))) {
    throw Error(ErrorCode::unsupported,
                "it cannot be packed as it is split, joined or reordered; pack it in a call of its own");
  }
  for (const std::int64_t extent : array.shape) {
    member.runs.push_back({{0, 0, extent}});
  }
  for (std::size_t axis = 0; rule != nullptr && array.bytes() > 0 && axis < rule->to.rank(); ++axis) {
    const std::string& letters = rule->to.groups()[axis];
    const std::size_t place = rule->order.empty() ? std::string::npos : letters.find(rule->reordered);
    if (place == std::string::npos) {
      continue;
    }
    const auto sizes = rule->extents_in(std::span(member.plan.input.shape).first(rule->from.rank()), rule->subject);
    std::int64_t inner = 1;
    std::int64_t all = 1;
    for (std::size_t i = 0; i < letters.size(); ++i) {
      const std::int64_t size = sizes.contains(letters[i]) ? sizes.at(letters[i]) : 1;
      all *= size;
      inner *= i > place ? size : 1;
    }
    if (all != array.shape[axis] || all / inner > max_runs ||
        (recast != nullptr && recast->channels && rule->reordered == 'C')) {
      throw Error(ErrorCode::unsupported,
                  rule->subject + " cannot reorder an axis that is padded, is normalised by channel, or has over " +
                      std::to_string(max_runs) + " parts");
    }
    const auto parts = std::ssize(rule->order);
    member.runs[axis].clear();
    for (std::int64_t part = 0; part < all / inner; ++part) {
      member.runs[axis].push_back({(part - part % parts + rule->order[part % parts]) * inner, part * inner, inner});
    }
    member.reordered_axis = axis;
  }
  return member;
}

std::vector<Relayout> assemble(const Group& group, std::vector<Member> members,
                               const std::vector<Attributes>& attributes) {
  ArrayInfo array = members.front().plan.output;
  for (std::size_t i = 0; i < members.size(); ++i) {
    naming(members[i].plan.input.name, [&] { check_meaning(attributes[i], attributes.front(), group.edit); });
    if (const std::optional<std::size_t> axis = members[i].reordered_axis; axis && *axis < array.shape.size()) {
      forget_axis(array, *axis, false);
    }
  }
  if (group.edit == nullptr) {
    return {copy_of({std::move(members)}, std::move(array))};
  }
  const Edit& edit = *group.edit;
  const bool adds = edit.kind == Edit::Kind::add;
  const auto refuse = [&](const std::string& problem) {
    throw Error(ErrorCode::mismatch, edit.subject + " " + problem);
  };
  if (const auto type = number_type(array.element); adds ? !type || !is_floating(*type) : array.shape.empty()) {
    refuse(std::string(adds ? "needs floating-point numbers" : "needs a first axis") + ", and gets " +
           described(members.front()));
  }
  if (!adds) {
    forget_axis(array, 0, true);
  }
  if (edit.kind == Edit::Kind::split) {
    return split(group, members.front(), std::move(array));
  }
  for (Member& member : std::span(members).subspan(1)) {
    const ArrayInfo& other = member.plan.output;
    const int kept = adds ? 0 : 1;
    if (other.shape.size() != array.shape.size() ||
        little_endian(other.element).numpy_descr != little_endian(array.element).numpy_descr ||
        other.element.name != array.element.name ||
        !std::equal(other.shape.begin() + kept, other.shape.end(), array.shape.begin() + kept)) {
      refuse(std::string("needs one type and ") + (adds ? "one shape" : "the same extents after the first") +
             ", and gets " + described(members.front()) + " and " + described(member));
    }
    if (other.layout != array.layout) {
      array.layout.clear();
    }
    if (other.dimensions != members.front().plan.output.dimensions) {
      array.dimensions.clear();
    }
    if (!adds) {
      member.runs.front() = window(member.runs.front(), 0, other.shape.front(), array.shape.front());
      if (__builtin_add_overflow(array.shape.front(), other.shape.front(), array.shape.data())) {
        refuse("gives an extent that does not fit in 64 bits");
      }
    }
  }
  array.name = group.names.front();
  return {copy_of({std::move(members), adds}, std::move(array))};
}

}  // namespace restride::files
