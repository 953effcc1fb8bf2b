#include "common/signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <string>

#include "common/printable.hpp"

namespace sennit::app {

/// A handler may run at any moment and on any thread, so entries are reused, and never freed.
struct WatchedFile::Entry {
  std::atomic<bool> is_used = false;
  std::span<const std::byte> mapping;
  std::string text;  ///< the path of a partial file, or the message for a mapped one
  Entry* next = nullptr;
  Entry* next_unused = nullptr;
};

namespace {

using Entry = WatchedFile::Entry;

std::atomic<Entry*> all_entries = nullptr;
std::atomic<bool> is_ending = false;  ///< once a handler reads the entries, none is reused
std::mutex entries_mutex;
Entry* unused_entries = nullptr;

void remove_partial_files() {
  for (const Entry* entry = all_entries; entry != nullptr; entry = entry->next)
    if (entry->is_used && entry->mapping.empty()) unlink(entry->text.c_str());
}

void end_process(int signal, siginfo_t* cause, void*) {
  if (is_ending.exchange(true))
    for (;;) pause();  // Several threads may fault at once; the first ends them all.
  remove_partial_files();
  const auto* address = signal == SIGBUS ? static_cast<const std::byte*>(cause->si_addr) : nullptr;
  for (const Entry* entry = all_entries; entry != nullptr; entry = entry->next) {
    if (entry->is_used && address >= entry->mapping.data() &&
        address < entry->mapping.data() + entry->mapping.size()) {
      [[maybe_unused]] const auto written = write(STDERR_FILENO, entry->text.data(), entry->text.size());
      _exit(1);
    }
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void handle_fatal_signals() {
  constexpr int signals[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGPIPE, SIGUSR1, SIGUSR2, SIGXCPU, SIGBUS};
  struct sigaction action {};
  action.sa_sigaction = end_process;
  action.sa_flags = SA_SIGINFO;
  for (const int signal : signals) sigaddset(&action.sa_mask, signal);
  for (const int signal : signals) {
    struct sigaction earlier {};
    sigaction(signal, nullptr, &earlier);
    if (earlier.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // A write past `ulimit -f` then fails as any other does.
}

WatchedFile::WatchedFile(const std::filesystem::path& path, std::span<const std::byte> mapping) {
  const std::lock_guard lock(entries_mutex);
  if (unused_entries != nullptr && !is_ending) {
    entry_ = unused_entries;
    unused_entries = entry_->next_unused;
  } else {
    all_entries = entry_ = new Entry{.next = all_entries};
  }
  entry_->mapping = mapping;
  entry_->text = mapping.empty() ? path.string()
                                 : "sennit: '" + printable(path.string()) +
                                       "' shrank, or its storage failed, while it was being read\n";
  entry_->is_used = true;
}

WatchedFile::~WatchedFile() {
  const std::lock_guard lock(entries_mutex);
  entry_->is_used = false;
  entry_->next_unused = unused_entries;
  unused_entries = entry_;
}

}  // namespace sennit::app
