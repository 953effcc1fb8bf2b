#pragma once

#include <functional>
#include <optional>

#include "select/commands.hpp"
#include "select/data/segment.hpp"
#include "select/packed/pack_file.hpp"
#include "select/scan/condition.hpp"
#include "table/table.hpp"

namespace sennit::app {

/// A command's input, packed or not, and the device that works on it.
class Dataset {
public:
  /// It decides the device, where the user has not.
  enum class Work { one_query, packing };

  Dataset(const InputOptions& options, Work work);

  const Stream& stream() const { return stream_; }
  const std::vector<std::string>& names() const { return names_; }
  /// The columns that users' arguments name, as `find_columns` reads them.
  std::vector<std::size_t> find(std::span<const std::string> lists) const;
  /// The same, or all if there are no arguments. A separator at the end of each row makes no column.
  std::vector<std::size_t> find_or_all(std::span<const std::string> lists, std::ostream& log);
  /// This may read the file, so ask first for all that are needed.
  std::vector<Field> fields(std::span<const std::size_t> columns);
  /// For columns whose fields have been asked for. It lasts as long as this.
  Schema schema();
  /// Half of the device's memory, which leaves room for packing and for results.
  i64 usual_budget() const { return stream_.device().traits().memory_bytes / 2; }

  /// Passes `use` the segments in order; their plain columns last until it returns. Columns may repeat.
  /// A packed file has segments of its own, and columns above `device_budget` leave their residuals on the
  /// host.
  void read(std::vector<std::size_t> columns, const std::function<void(Segment&)>& use,
            i64 device_budget = no_budget);
  bool is_packed() const { return !packed_.empty(); }
  using MatchVisitor = std::function<void(Segment&, const Buffer<u32>& matches)>;
  /// The same, with the bitmap of the rows that match `where`, a simple condition. Rows that
  /// do not match may be left out, or hold anything. A segment's rows have their numbers only if
  /// `is_numbered`.
  void read_matching(std::vector<std::size_t> columns, const Expression& where, bool is_numbered,
                     const MatchVisitor& use);
  /// Fixes the segments' length unless the user has. Otherwise it follows the columns read and the number of
  /// cores.
  void prefer_segments_of(std::size_t rows) { batch_rows_ = batch_rows_ != 0 ? batch_rows_ : rows; }
  /// The same, for as many rows of these columns as leave the host and the device room to work.
  void prefer_long_segments(std::span<const Field> fields);
  /// The names and sizes of its files.
  const std::string& identity() const { return identity_; }

private:
  Dataset(const InputOptions& options, Work work, std::span<const TableFile> files);
  std::size_t rows_that_fit(std::span<const Field> fields) const;
  std::size_t batch_rows_for(std::span<const Field> fields) const;
  void read_plain(std::span<const std::size_t> columns, const std::function<void(Segment&)>& use);
  void read_packed(std::span<const std::size_t> columns, const std::function<void(Segment&)>& use,
                   i64 device_budget) const;

  std::optional<Table> table_;
  std::vector<PackReader> packed_;
  std::vector<std::string> names_;
  Stream stream_;
  std::size_t batch_rows_;
  Share share_;
  std::string identity_;
};

}  // namespace sennit::app
