#include "reduce/order.hpp"

#include <algorithm>
#include <cmath>

#include "select/language/expression.hpp"
#include "sennit/kernels/ordering.hpp"
#include "table/cells/text.hpp"
#include "table/table.hpp"

namespace sennit::app {
namespace {

/// The name in `item`, and whether a word after it asks for descending order.
std::pair<std::string_view, bool> without_direction(std::string_view item,
                                                    std::span<const std::string> names) {
  item = trimmed(item);
  const std::size_t space = item.find_last_of(" \t");
  if (space == std::string_view::npos || is_among(names, item)) return {item, false};
  const std::string word = lower_case(item.substr(space + 1));
  if (word != "asc" && word != "desc") return {item, false};
  return {trimmed(item.substr(0, space)), word == "desc"};
}

/// A name may be in the quotes that it needs in an expression.
std::string name_in(std::string_view text, std::span<const std::string> names) {
  if (is_among(names, text) || !(text.starts_with('"') || text.starts_with('`'))) return std::string(text);
  const std::vector<Item> items = Expression::list(std::string(text));
  const Term& root = items[0].expression.root();
  return items.size() == 1 && root.kind == Term::Kind::column ? root.token.text : std::string(text);
}

/// Unsigned numbers that sort as the column's values do.
std::vector<u64> sort_keys(const Column& unsorted) {
  const Column column = unsorted.with_sorted_dictionary();
  std::vector<u64> keys(column.rows());
  with_storage(column.type, [&]<class T>(T) {
    std::ranges::transform(column.values.as<T>(), keys.begin(), [](T value) {
      return std::isnan(value) ? ~u64{0} : u64{ordering::key_of(value == 0 ? T{} : value)};
    });
  });
  return keys;
}

}  // namespace

std::vector<OrderKey> parse_order(std::span<const std::string> lists, std::span<const std::string> names) {
  std::vector<OrderKey> keys;
  for (const std::string_view list : lists) {
    const bool is_one = is_among(names, without_direction(list, names).first);
    for (std::size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
      end = is_one ? list.size() : std::min(list.find(',', start), list.size());
      const auto [name, is_descending] = without_direction(list.substr(start, end - start), names);
      keys.push_back({find_column(names, name_in(name, names)), is_descending});
    }
  }
  return keys;
}

void sort_rows(std::vector<i64>& rows, std::span<const Column> columns, std::span<const OrderKey> keys) {
  std::vector<std::pair<u64, i64>> sorted(rows.size());  // Keys travel with their rows, to stay in the cache.
  for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
    const Column& column = columns[key->column];
    const std::vector<u64> values = sort_keys(column);
    std::ranges::transform(rows, sorted.begin(), [&](i64 row) {
      return std::pair(column.is_null(row) ? 0 : key->is_descending ? ~values[row] : values[row], row);
    });
    const auto is_less = [](const auto& a, const auto& b) { return a.first < b.first; };
    if (!std::ranges::is_sorted(sorted, is_less)) std::stable_sort(sorted.begin(), sorted.end(), is_less);
    std::ranges::transform(sorted, rows.begin(), [](const auto& entry) { return entry.second; });
    std::stable_partition(rows.begin(), rows.end(), [&](i64 row) { return !column.is_null(row); });
  }
}

}  // namespace sennit::app
