#include "select/scan/screen.hpp"

#include <algorithm>

#include "select/scan/condition.hpp"

namespace sennit::app {
namespace {

/// Whether a value from `least` to `greatest`, or a NaN, can pass a `between` or an `in`, or its negation.
template <class T>
bool may_pass_between(const Predicate& test, bool negated, T least, T greatest) {
  const bool is_in_order = least <= greatest;
  if (!is_in_order || (negated && std::is_floating_point_v<T>)) return true;
  const std::vector<T> constants = constants_of<T>(test);
  if (test.kind == Predicate::Kind::between) {
    return negated ? least < constants[0] || constants[1] < greatest
                   : std::max(least, constants[0]) <= std::min(greatest, constants[1]);
  }
  const bool is_listed = std::ranges::any_of(constants, [&](T x) { return least <= x && x <= greatest; });
  return negated ? least < greatest || !is_listed : is_listed;
}

bool may_pass(const Predicate& predicate, std::span<const Summary> summaries) {
  const auto part_may_pass = [&](const Predicate& part) { return may_pass(part, summaries); };
  if (predicate.kind == Predicate::Kind::all_of) return std::ranges::all_of(predicate.parts, part_may_pass);
  if (predicate.kind == Predicate::Kind::any_of) return std::ranges::any_of(predicate.parts, part_may_pass);
  const bool negated = predicate.kind == Predicate::Kind::negation;
  const Predicate& test = negated ? predicate.parts.front() : predicate;
  const Summary& summary = summaries[test.column];
  if (test.kind == Predicate::Kind::is_null)
    return negated ? summary.may_have_values : summary.may_have_nulls;
  if (!summary.may_have_values || !summary.ends) return summary.may_have_values;
  const Column& ends = *summary.ends;
  return with_storage(ends.type, [&]<class T>(T) {
    return may_pass_between(test, negated, ends.values.as<T>()[0], ends.values.as<T>()[1]);
  });
}

}  // namespace

Screen::Screen(const Expression& expression, std::vector<Field> fields)
    : expression_(expression), fields_(std::move(fields)), texts_(texts_of(expression)) {}

bool Screen::may_match(std::span<const Summary> summaries) const {
  std::vector<Summary> ranked(summaries.begin(), summaries.end());
  std::vector<std::shared_ptr<const Dictionary>> dictionaries(ranked.size());
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    std::optional<Column>& ends = ranked[i].ends;
    if (!ends || !fields_[i].has_dictionary()) continue;
    if (is_compared_as_written(fields_[i])) {
      ends = ends->ranked_among(texts_);
      dictionaries[i] = ends->dictionary;
    } else {
      ends.reset();
    }
  }
  return may_pass(bind_literals(expression_, fields_, dictionaries), ranked);
}

}  // namespace sennit::app
