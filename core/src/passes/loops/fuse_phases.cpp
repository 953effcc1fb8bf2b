#include <algorithm>
#include <set>

#include "ir/builder.hpp"
#include "passes/passes.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

/// What one or more phases do with the memory that items share.
struct Footprint {
  std::set<int> touched;
  std::set<int> written;

  void add(const Kernel& kernel, Id phase) {
    walk(kernel, kernel[phase].body, [&](Id id) {
      const Instruction& each = kernel[id];
      if (!is_access(each.op) || kernel.array_of(each).role == Role::per_item) return;
      touched.insert(each.access.array);
      if (each.op != Op::load) written.insert(each.access.array);
    });
  }

  bool disturbs(const Footprint& other) const {
    return std::ranges::any_of(written, [&](int array) { return other.touched.contains(array); });
  }
};

/// Whether a phase is so short that its loop and its per-item arrays cost as much as its work. Longer ones,
/// and those with control of their own, each do better with their own number of lanes.
bool is_brief(const Kernel& kernel, Id id) {
  constexpr std::size_t longest = 48;
  const Instruction& phase = kernel[id];
  return phase.op == Op::phase && integer_of(kernel, phase.operands[0]) == kernel.group_size &&
         phase.body.size() <= longest && std::ranges::all_of(phase.body, [&](Id inner) {
           return kernel[inner].body.empty() && kernel[inner].op != Op::atomic;
         });
}

void fuse(Rewriter& out, const Kernel& kernel, const Block& block) {
  Block waiting;
  Footprint so_far;
  const auto flush = [&] {
    if (waiting.empty()) return;
    out.phase(out.mapped(kernel[waiting[0]].operands[0]), [&](Id index) {
      for (const Id phase : waiting) {
        out.map(phase, index);
        out.copy(kernel[phase].body);
      }
    });
    waiting.clear();
    so_far = {};
  };
  for (const Id old : block) {
    const Instruction& each = kernel[old];
    if (is_brief(kernel, old)) {
      Footprint own;
      own.add(kernel, old);
      if (own.disturbs(so_far) || so_far.disturbs(own)) flush();
      so_far.add(kernel, old);
      waiting.push_back(old);
      continue;
    }
    if (!is_leaf(each.op) && !is_pure(each.op)) flush();
    if (each.op != Op::loop && each.op != Op::branch) {
      out.map(old, out.copy(old));
      continue;
    }
    out.map(old, out.open(out.translated(old)));
    fuse(out, kernel, each.body);
    out.open_otherwise();
    fuse(out, kernel, each.otherwise);
    out.close();
  }
  flush();
}

}  // namespace

Kernel fuse_phases(const Kernel& kernel) {
  Rewriter out(kernel, [](Rewriter&, Id) { return std::nullopt; });
  fuse(out, kernel, kernel.body);
  return out.finish();
}

}  // namespace sennit::passes
