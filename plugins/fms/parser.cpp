#include "parser.hpp"

#include <cmath>

#include "metrics.hpp"

namespace runbench::fms {
namespace {

/// Either sign of divergence is harmless alone, unless the run ends on it.
std::optional<std::string> doubt_about(const Record& step) {
  if (divergence(step)) return std::nullopt;
  if (step["loss"]->value == 0)
    return "the last loss is 0: the Trainer may be hiding NaN, or every label is masked";
  if (const auto norm = step["grad_norm"]; norm && !std::isfinite(norm->value))
    return "the last grad_norm is not finite: training may have begun to diverge";
  return std::nullopt;
}

}  // namespace

bool TrainerParser::detect(std::string_view line) const {
  if (scan::contains(line, "sft_trainer") || scan::contains(line, "transformers/trainer.py"))
    return true;
  for (Record record; take_record(line, record);) {
    if (record.kind() != Record::Kind::step || record["epoch"] || record["learning_rate"])
      return true;
  }
  return false;
}

void TrainerParser::parse(std::string_view line, Samples& out) {
  while (take_record(line, record_)) {
    const Record& record = record_;
    switch (record.kind()) {
      case Record::Kind::step:
        begin_step(record, out);
        add(record, {attempt_.steps}, out);
        break;
      case Record::Kind::evaluation:
        add(record, {.step = attempt_.steps, .phase = Phase::evaluation}, out);
        break;
      case Record::Kind::closing:
        add(record, {}, out);
        attempt_.is_closed = true;
        out.complete();
        break;
      case Record::Kind::other: break;
    }
  }
}

/// A step after the closing record, or back at the first epoch, belongs to a new launch.
void TrainerParser::begin_step(const Record& record, Samples& out) {
  const double epoch = record["epoch"].value_or(Number{attempt_.epoch}).value;
  if (attempt_.is_closed || (epoch < attempt_.epoch && epoch <= attempt_.first_epoch)) {
    attempt_ = {};
    out.begin_attempt();
  } else if (epoch < attempt_.epoch) {
    out.warn(
        "the epoch falls back, as when a job resumes from a checkpoint; the steps of both launches "
        "were counted");
  }
  if (++attempt_.steps == 1) attempt_.first_epoch = epoch;
  attempt_.epoch = epoch;
  attempt_.doubt = doubt_about(record);
}

void TrainerParser::add(const Record& record, Samples::Point at, Samples& out) {
  if (const auto why = divergence(record)) out.fail(FailureKind::diverged, *why, kDivergenceHint);
  if (record[kTokenRate]) attempt_.has_whole_job_rate = record.kind() != Record::Kind::closing;
  for (const auto& [name, number] : measurements(record)) {
    if (described_.add(name).is_new) out.describe(metric_named(name));
    out.add(name, number, at);
  }
}

void TrainerParser::finish(Samples& out) {
  if (attempt_.has_whole_job_rate) {
    Metric throughput = metric_named("throughput");
    throughput.unit = kWholeJobRateUnit;
    out.describe(std::move(throughput));
  }
  if (attempt_.doubt) out.warn(*attempt_.doubt);
  if (attempt_.steps > 0 && !attempt_.is_closed)
    out.cut_short("the log has no closing record, so its loss is the last step's, not the mean");
}

}  // namespace runbench::fms
