// Keeps one of a task's secrets: it renews the lease for as long as Vault allows, and gets another
// before that ends.
#include <algorithm>

#include "actors/client/templates/sources.hpp"
#include "spec/template/formats.hpp"
#include "spec/template/functions/function.hpp"

namespace troupe::client::templates {
namespace {

using namespace std::chrono_literals;
using templating::value;

constexpr duration life_without_lease = 5min;

// None unless it is JSON.
value parsed(const std::string& body) {
  try {
    return templating::from_json(body, templating::json_as::digits);
  } catch (const templating::problem&) {
    return {};
  }
}

std::string text_in(const value& part) { return part.is(value::kind::string) ? part.string() : ""; }

duration seconds_in(const value& part) {
  constexpr std::int64_t most = std::chrono::seconds(std::chrono::years(200)).count();
  return std::chrono::seconds(std::clamp<std::int64_t>(templating::loose_integer(part), 0, most));
}

// The part of a reply that tells of its lease.
const value& terms_of(const value& reply) {
  return reply["auth"].is_none() ? reply : reply["auth"];
}

class vault_watch final : public watch {
 public:
  vault_watch(runtime::system& system, std::shared_ptr<drivers::http::peer> vault,
              dependency needed, vault_access access)
      : watch(system, std::move(vault)), needed_(std::move(needed)), access_(std::move(access)) {}

  // How long a kept lease has left is not known, so it is renewed at once.
  void resume(const pb::KeptSecrets::Secret& kept) {
    const instant due = adopt(kept.reply(), from_nanos(kept.obtained_at()));
    if (renewal_) replace_at_ = std::max(replace_at_, now() + lease_ / 2);
    resume_at_ = renewal_ ? instant() : due;
  }

  void ask() override {
    if (resume_at_ != instant()) {
      ask_at(std::exchange(resume_at_, {}));
    } else if (renewal_ && now() < replace_at_) {
      send(*renewal_, [this](const reply& answer) { take_renewal(answer); });
    } else if (is_versioned_) {
      fetch();
    } else {
      send(request("GET", target_of("sys/internal/ui/mounts/" + needed_.path)),
           [this](const reply& answer) { take_mount(answer); });
    }
  }

 private:
  drivers::http::request request(std::string method, std::string target,
                                 std::string body = {}) const {
    return drivers::vault::request_as(access_.token, access_.space, std::move(method),
                                      std::move(target), std::move(body));
  }

  void retry(const reply& answer) {
    complain(answer ? drivers::vault::complaint_in(*answer) : answer.error().message);
    ask_again_soon();
  }

  // Version 2 of the KV engine has "data" or "metadata" in its paths, which people leave out.
  void take_mount(const reply& answer) {
    if (!answer || answer->status >= 500) {
      retry(answer);
      return;
    }
    const value mount = parsed(answer->body)["data"];
    const std::string prefix = text_in(mount["path"]);
    path_ = needed_.path;
    is_versioned_ =
        text_in(mount["options"]["version"]) == "2" && (path_ + '/').starts_with(prefix);
    const std::string rest = path_.substr(std::min(prefix.size(), path_.size())) + '/';
    if (*is_versioned_ && !rest.starts_with("data/") && !rest.starts_with("metadata/") &&
        !rest.starts_with("subkeys/")) {
      path_ = fmt::format("{}{}/{}", prefix, needed_.query.contains("list") ? "metadata" : "data",
                          rest.substr(0, rest.size() - 1));
    }
    fetch();
  }

  void fetch() {
    std::string body = needed_.written.value_or("");
    if (needed_.written && *is_versioned_) body = fmt::format(R"({{"data":{}}})", body);
    send(request(needed_.written ? "PUT" : "GET", target_of(path_, needed_.query), body),
         [this](const reply& answer) { take_secret(answer); });
  }

  void take_secret(const reply& answer) {
    renewal_.reset();
    if (answer && answer->status / 100 == 2) {
      answered();
      ask_at(adopt(answer->body.empty() ? "{}" : answer->body, now()));
      return;
    }
    is_versioned_.reset();  // The engine may not have been mounted yet.
    if (!answer || answer->status != 404) {
      retry(answer);
      return;
    }
    publish(std::make_shared<reading>("", ""));
    ask_again_soon();
  }

  // Gives the time of the next request.
  instant adopt(const std::string& body, instant obtained) {
    const value secret = parsed(body);
    const value& data = secret["data"];
    const std::string lease_id = text_in(secret["lease_id"]);
    const std::string token = text_in(secret["auth"]["client_token"]);
    const bool is_one_off = needed_.written || !lease_id.empty() || !token.empty();
    const std::string meaning = is_one_off ? body : templating::to_json(data);
    publish(std::make_shared<reading>(body, digest_of(meaning), is_one_off ? obtained : instant()));

    lease_ = seconds_in(terms_of(secret)["lease_duration"]);
    if (lease_ > 0s && terms_of(secret)["renewable"].is_true() && !token.empty()) {
      renewal_ =
          drivers::vault::request_as(token, access_.space, "PUT", "/v1/auth/token/renew-self");
    } else if (lease_ > 0s && secret["renewable"].is_true() && !lease_id.empty()) {
      renewal_ = request("PUT", "/v1/sys/leases/renew",
                         templating::to_json(value::map{{"lease_id", lease_id}}));
    }
    if (lease_id.empty() && data["certificate"].is_true() && data["expiration"].is_true()) {
      lease_ = std::max<duration>(instant(seconds_in(data["expiration"])) - obtained, 1s);
    }
    if (lease_id.empty() && data["rotation_period"].is_true() && data["ttl"].is_true()) {
      return obtained + seconds_in(data["ttl"]) + 1s;
    }
    if (lease_ == 0s) lease_ = life_without_lease;
    return plan(obtained, lease_);
  }

  // Tasks that started together replace their secrets at different times.
  instant plan(instant from, duration granted) {
    replace_at_ = from + granted / 100 * (80 + static_cast<int>(random().next() % 10));
    return renewal_ ? from + granted / 3 : replace_at_;
  }

  void take_renewal(const reply& answer) {
    if (!answer || answer->status >= 500 || answer->status == 429) {
      retry(answer);
      return;
    }
    answered();
    // A refusal grants nothing. Less than before means that the lease nears its longest life.
    const duration granted = seconds_in(terms_of(parsed(answer->body))["lease_duration"]);
    if (granted < lease_ / 4 * 3) renewal_.reset();
    ask_at(plan(now(), granted));
  }

  const dependency needed_;
  const vault_access access_;
  std::optional<bool> is_versioned_;
  std::string path_;
  duration lease_{};
  std::optional<drivers::http::request> renewal_;
  instant replace_at_;
  instant resume_at_;
};

}  // namespace

std::shared_ptr<watch> make_vault_watch(runtime::system& system,
                                        std::shared_ptr<drivers::http::peer> vault,
                                        dependency needed, vault_access access,
                                        const pb::KeptSecrets::Secret* kept) {
  auto made =
      std::make_shared<vault_watch>(system, std::move(vault), std::move(needed), std::move(access));
  if (kept != nullptr) made->resume(*kept);
  return made;
}

}  // namespace troupe::client::templates
