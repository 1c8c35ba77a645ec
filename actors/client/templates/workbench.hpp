// Renders one task's templates, and holds the subscriptions that they need. It works on the
// premises' threads, one call at a time.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "actors/client/templates/files.hpp"
#include "actors/client/templates/sources.hpp"

namespace troupe::client::templates {

// Something that a template needs and does not have.
struct lack {
  std::string name;
  std::string explanation;  // It reads after the name and a comma.
  std::string remedy;
  bool is_known = false;  // Rather than not yet answered.
};

struct draft {
  std::vector<lack> lacking;  // If any, the rest means nothing.
  std::string error;
  std::string text;
  std::string output;  // These two are digests, as in the note.
  std::string inputs;
};

struct survey {
  std::map<int, draft> drafts;  // By the template's place in its task.
  bool reads_files = false;     // Nothing tells when those change.
};

// What a look at the ledger gave.
struct commission {
  drivers::task_context context;
  vault_access vault;
  std::optional<bool> builtin_services;  // Unset until the servers have said.
  std::string task_token;                // For the servers. Empty while ACLs are off.
};

class workbench {
 public:
  // With `starts_afresh`, it gets new secrets in place of those that it kept.
  workbench(premises& home, std::shared_ptr<sources> shared, std::function<void()> changed,
            bool starts_afresh)
      : home_(home),
        sources_(std::move(shared)),
        changed_(std::move(changed)),
        has_loaded_kept_(starts_afresh) {}

  // Those in `rendered` have been before, and may have lost their `source` since.
  survey render(const commission& given, const std::set<int>& rendered);

 private:
  class pass;
  struct subscribed {
    std::unique_ptr<subscription> open;
    bool is_secret = false;
    bool is_used = false;
  };

  draft render(const commission& given, const task_files& files,
               const drivers::variables& environment, int place, survey& made);
  news consult(const dependency& needed, const commission& given, bool may_begin);
  void keep_secrets(const task_files& files, bool is_complete);

  premises& home_;
  const std::shared_ptr<sources> sources_;
  const std::function<void()> changed_;
  std::map<std::string, subscribed> subscriptions_;
  std::string token_;
  bool has_loaded_kept_;
  pb::KeptSecrets kept_;
};

// What the task's `env` templates hold now. A later one wins.
drivers::variables environment_in(const task_files& files, const pb::Task& task);

}  // namespace troupe::client::templates
