#include "spec/job/artifact.hpp"

#include <re2/re2.h>
#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <filesystem>

#include "spec/drivers/decode.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

// Longer endings come first.
constexpr std::string_view archive_formats =
    "tar.bz2 tar.gz tar.xz tar.zst tbz2 tgz txz tzst tar zip bz2 gz xz zst";
constexpr std::string_view own_options = "archive checksum filename ref depth sshkey";

std::string unescape(std::string_view text) {
  const auto valid = boost::urls::make_pct_string_view({text.data(), text.size()});
  return valid ? valid->decode() : std::string(text);
}

std::string escape(const std::string& text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

// Takes Troupe's own options out of the URL's query, and puts the others into it.
void sort_options(std::string& url, std::map<std::string, std::string>& options) {
  std::vector<std::string> query;
  if (const auto mark = url.find('?'); mark != std::string::npos) {
    for (const auto pair : split(std::string_view(url).substr(mark + 1), "&")) {
      const std::string name(pair.substr(0, pair.find('=')));
      if (is_one_of(name, own_options)) {
        options.emplace(name, unescape(pair.substr(std::min(name.size() + 1, pair.size()))));
      } else if (!options.contains(name)) {
        query.emplace_back(pair);
      }
    }
    url.resize(mark);
  }
  for (const auto& [name, value] : options) {
    if (!is_one_of(name, own_options)) query.push_back(escape(name) + "=" + escape(value));
  }
  if (!query.empty()) url += fmt::format("?{}", fmt::join(query, "&"));
}

void take_subfolder(artifact_source& parsed) {
  auto& url = parsed.url;
  const auto scheme = url.find("://");
  const auto end = std::min(url.find('?'), url.size());
  const auto mark = url.find("//", scheme < end ? scheme + 3 : 0);
  if (mark >= end) return;
  parsed.subfolder = url.substr(mark + 2, end - mark - 2);
  url.erase(mark, end - mark);
}

result<> find_getter(artifact_source& parsed) {
  static const RE2 forced(R"((?s)([a-z0-9]+)::(.*))");
  static const RE2 forge(
      R"(((?:github\.com|gitlab\.com|bitbucket\.org)/[^/]+/[^/]+?)(?:\.git)?(?:/(.*))?)");
  static const RE2 scp(R"([\w.][\w.-]*@[\w.][\w.-]*:.+)");
  std::string getter;
  std::string rest;
  if (RE2::FullMatch(parsed.url, forced, &getter, &rest)) parsed.url = rest;
  if (!getter.empty() && !is_one_of(getter, "git http https")) {
    return fail(fault::invalid, "{}:: is not supported: Troupe fetches over HTTP and git", getter);
  }
  if (std::string repository; RE2::FullMatch(parsed.url, forge, &repository, &rest)) {
    parsed.url = fmt::format("https://{}.git", repository);
    parsed.subfolder = (std::filesystem::path(rest) / parsed.subfolder).native();
    getter = "git";
  }
  const auto scheme = parsed.url.substr(0, parsed.url.find("://"));
  const bool only_git = is_one_of(scheme, "git ssh") || RE2::FullMatch(parsed.url, scp);
  parsed.is_git = getter == "git" || only_git;
  if (only_git || is_one_of(scheme, "http https")) return {};
  return fail(fault::invalid, "{:?} is not supported: give an http, https or git address",
              public_url(parsed.url));
}

result<> read_checksum(artifact_source& parsed, std::string_view given) {
  static const std::map<std::size_t, std::string> by_length{
      {32, "md5"}, {40, "sha1"}, {64, "sha256"}, {128, "sha512"}};
  if (given.empty()) return {};
  const auto colon = given.find(':');
  if (colon != std::string_view::npos) parsed.checksum_type = given.substr(0, colon);
  parsed.checksum = trim(given.substr(colon + 1));
  if (parsed.checksum_type == "file") return {};
  parsed.checksum = to_lower(parsed.checksum);
  const auto type = by_length.find(parsed.checksum.size());
  if (type != by_length.end() && parsed.checksum_type.empty()) parsed.checksum_type = type->second;
  if (type != by_length.end() && type->second == parsed.checksum_type &&
      parsed.checksum.find_first_not_of("0123456789abcdef") == std::string::npos) {
    return {};
  }
  return fail(fault::invalid,
              "checksum must be md5:, sha1:, sha256: or sha512: with a whole digest, or file:URL");
}

result<> find_archive(artifact_source& parsed, std::string_view path, const std::string& given) {
  if (is_one_of(given, "false 0")) return {};
  const bool is_named = !given.empty() && !is_one_of(given, "true 1");
  for (const auto format : words(archive_formats)) {
    if (is_named ? given != format : !path.ends_with(fmt::format(".{}", format))) continue;
    parsed.archive = format;
    return {};
  }
  if (!is_named) return {};
  return fail(fault::invalid, "archive must be false, or one of: {}", archive_formats);
}

}  // namespace

std::string public_url(std::string_view url) {
  static const RE2 user("://[^/]*@");
  std::string shown(url.substr(0, url.find('?')));
  RE2::Replace(&shown, user, "://");
  return shown;
}

result<artifact_source> parse_artifact_source(std::string_view source,
                                              std::map<std::string, std::string> options) {
  if (std::ranges::any_of(source, is_control)) {
    return fail(fault::invalid, "source holds a control character");
  }
  artifact_source parsed{.url = std::string(source)};
  sort_options(parsed.url, options);
  take_subfolder(parsed);
  if (const auto found = find_getter(parsed); !found) return fail(found);
  if (const auto read = read_checksum(parsed, options["checksum"]); !read) return fail(read);
  parsed.ref = options["ref"];
  parsed.depth = options["depth"];
  parsed.ssh_key = options["sshkey"];
  if (parsed.is_git) {
    if (!parsed.checksum.empty()) return fail(fault::invalid, "git has no checksum: give a ref");
    if (parsed.ref.starts_with('-')) return fail(fault::invalid, "ref cannot start with a dash");
    if (parsed.depth.empty() || parse_integer<unsigned>(parsed.depth)) return parsed;
    return fail(fault::invalid, "depth must be a number");
  }
  // To a web server, these mean something else.
  for (const auto* name : {"ref", "depth"}) {
    if (options[name].empty()) continue;
    parsed.url += fmt::format("{}{}={}", parsed.url.find('?') == std::string::npos ? '?' : '&',
                              name, escape(options[name]));
  }
  const auto path = parsed.url.substr(0, parsed.url.find_first_of("?#"));
  parsed.file_name = options["filename"];
  if (parsed.file_name.empty()) parsed.file_name = unescape(path.substr(path.rfind('/') + 1));
  return find_archive(parsed, path, options["archive"]).map([&] { return parsed; });
}

void canonicalize_artifacts(pb::Task& task) {
  for (auto& artifact : *task.mutable_artifacts()) {
    if (artifact.mode().empty()) artifact.set_mode("any");
    if (!artifact.destination().empty()) continue;
    const auto path = artifact.source().substr(0, artifact.source().find('?'));
    artifact.set_destination(artifact.mode() == "file" ? "local/" + path.substr(path.rfind('/') + 1)
                                                       : "local/");
  }
}

void check_artifacts(const pb::Task& task, findings& found) {
  for (const auto& artifact : task.artifacts()) {
    const auto shown = public_url(artifact.source());
    const findings::within block(found, "artifact", &shown);
    found.require_one_of("mode", artifact.mode(), "any file dir");
    const auto place =
        ("task" / std::filesystem::path(artifact.destination()).relative_path()).lexically_normal();
    found.require(*place.begin() == "task" || *place.begin() == "alloc",
                  "destination leads out of the task's folders");
    std::map<std::string, std::string> options;
    for (const auto& [name, value] : artifact.getter_options()) {
      if (!awaits_node(value)) options.emplace(name, value);
    }
    if (artifact.source().starts_with("${")) continue;
    if (const auto parsed = parse_artifact_source(artifact.source(), options); !parsed) {
      const bool may_change = artifact.source().find("=${") != std::string::npos ||
                              artifact.source().find(":${") != std::string::npos;
      found.require(may_change, "source: {}", parsed.error().message);
    }
  }
}

}  // namespace troupe::spec
