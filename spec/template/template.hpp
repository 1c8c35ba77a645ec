// Go's text/template language.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/template/interfaces.hpp"
#include "spec/template/value.hpp"
#include "state/base/result.hpp"

namespace troupe::templating {

// Which functions a template has, beside Go's own.
enum class dialect : std::uint8_t {
  address,  // An agent config's: go-sockaddr's.
  command,  // The CLI's: those of a task that need no task.
  task,     // consul-template's, with Sprig's.
};

struct syntax_options {
  std::string name = "template";  // An error starts with it, then the line and the column.
  dialect functions = dialect::task;
  std::string left;  // Empty for "{{".
  std::string right;
};

// Never changes, so threads may share one.
struct program;
result<std::shared_ptr<const program>> parse(std::string_view source,
                                             const syntax_options& options);

// Something outside that a template reads, and that may change.
struct dependency {
  enum class origin : std::uint8_t { nomad, consul, vault, file };
  origin from = origin::nomad;
  std::string name;  // As Nomad's events have it, such as "kv.block(a/b)". It holds no secret.
  std::string path;  // After "/v1/", and not escaped.
  std::map<std::string, std::string> query;
  std::optional<std::string> written;  // The JSON to send, for a write to Vault.
  // From the reply's JSON, which is none if there is no such thing, to what the template sees.
  value (*shape)(const value& reply) = nullptr;
};

// All that functions can learn of the world. By default it is empty.
class surroundings {
 public:
  virtual ~surroundings() = default;

  virtual std::optional<std::string> variable(const std::string& /*name*/) { return {}; }
  virtual std::vector<interface_address> interfaces() { return {}; }
  // Unset until it is known. The template goes on, so as to find what else it needs.
  virtual std::optional<value> read(const dependency& /*needed*/) { return {}; }
  // It is known not to exist, and the template cannot do without it.
  virtual void lack(const dependency& /*needed*/) {}
  // Whether `service` reads the servers' registry, and not Consul. Unset until that is known.
  virtual std::optional<bool> has_builtin_services() { return false; }

  std::string nomad_namespace = "default";
  std::string nomad_region = "global";
  std::vector<std::string> denied;  // Names of functions, which may end in "*".
};

// What `.Key` gives if a map lacks it.
enum class missing_key : std::uint8_t { no_value, zero, error };

result<std::string> render(const program& parsed, const value& dot, surroundings& around,
                           missing_key missing = missing_key::no_value);

// Parses and renders a template of an agent's config.
result<std::string> render_address(std::string_view name, std::string_view source,
                                   std::vector<interface_address> interfaces);

}  // namespace troupe::templating
