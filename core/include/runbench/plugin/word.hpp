#pragma once

#include <string>
#include <utility>
#include <vector>

namespace runbench {

/// One argument, variable value or path in a plan: text, and references to values that are known
/// only at launch. Text is never searched for placeholders and never seen by a shell.
class Word {
 public:
  enum class Kind {
    text,
    run_dir,
    result_dir,
    port,
    devices,
    variable,
    path_tail,
    node_rank,
    master_addr,
    fact
  };
  struct Part {
    Kind kind = Kind::text;
    std::string text;  ///< The text itself, or the name of the variable or fact.
    bool operator==(const Part&) const = default;
  };

  Word() = default;
  Word(std::string text) { append({Kind::text, std::move(text)}); }
  Word(const char* text) : Word(std::string(text)) {}
  explicit Word(Part part) { append(std::move(part)); }

  /// The fresh directory of this run, or of the set-up.
  static Word run_dir() { return Word(Part{Kind::run_dir, {}}); }
  /// The result directory, which the set-up and all runs share.
  static Word result_dir() { return Word(Part{Kind::result_dir, {}}); }
  /// A free TCP port, the same throughout one run.
  static Word port() { return Word(Part{Kind::port, {}}); }
  /// The run's devices, separated by commas.
  static Word devices() { return Word(Part{Kind::devices, {}}); }
  /// The node's rank in its job, counted from 0. A trainer that refers to this or to `master_addr`
  /// is started on every node.
  static Word node_rank() { return Word(Part{Kind::node_rank, {}}); }
  /// The address of the job's first node, where `port` is free.
  static Word master_addr() { return Word(Part{Kind::master_addr, {}}); }
  /// What a parser recorded with `Samples::fact`, in the run that this one follows.
  static Word fact(std::string name) { return Word(Part{Kind::fact, std::move(name)}); }
  /// A variable of runbench's own environment, which must be set.
  static Word variable(std::string name) { return Word(Part{Kind::variable, std::move(name)}); }
  /// `directory`, followed by the current value of a search path such as PYTHONPATH.
  static Word prepended(Word directory, std::string variable) {
    return std::move(directory) + Word(Part{Kind::path_tail, std::move(variable)});
  }

  const std::vector<Part>& parts() const { return parts_; }
  bool empty() const { return parts_.empty(); }

  /// Returns the text with each reference shown by name: `<port>`, `${HOME}`.
  std::string shown() const {
    std::string out;
    for (const auto& [kind, text] : parts_) {
      switch (kind) {
        case Kind::text: out += text; break;
        case Kind::run_dir: out += "<run_dir>"; break;
        case Kind::result_dir: out += "<result_dir>"; break;
        case Kind::port: out += "<port>"; break;
        case Kind::devices: out += "<devices>"; break;
        case Kind::variable: out += "${" + text + "}"; break;
        case Kind::path_tail: out += ":${" + text + "}"; break;
        case Kind::node_rank: out += "<node_rank>"; break;
        case Kind::master_addr: out += "<master_addr>"; break;
        case Kind::fact: out += "<" + text + ">"; break;
      }
    }
    return out;
  }

  Word& operator+=(const Word& tail) {
    for (const Part& part : tail.parts_) append(part);
    return *this;
  }
  friend Word operator+(Word head, const Word& tail) { return std::move(head += tail); }
  bool operator==(const Word&) const = default;

 private:
  void append(Part part) {
    const bool is_text = part.kind == Kind::text;
    if (is_text && !parts_.empty() && parts_.back().kind == Kind::text) {
      parts_.back().text += part.text;
    } else if (!is_text || !part.text.empty()) {
      parts_.push_back(std::move(part));
    }
  }

  std::vector<Part> parts_;
};

}  // namespace runbench
