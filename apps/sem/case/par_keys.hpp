#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace sennit::sem {

enum class KeyRole : std::uint8_t {
  supported,
  without_effect,
  unwritten_output,  ///< Without effect, but turning it on asks for files that are not written: worth a
                     ///< warning.
  refused,
};

struct ParKey {
  std::string_view name;
  KeyRole role = KeyRole::without_effect;
  /// If supported, the value of a missing key (none: it is required when it matters). If refused, the one
  /// value that is accepted (none: that depends on the rest of the case).
  std::string_view value{};
  std::string_view feature{};  ///< What a refused key asks for.
  std::string_view older_name{};
  /// What else must change with a refused key, if the accepted value alone would give another problem.
  std::string_view and_also{};
};

/// Every Par_file key of SPECFEM3D Cartesian 4.1.1, and those of other releases that are known.
std::span<const ParKey> par_keys();

/// The key with this name or older name, in any letter case; null if there is none.
const ParKey* find_par_key(std::string_view name);

}  // namespace sennit::sem
