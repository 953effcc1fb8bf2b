#include "select/filter.hpp"

#include <algorithm>

#include "select/scan/bitmaps.hpp"

namespace sennit::app {
namespace {

/// Deals out the parts of nested ANDs.
void split_conditions(const Term& term, const std::function<bool(const Term&)>& is_simple, Term& simple,
                      Term& rest) {
  if (is_simple(term)) return simple.parts.push_back(term);
  if (term.kind != Term::Kind::all) return rest.parts.push_back(term);
  for (const Term& part : term.parts) split_conditions(part, is_simple, simple, rest);
}

}  // namespace

Filter::Filter(const Expression& expression, const Schema& schema, std::size_t own_columns) {
  const auto is_simple = [&](const Term& term) {
    return term.is_simple() &&
           std::ranges::max(columns_of(expression.with_root(term), schema.names)) < own_columns;
  };
  Term simple{Term::Kind::all, expression.root().token}, rest = simple;
  split_conditions(expression.root(), is_simple, simple, rest);
  if (!simple.parts.empty()) {
    simple_ = expression.with_root(simple.parts.size() == 1 ? simple.parts[0] : simple);
    simple_columns_ = columns_of(*simple_, schema.names);
    check_literals(*simple_, schema);
  }
  if (rest.parts.empty()) return;
  rest_ = Formula::of_condition(expression.with_root(rest), schema);
  rest_columns_ = columns_of(expression.with_root(rest), schema.names);
}

Buffer<u32> Filter::pass_simple(Segment& segment) const {
  return simple_ ? segment.matches(*simple_, simple_columns_) : Buffer<u32>();
}

Matches Filter::count_simple(Segment& segment) const {
  return simple_ ? segment.counted_matches(*simple_, simple_columns_) : Matches{segment.rows()};
}

Buffer<u32> Filter::pass_rest(Segment& segment, const Buffer<u32>& passing) const {
  return rest_ ? rest_->matches(segment, passing) : passing;
}

Approximation Filter::approximate_simple(Segment& segment) const {
  return simple_ ? segment.approximate(*simple_, simple_columns_) : Approximation();
}

Approximation Filter::approximate_rest(Segment& segment, const Approximation& passing) const {
  if (!rest_) return passing;
  const Stream& stream = segment.stream();
  const Estimate estimate = rest_->estimate(segment, passing.candidates);
  const Buffer<u32> certain = intersection(stream, passing.certain, estimate.certain);
  return {{count_bits(stream, certain), count_bits(stream, estimate.possible), passing.bounds.bytes_read},
          certain,
          estimate.possible};
}

}  // namespace sennit::app
