#pragma once

#include <csignal>

namespace sennit::sem {

/// While one exists, SIGTERM and SIGINT ask for a stop instead of ending the process. A second SIGINT ends
/// it.
class StopSignal {
public:
  StopSignal();
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

  /// "SIGTERM" or "SIGINT" once one has come, and null until then.
  const char* received() const;

private:
  struct sigaction earlier_terminate_ {};
  struct sigaction earlier_interrupt_ {};
};

}  // namespace sennit::sem
