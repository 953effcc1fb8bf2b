#include "sem/commands/stop_signal.hpp"

#include <atomic>

namespace sennit::sem {
namespace {

// Any thread may get the signal, a driver's included.
std::atomic<const char*> received_signal = nullptr;

void note_signal(int signal) { received_signal = signal == SIGTERM ? "SIGTERM" : "SIGINT"; }

}  // namespace

StopSignal::StopSignal() {
  received_signal = nullptr;
  struct sigaction action {};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;  // Batch systems and `timeout` may send SIGTERM more than once.
  sigaction(SIGTERM, &action, &earlier_terminate_);
  action.sa_flags |= SA_RESETHAND;
  sigaction(SIGINT, &action, &earlier_interrupt_);
}

StopSignal::~StopSignal() {
  sigaction(SIGTERM, &earlier_terminate_, nullptr);
  sigaction(SIGINT, &earlier_interrupt_, nullptr);
}

const char* StopSignal::received() const { return received_signal; }

}  // namespace sennit::sem
