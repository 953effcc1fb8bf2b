// Integers add up to the same in any order. A first run finds the largest exponent among the terms of each
// sum. A second cuts each term off a fixed number of bits below that, and adds what is left as integers.
//
// Sums that the kernel itself reads cannot wait for that. But they belong to one group, whose items can take
// turns.

#include <fmt/core.h>

#include <algorithm>

#include "derivatives/sums/sums.hpp"
#include "sennit/error.hpp"

namespace sennit::derivatives {
namespace {

/// An i64 has room for 2^32 such terms.
constexpr int limb_bits = 31;

constexpr int fraction_bits(Scalar type) { return type == Scalar::f32 ? 23 : 52; }
/// The biased exponent of infinities and NaNs.
constexpr i64 top_exponent(Scalar type) { return type == Scalar::f32 ? 255 : 2047; }
/// 62 bits for a float's 24, and 93 for a double's 53.
constexpr int limbs_for(Scalar type) { return type == Scalar::f32 ? 2 : 3; }

bool is_float_sum(const Instruction& each) {
  return each.op == Op::atomic && each.atomic == Atomic::add && is_float(each.type);
}

/// The buffers that have atomic sums, and whether they are also loaded or stored.
std::map<int, bool> find_summed(const Kernel& kernel) {
  std::map<int, bool> summed;
  walk(kernel, kernel.body, [&](Id id) {
    if (is_buffer_sum(kernel, kernel[id])) summed[kernel[id].access.array] = false;
  });
  walk(kernel, kernel.body, [&](Id id) {
    const Instruction& each = kernel[id];
    if (is_access(each.op) && !is_float_sum(each) && summed.contains(each.access.array))
      summed[each.access.array] = true;
  });
  return summed;
}

/// Returns the old value, of the first scalar.
Id add_plainly(Builder& out, const Instruction& atomic) {
  const std::vector<Id> old = out.load(atomic.access, atomic.type, atomic.operands[0], atomic.where);
  std::vector<Id> sums;
  for (std::size_t i = 0; i < old.size(); ++i)
    sums.push_back(out.apply(Op::add, {old[i], atomic.operands[1 + i]}));
  out.store(atomic.access, atomic.operands[0], sums, atomic.where);
  return old[0];
}

/// Makes the indices of a phase take turns, if it has sums that its group reads.
Kernel take_turns(const Kernel& kernel) {
  const std::map<int, bool> summed = find_summed(kernel);
  const auto is_read_sum = [&](const Instruction& each) {
    return is_float_sum(each) && (kernel.array_of(each).is_scratch() || summed.at(each.access.array));
  };
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    const Instruction& each = kernel[old];
    if (is_float_sum(each) && kernel.array_of(each).is_scratch())
      return add_plainly(out, out.translated(old));
    if (each.op != Op::phase || kernel.is_for_each() || !any_of(kernel, each.body, is_read_sum))
      return std::nullopt;
    const Id count = out.mapped(each.operands[0]);
    const Id zero = out.number(each.type, 0);
    const Id one = out.number(each.type, 1);
    const auto copy_body = [&](Id index) {
      out.map(old, index);
      out.copy(each.body);
    };
    if (uses_items(kernel, old)) {
      out.loop(zero, count, one, [&](Id turn) {
        out.phase(count, [&](Id index) {
          out.branch(out.apply(Op::eq, {index, turn}), [&] { copy_body(index); });
        });
      });
    } else {
      out.phase(one, [&](Id) { out.loop(zero, count, one, copy_body); });
    }
    return old;
  });
}

Access add_buffer(Signature& kernel, std::string label, Role role, Scalar type, int argument) {
  const int bytes = bytes_of(type);
  const int array = add_array(kernel, {label, role, type, bytes, bytes, max_buffer_bytes / bytes});
  kernel.parameters.push_back({.label = std::move(label), .argument = argument, .array = array});
  return {array, bytes};
}

/// The biased exponent of a float, as a u32, or else one whose limbs still reach the least subnormal number.
Id exponent_of(Builder& out, Id value) {
  const Scalar type = out.type_of(value);
  const Id bits = out.bit_cast(unsigned_like(type), out.apply(Op::abs, {value}));
  return out.apply(Op::max, out.cast(Scalar::u32, out.apply(Op::shr, bits, fraction_bits(type))),
                   limb_bits + 1);
}

Id power_of_two(Builder& out, Scalar type, Id biased_exponent) {
  return out.bit_cast(
      type, out.apply(Op::shl, out.cast(unsigned_like(type), biased_exponent), fraction_bits(type)));
}

/// Lowest first. Each step is exact. If the largest exponent is that of an infinity, the first two limbs
/// count the terms that are below no number, and above none. A NaN is both.
std::vector<Id> to_limbs(Builder& out, Id term, Id largest) {
  const Scalar type = out.type_of(term);
  const auto real = [&](double value) { return out.constant(type, float_bits(type, value)); };
  const Id shift = out.apply(Op::sub, {out.number(Scalar::u32, top_exponent(type) + limb_bits - 2), largest});
  Id rest = out.select(out.apply(Op::eq, largest, top_exponent(type)), real(0),
                       out.apply(Op::mul, {term, power_of_two(out, type, shift)}));
  std::vector<Id> limbs(limbs_for(type));
  for (std::size_t k = limbs.size(); k-- > 0;) {
    const Id whole = out.apply(Op::trunc, {rest});
    limbs[k] = out.cast(Scalar::i32, whole);
    rest = out.apply(Op::mul, {out.apply(Op::sub, {rest, whole}), real(std::ldexp(1, limb_bits))});
  }
  limbs[0] = out.select(out.apply(Op::lt, {term, real(HUGE_VAL)}), limbs[0], out.number(Scalar::i32, 1));
  limbs[1] = out.select(out.apply(Op::lt, {real(-HUGE_VAL), term}), limbs[1], out.number(Scalar::i32, 1));
  for (Id& limb : limbs) limb = out.cast(Scalar::i64, limb);
  return limbs;
}

Id from_limbs(Builder& out, std::vector<Id> limbs, Id largest, Scalar type) {
  const auto real = [&](double value) { return out.constant(type, float_bits(type, value)); };
  const Id infinity = out.select(out.apply(Op::eq, limbs[1], 0), real(HUGE_VAL), real(std::nan("")));
  const Id special = out.select(out.apply(Op::eq, limbs[0], 0), real(-HUGE_VAL), infinity);
  // With each limb carried to the nearest, the higher ones cannot cancel the lower.
  for (std::size_t k = 0; k + 1 < limbs.size(); ++k) {
    const Id carry = out.apply(Op::shr, out.apply(Op::add, limbs[k], i64{1} << (limb_bits - 1)), limb_bits);
    limbs[k] = out.apply(Op::sub, {limbs[k], out.apply(Op::shl, carry, limb_bits)});
    limbs[k + 1] = out.apply(Op::add, {limbs[k + 1], carry});
  }
  Id sum = real(0);
  for (const Id limb : limbs)
    sum = out.apply(Op::mul,
                    {out.apply(Op::add, {sum, out.cast(type, limb)}), real(std::ldexp(1, -limb_bits))});
  sum = out.apply(Op::mul, {out.apply(Op::add, {sum, sum}), power_of_two(out, type, largest)});
  return out.select(out.apply(Op::eq, largest, top_exponent(type)), special, sum);
}

FixedPointSum describe_sum(const Kernel& kernel, int array) {
  std::vector<Field> fields = find_fields(kernel)[array];
  std::erase_if(fields, [](const Field& field) { return !is_float(field.type); });
  const auto has = [&](Scalar type) { return std::ranges::count(fields, type, &Field::type) > 0; };
  FixedPointSum sum{
      .parameter = static_cast<std::size_t>(std::ranges::find(kernel.parameters, array, &Parameter::array) -
                                            kernel.parameters.begin()),
      .slot_bytes = bytes_of(has(Scalar::f32) ? Scalar::f32 : Scalar::f64),
      .limbs = limbs_for(has(Scalar::f64) ? Scalar::f64 : Scalar::f32)};

  Array shadow = kernel.arrays[array];
  shadow.role = Role::in_out;
  Builder out({.name = kernel.name + "_finish",
               .where = kernel.where,
               .max_extent = max_items,
               .parameters = {{.label = shadow.label, .argument = 0, .array = 0}},
               .arrays = {shadow}});
  const Access exponents = add_buffer(out.kernel(), "exponents", Role::in, Scalar::u32, 1);
  const Access limbs = add_buffer(out.kernel(), "limbs", Role::in, Scalar::i64, 2);
  out.phase(out.append({Op::extent, Scalar::i64}), [&](Id element) {
    for (const Field& field : fields) {
      const Id slot = out.apply(Op::add, out.apply(Op::mul, element, shadow.element_bytes / sum.slot_bytes),
                                field.offset / sum.slot_bytes);
      const Id largest = out.load(exponents, Scalar::u32, slot)[0];
      out.branch(out.apply(Op::ne, largest, 0), [&] {
        std::vector<Id> parts(limbs_for(field.type));
        for (int k = 0; k < std::ssize(parts); ++k)
          parts[k] =
              out.load(limbs, Scalar::i64, out.apply(Op::add, out.apply(Op::mul, slot, sum.limbs), k))[0];
        add_plainly(out, {.type = field.type,
                          .operands = {element, from_limbs(out, parts, largest, field.type)},
                          .access = {0, shadow.element_bytes, field.offset}});
      });
    }
  });
  sum.finish = out.finish();
  return sum;
}

enum class FixedPointRun : u8 { find_owned, find_exponents, add };

class FixedPointCopy {
public:
  FixedPointCopy(const Kernel& source, const std::vector<FixedPointSum>& sums, FixedPointRun run,
                 int argument)
      : source_(source), run_(run), out_(source, [this](Rewriter&, Id old) { return replace(old); }) {
    const auto declare = [&](const std::string& label, FixedPointRun writer, Scalar type) {
      return add_buffer(out_.kernel(), label, run == writer ? Role::accum : Role::in, type, argument++);
    };
    for (const FixedPointSum& sum : sums) {
      const Parameter& buffer = source.parameters[sum.parameter];
      slots_[buffer.array] = {
          &sum, declare("owners of " + buffer.label, FixedPointRun::find_owned, Scalar::u32),
          declare("exponents of " + buffer.label, FixedPointRun::find_exponents, Scalar::u32),
          declare("limbs of " + buffer.label, FixedPointRun::add, Scalar::i64)};
    }
    if (out_.kernel().parameters.size() <= detail::max_parameters) return;
    throw TraceError(
        fmt::format("kernel '{}', at {}: reproducible sums take three more buffers for each of {} shadows, "
                    "and the limit of buffers and scalars is {}; differentiate by fewer at a time",
                    source.name, to_string(source.where), sums.size(), detail::max_parameters));
  }

  Kernel run() {
    out_.copy(source_.body);
    return keep_needed(out_.finish());
  }

private:
  struct Slots {
    const FixedPointSum* sum;
    Access owners;
    Access exponents;
    Access limbs;
  };

  Id slot_of(const Instruction& access, int part) {
    const int bytes = slots_.at(access.access.array).sum->slot_bytes;
    return out_.apply(
        Op::add,
        out_.apply(Op::mul, out_.cast(Scalar::i64, access.operands[0]), access.access.stride / bytes),
        (access.access.offset + part * bytes_of(access.type)) / bytes);
  }

  void update(const Access& array, Atomic kind, Id index, Id operand, Where where) {
    out_.append({.op = Op::atomic,
                 .type = out_.type_of(operand),
                 .operands = {index, operand},
                 .access = array,
                 .atomic = kind,
                 .where = where});
  }

  std::optional<Id> replace(Id old) {
    const Instruction& each = source_[old];
    if (!is_access(each.op) || !source_.array_of(each).is_buffer()) return std::nullopt;
    const Instruction access = out_.translated(old);
    if (run_ != FixedPointRun::find_owned) {
      if (is_float_sum(each)) add(access);
      return is_float_sum(each) ? std::optional(old) : std::nullopt;
    }
    const auto slots = slots_.find(each.access.array);
    for (int part = 0;
         slots != slots_.end() && each.op != Op::atomic && is_float(each.type) && part < each.access.width;
         ++part)
      update(slots->second.owners, Atomic::max, slot_of(access, part), out_.number(Scalar::u32, 1),
             each.where);
    return is_write(each) ? std::optional(old) : std::nullopt;
  }

  void add(const Instruction& atomic) {
    const Slots& slots = slots_.at(atomic.access.array);
    const Id slot = slot_of(atomic, 0);
    const Id term = atomic.operands[1];
    if (is_read_.at(atomic.access.array)) {
      out_.open({.op = Op::branch,
                 .operands = {out_.apply(Op::ne, out_.load(slots.owners, Scalar::u32, slot)[0], 0)}});
      add_plainly(out_, atomic);
      out_.open_otherwise();
    }
    if (run_ == FixedPointRun::find_exponents) {
      update(slots.exponents, Atomic::max, slot, exponent_of(out_, term), atomic.where);
    } else {
      const Id largest = out_.load(slots.exponents, Scalar::u32, slot)[0];
      const Id first = out_.apply(Op::mul, slot, slots.sum->limbs);
      int k = 0;
      for (const Id limb : to_limbs(out_, term, largest))
        update(slots.limbs, Atomic::add, out_.apply(Op::add, first, k++), limb, atomic.where);
    }
    if (is_read_.at(atomic.access.array)) out_.close();
  }

  const Kernel& source_;
  const FixedPointRun run_;
  const std::map<int, bool> is_read_ = find_summed(source_);
  Rewriter out_;
  std::map<int, Slots> slots_;
};

}  // namespace

FixedPointKernels in_fixed_point(const Work& whole, const Work& only_atomics, int first) {
  FixedPointKernels kernels;
  bool has_owners = false;
  for (const auto& [array, is_read] : find_summed(whole.code)) {
    kernels.sums.push_back(describe_sum(whole.code, array));
    has_owners |= is_read;
  }
  const auto make = [&](const Work& work, FixedPointRun run) {
    return with_frame(FixedPointCopy(take_turns(work.code), kernels.sums, run, first).run(), work.rank, 0);
  };
  if (has_owners) kernels.find_owned = make(whole, FixedPointRun::find_owned);
  if (!kernels.sums.empty()) kernels.find_exponents = make(only_atomics, FixedPointRun::find_exponents);
  kernels.add = make(whole, FixedPointRun::add);
  return kernels;
}

}  // namespace sennit::derivatives
