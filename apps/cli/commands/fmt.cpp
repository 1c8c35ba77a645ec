// `troupe fmt`.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include "apps/cli/commands/commands.hpp"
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

// A full disk or a crash leaves the old text or the new, whole. The mode, the owner and any
// symbolic link to the file stay.
void replace_file(const std::string& path, std::string_view text) {
  const fs::path target = fs::canonical(path);
  struct stat old{};
  if (access(target.c_str(), W_OK) != 0 || stat(target.c_str(), &old) != 0) {
    throw failure("Cannot write {}: {}", path, std::strerror(errno));
  }
  std::string draft = target.parent_path() / ".troupe-fmt-XXXXXX";
  const int made = mkostemp(draft.data(), O_CLOEXEC);
  if (made < 0) throw failure("Cannot write beside {}: {}", path, std::strerror(errno));
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(fdopen(made, "w"), std::fclose);
  if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fflush(file.get()) != 0 || fchown(made, old.st_uid, old.st_gid) != 0 ||
      fchmod(made, old.st_mode) != 0 || fsync(made) != 0 ||
      std::rename(draft.c_str(), target.c_str()) != 0) {
    const std::string cause = std::strerror(errno);
    unlink(draft.c_str());
    throw failure("Cannot write {}: {}", path, cause);
  }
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
