#include "files/calls/recipe.hpp"

#define TOML_ENABLE_FORMATTERS 0
#define TOML_MAX_NESTED_VALUES 8
#include <toml++/toml.h>

#include <algorithm>
#include <array>

#include "files/io/input_file.hpp"

namespace restride::files {
namespace {

constexpr std::int64_t max_recipe_bytes = std::int64_t{4} << 20;
/// Each dot of a key is a table within the last, through which the parser recurses.
constexpr std::size_t max_dots_in_line = 2000;

struct Key {
  std::string_view name;
  std::string_view field;
  bool is_list = true;
};

/// The flags of the program, and the keywords of Python where they differ.
constexpr std::array keys{Key{"drop", "drop"},
                          Key{"select", "select"},
                          Key{"rules", "rules"},
                          Key{"rule", "rules"},
                          Key{"split", "split"},
                          Key{"join", "join"},
                          Key{"add", "add"},
                          Key{"rename", "rename"},
                          Key{"from", "source", false},
                          Key{"source", "source", false},
                          Key{"to", "target", false},
                          Key{"target", "target", false},
                          Key{"dtype", "dtype", false},
                          Key{"like", "like", false}};

using Entry = std::pair<const toml::key*, const toml::node*>;

/// A table keeps its keys sorted, and steps apply in the order in which they are written.
std::vector<Entry> in_order(const toml::table& table) {
  std::vector<Entry> entries;
  for (const auto& [key, node] : table) {
    entries.emplace_back(&key, &node);
  }
  std::sort(entries.begin(), entries.end(),
            [](const Entry& a, const Entry& b) { return a.first->source().begin < b.first->source().begin; });
  return entries;
}

class Parser {
 public:
  explicit Parser(const std::string& path) : path_(printable(path)) {}

  Recipe run(const std::string& text) && {
    std::size_t dots = 0;
    std::size_t line = 1;
    for (const char byte : text) {
      line += byte == '\n' ? 1 : 0;
      dots = byte == '\n' ? 0 : dots + (byte == '.' ? 1 : 0);
      if (dots > max_dots_in_line) {
        refuse(line, "it has over " + std::to_string(max_dots_in_line) + " dots; put the steps on lines of their own");
      }
    }
    toml::table table;
    try {
      table = toml::parse(text);
    } catch (const toml::parse_error& error) {
      refuse(error.source().begin.line, printable(error.description()));
    }
    for (const auto& [key, node] : in_order(table)) {
      add(*key, *node);
    }
    if (recipe_.empty()) {
      refuse(1, "the recipe has no steps");
    }
    return std::move(recipe_);
  }

 private:
  [[nodiscard]] std::string place(std::size_t line) const { return path_ + ", line " + std::to_string(line); }

  [[noreturn]] void refuse(std::size_t line, const std::string& problem) const {
    throw Error(ErrorCode::invalid_argument, place(line) + ": " + problem);
  }

  [[nodiscard]] std::string text_of(const toml::node& node, const Key& key) const {
    if (!node.is_string()) {
      refuse(node.source().begin.line, std::string(key.name) + " takes " + (key.is_list ? "texts" : "one text") +
                                           " in quotes" +
                                           (node.is_table() ? "; a name with a dot needs quotes too" : ""));
    }
    return node.as_string()->get();
  }

  void add(const toml::key& name, const toml::node& node) {
    const std::size_t line = name.source().begin.line;
    const auto* key = std::ranges::find(keys, name.str(), &Key::name);
    if (key == keys.end()) {
      refuse(line, "there is no key " + in_quotes(name.str()) +
                       "; a recipe has drop, select, from, to, rules, dtype, split, join, add, rename and like");
    }
    std::vector<Step>& steps = recipe_[std::string(key->field)];
    if (!key->is_list && !steps.empty()) {
      refuse(line, std::string(key->name) + " repeats " + steps.front().place);
    }
    if (key->is_list && node.is_array()) {
      for (const toml::node& item : *node.as_array()) {
        steps.push_back({text_of(item, *key), place(item.source().begin.line)});
      }
    } else if (key->is_list && node.is_table() && key->name != "drop" && key->name != "select") {
      for (const auto& [left, right] : in_order(*node.as_table())) {
        // Below a heading, TOML takes every key for that table's.
        const bool is_bare = left->source().end.column - left->source().begin.column < left->str().size() + 2;
        if (std::ranges::count(keys, left->str(), &Key::name) > 0 && (right->is_array() || is_bare)) {
          refuse(left->source().begin.line, "put " + std::string(left->str()) + " above [" + std::string(key->name) +
                                                "], or in quotes if it is the name of an array");
        }
        steps.push_back({std::string(left->str()) + "=" + text_of(*right, *key), place(left->source().begin.line)});
      }
    } else {
      steps.push_back({text_of(node, *key), place(line)});
    }
  }

  std::string path_;
  Recipe recipe_;
};

}  // namespace

Recipe read_recipe(const std::string& path) {
  check_path(path);
  const InputFile file(path);
  if (file.size() > max_recipe_bytes) {
    throw Error(ErrorCode::invalid_argument,
                "cannot read " + path + ": a recipe has at most " + std::to_string(max_recipe_bytes) + " bytes");
  }
  return Parser(path).run(file.peek(0, file.size()));
}

}  // namespace restride::files
