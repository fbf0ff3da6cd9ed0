#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "detector.hpp"
#include "reading.hpp"
#include "runbench/plugin/log_parser.hpp"

namespace runbench::general {

/// Passes the lines of a log to a `Reading`. If a later line shows that numbers such as `2,512`
/// were read with the wrong decimal mark, it reads the log again.
class GeneralParser : public LogParser {
 public:
  GeneralParser(const EntryReader& reader, RunSettings settings)
      : unused_reader_(reader),
        settings_(settings),
        reading_(std::in_place, reader, settings),
        detector_(reader) {}

  void parse(std::string_view line, Samples& out) override;
  void finish(Samples& out) override;
  bool detect(std::string_view line) const override;

 private:
  void read(std::string_view line, Samples& out);
  void read_again(Samples& out);

  EntryReader unused_reader_;
  RunSettings settings_;
  std::optional<Reading> reading_;
  std::string lines_;  ///< The log so far, while the decimal mark may still change.
  bool has_all_lines_ = true;
  bool has_misread_commas_ = false;
  mutable Detector detector_;
};

}  // namespace runbench::general
