// The English phrases by which a line shows which part of a job it belongs to.
#pragma once

#include <cstdint>
#include <string_view>

namespace runbench::general {

/// Rules out most messages in one pass, since analysing a line takes far longer.
bool may_matter(std::string_view skeleton);

/// Finds a logger's prefix with no text, as when a message begins with a newline.
bool is_only_timestamp(std::string_view skeleton);

/// Finds a dump of the settings, or a line such as `Starting training...`.
bool shows_start_up(std::string_view line);

/// Finds a line such as `Training finished`.
bool is_closing(std::string_view skeleton);

/// Finds a label that applies to the whole line, as in `split=val` or a final `[val]`.
bool is_marked_as_evaluation(std::string_view skeleton);

/// Finds a line such as `Validating...` or `== Test results ==`, after any prefix of a logger.
bool is_evaluation_title(std::string_view skeleton);

/// Finds words such as `Saved` or `Tokenizing`. A time or a speed beside them is not training's.
bool mentions_other_work(std::string_view text);

/// Finds a name such as `accuracy`, for which higher is better.
bool names_score(std::string_view name);
/// Returns false for the name of a score, a setting, a prediction or a measure of the device.
bool may_name_loss(std::string_view name);
/// Finds a name such as `G_L1` or `kl`, which is rarely that of anything but a loss.
bool suggests_loss(std::string_view name);
/// Finds a line that says only words such as `Start fine-tuning`.
bool is_training_title(std::string_view skeleton);

/// Many scripts print such a word before an English `loss`.
bool names_evaluation_in_chinese(std::string_view name);
/// Finds the words for a loss, a training loss, a mean loss and an evaluation's, but not for a
/// part.
bool names_loss_in_chinese(std::string_view name);

enum class Label : std::uint8_t { none, training, evaluation };

/// Returns what the last such word of the text says. Paths and host names do not count.
Label label_in(std::string_view text);

}  // namespace runbench::general
