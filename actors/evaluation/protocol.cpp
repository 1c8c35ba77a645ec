#include "actors/evaluation/protocol.hpp"

#include "actors/job/protocol.hpp"

namespace troupe::evaluation {

std::string key_of(const brief& given) {
  return fmt::format("{}/{}.{}", job::key_of(given.job), given.eval_id, given.attempt);
}

std::string job_key_of(const std::string& key) { return key.substr(0, key.rfind('/')); }

}  // namespace troupe::evaluation
