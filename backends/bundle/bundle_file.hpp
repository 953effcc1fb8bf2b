#pragma once

#include <filesystem>
#include <map>
#include <string>

// The stored form of a bundle, which docs/bundles.md describes.
namespace sennit::backend {

struct BundleKey {
  std::string target;
  std::string name;
  /// Of the lowered IR.
  std::string digest;

  auto operator<=>(const BundleKey&) const = default;
};

/// Cubins and shared libraries.
using Bundle = std::map<BundleKey, std::string>;

/// Throws if the file is missing, damaged or of another version.
Bundle read_bundle(const std::filesystem::path& path);

/// Makes the file if it is missing. Any number of threads and processes may add to it at once.
void add_to_bundle(const std::filesystem::path& path, const BundleKey& key, const std::string& binary);

}  // namespace sennit::backend
