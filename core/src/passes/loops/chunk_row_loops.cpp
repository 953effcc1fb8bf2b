#include <algorithm>
#include <map>

#include "passes/loops/rounds.hpp"
#include "passes/passes.hpp"
#include "passes/vectors/lanes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

constexpr int chunk = 4;

class RowChunking {
public:
  explicit RowChunking(const Kernel& kernel)
      : kernel_(kernel),
        ranges_(find_ranges(kernel)),
        out_(kernel, [this](Rewriter&, Id old) { return replace(old); }) {}

  Kernel run() {
    out_.copy(kernel_.body);
    return number_values(out_.finish());
  }

private:
  /// The accesses by which each item walks along a row of its own.
  std::vector<Id> row_accesses(Id id) const {
    constexpr std::size_t largest_body = 150;
    const Instruction& loop = kernel_[id];
    if (loop.operands.empty() || integer_of(kernel_, loop.operands[2]) != 1 || lanes_->diverges(id))
      return {};
    if (bytes_of(loop.type) < 4 || loop.body.size() > largest_body || has_exit(kernel_, loop.body)) return {};
    if (any_of(kernel_, loop.body, [](const Instruction& each) { return each.op == Op::loop; })) return {};
    const std::vector<bool> is_invariant = find_invariants(kernel_, id);
    std::vector<Id> accesses;
    std::ranges::copy_if(loop.body, std::back_inserter(accesses), [&](Id statement) {
      const Instruction& each = kernel_[statement];
      if ((each.op != Op::load && each.op != Op::store) || kernel_.array_of(each).is_scratch() ||
          each.access.stride != bytes_of(each.type))
        return false;
      const auto step = lanes_->step_of(each);
      return (!step || std::abs(*step) >= chunk * each.access.stride) &&
             counts_rounds(kernel_, ranges_, each.operands[0], id, is_invariant);
    });
    return accesses;
  }

  void write_loops(Id old, const std::vector<Id>& accesses) {
    const Instruction& loop = kernel_[old];
    const Id begin = out_.mapped(loop.operands[0]);
    const Id end = out_.apply(Op::max, {out_.mapped(loop.operands[1]), begin});
    const Id middle = end_of_whole_steps(out_, begin, end, chunk);
    out_.loop(begin, middle, out_.number(loop.type, chunk), [&](Id first) {
      // What may be written is left to `join_accesses`, which minds the order.
      for (const Id access : accesses) {
        if (kernel_.array_of(kernel_[access]).is_read_only()) chunks_[access];
      }
      for (round_ = 0; round_ < chunk; ++round_) {
        out_.map(old, out_.apply(Op::add, first, round_));
        out_.copy(loop.body);
      }
      chunks_.clear();
    });
    out_.loop(middle, end, out_.number(loop.type, 1), [&](Id index) {
      out_.map(old, index);
      out_.copy(loop.body);
    });
  }

  std::optional<Id> replace(Id old) {
    const Instruction& each = kernel_[old];
    if (const auto found = chunks_.find(old); found != chunks_.end()) {
      Access wide = each.access;
      wide.width = chunk;
      if (round_ == 0) found->second = out_.load(wide, each.type, out_.mapped(each.operands[0]), each.where);
      return found->second[round_];
    }
    if (each.op == Op::phase) {
      lanes_.emplace(kernel_, ranges_, old, usual_lanes);
      const Id phase = out_.copy(old);
      lanes_.reset();
      return phase;
    }
    const std::vector<Id> accesses = each.op == Op::loop && lanes_ ? row_accesses(old) : std::vector<Id>();
    if (accesses.empty()) return std::nullopt;
    write_loops(old, accesses);
    return old;
  }

  const Kernel& kernel_;
  const std::vector<Range> ranges_;
  Rewriter out_;
  std::optional<PhaseLanes> lanes_;
  std::map<Id, std::vector<Id>> chunks_;
  int round_ = 0;
};

}  // namespace

Kernel chunk_row_loops(const Kernel& kernel) { return RowChunking(kernel).run(); }

}  // namespace sennit::passes
