#include "files.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <cerrno>
#include <system_error>

namespace runbench::trackers {
namespace {

constexpr std::uintmax_t kLargestText = std::uintmax_t{128} << 20U;
constexpr std::size_t kLargestYaml = std::size_t{64} << 10U;

std::string take_bytes(std::ifstream stream, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(stream.read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

}  // namespace

std::ifstream open_file(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (stream) return stream;
  throw Error(
      fmt::format("cannot read '{}': {}", file.string(), std::generic_category().message(errno)));
}

std::string head_of(const std::filesystem::path& file, std::size_t size) {
  return take_bytes(std::ifstream(file, std::ios::binary), size);
}

std::string text_of(const std::filesystem::path& file) {
  std::ifstream stream = open_file(file);
  const std::uintmax_t size = std::filesystem::file_size(file);
  if (size > kLargestText)
    throw Error(fmt::format("'{}' is larger than {} MiB", file.string(), kLargestText >> 20U));
  std::string text = take_bytes(std::move(stream), size);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

Value yaml_scalars_in(const std::filesystem::path& file) {
  if (!std::filesystem::is_regular_file(file)) return {};
  const std::string text = head_of(file, kLargestYaml + 1);
  if (text.size() > kLargestYaml) return {};
  try {
    Value scalars;
    for (const auto& member : YAML::Load(text)) {
      if (member.second.IsScalar()) scalars.set(member.first.Scalar(), member.second.Scalar());
    }
    return scalars;
  } catch (const YAML::Exception&) {
    return {};
  }
}

}  // namespace runbench::trackers
