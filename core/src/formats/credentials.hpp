// Recognises credentials by their name, by their place in a URL, or by their shape.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace runbench::formats {

/// This replaces every credential, so that two runs with different ones look the same.
constexpr std::string_view kHidden = "<hidden>";

/// Returns the words of `HF_TOKEN`, `--api-key` or `apiKey`, in lower case.
std::vector<std::string> words_of_name(std::string_view name);

/// Returns whether an argument, variable or key of that name holds a credential, given its value.
/// `--hf_token` and `PGPASSWORD` do. `--pad_token`, `--token_file` and `use_auth_token=true` do
/// not.
bool is_credential(std::string_view name, std::string_view value);

/// Returns the parts of a command line, URL or log line that are credentials, in order.
std::vector<std::string_view> credentials_in(std::string_view text);

/// Returns the text with `kHidden` in place of those parts.
std::string without_credentials(std::string_view text);

}  // namespace runbench::formats
