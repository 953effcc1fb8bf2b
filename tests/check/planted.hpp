#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <numeric>

#include "sennit/check.hpp"
#include "sennit/sennit.hpp"

namespace sennit::test {

using Kind = Finding::Kind;

inline Device checker() { return Device::open("check"); }

/// 0, 1, 2 and so on.
template <class T>
Buffer<T> counting(i64 count, std::string_view label = {}) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{});
  return Buffer<T>(checker(), values, label);
}

/// Sets a check device's options for a scope.
class WithOptions {
public:
  WithOptions(const Device& device, const CheckOptions& options)
      : device_(device), before_(check_options(device)) {
    set_check_options(device, options);
  }
  WithOptions(const WithOptions&) = delete;
  WithOptions& operator=(const WithOptions&) = delete;
  ~WithOptions() { set_check_options(device_, before_); }

private:
  Device device_;
  CheckOptions before_;
};

/// What `action` throws, if anything.
std::optional<CheckError> error_of(const std::function<void()>& action);

/// Checks that `program` is caught, shuffled or not, with a finding of `kind` on the lines that end in the
/// comment "bug" in the calling test case. Returns the finding of the unshuffled run.
Finding catch_bug(Kind kind, const std::function<void()>& program, Where call = Where::here());

}  // namespace sennit::test
