#include "planes/query/verdicts.hpp"

#include <algorithm>

namespace sennit::planes {
namespace {

using Variables = std::vector<Var<u32>>;

/// How far ahead a scan asks for planes.
constexpr int prefetch_tiles = 4;

/// `make(k)` for each of `words` words.
template <class Make>
Masks by_word(std::size_t words, const Make& make) {
  Masks masks;
  for (std::size_t k = 0; k < words; ++k) masks.push_back(make(k));
  return masks;
}

Masks filled(std::size_t words, Val<u32> mask) {
  return by_word(words, [&](std::size_t) { return mask; });
}

Variables variables(const Masks& initial) { return {initial.begin(), initial.end()}; }

Masks values(const Variables& variables) { return {variables.begin(), variables.end()}; }

Val<u32> mask_if(Val<bool> condition) { return select(condition, ~0U, 0U); }

/// `a & b` for a formula that needs all its parts, and else `a | b`.
Masks joined(const Formula& formula, const Masks& a, const Masks& b) {
  return by_word(a.size(), [&](std::size_t k) {
    return formula.kind == Formula::Kind::all ? a[k] & b[k] : a[k] | b[k];
  });
}

/// What a formula with no parts gives.
Masks neutral(const Formula& formula, std::size_t words) {
  return filled(words, formula.kind == Formula::Kind::all ? ~0U : 0U);
}

Masks evaluate(const Formula& formula, const std::vector<Masks>& tests, std::size_t words) {
  if (formula.kind == Formula::Kind::test) return tests[formula.test];
  Masks result = neutral(formula, words);
  for (const Formula& part : formula.parts) result = joined(formula, result, evaluate(part, tests, words));
  return result;
}

/// Turns 16 planes, lowest first, into the prefixes of their 32 rows: word r gets those of rows r and r + 16.
void transpose(Masks& words) {
  u32 mask = 0x00FF00FF;
  for (int step = prefix_bits / 2; step > 0; step /= 2, mask ^= mask << step) {
    for (int i = 0; i < prefix_bits; ++i) {
      if ((i & step) != 0) continue;
      const Val<u32> swapped = ((words[i] >> step) ^ words[i + step]) & mask;
      words[i + step] ^= swapped;
      words[i] ^= swapped << step;
    }
  }
}

}  // namespace

Val<u32> count_rows(const Masks& masks) {
  Val<u32> count = 0;
  for (const Val<u32>& mask : masks) count += popcount(mask);
  return count;
}

Val<u32> merged(const Masks& masks) {
  Val<u32> any = 0;
  for (const Val<u32>& mask : masks) any |= mask;
  return any;
}

Masks Strip::load(const In<u32>& planes, Val<i64> number) const {
  if (adjacent) return planes.load_chunk(number * (tile_words / words) + slot, words);
  return by_word(words, [&](int k) { return planes[number * tile_words + word(k)]; });
}

void Strip::prefetch(const In<u32>& planes, Val<i64> number) const {
  // A plane of a tile is two cache lines.
  for (int k = 0; k < words; k += std::max(words / 2, 1)) planes.prefetch(number * tile_words + word(k));
}

void Strip::store(const Out<u32>& bitmap, const Masks& masks) const {
  if (adjacent) return bitmap.store_chunk(tile * (tile_words / words) + slot, masks);
  for (int k = 0; k < words; ++k) bitmap[tile * tile_words + word(k)] = masks[k];
}

Val<i64> Strip::row(Val<i32> k, Val<u32> mask) const {
  return tile * tile_rows + (word(k) * word_rows + cast<i32>(trailing_zeros(mask)));
}

Masks Strip::rows_below(Val<i64> rows) const {
  Variables masks = variables(filled(words, ~0U));
  const Val<i64> in_tile = rows - tile * tile_rows;
  when(in_tile < tile_rows, [&] {
    for (int k = 0; k < words; ++k)
      masks[k] = (Val<u32>(1) << max(cast<i32>(in_tile) - word(k) * word_rows, 0)) - 1;
  });
  return values(masks);
}

Judge::Judge(const Shape& shape, QueryInputs inputs, int planes_per_step)
    : shape_(shape), inputs_(std::move(inputs)), planes_per_step_(planes_per_step) {}

Val<u32> Judge::field(int test, int offset) const {
  return inputs_.constants[test_record(shape_.columns, test) + offset];
}

Val<i32> Judge::column_number(int test, int offset) const {
  return cast<i32>(inputs_.constants[column_record(shape_.tests[test].column) + offset]);
}

Val<u64> Judge::wide_constant(Val<i32> index) const {
  return (cast<u64>(inputs_.constants[index + 1]) << 32) | inputs_.constants[index];
}

Planes Judge::planes_of(int test) const {
  return {inputs_.planes[shape_.tests[test].column], column_number(test, column_field::bits),
          column_number(test, column_field::planes_per_tile)};
}

Estimate Judge::estimate(const Strip& strip, const Masks& wanted) {
  std::vector<Verdict> verdicts;
  const Bracket whole = estimate(shape_.formula, strip, wanted, verdicts);
  return {by_word(strip.words, [&](int k) { return wanted[k] & whole.certain[k]; }),
          by_word(strip.words, [&](int k) { return wanted[k] & whole.possible[k] & ~whole.certain[k]; }),
          verdicts};
}

/// A part is not asked about rows that earlier parts have decided. What it says of them cannot change the
/// result.
Judge::Bracket Judge::estimate(const Formula& formula, const Strip& strip, const Masks& wanted,
                               std::vector<Verdict>& verdicts) {
  if (formula.kind == Formula::Kind::test) {
    const Verdict& verdict = verdicts.emplace_back(estimate_test(formula.test, strip, wanted));
    return {verdict.certain, by_word(strip.words, [&](int k) {
              return verdict.certain[k] | verdict.at_low[k] | verdict.at_high[k];
            })};
  }
  Bracket so_far{neutral(formula, strip.words), neutral(formula, strip.words)};
  for (const Formula& part : formula.parts) {
    const Masks open = by_word(strip.words, [&](int k) {
      return wanted[k] & (formula.kind == Formula::Kind::all ? so_far.possible[k] : ~so_far.certain[k]);
    });
    const Bracket next = estimate(part, strip, open, verdicts);
    so_far = {joined(formula, so_far.certain, next.certain), joined(formula, so_far.possible, next.possible)};
  }
  return so_far;
}

Verdict Judge::estimate_test(int test, const Strip& strip, const Masks& wanted) {
  const Masks present = present_rows(test, strip);
  const Val<u32> negated = field(test, test_field::negated);
  const Test::Kind kind = shape_.tests[test].kind;
  if (kind == Test::Kind::null) {
    const Masks none = filled(strip.words, 0);
    return {by_word(strip.words, [&](int k) { return ~present[k] ^ negated; }), none, none};
  }
  const Masks open = by_word(strip.words, [&](int k) { return wanted[k] & present[k]; });
  Verdict verdict =
      kind == Test::Kind::range ? estimate_range(test, strip, open) : estimate_set(test, strip, open);
  for (int k = 0; k < strip.words; ++k)
    verdict.certain[k] =
        (verdict.certain[k] ^ negated) & present[k] & ~(verdict.at_low[k] | verdict.at_high[k]);
  return verdict;
}

Masks Judge::present_rows(int test, const Strip& strip) {
  const Planes planes = planes_of(test);
  Variables present = variables(filled(strip.words, ~0U));
  when(planes.per_tile > planes.bits, [&] {
    const Masks stored = strip.load(planes.words, planes.number(strip.tile, planes.bits));
    for (int k = 0; k < strip.words; ++k) present[k] = stored[k];
    plane_words_read_ += strip.words;
  });
  return values(present);
}

/// Compares codes with both ends of the range, highest plane first. A row stays level with an end until one
/// of its bits differs, and that bit tells on which side it falls.
Verdict Judge::estimate_range(int test, const Strip& strip, const Masks& wanted) {
  using namespace test_field;
  const auto number = [&](int offset) { return cast<i32>(field(test, offset)); };
  const int column = shape_.tests[test].column;
  const Val<u32> bounds = inputs_.nearer_bounds ? inputs_.nearer_bounds(column, strip.tile)
                                                : inputs_.tile_bounds[column][strip.tile];
  const Val<i32> lowest = cast<i32>(bounds & static_cast<u32>(low_bits(prefix_bits)));
  const Val<i32> highest = cast<i32>(bounds >> prefix_bits);
  const Val<bool> tile_outside = (highest < number(possible_from)) | (lowest > number(possible_to));
  const Val<bool> tile_inside = (lowest >= number(certain_from)) & (highest <= number(certain_to));
  const Val<u32> undecided = mask_if(!(tile_outside | tile_inside));

  const auto start = [&](int has_end) {
    return variables(
        by_word(strip.words, [&](int k) { return wanted[k] & (undecided & field(test, has_end)); }));
  };
  Variables at_low = start(has_low);
  Variables at_high = start(has_high);
  Variables outside = variables(filled(strip.words, mask_if(tile_outside)));

  const Planes planes = planes_of(test);
  const Val<i32> planes_needed = number(depth);
  const int first_masks = (test_record(shape_.columns, test) + plane_masks) / 2;
  loop(0, planes_needed, planes_per_step_, [&](Val<i32> first) {
    break_if(!any_in_lockstep((merged(values(at_low)) | merged(values(at_high))) != 0));
    // Meeting a plane twice changes nothing.
    const auto plane_at = [&](int step) { return min(first + step, planes_needed - 1); };
    std::vector<Masks> loaded;
    for (int step = 0; step < planes_per_step_; ++step) {
      const Val<i64> plane_number = planes.number(strip.tile, plane_at(step));
      loaded.push_back(strip.load(planes.words, plane_number));
      strip.prefetch(planes.words, plane_number + prefetch_tiles * planes.per_tile);
    }
    std::vector<Masks> ends;
    ends.reserve(planes_per_step_);
    for (int step = 0; step < planes_per_step_; ++step)
      ends.push_back(inputs_.constants.load_chunk(first_masks + plane_at(step), 2));
    for (int k = 0; k < strip.words; ++k) {
      // Sides are found from the step's last plane up, so a compiler cannot put off any of its loads.
      Val<u32> below = 0U;
      Val<u32> above = 0U;
      for (int step = planes_per_step_; step-- > 0;) {
        const Val<u32> bits = loaded[step][k];
        const Val<u32> off_low = bits ^ ends[step][0];
        const Val<u32> off_high = bits ^ ends[step][1];
        below = (off_low & ~bits) | (below & ~off_low);
        above = (off_high & bits) | (above & ~off_high);
      }
      outside[k] |= (at_low[k] & below) | (at_high[k] & above);
      for (int step = 0; step < planes_per_step_; ++step) {
        at_low[k] &= ~(loaded[step][k] ^ ends[step][0]);
        at_high[k] &= ~(loaded[step][k] ^ ends[step][1]);
      }
    }
    plane_words_read_ += cast<u32>(min(planes_needed - first, planes_per_step_) * strip.words);
  });
  return {by_word(strip.words, [&](int k) { return ~outside[k]; }),
          by_word(strip.words, [&](int k) { return at_low[k] & field(test, splits_low); }),
          by_word(strip.words, [&](int k) { return at_high[k] & field(test, splits_high); })};
}

/// Looks each row's prefix up in a table, which costs the same however many members there are.
Verdict Judge::estimate_set(int test, const Strip& strip, const Masks& wanted) {
  Variables possible = variables(filled(strip.words, 0));
  Variables certain = variables(filled(strip.words, 0));
  when(any_in_lockstep(merged(wanted) != 0), [&] {
    const Planes planes = planes_of(test);
    const Val<i32> known_bits = min(planes.bits, prefix_bits);
    const Val<u32> table = field(test, test_field::verdicts);
    std::vector<Masks> prefixes(strip.words);
    for (int bit = 0; bit < prefix_bits; ++bit) {
      const Masks words = strip.load(planes.words, planes.number(strip.tile, max(known_bits - 1 - bit, 0)));
      for (int k = 0; k < strip.words; ++k) prefixes[k].push_back(words[k] & mask_if(bit < known_bits));
    }
    for (int k = 0; k < strip.words; ++k) {
      transpose(prefixes[k]);
      for (int row = 0; row < word_rows; ++row) {
        const Val<u32> pair = prefixes[k][row % prefix_bits];
        const Val<u32> prefix =
            row < prefix_bits ? pair & static_cast<u32>(low_bits(prefix_bits)) : pair >> prefix_bits;
        const Val<u32> verdict =
            inputs_.constants[table + prefix / prefixes_per_word] >> (prefix % prefixes_per_word * 2);
        possible[k] |= (verdict & 1) << row;
        certain[k] |= ((verdict >> 1) & 1) << row;
      }
    }
    plane_words_read_ += cast<u32>(known_bits * strip.words);
  });
  return {values(certain), by_word(strip.words, [&](int k) { return wanted[k] & possible[k] & ~certain[k]; }),
          filled(strip.words, 0)};
}

Masks Judge::refine(const Strip& strip, const std::vector<Verdict>& verdicts, const Masks& doubtful,
                    Val<i64> place) {
  std::vector<Masks> exact;
  for (int test = 0; test < std::ssize(verdicts); ++test) {
    const bool is_exact = shape_.tests[test].kind == Test::Kind::null;
    exact.push_back(is_exact ? verdicts[test].certain
                             : refine_test(test, strip, verdicts[test], doubtful, place));
  }
  const Masks matches = evaluate(shape_.formula, exact, strip.words);
  return by_word(strip.words, [&](int k) { return matches[k] & doubtful[k]; });
}

void Judge::prefetch_residuals(const Strip& strip, const Masks& doubtful) const {
  const Val<i64> row = strip.row(0, doubtful.front());
  for (int column = 0; column < shape_.columns; ++column) {
    const Val<u32> width = inputs_.constants[column_record(column) + column_field::residual_width];
    inputs_.residuals[column].prefetch((row * width) >> 6);
  }
}

/// One loop serves all the strip's words, so that items in lockstep wait for memory as few times as can be.
Masks Judge::refine_test(int test, const Strip& strip, const Verdict& verdict, const Masks& doubtful,
                         Val<i64> place) {
  Variables matches = variables(verdict.certain);
  Variables left = variables(
      by_word(strip.words, [&](int k) { return doubtful[k] & (verdict.at_low[k] | verdict.at_high[k]); }));
  loop([&] {
    break_if(merged(values(left)) == 0);
    Val<i32> word = 0;
    for (int k = 1; k < strip.words; ++k) word = select(left[k] != 0, k, word);
    const auto in_word = [&](const Masks& masks) {
      Val<u32> chosen = masks[0];
      for (int k = 1; k < strip.words; ++k) chosen = select(word == k, masks[k], chosen);
      return chosen;
    };
    const Val<u32> rows = in_word(values(left));
    const Val<u32> bit = rows & -rows;
    const Val<i64> row = strip.row(word, rows);

    const Val<i32> width = column_number(test, column_field::residual_width);
    const Val<u64> residual =
        read_residual(inputs_.residuals[shape_.tests[test].column],
                      select(column_number(test, column_field::gathered) != 0, place, row), width);
    residual_bits_read_ += cast<u32>(width);
    const int record = test_record(shape_.columns, test);
    const Val<bool> inside = shape_.tests[test].kind == Test::Kind::set
                                 ? is_member(test, planes_of(test).code(row), residual)
                                 : (((in_word(verdict.at_low) & bit) == 0) |
                                    (residual >= wide_constant(record + test_field::low_residual))) &
                                       (((in_word(verdict.at_high) & bit) == 0) |
                                        (residual <= wide_constant(record + test_field::high_residual)));

    const Val<u32> outcome = mask_if(inside) ^ field(test, test_field::negated);
    for (int k = 0; k < strip.words; ++k) {
      const Val<u32> own = bit & mask_if(word == k);
      matches[k] |= own & outcome;
      left[k] ^= own;
    }
  });
  return values(matches);
}

/// Only asked about a row whose prefix is that of a member, so there is at least one.
Val<bool> Judge::is_member(int test, Val<u64> code, Val<u64> residual) const {
  const Val<i32> members = cast<i32>(field(test, test_field::members));
  const auto code_of = [&](Val<i32> member) { return wide_constant(members + 4 * member); };
  const auto residual_of = [&](Val<i32> member) { return wide_constant(members + 4 * member + 2); };
  const Val<i32> found =
      ordering::last_that(cast<i32>(field(test, test_field::member_count)), [&](Val<i32> member) {
        return (code_of(member) < code) | ((code_of(member) == code) & (residual_of(member) <= residual));
      });
  return (code_of(found) == code) & (residual_of(found) == residual);
}

}  // namespace sennit::planes
