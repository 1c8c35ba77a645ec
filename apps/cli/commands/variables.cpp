#include <absl/strings/str_replace.h>

#include "actors/keyring/secrets.pb.h"
#include "apps/cli/agent_error.hpp"
#include "apps/cli/commands/commands.hpp"
#include "apps/cli/commands/variables.hpp"
#include "apps/cli/files.hpp"
#include "apps/cli/templates.hpp"
#include "spec/hcl/read.hpp"
#include "spec/text/words.hpp"
#include "state/base/utf8.hpp"

namespace troupe::cli {
namespace {

constexpr std::string_view example_hcl =
    R"(# Store this with `troupe var put @spec.nv.hcl`. Arguments outrank what is written here.
path = "path/to/variable"

# The items are encrypted together. Keys with no dots are the easiest to use in templates.
items {
  key1 = "value 1"
  key2 = "value 2"
}
)";
constexpr std::string_view example_json = R"({
  "Path": "path/to/variable",
  "Items": {
    "key1": "value 1",
    "key2": "value 2"
  }
}
)";

// What -out chooses. Without it, a pipe gets JSON.
std::string output_of(context& call, std::string_view choices, std::string_view on_screen) {
  auto chosen = call.args.text("out", call.out.is_screen() ? on_screen : "json");
  if (!spec::is_one_of(chosen, choices)) {
    throw misuse("-out must be one of: {}", joined(spec::words(choices), ", "));
  }
  if ((chosen == "go-template") != call.args.given("template")) {
    throw misuse("-out=go-template and -template go together");
  }
  return chosen;
}

void print_data(context& call, const std::string& format, const std::string& text) {
  if (format == "json") return call.print_json(text);
  call.out.data(through_template(call.args.text("template"), text));
}

std::string hcl_string(const std::string& text) {
  std::string quoted;
  json::append_string(quoted, absl::StrReplaceAll(text, {{"${", "$${"}, {"%{", "%%{"}}));
  return quoted;
}

std::string as_hcl(const pb::VariableView& variable) {
  auto text = fmt::format(
      "namespace    = {}\npath         = {}\ncreate_index = {}\n"
      "modify_index = {} # `var put` writes only if this is still the server's.\n"
      "create_time  = {}\nmodify_time  = {}\n\nitems = {{\n",
      hcl_string(variable.namespace_()), hcl_string(variable.path()), variable.create_index(),
      variable.modify_index(), variable.create_time(), variable.modify_time());
  for (const auto& [key, value] : sorted(variable.items())) {
    const bool is_bare = spec::is_pool_name(key) && spec::is_letter(key[0]) && key != "for";
    text += fmt::format("  {} = {}\n", is_bare ? key : hcl_string(key), hcl_string(value));
  }
  return text + "}\n";
}

void print(context& call, const std::string& format, const http_reply& reply) {
  const auto variable = decode<pb::VariableView>(reply);
  if (format == "hcl") return call.out.data(as_hcl(variable));
  if (format == "json" || format == "go-template") return print_data(call, format, reply.body);
  if (format != "table") return;
  rows lines{{"Namespace", variable.namespace_()},
             {"Path", variable.path()},
             {"Create Time", date(variable.create_time())}};
  if (variable.modify_time() != variable.create_time()) {
    lines.push_back({"Modify Time", date(variable.modify_time())});
  }
  lines.push_back({"Check Index", variable.modify_index()});
  if (variable.has_lock()) lines.push_back({"Lock TTL", variable.lock().ttl()});
  call.out.write(fields(lines));
  call.out.section("Items", fields_of(variable.items()));
}

http_reply unless_in_conflict(http_reply reply, const std::string& check_index) {
  if (reply.status != conflict_status) return reply;
  const auto current = decode<pb::VariableView>(reply);
  const auto index = std::to_string(current.modify_index());
  if (current.has_lock()) throw failure("The variable is locked, so only its holder may change it");
  if (check_index == "0") {
    throw failure(
        "Check-and-Set conflict: the variable exists already. To replace all of its items, give "
        "-check-index={} or -force before the path",
        index);
  }
  throw failure(
      "Check-and-Set conflict: the check index is {}, but the variable {}. To go on anyway, give "
      "-check-index={} before the path",
      check_index,
      current.modify_index() == 0
          ? "does not exist"
          : fmt::format("is at {}, since {}", index, date(current.modify_time())),
      index);
}

int get(context& call) {
  const auto format = output_of(call, "go-template hcl json none table", "table");
  const auto reply = call.agent().allowing(not_found, {"GET", variable_path(call.args.operand(0))});
  if (reply.status == not_found) throw failure("Variable not found");
  if (!call.args.given("item")) {
    print(call, format, reply);
    return 0;
  }
  const auto variable = decode<pb::VariableView>(reply);
  const auto found = variable.items().find(call.args.text("item"));
  if (found == variable.items().end()) {
    throw failure("Variable does not contain {:?} item", call.args.text("item"));
  }
  call.out.data(found->second);
  return 0;
}

bool names_specification(const std::string& word) { return word == "-" || word.starts_with('@'); }

pb::VariableView read_specification(context& call, const std::string& word) {
  const auto path = word == "-" ? word : word.substr(1);
  const auto format = call.args.text("in", path.ends_with(".hcl") ? "hcl" : "json");
  if (format != "hcl" && format != "json") throw misuse("-in must be hcl or json");
  const auto text = call.out.read(path);
  pb::VariableView variable;
  must(format == "hcl" ? spec::read_hcl(path, text, variable)
                       : json::decode(text, variable, json::unknown_keys::refuse));
  return variable;
}

// The words are: a path, a specification, or both; and then items.
pb::VariableView variable_from(context& call) {
  std::span words = call.args.operands();
  const auto take = [&] { return std::exchange(words, words.subspan(1)).front(); };
  const auto path = names_specification(words.front()) ? std::string() : take();
  pb::VariableView variable;
  bool has_read_input = false;
  if (!words.empty() && names_specification(words.front())) {
    has_read_input = words.front() == "-";
    variable = read_specification(call, take());
  }
  // Its index says nothing of another variable.
  if (!path.empty() && !variable.path().empty() && variable.path() != path) {
    variable.clear_modify_index();
  }
  if (!path.empty()) variable.set_path(path);
  if (variable.path().empty()) throw misuse("Give a path, as an argument or in the specification");

  for (const auto& word : words) {
    // The usual error would print the word, which may be a secret.
    if (word.find('=') == std::string::npos) throw misuse("Write each item as key=value");
    auto [key, value] = key_and_value(word, "An item");
    if (value == "-" && std::exchange(has_read_input, true)) {
      throw misuse("Standard input can be read only once");
    }
    if (names_specification(value)) {
      value = call.out.read(value == "-" ? value : value.substr(1));
    } else if (value.starts_with("\\@")) {
      value.erase(0, 1);
    }
    if (!is_utf8(key) || !is_utf8(value)) {
      throw failure("The item {:?} is not UTF-8 text: encode it first, as with base64", key);
    }
    variable.mutable_items()->erase(key);
    if (!value.empty()) (*variable.mutable_items())[key] = std::move(value);
  }
  return variable;
}

int put(context& call) {
  const auto& args = call.args;
  const auto format = output_of(call, "go-template hcl json none table", "none");
  auto variable = variable_from(call);
  if (!variable.namespace_().empty() && call.agent().chosen().space.empty()) {
    call.agent().use_namespace(variable.namespace_());
  }
  const auto check_index = args.on("force")
                               ? std::string()
                               : args.text("check-index", std::to_string(variable.modify_index()));
  if (args.on("verbose")) call.out.complain(fmt::format("Writing to path {:?}", variable.path()));
  const auto reply = unless_in_conflict(
      call.agent().allowing(
          conflict_status,
          {"PUT", variable_path(variable.path()), {{"cas", check_index}}, json::encode(variable)}),
      check_index);
  print(call, format, reply);
  if (format == "none") {
    const auto stored = decode<pb::VariableView>(reply);
    call.out.line("{} variable {:?} with modify index {}",
                  stored.create_index() == stored.modify_index() ? "Created" : "Updated",
                  stored.path(), stored.modify_index());
  }
  return 0;
}

int list(context& call) {
  const auto& args = call.args;
  const auto format = output_of(call, "go-template json table terse", "table");
  const auto reply = call.agent().fetch("/vars", {{"prefix", args.operand(0)},
                                                  {"filter", args.text("filter")},
                                                  {"per_page", args.text("per-page")},
                                                  {"next_token", args.text("page-token")}});
  if (format == "json" && args.given("per-page")) {
    call.print_json(fmt::format(R"({{"Data":{},"QueryMeta":{{"LastIndex":{},"NextToken":{:?}}}}})",
                                reply.body, reply.index, reply.next_token));
    return 0;
  }
  if (format == "json" || format == "go-template") {
    print_data(call, format, reply.body);
  } else {
    rows lines;
    const bool has_spaces = call.agent().chosen().space == "*";
    for (const auto& each : decode_list<pb::VariableView>(reply)) {
      if (format == "terse") {
        lines.push_back(has_spaces ? row{each.namespace_(), each.path()} : row{each.path()});
        continue;
      }
      if (lines.empty()) lines.push_back({"Namespace", "Path", "Last Updated"});
      lines.push_back({each.namespace_(), each.path(), date(each.modify_time())});
    }
    if (!lines.empty()) call.out.write(table(lines));
    if (lines.empty() && format == "table") call.out.line("No matching variables found");
  }
  if (!reply.next_token.empty()) call.out.complain("Next page token: " + reply.next_token);
  return 0;
}

int purge(context& call) {
  const auto path = call.args.operand(0);
  const auto check_index = call.args.text("check-index");
  unless_in_conflict(call.agent().allowing(conflict_status,
                                           {"DELETE", variable_path(path), {{"cas", check_index}}}),
                     check_index);
  call.out.line("Successfully purged variable {:?}!", path);
  return 0;
}

int init(context& call) {
  const auto format = call.args.text("out", "hcl");
  if (format != "hcl" && format != "json") throw misuse("-out must be hcl or json");
  const auto path = call.args.operands().empty() ? "spec.nv." + format : call.args.operand(0);
  write_new_file(path, format == "hcl" ? example_hcl : example_json);
  if (!call.args.on("quiet")) call.out.line("Example variable specification written to {}", path);
  return 0;
}

}  // namespace

std::string variable_path(std::string_view path) {
  const auto first = path.find_first_not_of("/ ");
  if (first == std::string_view::npos) throw misuse("The variable's path is empty");
  const auto trimmed = path.substr(first, path.find_last_not_of("/ ") + 1 - first);
  return "/var/" + absl::StrReplaceAll(escape(trimmed), {{"%2F", "/"}});
}

commands variable_commands() {
  constexpr flag out{"out", "format", "go-template, hcl, json, none or table. A pipe gets json."};
  constexpr flag go_template{"template", "template", "The Go template for -out=go-template."};
  constexpr flag check_index{"check-index", "n",
                             "Go on only if the variable's modify index is this; 0 for none."};
  return {
      {"var get",
       "<variable>",
       "Show a variable",
       "",
       {{"item", "key", "Print only this item's value, with no newline."}, out, go_template},
       get},
      {"var put",
       "<variable> [@file] [key=value...]",
       "Create or change a variable",
       "The items replace all that it had. They come from a specification, which is @file or - for "
       "standard input and may give the path, and from key=value, where the value may be @file or "
       "-. A variable that exists is changed only with -force, -check-index, or its modify index "
       "in the specification.",
       {check_index,
        {"force", "", "Write whatever the variable's index is."},
        {"in", "format", "hcl or json. By default json, unless the file ends in .hcl."},
        out,
        go_template,
        {"verbose", "", "Say what is done, on standard error."}},
       put},
      {"var list",
       "[variable-prefix]",
       "List variables, without their items",
       "",
       {filter_flag,
        per_page_flag,
        page_token_flag,
        {"out", "format", "go-template, json, table or terse. A pipe gets json."},
        go_template},
       list},
      {"var purge", "<variable>", "Delete a variable for good", "", {check_index}, purge},
      {.name = "var init",
       .operands = "[file]",
       .summary = "Write an example variable specification",
       .flags = {{"out", "format", "hcl or json."}, {"quiet", "", "Print nothing."}},
       .run = init,
       .general_flags = false},
      variable_lock_command(),
  };
}

}  // namespace troupe::cli
