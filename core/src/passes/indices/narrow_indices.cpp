#include <algorithm>
#include <set>

#include "ir/builder.hpp"
#include "passes/indices/index_sum.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

class IndexNarrowing {
public:
  IndexNarrowing(const Kernel& kernel, const Target& target)
      : kernel_(kernel),
        target_(target),
        ranges_(find_ranges(kernel)),
        depth_(kernel.code.size()),
        out_(kernel, [this](Rewriter&, Id old) { return replace(old); }) {
    find_depths(kernel.body, 0);
  }

  Kernel run() {
    out_.copy(kernel_.body);
    return out_.finish();
  }

private:
  /// A value's depth is that of the innermost loop or phase in whose rounds it may change.
  void find_depths(const Block& block, int depth) {
    for (const Id id : block) {
      const Instruction& each = kernel_[id];
      const int inside = depth + (each.op == Op::loop || each.op == Op::phase ? 1 : 0);
      depth_[id] = is_leaf(each.op) || is_pure(each.op) ? 0 : inside;
      for (const Id operand : each.operands) depth_[id] = std::max(depth_[id], depth_[operand]);
      find_depths(each.body, inside);
      find_depths(each.otherwise, inside);
    }
  }

  IndexSum sum_of(Id id) { return {kernel_, ranges_, id, budget_}; }

  /// Finds the products that an index is a sum of, if no part of it is negative. None can exceed the index.
  void find_small_products(Id id) {
    const Instruction& each = kernel_[id];
    const bool is_plain = (each.op == Op::add || each.op == Op::mul) && ranges_[id].exact &&
                          ranges_[each.operands[0]].low >= 0 && ranges_[each.operands[1]].low >= 0;
    if (!is_plain || budget_-- <= 0) return;
    if (each.op == Op::mul) {
      small_products_.insert(id);
    } else {
      for (const Id operand : each.operands) find_small_products(operand);
    }
  }

  Id write_term(Id old, u32 factor) {
    const Instruction& each = kernel_[old];
    const bool is_wide_product = each.op == Op::mul && bytes_of(each.type) == 8 && budget_-- > 0;
    const Op product = small_products_.contains(old) ? Op::scale : Op::mul;
    const Id term = is_wide_product ? out_.apply(product, {write(sum_of(each.operands[0]), false),
                                                           write(sum_of(each.operands[1]), false)})
                                    : out_.cast(Scalar::i32, out_.mapped(old));
    return out_.apply(Op::mul, term, static_cast<i32>(factor));
  }

  /// What changes least often is added first, and the constant last, so that neighbours share most of their
  /// sums. In an index, the last terms cannot make the sum wrap if they are known to be small.
  Id write(const IndexSum& sum, bool is_index) {
    std::vector<std::pair<Id, u32>> terms(sum.terms.begin(), sum.terms.end());
    std::ranges::stable_sort(terms, {}, [&](const auto& term) { return depth_[term.first]; });
    const auto constant = static_cast<i32>(sum.constant);
    Range tail{constant, constant};
    const auto is_safe = [&] { return is_index && tail.within(-max_halo, max_small_count); };
    const bool is_constant_safe = is_safe();
    std::size_t first_safe = terms.size();
    for (; first_safe > 1 && is_safe(); --first_safe) {
      const auto& [term, factor] = terms[first_safe - 1];
      const Wide from = ranges_[term].low * static_cast<i32>(factor);
      const Wide to = ranges_[term].high * static_cast<i32>(factor);
      tail = {tail.low + std::min(from, to), tail.high + std::max(from, to)};
      if (!is_safe() || !Range{std::min(from, to), std::max(from, to)}.fits(Scalar::i32)) break;
    }

    Id total = out_.number(Scalar::i32, 0);
    for (std::size_t i = 0; i < terms.size(); ++i)
      total = out_.apply(i < first_safe ? Op::add : Op::advance,
                         {total, write_term(terms[i].first, terms[i].second)});
    return constant == 0 ? total : out_.apply(is_constant_safe ? Op::advance : Op::add, total, constant);
  }

  std::optional<Id> replace(Id old) {
    constexpr int most_operations = 64;
    const Instruction& each = kernel_[old];
    if (!is_access(each.op)) return std::nullopt;
    const Array& array = kernel_.array_of(each);
    if (!has_small_indices(array, each.access) || array.role == Role::per_item) return std::nullopt;
    budget_ = most_operations;
    const IndexSum sum = sum_of(each.operands[0]);
    if (!sum.has_wide_product && !sum.may_wrap) return std::nullopt;
    small_products_.clear();
    // Told that a product cannot wrap, a GPU's compiler steps a pointer through a loop, and unrolls it
    // further.
    if (target_.items_are_threads) find_small_products(each.operands[0]);
    Instruction access = out_.translated(old);
    access.operands[0] = write(sum, true);
    // The same wrapping sum in another order would only be harder to share.
    if (!sum.has_wide_product && out_[access.operands[0]].op == Op::add) return std::nullopt;
    return out_.append(std::move(access));
  }

  const Kernel& kernel_;
  const Target& target_;
  const std::vector<Range> ranges_;
  std::vector<int> depth_;
  Rewriter out_;
  /// How many more operations of this index may be taken apart.
  int budget_ = 0;
  std::set<Id> small_products_;
};

}  // namespace

Kernel narrow_indices(const Kernel& kernel, const Target& target) {
  return IndexNarrowing(kernel, target).run();
}

}  // namespace sennit::passes
