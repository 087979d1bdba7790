#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <exception>
#include <limits>
#include <memory>
#include <new>
#include <string>

#include "bench/bench.hpp"
#include "cli/commands.hpp"
#include "cli/help.hpp"
#include "cli/wording.hpp"
#include "restride/error.hpp"
#include "restride/system.hpp"

namespace restride::cli {
namespace {

constexpr int failed = 1;
constexpr int wrong_usage = 2;

void add_resource_options(CLI::App& command, Device& device, int& threads) {
  command
      .add_option_function<std::string>(
          "--device", [&device](const std::string& name) { device = Device::parse(name); },
          "Where to rearrange: cpu (the default), cuda, or cuda:1")
      ->type_name("DEVICE");
  command
      .add_option("--threads", threads,
                  "The most CPU threads to use; the default is RESTRIDE_THREADS, or else one for each core")
      ->type_name("N")
      ->check(CLI::Range(0, std::numeric_limits<int>::max()).description(""));
}

template <class Options>
void add_input_options(CLI::App& command, Options& options) {
  const char* group = "Files without a header";
  command.add_option("--input-format", options.input_format, headerless_formats())->type_name("NAME")->group(group);
  command
      .add_option("--input-dtype", options.input_dtype,
                  "The element type of a raw file, such as uint8, or for big-endian data '>int16' or '>i2'")
      ->type_name("TYPE")
      ->group(group);
  command
      .add_option_function<std::string>(
          "--shape", [&options](const std::string& text) { options.shape = parse_shape(text, -1); },
          "The shape of a raw file; one extent may be -1")
      ->type_name("A,B,..")
      ->group(group);
  command
      .add_option_function<std::string>(
          "--offset", [&options](const std::string& text) { options.offset = files::parse_size(text); },
          "The bytes before the data in a raw file")
      ->type_name("BYTES")
      ->group(group);
}

void add_transform_options(CLI::App& command, Transform& transform) {
  const char* group = "Values and lengthening";
  const auto add = [&](const char* flag, const char* type, const char* help,
                       const std::function<void(const std::string&)>& take) {
    command.add_option_function<std::string>(flag, take, help)->type_name(type)->group(group);
  };
  add("--dtype", "TYPE", "Cast to this type, such as float16; integers are rounded, then saturated",
      [&transform](const std::string& text) { transform.dtype = DType(text); });
  add("--scale", "S", "Compute (x * scale - mean) / std; a fraction such as 1/255 will do",
      [&transform](const std::string& text) {
        const std::vector<double> numbers = parse_numbers("--scale", text);
        if (numbers.size() != 1) {
          throw Error(ErrorCode::invalid_argument, "--scale takes one number; --std takes one for each channel");
        }
        transform.scale = numbers.front();
      });
  add("--mean", "A,B,..", "One number for each index of C, or one for all",
      [&transform](const std::string& text) { transform.mean = parse_numbers("--mean", text); });
  add("--std", "A,B,..", "Likewise",
      [&transform](const std::string& text) { transform.std = parse_numbers("--std", text); });
  command.add_flag("--inverse", transform.inverse, "Go the way back: (x * std + mean) / scale")->group(group);
  command
      .add_option_function<std::vector<std::string>>(
          "--pad",
          [&transform](const std::vector<std::string>& texts) {
            for (const std::string& text : texts) {
              std::ranges::copy(parse_pads(text), std::back_inserter(transform.pad));
            }
          },
          "Lengthen an axis to this extent, with zeros at its end; may be repeated")
      ->type_name("C=8")
      ->allow_extra_args(false)
      ->group(group);
}

void add_storage_options(CLI::App& command, files::ConvertOptions& options) {
  const char* group = "Chunks and compression";
  const auto add = [&](const char* flag, const char* type, const char* help,
                       const std::function<void(const std::string&)>& take) {
    command.add_option_function<std::string>(flag, take, help)->type_name(type)->group(group);
  };
  add("--chunks", "NAME=N,..", "The output's chunks, by dimension or letter; -1 is the whole axis",
      [&options](const std::string& text) { options.chunks = parse_extents("--chunks", text); });
  add("--shards", "NAME=N,..", "Likewise for the files of Zarr 3, each of which then holds many chunks",
      [&options](const std::string& text) { options.shards = parse_extents("--shards", text); });
  add("--compress", "CODEC", "none, gzip, zstd or blosc, with an optional level: zstd:3; the default is the input's",
      [&options](const std::string& text) { options.compress = text; });
  command.add_option("--zarr-format", options.zarr_format, "2 or 3; the default is the input's, or else 3")
      ->type_name("N")
      ->group(group);
  add("--pack", "TYPE", "Store floats as integers of up to 32 bits, with scale_factor and add_offset",
      [&options](const std::string& text) { options.pack = DType(text); });
  command.add_flag("--unpack", options.unpack, "Apply scale_factor and add_offset, and make missing values NaN")
      ->group(group);
}

void add_porting_options(CLI::App& command, files::ConvertOptions& options) {
  const char* group = "Porting a checkpoint, in this order; the first five may be repeated";
  const auto list = [&](const char* flag, std::vector<std::string>& texts, const char* type, const char* help) {
    command
        .add_option_function<std::vector<std::string>>(
            flag, [&texts](const std::vector<std::string>& given) { texts = given; }, help)
        ->type_name(type)
        ->allow_extra_args(false)
        ->group(group);
  };
  list("--drop", options.drop, "GLOB", "Leave out the arrays whose names match; the rules come next");
  list("--split", options.split, "A=B,C", "Cut along the first axis: '*.qkv=*.q,*.k,*.v'");
  list("--join", options.join, "A,B=C", "Join along the first axis: '*.q,*.k,*.v=*.qkv'");
  list("--add", options.add, "A,B=C", "Sum: '*.bias_ih,*.bias_hh=*.bias'");
  list("--rename", options.rename, "OLD=NEW", "Each * on the right is what that on the left matched: 'model.*=*'");
  const auto path = [&](const char* flag, std::optional<std::string>& value, const char* type, const char* help) {
    command.add_option_function<std::string>(
               flag, [&value](const std::string& text) { value = text; }, help)
        ->type_name(type)
        ->group(group);
  };
  path("--like", options.like, "FILE", "Write nothing unless the output has this file's names and shapes");
  path("--recipe", options.recipe, "FILE.toml", "Take these steps, and rules, from a file");
}

void add_convert(CLI::App& app) {
  const auto arguments = std::make_shared<ConvertArguments>();
  CLI::App& command = *app.add_subcommand("convert", "Rewrite array files in another layout or file format");
  command
      .add_option("PATHS", arguments->paths,
                  "IN... OUT: the files or folders to read, then the file or folder to write")
      ->type_name("");
  command
      .add_option_function<std::string>(
          "--from", [arguments](const std::string& text) { arguments->options.source = text; },
          "The axes of the input's shape, such as NHWC; the default is those it records")
      ->type_name("AXES");
  command
      .add_option_function<std::string>(
          "--to", [arguments](const std::string& text) { arguments->options.target = text; },
          "The output's format, or dimensions in a new order; by default the same shape, row-major")
      ->type_name("FORMAT");
  command
      .add_option("--select", arguments->options.select, "Convert only the arrays whose names match; may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  command
      .add_option("--rule", arguments->options.rules,
                  "Permute, flip, split or merge the axes of matching arrays; may be repeated")
      ->type_name("GLOB=A->B")
      ->allow_extra_args(false);
  command.add_option("--output-format", arguments->output_format, "The extension for outputs in a folder, such as npz")
      ->type_name("EXT");
  command.add_flag("--force", arguments->options.force, "Replace OUT if it exists");
  command.add_flag("--skip-existing", arguments->options.skip_existing, "Leave out inputs whose output exists");
  command.add_flag("--verify", arguments->options.verify,
                   "Reread the output against the input before it gets its name");
  command.add_flag("--dry-run", arguments->options.dry_run,
                   "Check the headers, axes and output names, and print the plan, but write nothing");
  add_resource_options(command, arguments->options.device, arguments->options.threads);
  command
      .add_option_function<std::string>(
          "--memory", [arguments](const std::string& text) { arguments->options.memory = files::parse_size(text); },
          "The most memory for buffers and caches, from 1M up, in powers of 1024; the default is 256M")
      ->type_name("SIZE");
  add_transform_options(command, arguments->transform);
  add_storage_options(command, arguments->options);
  add_porting_options(command, arguments->options);
  add_input_options(command, arguments->options);
  command.footer(help::convert + writable_formats() + help::convert_examples)->callback([arguments] {
    run_convert(*arguments);
  });
}

void add_inspect(CLI::App& app) {
  const auto arguments = std::make_shared<InspectArguments>();
  CLI::App& command = *app.add_subcommand("inspect", "Show the shape, element type and layout of a file's arrays");
  command.add_option("FILE", arguments->file, "The file to describe")->required()->type_name("");
  command.add_flag("--json", arguments->json, "Print JSON");
  command.add_flag("--attributes", arguments->options.attributes,
                   "Also show the attributes of the file and its arrays");
  add_input_options(command, arguments->options);
  command.footer(help::inspect)->callback([arguments] { run_inspect(*arguments); });
}

void add_preview(CLI::App& app) {
  const auto arguments = std::make_shared<PreviewArguments>();
  files::PreviewOptions& options = arguments->options;
  CLI::App& command = *app.add_subcommand("preview", "Draw a file's first images as a PNG contact sheet");
  command.add_option("FILE", arguments->file, "The file to read")->required()->type_name("");
  command.add_option("OUT", arguments->output, "The .png file to write")->required()->type_name("");
  command
      .add_option_function<std::string>(
          "--from", [&options](const std::string& text) { options.from = text; },
          "The axes of the array's shape, such as NHWC")
      ->type_name("AXES");
  command.add_option("--select", options.select, "The array's name; of those that fit, the largest is shown")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  command.add_flag("--force", options.force, "Replace OUT if it exists");
  add_input_options(command, options);
  command.footer(help::preview)->callback([arguments] { run_preview(*arguments); });
}

void add_explain(CLI::App& app) {
  const auto arguments = std::make_shared<ExplainArguments>();
  CLI::App& command = *app.add_subcommand("explain", "Say whether a change of layout copies, how, and why");
  command.add_option("--shape", arguments->shape, "The extents of the axes in --from")->required()->type_name("A,B,..");
  command.add_option("--input-dtype", arguments->dtype, "The element type; the default is float32")->type_name("TYPE");
  command.add_option("--from", arguments->from, "The source's format")->required()->type_name("FORMAT");
  command.add_option("--to", arguments->to, "The result's format")->required()->type_name("FORMAT");
  add_transform_options(command, arguments->transform);
  command.footer(help::explain)->callback([arguments] { run_explain(*arguments); });
}

void add_convolution_options(CLI::App& command, bench::ConvolutionCase& test) {
  const char* group = "Which layout suits a convolution, on the GPU";
  const auto list = [&](const char* name, std::vector<std::int64_t>& values, const char* form, const char* text) {
    const auto store = [&values, name](const std::string& given) { values = parse_shape(given, 0, name); };
    return command.add_option_function<std::string>(name, store, text)->type_name(form)->group(group);
  };
  CLI::Option* input = list("--convolution", test.input, "N,C,H,W", "Time a convolution of this input in each layout");
  input->excludes("--cases", "--random", "--list", "--select");
  input->needs(list("--weights", test.filter, "O,I,H,W", "The shape of its filter")->needs(input));
  list("--stride", test.stride, "A,..", "One value, or one for each spatial axis")->needs(input);
  list("--padding", test.padding, "A,..", "The same; the default is 0")->needs(input);
  command.add_option("--groups", test.groups, "The default is 1")->type_name("N")->group(group)->needs(input);
  command.add_option("--dtype", test.dtype, "The default is float16")->type_name("TYPE")->group(group)->needs(input);
  command.add_flag("--tf32", test.tf32, "Let tensor cores round float32")->group(group)->needs(input);
}

void add_bench(CLI::App& app) {
  const auto options = std::make_shared<bench::Options>();
  CLI::App& command = *app.add_subcommand("bench", "Check and time a table of conversions against a plain copy");
  CLI::Option* table = command.add_option("--cases", options->cases, "The cases; the default is a built-in table")
                           ->type_name("TABLE.tsv");
  CLI::Option* random =
      command.add_option("--random", options->random, "Draw this many random shapes and permutations instead")
          ->type_name("COUNT")
          ->check(CLI::Range(1, 1'000'000).description(""))
          ->excludes(table);
  command.add_option("--seed", options->seed, "Which random cases to draw; the default is 1")
      ->type_name("N")
      ->needs(random);
  command
      .add_option_function<std::string>(
          "--size", [options](const std::string& text) { options->random_bytes = files::parse_size(text); },
          "The most bytes in a random case, from 1K up; the default is 128M")
      ->type_name("BYTES")
      ->needs(random);
  command.add_flag("--list", options->list, "Print the cases as a table, and run nothing");
  command.add_option("--select", options->filter, "Run only the cases whose names match")->type_name("GLOB");
  add_resource_options(command, options->device, options->threads);
  add_convolution_options(command, options->convolution);
  command.footer(help::bench)->callback([options] {
    if (const int status = bench::run(*options); status != 0) {
      throw CLI::RuntimeError(status);
    }
  });
}

void add_doctor(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("doctor", "Check the CPU, GPU, driver, CUDA and cuDNN for mismatches");
  command.footer(help::doctor)->callback(run_doctor);
}

/// From version 2.5 on, CLI11 fills the lines of a footer, which ruins its tables and examples.
class VerbatimFooter : public CLI::Formatter {
 public:
  std::string make_footer(const CLI::App* /*app*/) const override { return ""; }
  std::string make_help(const CLI::App* app, std::string name, CLI::AppFormatMode mode) const override {
    const std::string help = Formatter::make_help(app, std::move(name), mode);
    return mode == CLI::AppFormatMode::Sub
               ? help
               : help.substr(0, help.find_last_not_of(" \n") + 1) + "\n\n" + app->get_footer() + "\n";
  }
};

int run(int argc, char** argv) {
  CLI::App app("Converts arrays between memory layouts such as NHWC, NCHW and WHCN.", "restride");
  app.formatter(std::make_shared<VerbatimFooter>());
  app.set_version_flag("--version", "restride " + std::string(version()), "Print the version and exit");
  app.footer(help::program)->require_subcommand(0, 1);
  add_convert(app);
  add_inspect(app);
  add_preview(app);
  add_explain(app);
  add_bench(app);
  add_doctor(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::RuntimeError& error) {
    return error.get_exit_code();
  } catch (const CLI::ParseError& error) {
    const auto commands = app.get_subcommands();
    const std::string name = commands.empty() ? "restride" : "restride " + commands.front()->get_name();
    print_message(name + ": " + files::printable(error.what()) + "\nSee `" + name + " --help`.");
    return wrong_usage;
  }
  if (app.get_subcommands().empty()) {
    print_message(app.help());
    return wrong_usage;
  }
  return 0;
}

int report(const char* message, int status) noexcept {
  static_cast<void>(std::fprintf(stderr, "restride: %s\n", message));
  return status;
}

}  // namespace
}  // namespace restride::cli

int main(int argc, char** argv) {
  using namespace restride::cli;
  try {
    const int status = run(argc, argv);
    const bool printed = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
    return printed ? status : report("cannot write to standard output", failed);
  } catch (const restride::Error& error) {
    return report(restride::files::message_of(error).c_str(),
                  error.code() == restride::ErrorCode::invalid_argument ? wrong_usage : failed);
  } catch (const std::bad_alloc&) {
    return report("out of memory", failed);
  } catch (const std::exception& error) {
    return report(restride::files::printable(error.what()).c_str(), failed);
  }
}
