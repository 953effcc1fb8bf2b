#pragma once

#include <string>
#include <string_view>

namespace sennit::app {

/// `text` as a terminal shows it without obeying it, and as XML can hold it. The bytes of control characters,
/// and those that are not UTF-8, are spelled like \x1b.
std::string printable(std::string_view text);

}  // namespace sennit::app
