#include "net/gateway/job_reply.hpp"

#include "net/api.pb.h"

namespace troupe::gateway {

runtime::reply<runtime::receipt> job_reply(call& asked, std::string warnings) {
  return asked.when_done<runtime::receipt>(
      [warnings = std::move(warnings)](const call& same, const runtime::receipt& done) {
        pb::JobReply reply;
        reply.set_eval_id(done.eval_id);
        if (!done.eval_id.empty()) reply.set_eval_create_index(done.index);
        reply.set_job_modify_index(done.job_modify_index);
        reply.set_warnings(warnings);
        reply.set_index(done.index);
        same.reply(reply, done.index);
      });
}

}  // namespace troupe::gateway
