// Arithmetic on numbers and on IP networks.
#include <algorithm>
#include <array>
#include <cmath>

#include "spec/hcl/functions/function.hpp"
#include "spec/text/address.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

number as_number(const value& given) { return given.to_number(); }

// log and pow work in doubles, as in Nomad: the rounding decides what floor() and ceil() then give.
double as_double(const value& given) { return static_cast<double>(given.to_number()); }

value of_double(double amount) {
  if (!std::isfinite(amount)) reject({}, "the result is not a finite number");
  return value(fmt::to_string(amount)).to_numeral();
}

value logarithm(arguments given) {
  return of_double(std::log(as_double(given[0])) / std::log(as_double(given[1])));
}

value parse_int(arguments given) {
  constexpr int largest_base = 36;
  const std::int64_t base = given[1].to_integer();
  if (base < 2 || base > largest_base) given[1].reject_as("a base from 2 to 36");
  const std::string text = given[0].to_text();
  const auto parsed = spec::parse_integer<std::int64_t>(text.substr(text.starts_with('+') ? 1 : 0),
                                                        static_cast<int>(base));
  if (!parsed) given[0].reject_as(fmt::format("a whole number in base {}", base));
  return value(static_cast<number>(*parsed));
}

value sign_of(arguments given) {
  const number amount = given[0].to_number();
  return value(amount == 0 ? 0 : std::copysign(1.0L, amount));
}

spec::ip_network network_of(const value& given) {
  const auto network = spec::parse_network(given.to_text());
  if (!network) given.reject_as("a network such as 10.0.0.0/16");
  return *network;
}

value network_text(const spec::ip_network& network) {
  return value(fmt::format("{}/{}", network.first.text(), network.prefix));
}

// The first of the smaller networks.
spec::ip_network narrowed(spec::ip_network network, const value& new_bits) {
  const std::int64_t added = new_bits.to_integer();
  if (added < 0 || added > network.first.width - network.prefix) {
    reject({}, "a /{} network has no room for {} more bits", network.prefix, added);
  }
  network.prefix += static_cast<int>(added);
  return network;
}

value cidr_host(arguments given) {
  spec::ip_network network = network_of(given[0]);
  const std::int64_t host = given[1].to_integer();
  const auto distance = static_cast<__uint128_t>(host < 0 ? -(host + 1) : host);
  if (distance > network.host_mask()) reject({}, "the network has no host number {}", host);
  network.first.bits += host < 0 ? network.host_mask() - distance : distance;
  return value(network.first.text());
}

value cidr_netmask(arguments given) {
  spec::ip_network network = network_of(given[0]);
  network.first.bits = ~network.host_mask();
  return value(network.first.text());
}

value cidr_subnet(arguments given) {
  const spec::ip_network whole = network_of(given[0]);
  spec::ip_network part = narrowed(whole, given[1]);
  const std::int64_t index = given[2].to_integer();
  const __uint128_t last =
      part.prefix == whole.prefix ? 0 : whole.host_mask() / (part.host_mask() + 1);
  if (index < 0 || static_cast<__uint128_t>(index) > last) {
    reject({}, "the network has no subnet number {}", index);
  }
  part.first.bits += static_cast<__uint128_t>(index) * (part.host_mask() + 1);
  return network_text(part);
}

value cidr_subnets(arguments given) {
  const spec::ip_network whole = network_of(given[0]);
  value::list parts;
  __uint128_t last_used = 0;
  for (const value& new_bits : given.subspan(1)) {
    spec::ip_network part = narrowed(whole, new_bits);
    if (!parts.empty() && (last_used | part.host_mask()) >= whole.host_mask()) {
      reject({}, "the network has no room for subnet {}", parts.size() + 1);
    }
    const __uint128_t start = parts.empty() ? 0 : (last_used | part.host_mask()) + 1;
    last_used = start | part.host_mask();
    part.first.bits += start;
    parts.push_back(network_text(part));
  }
  return value(std::move(parts));
}

constexpr auto on_numbers = std::to_array<function>({
    {"abs", 1, 1, [](arguments given) { return value(std::abs(given[0].to_number())); }},
    {"ceil", 1, 1, [](arguments given) { return value(std::ceil(given[0].to_number())); }},
    {"floor", 1, 1, [](arguments given) { return value(std::floor(given[0].to_number())); }},
    {"log", 2, 2, logarithm},
    {"max", 1, any_number,
     [](arguments given) { return value(as_number(std::ranges::max(given, {}, as_number))); }},
    {"min", 1, any_number,
     [](arguments given) { return value(as_number(std::ranges::min(given, {}, as_number))); }},
    {"parseint", 2, 2, parse_int},
    {"pow", 2, 2,
     [](arguments given) { return of_double(std::pow(as_double(given[0]), as_double(given[1]))); }},
    {"signum", 1, 1, sign_of},
});

constexpr auto on_networks = std::to_array<function>({
    {"cidrhost", 2, 2, cidr_host},
    {"cidrnetmask", 1, 1, cidr_netmask},
    {"cidrsubnet", 3, 3, cidr_subnet},
    {"cidrsubnets", 1, any_number, cidr_subnets},
});

}  // namespace

std::span<const function> number_functions() { return on_numbers; }
std::span<const function> network_functions() { return on_networks; }

}  // namespace troupe::hcl
