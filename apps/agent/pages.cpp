#include "apps/agent/pages.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>

#include "net/http/origin.hpp"
#include "spec/text/words.hpp"

// Fields in fours, each after its length in 32 bits: a file's name, type, bytes, and bytes in gzip.
// An empty name ends them. With no pointers in it, it costs nothing until it is read.
extern "C" const char troupe_web_files[];

namespace troupe::agent {
namespace {

constexpr std::string_view root = "/ui/";
constexpr std::string_view hashed_folder = "assets/";
constexpr const char* policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "font-src 'self'; connect-src 'self'; manifest-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'";

struct file {
  std::string_view name, type, plain, packed;
};

std::optional<file> file_named(std::string_view name) {
  const char* at = troupe_web_files;
  const auto field = [&at] {
    std::uint32_t size = 0;
    std::memcpy(&size, at, sizeof size);
    at += sizeof size + size;
    return std::string_view(at - size, size);
  };
  for (auto next = field(); !next.empty(); next = field()) {
    const file found{next, field(), field(), field()};
    if (next == name) return found;
  }
  return std::nullopt;
}

bool takes_gzip(const http::request& asked) {
  return std::ranges::any_of(spec::split(asked.header("accept-encoding"), ","), [](auto offer) {
    const auto parts = spec::split(offer, ";");
    // A weight of nothing refuses it.
    return spec::trim(parts[0]) == "gzip" &&
           (parts.size() == 1 || parts[1].find_first_of("123456789") != std::string_view::npos);
  });
}

void serve_page(const http::request& asked, http::responder& out) {
  if (asked.method != "GET" && asked.method != "HEAD") {
    return out.send_text(405, "the web UI takes only GET", {{"Allow", "GET, HEAD"}});
  }
  const auto path = asked.path();
  if (!path.starts_with(root)) {
    const auto location = fmt::format("{}{}", root, asked.target.substr(path.size()));
    return out.send_text(307, "the web UI is at /ui/", {{"Location", location}});
  }
  const auto name = path.substr(root.size());
  const bool is_hashed = name.starts_with(hashed_folder);
  auto found = file_named(name);
  // Any other path is a page, which the UI's router tells apart.
  if (!found && !is_hashed) found = file_named("index.html");
  if (!found) return out.send_text(404, "the web UI has no such file: reload the page");
  http::fields headers{
      {"Content-Type", std::string(found->type)},
      {"Cache-Control", is_hashed ? "public, max-age=31536000, immutable" : "no-cache"},
      {"Content-Security-Policy", policy},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Referrer-Policy", "no-referrer"},
      {"Vary", "Accept-Encoding"}};
  const bool packs = takes_gzip(asked);
  if (packs) headers.emplace_back("Content-Encoding", "gzip");
  out.send({200, std::move(headers)},
           std::make_shared<const std::string>(packs ? found->packed : found->plain));
}

}  // namespace

http::handler with_pages(bool enabled, http::handler api) {
  return [enabled, api = std::move(api)](http::request asked,
                                         std::shared_ptr<http::responder> out) {
    if (!http::asks_for_page(asked)) return api(std::move(asked), std::move(out));
    if (enabled) return serve_page(asked, *out);
    out->send_text(404, "this agent's config turns the web UI off, with ui { enabled = false }");
  };
}

}  // namespace troupe::agent
