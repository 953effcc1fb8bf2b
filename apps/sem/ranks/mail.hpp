#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "sem/ranks/ranks.hpp"

// Messages between any ranks, for the set-up and the output. All ranks make each call together.
namespace sennit::sem {

/// Values for each rank, or from each.
template <class T>
using Mail = std::vector<std::vector<T>>;

/// Sends each rank its values, and returns what each has sent here.
template <class T>
Mail<T> deliver(Ranks& ranks, Mail<T> sent) {
  const auto swap_with_others = [&](const auto& outgoing, auto& incoming) {
    std::vector<Swap> swaps;
    for (int other = 0; other < ranks.size(); ++other) {
      if (other == ranks.rank() || (outgoing[other].empty() && incoming[other].empty())) continue;
      swaps.push_back({other, std::as_bytes(std::span(outgoing[other])),
                       std::as_writable_bytes(std::span(incoming[other]))});
    }
    ranks.start(swaps);
    ranks.finish();
  };
  std::vector<std::array<std::size_t, 1>> sizes(sent.size()), expected(sent.size());
  for (std::size_t other = 0; other < sent.size(); ++other) sizes[other] = {sent[other].size()};
  swap_with_others(sizes, expected);
  Mail<T> received(sent.size());
  for (std::size_t other = 0; other < sent.size(); ++other) received[other].resize(expected[other][0]);
  swap_with_others(sent, received);
  received[ranks.rank()] = std::move(sent[ranks.rank()]);
  return received;
}

/// The values of all ranks, one after the other.
template <class T>
std::vector<T> joined(Mail<T> mail) {
  std::vector<T> all = std::move(mail.front());
  for (const std::vector<T>& part : std::span(mail).subspan(1))
    all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// Returns what each rank's `answer` gives for the numbers that it is sent.
template <class Answer>
auto ask(Ranks& ranks, Mail<std::int64_t> numbers, const Answer& answer) {
  const Mail<std::int64_t> asked = deliver(ranks, std::move(numbers));
  Mail<decltype(answer(0))> answers(asked.size());
  for (std::size_t other = 0; other < asked.size(); ++other) {
    for (const std::int64_t number : asked[other]) answers[other].push_back(answer(number));
  }
  return deliver(ranks, std::move(answers));
}

/// Every rank gets the values of the lowest one that has any.
template <class T>
std::vector<T> of_first_rank(Ranks& ranks, const std::vector<T>& own) {
  const bool is_first = -ranks.largest(own.empty() ? -ranks.size() : -ranks.rank()) == ranks.rank();
  return joined(deliver(ranks, Mail<T>(ranks.size(), is_first ? own : std::vector<T>())));
}

/// The numbers below a count, cut into one run for each rank.
class Blocks {
public:
  Blocks(const Ranks& ranks, std::int64_t count)
      : each_(std::max<std::int64_t>((count + ranks.size() - 1) / ranks.size(), 1)),
        first_(std::min(count, each_ * ranks.rank())),
        end_(std::min(count, first_ + each_)) {}

  int rank_of(std::int64_t number) const { return static_cast<int>(number / each_); }
  /// Of this rank's run.
  std::int64_t first() const { return first_; }
  std::int64_t end() const { return end_; }
  std::size_t size() const { return end_ - first_; }

private:
  std::int64_t each_;
  std::int64_t first_;
  std::int64_t end_;
};

/// Moves rows of values so that they follow each other by their `numbers`, from the first rank to the last.
/// On each rank the numbers must rise.
template <class T>
std::vector<T> in_order(Ranks& ranks, std::span<const std::int64_t> numbers, std::vector<T> rows) {
  if (ranks.size() == 1) return rows;
  std::array facts{-HUGE_VAL, 0.0, 0.0};
  if (!numbers.empty()) {
    const std::size_t each = rows.size() / numbers.size();
    facts = {-static_cast<double>(numbers.front()), static_cast<double>(numbers.back()),
             static_cast<double>(each)};
  }
  ranks.maximum(facts);
  const auto width = static_cast<std::ptrdiff_t>(facts[2]);
  if (width == 0) return {};
  const auto least = static_cast<std::int64_t>(-facts[0]);
  const Blocks blocks(ranks, static_cast<std::int64_t>(facts[1]) + 1 - least);
  Mail<std::int64_t> labels(ranks.size());
  for (const std::int64_t number : numbers) labels[blocks.rank_of(number - least)].push_back(number);
  Mail<T> values;
  auto next = rows.cbegin();
  for (const std::vector<std::int64_t>& run : labels) {
    values.emplace_back(next, next + std::ssize(run) * width);
    next += std::ssize(run) * width;
  }
  rows = std::vector<T>();
  labels = deliver(ranks, std::move(labels));
  values = deliver(ranks, std::move(values));

  std::vector<std::pair<std::int64_t, const T*>> places;
  for (std::size_t other = 0; other < labels.size(); ++other) {
    for (std::size_t i = 0; i < labels[other].size(); ++i)
      places.emplace_back(labels[other][i], &values[other][i * width]);
  }
  std::ranges::sort(places);
  rows.reserve(places.size() * width);
  for (const auto& place : places) rows.insert(rows.end(), place.second, place.second + width);
  return rows;
}

}  // namespace sennit::sem
