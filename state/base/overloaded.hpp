#pragma once

namespace troupe {

// Joins lambdas into one visitor for std::visit.
template <class... Cases>
struct overloaded : Cases... {
  using Cases::operator()...;
};

template <class... Cases>
overloaded(Cases...) -> overloaded<Cases...>;

}  // namespace troupe
