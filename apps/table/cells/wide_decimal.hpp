#pragma once

#include <array>
#include <string>
#include <string_view>

#include "table/cells/text.hpp"

// Decimals that do not fit 64 bits. A column holds them as it holds texts, in a dictionary, under keys that
// sort byte by byte as the numbers do. They are thus compared, grouped and packed by the code that serves
// texts.
namespace sennit::app {

/// The most that a key can hold. Arrow's decimals have up to 76.
inline constexpr std::size_t max_key_digits = 127;

/// The key of an integer, such as "-1999".
std::string decimal_key(std::string_view integer);
/// The integer of a key.
std::string integer_of_key(std::string_view key);

/// An exact total of integers of up to 90 digits.
class WideTotal {
public:
  WideTotal() = default;
  explicit WideTotal(std::string_view integer);

  void add(const WideTotal& other);
  std::string integer() const;

private:
  static constexpr int limb_digits = 18;
  /// The lowest first. Each has its own sign, and room for 10^20 additions.
  std::array<Int128, 5> limbs_{};
};

/// `integer` / (`count` * 10^scale), rounded once.
double nearest_quotient(std::string_view integer, std::uint64_t count, int scale);

}  // namespace sennit::app
