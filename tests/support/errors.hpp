#pragma once

#include <doctest/doctest.h>

#include <exception>
#include <initializer_list>
#include <string>
#include <string_view>

namespace sennit::test {

/// Checks that `action` throws, and that the message holds each of `parts`.
template <class Action>
void check_error(Action&& action, std::initializer_list<std::string_view> parts) {
  try {
    action();
  } catch (const std::exception& error) {
    const std::string message = error.what();
    for (auto part : parts)
      CHECK_MESSAGE(message.find(part) != std::string::npos, message, " lacks ", std::string(part));
    return;
  }
  FAIL_CHECK("nothing was thrown");
}

}  // namespace sennit::test
