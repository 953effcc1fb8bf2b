#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "common/signals.hpp"

namespace sennit::app {

/// An output that appears whole or not at all: write to `path()`, then `commit()`.
/// Until then, a file already at the destination is untouched.
/// Symbolic links are followed, a file that is replaced keeps its mode, and a pipe or a device is written to.
class OutputFile {
public:
  explicit OutputFile(std::filesystem::path destination);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// The temporary name: beside the destination, unless that is a pipe or a device.
  const std::filesystem::path& path() const { return temporary_; }
  /// Whether the destination is a pipe or a device.
  bool is_stream() const { return replaced_.empty(); }
  void commit();

private:
  std::filesystem::path destination_;
  std::filesystem::path replaced_;  ///< the file that the destination leads to; empty for a pipe or a device
  std::filesystem::path temporary_;
  WatchedFile watch_;
};

/// Makes a folder, with those above it, unless it is there.
void make_folder(const std::filesystem::path& folder);

/// Removes the temporary files that killed programs have left in a folder, which no other may be writing to.
void remove_partial_files(const std::filesystem::path& folder);

/// Replaces `destination` with `bytes` in one step.
void write_file(const std::filesystem::path& destination, std::string_view bytes);

/// `on_disk` waits for the storage before the old file is replaced, so that even a power cut leaves one of
/// them.
enum class Durability : std::uint8_t { cached, on_disk };

/// The same for bytes that are in several pieces.
void write_file(const std::filesystem::path& destination, std::span<const std::string_view> pieces,
                Durability durability = Durability::cached);

}  // namespace sennit::app
