#include "event.hpp"

#include "formats/json.hpp"

namespace runbench::mlperf {

std::optional<double> Event::progress() const {
  for (const char* name : {"samples_count", "epoch_num", "step_num"}) {
    if (metadata[name].is_number()) return metadata[name].if_number();
  }
  return std::nullopt;
}

std::optional<Event> read_event(std::string_view text) {
  const Value json = formats::parse_json_prefix(text).value_or(Value());
  if (!json.is_map() || !json["key"].is_string()) return std::nullopt;
  const std::optional<double> time_ms = json["time_ms"].if_number();
  if (!time_ms) return std::nullopt;
  return Event{json["key"].text(), *time_ms, json["value"],
               json["metadata"].is_map() ? json["metadata"] : Value()};
}

}  // namespace runbench::mlperf
