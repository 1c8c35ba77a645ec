// `troupe completion`: the shells' scripts, and the answers to what those ask.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "apps/cli/cli.hpp"
#include "apps/cli/files.hpp"
#include "apps/cli/help.hpp"
#include "apps/cli/shell/line.hpp"
#include "apps/cli/shell/shell.hpp"
#include "spec/text/words.hpp"

namespace troupe::cli {
namespace {

// An answer's first line says whether file names are due. Each other one is a candidate: for bash
// as it is to be typed, and for zsh as it is, with a tab and what it is about.
constexpr std::string_view bash_script = R"(# Bash completion for troupe.
_troupe() {
  local program=troupe answer
  [[ $1 == */* ]] && program=${1/#\~\//$HOME/}
  mapfile -t answer < <(timeout 2 "$program" completion -line="${COMP_LINE:0:COMP_POINT}" \
    -word="$2" bash 2>/dev/null </dev/null)
  [[ ${answer[0]-} == files ]] && compopt -o default
  COMPREPLY=("${answer[@]:1}")
}
complete -F _troupe troupe
)";

constexpr std::string_view zsh_script = R"(#compdef troupe
_troupe() {
  local program=troupe line expl
  local -a answer names shown
  [[ $words[1] == */* ]] && program=${${(Q)words[1]}/#\~\//$HOME/}
  line="$words[1,CURRENT-1] $QIPREFIX$PREFIX"
  answer=("${(@f)$(timeout 2 $program completion -line=$line zsh 2>/dev/null </dev/null)}")
  [[ $PREFIX == -*=* ]] && compset -P 1 '*='
  if [[ $answer[1] == files ]]; then
    _files
    return
  fi
  for line in $answer[2,-1]; do
    names+=("${line%%$'\t'*}")
    shown+=("${${line%$'\t'}/$'\t'/  -- }")
  done
  _wanted values expl argument compadd -l -d shown -a names
}

if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
  _troupe "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
  compdef _troupe troupe
fi
)";

struct shell {
  std::string_view name;
  std::string_view script;
  std::string_view startup_file;
  const char* its_folder;  // A variable that may name another than the home folder.
};

constexpr std::array shells{shell{"bash", bash_script, ".bashrc", "HOME"},
                            shell{"zsh", zsh_script, ".zshrc", "ZDOTDIR"}};

struct choices {
  std::string start;  // The current word, or in `-flag=value` the value.
  std::vector<candidate> names;
  bool files = false;
};

choices values_for(std::string_view placeholder, std::string start, const arguments& args,
                   terminal& user) {
  if (spec::is_one_of(placeholder, "path file payload-file name-or-path")) return {.files = true};
  choices found{.start = std::move(start)};
  context call(args, user);
  found.names = names_for(call, placeholder, found.start);
  if (placeholder == "shell") {
    for (const auto& each : shells) found.names.push_back({std::string(each.name)});
  }
  return found;
}

// Empty unless `word` is a flag that takes a value.
std::string_view placeholder_of(std::span<const flag> flags, std::string_view word) {
  if (!word.starts_with('-')) return {};
  const auto found =
      std::ranges::find(flags, word.substr(word.starts_with("--") ? 2 : 1), &flag::name);
  return found == flags.end() ? "" : found->value;
}

std::string_view placeholder_at(const command& chosen, std::size_t position) {
  const auto all = spec::words(chosen.operands);
  if (all.empty() || (position >= all.size() && !all.back().ends_with("..."))) return {};
  const auto word = all[std::min(position, all.size() - 1)];
  return word.substr(1, word.find_first_of(">]") - 1);
}

choices flags_among(std::span<const flag> flags, const std::string& current) {
  const std::string_view dashes = current.starts_with("--") ? "--" : "-";
  choices found{current, {{fmt::format("{}help", dashes), "Show how to use this command."}}};
  for (const auto& each : flags) {
    if (each.refused) continue;
    found.names.push_back({fmt::format("{}{}", dashes, each.name), std::string(each.help)});
  }
  return found;
}

choices within(const command& chosen, std::vector<std::string> words, const std::string& current,
               terminal& user) {
  const auto flags = flags_of(chosen);
  if (const auto awaited = words.empty() ? "" : placeholder_of(flags, words.back());
      !awaited.empty()) {
    words.pop_back();
    const arguments before(flags, words);
    return before.operands().empty() ? values_for(awaited, current, before, user) : choices();
  }
  const arguments args(flags, words);
  if (!current.starts_with('-')) {
    return values_for(placeholder_at(chosen, args.operands().size()), current, args, user);
  }
  if (!args.operands().empty()) return {};
  const auto equals = current.find('=');
  if (equals == std::string::npos) return flags_among(flags, current);
  return values_for(placeholder_of(flags, std::string_view(current).substr(0, equals)),
                    current.substr(equals + 1), args, user);
}

choices choices_after(const commands& all, const typed_line& typed, terminal& user) {
  if (typed.words.empty()) return {};
  auto word = typed.words.begin() + 1;
  if (word != typed.words.end() && *word == "help") ++word;
  std::string prefix;
  for (; word != typed.words.end(); ++word) {
    const auto found = std::ranges::find(all, prefix + *word, &command::name);
    if (found != all.end()) {
      return within(*found, {word + 1, typed.words.end()}, typed.current, user);
    }
    prefix += *word + ' ';
  }
  choices found{typed.current};
  for (const auto& member : members_of(all, spec::trim(prefix))) {
    found.names.push_back({member, std::string(summary_of(all, prefix + member))});
  }
  return found;
}

// Readline replaces only `word`, which begins after an open quote or such a mark as = or :.
std::string for_readline(const typed_line& typed, std::string word, std::string_view rest) {
  if (typed.ends_in_escape && !word.empty()) word.pop_back();
  word += typed.quoted(rest);
  // It closes the quote unless the word ends in one already.
  if (typed.open_quote != '\0' && word.ends_with(typed.open_quote)) word += typed.open_quote;
  return word;
}

void answer(context& call, const commands& all, const shell& asker) {
  const typed_line typed(call.args.text("line"));
  const auto found = choices_after(all, typed, call.out);
  std::string text = found.files ? "files\n" : "words\n";
  for (const auto& [name, about] : found.names) {
    // What could command the terminal is not offered.
    if (!name.starts_with(found.start) || printable(name) != name) continue;
    text += asker.name == "bash"
                ? for_readline(typed, call.args.text("word"), name.substr(found.start.size()))
                : fmt::format("{}\t{}", name, printable(about));
    text += '\n';
  }
  call.out.data(text);
}

// Returns whether the shell has a start-up file.
bool edit_startup_file(terminal& user, const shell& each, bool install) {
  const char* folder = std::getenv(each.its_folder);
  if (folder == nullptr) folder = std::getenv("HOME");
  if (folder == nullptr) return false;
  const std::string path = std::filesystem::path(folder) / each.startup_file;
  if (!std::filesystem::is_regular_file(path)) return false;
  const auto line = fmt::format(
      "if command -v troupe >/dev/null; then source <(troupe completion {}); fi", each.name);
  auto text = user.read(path);
  // Only a whole line counts, and not one that has been made a comment.
  const auto place = fmt::format("\n{}\n", text).find(fmt::format("\n{}\n", line));
  if (install == (place != std::string::npos)) return true;
  if (install) {
    text += fmt::format("{}{}\n", text.empty() || text.ends_with('\n') ? "" : "\n", line);
  } else {
    text.erase(place, line.size() + 1);
  }
  replace_file(path, text);
  user.line("Changed {}. It counts from the next shell on.", path);
  return true;
}

int complete(context& call, const daemons& start) {
  const auto named = call.args.operand(0);
  const auto* chosen = std::ranges::find(shells, named, &shell::name);
  const bool install = call.args.on("install");
  const bool edits = install || call.args.on("uninstall");
  if (chosen == shells.end() && !(edits && named.empty())) throw misuse("Name bash or zsh");
  if (install && call.args.on("uninstall")) throw misuse("Give -install or -uninstall, not both");
  if (edits) {
    bool any = false;
    for (const auto& each : shells) {
      if (named.empty() || named == each.name) any |= edit_startup_file(call.out, each, install);
    }
    if (any || !install) return 0;
    throw failure("There is no ~/.bashrc or ~/.zshrc to add a line to: make your shell's first");
  }
  if (call.args.given("line")) {
    answer(call, all_commands(start), *chosen);
  } else {
    call.out.data(chosen->script);
  }
  return 0;
}

}  // namespace

commands shell_commands(const daemons& start) {
  return {
      {.name = "completion",
       .operands = "[shell]",
       .summary = "Have bash or zsh complete commands, flags and names",
       .details = "Prints the script for bash or zsh, to be read with: source <(troupe completion "
                  "bash). Names come from the agent that the line or the environment points to.",
       .flags = {{"install", "", "Add that line to ~/.bashrc and ~/.zshrc, if they exist."},
                 {"uninstall", "", "Take it out again."},
                 {"line", "text", "For the scripts: list what may come at the end of this line."},
                 {"word", "text",
                  "For bash's script: the end of the line that is to be replaced."}},
       .run = [&start](context& call) { return complete(call, start); },
       .general_flags = false},
      {.name = "manual",
       .summary = "Print the manual page",
       .details = "To read it where it is not installed: troupe manual | man -l -",
       .run =
           [&start](context& call) {
             call.out.data(manual_of(all_commands(start)));
             return 0;
           },
       .general_flags = false},
  };
}

}  // namespace troupe::cli
