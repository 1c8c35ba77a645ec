#include "actors/keyring/safe.hpp"

#include "drivers/files/durable.hpp"
#include "drivers/files/folder.hpp"
#include "spec/text/file.hpp"

namespace troupe::keyring {
namespace {

std::string place_of(const pb::Variable& variable) {
  return variable.namespace_() + '\0' + variable.path();
}

}  // namespace

state::shared<pb::RootKey> active_key(const state::snapshot& records) {
  state::shared<pb::RootKey> found;
  records.scan<pb::RootKey>({}, [&](const auto& row) {
    if (auto key = row.parse(); key->state() == active) found = std::move(key);
    return !found;
  });
  return found;
}

result<pb::RootKey> safe::make_key(std::string id, const pb::RootKey* last) {
  pb::RootKey made;
  std::string wrapper;
  // What is in memory does not show that the file is still there.
  if (last != nullptr && unwrap(*last) && std::filesystem::exists(file_of(last->wrapper_id()))) {
    wrapper = unwrap(*last).value()->wrapper;
    made.set_wrapper_id(last->wrapper_id());
  } else {
    wrapper = new_cipher_key();
    made.set_wrapper_id(id);
    if (const auto written = write_wrapper(id, wrapper); !written) {
      return fail(fault::internal, "a root key cannot be made: {}", written.error().message);
    }
  }
  made.set_wrapped_secrets(seal(wrapper, id, new_cipher_key()));
  made.set_id(std::move(id));
  made.set_algorithm("aes256-gcm");
  made.set_state(active);
  return made;
}

rsa_key safe::make_signer(const std::string& key_id) {
  const std::scoped_lock lock(signer_mutex_);
  if (!last_signer_ || last_signer_->first != key_id) last_signer_ = {key_id, rsa_key::generate()};
  return last_signer_->second;
}

result<> safe::add_signer(pb::RootKey& key, const rsa_key& signer) {
  return unwrap(key).map([&](const auto& held) {
    key.set_wrapped_secrets(
        seal(held->wrapper, key.id(), held->cipher_key + signer.private_bytes()));
    key.set_public_key(signer.public_bytes());
  });
}

result<> safe::seal_items(const pb::RootKey& key, const pb::VariableItems& items,
                          pb::Variable& into) {
  return unwrap(key).map([&](const auto& held) {
    into.set_key_id(key.id());
    into.set_sealed_items(seal(held->cipher_key, place_of(into), items.SerializeAsString()));
  });
}

result<pb::VariableItems> safe::open_items(const pb::RootKey* key, const pb::Variable& stored) {
  if (key == nullptr) {
    return fail(fault::unavailable, "variable {:?} needs root key {}, which has been removed",
                stored.path(), stored.key_id());
  }
  const auto held = unwrap(*key);
  if (!held) return fail(held);
  const auto plain = unseal((*held)->cipher_key, place_of(stored), stored.sealed_items());
  pb::VariableItems items;
  if (!plain || !items.ParseFromString(*plain)) {
    return fail(fault::internal, "variable {:?} is damaged: it does not decrypt", stored.path());
  }
  return items;
}

result<std::string> safe::sign(const pb::RootKey& key, std::string_view text) {
  return unwrap(key).map([&](const auto& held) { return held->signer.value().sign(text); });
}

result<std::map<std::string, std::string>> safe::wrappers() const {
  std::map<std::string, std::string> found;
  if (std::error_code why; !std::filesystem::exists(folder_, why) && !why) return found;
  const auto names = drivers::folder::open(folder_).and_then(&drivers::folder::names);
  if (!names) return fail(names);
  for (const std::filesystem::path name : *names) {
    if (name.extension() != ".key") continue;
    auto bytes = spec::read_file(folder_ / name);
    if (!bytes) return fail(bytes);
    if (bytes->size() == cipher_key_bytes) found.emplace(name.stem(), std::move(*bytes));
  }
  return found;
}

result<> safe::adopt_wrapper(const std::string& id, std::string_view bytes) {
  if (!drivers::is_plain_name(id) || bytes.size() != cipher_key_bytes) {
    return fail(fault::invalid, "{:?} is not a key file", id);
  }
  if (spec::read_file(file_of(id)).value_or("").size() != cipher_key_bytes) {
    return write_wrapper(id, bytes);
  }
  // It may have been copied in by hand, and the other servers would then lack it.
  const std::scoped_lock lock(mutex_);
  if (adopted_.insert(id).second) ++written_;
  return {};
}

result<std::shared_ptr<const safe::secrets>> safe::unwrap(const pb::RootKey& key) {
  const std::scoped_lock lock(mutex_);
  auto& known = unwrapped_[key.id()];
  if (known && known->wrapped == key.wrapped_secrets()) return known;

  const auto file = file_of(key.wrapper_id());
  const auto wrapper = spec::read_file(file);
  const auto plain = wrapper && wrapper->size() == cipher_key_bytes
                         ? unseal(*wrapper, key.id(), key.wrapped_secrets())
                         : std::nullopt;
  if (!plain) {
    return fail(fault::internal,
                "root key {} cannot be unlocked ({}): restore the key file {} from a backup",
                key.id(), wrapper ? "its file holds another key" : wrapper.error().message,
                file.string());
  }
  secrets opened{key.wrapped_secrets(), *wrapper, plain->substr(0, cipher_key_bytes)};
  if (plain->size() > cipher_key_bytes) {
    opened.signer = rsa_key::from_private(std::string_view(*plain).substr(cipher_key_bytes));
  }
  return known = std::make_shared<const secrets>(std::move(opened));
}

std::filesystem::path safe::file_of(const std::string& wrapper_id) const {
  return folder_ / (wrapper_id + ".key");
}

// A crash leaves at worst a file that no record names.
result<> safe::write_wrapper(const std::string& id, std::string_view bytes) const {
  return drivers::store_durably(file_of(id), bytes, S_IRUSR | S_IWUSR).map([this] { ++written_; });
}

}  // namespace troupe::keyring
