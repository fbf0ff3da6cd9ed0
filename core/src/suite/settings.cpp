#include "suite/settings.hpp"

#include "runbench/plugin/scanner.hpp"

namespace runbench::suite {

Value settings_of(const Command& command) {
  Value settings = Value::Map();
  const auto add = [&](const std::string& name, const std::string& text) {
    Value& known = settings.edit(name);
    known = known.is_null() || known.text().empty() ? text : known.text() + ' ' + text;
  };
  std::string owner = "command";
  for (const Word& word : command.argv) {
    const std::string text = word.shown();
    if (!text.starts_with("--") || scan::contains(text.substr(0, text.find('=')), " ")) {
      add(std::exchange(owner, "command"), text);
    } else if (const std::size_t equals = text.find('='); equals != std::string::npos) {
      add(text.substr(0, equals), text.substr(equals + 1));
      owner = "command";
    } else {
      add(owner = text, "");
    }
  }
  for (auto& [name, value] : settings.edit_map()) {
    if (value.text().empty()) value = true;
  }
  for (const auto& [name, value] : command.env) {
    if (name != "PYTHONUNBUFFERED") settings.set('$' + name, value.shown());
  }
  return settings;
}

}  // namespace runbench::suite
