// Jobs and assignments, as the servers would send them.
#pragma once

#include <fmt/format.h>
#include <google/protobuf/text_format.h>
#include <stdexcept>
#include <string>

#include "state/schema/session.pb.h"

namespace troupe::testing {

inline void merge_text(google::protobuf::Message& message, const std::string& text) {
  if (!google::protobuf::TextFormat::MergeFromString(text, &message)) {
    throw std::runtime_error("cannot read " + text);
  }
}

template <class Message>
Message from_text(const std::string& text) {
  Message message;
  merge_text(message, text);
  return message;
}

// The text of a raw_exec task, for a group. `more` holds other fields.
inline std::string task_text(const std::string& name, const std::string& script = "exec sleep 600",
                             const std::string& more = "") {
  auto task = from_text<pb::Task>(more);
  task.set_name(name);
  task.set_driver("raw_exec");
  auto& config = *task.mutable_config()->mutable_fields();
  config["command"].set_string_value("/bin/sh");
  for (const auto& word : {std::string("-c"), script}) {
    config["args"].mutable_list_value()->add_values()->set_string_value(word);
  }
  return fmt::format("tasks {{ {} }} ", task.ShortDebugString());
}

inline pb::Job job_with(const std::string& type, const std::string& group) {
  return from_text<pb::Job>(
      fmt::format(R"(type: "{}" task_groups {{ name: "app" {} }})", type, group));
}

// The types of a task's events, joined by commas.
inline std::string story_of(const pb::TaskState& state) {
  std::string story;
  for (const auto& event : state.events()) story += (story.empty() ? "" : ",") + event.type();
  return story;
}

}  // namespace troupe::testing
