#include "files/plan/edits.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace restride::files {
namespace {

/// Cuts at each `separator` that has no backslash before it, and lies in no brackets.
std::vector<std::string_view> cut(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == separator) {
      parts.push_back(text.substr(start, at - start));
      start = at + 1;
    }
    const std::size_t close = text[at] == '[' ? text.find(']', at) : std::string_view::npos;
    at = text[at] == '\\' ? at + 1 : close == std::string_view::npos ? at : close;
  }
  parts.push_back(text.substr(start));
  return parts;
}

[[noreturn]] void matches_nothing(const std::string& subject, const std::string& listing) {
  throw Error(ErrorCode::mismatch, subject + " matches nothing; " + listing);
}

}  // namespace

NamePattern::NamePattern(std::string_view text)
    : text_(without_root(trimmed(text))), has_root_(trimmed(text).starts_with('/')) {
  for (std::size_t at = 0; at < text_.size(); ++at) {
    if (text_[at] == '*') {
      between_.emplace_back();
      continue;
    }
    const bool is_escape = text_[at] == '\\' && at + 1 < text_.size();
    const std::size_t first = at + (text_.compare(at, 2, "[!") == 0 ? 3 : 2);
    const std::size_t close = text_[at] == '[' ? text_.find(']', first) : std::string::npos;
    const std::string item = text_.substr(at, is_escape ? 2 : close == std::string::npos ? 1 : close - at + 1);
    between_.back().glob += item;
    between_.back().literal += item.substr(is_escape ? 1 : 0);
    ++between_.back().length;
    has_classes_ = has_classes_ || item == "?" || close != std::string::npos;
    at += item.size() - 1;
  }
}

std::optional<std::vector<std::string>> NamePattern::match(std::string_view name) const {
  name = without_root(name);
  const auto fits = [&](const Stretch& stretch, std::size_t at) {
    const std::string_view part = name.substr(at, stretch.length);
    return part == stretch.literal || (stretch.glob.find_first_of("?[") != std::string::npos &&
                                       ::fnmatch(stretch.glob.c_str(), std::string(part).c_str(), 0) == 0);
  };
  if (stars() == 0) {
    const bool is_same = name == text_ || (name.size() == between_[0].length && fits(between_[0], 0));
    return is_same ? std::optional(std::vector<std::string>()) : std::nullopt;
  }
  std::size_t done = between_.front().length;
  if (done + between_.back().length > name.size()) {
    return std::nullopt;
  }
  const std::size_t end = name.size() - between_.back().length;
  if (!fits(between_.front(), 0) || !fits(between_.back(), end)) {
    return std::nullopt;
  }
  std::vector<std::string> captures;
  for (const Stretch& stretch : std::span(between_).subspan(1, stars() - 1)) {
    std::size_t at = done;
    while (at + stretch.length <= end && !fits(stretch, at)) {
      ++at;
    }
    if (at + stretch.length > end) {
      return std::nullopt;
    }
    captures.emplace_back(name.substr(done, at - done));
    done = at + stretch.length;
  }
  captures.emplace_back(name.substr(done, end - done));
  return captures;
}

std::string NamePattern::fill(const std::vector<std::string>& captures) const {
  std::string name = between_.front().literal;
  for (std::size_t star = 0; star < stars(); ++star) {
    name.append(captures[star]).append(between_[star + 1].literal);
  }
  return name;
}

std::string NamePattern::replace(const NamePattern& from, std::string_view name,
                                 const std::vector<std::string>& captures) const {
  const bool keeps_root = has_root_ || (text_.starts_with('*') && from.text_.starts_with('*') && !from.has_root_);
  return std::string(keeps_root && name.starts_with('/') ? "/" : "").append(fill(captures));
}

Edit::Edit(Kind kind, const Step& step) : kind(kind) {
  constexpr std::array<std::array<const char*, 2>, 4> forms{{{"split", "'*.qkv=*.q,*.k,*.v'"},
                                                             {"join", "'*.q,*.k,*.v=*.qkv'"},
                                                             {"add", "'*.bias_ih,*.bias_hh=*.bias'"},
                                                             {"rename", "'model.*=*'"}}};
  const auto& [word, example] = forms[static_cast<std::size_t>(kind)];
  subject = step.subject(word);
  const auto refuse = [&](const std::string& problem) {
    throw Error(ErrorCode::invalid_argument, subject + ": " + problem);
  };
  std::vector<std::string_view> sides = cut(step.text, '=');
  if (sides.size() == 2) {
    if (const std::string_view right = trimmed(sides[1]); kind == Kind::split && right.ends_with(']')) {
      const std::size_t open = std::min(right.rfind('['), right.size());
      shares = numbers_in_brackets(right.substr(open));
      sides[1] = right.substr(0, open);
      if (shares.size() != cut(sides[1], ',').size() || std::ranges::min(shares) < 1) {
        refuse("give one proportion from 1 up for each part, as in [4,1,1]");
      }
    }
    for (const auto& [side, patterns] : {std::pair(sides[0], &from), std::pair(sides[1], &to)}) {
      for (const std::string_view text : kind == Kind::rename ? std::vector{side} : cut(side, ',')) {
        patterns->emplace_back(text);
      }
    }
  }
  const auto is_blank = [](const NamePattern& pattern) { return pattern.text().empty(); };
  if (from.empty() || (from.size() > 1) != (kind == Kind::join || kind == Kind::add) ||
      (to.size() > 1) != (kind == Kind::split) || std::ranges::any_of(from, is_blank) ||
      std::ranges::any_of(to, is_blank)) {
    refuse(std::string("write it like ") + example);
  }
  if (std::ranges::any_of(to, &NamePattern::has_classes)) {
    refuse(
        "only * stands for what was matched, so a new name cannot have ? or [...]; write * on both sides, or a "
        "backslash before the plain character");
  }
  shares.resize(to.size(), 1);
  const std::size_t stars = from.front().stars();
  if (std::ranges::any_of(to, [&](const NamePattern& name) { return name.stars() > stars; }) ||
      std::ranges::any_of(from, [&](const NamePattern& name) { return name.stars() != stars; })) {
    refuse("each * stands for the one in the same place of the first name, which has " + std::to_string(stars));
  }
}

std::vector<std::size_t> kept_arrays(std::span<const ArrayInfo> arrays, const Edits& edits) {
  const Names names(arrays);
  std::vector<bool> dropped(arrays.size());
  for (const Step& step : edits.drop) {
    const std::vector<std::size_t> found = names.matching(step.text);
    if (found.empty()) {
      matches_nothing(step.subject("drop"), names.listing());
    }
    for (const std::size_t i : found) {
      dropped[i] = true;
    }
  }
  std::vector<std::size_t> kept(arrays.size());
  std::iota(kept.begin(), kept.end(), 0);
  std::erase_if(kept, [&](std::size_t i) { return dropped[i]; });
  if (kept.empty() && !arrays.empty()) {
    throw Error(ErrorCode::mismatch, option("drop") + " leaves no array");
  }
  return kept;
}

std::vector<Group> find_groups(std::span<const ArrayInfo> arrays, const Edits& edits) {
  std::vector<Group> groups;
  std::vector<const Edit*> taken(arrays.size());
  const Names names(arrays);
  std::vector<std::size_t> all(arrays.size());
  std::iota(all.begin(), all.end(), 0);
  for (const Edit& edit : edits.regroup) {
    std::map<std::vector<std::string>, Group> found;
    for (std::size_t place = 0; place < edit.from.size(); ++place) {
      const NamePattern& pattern = edit.from[place];
      const bool is_name = pattern.stars() == 0 && names.has(pattern.text());
      for (const std::size_t i : is_name ? names.matching(pattern.text()) : all) {
        const auto captures = pattern.match(arrays[i].name);
        if (!captures) {
          continue;
        }
        Group& group =
            found.try_emplace(*captures, Group{&edit, std::vector(edit.from.size(), SIZE_MAX), {}}).first->second;
        if (taken[i] != nullptr || group.members[place] != SIZE_MAX) {
          throw Error(ErrorCode::mismatch,
                      edit.subject + " takes " + in_quotes(arrays[i].name) +
                          (taken[i] != nullptr ? ", which " + taken[i]->subject + " has taken already"
                                               : " for the place of " + in_quotes(arrays[group.members[place]].name)));
        }
        taken[group.members[place] = i] = &edit;
      }
    }
    if (found.empty()) {
      matches_nothing(edit.subject, names.listing());
    }
    for (auto& [captures, group] : found) {
      if (const auto gap = std::ranges::find(group.members, SIZE_MAX); gap != group.members.end()) {
        throw Error(ErrorCode::mismatch, edit.subject + " finds " +
                                             in_quotes(arrays[std::ranges::min(group.members)].name) + ", but not " +
                                             in_quotes(edit.from[gap - group.members.begin()].fill(captures)));
      }
      for (const NamePattern& name : edit.to) {
        group.names.push_back(name.replace(edit.from.front(), arrays[group.members.front()].name, captures));
      }
      groups.push_back(std::move(group));
    }
  }
  return groups;
}

void rename_outputs(std::span<ArrayPlan> plans, const Edits& edits) {
  // Each is filed under its name of the moment, so that a plain name takes no search.
  std::unordered_multimap<std::string, ArrayPlan*> by_name;
  for (ArrayPlan& plan : plans) {
    by_name.emplace(without_root(plan.output.name), &plan);
  }
  std::unordered_map<const ArrayPlan*, const Edit*> last_edit;
  for (const Edit& edit : edits.rename) {
    const NamePattern& from = edit.from.front();
    std::vector<ArrayPlan*> renamed;
    const bool is_name = from.stars() == 0 && by_name.contains(from.text());
    auto [next, end] = is_name ? by_name.equal_range(from.text()) : std::pair(by_name.begin(), by_name.end());
    while (next != end) {
      const auto entry = next++;
      if (const auto captures = from.match(entry->first)) {
        renamed.push_back(entry->second);
        renamed.back()->output.name = edit.to.front().replace(from, entry->second->output.name, *captures);
        last_edit[entry->second] = &edit;
        by_name.erase(entry);
      }
    }
    if (renamed.empty()) {
      std::vector<std::string> names;
      std::ranges::transform(plans, std::back_inserter(names), [](const ArrayPlan& plan) { return plan.output.name; });
      matches_nothing(edit.subject, "at that step the arrays are called " + names_text(names));
    }
    for (ArrayPlan* plan : renamed) {
      if (plan->output.name.empty()) {
        throw Error(ErrorCode::mismatch, edit.subject + " leaves " + in_quotes(plan->input.name) + " without a name");
      }
      by_name.emplace(without_root(plan->output.name), plan);
    }
  }
  std::unordered_map<std::string_view, const ArrayPlan*> seen;
  for (const ArrayPlan& plan : plans) {
    if (const auto [first, is_new] = seen.emplace(plan.output.name, &plan); !is_new) {
      const Edit* edit = std::max(last_edit[first->second], last_edit[&plan], std::less<>());
      throw Error(ErrorCode::mismatch, in_quotes(first->second->input.name) + " and " + in_quotes(plan.input.name) +
                                           " would both be called " + in_quotes(plan.output.name) +
                                           (edit != nullptr ? ", after " + edit->subject : ""));
    }
  }
}

}  // namespace restride::files
