#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <stdexcept>
#include <vector>

#include "sem/output/run_state.hpp"

namespace sennit::sem {

template <class T>
void append_state(std::vector<std::byte>& state, const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  state.insert(state.end(), bytes.begin(), bytes.end());
}

/// Removes `count` values from the front of `state`.
template <class T>
std::vector<T> take_state(std::span<const std::byte>& state, std::size_t count) {
  if (count > state.size() / sizeof(T)) {
    throw std::runtime_error(
        fmt::format("the saved state is not of this case, order and precision: {} more bytes were expected, "
                    "but {} are left",
                    count * sizeof(T), state.size()));
  }
  std::vector<T> values(count);
  if (count > 0) std::memcpy(values.data(), state.data(), count * sizeof(T));
  state = state.subspan(count * sizeof(T));
  return values;
}

/// Moves values one way between a run and its records, so that one walk over the run serves for both ways.
class RecordMover {
public:
  static RecordMover into(std::vector<Record>& records) { return RecordMover(&records, {}, false); }
  static RecordMover out_of(const std::vector<Record>& records, bool repeats_points = false) {
    return RecordMover(nullptr, {records.begin(), records.end()}, repeats_points);
  }

  bool restores() const { return records_ == nullptr; }
  /// As in `RunState`.
  bool repeats_points() const { return repeats_points_; }

  /// The next values of a record.
  template <class T>
  void move(std::size_t record, std::span<T> values) {
    if (restores()) {
      std::ranges::copy(take_state<T>(unread_.at(record), values.size()), values.begin());
    } else {
      const auto bytes = std::as_bytes(values);
      (*records_)[record].insert((*records_)[record].end(), bytes.begin(), bytes.end());
    }
  }

  /// Throws if the records hold more than was restored.
  void finish() const {
    for (const std::span<const std::byte> rest : unread_) {
      if (rest.empty()) continue;
      throw std::runtime_error(fmt::format(
          "the saved state is not of this case, order and precision: it has {} bytes too many", rest.size()));
    }
  }

private:
  RecordMover(std::vector<Record>* records, std::vector<std::span<const std::byte>> unread,
              bool repeats_points)
      : records_(records), unread_(std::move(unread)), repeats_points_(repeats_points) {}

  std::vector<Record>* records_;
  std::vector<std::span<const std::byte>> unread_;
  bool repeats_points_;
};

}  // namespace sennit::sem
