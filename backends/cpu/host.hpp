#pragma once

#include <string>

#include "sennit/traits.hpp"

namespace sennit::backend {

/// The processor that this runs on.
struct Host {
  std::string model;
  /// Everything that -march=native depends on.
  std::string identity;
  /// For one thread.
  Traits traits;
};

const Host& host();

}  // namespace sennit::backend
