// go-sockaddr's functions, which pick among a machine's addresses.
#include <linux/if.h>
#include <re2/re2.h>
#include <algorithm>
#include <array>
#include <bit>

#include "spec/template/functions/function.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

using address = interface_address;
using addresses = std::vector<address>;
using bits = __uint128_t;

// By the number of the RFC that sets them apart.
const std::map<std::string_view, std::string_view> special_networks{
    {"919", "255.255.255.255/32"},
    {"1112", "224.0.0.0/4"},
    {"1122", "0.0.0.0/8 127.0.0.0/8"},
    {"1918", "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16"},
    {"2544", "198.18.0.0/15"},
    {"3849", "2001:db8::/32"},
    {"3927", "169.254.0.0/16"},
    {"4193", "fc00::/7"},
    {"4291", "::/128 ::1/128 ::ffff:0:0/96 fe80::/10 fec0::/10 ff00::/8"},
    {"5737", "192.0.2.0/24 198.51.100.0/24 203.0.113.0/24"},
    {"6598", "100.64.0.0/10"},
    {"6890",
     "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 "
     "192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 "
     "240.0.0.0/4 ::/128 ::1/128 ::ffff:0:0/96 64:ff9b::/96 100::/64 2001::/23 2001:db8::/32 "
     "2002::/16 fc00::/7 fe80::/10"}};

constexpr std::string_view unforwardable =
    "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 192.0.0.0/24 192.0.2.0/24 198.51.100.0/24 "
    "203.0.113.0/24 240.0.0.0/4 ::/128 ::1/128 ::ffff:0:0/96 2001:db8::/32 fe80::/10";

constexpr auto interface_flags =
    std::to_array<std::pair<std::string_view, unsigned>>({{"up", IFF_UP},
                                                          {"broadcast", IFF_BROADCAST},
                                                          {"loopback", IFF_LOOPBACK},
                                                          {"pointtopoint", IFF_POINTOPOINT},
                                                          {"multicast", IFF_MULTICAST},
                                                          {"running", IFF_RUNNING}});

bool is_v4(const address& one) { return one.address.width == spec::ip_address::v4_width; }
bits host_mask(const address& one) { return spec::ip_network{one.address, one.prefix}.host_mask(); }
bits all_bits(const address& one) { return spec::ip_network{one.address, 0}.host_mask(); }
std::string text_of(const address& like, bits own) {
  return spec::ip_address{own & all_bits(like), like.address.width}.text();
}

bool is_within(const address& one, std::string_view networks) {
  return std::ranges::any_of(spec::words(networks), [&](std::string_view cidr) {
    spend(8);
    auto network = spec::parse_network(cidr);
    if (const auto single = spec::parse_address(cidr)) network = {*single, single->width};
    if (!network) reject(R"(a network must be written like "10.0.0.0/8")");
    return network->first.width == one.address.width && network->prefix <= one.prefix &&
           (one.address.bits & ~network->host_mask()) == network->first.bits;
  });
}

std::string attribute(const address& one, const std::string& name) {
  const bits own = one.address.bits;
  const bits first = own & ~host_mask(one);
  const bits last = own | host_mask(one);
  const bits reserved = is_v4(one) && one.prefix < 31 ? 1 : 0;
  std::vector<std::string_view> flags;
  for (const auto& [word, bit] : interface_flags) {
    if ((one.flags & bit) != 0) flags.push_back(word);
  }
  if (name == "address" || name == "host") return one.address.text();
  if (name == "name") return one.name;
  if (name == "flags") return fmt::format("{}", fmt::join(flags, "|"));
  if (name == "type") return is_v4(one) ? "IPv4" : "IPv6";
  if (name == "string" && host_mask(one) == 0) return one.address.text();
  if (name == "string") return fmt::format("{}/{}", one.address.text(), one.prefix);
  if (name == "network") return text_of(one, first);
  if (name == "netmask") return text_of(one, ~host_mask(one));
  if (name == "mask_bits") return std::to_string(one.prefix);
  if (name == "first_usable") return text_of(one, first + reserved);
  if (name == "last_usable") return text_of(one, last - reserved);
  if (name == "broadcast") return text_of(one, last);
  if (name == "size") return fmt::to_string(host_mask(one) + 1);
  if (name == "uint32" || name == "uint128") return fmt::to_string(own);
  if (name == "hex") return fmt::format("{:0{}x}", own, one.address.width / 4);
  if (name == "binary") return fmt::format("{:0{}b}", own, one.address.width);
  if (name == "port") return "0";
  reject("an address has no attribute {:?}", name);
}

bool has_flag(const address& one, std::string_view word) {
  if (word == "down") return (one.flags & IFF_UP) == 0;
  if (word == "forwardable") return !is_within(one, unforwardable);
  if (word == "unspecified") return one.address.bits == 0;
  if (word == "link-local unicast") return is_within(one, "169.254.0.0/16 fe80::/10");
  if (word == "link-local multicast") return is_within(one, "224.0.0.0/24 ff02::/16");
  if (word == "interface-local multicast") return is_within(one, "ff01::/16");
  if (word == "global unicast") {
    return !is_within(one, "127.0.0.0/8 169.254.0.0/16 224.0.0.0/4 ::1/128 fe80::/10 ff00::/8");
  }
  for (const auto& [name, bit] : interface_flags) {
    if (name == (word == "point-to-point" ? "pointtopoint" : word)) return (one.flags & bit) != 0;
  }
  reject("an address has no flag {:?}", word);
}

bool matches(const address& one, const std::string& selector, const std::string& wanted) {
  if (selector == "name" || selector == "address" || selector == "port") {
    spend(wanted.size() + 1, 64 * step_cost);
    const RE2 pattern(wanted, RE2::Quiet);
    if (!pattern.ok()) reject("{:?} is not a regular expression", wanted);
    return RE2::PartialMatch(attribute(one, selector == "address" ? "string" : selector), pattern);
  }
  const std::string lower = spec::to_lower(wanted);
  const auto choices = spec::split(lower, "|");
  if (selector == "flag" || selector == "flags") {
    return std::ranges::all_of(choices, [&](auto word) { return has_flag(one, word); });
  }
  return std::ranges::any_of(choices, [&](std::string_view choice) {
    if (selector == "network") return is_within(one, choice);
    if (selector == "size") return choice == attribute(one, "mask_bits");
    if (selector == "type") {
      if (!spec::is_one_of(choice, "ip ipv4 ipv6 unix")) reject("there is no type {:?}", choice);
      return choice == "ip" || choice == (is_v4(one) ? "ipv4" : "ipv6");
    }
    if (selector != "rfc" && selector != "rfcs") reject("there is no selector {:?}", selector);
    const auto known = special_networks.find(choice);
    if (known == special_networks.end()) reject("RFC {:?} is not supported", choice);
    return is_within(one, known->second);
  });
}

addresses filtered(addresses all, const std::string& selector, const std::string& wanted,
                   bool keeps = true) {
  std::erase_if(all, [&](const address& one) { return matches(one, selector, wanted) != keeps; });
  return all;
}

std::weak_ordering order_by(std::string_view key, const address& one, const address& other) {
  const auto by = [&](auto part) { return part(one) <=> part(other); };
  if (key == "default") return by([](const address& it) { return !it.has_default_route; });
  if (key == "name") return one.name <=> other.name;
  if (key == "type") return one.address.width <=> other.address.width;
  if (key == "private") return by([](const address& it) { return !matches(it, "rfc", "6890"); });
  if (!spec::is_one_of(key, "address port size")) reject("addresses cannot be sorted by {:?}", key);
  if (key == "port" || is_v4(one) != is_v4(other)) return std::weak_ordering::equivalent;
  return key == "size" ? one.prefix <=> other.prefix : one.address.bits <=> other.address.bits;
}

// By insertion, as addresses of two families have no order and must stay as Nomad leaves them.
addresses sorted(addresses all, const std::string& keys) {
  const std::string lower = spec::to_lower(keys);
  const auto precedes = [&](const address& one, const address& other) {
    for (std::string_view key : spec::split(lower, ",")) {
      spend(1);
      key = spec::trim(key);
      const bool descends = key.starts_with('-');
      if (descends || key.starts_with('+')) key.remove_prefix(1);
      const auto order = order_by(key, one, other);
      if (std::is_neq(order)) return std::is_lt(order) != descends;
    }
    return false;
  };
  for (std::size_t next = 1; next < all.size(); ++next) {
    for (std::size_t at = next; at > 0 && precedes(all[at], all[at - 1]); --at)
      std::swap(all[at], all[at - 1]);
  }
  return all;
}

address unpack_one(const value& given) {
  return {.name = given["Name"].string(),
          .flags = static_cast<unsigned>(given["flags"].integer()),
          .address = spec::parse_address(given["address"].string()).value_or(spec::ip_address()),
          .prefix = static_cast<int>(std::clamp<std::int64_t>(given["prefix"].integer(), 0, 128)),
          .has_default_route = given["default"].is_true()};
}

constexpr std::array address_methods{function{
    "Attr", 1, 1, [](arguments a) -> value { return attribute(unpack_one(a[0]), a.name(1)); }}};
constexpr type address_type{.name = "sockaddr.IfAddr", .methods = address_methods};

addresses unpack(const value& given) {
  addresses all;
  for (const value& one : given.is(value::kind::record) ? value::list{given} : given.items()) {
    if (one.named_type() != &address_type) one.reject_as("addresses");
    spend(8);
    all.push_back(unpack_one(one));
  }
  return all;
}

value pack(std::span<const address> all) {
  value::list packed;
  for (const address& one : all) {
    packed.emplace_back(address_type, value::record{{"SockAddr", attribute(one, "string")},
                                                    {"Name", one.name},
                                                    {"flags", one.flags},
                                                    {"address", one.address.text()},
                                                    {"prefix", one.prefix},
                                                    {"default", one.has_default_route}});
  }
  return packed;
}

addresses forwardable(arguments given, bool are_private) {
  addresses usable = filtered(given.around().interfaces(), "flags", "forwardable|up");
  return filtered(sorted(std::move(usable), "default,type,size"), "rfc", "6890", are_private);
}

addresses of_interface(arguments given) {
  return sorted(filtered(given.around().interfaces(), "name", given.name(0)), "type,size");
}

value joined(const addresses& all, const std::string& name, const std::string& separator = " ") {
  check_text_size(all.size(), separator.size());
  std::vector<std::string> parts;
  for (const address& one : all) parts.push_back(attribute(one, spec::to_lower(name)));
  return fmt::format("{}", fmt::join(parts, separator));
}

value of_first(addresses all, const std::string& name = "address") {
  all.resize(std::min<std::size_t>(all.size(), 1));
  return joined(all, name);
}

template <bool Keeps>
value select(arguments given) {
  return pack(filtered(unpack(given[2]), spec::to_lower(given.name(0)), given.name(1), Keeps));
}

value default_interfaces(arguments given) {
  addresses all = given.around().interfaces();
  std::erase_if(all, [](const address& one) { return !one.has_default_route; });
  return pack(all);
}

// A negative offset counts from the end.
value offset(arguments given) {
  const addresses all = unpack(given[1]);
  const auto size = std::ssize(all);
  const std::int64_t skipped = given.integer(0);
  if (skipped > size || skipped < -size) reject("there are only {} addresses", size);
  return pack(std::span(all).subspan(skipped < 0 ? size + skipped : skipped));
}

value limit(arguments given) {
  const addresses all = unpack(given[1]);
  return pack(std::span(all).first(std::clamp<std::int64_t>(given.integer(0), 0, std::ssize(all))));
}

value unique(arguments given) {
  addresses all = unpack(given[1]);
  const std::string name = spec::to_lower(given.name(0));
  const auto repeats =
      std::ranges::unique(all, {}, [&](const address& one) { return attribute(one, name); });
  all.erase(repeats.begin(), repeats.end());
  return pack(all);
}

value math(arguments given) {
  const std::string operation = spec::to_lower(given.name(0));
  const std::string written = given.name(1);
  const auto amount = spec::parse_integer<std::int64_t>(written.substr(written.starts_with('+')));
  if (!amount) reject(R"(the amount must be written like "+2" or "-1")");
  addresses all = unpack(given[2]);
  for (address& one : all) {
    bits& own = one.address.bits;
    if (operation == "address") {
      own = (own + *amount) & all_bits(one);
    } else if (operation == "network") {
      own = (own & ~host_mask(one)) | (static_cast<bits>(*amount) & host_mask(one));
    } else if (operation == "mask" && *amount >= 0 && *amount <= one.address.width) {
      own &= ~spec::ip_network{one.address, static_cast<int>(*amount)}.host_mask();
      one.prefix = std::min(one.prefix, static_cast<int>(*amount));
    } else {
      reject("it does address, network, or mask with a length that the address has");
    }
  }
  return pack(all);
}

constexpr auto table = std::to_array<function>({
    {"GetAllInterfaces", 0, 0, [](arguments a) { return pack(a.around().interfaces()); }},
    {"GetDefaultInterfaces", 0, 0, default_interfaces},
    {"GetPrivateInterfaces", 0, 0, [](arguments a) { return pack(forwardable(a, true)); }},
    {"GetPublicInterfaces", 0, 0, [](arguments a) { return pack(forwardable(a, false)); }},
    {"GetPrivateIP", 0, 0, [](arguments a) { return of_first(forwardable(a, true)); }},
    {"GetPublicIP", 0, 0, [](arguments a) { return of_first(forwardable(a, false)); }},
    {"GetPrivateIPs", 0, 0, [](arguments a) { return joined(forwardable(a, true), "address"); }},
    {"GetPublicIPs", 0, 0, [](arguments a) { return joined(forwardable(a, false), "address"); }},
    {"GetInterfaceIP", 1, 1,
     [](arguments a) { return of_first(filtered(of_interface(a), "flag", "forwardable")); }},
    {"GetInterfaceIPs", 1, 1, [](arguments a) { return joined(of_interface(a), "address"); }},
    {"include", 3, 3, select<true>},
    {"exclude", 3, 3, select<false>},
    {"sort", 2, 2, [](arguments a) { return pack(sorted(unpack(a[1]), a.name(0))); }},
    {"attr", 2, 2, [](arguments a) { return of_first(unpack(a[1]), a.name(0)); }},
    {"join", 3, 3, [](arguments a) { return joined(unpack(a[2]), a.name(0), a.name(1)); }},
    {"limit", 2, 2, limit},
    {"offset", 2, 2, offset},
    {"unique", 2, 2, unique},
    {"math", 3, 3, math},
});

class machine final : public surroundings {
 public:
  explicit machine(addresses all) : all_(std::move(all)) {}
  addresses interfaces() override { return all_; }

 private:
  addresses all_;
};

}  // namespace

std::span<const function> address_functions() { return table; }

result<std::string> render_address(std::string_view name, std::string_view source,
                                   std::vector<interface_address> interfaces) {
  const auto parsed = parse(source, {.name = std::string(name), .functions = dialect::address});
  if (!parsed) return fail(parsed);
  // Dot is every address, as in go-sockaddr.
  const value dot = pack(interfaces);
  machine own(std::move(interfaces));
  return render(**parsed, dot, own, missing_key::error);
}

}  // namespace troupe::templating
