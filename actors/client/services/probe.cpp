#include "actors/client/services/probe.hpp"

#include <algorithm>
#include <array>

#include "actors/client/launch.hpp"
#include "actors/client/premises.hpp"
#include "actors/client/services/prober.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"
#include "state/base/utf8.hpp"

namespace troupe::client::services {
namespace {

namespace http = drivers::http;
using answer = std::function<void(reading)>;

constexpr std::size_t max_output_bytes = 4096;
// A connection that is kept would hide a server that accepts no more.
constexpr std::array<std::pair<std::string_view, std::string_view>, 3> usual_headers{
    {{"Connection", "close"}, {"Accept", "*/*"}, {"User-Agent", "Troupe health check"}}};

std::string output_of(std::string_view text) {
  return mend_utf8(spec::trim(text.substr(0, max_output_bytes)));
}

reading failure(const error& why) {
  return {.found = status::critical,
          .output = output_of(why.message),
          .unanswered = why.kind == fault::unavailable};
}

reading judge(const http::response& reply) {
  reading judged{.found = status::passing, .output = "http ok", .http_status = reply.status};
  if (reply.status < 400) return judged;
  judged.found = reply.status == 429 ? status::warning : status::critical;
  judged.output = output_of(reply.body);
  return judged;
}

class http_probe {
 public:
  http_probe(premises& home, planned_check check, std::stop_token cancel)
      : home_(home), check_(std::move(check)), cancel_(std::move(cancel)) {}

  // The first try for HTTPS reads the system's certificates.
  bool may_block() const { return !peer_ && check_.origin().starts_with("https"); }

  void run(const answer& done) {
    const auto& rules = check_.rules;
    if (!peer_) {
      auto made = home_.web.at(check_.origin(), {.server_name = rules.tls_server_name(),
                                                 .verify = !rules.tls_skip_verify()});
      if (!made) return done(failure(made.error()));
      peer_ = std::move(*made);
    }
    http::request asked{
        .target = check_.http_target(), .body = rules.body(), .timeout = duration(rules.timeout())};
    if (!rules.method().empty()) asked.method = spec::to_upper(rules.method());
    const auto& fields = rules.header().fields();
    for (const auto& [name, values] : std::map(fields.begin(), fields.end())) {
      for (const auto& value : values.list_value().values()) {
        asked.headers.emplace_back(name, value.string_value());
      }
    }
    for (const auto& [name, value] : usual_headers) {
      const auto is_given = [&name](const auto& one) {
        return spec::to_lower(one.first) == spec::to_lower(name);
      };
      if (std::ranges::none_of(asked.headers, is_given)) asked.headers.emplace_back(name, value);
    }
    peer_->send(std::move(asked), cancel_, [done](const result<http::response>& reply) {
      done(reply ? judge(*reply) : failure(reply.error()));
    });
  }

 private:
  premises& home_;
  planned_check check_;
  std::stop_token cancel_;
  std::shared_ptr<http::peer> peer_;
};

void try_script(premises& home, const shared<entry>& own, const pb::ServiceCheck& rules,
                const answer& done) {
  const auto context = context_of(home, *own, *own->find_task(rules.task()));
  const auto environment = drivers::task_environment(context, {});
  std::vector<std::string> words{rules.command()};
  words.insert(words.end(), rules.args().begin(), rules.args().end());
  for (auto& word : words) word = drivers::interpolate(word, context, environment);
  run_script(home, own, rules.task(), std::move(words), duration(rules.timeout()),
             [done](const result<script_outcome>& ended) {
               if (!ended) return done({status::critical, output_of(ended.error().message)});
               reading judged{status::passing, output_of(ended->output)};
               if (ended->exit_code != 0) {
                 judged.found = ended->exit_code == 1 ? status::warning : status::critical;
                 if (judged.output.empty()) {
                   judged.output = fmt::format("exit code {}", ended->exit_code);
                 }
               }
               done(std::move(judged));
             });
}

void try_port(prober* probes, const planned_check& check, const answer& done) {
  const auto& rules = check.rules;
  const auto heard = [done, type = rules.type()](const result<>& outcome) {
    done(outcome ? reading{status::passing, type + " ok"} : failure(outcome.error()));
  };
  const duration timeout(rules.timeout());
  if (probes == nullptr) {
    heard(fail(fault::invalid, "this client cannot run {} checks", rules.type()));
  } else if (rules.type() == "tcp") {
    probes->connect(check.target.host, check.target.port, timeout, heard);
  } else {
    probes->ask_health({.address = check.target.text(),
                        .service = rules.grpc_service(),
                        .use_tls = rules.grpc_use_tls(),
                        .verify = !rules.tls_skip_verify(),
                        .server_name = rules.tls_server_name(),
                        .timeout = timeout},
                       heard);
  }
}

}  // namespace

probe make_probe(premises& home, planned_check check, std::stop_token cancel) {
  if (check.rules.type() != "http") {
    return [&home, check = std::move(check)](const shared<entry>& own, const answer& done) {
      if (check.is_script()) return try_script(home, own, check.rules, done);
      try_port(home.probes, check, done);
    };
  }
  const auto page = std::make_shared<http_probe>(home, std::move(check), std::move(cancel));
  return [&home, page](const shared<entry>& own, const answer& done) {
    if (!page->may_block()) return page->run(done);
    home.setups.post(own->placement().id(), [page, done] { page->run(done); });
  };
}

}  // namespace troupe::client::services
