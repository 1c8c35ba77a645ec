// The one test of whether an allocation fits on a node.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "actors/placer/ledger.hpp"
#include "actors/placer/needs.hpp"
#include "state/base/entropy.hpp"

namespace troupe::placer {

struct fit_terms {
  std::span<claim* const> taken_over;  // What these hold counts as free.
  amounts withheld;                    // This much counts as used.

  std::vector<std::string>* shortages = nullptr;  // If set, gets every reason for a misfit.
  pb::GrantedResources* granted = nullptr;        // If set, gets what was chosen.
  entropy* random = nullptr;                      // If set, scatters the dynamic ports.
};

bool fit(const node_account& node, const needs& wanted, const fit_terms& terms = {});

}  // namespace troupe::placer
