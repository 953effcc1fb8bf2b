#pragma once

#include <memory>

#include "sennit/device.hpp"

namespace sennit {

namespace detail {
struct RecordingState;
}

/// A run of launches, copies and fills, checked and compiled once, for `Stream::replay`. On CUDA it is one
/// graph, which costs far less than its launches would.
///
/// Counts and scalar arguments are fixed when recorded; what buffers hold is read at each replay. A recording
/// keeps its buffers and temporaries alive, but not the host memory of its copies. Copies of it are the same
/// recording.
class Recording {
public:
  /// Calls `work(stream)` with a stream that notes its work and does none. It has no events, and cannot be
  /// waited for.
  template <class Work>
  Recording(const Device& device, const Work& work) {
    const Stream stream = begin(device);
    work(stream);
    finish(stream);
  }

private:
  friend class Stream;
  static Stream begin(const Device& device);
  void finish(const Stream& stream);

  std::shared_ptr<const detail::RecordingState> state_;
};

}  // namespace sennit
