#pragma once

#include <optional>

#include "bundle/bundle_file.hpp"
#include "bundle/targets.hpp"
#include "printer/printer.hpp"
#include "runtime/backend.hpp"

namespace sennit::backend {

/// SENNIT_BUNDLE, or an empty path.
std::filesystem::path chosen_bundle();
/// Its contents, read on first use.
const Bundle& loaded_bundle();

BundleKey key_of(const BundleTarget& target, const Source& source);

/// The kernels that SENNIT_BUNDLE holds for one device.
class BundledKernels {
public:
  /// Nothing if no bundle is chosen. Takes the first of `architectures` that the bundle has, and gives
  /// `device` the traits that its kernels were tuned by. Throws DeviceUnavailable if it has none of them.
  static std::optional<BundledKernels> find(const std::vector<std::string>& architectures,
                                            DeviceInfo& device);

  /// Throws NotInBundle if there is none.
  const std::string& binary_of(const Source& source) const;

private:
  explicit BundledKernels(BundleTarget target) : target_(std::move(target)) {}

  BundleTarget target_;
};

/// If SENNIT_POSE names a target, a device with that target's traits. It runs kernels on the CPU, and adds
/// each, compiled for the target, to SENNIT_BUNDLE.
std::optional<Candidate> find_posing_device();

}  // namespace sennit::backend
