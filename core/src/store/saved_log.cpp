#include "store/saved_log.hpp"

namespace runbench::store {

std::string_view SavedLog::preview() {
  const std::string_view bytes = file_.read();
  previewed_ += bytes;
  return bytes;
}

std::vector<std::string> SavedLog::feed(measure::LogReader& reader, bool may_read_ahead) && {
  for (std::size_t done = 0; done < previewed_.size(); done += logs::kLargestChunk)
    reader.feed(std::string_view(previewed_).substr(done, logs::kLargestChunk));
  std::string().swap(previewed_);
  if (may_read_ahead) {
    reader.feed_with_read_ahead(file_);
  } else {
    for (auto bytes = file_.read(); !bytes.empty(); bytes = file_.read()) reader.feed(bytes);
  }
  reader.end_file(false);
  return file_.warnings();
}

}  // namespace runbench::store
