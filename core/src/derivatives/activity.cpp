// Follows two things to a fixed point: which floats have a derivative, and which integers hold the bits of
// one. Those may be compared or used as indices, but must not become a float again.

#include <fmt/core.h>

#include <algorithm>

#include "derivatives/structure.hpp"
#include "sennit/error.hpp"

namespace sennit::derivatives {
namespace {

class ActivitySearch {
public:
  ActivitySearch(const Kernel& kernel, const Request& request)
      : kernel_(kernel),
        request_(request),
        marked_(kernel.code.size()),
        has_slopes_(kernel.arrays.size()),
        has_bits_(kernel.arrays.size()) {
    for (const Parameter& parameter : kernel.parameters) {
      if (parameter.is_buffer() && request.shadowed.contains(parameter.argument))
        has_slopes_[parameter.array] = true;
    }
    do {
      changed_ = false;
      walk(kernel, kernel.body, [&](Id id) { spread(id); });
    } while (changed_);
  }

  Activity finish() {
    walk(kernel_, kernel_.body, [&](Id id) { check(id); });
    Activity activity{marked_, has_slopes_};
    for (Id id = 0; id < marked_.size(); ++id) {
      if (kernel_[id].op != Op::collective && !is_float(kernel_[id].type)) activity.values[id] = false;
    }
    return activity;
  }

  std::set<int> arrays_given_marks() const {
    std::set<int> arrays;
    walk(kernel_, kernel_.body, [&](Id id) {
      if (is_write(kernel_[id]) && any_marked(values_of(kernel_[id])))
        arrays.insert(kernel_[id].access.array);
    });
    return arrays;
  }

private:
  void raise(std::vector<bool>& flags, std::size_t i, bool condition) {
    if (!condition || flags[i]) return;
    flags[i] = true;
    changed_ = true;
  }

  bool any_marked(std::span<const Id> ids) const {
    return std::ranges::any_of(ids, [&](Id id) { return marked_[id]; });
  }

  /// A 16-bit float is a u16, so one that comes with a shadow counts as bits.
  bool holds_marked(int array, Scalar type) const {
    if (is_float(type)) return has_slopes_[array];
    return has_bits_[array] ||
           (type == Scalar::u16 && kernel_.arrays[array].is_buffer() && has_slopes_[array]);
  }

  void put(int array, Scalar type, bool is_marked) {
    if (kernel_.arrays[array].is_scratch()) raise(is_float(type) ? has_slopes_ : has_bits_, array, is_marked);
  }

  bool passes_mark(const Instruction& pure) const {
    if (pure.type == Scalar::boolean) return false;
    for (std::size_t i = 0; i < pure.operands.size(); ++i) {
      const Id operand = pure.operands[i];
      const bool passes =
          !is_float(kernel_[operand].type) || pure.op == Op::bit_cast || has_slope(kernel_, pure, i);
      if (marked_[operand] && passes) return true;
    }
    return false;
  }

  /// All the floats of an active collective are active. Its own mark says that it is.
  void spread_collective(Id id) {
    const Instruction& each = kernel_[id];
    const Collective& collective = *each.collective;
    if (collective.kind == Collective::Kind::ballot) return;
    for (const bool floats : {true, false}) {
      const auto is_alike = [&](Id variable) { return is_float(kernel_[variable].type) == floats; };
      std::vector<bool>& arrays = floats ? has_slopes_ : has_bits_;
      const bool is_marked =
          (collective.from >= 0 && (arrays[collective.from] || arrays[collective.to])) ||
          std::ranges::any_of(each.operands, [&](Id v) { return is_alike(v) && marked_[v]; });
      for (const Id variable : each.operands) raise(marked_, variable, is_marked && is_alike(variable));
      if (floats) raise(marked_, id, is_marked);
      if (collective.from < 0) continue;
      raise(arrays, collective.from, is_marked);
      raise(arrays, collective.to, is_marked);
    }
  }

  void spread(Id id) {
    const Instruction& each = kernel_[id];
    switch (each.op) {
      case Op::parameter:
        return raise(marked_, id,
                     request_.shadowed.contains(kernel_.parameters[each.immediate].argument) &&
                         (is_float(each.type) || each.type == Scalar::u16));
      case Op::variable:
      case Op::get:
      case Op::extract: return raise(marked_, id, marked_[each.operands[0]]);
      case Op::set: return raise(marked_, each.operands[0], marked_[each.operands[1]]);
      case Op::load:
      case Op::store:
      case Op::atomic:
        put(each.access.array, each.type, any_marked(values_of(each)));
        return raise(marked_, id, holds_marked(each.access.array, each.type));
      case Op::collective: return spread_collective(id);
      default: return raise(marked_, id, is_pure(each.op) && passes_mark(each));
    }
  }

  [[noreturn]] void refuse_bits(Id id) const {
    refuse(kernel_, id,
           "a value that has a derivative passes through its bits, which have none: by a bit_cast, or as a "
           "half or "
           "bfloat16 that is a scalar parameter, in a struct, in a collective, or only copied. Keep it in "
           "float or double, or give it a rule");
  }

  void check(Id id) const {
    const Instruction& each = kernel_[id];
    const bool converts = each.op == Op::cast || each.op == Op::bit_cast;
    if (converts && marked_[id] && is_float(each.type) && !is_float(kernel_[each.operands[0]].type))
      refuse_bits(id);
    if (each.op == Op::select && each.immediate == by_rule + 1 && marked_[id]) {
      refuse(kernel_, id,
             "a rule that uses its function's result gives two derivatives, and this is the third; let the "
             "rule work from the arguments alone");
    }
    if (!is_access(each.op)) return;
    const Array& array = kernel_.array_of(each);
    if (array.is_buffer() && any_marked(values_of(each))) {
      if (!has_slopes_[each.access.array]) return check_not_read_back(id);
      if (!is_float(each.type)) refuse_bits(id);
    }
    if (each.op != Op::atomic || !is_float(each.type) || !marked_[id]) return;
    if (each.atomic == Atomic::add && uses_[id] == 0) return;
    refuse(kernel_, id,
           fmt::format("an atomic operation on '{}' is not an addition, or its old value is used. Which item "
                       "came first decides its derivative; use a collective, or a second launch",
                       array.label));
  }

  /// A result without a shadow is just not differentiated, unless other results are made from it.
  void check_not_read_back(Id write) const {
    walk(kernel_, kernel_.body, [&](Id id) {
      const Instruction& each = kernel_[id];
      const bool reads = is_access(each.op) && uses_[id] > 0;
      if (!reads || each.access.array != kernel_[write].access.array) return;
      if (each.op == Op::load && !nesting_.leads_to(write, id) &&
          nesting_.loops_around_both(write, id).empty())
        return;
      refuse(
          kernel_, id,
          fmt::format("'{}' is read after the kernel has put a value with a derivative there, at {}, and it "
                      "has no shadow to keep that in; pass it in a Dual",
                      kernel_.array_of(each).label, to_string(kernel_[write].where)));
    });
  }

  const Kernel& kernel_;
  const Request& request_;
  const std::vector<int> uses_ = count_uses(kernel_);
  const Nesting nesting_{kernel_};
  std::vector<bool> marked_;
  std::vector<bool> has_slopes_;
  std::vector<bool> has_bits_;
  bool changed_ = false;
};

}  // namespace

Activity find_activity(const Kernel& kernel, const Request& request) {
  return ActivitySearch(kernel, request).finish();
}

std::set<int> arrays_given_derivatives(const Kernel& kernel, const Request& request) {
  return ActivitySearch(kernel, request).arrays_given_marks();
}

bool is_active_region(const Kernel& kernel, const Activity& activity, Id region) {
  const Instruction& each = kernel[region];
  if (each.op == Op::collective) return activity.values[region];
  bool found = false;
  const auto look = [&](Id inner) {
    found = found || activity.values[kernel[inner].op == Op::set ? kernel[inner].operands[0] : inner];
  };
  walk(kernel, each.body, look);
  walk(kernel, each.otherwise, look);
  return found;
}

void refuse(const Kernel& kernel, Id id, std::string_view problem) { throw refusal_at(kernel, id, problem); }

void require_room(const Kernel& kernel, const Kernel& derivative, i64 most_bytes) {
  if (derivative.per_item_bytes() <= most_bytes) return;
  const Array& largest = *std::ranges::max_element(derivative.arrays, {}, [](const Array& array) {
    return array.role == Role::per_item ? array.bytes() : 0;
  });
  throw TraceError(fmt::format(
      "kernel '{}' cannot be differentiated, at {}: its derivative needs {} bytes of per-item and local "
      "arrays, "
      "and the limit is {}. The largest is '{}', with {}; carry less from round to round, or use more "
      "launches",
      kernel.name, to_string(kernel.where), derivative.per_item_bytes(), most_bytes, largest.label,
      largest.bytes()));
}

TraceError refusal_at(const Kernel& kernel, Id id, std::string_view problem) {
  const bool is_exact = kernel[id].where.line != 0;
  while (id > 0 && kernel[id].where.line == 0) --id;
  const Where where = kernel[id].where.line != 0 ? kernel[id].where : kernel.where;
  return TraceError(fmt::format("kernel '{}' cannot be differentiated, at {}{}: {}", kernel.name,
                                is_exact ? "" : "or after ", to_string(where), problem));
}

}  // namespace sennit::derivatives
