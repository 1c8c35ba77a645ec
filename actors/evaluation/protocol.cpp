#include "actors/evaluation/protocol.hpp"

#include "actors/job/protocol.hpp"

namespace troupe::evaluation {

std::string key_of(const brief& given) {
  return fmt::format("{}/{}.{}", job::key_of(given.job), given.eval_id, given.attempt);
}

address parse_key(const std::string& key) {
  const auto slash = key.rfind('/');
  return {job::parse_key(key.substr(0, slash)), key.substr(slash + 1, key.rfind('.') - slash - 1)};
}

}  // namespace troupe::evaluation
