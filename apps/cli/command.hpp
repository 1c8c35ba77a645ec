// What a command is, and what it is handed when it runs.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "apps/cli/api.hpp"
#include "apps/cli/flags.hpp"
#include "apps/cli/format.hpp"
#include "apps/cli/terminal.hpp"

namespace troupe::cli {

class context {
 public:
  context(const arguments& given, terminal& user) : args(given), out(user) {}

  // The agent that the general flags name.
  api& agent();

  // An ID's first eight characters, or all of it under -verbose.
  std::string id(const std::string& whole) const;
  // How long ago, or the date under -verbose.
  std::string moment(std::int64_t nanos) const;
  // Laid out, or through the template that -t gives.
  void print_json(std::string_view text) const;
  // Prints each piece of a reply as it comes.
  byte_sink to_output() const;

  // Prints a list as JSON under -json, and otherwise through `as_text`, then how to get the next
  // page. It passes on -filter, -per-page and -page-token.
  template <class Message, class Render>
  int print_list(const std::string& path, query parameters, Render as_text) {
    return print_page(path, std::move(parameters), [&](const http_reply& reply) {
      return std::string(as_text(decode_list<Message>(reply)));
    });
  }

  const arguments& args;
  terminal& out;

 private:
  int print_page(const std::string& path, query parameters,
                 const std::function<std::string(const http_reply&)>& as_text);

  std::optional<api> agent_;
};

struct command {
  std::string_view name;  // Such as "job run".
  // As help shows them, and checked by count: <required>, [optional], and ... for any more.
  // A word such as `job` or `path`, here or for a flag's value, is completed: see shell/names.cpp.
  std::string_view operands;
  std::string_view summary;
  std::string_view details;
  std::vector<flag> flags;
  std::function<int(context&)> run;  // Returns the exit code.
  bool general_flags = true;
  int failure_code = 1;
};

using commands = std::vector<command>;

// Those that say which agent to talk to, and how to print.
std::span<const flag> general_flags();

// Flags that many commands share.
inline constexpr flag verbose_flag{"verbose", "", "Show whole IDs and more detail."};
inline constexpr flag json_flag{"json", "", "Print JSON."};
// It turns -json on, and `print_json` does the rest.
inline constexpr flag template_flag{"t", "template", "Print through this Go template."};
inline constexpr flag detach_flag{"detach", "",
                                  "Print the evaluation's ID instead of following it."};
inline constexpr flag filter_flag{"filter", "expression", "List only what the expression matches."};
inline constexpr flag per_page_flag{"per-page", "n", "List at most this many."};
inline constexpr flag page_token_flag{"page-token", "token", "Go on from an earlier page."};
inline constexpr flag eval_priority_flag{"eval-priority", "n",
                                         "Give the evaluation this priority instead of the job's."};
inline constexpr flag no_shutdown_delay_flag{
    "no-shutdown-delay", "", "Signal the tasks without waiting for shutdown_delay."};
inline constexpr flag consul_token_flag =
    refuse("consul-token", "token", "Troupe uses the token in each agent's consul block.");
inline constexpr flag vault_token_flag{
    "vault-token", "token", "A Vault token with the job's policies, for servers that ask for one.",
    "VAULT_TOKEN"};

}  // namespace troupe::cli
