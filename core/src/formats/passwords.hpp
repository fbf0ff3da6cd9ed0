// Recognises passwords that no name marks, by the words of the command that come before them.
#pragma once

#include <string_view>

namespace runbench::formats {

/// Returns the part of the argument that is a password, as in `mysql -pVALUE`, `sshpass -p VALUE`
/// and `sqlplus user/VALUE@db`. `before` is the text in front of the argument, and may hold other
/// commands too. The result is empty if there is no password.
std::string_view password_in(std::string_view before, std::string_view argument);

/// Quickly rules out most texts in which `password_of_program` would find nothing.
bool may_hold_login(std::string_view text);

/// Does the part of `password_in` that may apply to an argument of any form, as in
/// `curl -uUSER:VALUE`, `smbclient -U user%VALUE` and `htpasswd -b file user VALUE`.
std::string_view password_of_program(std::string_view before, std::string_view argument);

}  // namespace runbench::formats
