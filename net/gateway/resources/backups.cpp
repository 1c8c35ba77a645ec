// Snapshots of the servers' state, and the key that travels apart from them.
#include <spdlog/spdlog.h>

#include "actors/keyring/safe.hpp"
#include "actors/variables/commands.hpp"
#include "net/backup/contents.hpp"
#include "net/backup/spool.hpp"
#include "net/gateway/routes.hpp"

namespace troupe::gateway {
namespace {

using spool_ptr = std::shared_ptr<backup::spool>;

keyring::safe& safe_of(const call& asked) { return *asked.agent.leader->configured().keys; }

spool_ptr open_spool(const call& asked) {
  return require(backup::spool::open(asked.agent.config.server().data_dir()));
}

// For a pass over a whole snapshot, which would keep a worker from short requests.
void at_length(call& asked, void (*step)(call&, const spool_ptr&), spool_ptr file) {
  asked.agent.transfers.post([self = asked.shared_from_this(), step, file = std::move(file)] {
    self->attempt([&](call& same) { step(same, file); });
  });
}

void send_rest(call& asked, const spool_ptr& file) {
  auto piece = require(file->next_piece());
  if (piece.empty()) return asked.out->end();
  asked.out->write(std::move(piece), [self = asked.shared_from_this(), file] {
    self->on_worker([file](call& same) { send_rest(same, file); });
  });
}

// The whole file is made first, so the store is read at the disk's pace and not the caller's.
void pack(call& asked, const spool_ptr& file) {
  auto& agent = asked.agent;
  const auto records = agent.store->read();
  backup::checksum sum;
  require(backup::write_archive(
      backup::describe(records, agent.config.region(), agent.journal->standing().term,
                       agent.timers->now()),
      [&](const backup::chunk_sink& take) { state::export_image(records, take); },
      [&](std::string_view bytes) -> result<> {
        if (agent.stopping) return fail(fault::unavailable, "the server is stopping");
        sum.add(bytes);
        return file->append(bytes);
      }));
  file->rewind();
  asked.out->begin({200,
                    {{"Content-Type", "application/x-gzip"},
                     {"Digest", sum.as_digest_header()},
                     {"X-Nomad-Index", std::to_string(records.index())}}});
  send_rest(asked, file);
}

void save(call& asked) { at_length(asked, pack, open_spool(asked)); }

backup::wrappers wrappers_at_hand(const call& asked) {
  auto all = require(safe_of(asked).wrappers());
  if (const auto text = asked.request.header(backup::key_header); !text.empty()) {
    pb::SnapshotKeys given;
    if (!json::decode(text, given)) {
      refuse(fault::invalid, "the header {} does not hold a snapshot key", backup::key_header);
    }
    for (const auto& key : given.keys()) all.emplace(key.id(), key.secret());
  }
  return all;
}

// All that can refuse a snapshot, before anything changes.
backup::key_plan check(const call& asked, backup::spool& file) {
  const auto& agent = asked.agent;
  const auto reader = require(backup::archive_reader::open(file.rewind()));
  const auto& meta = reader->meta();
  require(file.check_room(meta.size()));
  const auto held = require(backup::examine(*reader, [&] { return agent.stopping.load(); }));
  if (meta.troupe().region() != agent.config.region()) {
    refuse(fault::invalid, "the snapshot is of region {:?}, but these servers are in {:?}",
           meta.troupe().region(), agent.config.region());
  }
  return require(backup::plan_keys(held, meta.index(), wrappers_at_hand(asked),
                                   asked.flag("without_key"), agent.timers->now()));
}

void install(call& asked, const spool_ptr& file) {
  const auto plan = check(asked, *file);
  for (const auto& [id, bytes] : plan.needed) require(safe_of(asked).adopt_wrapper(id, bytes));

  const std::shared_ptr reader = require(backup::archive_reader::open(file->rewind()));
  auto image = [file, reader, last = plan.last_chunk]() mutable {
    auto chunk = reader->next_chunk();
    if (chunk && chunk->empty()) chunk->swap(last);
    return chunk;
  };
  const auto done = asked.when_done<void>([id = reader->meta().id(), plan](const call& same) {
    spdlog::warn("the servers' state has been replaced with snapshot {:?}", id);
    pb::SnapshotRestored reply;
    reply.mutable_warnings()->Add(plan.warnings.begin(), plan.warnings.end());
    same.reply(reply, same.agent.store->read().index());
  });
  asked.agent.journal->restore(std::move(image), [done](result<> outcome) { done(outcome); });
}

void restore(call& asked) {
  auto file = open_spool(asked);
  if (!asked.request.body_follows) {
    require(file->append(asked.request.body));
    return at_length(asked, install, std::move(file));
  }
  // The responder may keep this for as long as it lives, and must not keep the spool with it.
  const auto held = std::make_shared<spool_ptr>(std::move(file));
  asked.out->take_body(
      [self = asked.shared_from_this(), held](std::string piece, std::function<void()> more) {
        self->on_worker([held, piece = std::move(piece), more = std::move(more)](call& same) {
          auto taken = std::move(*held);
          if (piece.empty()) return at_length(same, install, std::move(taken));
          require(taken->append(piece));
          *held = std::move(taken);
          more();
        });
      });
}

void reply_with_keys(call& asked) {
  pb::SnapshotKeys reply;
  for (const auto& [id, bytes] : require(safe_of(asked).wrappers())) {
    auto& key = *reply.add_keys();
    key.set_id(id);
    key.set_secret(bytes);
  }
  if (reply.keys().empty()) refuse(fault::not_found, "this server's keystore is empty");
  asked.reply(reply);
}

// The first key is made now if need be, so that what is exported also opens later snapshots.
void export_keys(call& asked) {
  if (keyring::active_key(asked.agent.store->read())) return reply_with_keys(asked);
  const auto then = [](call& same, const variables::outcome&) { same.on_worker(reply_with_keys); };
  asked.agent.leader->send(
      variables::command{variables::prepare_key{}, asked.when_done<variables::outcome>(then)});
}

}  // namespace

void add_backup_routes(route_table& routes) {
  routes.serve(method::get, "/v1/operator/snapshot", home::server, save).slow().stale_too();
  routes.write(method::put, "/v1/operator/snapshot", restore).slow().with_streamed_body();
  routes.serve(method::get, "/v1/operator/snapshot/key", home::server, export_keys).slow();
}

}  // namespace troupe::gateway
