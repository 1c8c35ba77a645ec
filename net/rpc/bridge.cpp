#include "net/rpc/bridge.hpp"

namespace troupe::rpc {
namespace {

void pass_on(const std::shared_ptr<stream>& from, const std::shared_ptr<stream>& to,
             std::function<void()> ended) {
  from->listen({.message =
                    [from, to](const std::string& bytes) {
                      from->pause();
                      to->write_bytes(bytes, [from] { from->resume(); });
                    },
                .closed =
                    [to, ended = std::move(ended)](const error& why) {
                      to->close(why);
                      if (ended) ended();
                    }});
}

}  // namespace

void bridge(const std::shared_ptr<stream>& accepted, const std::shared_ptr<stream>& dialled,
            std::function<void()> ended) {
  pass_on(dialled, accepted, {});
  pass_on(accepted, dialled, std::move(ended));
}

}  // namespace troupe::rpc
