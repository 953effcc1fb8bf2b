#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

// What the process does when a signal is about to end it.
namespace sennit::app {

/// From now on, such a signal first removes the files that are being written, and a mapped file that shrinks
/// gives a message and status 1. Signals that are ignored, as under nohup, stay so. Code may take a signal
/// for a while, if it then puts back the handler that it found.
void handle_fatal_signals();

/// While one exists, the handlers know of a file.
class WatchedFile {
public:
  /// A file that is being written, and must not outlive the process.
  explicit WatchedFile(const std::filesystem::path& partial) : WatchedFile(partial, {}) {}
  /// A file that is mapped at `mapping`.
  WatchedFile(const std::filesystem::path& path, std::span<const std::byte> mapping);
  WatchedFile(const WatchedFile&) = delete;
  WatchedFile& operator=(const WatchedFile&) = delete;
  ~WatchedFile();

  struct Entry;

private:
  Entry* entry_;
};

}  // namespace sennit::app
