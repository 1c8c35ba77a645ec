#pragma once

#include <google/protobuf/message.h>
#include <google/protobuf/struct.pb.h>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "state/json/codec.hpp"
#include "state/json/plan.hpp"

namespace troupe::json {

// What a parser met. An object or a list is met at its opening bracket.
struct item {
  enum class kind { null, boolean, number, string, object, list };
  kind is = kind::null;
  std::string_view text;  // As written for a boolean or number, and unescaped for a string.
};

// Fills messages from a parser's events. After a call returns false, problem() says why.
class builder {
 public:
  using source = std::function<google::protobuf::Message*()>;

  // With `many` the document is a list, and each of its elements takes a message from `next`.
  builder(source next, bool many, unknown_keys unknown);

  // Elements are those of lists and maps. What is skipped as unknown does not count.
  struct amounts {
    std::size_t objects = 0;
    std::size_t elements = 0;
  };
  void bound(amounts most) { most_ = most; }

  bool take(const item& met);
  bool take_key(std::string_view key);
  bool close();

  const std::string& problem() const { return problem_; }

 private:
  // An object or list that is open.
  struct frame {
    enum class kind { roots, record, list, map, any_object, any_list, unknown };
    kind is = kind::record;
    google::protobuf::Message* message = nullptr;
    const message_plan* plan = nullptr;
    const field_plan* field = nullptr;  // In a record, that of `key`, or null if it is unknown.
    std::string key;
    int count = 0;  // Of values met.
  };

  bool take_root(const item& met);
  bool take_member(google::protobuf::Message& record, const field_plan& field, const item& met);
  bool take_entry(const frame& map, const item& met);
  bool take_unknown(const item& met);
  bool fill_field(google::protobuf::Message& record, const field_plan& field, const item& met);
  bool fill_scalar(google::protobuf::Message& record, const field_plan& field, const item& met);
  bool fill_message(google::protobuf::Message& into, const message_plan& plan, const item& met);
  bool fill_any(google::protobuf::Value& into, const item& met);
  bool open(frame opened);
  bool expect(std::string_view wanted, const item& met);
  bool refuse(std::string_view why);

  source next_;
  bool many_;
  unknown_keys unknown_;
  std::vector<frame> frames_;
  amounts made_;
  amounts most_{SIZE_MAX, SIZE_MAX};
  std::string problem_;
};

}  // namespace troupe::json
