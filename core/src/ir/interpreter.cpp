#include "ir/interpreter.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <utility>

#include "ir/collective.hpp"
#include "ir/evaluate.hpp"
#include "ir/observer.hpp"
#include "ir/registers.hpp"
#include "sennit/detail/float_mode.hpp"
#include "sennit/error.hpp"

namespace sennit::ir {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr Mask first_lanes(i64 count) { return count >= max_lanes ? ~Mask{0} : (Mask{1} << count) - 1; }

template <class Word>
Word read(const std::byte* address) {
  Word word;
  std::memcpy(&word, address, sizeof word);
  return word;
}

int most_lanes(const Kernel& kernel, int least) {
  walk(kernel, kernel.body, [&](Id id) { least = std::max(least, kernel[id].lanes); });
  return least;
}

class Interpreter final : GroupMachine {
public:
  Interpreter(const Kernel& kernel, i64 extent, std::span<const HostArgument> arguments,
              const Schedule& schedule, Observer& observer)
      : kernel_(kernel),
        extent_(extent),
        lanes_(most_lanes(kernel, schedule.lanes)),
        shuffles_(schedule.seed != 0),
        random_(schedule.seed),
        observer_(observer),
        registers_(assign_registers(kernel)),
        values_(std::size_t{registers_.count} * lanes_),
        evaluators_(kernel.code.size()),
        arrays_(kernel.arrays.size()),
        storage_(kernel.arrays.size()) {
    bind_arrays(arguments);
    walk(kernel, kernel.body, [&](Id id) { prepare(id, arguments); });
  }

  void run_groups() {
    if (kernel_.is_for_each()) return run_group(-1);
    const i64 groups = kernel_.groups(extent_);
    if (!has_prefix(kernel_)) return in_any_order(groups, [&](i64 group) { run_group(group); });
    for (i64 group = 0; group < groups; ++group) run_group(group);
  }

private:
  void bind_arrays(std::span<const HostArgument> arguments) {
    for (std::size_t i = 0; i < kernel_.arrays.size(); ++i) {
      const Array& array = kernel_.arrays[i];
      declared_.push_back(&array);
      if (array.is_buffer()) continue;
      storage_[i] = array.contents;
      storage_[i].resize(interpreted_bytes(kernel_, array));
      arrays_[i] = {storage_[i].data(), static_cast<u64>(array.count)};
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (kernel_.parameters[i].is_buffer()) arrays_[kernel_.parameters[i].array] = arguments[i];
    }
  }

  void prepare(Id id, std::span<const HostArgument> arguments) {
    const Instruction& instruction = kernel_[id];
    switch (instruction.op) {
      case Op::constant: return broadcast(lanes_of(id), instruction.immediate);
      case Op::parameter: return broadcast(lanes_of(id), arguments[instruction.immediate].value);
      case Op::size: return broadcast(lanes_of(id), arrays_[instruction.access.array].value);
      case Op::extent: return broadcast(lanes_of(id), extent_);
      case Op::merged_groups: return broadcast(lanes_of(id), 1);
      case Op::has_threads: return broadcast(lanes_of(id), kernel_.grid_walk == GridWalk::in_order ? 0 : 1);
      case Op::lane: return std::iota(lanes_of(id), lanes_of(id) + lanes_, 0);
      case Op::group_id: group_id_ = lanes_of(id); return;
      default:
        if (!is_pure(instruction.op)) return;
        evaluators_[id] =
            evaluator_for(instruction.op, kernel_[instruction.operands.back()].type, instruction.type);
    }
  }

  /// A value in each lane. `part` picks a scalar of a wide load.
  Bits* lanes_of(Id id, int part = 0) {
    return values_.data() + std::size_t{registers_.of[id] + part} * lanes_;
  }
  /// Past the last operand, the last.
  Bits* operand(const Instruction& instruction, std::size_t i) {
    return lanes_of(instruction.operands[std::min(i, instruction.operands.size() - 1)]);
  }
  void broadcast(Bits* to, Bits bits) const { std::fill_n(to, lanes_, bits); }
  /// The lanes whose effects count.
  Mask acting(Mask active) const { return batch_.in_phase() ? active : 1; }

  template <class Visit>
  void in_any_order(i64 count, const Visit& visit) {
    if (!shuffles_) {
      for (i64 i = 0; i < count; ++i) visit(i);
      return;
    }
    std::vector<i64> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random_);
    for (const i64 i : order) visit(i);
  }

  void run_group(i64 group) {
    batch_ = {.first = {.group = group}};
    if (group_id_ != nullptr) broadcast(group_id_, group);
    left_ = 0;
    observer_.begin_group();
    run(kernel_.body, first_lanes(lanes_));
  }

  /// Returns the lanes that reach the end of the block; the others have left their loop, round or phase.
  Mask run(const Block& block, Mask active) {
    for (const Id id : block) {
      if (active == 0) break;
      const Instruction& instruction = kernel_[id];
      if (is_leaf(instruction.op) || instruction.op == Op::extract) continue;
      observer_.execute(id, active);
      switch (instruction.op) {
        case Op::variable:
        case Op::get: std::copy_n(operand(instruction, 0), lanes_, lanes_of(id)); break;
        case Op::set: assign(operand(instruction, 0), operand(instruction, 1), active); break;
        case Op::load:
        case Op::store:
        case Op::atomic: access(id, active); break;
        case Op::join:
        case Op::shuffle:
        case Op::mask_bits: cross_lanes(id); break;
        case Op::bound: check_bound(id, acting(active)); break;
        case Op::report: report(id, acting(active)); break;
        case Op::phase: run_phase(id); break;
        case Op::loop:
          instruction.operands.empty() ? run_endless(id, active) : run_loop(id, active);
          active &= ~left_;
          break;
        case Op::branch: active = run_branch(id, active); break;
        case Op::collective: run_collective(id); break;
        case Op::call: run_call(id, active); break;
        case Op::exit: return 0;
        case Op::next: continuing_ |= active; return 0;
        case Op::leave: leave(instruction, active); return 0;
        case Op::intrinsic: throw InternalError("an intrinsic cannot be interpreted");
        case Op::place:
        case Op::prefetch:
        case Op::discard:
        case Op::barrier: break;
        default: compute(id, instruction, active);
      }
    }
    return active;
  }

  /// Pure operations cannot fail, so idle lanes among the active ones may compute too.
  void compute(Id id, const Instruction& instruction, Mask active) {
    const int low = std::countr_zero(active);
    evaluators_[id](operand(instruction, 0) + low, operand(instruction, 1) + low,
                    operand(instruction, 2) + low, lanes_of(id) + low, std::bit_width(active) - low);
  }

  /// A vector lies in the lanes that items would have, and a scalar in all of them.
  void cross_lanes(Id id) {
    const Instruction& instruction = kernel_[id];
    std::vector<Bits> all;
    for (const Id part : instruction.operands)
      all.insert(all.end(), lanes_of(part), lanes_of(part) + kernel_[part].lanes);
    Bits* result = lanes_of(id);
    if (instruction.op == Op::mask_bits) {
      *result = std::accumulate(all.rbegin(), all.rend(), Bits{0},
                                [](Bits bits, Bits bit) { return 2 * bits + bit; });
    } else {
      for (int i = 0; i < instruction.lanes; ++i)
        result[i] = all[instruction.op == Op::join ? i : instruction.picks[i]];
    }
    if (instruction.lanes == 1) broadcast(result, *result);
  }

  static void assign(Bits* to, const Bits* from, Mask active) {
    for_each_lane(active, [&](int lane) { to[lane] = from[lane]; });
  }

  template <class Test>
  Mask choose(Id id, Mask active, const Test& test) {
    Mask taken = 0;
    for_each_lane(active, [&](int lane) { taken |= Mask{test(lane)} << lane; });
    observer_.branch(id, active, taken);
    return taken;
  }

  Mask run_branch(Id id, Mask active) {
    const Instruction& branch = kernel_[id];
    const Bits* condition = operand(branch, 0);
    const Mask taken = choose(id, active, [&](int lane) { return condition[lane] != 0; });
    const Mask onward = run(branch.body, taken);
    return onward | run(branch.otherwise, active & ~taken);
  }

  /// Returns the lanes that go on to the next round.
  Mask run_round(const Block& body, Mask active) {
    const Mask outer = std::exchange(continuing_, 0);
    const Mask finished = run(body, active);
    return finished | std::exchange(continuing_, outer);
  }

  void leave(const Instruction& instruction, Mask active) {
    left_ |= active;
    for (std::size_t i = 0; i < instruction.operands.size(); ++i)
      assign(results_ + i * lanes_, operand(instruction, i), active);
  }

  /// The function gets an interpreter of its own, which shares the batch and the arrays. Nobody observes it.
  void run_call(Id id, Mask active) {
    const Call& call = kernel_.calls[kernel_[id].immediate];
    const Kernel& function = *call.function;
    Observer nobody;
    Interpreter callee(function, extent_, std::vector<HostArgument>(function.parameters.size()), {lanes_},
                       nobody);
    std::vector<const Bits*> scalars;
    auto array = call.arrays.begin();
    auto scalar = kernel_[id].operands.begin();
    for (const Parameter& parameter : function.parameters) {
      scalars.push_back(parameter.is_buffer() ? nullptr : lanes_of(*scalar++));
      if (!parameter.is_buffer()) continue;
      callee.arrays_[parameter.array] = arrays_[*array];
      callee.declared_[parameter.array] = declared_[*array++];
    }
    walk(function, function.body, [&](Id leaf) {
      if (function[leaf].op == Op::size) callee.prepare(leaf, {});
      if (function[leaf].op == Op::parameter)
        assign(callee.lanes_of(leaf), scalars[function[leaf].immediate], active);
    });
    callee.batch_ = batch_;
    callee.group_size_ = group_size_;
    callee.results_ = lanes_of(id);
    callee.run(function.body, active);
    memory_changes_ += callee.memory_changes_;
  }

  void run_loop(Id id, Mask active) {
    const Instruction& loop = kernel_[id];
    Bits* index = lanes_of(id);
    const Bits* end = operand(loop, 1);
    const Bits* step = operand(loop, 2);
    assign(index, operand(loop, 0), active);
    active = choose(id, active, [&](int lane) {
      return integer_value(loop.type, index[lane]) < integer_value(loop.type, end[lane]);
    });
    while ((active = run_round(loop.body, active)) != 0) {
      active = choose(id, active, [&](int lane) {
        const Bits left = end[lane] - index[lane];  // compared before the step, which could wrap
        index[lane] += step[lane];
        return left > step[lane];
      });
    }
  }

  /// A round that changes nothing will be repeated for ever. Long loops are tested for one now and then.
  void run_endless(Id id, Mask active) {
    constexpr u64 first_tested_round = 1024;
    for (u64 round = 1; active != 0; ++round) {
      const bool is_tested = round >= first_tested_round && std::has_single_bit(round);
      const std::vector<Bits> values_before = is_tested ? values_ : std::vector<Bits>();
      const u64 changes_before = memory_changes_;
      const Mask active_before = std::exchange(active, run_round(kernel_[id].body, active));
      if (!is_tested || active != active_before || memory_changes_ != changes_before) continue;
      if (values_ != values_before) continue;
      throw_finding(
          {.kind = Finding::Kind::hang, .use = use_of(kernel_, id, batch_.item(std::countr_zero(active)))},
          "hang: a loop repeats without changing anything",
          "If it waits for another item or group: no device promises to run that one meanwhile. Wait for an "
          "item by starting a new g.each, and for a group by starting a new launch.");
    }
  }

  /// In each round, every item gets one index.
  void run_phase(Id id) {
    const auto count = static_cast<i64>(operand(kernel_[id], 0)[0]);
    const i64 round_size = kernel_.is_for_each() ? count : kernel_.group_size;
    ++batch_.phase;
    for (i64 start = 0; start < count; start += round_size) {
      const i64 items = std::min(round_size, count - start);
      in_any_order((items + lanes_ - 1) / lanes_, [&](i64 batch) {
        const i64 item = batch * lanes_;
        batch_.first.index = start + item;
        std::iota(lanes_of(id), lanes_of(id) + lanes_, start + item);
        observer_.begin_batch();
        run(kernel_[id].body, first_lanes(std::min<i64>(lanes_, items - item)));
        left_ = 0;
      });
    }
    ++batch_.phase;
    batch_.first.index = -1;
  }

  /// A collective works in lane 0.
  void run_collective(Id id) {
    collective_ = id;
    collectives_.run(id, *this);
    for (const Id variable : kernel_[id].operands) broadcast(lanes_of(variable), value(variable));
  }
  Bits& value(Id variable) override { return *lanes_of(variable); }
  void run_operator(const Block& body) override { run(body, 1); }
  std::byte* item_cell(const Instruction&, int array, i64 item, i64 offset, int bytes, bool writes) override {
    offset += item * kernel_.arrays[array].bytes();
    observer_.collective_access(collective_, {batch_.first.group, item}, array, offset, bytes, writes);
    return arrays_[array].data + offset;
  }

  void report(Id id, Mask active) {
    for_each_lane(active, [&](int lane) {
      std::vector<Bits> values;
      for (const Id reported : kernel_[id].operands) values.push_back(lanes_of(reported)[lane]);
      deliver(kernel_, id, batch_.item(lane), values);
    });
  }

  void check_bound(Id id, Mask active) {
    const Instruction& bound = kernel_[id];
    const Bits* index = operand(bound, 1);
    const Bits* extent = operand(bound, 2);
    for_each_lane(active, [&](int lane) {
      if (index[lane] < extent[lane]) return;
      throw_out_of_bounds(kernel_, id, batch_.item(lane), index[lane], static_cast<i64>(extent[lane]),
                          observer_.buffer_label(bound.access.array));
    });
    std::copy_n(operand(bound, 0), lanes_, lanes_of(id));
  }

  /// Fills `offsets_`.
  void locate(Id id, Mask active) {
    const Instruction& instruction = kernel_[id];
    const Access& access = instruction.access;
    const Array& array = *declared_[access.array];
    const auto size = static_cast<i64>(arrays_[access.array].value);
    const i64 spare = size * array.element_bytes - access.offset - bytes_accessed(instruction);
    const u64 indices = spare < 0 ? 0 : spare / access.stride + 1;
    const i64 item_bytes = array.role == Role::per_item ? array.bytes() : 0;
    const i64 first_item = item_bytes != 0 && !array.is_local ? batch_.first.index % group_size_ : 0;
    const Bits* index = operand(instruction, 0);
    if (instruction.lanes > 1) return locate_vector(id, active);
    for_each_lane(active, [&](int lane) {
      if (index[lane] >= indices) {  // as a negative one is, too
        throw_out_of_bounds(kernel_, id, batch_.item(lane), index[lane], size,
                            observer_.buffer_label(access.array));
      }
      offsets_[lane] = (first_item + lane) * item_bytes + index[lane] * access.stride + access.offset;
    });
  }

  /// A vector may start outside its array, in lanes that its gate turns off.
  void locate_vector(Id id, Mask active) {
    const Instruction& instruction = kernel_[id];
    const Access& access = instruction.access;
    const int size = bytes_of(instruction.type);
    const int lane_bytes = kernel_[instruction.operands[0]].lanes == 1 ? size : 0;
    const auto count = static_cast<i64>(arrays_[access.array].value);
    const Bits* index = operand(instruction, 0);
    for_each_lane(active, [&](int lane) {
      const auto offset = static_cast<i64>(index[lane] * access.stride + access.offset + lane * lane_bytes);
      if (offset < 0 || offset > count * kernel_.array_of(instruction).element_bytes - size)
        throw_out_of_bounds(kernel_, id, batch_.item(lane), index[lane], count, {});
      offsets_[lane] = offset;
    });
  }

  void access(Id id, Mask active) {
    const Instruction& instruction = kernel_[id];
    active = instruction.lanes > 1 ? first_lanes(instruction.lanes) : acting(active);
    if (instruction.access.is_gated) {
      const Bits* gate = lanes_of(instruction.operands.back());
      for_each_lane(active, [&](int lane) { active &= ~(Mask{gate[lane] == 0} << lane); });
    }
    locate(id, active);
    observer_.access(id, batch_, active, offsets_.data());
    for (int part = 0; part < instruction.access.width; ++part) {
      switch (bytes_of(instruction.type)) {
        case 1: transfer<u8>(id, part, active); break;
        case 2: transfer<u16>(id, part, active); break;
        case 4: transfer<u32>(id, part, active); break;
        default: transfer<u64>(id, part, active);
      }
      if (!batch_.in_phase() && instruction.lanes == 1) broadcast(lanes_of(id, part), *lanes_of(id, part));
    }
  }

  /// Loads, stores or updates one scalar of an access.
  template <class Word>
  void transfer(Id id, int part, Mask active) {
    const Instruction& instruction = kernel_[id];
    const Scalar type = instruction.type;
    std::byte* start = arrays_[instruction.access.array].data + part * sizeof(Word);
    Bits* old = lanes_of(id, part);
    const Bits sign = is_signed(type) ? Bits{1} << (8 * sizeof(Word) - 1) : 0;
    const auto fetch = [&](int lane) { old[lane] = (read<Word>(start + offsets_[lane]) ^ sign) - sign; };
    if (instruction.op == Op::load) return for_each_lane(active, fetch);

    const Bits* given = operand(instruction, 1 + part);
    const Bits* second = operand(instruction, 2);
    in_any_order(std::bit_width(active), [&](i64 lane) {
      if ((active >> lane & 1) == 0) return;
      fetch(lane);
      const Bits bits = instruction.op == Op::store
                            ? given[lane]
                            : evaluate(instruction.atomic, type, old[lane], given[lane], second[lane]);
      memory_changes_ += bits != old[lane];
      std::memcpy(start + offsets_[lane], &bits, sizeof(Word));
    });
  }

  const Kernel& kernel_;
  const i64 extent_;
  const int lanes_;
  const bool shuffles_;
  std::mt19937_64 random_;
  Observer& observer_;

  // No value outlives its phase, so all batches can use one set of registers.
  const Registers registers_;
  std::vector<Bits> values_;
  std::vector<Evaluator> evaluators_;
  Bits* group_id_ = nullptr;

  /// The lanes that wait for their loop's next round, and those that have left their phase or function.
  Mask continuing_ = 0;
  Mask left_ = 0;
  /// In a function: the caller's registers for its results.
  Bits* results_ = nullptr;

  std::vector<HostArgument> arrays_;
  /// What each array is, which for a function's parameter its caller says.
  std::vector<const Array*> declared_;
  int group_size_ = kernel_.group_size;
  std::vector<std::vector<std::byte>> storage_;
  std::array<i64, max_lanes> offsets_{};
  u64 memory_changes_ = 0;
  Batch batch_;
  Collectives collectives_{kernel_};
  Id collective_ = 0;
};

}  // namespace

void interpret(const Kernel& kernel, i64 extent, std::span<const HostArgument> arguments,
               const Schedule& schedule, Observer* observer) {
  const detail::StandardFloatMode mode;
  Observer nobody;
  Interpreter(kernel, extent, arguments, schedule, observer != nullptr ? *observer : nobody).run_groups();
}

}  // namespace sennit::ir
