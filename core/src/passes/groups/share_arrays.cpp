#include <algorithm>
#include <numeric>

#include "ir/builder.hpp"
#include "ir/collective.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// The statements between phases, numbered in order, during which an array holds something.
struct Lifetime {
  int first = -1;
  int last = -1;
  /// How many loops are around its `discard`. It lasts for the whole of any loop further in.
  std::size_t depth = 0;
};

/// Calls `visit` with each of an instruction's references to an array.
void visit_arrays(Instruction& each, const std::function<void(int&)>& visit) {
  if (is_access(each.op) || each.op == Op::prefetch || each.op == Op::size || each.op == Op::place)
    visit(each.access.array);
  if (each.op != Op::collective) return;
  Collective collective = *each.collective;
  for (int* array : {&collective.from, &collective.to, &collective.lanes}) {
    if (*array >= 0) visit(*array);
  }
  each.collective = std::make_shared<Collective>(std::move(collective));
}

class Lifetimes {
public:
  explicit Lifetimes(Kernel& kernel) : kernel_(kernel), of_(kernel.arrays.size()) { follow(kernel.body); }

  const Lifetime& operator[](int array) const { return of_[array]; }

private:
  void use(int array) {
    of_[array].last = now_;
    if (loops_.size() > of_[array].depth) loops_[of_[array].depth].push_back(array);
  }

  void follow(const Block& block) {
    for (const Id id : block) {
      const Instruction& each = kernel_[id];
      ++now_;
      if (each.op == Op::discard) {
        of_[each.access.array] = {now_, now_, loops_.size()};
      } else if (each.op == Op::branch) {
        follow(each.body);
        follow(each.otherwise);
      } else if (each.op == Op::loop) {
        loops_.emplace_back();
        follow(each.body);
        for (const int array : loops_.back()) of_[array].last = now_;
        loops_.pop_back();
      } else {
        walk(kernel_, {id},
             [&](Id inner) { visit_arrays(kernel_.code[inner], [&](int array) { use(array); }); });
      }
    }
  }

  Kernel& kernel_;
  std::vector<Lifetime> of_;
  /// For each open loop, the arrays that must last until its end.
  std::vector<std::vector<int>> loops_;
  int now_ = 0;
};

}  // namespace

Kernel share_arrays(Kernel kernel) {
  const Lifetimes lifetimes(kernel);
  std::vector<int> order(kernel.arrays.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return lifetimes[a].first < lifetimes[b].first; });

  // Arrays without a `discard` come first, in their old order, so that buffers keep their places.
  std::vector<Array> arrays;
  std::vector<int> busy_until;
  std::vector<int> place(order.size());
  for (const int old : order) {
    const Array& array = kernel.arrays[old];
    const Lifetime& lifetime = lifetimes[old];
    const auto can_hold = [&](int i) {
      return busy_until[i] < lifetime.first && arrays[i].role == array.role &&
             arrays[i].scalar == array.scalar && arrays[i].element_bytes == array.element_bytes &&
             (array.role == Role::shared ||
              arrays[i].count == array.count);  // a shuffle moves all that it holds
    };
    int i = 0;
    while (i < std::ssize(arrays) && !can_hold(i)) ++i;
    if (i == std::ssize(arrays)) arrays.push_back(array);
    busy_until.resize(arrays.size());
    busy_until[i] = lifetime.first < 0 ? std::numeric_limits<int>::max() : lifetime.last;
    arrays[i].count = std::max(arrays[i].count, array.count);
    arrays[i].alignment = std::max(arrays[i].alignment, array.alignment);
    place[old] = i;
  }

  kernel.arrays = std::move(arrays);
  for (Parameter& parameter : kernel.parameters) {
    if (parameter.is_buffer()) parameter.array = place[parameter.array];
  }
  walk(kernel, kernel.body,
       [&](Id id) { visit_arrays(kernel.code[id], [&](int& array) { array = place[array]; }); });
  return rewrite(kernel, [&](Rewriter&, Id old) {
    return kernel[old].op == Op::discard ? std::optional(old) : std::nullopt;
  });
}

}  // namespace sennit::passes
