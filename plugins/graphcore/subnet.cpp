#include "subnet.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "formats/host_name.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::graphcore {
namespace {

constexpr const char* kSubnetHint = "give MPI's network with --subnet, as in 10.1.0.0/16";

/// The first two bytes of an IPv4 address.
using Prefix = std::uint32_t;

bool is_loopback(Prefix prefix) { return prefix >> 8U == IN_LOOPBACKNET; }

std::string cidr(Prefix prefix) {
  return fmt::format("{}.{}.0.0/16", prefix >> 8U, prefix & 0xffU);
}

std::vector<Prefix> prefixes_of(const Value& host) {
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const std::string name = formats::without_user(host.text());
  if (const int status = ::getaddrinfo(name.c_str(), nullptr, &hints, &first); status != 0) {
    throw Error(host.where(),
                fmt::format("cannot find an IPv4 address for {}: {}", name, ::gai_strerror(status)),
                fmt::format("if only ssh knows the name, {}", kSubnetHint));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  std::vector<Prefix> prefixes;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next)
    prefixes.push_back(ntohl(reinterpret_cast<sockaddr_in*>(entry->ai_addr)->sin_addr.s_addr) >>
                       16U);
  return prefixes;
}

/// Validates `--subnet`. Open MPI also accepts interface names, and lists.
std::string checked(const Value& subnet) {
  const auto is_allowed = [](char c) {
    return scan::is_word(c) || scan::contains("./,-:", {&c, 1});
  };
  const std::string& text = subnet.text();
  const bool lacks_length = !text.empty() && scan::is_digit(text[0]) && !scan::contains(text, "/");
  if (text.empty() || lacks_length || text[0] == '-' || !std::ranges::all_of(text, is_allowed))
    throw Error(subnet.where(), subnet.quoted() + " is not a network", kSubnetHint);
  return text;
}

}  // namespace

std::string subnet_of(const Value& hosts, const Value& chosen) {
  if (!chosen.is_null()) return checked(chosen);
  std::vector<std::vector<Prefix>> all;
  for (const Value& host : hosts.list()) all.push_back(prefixes_of(host));

  // Many machines resolve their own name to 127.0.1.1, which does not identify their network.
  const auto is_only_loopback = [](const auto& own) {
    return std::ranges::all_of(own, is_loopback);
  };
  if (!std::ranges::all_of(all, is_only_loopback)) std::erase_if(all, is_only_loopback);

  for (const Prefix prefix : all.front()) {
    const auto has_it = [&](const auto& own) { return std::ranges::count(own, prefix) > 0; };
    if (std::ranges::all_of(all, has_it)) return cidr(prefix);
  }
  throw Error(
      hosts.where(),
      fmt::format("the hosts are not all in {}, as the first is", cidr(all.front().front())),
      kSubnetHint);
}

}  // namespace runbench::graphcore
