// What the API may ask of a node. Each is answered once what it changed is durable.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "actors/runtime/receipt.hpp"
#include "state/records.hpp"

namespace troupe::node {

struct set_drain {
  std::optional<pb::DrainStrategy>
      strategy;  // With deadline and ignore_system_jobs; unset ends it.
  bool mark_eligible = false;
  std::map<std::string, std::string> meta;
};

struct set_eligibility {
  pb::Eligibility eligibility = pb::ELIGIBLE;
};

struct purge {};

struct command {
  std::variant<set_drain, set_eligibility, purge> action;
  runtime::reply<runtime::receipt> reply;
};

}  // namespace troupe::node
