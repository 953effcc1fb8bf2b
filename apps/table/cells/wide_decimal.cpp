#include "table/cells/wide_decimal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace sennit::app {
namespace {

/// A key starts with this byte plus its number of digits, or minus that if it is negative.
constexpr int key_of_zero = 128;

/// Puts negative numbers in order, since the larger their digits, the smaller they are.
void complement_digits(std::string& key) {
  std::transform(key.begin() + 1, key.end(), key.begin() + 1,
                 [](char digit) { return char('0' + '9' - digit); });
}

std::string_view significant_digits(std::string_view integer) {
  return integer.substr(std::min(integer.find_first_not_of("-0"), integer.size()));
}

}  // namespace

std::string decimal_key(std::string_view integer) {
  const bool negative = integer.starts_with('-');
  const std::string_view digits = significant_digits(integer);
  std::string key(1, char(negative ? key_of_zero - digits.size() : key_of_zero + digits.size()));
  key += digits;
  if (negative) complement_digits(key);
  return key;
}

std::string integer_of_key(std::string_view key) {
  if (key.size() <= 1) return "0";
  if (static_cast<unsigned char>(key.front()) > key_of_zero) return std::string(key.substr(1));
  std::string integer(key);
  complement_digits(integer);
  integer.front() = '-';
  return integer;
}

WideTotal::WideTotal(std::string_view integer) {
  std::string_view digits = significant_digits(integer);
  for (Int128& limb : limbs_) {
    const std::size_t higher = digits.size() - std::min<std::size_t>(digits.size(), limb_digits);
    limb =
        parse_integer<std::int64_t>(digits.substr(higher)).value_or(0) * (integer.starts_with('-') ? -1 : 1);
    digits = digits.substr(0, higher);
  }
}

void WideTotal::add(const WideTotal& other) {
  for (std::size_t i = 0; i < limbs_.size(); ++i) limbs_[i] += other.limbs_[i];
}

std::string WideTotal::integer() const {
  const Int128 base = power_of_ten(limb_digits);
  // Carrying leaves the total's sign in the last carry alone. If that is negative, start again with -total.
  for (int sign = 1;; sign = -1) {
    std::string digits;
    Int128 carry = 0;
    for (const Int128 limb : limbs_) {
      const Int128 sum = sign * limb + carry, rest = (sum % base + base) % base;
      digits.insert(0, fmt::format("{:0{}}", rest, limb_digits));
      carry = (sum - rest) / base;
    }
    if (carry >= 0)
      return integer_of_key(decimal_key(fmt::format("{}{}{}", sign < 0 ? "-" : "", carry, digits)));
  }
}

double nearest_quotient(std::string_view integer, std::uint64_t count, int scale) {
  constexpr std::int64_t most_exact = std::int64_t{1} << 53;
  if (const auto small = parse_integer<std::int64_t>(integer); small && scale < 16) {
    const Int128 divisor = count * power_of_ten(scale);
    if (-most_exact <= *small && *small <= most_exact && divisor <= most_exact)
      return double(*small) / double(divisor);
  }
  std::string dividend(significant_digits(integer));
  // The quotient is above 2^-smallness. No point halfway between two such doubles has more digits after its
  // point than the division goes on for, so one more digit can stand for all the rest.
  const int smallness = std::max(int(std::bit_width(count)) + 4 * scale - 3 * (int(dividend.size()) - 1), 0);
  constexpr int step = 18;
  const int least_length = int(dividend.size()) + 53 + smallness;
  const int further_digits = (least_length + step - 1) / step * step - int(dividend.size());
  dividend.append(further_digits, '0');
  std::string quotient = integer.starts_with('-') ? "-" : "";
  Int128 rest = 0;
  for (std::size_t at = 0; at < dividend.size(); at += step) {
    rest = rest * power_of_ten(step) + parse_integer<std::int64_t>(dividend.substr(at, step)).value();
    quotient += fmt::format("{:0{}}", std::int64_t(rest / count), step);
    rest %= count;
  }
  quotient += fmt::format("{}e-{}", rest != 0 ? 1 : 0, further_digits + 1 + scale);
  return std::strtod(quotient.c_str(), nullptr);
}

}  // namespace sennit::app
