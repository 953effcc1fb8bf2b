// A tile that each round fills anew need not be saved. To find that out, this runs one round with only the
// indices that constants decide, and notes the bytes that are read before they have surely been written.

#include <algorithm>
#include <map>

#include "derivatives/structure.hpp"
#include "ir/evaluate.hpp"

namespace sennit::derivatives {
namespace {

class RoundWalk {
public:
  RoundWalk(const Kernel& kernel, Id loop, int array)
      : kernel_(kernel),
        array_(array),
        bytes_(kernel.arrays[array].bytes()),
        is_filled_(bytes_),
        is_exposed_(bytes_),
        is_written_(bytes_) {
    walk(kernel, kernel[loop].body, [&](Id id) {
      if (footprint_of(kernel, id).used.contains(array)) users_.insert(id);
    });
    run(kernel[loop].body);
  }

  bool is_carried() const {
    for (i64 i = 0; i < bytes_; ++i) {
      if (is_exposed_[i] && is_written_[i]) return true;
    }
    return steps_left_ < 0;
  }

private:
  std::optional<Bits> value_of(Id id) {
    const Instruction& each = kernel_[id];
    if (--steps_left_ < 0) return std::nullopt;
    if (each.op == Op::constant) return each.immediate;
    if (const auto index = indices_.find(id); index != indices_.end()) return index->second;
    if (!is_pure(each.op) || each.op == Op::any_in_lockstep) return std::nullopt;
    std::array<Bits, 3> values{};
    for (std::size_t i = 0; i < each.operands.size(); ++i) {
      const auto value = value_of(each.operands[i]);
      if (!value) return std::nullopt;
      values.at(i) = *value;
    }
    return evaluate(each.op, kernel_[each.operands.back()].type, each.type, values[0], values[1], values[2]);
  }

  std::optional<Wide> number_of(Id id) {
    const auto bits = value_of(id);
    return bits ? std::optional(integer_value(kernel_[id].type, *bits)) : std::nullopt;
  }

  void touch(Wide first, Wide count, bool reads, bool writes, bool surely) {
    steps_left_ -= static_cast<i64>(count / 16);
    for (Wide at = std::max<Wide>(first, 0); at < std::min<Wide>(first + count, bytes_); ++at) {
      const auto i = static_cast<i64>(at);
      if (reads && !is_filled_[i]) is_exposed_[i] = true;
      if (writes) is_written_[i] = true;
      if (writes && surely) is_filled_[i] = true;
    }
  }

  /// Runs one of two blocks, without knowing which.
  void run_either(const Block& first, const Block& second) {
    steps_left_ -= bytes_ / 16;
    std::vector<bool> other = is_filled_;
    run(first);
    std::swap(other, is_filled_);
    run(second);
    for (i64 i = 0; i < bytes_; ++i) is_filled_[i] = is_filled_[i] && other[i];
  }

  void repeat(Id region, std::optional<Wide> begin, std::optional<Wide> end, std::optional<Wide> step) {
    if (!begin || !end || !step) return run_either(kernel_[region].body, {});
    for (Wide index = *begin; index < *end && --steps_left_ >= 0; index += *step) {
      indices_[region] = static_cast<Bits>(index);
      run(kernel_[region].body);
    }
    indices_.erase(region);
  }

  void run(Id id) {
    const Instruction& each = kernel_[id];
    if (is_access(each.op)) {
      const auto index = number_of(each.operands[0]);
      touch(index ? *index * each.access.stride + each.access.offset : 0,
            index ? bytes_accessed(each) : bytes_, each.op != Op::store, is_write(each),
            index && each.op == Op::store);
    } else if (each.op == Op::collective) {
      run_either(each.body, {});
      touch(0, bytes_, each.collective->from == array_ || each.collective->lanes == array_,
            footprint_of(kernel_, id).written.contains(array_), true);
    } else if (each.op == Op::branch) {
      const auto taken = value_of(each.operands[0]);
      taken ? run(*taken != 0 ? each.body : each.otherwise) : run_either(each.body, each.otherwise);
    } else if (each.op == Op::loop) {
      if (each.operands.empty() || has_exit(kernel_, each.body)) return run_either(each.body, {});
      repeat(id, number_of(each.operands[0]), number_of(each.operands[1]), number_of(each.operands[2]));
    } else if (kernel_.arrays[array_].role == Role::shared) {
      repeat(id, 0, number_of(each.operands[0]), 1);
    } else {  // one item stands for all
      number_of(each.operands[0]).value_or(0) >= kernel_.group_size ? run(each.body)
                                                                    : run_either(each.body, {});
    }
  }

  void run(const Block& block) {
    for (const Id id : block) {
      if (users_.contains(id) && !is_settled(id) && steps_left_ >= 0) run(id);
    }
  }

  /// Whether a region can be skipped, since all that it might read has been written in this round.
  bool is_settled(Id id) const {
    return indices_.empty() && !kernel_[id].body.empty() && std::ranges::count(is_filled_, true) == bytes_;
  }

  const Kernel& kernel_;
  const int array_;
  const i64 bytes_;
  std::set<Id> users_;
  std::map<Id, Bits> indices_;
  std::vector<bool> is_filled_;
  std::vector<bool> is_exposed_;
  std::vector<bool> is_written_;
  /// If these run out, the array counts as carried.
  i64 steps_left_ = i64{1} << 22;
};

}  // namespace

bool is_carried(const Kernel& kernel, Id loop, int array) {
  if (any_of(kernel, kernel[loop].body, [&](const Instruction& each) { return made_tile(each) == array; }))
    return false;
  return RoundWalk(kernel, loop, array).is_carried();
}

}  // namespace sennit::derivatives
