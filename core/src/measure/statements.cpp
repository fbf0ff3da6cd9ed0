#include "measure/statements.hpp"

#include <re2/re2.h>

#include <cmath>
#include <string>

namespace runbench::measure {

/// A trainer that lists all its settings also names those that are off, so the values count.
void Statements::read_settings(std::string_view text) {
  static const RE2 scaling(
      R"((?i)--(?:fp16|amp)(?:\s*$|\s+-|[= ]1\b)|\b(?:use_)?fp16(?:_enabled)?["']?[\s.:=]+true)"
      R"(|(?:precision|amp_dtype|--dtype)["']?[\s.:=]+["']?(?:torch\.)?(?:fp|float)?16\b)"
      R"(|Using 16bit|overflow\W.*skipping)"
      R"(|(?:^|[^\w-])(?:loss|grad)[ _]?scale["']?[\s:=]+["']?(?:[1-9]\d|[2-9]))",
      RE2::Latin1);
  static const RE2 no_clipping(
      R"((?i)(?:max[_-]grad[_-]norm|clip[_-](?:grad[\w-]*|norm)|grad(?:ient)?[_-]clip\w*))"
      R"(["']?(?: \.{2,})?[\s:=]+(?:(?:0|0\.0+|-1|-1\.0)(?:$|[^\w.])|none|null))",
      RE2::Latin1);
  scales_loss = scales_loss || RE2::PartialMatch(text, scaling);
  skips_clipping = skips_clipping || RE2::PartialMatch(text, no_clipping);
}

/// Python prints an exact 0 as `0.0`, so only two or more decimals show rounding.
void Statements::read_step(std::string_view line) {
  static const RE2 zero(R"((?i)(?:grad(?:ient)?[ _]?|\bg)norm["']?[\s:=]+0\.(00+)\b)", RE2::Latin1);
  std::string decimals;
  resolution_of_norm =
      RE2::PartialMatch(line, zero, &decimals) ? std::pow(10.0, -std::ssize(decimals)) : 0;
  end_line = 0;
  has_bare_done = has_later_loss = false;
  read_settings(line);
}

/// A bare `done` does not count, since a wrapper prints it whatever has happened. Nor does the
/// count of an early stopping's patience.
void Statements::read_after_step(std::string_view line, std::int64_t number) {
  static const RE2 end(
      R"((?i)\bearly[ _-]?stop(?:ping|ped)?(?:[:,]? (?:triggered|at|after|because|on|no|loss|val)\w*\b|\W*$))"
      R"(|\bstop(?:ping|ped)? (?:the )?(?:training|early)|signaling trainer to stop|\bconverged\b)"
      R"(|\b(?:patience|budget|target|time limit)\b.{0,30}\b(?:exhausted|reached|exceeded))"
      R"(|\breached (?:the )?target|\bfinal (?:\w+ )?(?:loss|accuracy)|train_runtime)"
      R"(|\btraining (?:is |has |was )?(?:complete|finished|done|ended|stopped|took))"
      R"(|\b(?:finished|done|end of|completed) training)",
      RE2::Latin1);
  static const RE2 denial(
      R"((?i)\bnot (?:yet )?(?:converged|reached)|(?:converged|reached)\W+false)", RE2::Latin1);
  if (end_line == 0 && RE2::PartialMatch(line, end) && !RE2::PartialMatch(line, denial))
    end_line = number;
  static const RE2 done(R"((?i)\W*(?:all )?(?:done|finished)\W*)", RE2::Latin1);
  static const RE2 loss(R"((?i)\b(?:val|eval|test)\w*[ /]?loss["']?[\s:=]+["']?-?[0.]*[1-9])",
                        RE2::Latin1);
  has_bare_done |= RE2::FullMatch(line, done);
  has_later_loss |= RE2::PartialMatch(line, loss);
  read_settings(line);
}

}  // namespace runbench::measure
