// The two ends of a migration. The source's type has no way to write.
#pragma once

#include <functional>
#include <optional>

#include "apps/cli/api.hpp"

namespace troupe::cli::migrate {

// These two end the work on one object. Any other failure ends the migration.
struct unreadable : failure {
  using failure::failure;
};
struct refusal : failure {
  using failure::failure;
};

// How much of a cluster its token shows.
enum class sight : std::uint8_t { all_without_acls, all, part };

class cluster {
 public:
  // Gives the reply whatever its status.
  http_reply ask(const std::string& path, query parameters = {});
  // Gives the body of a reply that is a success.
  std::string read(const std::string& path, query parameters = {});
  // The same, or nothing for 404.
  std::optional<std::string> find(const std::string& path, query parameters = {});
  sight token_sight();

  // Visits each element of every page.
  template <class Message>
  void each_of(const std::string& path, query parameters,
               const std::function<void(Message&)>& visit) {
    each_page(path, std::move(parameters), [&](const http_reply& page) {
      for (auto& element : decode_list<Message>(page)) visit(element);
    });
  }

 protected:
  cluster(const api::settings& chosen, bool is_source);
  http_reply exchange(http_request request);
  http_reply accepted(http_reply reply) const;

 private:
  void each_page(const std::string& path, query parameters,
                 const std::function<void(const http_reply&)>& visit);

  bool is_source_;
  std::string region_;
  std::optional<http_client> http_;
};

class source : public cluster {
 public:
  explicit source(const api::settings& chosen) : cluster(chosen, true) {}
};

class destination : public cluster {
 public:
  explicit destination(const api::settings& chosen) : cluster(chosen, false) {}

  bool is_troupe();
  http_reply put(const std::string& path, const google::protobuf::Message& body,
                 query parameters = {});
};

}  // namespace troupe::cli::migrate
