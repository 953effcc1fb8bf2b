#include "reduce/grouped_rows.hpp"

#include "select/condition.hpp"

namespace sennit::app {
namespace {

InputOptions input_of(const ReduceOptions& options) {
  InputOptions input = options.input;
  if (!options.histogram.column.empty()) input.csv.measured.push_back(options.histogram.column);
  for (const Request& request : options.requests)
    if (request.statistic != Statistic::count) input.csv.measured.push_back(request.column);
  input.csv.keys = options.by;
  return input;
}

}  // namespace

GroupedRows::GroupedRows(const ReduceOptions& options, std::span<const std::string> measured)
    : where_(options.where),
      dataset_(input_of(options)),
      tested_(where_ ? columns_of(*where_, dataset_.names()) : std::vector<std::size_t>()),
      keys_(dataset_.find(options.by)),
      key_fields_(survey(measured)),
      groups_(stream(), keys_, key_fields_) {}

/// Learns the types of all columns in one go, and returns those of the keys.
std::vector<Field> GroupedRows::survey(std::span<const std::string> measured) {
  needed_ = dataset_.find(measured);
  needed_.insert(needed_.end(), tested_.begin(), tested_.end());
  needed_.insert(needed_.end(), keys_.begin(), keys_.end());
  dataset_.fields(needed_);
  if (where_) dataset_.check(*where_);
  return dataset_.fields(keys_);
}

void GroupedRows::read_ungrouped(const Visitor& use) {
  Groups one(stream(), {}, {});
  read(one, use);
}

void GroupedRows::read(Groups& groups, const Visitor& use) {
  dataset_.read(needed_, [&](Segment& segment) {
    const Buffer<u32> passing = where_ ? segment.matches(*where_, tested_) : Buffer<u32>();
    use(segment, only_rows_in(stream(), groups.assign(segment), passing));
  });
}

}  // namespace sennit::app
