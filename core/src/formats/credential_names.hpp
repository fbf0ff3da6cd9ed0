// Judges whether one name and its value are a credential.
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

/// How certain it is, from the name alone, that a value is a credential.
enum class Secrecy { none, of_service, possible, likely, certain };

Secrecy secrecy_of(std::string_view name);

/// Recognises a switch, a version, a reference to a variable, or a value that is hidden already.
bool is_harmless(std::string_view value);

/// Recognises names such as `global_batch_size` or `learn-baseline-v2`.
bool is_plain_name(std::string_view text);

/// Returns whether the value has a long run of letters and digits, as no word of a vocabulary has.
bool looks_random(std::string_view value);

bool has_digit(std::string_view text);

/// Returns the length of the leading letters, digits and `punctuation`.
std::size_t run_length(std::string_view text, std::string_view punctuation);

}  // namespace runbench::formats
