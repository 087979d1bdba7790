#include <filesystem>
#include <tuple>

#include "files/calls/arguments.hpp"
#include "files/calls/batch.hpp"
#include "files/calls/conversion.hpp"
#include "files/calls/recipe.hpp"
#include "files/io/system.hpp"
#include "files/plan/assembly.hpp"
#include "files/plan/recast.hpp"
#include "plan/plan.hpp"

namespace restride::files {
namespace {

/// A chunk may be as large as all of `memory`, and under any budget this large.
constexpr std::int64_t least_chunk_limit = std::int64_t{16} << 20;

PackRequest pack_request(const ConvertOptions& options, const Transform& transform) {
  const auto refuse = [](const std::string& problem) { throw Error(ErrorCode::invalid_argument, problem); };
  if (options.pack && (options.unpack || !does_nothing(transform))) {
    refuse(option("pack") +
           " chooses the type and the values itself; unpack, cast, normalise or pad in a call of its own");
  }
  if (options.pack && (options.pack->size() > 4 || (options.pack->kind() != TypeKind::signed_integer &&
                                                    options.pack->kind() != TypeKind::unsigned_integer))) {
    refuse(option("pack", options.pack->to_string()) + ": give an integer type of up to 32 bits, such as int16");
  }
  if (options.unpack &&
      (transform.normalizes() || !transform.pad.empty() || (transform.dtype && !is_floating(*transform.dtype)))) {
    refuse(option("unpack") + " goes only with a floating-point " + option("dtype") +
           "; normalise or pad in a call of its own");
  }
  return {options.unpack, options.unpack ? transform.dtype : options.pack};
}

/// Fills in the recipe's single values, unless `options` has its own, and puts its `select` first.
void take_settings(ConvertOptions& options, Recipe& recipe) {
  const auto take = [&](const char* field, auto& value, const auto& parse) {
    for (const Step& step : value ? std::vector<Step>() : recipe[field]) {
      try {
        value = parse(step.text);
      } catch (const Error& error) {
        throw_prefixed(step.place + ": ", error);
      }
    }
  };
  const auto axes = [](const std::string& text) {
    DimensionOrder::is_list(text) ? void(DimensionOrder(text, "target")) : void(LayoutRequest(std::nullopt, text));
    return text;
  };
  take("source", options.source, [&](const std::string& text) {
    return DimensionOrder::is_list(text) ? axes(text) : (LayoutRequest(text, std::nullopt), text);
  });
  take("target", options.target, axes);
  take("dtype", options.dtype, [](const std::string& text) { return DType(text); });
  std::ranges::transform(recipe["select"], std::inserter(options.select, options.select.begin()), &Step::text);
}

void take_steps(ConversionOptions& checked, const ConvertOptions& options, Recipe& recipe) {
  const auto steps = [&](const char* field, const std::vector<std::string>& given) {
    std::vector<Step> all = recipe[field];
    std::ranges::transform(given, std::back_inserter(all), [](const std::string& text) { return Step{text}; });
    return all;
  };
  for (const Step& step : steps("rules", options.rules)) {
    checked.selection.rules.emplace_back(step.text, step.place);
  }
  Edits& edits = checked.selection.edits;
  edits.drop = steps("drop", options.drop);
  using enum Edit::Kind;
  for (const auto& [kind, field, given] : {std::tuple(split, "split", &options.split),
                                           {join, "join", &options.join},
                                           {add, "add", &options.add},
                                           {rename, "rename", &options.rename}}) {
    for (const Step& step : steps(field, *given)) {
      (kind == rename ? edits.rename : edits.regroup).emplace_back(kind, step);
    }
  }
  if (options.like) {
    checked.like = {*options.like};
  } else if (!recipe["like"].empty()) {
    checked.like = recipe["like"].front();
    checked.like->text.insert(0, checked.like->text.starts_with('/') ? "" : directory_of(*options.recipe));
  }
}

/// Throws `invalid_argument` for options that no conversion could follow.
ConversionOptions checked_options(ConvertOptions options) {
  Recipe recipe = options.recipe ? read_recipe(*options.recipe) : Recipe();
  take_settings(options, recipe);
  const Transform transform{options.dtype, options.scale, options.mean, options.std, options.inverse, options.pad};
  for (const Pad& pad : options.pad) {
    if (pad.before != 0 || pad.after) {
      throw Error(ErrorCode::unsupported, "a file is padded only at the end of an axis; give " + option("pad") +
                                              " the whole extent of " + pad.axis + ", and nothing else");
    }
  }
  if (options.threads < 0) {
    throw Error(ErrorCode::invalid_argument, option("threads") + " is " + std::to_string(options.threads) +
                                                 "; give 0 for one for each core, or a positive number");
  }

  if (options.memory < min_memory) {
    throw Error(ErrorCode::invalid_argument,
                option("memory") + " is " + std::to_string(options.memory) + " bytes; give at least 1M");
  }
  if (transform.inverse && !transform.normalizes()) {
    throw Error(ErrorCode::invalid_argument, option("inverse") + " needs the " + option("scale") + ", " +
                                                 option("mean") + " or " + option("std") + " that it is to undo");
  }
  if (options.skip_existing && options.force) {
    throw Error(ErrorCode::invalid_argument, option("force") + " replaces an existing output and " +
                                                 option("skip_existing") + " keeps it; give only one");
  }

  if (options.zarr_format != 0 && options.zarr_format != 2 && options.zarr_format != 3) {
    throw Error(ErrorCode::invalid_argument,
                option("zarr_format") + " is " + std::to_string(options.zarr_format) + "; give 2 or 3");
  }
  const auto is_list = [](const std::optional<std::string>& text) { return text && DimensionOrder::is_list(*text); };
  if (options.source && !is_list(options.source) && is_list(options.target)) {
    throw Error(ErrorCode::invalid_argument, option("target") + " has the names of dimensions and " + option("source") +
                                                 " has letters; leave that out, or give it names with commas too");
  }
  const PackRequest pack = pack_request(options, transform);
  const auto letters = [&](const std::optional<std::string>& text) { return is_list(text) ? std::nullopt : text; };
  ConversionOptions checked{
      .selection = {.layout = LayoutRequest(letters(options.source), letters(options.target)),
                    .select = options.select,
                    .transform = pack.is_empty() ? transform : Transform(),
                    .names = DimensionOrder(is_list(options.source) ? *options.source : "", "source"),
                    .order = DimensionOrder(is_list(options.target) ? *options.target : "", "target"),
                    .pack = pack,
                    .chunks = ChunkRequest(options.chunks, options.shards, options.compress),
                    .largest_chunk = std::max(options.memory, least_chunk_limit)},
      .zarr_format = options.zarr_format,
      .asks_for_shards = !options.shards.empty(),
      .existing = options.force ? Existing::replace : Existing::refuse,
      .verify = options.verify,
      .dry_run = options.dry_run,
      .memory = options.memory,
      .device = options.device,
      .context = {.threads = options.threads},
      .progress = options.progress,
      .stop = options.stop};
  take_steps(checked, options, recipe);
  return checked;
}

std::string values_text(const ArrayPlan& array) {
  std::string text = type_text(array.input.element.name, array.input.element.big_endian);
  if (array.recast && array.recast->values) {
    const Transform& values = *array.recast->values;
    text += " -> " + type_text(array.output.element.name, array.output.element.big_endian);
    text += !values.normalizes() ? "" : values.inverse ? ", normalisation undone" : ", normalised";
    text += !array.recast->packing ? "" : is_floating(*values.dtype) ? ", unpacked" : ", packed";
  }
  return text;
}

ArrayReport describe(ArrayPlan array, const Treatment& treatment, const ConvertOptions& options) {
  const Move& move = treatment.move;
  const ElementType& moved = array.recast ? array.recast->element : array.input.element;
  ArrayReport report{.input = {}, .output = {}, .converted = treatment.picked, .values = values_text(array)};
  report.work = move.rearranges() ? "rearranged on " + options.device.to_string()
                                  : (array.recast ? "elements" : "bytes") + std::string(" already in order");
  report.work += moved.big_endian != array.output.element.big_endian ? ", byte order swapped" : "";
  report.scratch_bytes = treatment.scratch_bytes;
  if (options.dry_run && move.rearranges() && array.input.name.empty()) {
    const Extents& shape = move.source_shape();
    report.plan = Plan(move.source_window(shape).layout, move.destination_layout(shape), moved.size).to_string();
  }
  if (const Assembly* assembly = array.assembly.get()) {
    const ArrayPlan& first = assembly->members.front().plan;
    report.values = values_text(first);
    report.work = assembly->adds                             ? "summed"
                  : assembly->members.size() > 1             ? "joined"
                  : first.output.shape != array.output.shape ? "split"
                                                             : "reordered";
    array.input = first.input;
    for (const Assembly::Member& member : std::span(assembly->members).subspan(1)) {
      ArrayInfo input = member.plan.input;
      input.layout = member.input_axes;
      report.more_inputs.push_back(header_of(std::move(input)));
      report.more_layouts.push_back(member.output_axes);
    }
  }
  array.input.layout = treatment.input_axes;
  array.output.layout = treatment.output_axes;
  report.input = header_of(std::move(array.input));
  report.output = header_of(std::move(array.output));
  return report;
}

/// Where the recipe sets those of `select`, `source` and `target` that `message` speaks of.
std::string places_in_recipe(const ConvertOptions& options, const std::string& message) {
  Recipe recipe = options.recipe ? read_recipe(*options.recipe) : Recipe();
  std::string places;
  for (const auto& [field, key, is_overridden] : {std::tuple("select", "select", false),
                                                  {"source", "from", options.source.has_value()},
                                                  {"target", "to", options.target.has_value()}}) {
    for (const Step& step : recipe[field]) {
      const std::string words = option(field) + (std::string_view(field) == "select" ? " " + in_quotes(step.text) : "");
      if (!is_overridden && message.find(words) != std::string::npos) {
        places += step.subject(key) + ": ";
      }
    }
  }
  return places;
}

FilePlan run(const Job& job, const ConvertOptions& options, const ConversionOptions& checked) {
  ReadOptions reading = read_options(options);
  reading.memory = options.memory / 8;
  reading.threads = options.threads;
  reading.largest_chunk = checked.selection.largest_chunk;
  reading.watches = !checked.part;
  Input source = open_input(job.input, reading);
  try {
    return convert_input(std::move(source), output_format(job.output), job.output, checked);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::mismatch && error.code() != ErrorCode::invalid_argument) {
      throw;
    }
    throw_prefixed(places_in_recipe(options, error.what()), error);
  }
}

}  // namespace

void check_options(const ConvertOptions& options) {
  const Speaking speaking(options.spelling);
  checked_options(options);
}

Report convert_job(const Job& job, const ConvertOptions& options, bool folder_to_come) {
  const Speaking speaking(options.spelling);
  ConversionOptions checked = checked_options(options);
  checked.folder_to_come = folder_to_come;
  std::error_code ignored;
  if (options.skip_existing &&
      (std::filesystem::is_regular_file(job.output, ignored) || folder_format(job.output) != nullptr)) {
    return {.skipped = true};
  }
  FilePlan plan = run(job, options, checked);

  Report report{.warnings = std::move(plan.warnings)};
  std::ranges::transform(plan.dropped, std::back_inserter(report.dropped), header_of);
  report.arrays.reserve(plan.arrays.size());
  for (std::size_t i = 0; i < plan.arrays.size(); ++i) {
    report.arrays.push_back(describe(std::move(plan.arrays[i]), plan.treatments[i], options));
  }
  return report;
}

void convert_part(const Job& job, const ConvertOptions& options, const Part& part) {
  const Speaking speaking(options.spelling);
  ConversionOptions checked = checked_options(options);
  checked.part = part;
  run({job.input, part.folder + "/part.zarr"}, options, checked);
}

void publish_parts(const std::string& output, const std::string& folder, bool force) {
  const Existing existing = force ? Existing::replace : Existing::refuse;
  check_output(output_format(output), {.arrays = {}, .path = output}, existing);
  OutputFolder store(output, existing);
  store.adopt(folder + "/store");
  store.publish();
}

std::size_t fingerprint(const std::string& folder) { return InputFolder(folder).fingerprint(); }

Report convert(const std::string& input, const std::string& output, const ConvertOptions& options) {
  return convert_job({input, output}, options, false);
}

}  // namespace restride::files
