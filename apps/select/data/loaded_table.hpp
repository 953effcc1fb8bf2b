#pragma once

#include <iosfwd>
#include <set>

#include "select/data/dataset.hpp"
#include "select/explanation.hpp"

// What --queries needs, in select and in reduce.
namespace sennit::app {

/// A table that stays on the device, packed, from one query to the next. Columns come as queries name them.
class LoadedTable {
public:
  using Packer = std::function<const PackedColumn&(Segment&, std::size_t column, i64 device_budget)>;

  /// Its columns take up to `budget` bytes of the device, unless their planes alone take more.
  LoadedTable(Dataset& dataset, i64 budget, Packer pack);

  void load(std::vector<std::size_t> columns, Explanation& explanation);
  /// What `Segment::plain` gives, and `Segment::operand` for exact answers and for bounds.
  enum class Form { plain, operand, bounds };
  /// Keeps loaded columns in that form too, as far as there is room.
  void unpack(std::span<const std::size_t> columns, Form form);
  /// What `use` adds to a segment is not kept.
  void read(const std::function<void(Segment&)>& use) const;

private:
  i64 plain_bytes(std::span<const std::size_t> columns);

  Dataset& dataset_;
  i64 budget_;
  Packer pack_;
  std::vector<Segment> segments_;
  std::set<std::size_t> loaded_;
  std::set<std::pair<std::size_t, Form>> unpacked_;
};

/// The conditions of --queries, one a line.
class QueryLines {
public:
  QueryLines(const std::filesystem::path& file, const InputOptions& input);

  /// Calls `answer` for each as it arrives. A mistake ends the run unless it was typed, and then goes to
  /// `log`.
  void answer_each(std::ostream& log, const std::function<void(const Expression&)>& answer) const;

private:
  std::optional<std::string> text_;  ///< nothing for standard input
};

}  // namespace sennit::app
