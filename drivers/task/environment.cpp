#include "drivers/task/environment.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <algorithm>
#include <cctype>
#include <optional>

#include "spec/config/endpoint.hpp"
#include "state/records.hpp"

namespace troupe::drivers {
namespace {

std::string variable_name(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.'; }, '_');
  if (!name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) != 0) name[0] = '_';
  return name;
}

template <class Map>
std::optional<std::string> value_in(const Map& map, std::string_view key) {
  const auto found = map.find(std::string(key));
  if (found == map.end()) return std::nullopt;
  return found->second;
}

// Turns `attr["a.b"]` into `attr.a.b`.
std::string dotted(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of(' '), name.size()));
  name = name.substr(0, name.find_last_not_of(' ') + 1);
  const auto bracket = name.find("[\"");
  if (bracket == std::string_view::npos || !name.substr(bracket + 2).ends_with("\"]")) {
    return std::string(name);
  }
  return fmt::format("{}.{}", name.substr(0, bracket),
                     name.substr(bracket + 2, name.size() - bracket - 4));
}

std::optional<std::string> look_up(std::string_view name, const task_context& context,
                                   const variables& environment) {
  const auto& node = *context.node;
  if (name == "node.unique.id") return node.id();
  if (name == "node.unique.name") return node.name();
  if (name == "node.datacenter") return node.datacenter();
  if (name == "node.region") return context.region;
  if (name == "node.class") return node.node_class();
  if (name == "node.pool") return node.node_pool();
  if (name.starts_with("attr.")) return value_in(node.attributes(), name.substr(5));
  if (name.starts_with("meta.")) return value_in(node.meta(), name.substr(5));
  if (name.starts_with("env.")) name.remove_prefix(4);
  // Port labels and meta keys keep their dashes here. Elsewhere `${A-b}` is a shell's default.
  if (name.starts_with("NOMAD_") && name.find_first_of(":#%/ ") == std::string_view::npos) {
    return value_in(environment, variable_name(std::string(name)));
  }
  return value_in(environment, name);
}

void interpolate(google::protobuf::Value& value, const task_context& context,
                 const variables& environment) {
  if (value.has_string_value()) {
    value.set_string_value(drivers::interpolate(value.string_value(), context, environment));
  } else if (value.has_struct_value()) {
    drivers::interpolate(*value.mutable_struct_value(), context, environment);
  } else if (value.has_list_value()) {
    for (auto& item : *value.mutable_list_value()->mutable_values()) {
      interpolate(item, context, environment);
    }
  }
}

class environment_builder {
 public:
  environment_builder(const task_context& context, variables inherited)
      : context_(context), built_(std::move(inherited)) {}

  variables build() && {
    add_identity();
    add_limits();
    add_ports();
    add_meta();
    // First so that `env` can refer to them, and last so that they win.
    add_provided();
    add_own();
    add_provided();
    return std::move(built_);
  }

 private:
  template <class Value>
  void set(const std::string& name, const Value& value) {
    built_[variable_name("NOMAD_" + name)] = fmt::to_string(value);
  }

  void add_identity() {
    const auto& placement = *context_.placement;
    const bool on_host = context_.isolated == isolation::none;
    const auto top = on_host ? context_.allocation_folder : "/";
    const auto task_folder = on_host ? top / context_.task->name() : top;
    set("ALLOC_DIR", (top / "alloc").native());
    set("TASK_DIR", (task_folder / "local").native());
    set("SECRETS_DIR", (task_folder / "secrets").native());
    set("ALLOC_ID", placement.id());
    set("SHORT_ALLOC_ID", state::short_id(placement.id()));
    set("ALLOC_NAME", state::name_of(placement));
    set("ALLOC_INDEX", placement.index());
    set("TASK_NAME", context_.task->name());
    set("GROUP_NAME", placement.task_group());
    set("JOB_ID", placement.job_id());
    set("JOB_NAME", context_.job->name());
    if (!context_.job->parent_id().empty()) set("JOB_PARENT_ID", context_.job->parent_id());
    set("NAMESPACE", placement.namespace_());
    set("DC", context_.node->datacenter());
    set("REGION", context_.region);
  }

  void add_limits() {
    for (const auto& granted : context_.placement->resources().tasks()) {
      if (granted.name() != context_.task->name()) continue;
      set("CPU_LIMIT", granted.cpu());
      set("MEMORY_LIMIT", granted.memory_mb());
      if (granted.memory_max_mb() > 0) set("MEMORY_MAX_LIMIT", granted.memory_max_mb());
      if (!granted.cores().empty())
        set("CPU_CORES", fmt::format("{}", fmt::join(granted.cores(), ",")));
    }
  }

  void add_ports() {
    for (const auto& port : context_.placement->resources().ports()) {
      const bool own = port.task().empty() || port.task() == context_.task->name();
      const auto label = own ? port.label() : fmt::format("{}_{}", port.task(), port.label());
      const auto& ip = port.host_ip();
      const auto address = spec::endpoint{ip, port.value()}.text();
      const auto inside = port.task().empty() && port.to() > 0 ? port.to() : port.value();
      set("IP_" + label, ip);
      set("ADDR_" + label, address);
      set("PORT_" + label, inside);
      if (own) set("HOST_PORT_" + label, port.value());
      if (!port.task().empty()) continue;
      set("HOST_IP_" + label, ip);
      set("HOST_ADDR_" + label, address);
      set("ALLOC_PORT_" + label, inside);
      if (!context_.network || context_.network->status.address().empty()) continue;
      const auto& status = context_.network->status;
      set("ALLOC_INTERFACE_" + label, status.interface_name());
      set("ALLOC_IP_" + label, status.address());
      set("ALLOC_ADDR_" + label, spec::endpoint{status.address(), inside}.text());
    }
  }

  void add_meta() {
    variables merged;
    for (const auto& optional : context_.job->parameterized().meta_optional())
      merged[optional] = "";
    for (const auto* meta :
         {&context_.job->meta(), &context_.group->meta(), &context_.task->meta()}) {
      for (const auto& [key, value] : *meta) merged[key] = value;
    }
    for (auto& [key, value] : merged) value = drivers::interpolate(value, context_, built_);
    // A key that is written in capitals wins over one that only becomes so.
    for (const auto& [key, value] : merged) set("META_" + absl::AsciiStrToUpper(key), value);
    for (const auto& [key, value] : merged) set("META_" + key, value);
  }

  void add_provided() {
    for (const auto& [name, value] : context_.provided) built_[name] = value;
  }

  void add_own() {
    variables own(context_.task->env().begin(), context_.task->env().end());
    for (auto& [key, value] : own) value = drivers::interpolate(value, context_, built_);
    for (auto& [key, value] : own) {
      built_[variable_name(drivers::interpolate(key, context_, built_))] = std::move(value);
    }
  }

  const task_context& context_;
  variables built_;
};

}  // namespace

variables task_environment(const task_context& context, variables inherited) {
  return environment_builder(context, std::move(inherited)).build();
}

std::string interpolate(std::string_view text, const task_context& context,
                        const variables& environment) {
  std::string replaced;
  for (auto open = text.find("${"); open != std::string_view::npos; open = text.find("${")) {
    const auto close = text.find_first_of("}$", open + 2);
    const auto value =
        close != std::string_view::npos && text[close] == '}'
            ? look_up(dotted(text.substr(open + 2, close - open - 2)), context, environment)
            : std::nullopt;
    replaced.append(text.substr(0, open)).append(value.value_or("${"));
    text.remove_prefix(value ? close + 1 : open + 2);
  }
  return replaced.append(text);
}

void interpolate(google::protobuf::Struct& config, const task_context& context,
                 const variables& environment) {
  for (auto& field : *config.mutable_fields()) interpolate(field.second, context, environment);
}

}  // namespace troupe::drivers
