// The input is a task's template. After a form feed may come the JSON that answers whatever it
// reads from the servers, Consul or Vault.
#include "spec/template/template.hpp"

#include "spec/template/formats.hpp"
#include "spec/template/limits.hpp"
#include "spec/text/words.hpp"
#include "tests/fuzz/target.hpp"

namespace troupe::fuzz {
namespace {

using origin = templating::dependency::origin;
using templating::json_as;
using templating::value;

class answering : public templating::surroundings {
 public:
  explicit answering(std::optional<std::string_view> reply) : reply_(reply) {
    // Each call takes a tenth of a second on purpose.
    denied = {"sprig_bcrypt", "sprig_htpasswd"};
  }

  std::optional<std::string> variable(const std::string& name) override { return name; }

  std::optional<value> read(const templating::dependency& needed) override {
    if (!reply_) return std::nullopt;
    if (needed.from == origin::file) return value(std::string(*reply_));
    const auto meant = needed.from == origin::vault ? json_as::digits : json_as::structs;
    return needed.shape(reply_->empty() ? value() : templating::from_json(*reply_, meant));
  }

 private:
  std::optional<std::string_view> reply_;
};

}  // namespace

void try_input(std::string_view input) {
  const auto parts = spec::split(input, "\f");
  const auto parsed = templating::parse(parts[0], {});
  if (!parsed) {
    expect(parsed.error().message.starts_with("template:"), "an error names its place");
    return;
  }
  answering around(parts.size() > 1 ? std::optional(parts[1]) : std::nullopt);
  const auto text = templating::render(**parsed, {}, around);
  if (parts[0].find("{{") == std::string_view::npos) {
    expect(text && *text == parts[0], "text with no action comes out as it is");
  }
  expect(!text || text->size() <= templating::max_text_bytes, "the output keeps to its limit");
}

}  // namespace troupe::fuzz
