// Reads the fields of a protobuf message without a schema. protozero does the same, but
// conda-forge does not package it.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string_view>

namespace runbench::trackers {

/// The bytes of a record are not what its format requires.
struct DamagedRecord : std::runtime_error {
  DamagedRecord() : std::runtime_error("a record is damaged") {}
};

template <class Number>
Number little_endian(std::string_view bytes) {
  static_assert(std::endian::native == std::endian::little);
  if (bytes.size() != sizeof(Number)) throw DamagedRecord();
  Number number{};
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

namespace protobuf {

struct Field {
  std::uint64_t number = 0;
  std::int64_t integer = 0;  ///< The value of a varint.
  std::string_view bytes;    ///< The value of any other type.
};

inline std::uint64_t take_varint(std::string_view& message) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !message.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(message.front());
    message.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80U) return value;
  }
  throw DamagedRecord();
}

/// Removes the next field from the message. Returns nothing at its end.
[[gnu::always_inline]] inline std::optional<Field> take_field(std::string_view& message) {
  enum WireType { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };
  if (message.empty()) return std::nullopt;
  const std::uint64_t key = take_varint(message);
  Field field{.number = key >> 3U};
  std::uint64_t size = 0;
  switch (key & 7U) {
    case varint: field.integer = static_cast<std::int64_t>(take_varint(message)); break;
    case fixed64: size = 8; break;
    case delimited: size = take_varint(message); break;
    case fixed32: size = 4; break;
    default: throw DamagedRecord();
  }
  if (size > message.size()) throw DamagedRecord();
  field.bytes = {message.data(), size};
  message.remove_prefix(size);
  return field;
}

/// Returns the first field with that number. An absent field is 0 and empty, as protobuf defines.
inline Field field(std::string_view message, std::uint64_t number) {
  while (const std::optional<Field> next = take_field(message)) {
    if (next->number == number) return *next;
  }
  return {};
}

/// Calls `visit(bytes)` for each value of a repeated field.
template <class Visit>
void for_each(std::string_view message, std::uint64_t number, Visit visit) {
  while (const std::optional<Field> next = take_field(message)) {
    if (next->number == number) visit(next->bytes);
  }
}

}  // namespace protobuf
}  // namespace runbench::trackers
