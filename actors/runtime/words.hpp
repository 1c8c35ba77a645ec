#pragma once

#include <vector>

#include "state/json/codec.hpp"

namespace troupe::runtime {

// An enum's text for a `standing`, which is asked for too often to go through reflection each time.
template <class Enum>
const char* word_for(Enum value) {
  static const auto& words = *[] {
    auto* all = new std::vector<const char*>;  // Actors may still run while the program exits.
    const auto* type = google::protobuf::GetEnumDescriptor<Enum>();
    while (const auto* next = type->FindValueByNumber(static_cast<int>(all->size()))) {
      all->push_back(json::text_of(*next).c_str());
    }
    return all;
  }();
  return words.at(value);
}

}  // namespace troupe::runtime
