#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>

#include "table/column.hpp"
#include "table/csv/options.hpp"
#include "table/sources/share.hpp"
#include "table/sources/sieve.hpp"

namespace sennit::app {

class Source;

/// The most rows in one batch: enough to fill a GPU, and few enough to number with 32 bits.
inline constexpr std::size_t max_batch_rows = 1 << 24;

/// The place of `name` among `names`: spelled exactly or, failing that, in another letter case.
/// Throws if it is ambiguous or absent, with the list of those there are.
std::size_t find_column(std::span<const std::string> names, std::string_view name);
/// Whether `name` is there, in any letter case.
bool is_among(std::span<const std::string> names, std::string_view name);
/// A user's argument is one of `names`, or else several between commas.
std::vector<std::string_view> names_in(std::string_view list, std::span<const std::string> names);
/// The places of all that some such arguments name.
std::vector<std::size_t> find_columns(std::span<const std::string> names, std::span<const std::string> lists);

/// `options` with one of `names` in each entry of its lists, and with all `numbers` that it implies. An entry
/// that names no column is dropped if it could be an expression, or a column of another table.
CsvOptions with_exact_names(CsvOptions options, std::span<const std::string> names);

/// A table in Parquet, Arrow IPC, CSV or .npy files, or in folders of Parquet files.
/// The format follows from the contents. Errors name the file.
class Table {
public:
  explicit Table(const std::filesystem::path& path, const CsvOptions& options = {});
  /// The rows of all the files, in their order.
  Table(std::span<const TableFile> files, const CsvOptions& options);
  Table(Table&&) noexcept;
  ~Table();

  const std::vector<std::string>& names() const { return names_; }
  /// The types of some columns. This may read the file, so ask for all that are needed at once.
  std::vector<Field> fields(std::span<const std::size_t> columns);
  /// Decodes some distinct columns, and passes them to `use` in batches of at most `batch_rows`.
  /// Batches start at the same rows whichever columns are read. Their memory is reused once `use` returns.
  void read(std::span<const std::size_t> columns, std::size_t batch_rows,
            const std::function<void(const Batch&)>& use);
  /// From now on, only some pieces are read. Rows then lose their numbers.
  void read_only(Share share) { share_ = share; }
  /// From now on, `read` also ends a batch where it has about so many bytes of text. Other columns may then
  /// give other batches.
  void limit_batches_to(std::size_t bytes) { batch_bytes_ = bytes; }
  /// Whether its format lets `sift` leave rows unread.
  bool can_sift() const;
  /// Reads only what `sieve` may let through. Each batch of the tested columns goes to `sieve.matches` and,
  /// if a row does match, the same rows of `others` then go to `use`. There, rows that do not may hold
  /// anything.
  void sift(const Sieve& sieve, std::span<const std::size_t> others, std::size_t batch_rows,
            const std::function<void(const Batch&)>& use);

private:
  std::filesystem::path path_;  ///< empty if there are several, whose source then names them
  std::unique_ptr<Source> source_;
  std::vector<std::string> names_;
  Share share_;
  std::size_t batch_bytes_ = SIZE_MAX;
};

}  // namespace sennit::app
