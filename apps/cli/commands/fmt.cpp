// `troupe fmt`.
#include <algorithm>
#include <filesystem>

#include "apps/cli/commands/commands.hpp"
#include "apps/cli/files.hpp"
#include "spec/hcl/layout.hpp"

namespace troupe::cli {
namespace {

namespace fs = std::filesystem;

bool is_hcl(const fs::path& path) {
  return path.native().ends_with(".hcl") || path.native().ends_with(".nomad");
}

// Links to folders are not followed, as they may lead in a circle or out of the project.
void find_files(const fs::path& folder, bool recursive, std::vector<std::string>& found) {
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder), {});
  std::sort(entries.begin(), entries.end());
  for (const fs::directory_entry& entry : entries) {
    if (is_hcl(entry.path()) && entry.is_regular_file()) {
      found.push_back(entry.path().lexically_normal());
    } else if (recursive && !entry.is_symlink() && entry.is_directory()) {
      find_files(entry.path(), recursive, found);
    }
  }
}

std::vector<std::string> files_named(const arguments& args) {
  std::vector<std::string> found;
  if (args.operands().empty()) find_files(".", args.on("recursive"), found);
  for (const std::string& path : args.operands()) {
    if (path == "-" && args.operands().size() > 1) throw misuse("Give either - or paths");
    if (path != "-" && fs::is_directory(path)) {
      find_files(path, args.on("recursive"), found);
    } else if (path == "-" || (is_hcl(path) && fs::is_regular_file(path))) {
      found.push_back(path);
    } else {
      throw failure("{} is not a folder, a .nomad file or a .hcl file", path);
    }
  }
  return found;
}

// Returns whether it was in the canonical style already.
bool format_file(context& call, const std::string& path) {
  const bool is_input = path == "-";
  const bool lists = !is_input && call.args.on("list", true);
  const bool writes = !is_input && !call.args.on("check") && call.args.on("write", true);
  const std::string text = call.out.read(path);
  const std::string formatted = must(hcl::lay_out(is_input ? "<stdin>" : path, text));
  if (!lists && !writes) call.out.data(formatted);
  if (formatted == text) return true;
  if (writes) replace_file(path, formatted);
  if (lists) call.out.line("{}", printable(path));
  return false;
}

int format_files(context& call) {
  int code = 0;
  for (const std::string& path : files_named(call.args)) {
    try {
      if (!format_file(call, path) && call.args.on("check")) code = 1;
    } catch (const failure& problem) {
      call.out.complain(problem.what());
      code = 1;
    }
  }
  return code;
}

}  // namespace

commands fmt_commands() {
  return {{.name = "fmt",
           .operands = "[path]...",
           .summary = "Lay job and config files out in the canonical style",
           .details = "Takes .nomad and .hcl files, and folders of them; by default the working "
                      "folder. For -, it reads standard input and prints the result. Only spaces "
                      "change, and a file with a syntax error is left alone.",
           .flags = {{"check", "", "Write nothing, and exit 1 if any file would change."},
                     {"list", "", "Name the files that change. On by default."},
                     {"recursive", "", "Take the folders within folders too."},
                     {"write", "",
                      "Replace the files. On by default. With this and -list both off, the "
                      "result is printed."}},
           .run = format_files,
           .general_flags = false}};
}

}  // namespace troupe::cli
