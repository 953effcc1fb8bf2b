#include "select/formula/binding.hpp"

#include <numeric>

#include "select/language/literals.hpp"
#include "table/blocks.hpp"

namespace sennit::app {
namespace {

std::vector<i32> likeness(const Dictionary& texts, std::string_view pattern) {
  std::vector<i32> table(texts.size());
  in_blocks(table.size(), [&](std::size_t code) { table[code] = is_like(texts[code], pattern); });
  return table;
}

}  // namespace

Binding::Binding(std::span<const Step> steps, Segment& segment, const Buffer<u32>& wanted, bool for_bounds)
    : steps_(steps), segment_(segment), for_bounds_(for_bounds), sources_{{}, {}, {}, {},
                                                                          {}, {}, {}, wanted} {
  for (const Step& step : steps) {
    if (step.op == Step::Op::input) add_input(step.columns[0]);
    if (step.op == Step::Op::test) add_test(step);
  }
  add_literals(rank_texts());
}

bool Binding::brings_nulls(const Step& step) const {
  return step.op == Step::Op::input ? input(step).has_nulls()
                                    : step.op == Step::Op::null || step.op == Step::Op::remainder;
}

void Binding::fit(std::span<Step> steps) const {
  for (Step& step : steps) {
    if (step.op != Step::Op::input) continue;
    const Operand& operand = input(step).operand;
    step.is_coded = operand.form == Operand::Form::codes;
    step.type = (step.is_coded ? operand.more : operand.values).type;
  }
}

void Binding::add_values(const PlainColumn& column) {
  switch (width_of(column.type)) {
    case 1: return sources_.bytes.push_back(column.bytes);
    case 2: return sources_.shorts.push_back(column.bytes.as<u16>());
    case 4: return sources_.words.push_back(column.bytes.as<u32>());
    default: return sources_.longs.push_back(column.bytes.as<u64>());
  }
}

void Binding::add_input(std::size_t column) {
  Input& input = inputs_[column];
  if (segment_.field(column).has_dictionary()) {
    const Segment::Coded coded = segment_.in_any_order(column);
    input = {{Operand::Form::exact, coded.values}, coded.dictionary};
  } else {
    input.operand = segment_.operand(column, for_bounds_);
  }
  const Operand& operand = input.operand;
  add_values(operand.values);
  if (for_bounds_) add_values(operand.form == Operand::Form::exact ? operand.values : operand.more);
  sources_.bitmaps.push_back(operand.values.present);
}

void Binding::add_test(const Step& step) {
  if (!for_bounds_) return sources_.bitmaps.push_back(segment_.matches(*step.test, step.columns));
  const Approximation rows = segment_.approximate(*step.test, step.columns);
  sources_.bitmaps.push_back(rows.certain);
  sources_.bitmaps.push_back(rows.candidates);
}

const Dictionary& Binding::dictionary_of(const Step& step) const {
  return *input(steps_[step.operands[0]]).dictionary;
}

/// The rank of each literal text and each entry of the dictionaries, in the order of the steps.
Memory Binding::rank_texts() {
  const auto all = std::make_shared<Dictionary>();
  for (const Step& step : steps_) {
    if (step.op == Step::Op::text) all->add(step.text);
    if (step.op == Step::Op::rank) all->append(dictionary_of(step));
  }
  const Column unsorted{ColumnType::text, Memory(all->size() * sizeof(i32)), {}, all};
  std::iota(unsorted.values.as<i32>().begin(), unsorted.values.as<i32>().end(), 0);
  const Column sorted = unsorted.with_sorted_dictionary();
  texts_ = sorted.dictionary;
  return sorted.values;
}

template <class T>
Buffer<T> Binding::send(const std::vector<T>& values) const {
  Buffer<T> buffer = segment_.stream().temporary<T>(std::ssize(values));
  if (!values.empty()) segment_.stream().copy(std::span(values), buffer);
  return buffer;
}

void Binding::add_literals(const Memory& ranks) {
  const i32* rank = ranks.as<const i32>().data();
  for (const Step& step : steps_) {
    constants_.insert(constants_.end(), step.constants.begin(), step.constants.end());
    if (step.op == Step::Op::text) constants_.push_back(*rank++);
    if (step.op == Step::Op::like) tables_.push_back(likeness(dictionary_of(step), step.text));
    if (step.op == Step::Op::rank)
      rank += tables_.emplace_back(rank, rank + dictionary_of(step).size()).size();
  }
  for (const std::vector<i32>& table : tables_) sources_.tables.push_back(send(table));
  sources_.constants = send(constants_);
}

}  // namespace sennit::app
