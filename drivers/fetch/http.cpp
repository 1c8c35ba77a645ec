#include <archive.h>
#include <curl/curl.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <algorithm>
#include <array>
#include <functional>

#include "drivers/base/system_error.hpp"
#include "drivers/fetch/steps.hpp"
#include "drivers/files/archive.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::fetch {
namespace {

using drivers::descriptor;
using drivers::folder;
using sink = std::function<result<>(std::string_view)>;

constexpr std::size_t max_checksum_file = std::size_t{4} << 20U;
constexpr long stalled_seconds = 120;

struct receiver {
  const sink& take;
  std::uint64_t room = 0;
  result<> outcome;
};

std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t size, void* to) {
  auto& into = *static_cast<receiver*>(to);
  if (size > into.room) into.outcome = fail(fault::invalid, "it is larger than is allowed");
  if (into.outcome) into.outcome = into.take({bytes, size});
  into.room -= std::min<std::uint64_t>(size, into.room);
  return into.outcome ? size : 0;
}

result<> download(const pb::Artifact& artifact, const std::string& url, std::uint64_t max_bytes,
                  const sink& take) {
  const std::unique_ptr<CURL, void (*)(CURL*)> session(curl_easy_init(), curl_easy_cleanup);
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
  for (const auto& [name, value] : artifact.headers()) {
    const auto line = fmt::format("{}: {}", name, value);
    if (std::ranges::any_of(line, spec::is_control)) {
      return fail(fault::invalid, "the header {:?} holds a control character", name);
    }
    headers.reset(curl_slist_append(headers.release(), line.c_str()));
  }
  receiver into{.take = take, .room = max_bytes};
  std::array<char, CURL_ERROR_SIZE> cause{};
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(session.get(), option, value);
  };
  set(CURLOPT_URL, fmt::to_string(fmt::join(spec::split(url, " "), "%20")).c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, 10L);
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_NETRC, static_cast<long>(CURL_NETRC_OPTIONAL));
  set(CURLOPT_USERAGENT, "Troupe");
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_SSL_VERIFYPEER, artifact.insecure() ? 0L : 1L);
  set(CURLOPT_SSL_VERIFYHOST, artifact.insecure() ? 0L : 2L);
  if (const char* authorities = getenv("SSL_CERT_FILE")) set(CURLOPT_CAINFO, authorities);
  if (const char* authorities = getenv("SSL_CERT_DIR")) set(CURLOPT_CAPATH, authorities);
  if (const char* logins = getenv("NETRC")) set(CURLOPT_NETRC_FILE, logins);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, stalled_seconds);
  set(CURLOPT_ERRORBUFFER, cause.data());
  set(CURLOPT_WRITEFUNCTION, receive);
  set(CURLOPT_WRITEDATA, &into);
  const auto code = curl_easy_perform(session.get());
  if (!into.outcome || code == CURLE_OK) return into.outcome;
  return fail(fault::unavailable, "{}", cause[0] != 0 ? cause.data() : curl_easy_strerror(code));
}

// From lines as sha256sum writes them, plainly or with --tag.
result<std::string> listed_checksum(const pb::Artifact& artifact, const std::string& url,
                                    const std::string& name) {
  std::string listing;
  const auto read = download(artifact, url, max_checksum_file, [&](auto piece) -> result<> {
    listing += piece;
    return {};
  });
  if (!read) return fail(read.error().kind, "its checksum file: {}", read.error().message);
  for (const auto line : spec::split(listing, "\n")) {
    const auto parts = spec::words(line);
    const auto names = [&](std::string_view written) {
      return written.substr(written.find_last_of("/*") + 1) == name;
    };
    if (parts.size() == 1 || (parts.size() == 2 && names(parts[1]))) return std::string(parts[0]);
    if (parts.size() == 4 && parts[1] == "(" + name + ")") return std::string(parts[3]);
  }
  return fail(fault::unavailable, "its checksum file does not list {:?}", name);
}

result<> download_checked(const pb::FetchOrder& order, spec::artifact_source source,
                          const descriptor& file) {
  if (source.checksum_type == "file") {
    const auto path = spec::public_url(source.url);
    const auto listed =
        listed_checksum(order.artifact(), source.checksum, path.substr(path.rfind('/') + 1))
            .and_then([&](const std::string& digest) {
              return spec::parse_artifact_source(path, {{"checksum", digest}});
            });
    if (!listed) return fail(listed);
    source.checksum_type = listed->checksum_type;
    source.checksum = listed->checksum;
  }
  const bool checks = !source.checksum.empty();
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (checks &&
      EVP_DigestInit(hash.get(), EVP_get_digestbyname(source.checksum_type.c_str())) != 1) {
    return fail(fault::invalid, "this node cannot compute {}", source.checksum_type);
  }
  auto done = download(order.artifact(), source.url, order.max_download_bytes(), [&](auto piece) {
    if (checks) EVP_DigestUpdate(hash.get(), piece.data(), piece.size());
    return drivers::write_all(file, piece);
  });
  if (!done || !checks) return done;
  std::vector<unsigned char> digest(EVP_MD_CTX_get_size(hash.get()));
  EVP_DigestFinal(hash.get(), digest.data(), nullptr);
  const auto found = fmt::format("{:02x}", fmt::join(digest, ""));
  if (found == source.checksum) return {};
  return fail(fault::unavailable, "its {} checksum is {}, not {}", source.checksum_type, found,
              source.checksum);
}

result<> unpack_download(const pb::FetchOrder& order, const spec::artifact_source& source,
                         const folder& tree) {
  const drivers::archive_handle stream(archive_read_new(), archive_read_free);
  for (const auto filter : {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
                            archive_read_support_filter_xz, archive_read_support_filter_zstd}) {
    filter(stream.get());
  }
  const bool one_file = spec::is_one_of(source.archive, "gz bz2 xz zst");
  if (one_file) {
    archive_read_support_format_raw(stream.get());
  } else if (source.archive == "zip") {
    archive_read_support_format_zip(stream.get());
  } else {
    archive_read_support_format_tar(stream.get());
  }
  if (archive_read_open_filename(stream.get(), "download", 65536) != ARCHIVE_OK) {
    return drivers::archive_failure(stream.get());
  }
  const auto done = drivers::unpack(
      stream.get(), tree,
      {.max_bytes = order.max_unpacked_bytes(), .max_entries = order.max_entries()});
  if (!done && done.error().kind == fault::overloaded) {
    return fail(fault::invalid, "{}: raise the group's ephemeral_disk size", done.error().message);
  }
  if (!done || !one_file) return done;
  auto name = source.file_name;
  if (name.ends_with("." + source.archive)) name.resize(name.rfind('.'));
  const auto unpacked = tree.names();
  if (!unpacked || unpacked->size() != 1 || !drivers::is_plain_name(name) ||
      renameat(tree.number(), unpacked->front().c_str(), tree.number(), name.c_str()) != 0) {
    return fail(fault::invalid, "it cannot be unpacked as one file named {:?}", name);
  }
  return {};
}

}  // namespace

result<> get_over_http(const pb::FetchOrder& order, const spec::artifact_source& source,
                       const folder& staging) {
  const auto tree = staging.enter("tree");
  if (!tree) return fail(tree);
  const bool unpacks = !source.archive.empty();
  // In the mode "file", the destination names it.
  const auto name = order.artifact().mode() == "file" ? "file" : source.file_name;
  if (!unpacks && !drivers::is_plain_name(name)) {
    return fail(fault::invalid, "its address names no file: give the option \"filename\"");
  }
  const auto file = unpacks ? staging.create("download", 0600) : tree->create(name, 0644);
  if (!file) return fail(file);
  auto done = download_checked(order, source, *file);
  return done && unpacks ? unpack_download(order, source, *tree) : done;
}

}  // namespace troupe::fetch
