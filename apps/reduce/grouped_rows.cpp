#include "reduce/grouped_rows.hpp"

#include <algorithm>

#include "select/formula/sums.hpp"
#include "select/scan/bitmaps.hpp"

namespace sennit::app {
namespace {

/// The columns that a list of expressions names; none if it is not one.
std::vector<std::string> names_inside(const std::string& list) try {
  std::vector<std::string> names;
  for (const Item& item : Expression::list(list))
    for (const Term* leaf : item.expression.leaves()) names.push_back(leaf->token.text);
  return names;
} catch (const std::runtime_error&) {
  return {};
}

InputOptions input_of(const ReduceOptions& options) {
  InputOptions input = options.input;
  if (!options.histogram.column.empty()) input.csv.measured.push_back(options.histogram.column);
  for (const Request& request : options.requests) {
    const bool counts = request.statistic == Statistic::count || request.statistic == Statistic::distinct;
    if (request.statistic != Statistic::count)
      (counts ? input.csv.keys : input.csv.measured).push_back(request.column);
  }
  for (const std::string& list : options.by) {
    input.csv.keys.push_back(list);
    for (std::string& name : names_inside(list)) input.csv.keys.push_back(std::move(name));
  }
  for (const JoinOptions& join : options.joins)
    for (const std::string_view name : key_names(join)) input.csv.keys.emplace_back(name);
  input.csv.has_other_tables = !options.joins.empty();
  return input;
}

/// SQL reads `GROUP BY 1` as the first column.
void refuse_position(const Expression& key) {
  if (key.root().is_literal() && key.root().token.kind == Token::Kind::number)
    key.fail(key.root().token, "--by takes a column by its name, and not by its position");
}

void include(std::vector<std::size_t>& columns, const std::vector<std::size_t>& more) {
  for (const std::size_t column : more)
    if (std::ranges::count(columns, column) == 0) columns.push_back(column);
}

}  // namespace

GroupedRows::GroupedRows(const ReduceOptions& options, std::span<const std::string> measured)
    : options_(options),
      dataset_(input_of(options),
               options.queries.empty() ? Dataset::Work::one_query : Dataset::Work::packing),
      names_(dataset_.names()) {
  InputOptions input = input_of(options);
  input.device = stream().device().name();
  for (const JoinOptions& join : options.joins)
    include(keyed_, {joins_.emplace_back(join, input, names_).our_key()});
  if (!joins_.empty())  // No one of the tables could tell whether these are misspelt.
    for (const auto* lists : {&input.csv.texts, &input.csv.numbers}) find_columns(names_, *lists);

  const auto stored_columns = [&](const Named& named) {
    return named.column < names_.size()
               ? std::vector{named.column}
               : columns_of(computed_[named.column - names_.size()].expression, names_);
  };
  for (const std::string& list : options.by)
    for (const Named& key : resolve(list, false)) include(keyed_, stored_columns(keys_.emplace_back(key)));
  for (const Named& key : keys_) key_columns_.push_back(key.column);
  for (const Item& key : computed_) refuse_position(key.expression);
  for (const std::string& list : measured)
    for (const Named& value : lists_[list] = resolve(list, options.approximate))
      include(measured_, stored_columns(value));

  if (options.queries.empty()) return;
  loaded_.emplace(dataset_, dataset_.usual_budget(),
                  [bits = options.bits.value_or(0)](Segment& segment, std::size_t column,
                                                    i64 budget) -> const PackedColumn& {
                    return segment.pack_nested(column, {bits, budget});
                  });
}

/// Columns' names count as they are, whatever signs and spaces they have. Anything else is read as
/// expressions.
std::vector<GroupedRows::Named> GroupedRows::resolve(const std::string& list, bool computes_all) {
  const std::vector<std::string_view> parts = names_in(list, names_);
  const bool are_names =
      std::ranges::all_of(parts, [&](std::string_view name) { return is_among(names_, name); });
  const bool has_signs = list.find_first_of("()+-*/%<>='\"`") != std::string::npos;
  std::vector<Item> items;
  if (are_names || (!has_signs && names_inside(list).empty() && !parse_real(list, '.'))) {
    for (const std::string_view name : parts) items.push_back({Expression::of_column(std::string(name))});
  } else {
    items = Expression::list(list);
  }
  std::vector<Named> found;
  for (Item& item : items) {
    const std::vector<std::size_t> columns = columns_of(item.expression, names_);
    const bool is_column = item.expression.root().kind == Term::Kind::column;
    if (is_column) item.text = names_[columns[0]];
    const std::size_t place =
        std::ranges::find_if(computed_,
                             [&](const Item& other) {
                               return other.text == item.text &&
                                      other.expression.root().kind == item.expression.root().kind;
                             }) -
        computed_.begin();
    const bool is_computed = computes_all || !is_column;
    if (is_computed && place == computed_.size()) computed_.push_back(item);
    found.push_back({is_computed ? names_.size() + place : columns[0], item.alias});
  }
  return found;
}

Field GroupedRows::field(std::size_t column) {
  if (column >= names_.size()) return formula(column).field();
  const auto join = std::ranges::find_if(joins_, [&](const Join& other) { return other.has(column); });
  Field found = join != joins_.end() ? join->field(column) : dataset_.schema().field(column);
  found.name = names_[column];
  return found;
}

Schema GroupedRows::schema() {
  return {names_, [this](std::size_t column) { return field(column); }};
}

std::vector<std::size_t> GroupedRows::own(std::vector<std::size_t> columns) const {
  std::erase_if(columns, [&](std::size_t column) { return column >= dataset_.names().size(); });
  return columns;
}

void GroupedRows::start(const std::optional<Expression>& where) {
  needed_ = where ? columns_of(*where, names_) : std::vector<std::size_t>();
  include(needed_, measured_);
  estimated_ = own(needed_);
  include(needed_, keyed_);
  dataset_.fields(own(needed_));  // A CSV file is surveyed in one go.

  while (formulas_.size() < computed_.size())
    formulas_.push_back(Formula::of_value(computed_[formulas_.size()], schema()));
  filter_.reset();
  if (where) filter_.emplace(*where, schema(), dataset_.names().size());
  key_fields_.clear();
  for (const Named& key : keys_) {
    key_fields_.push_back(field(key.column));
    if (!key.alias.empty()) key_fields_.back().name = key.alias;
  }
  groups_.emplace(stream(), key_fields_);
  for (Join& join : joins_) join.load(needed_, field(join.our_key()));
  if (!loaded_) return;
  Explanation unused;
  loaded_->load(own(needed_), unused);
  using Form = LoadedTable::Form;
  loaded_->unpack(own(keyed_), Form::plain);
  loaded_->unpack(own(measured_), options_.approximate ? Form::bounds : Form::operand);
  for (const auto& [list, values] : lists_)  // Reductions by key take a column that is no formula as it is.
    for (const Named& value : values) loaded_->unpack(own({value.column}), Form::plain);
}

void GroupedRows::read_ungrouped(const Visitor& use) {
  Groups one(stream(), {});
  read(one, use, {});
}

Program GroupedRows::program(std::size_t column, const Field& field) const {
  return column < names_.size() ? FormulaSums::program_of(column, field) : formula(column).program();
}

void GroupedRows::read(Groups& groups, const Visitor& use, const std::function<bool()>& skips_rows) {
  if (std::ranges::any_of(joins_, &Join::is_empty)) return;
  const auto visit_matches = [&](Segment& segment, const Matches& matches) {
    visit_passing(groups, segment, {.bounds = {matches.count, matches.count}, .candidates = matches.bitmap},
                  skips_rows && skips_rows(), use);
  };
  const auto visit_whole = [&](Segment& segment) {
    if (!filter_ || filter_->simple() == nullptr) return visit(groups, segment, {}, use);
    if (!options_.approximate) return visit_matches(segment, filter_->count_simple(segment));
    visit_passing(groups, segment, filter_->approximate_simple(segment), skips_rows && skips_rows(), use);
  };
  if (loaded_) return loaded_->read(visit_whole);
  if (options_.approximate) {
    return dataset_.read(own(needed_), [&](Segment& segment) {
      for (const std::size_t column : estimated_) segment.pack_nested(column, {options_.bits.value_or(0)});
      visit_whole(segment);
    });
  }
  if (!filter_ || filter_->simple() == nullptr) return dataset_.read(own(needed_), visit_whole);
  std::vector<std::size_t> used = filter_->rest_columns();
  include(used, measured_);
  include(used, keyed_);
  dataset_.read_matching(own(used), *filter_->simple(), false,
                         [&](Segment& segment, const Buffer<u32>& passing) {
                           visit_matches(segment, {count_bits(stream(), passing), passing});
                         });
}

/// Whether nothing is done to a segment's rows before the visitor sees them.
bool GroupedRows::is_read_in_place(const Segment& segment) const {
  return keys_.empty() && joins_.empty() && !filter_->has_rest() &&
         std::ranges::all_of(measured_, [&](std::size_t column) { return segment.is_unpacked(column); });
}

/// If few rows pass, to copy them costs less than to unpack, compute and group the others too.
void GroupedRows::visit_passing(Groups& groups, Segment& segment, Approximation rows, bool skips_rows,
                                const Visitor& use) {
  if (rows.bounds.upper == 0) return;
  if (rows.bounds.in_doubt() == 0) rows.certain = {};
  if (rows.bounds.upper > segment.rows() / 8 || (skips_rows && is_read_in_place(segment)))
    return visit(groups, segment, rows, use);
  const Buffer<i64> numbers = row_numbers(stream(), rows.candidates);
  Segment few = segment.only(numbers);
  visit(groups, few, {.certain = gather_bits(stream(), rows.certain, numbers)}, use);
}

void GroupedRows::visit(Groups& groups, Segment& segment, Approximation rows, const Visitor& use) {
  for (Join& join : joins_) {
    const Buffer<u32> joined = intersection(stream(), rows.candidates, join.apply(segment, needed_));
    if (!loaded_) join.note_lost_rows(segment, rows.candidates, joined);
    rows.candidates = joined;
  }
  if (filter_ && options_.approximate) rows = filter_->approximate_rest(segment, rows);
  if (filter_ && !options_.approximate) rows.candidates = filter_->pass_rest(segment, rows.candidates);
  for (const std::size_t column : key_columns_)
    if (column >= names_.size() && !segment.has(column))
      formula(column).add_to(segment, column, rows.candidates);
  Rows found(*this, segment, groups.assign(segment, key_columns_), rows);
  use(found);
  stream().synchronize();  // Kernels may be reading the segment's memory.
}

GroupedRows::Rows::Rows(const GroupedRows& all, Segment& segment, Buffer<u32> numbers,
                        const Approximation& rows)
    : all_(all),
      segment_(segment),
      numbers_(std::move(numbers)),
      passing_(rows.candidates),
      certain_(rows.certain) {}

const Buffer<u32>& GroupedRows::Rows::groups() {
  if (!groups_.empty()) return groups_;
  const Stream& stream = segment_.stream();
  groups_ = numbers_.empty() ? stream.temporary<u32>(segment_.rows()) : numbers_;
  if (numbers_.empty()) stream.fill(groups_, 0);
  return groups_ = only_rows_in(stream, groups_, passing_);
}

Segment& GroupedRows::Rows::with(std::size_t column) {
  if (!segment_.has(column)) all_.formula(column).add_to(segment_, column, passing_);
  return segment_;
}

}  // namespace sennit::app
