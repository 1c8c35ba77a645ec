#include "spec/config/load.hpp"

#include <algorithm>

#include "spec/config/stages.hpp"
#include "spec/hcl/decoder.hpp"
#include "spec/hcl/outline.hpp"
#include "spec/text/file.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

namespace fs = std::filesystem;

// Editors' backups and hidden files are not configs.
std::vector<fs::path> files_at(const fs::path& path) {
  std::error_code failure;
  if (!fs::is_directory(path, failure)) return {path};
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, failure)) {
    const std::string name = entry.path().filename();
    if ((name.ends_with(".hcl") || name.ends_with(".json")) && !name.starts_with('.') &&
        !fs::is_directory(entry.path())) {
      files.push_back(entry.path());
    }
  }
  if (failure) hcl::reject({}, "cannot list {:?}: {}", path.string(), failure.message());
  std::ranges::sort(files);
  return files;
}

bool asks_something(const hcl::value& given) {
  if (given.is_object()) return true;
  if (given.is_sequence()) return !given.items().empty();
  const std::string text = given.to_text();
  return !text.empty() && text != "0" && text != "false";
}

// Configs that tools write spell out every default.
bool is_nomads_default(std::string_view name, const hcl::value& given) {
  if (name == "job_max_priority") return given.to_number() == 100;
  if (name == "job_default_priority") return given.to_number() == 50;
  if (name != "enabled_schedulers") return false;
  return std::ranges::all_of(words("service batch system sysbatch"), [&](std::string_view type) {
    return std::ranges::count(given.items(), hcl::value(type)) > 0;
  });
}

// The keys that agent.proto lists beside its fields.
hcl::extra_keys listed_keys(std::vector<std::string>& unused) {
  const auto names = [](const Descriptor& /*type*/, const FieldDescriptor* holder) {
    std::vector<std::string_view> all = words(holder->options().GetExtension(pb::unused_keys));
    const auto refused = words(holder->options().GetExtension(pb::refused_keys));
    all.insert(all.end(), refused.begin(), refused.end());
    return all;
  };
  const auto accept = [&unused](const hcl::extra_keys::setting& given) {
    const bool at_top = given.holder->containing_type() == pb::AgentFile::descriptor();
    std::string name =
        at_top ? std::string(given.name) : fmt::format("{}.{}", given.holder->name(), given.name);
    if (is_one_of(given.name, given.holder->options().GetExtension(pb::refused_keys))) {
      if (asks_something(given.content) && !is_nomads_default(given.name, given.content)) {
        hcl::reject({}, "{} is not supported", name);
      }
    } else if (std::ranges::find(unused, name) == unused.end()) {
      unused.push_back(std::move(name));
    }
  };
  return {names, accept};
}

class config_reader {
 public:
  explicit config_reader(const agent_sources& sources) : sources_(&sources) {}

  result<agent_settings> load() {
    const result<> read = problems_.run([this] {
      for (const fs::path& path : sources_->paths) {
        for (const fs::path& file : files_at(path)) problems_.attempt({}, [&] { add_file(file); });
      }
    });
    if (!read) return fail(read);
    merge(sources_->flags, written_);
    if (sources_->dev) {
      written_.mutable_server()->set_enabled(true);
      written_.mutable_client()->set_enabled(true);
    }
    if (written_.gateway_only()) {
      written_.mutable_server()->set_enabled(false);
      written_.mutable_client()->set_enabled(false);
    }

    resolve_address_templates(written_, *sources_, found_);
    check_exposure(written_, found_);
    agent_settings settings{.config = with_defaults(written_, *sources_, found_)};
    check_config(settings.config, found_);
    for (const std::string& name : unused_) found_.warn("{} has no effect in Troupe", name);
    result<std::vector<std::string>> notices = found_.outcome();
    if (!notices) {
      return fail(fault::invalid, "{}",
                  hcl::locate(outline_, notices.error().message, {.merges_blocks = true}));
    }
    settings.notices = std::move(*notices);
    return settings;
  }

 private:
  void add_file(const fs::path& path) {
    const result<std::string> text = read_file(path);
    if (!text) hcl::reject({}, "{}", text.error().message);
    const hcl::source& file = problems_.add_file(path.string(), *text);
    hcl::evaluator values(problems_);
    pb::AgentConfig config;
    const hcl::body content = hcl::parse_body(file, hcl::dialect::hcl1, problems_);
    hcl::add_parts(content, values, outline_);
    hcl::decode_body(
        content, config, pb::AgentFile::descriptor()->field(0), values,
        {.style = hcl::dialect::hcl1, .empty_is_unset = true, .extras = listed_keys(unused_)});
    merge(config, written_);
  }

  const agent_sources* sources_;
  hcl::diagnostics problems_;
  hcl::outline outline_;  // Of all the files.
  findings found_;
  std::vector<std::string> unused_;
  pb::AgentConfig written_;
};

}  // namespace

result<agent_settings> load_agent_config(const agent_sources& sources) {
  return config_reader(sources).load();
}

}  // namespace troupe::spec
