#include "cli/commands.hpp"
#include "cli/signals.hpp"
#include "cli/wording.hpp"

namespace restride::cli {

void run_preview(const PreviewArguments& arguments) {
  install_signal_handlers();
  note_input(arguments.file);
  const files::PreviewReport report = files::preview_file(arguments.file, arguments.output, arguments.options);
  const files::ArrayHeader& array = report.array;
  print_message(files::printable(arguments.output + " shows " + (array.name.empty() ? arguments.file : array.name)) +
                ", " + files::type_text(array.dtype, array.big_endian) + " " + files::shape_text(array.shape) +
                ", read as");
  for (const std::string& label : report.labels) {
    print_message("  " + label);
  }
  if (report.labels.size() > 1) {
    print_message("No axes are known. Pass those of the reading that looks right to --from.");
  }
}

}  // namespace restride::cli
