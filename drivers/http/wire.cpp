#include "drivers/http/wire.hpp"

#include <absl/strings/ascii.h>
#include <sys/un.h>
#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "drivers/http/client.hpp"
#include "spec/config/endpoint.hpp"
#include "spec/text/words.hpp"

namespace troupe::drivers::http {
namespace {

bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char each) {
    return spec::is_letter(each) || spec::is_digit(each) ||
           std::string_view("!#$%&'*+-.^_`|~").find(each) != std::string_view::npos;
  });
}

bool breaks_word(char each) { return each == ' ' || spec::is_control(each); }

}  // namespace

result<location> locate(std::string_view address) {
  const auto parts = spec::split(address, "://");
  if (parts.size() == 2 && parts[0] == "unix" && !parts[1].empty()) {
    if (parts[1].size() >= sizeof sockaddr_un::sun_path) {
      return fail(fault::invalid, "the path in {:?} is too long for a socket", address);
    }
    return location{.socket_path = std::string(parts[1]), .authority = "localhost"};
  }
  if (parts.size() == 2 && spec::is_one_of(parts[0], "http https")) {
    const bool secure = parts[0] == "https";
    const auto authority = parts[1].substr(0, parts[1].find_last_not_of('/') + 1);
    const auto found = spec::parse_endpoint(authority);
    if (found && authority.find_first_of("/?#@") == std::string_view::npos &&
        std::ranges::none_of(authority, breaks_word)) {
      const int usual = secure ? 443 : 80;
      return location{.host = found->host,
                      .port = found->port != 0 ? found->port : usual,
                      .secure = secure,
                      .authority = std::string(authority)};
    }
  }
  return fail(fault::invalid, "{:?} is not http://HOST:PORT, https://HOST:PORT or unix:///PATH",
              address);
}

result<std::string> request_text(const request& asked, std::string_view authority,
                                 std::uint64_t to_follow) {
  if (!is_token(asked.method)) {
    return fail(fault::invalid, "{:?} is not an HTTP method", asked.method);
  }
  if (!asked.target.starts_with('/') || std::ranges::any_of(asked.target, breaks_word)) {
    return fail(fault::invalid,
                "the path {:?} must begin with a slash, and hold no space or control character",
                asked.target);
  }
  std::string headers;
  for (const auto& [name, value] : asked.headers) {
    // The value may be a secret, so the message leaves it out.
    if (!is_token(name) || std::ranges::any_of(value, [](char each) {
          return each != '\t' && spec::is_control(each);
        })) {
      return fail(fault::invalid, "the header {:?} holds a character that no header may", name);
    }
    const std::string lower = absl::AsciiStrToLower(name);
    if (lower == "host") {
      authority = value;
    } else if (!spec::is_one_of(lower, "content-length transfer-encoding")) {
      headers += fmt::format("{}: {}\r\n", name, value);
    }
  }
  const std::uint64_t length = asked.body.size() + to_follow;
  if (length > 0 || !spec::is_one_of(asked.method, "GET HEAD")) {
    headers += fmt::format("Content-Length: {}\r\n", length);
  }
  return fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\n{}\r\n{}", asked.method, asked.target,
                     authority, headers, asked.body);
}

std::string escape(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

}  // namespace troupe::drivers::http
