// Writes the files of experiment trackers, from the descriptions of their formats.
#pragma once

#include <fmt/format.h>
#include <sqlite3.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace runbench::test::tracker {

using Scalars = std::vector<std::pair<std::string, double>>;
using Records = std::vector<std::string>;

template <class Number>
std::string raw(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// A plain CRC, so that the plugin's is checked against another implementation.
inline std::uint32_t crc(std::string_view bytes, std::uint32_t reversed_polynomial) {
  std::uint32_t sum = ~0U;
  for (const char byte : bytes) {
    sum ^= static_cast<std::uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) sum = (sum >> 1U) ^ ((sum & 1U) * reversed_polynomial);
  }
  return ~sum;
}

// The fields of a protobuf message.

inline std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  return bytes + static_cast<char>(value);
}
inline std::string integer(unsigned field, std::int64_t value) {
  return value == 0 ? "" : varint(field << 3U) + varint(value);
}
inline std::string nested(unsigned field, const std::string& bytes) {
  return varint(field << 3U | 2U) + varint(bytes.size()) + bytes;
}
template <class Number>
std::string fixed(unsigned field, Number value) {
  return varint(field << 3U | (sizeof value == 8 ? 1U : 5U)) + raw(value);
}

// TensorBoard.

/// An event whose summary has one value, of which `content` gives the fields after the tag.
inline std::string summary(std::int64_t step, double time, const std::string& tag,
                           const std::string& content) {
  return fixed(1, time) + integer(2, step) + nested(5, nested(1, nested(1, tag) + content));
}
inline std::string scalar(std::int64_t step, double time, const std::string& tag, double value) {
  return summary(step, time, tag, fixed(2, static_cast<float>(value)));
}
inline std::string plugin_data(const std::string& plugin, const std::string& content = "") {
  return nested(9, nested(1, nested(1, plugin) + nested(2, content)));
}
inline std::string purge(std::int64_t step) { return integer(2, step) + nested(7, integer(1, 1)); }

inline std::string with_checksum(const std::string& bytes) {
  return bytes + raw(std::rotr(crc(bytes, 0x82F63B78), 15) + 0xA282EAD8U);
}

inline std::string event_file(const Records& events) {
  const auto framed = [](const std::string& event) {
    return with_checksum(raw(std::uint64_t{event.size()})) + with_checksum(event);
  };
  std::string file = framed(nested(3, "brain.Event:2"));
  for (const std::string& event : events) file += framed(event);
  return file;
}

// Weights & Biases.

/// Spells a number as Python's `json` module does.
inline std::string json_number(double value) {
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return std::isnan(value) ? "NaN" : fmt::format("{}", value);
}

inline std::string item(const std::string& key, const std::string& json) {
  return nested(1, nested(1, key) + nested(16, json));
}
inline std::string history(std::int64_t step, double time, const Scalars& scalars,
                           std::string items = "") {
  for (const auto& [key, value] : scalars) items += item(key, json_number(value));
  return nested(
      2, items + item("_step", std::to_string(step)) + item("_timestamp", json_number(time)));
}
inline std::string exit_record(int code) { return nested(18, integer(1, code)); }

inline std::string wandb_file(const Records& records) {
  constexpr std::size_t kBlock = 32768;
  constexpr std::size_t kHeader = 7;
  std::string file(":W&B\xE1\xBE\0", kHeader);
  for (std::string_view record : records) {
    bool is_first = true;
    do {
      if (const std::size_t left = kBlock - file.size() % kBlock; left < kHeader)
        file.append(left, '\0');
      const std::string_view data = record.substr(0, kBlock - file.size() % kBlock - kHeader);
      record.remove_prefix(data.size());
      const char whole_or_first = record.empty() ? 1 : 2;
      const char last_or_middle = record.empty() ? 4 : 3;
      const std::string typed =
          (std::exchange(is_first, false) ? whole_or_first : last_or_middle) + std::string(data);
      file += raw(crc(typed, 0xEDB88320)) + raw(static_cast<std::uint16_t>(data.size())) + typed;
    } while (!record.empty());
  }
  return file;
}

// MLflow.

inline constexpr const char* kMlflowTables =
    "CREATE TABLE runs (run_uuid, name, status, start_time, lifecycle_stage);"
    "CREATE TABLE params (key, value, run_uuid);"
    "CREATE TABLE metrics (key, value, timestamp, run_uuid, step, is_nan);";

inline std::string insert_run(const std::string& name, const std::string& status,
                              const std::string& stage = "active") {
  return fmt::format("INSERT INTO runs VALUES ('id-{0}', '{0}', '{1}', 0, '{2}');", name, status,
                     stage);
}
inline std::string insert_metric(const std::string& run, std::int64_t step, double time,
                                 const std::string& key, double value) {
  return fmt::format("INSERT INTO metrics VALUES ('{}', {}, {:.0f}, 'id-{}', {}, {:d});", key,
                     std::isnan(value) ? 0 : value, time * 1000, run, step, std::isnan(value));
}

/// A connection that may write.
class Connection {
 public:
  explicit Connection(const std::string& file) { sqlite3_open(file.c_str(), &connection_); }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { sqlite3_close(connection_); }

  void execute(const std::string& sql) const {
    if (sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
      throw std::runtime_error(sqlite3_errmsg(connection_));
  }

  std::string bytes() const {
    sqlite3_int64 size = 0;
    unsigned char* const data = sqlite3_serialize(connection_, "main", &size, 0);
    std::string copy(data, data + size);
    sqlite3_free(data);
    return copy;
  }

 private:
  sqlite3* connection_ = nullptr;
};

inline std::string mlflow_database(const std::string& inserts) {
  const Connection database(":memory:");
  database.execute(kMlflowTables + inserts);
  return database.bytes();
}

}  // namespace runbench::test::tracker
