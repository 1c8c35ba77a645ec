#include "spec/job/impact.hpp"

#include <google/protobuf/util/message_differencer.h>

#include "spec/schema/fields.hpp"
#include "state/records.hpp"

namespace troupe::spec {
namespace {

using google::protobuf::util::MessageDifferencer;

pb::Impact own_impact(const FieldDescriptor& described) {
  const auto& fields = schema_of(*described.containing_type()).fields;
  return fields[static_cast<std::size_t>(described.index())].impact;
}

// Skips each field whose impact is below `least`. What lies within a field that is compared at all
// has at least that impact unless it says otherwise.
class weaker_fields : public MessageDifferencer::IgnoreCriteria {
 public:
  weaker_fields(pb::Impact least, pb::Impact at_top) : least_(least), at_top_(at_top) {}

  bool IsIgnored(const Message& /*before*/, const Message& /*after*/,
                 const FieldDescriptor* described,
                 const std::vector<MessageDifferencer::SpecificField>& parents) override {
    const pb::Impact own = own_impact(*described);
    if (own != pb::IMPACT_INHERITED) return own < least_;
    return parents.empty() && at_top_ < least_;
  }

 private:
  pb::Impact least_;
  pb::Impact at_top_;
};

bool differ(const Message& before, const Message& after, pb::Impact least, pb::Impact at_top) {
  MessageDifferencer comparison;
  comparison.AddIgnoreCriteria(std::make_unique<weaker_fields>(least, at_top).release());
  if (least == pb::IMPACT_DESTRUCTIVE) {
    // The order in which these are written does not reach a running task.
    const auto by_label = [&](const Descriptor& owner, int number) {
      const FieldDescriptor* list = owner.FindFieldByNumber(number);
      comparison.TreatAsMap(list, schema_of(*list->message_type()).label);
    };
    by_label(*pb::TaskGroup::descriptor(), pb::TaskGroup::kTasksFieldNumber);
    by_label(*pb::Network::descriptor(), pb::Network::kReservedPortsFieldNumber);
    by_label(*pb::Network::descriptor(), pb::Network::kDynamicPortsFieldNumber);
  }
  return !comparison.Compare(before, after);
}

}  // namespace

bool same_specification(const pb::Job& before, const pb::Job& after) {
  return !differ(before, after, pb::IMPACT_IN_PLACE, pb::IMPACT_IN_PLACE);
}

bool is_destructive(const pb::Job& before, const pb::Job& after, std::string_view group) {
  const pb::TaskGroup* old_group = state::find_group(before, group);
  const pb::TaskGroup* new_group = state::find_group(after, group);
  return old_group == nullptr || new_group == nullptr ||
         differ(before, after, pb::IMPACT_DESTRUCTIVE, pb::IMPACT_IN_PLACE) ||
         differ(*old_group, *new_group, pb::IMPACT_DESTRUCTIVE, pb::IMPACT_IN_PLACE);
}

bool is_destructive(const pb::Task& before, const pb::Task& after) {
  return differ(before, after, pb::IMPACT_DESTRUCTIVE, pb::IMPACT_DESTRUCTIVE);
}

}  // namespace troupe::spec
