#include "select/explanation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "table/cells/text.hpp"

namespace sennit::app {

void Explanation::Spread::add(int bits) {
  least = std::min(least, bits);
  most = std::max(most, bits);
}

std::string Explanation::Spread::text() const {
  return least == most ? std::to_string(most) : fmt::format("{}-{}", least, most);
}

void Explanation::finish(Stage stage, i64 bytes_read) {
  const Clock::time_point now = Clock::now();
  times_[stage] += now - std::exchange(last_, now);
  bytes_[stage] += bytes_read;
}

void Explanation::add_column(const Field& field, const PackedColumn& column) {
  ColumnTotals& totals = columns_[printable(field.name)];
  totals.type = type_name(field);
  totals.bits.add(column.bits());
  totals.residual_bits.add(column.residual_bits());
  totals.plain_bytes += column.rows() * i64(width_of(field.type));
  totals.device_bytes += column.device_bytes();
  totals.host_bytes += column.host_bytes();
}

void Explanation::add_rows(i64 rows, i64 certain, i64 candidates, i64 matches) {
  rows_ += rows;
  certain_ += certain;
  candidates_ += candidates;
  matches_ += matches;
}

std::string Explanation::report(const Device& device, bool refined) const {
  std::string text = fmt::format("{} rows on {} ({})\n\n", rows_, device.name(), device.model());
  std::size_t width = 7;
  for (const auto& column : columns_) width = std::max(width, column.first.size());
  constexpr std::string_view column_row = "{:<{}}  {:<14} {:>5} {:>14} {:>13} {:>13} {:>13}\n";
  text += fmt::format(column_row, "column", width, "type", "bits", "residual bits", "plain bytes",
                      "on device", "on host");
  for (const auto& [name, totals] : columns_)
    text += fmt::format(column_row, name, width, totals.type, totals.bits.text(), totals.residual_bits.text(),
                        totals.plain_bytes, totals.device_bytes, totals.host_bytes);

  constexpr std::array names = {"load", "pack", "compile", "scan", "refine", "output"};
  const i64 in_doubt = candidates_ - certain_;
  std::array<std::string, stages> outcomes;
  outcomes[scan] = fmt::format(" {:>13}  {} candidates: {} certain, {} in doubt ({:.2f}% of the rows)",
                               bytes_[scan], candidates_, certain_, in_doubt,
                               100.0 * double(in_doubt) / double(std::max<i64>(rows_, 1)));
  outcomes[refine] = fmt::format(" {:>13}  {} matches", bytes_[refine], matches_);
  text += fmt::format("\n{:<8} {:>10} {:>13}\n", "stage", "ms", "bytes read");
  for (int stage = 0; stage < stages; ++stage)
    if (stage != refine || refined)
      text += fmt::format("{:<8} {:>10.3f}{}\n", names[stage],
                          std::chrono::duration<double, std::milli>(times_[stage]).count(), outcomes[stage]);
  return text;
}

}  // namespace sennit::app
