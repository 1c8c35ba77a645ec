// The input is JSON, or else a record's bytes.
#include "state/json/request.hpp"
#include "state/schema/records.pb.h"
#include "tests/fuzz/target.hpp"

namespace troupe::fuzz {
namespace {

template <class Record>
void try_as(std::string_view input) {
  Record lenient;
  const bool is_read = json::decode(input, lenient).has_value();
  Record strict;
  const bool is_known = json::decode_request(input, strict, json::unknown_keys::refuse).has_value();
  expect(is_read || !is_known, "what is read strictly is also read leniently");
  if (!is_read) return;

  const auto written = json::encode(lenient);
  Record again;
  expect(json::decode(written, again, json::unknown_keys::refuse).has_value(),
         "what is written can be read");
  expect(json::encode(again) == written, "reading and writing again changes nothing");
  Record stored;
  expect(stored.ParseFromString(lenient.SerializeAsString()), "what is read can be stored");

  const auto laid_out = json::pretty(input);
  again.Clear();
  expect(laid_out && json::decode(*laid_out, again) && json::encode(again) == written,
         "laying out changes no meaning");
}

template <class Record>
void try_as_bytes(std::string_view input) {
  const google::protobuf::LogSilencer quiet;
  Record stored;
  if (!stored.ParseFromArray(input.data(), static_cast<int>(input.size()))) return;
  expect(json::pretty(json::encode(stored)).has_value(), "any record gives valid JSON");
}

}  // namespace

// Between them these have a field of every shape.
void try_input(std::string_view input) {
  try_as<pb::Job>(input);
  try_as<pb::Node>(input);
  try_as<pb::Evaluation>(input);
  try_as_bytes<pb::Job>(input);
  try_as_bytes<pb::Evaluation>(input);
  std::vector<pb::Constraint> rules;
  std::ignore = json::decode_list(input, [&] { return &rules.emplace_back(); });
}

}  // namespace troupe::fuzz
