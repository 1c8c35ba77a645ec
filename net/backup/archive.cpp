#include "net/backup/archive.hpp"

#include <absl/strings/escaping.h>
#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <zlib.h>
#include <array>
#include <bit>

#include "drivers/files/archive.hpp"
#include "state/json/codec.hpp"
#include "state/store/layout.hpp"

namespace troupe::backup {
namespace {

constexpr const char* meta_name = "meta.json";
constexpr const char* state_name = "state.bin";
constexpr const char* sums_name = "SHA256SUMS";

constexpr int block_bytes = 1 << 17;
constexpr std::size_t size_bytes = sizeof(std::uint64_t);
constexpr std::uint64_t max_text_bytes = 1U << 20U;
// A chunk ends with a whole record, which may be a job of the largest size.
constexpr std::uint64_t max_chunk_bytes = 128U << 20U;

std::string sums_of(std::string_view meta, checksum& state) {
  checksum of_meta;
  of_meta.add(meta);
  return fmt::format("{}  {}\n{}  {}\n", of_meta.in_hex(), meta_name, state.in_hex(), state_name);
}

// After a failure it writes nothing more.
class packer {
 public:
  explicit packer(const std::function<result<>(std::string_view)>& write) : write_(write) {
    const auto pass_on = [](archive*, void* to, const void* bytes, std::size_t size) -> la_ssize_t {
      auto& self = *static_cast<packer*>(to);
      if (self.outcome_) self.outcome_ = self.write_({static_cast<const char*>(bytes), size});
      return self.outcome_ ? static_cast<la_ssize_t>(size) : -1;
    };
    // Unlike ustar, it holds entries of more than 8 GiB.
    archive_write_set_format_gnutar(tar_.get());
    archive_write_add_filter_gzip(tar_.get());
    archive_write_set_filter_option(tar_.get(), "gzip", "compression-level", "1");
    archive_write_set_bytes_per_block(tar_.get(), block_bytes);
    archive_write_set_bytes_in_last_block(tar_.get(), 1);
    check(archive_write_open(tar_.get(), this, nullptr, pass_on, nullptr));
  }

  void begin(const char* name, std::uint64_t size, std::int64_t nanos) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), name);
    archive_entry_set_mode(entry.get(), AE_IFREG | S_IRUSR | S_IWUSR);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size));
    archive_entry_set_mtime(entry.get(), nanos / std::nano::den, 0);
    if (outcome_) check(archive_write_header(tar_.get(), entry.get()));
  }

  void add(std::string_view bytes) {
    if (outcome_) check(archive_write_data(tar_.get(), bytes.data(), bytes.size()));
  }

  result<> finish() {
    if (outcome_) check(archive_write_close(tar_.get()));
    return outcome_;
  }

 private:
  void check(la_ssize_t status) {
    if (status < 0 && outcome_) outcome_ = drivers::archive_failure(tar_.get());
  }

  const std::function<result<>(std::string_view)>& write_;
  result<> outcome_;
  drivers::archive_handle tar_{archive_write_new(), archive_write_free};
};

tl::unexpected<error> no_snapshot(std::string_view why) {
  return fail(fault::invalid, "the file is not a snapshot: {}", why);
}

// zlib decompresses, because libarchive checks neither the CRC of a gzip stream nor its end.
class unpacker final : public archive_reader {
 public:
  result<> open(int file) {
    drivers::descriptor own(fcntl(file, F_DUPFD_CLOEXEC, 0));
    gzip_.reset(gzdopen(own.get(), "rb"));
    if (!gzip_) return fail(fault::unavailable, "the snapshot cannot be opened");
    own.release();
    gzbuffer(gzip_.get(), block_bytes);
    if (gzdirect(gzip_.get()) != 0) return no_snapshot("it is not compressed with gzip");

    const auto pull = [](archive*, void* from, const void** bytes) -> la_ssize_t {
      auto& self = *static_cast<unpacker*>(from);
      *bytes = self.block_.data();
      return self.inflate();
    };
    archive_read_support_format_tar(tar_.get());
    archive_read_open(tar_.get(), this, nullptr, pull, nullptr);
    auto text = read_text(meta_name);
    if (!text) return is_inflating() ? no_snapshot("it does not begin with meta.json") : fail(text);
    meta_text_ = std::move(*text);
    return check_meta().and_then([&] { return enter(state_name); }).and_then([&](auto size) {
      left_ = size;
      return size == meta_.size() ? result<>() : damaged("state.bin has the wrong size");
    });
  }

  [[nodiscard]] const pb::SnapshotMeta& meta() const override { return meta_; }

  result<std::string> next_chunk() override {
    if (left_ == 0) return check_end().map([] { return std::string(); });
    return read_state(size_bytes).and_then([&](const std::string& packed) -> result<std::string> {
      const auto size = state::lmdb::unpack(packed);
      if (size == 0 || size > max_chunk_bytes) return damaged("a chunk has an impossible size");
      return read_state(size);
    });
  }

 private:
  int inflate() { return gzread(gzip_.get(), block_.data(), block_bytes); }

  int gzip_status() {
    int status = Z_OK;
    gzerror(gzip_.get(), &status);
    return status;
  }
  bool is_inflating() { return gzip_status() == Z_OK; }

  // What is wrong beneath the tar explains whatever is wrong within it.
  tl::unexpected<error> broken(std::string_view otherwise) {
    switch (gzip_status()) {
      case Z_OK:
        return damaged(otherwise);
      case Z_BUF_ERROR:
        return damaged("it is cut short");
      case Z_DATA_ERROR:
        return damaged("it does not decompress");
      default:
        return fail(fault::internal, "the snapshot cannot be read from the disk");
    }
  }

  result<std::uint64_t> enter(std::string_view name) {
    archive_entry* entry = nullptr;
    const char* found = archive_read_next_header(tar_.get(), &entry) == ARCHIVE_OK
                            ? archive_entry_pathname(entry)
                            : nullptr;
    if (found == nullptr || found != name) return broken(fmt::format("it lacks {}", name));
    return archive_entry_size(entry);
  }

  result<std::string> read(std::size_t size) {
    std::string bytes(size, '\0');
    if (archive_read_data(tar_.get(), bytes.data(), size) != std::ssize(bytes)) {
      return broken("it is cut short");
    }
    return bytes;
  }

  result<std::string> read_text(std::string_view name) {
    return enter(name).and_then([&](std::uint64_t size) -> result<std::string> {
      if (size > max_text_bytes) return damaged(fmt::format("{} is too large", name));
      return read(size);
    });
  }

  result<std::string> read_state(std::uint64_t size) {
    if (size > left_) return damaged("a chunk runs past the end of state.bin");
    left_ -= size;
    auto bytes = read(size);
    if (bytes) sum_.add(*bytes);
    return bytes;
  }

  result<> check_meta() {
    if (!json::decode(meta_text_, meta_)) return broken("meta.json cannot be read");
    if (!meta_.has_troupe()) {
      return fail(fault::invalid,
                  "the snapshot was not made by Troupe, which cannot read those of Nomad or "
                  "Consul: submit the jobs again instead");
    }
    if (meta_.version() > state::layout::image_version) {
      return fail(fault::invalid,
                  "the snapshot has format version {}, and this release of Troupe reads up to "
                  "version {}: use the newer release that wrote it",
                  meta_.version(), state::layout::image_version);
    }
    return {};
  }

  result<> check_end() {
    if (is_whole_) return {};
    const auto sums = read_text(sums_name);
    if (!sums) return fail(sums);
    if (*sums != sums_of(meta_text_, sum_)) return broken("its checksums do not match");
    for (std::uint64_t padding = 0; inflate() > 0; padding += block_bytes) {
      if (padding > max_text_bytes) return damaged("it goes on after its checksums");
    }
    if (!is_inflating()) return broken("");
    is_whole_ = true;
    return {};
  }

  std::unique_ptr<gzFile_s, int (*)(gzFile)> gzip_{nullptr, gzclose};
  std::vector<char> block_ = std::vector<char>(block_bytes);
  drivers::archive_handle tar_{archive_read_new(), archive_read_free};
  std::string meta_text_;
  pb::SnapshotMeta meta_;
  std::uint64_t left_ = 0;  // Of state.bin.
  checksum sum_;
  bool is_whole_ = false;
};

}  // namespace

checksum::checksum() : state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!state_ || EVP_DigestInit(state_.get(), EVP_sha256()) != 1) {
    throw std::runtime_error("OpenSSL cannot compute SHA-256");
  }
}

void checksum::add(std::string_view bytes) {
  EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size());
}

std::string checksum::finish() {
  std::string sum(EVP_MD_CTX_get_size(state_.get()), '\0');
  EVP_DigestFinal(state_.get(), std::bit_cast<unsigned char*>(sum.data()), nullptr);
  return sum;
}

std::string checksum::in_hex() { return absl::BytesToHexString(finish()); }

std::string checksum::as_digest_header() { return "sha-256=" + absl::Base64Escape(finish()); }

tl::unexpected<error> damaged(std::string_view how) {
  return fail(fault::invalid, "the snapshot is damaged: {}", how);
}

result<> write_archive(pb::SnapshotMeta meta, const std::function<void(const chunk_sink&)>& produce,
                       const std::function<result<>(std::string_view)>& write) {
  meta.clear_size();
  produce([&](std::string_view chunk) {
    if (!chunk.empty()) meta.set_size(meta.size() + size_bytes + chunk.size());
  });
  const auto meta_text = json::encode(meta) + '\n';
  const auto time = meta.troupe().taken_at();

  packer out(write);
  out.begin(meta_name, meta_text.size(), time);
  out.add(meta_text);
  out.begin(state_name, meta.size(), time);
  checksum sum;
  produce([&](std::string_view chunk) {
    if (chunk.empty()) return;
    const auto size = state::lmdb::pack(chunk.size());
    for (const auto part : {std::string_view(size), chunk}) {
      sum.add(part);
      out.add(part);
    }
  });
  const auto sums = sums_of(meta_text, sum);
  out.begin(sums_name, sums.size(), time);
  out.add(sums);
  return out.finish();
}

result<std::unique_ptr<archive_reader>> archive_reader::open(int file) {
  auto reader = std::make_unique<unpacker>();
  if (const auto opened = reader->open(file); !opened) return fail(opened);
  return reader;
}

}  // namespace troupe::backup
