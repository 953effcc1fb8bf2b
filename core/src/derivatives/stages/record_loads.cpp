// An adjoint writes no buffer, so it cannot read back what the kernel put there. But outside loops, a load
// gives one value for each element. A first launch runs the kernel on copies, and records those values in a
// buffer as large as the one that was read.

#include <algorithm>

#include "derivatives/arguments.hpp"
#include "derivatives/structure.hpp"
#include "passes/passes.hpp"
#include "runtime/state.hpp"

namespace sennit::derivatives {
namespace {

std::vector<Id> loads_to_record(const Kernel& kernel, int array, bool must_repeat) {
  const Nesting nesting(kernel);
  std::vector<Id> writes;
  std::vector<Id> loads;
  walk(kernel, kernel.body, [&](Id id) {
    if (is_access(kernel[id].op) && kernel[id].access.array == array)
      (is_write(kernel[id]) ? writes : loads).push_back(id);
  });
  const auto has_no_order = [&](Id write) {
    return kernel[write].op == Op::atomic && is_float(kernel[write].type);
  };
  if (must_repeat && std::ranges::any_of(writes, has_no_order)) return {};
  std::erase_if(loads, [&](Id load) {
    return kernel[load].op != Op::load ||
           std::ranges::none_of(writes, [&](Id write) { return nesting.leads_to(write, load); }) ||
           std::ranges::any_of(writes,
                               [&](Id write) { return !nesting.loops_around_both(write, load).empty(); });
  });
  return loads;
}

/// Copies a kernel with a record for each of the loads, and has `treat` replace them.
Kernel with_records(const Kernel& kernel, const std::vector<Id>& loads, Role role,
                    const std::function<std::vector<Id>(Rewriter&, Id load, const Access& record)>& treat) {
  std::map<Id, std::vector<Id>> values;
  const int first_argument = count_arguments(kernel);
  return rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    const Instruction& each = kernel[old];
    if (each.op == Op::extract && values.contains(each.operands[0]))
      return values[each.operands[0]][each.immediate];
    const auto place = std::ranges::find(loads, old);
    if (place == loads.end()) return std::nullopt;
    Array array = kernel.array_of(each);
    array.role = role;
    array.label = "record of " + array.label;
    Access record = each.access;
    record.array = add_array(out.kernel(), array);
    out.kernel().parameters.push_back({.label = array.label,
                                       .argument = first_argument + static_cast<int>(place - loads.begin()),
                                       .array = record.array});
    return (values[old] = treat(out, old, record))[0];
  });
}

std::vector<Id> load_again(Rewriter& out, Id old, const Access& access) {
  const Instruction load = out.translated(old);
  return out.load(access, load.type, load.operands[0], load.where);
}

/// Drops the rules, the reports, and the writes to buffers that nothing reads, but for those from `first` on.
Kernel only_for_records(const Kernel& kernel, std::size_t first) {
  Kernel plain = without_rules(kernel);
  const auto is_one_of = [&](int array, std::size_t from) {
    return std::any_of(plain.parameters.begin() + static_cast<i64>(from), plain.parameters.end(),
                       [&](const Parameter& each) { return each.array == array; });
  };
  // What the records need is found by dropping all other writes, and bringing back those to what is still
  // read.
  for (std::set<int> read;;) {
    Kernel needed = keep_needed(rewrite(plain, [&](Rewriter&, Id old) -> std::optional<Id> {
      const int array = plain[old].access.array;
      const bool is_idle = is_write(plain[old]) && plain.arrays[array].is_buffer() &&
                           !is_one_of(array, first) && !read.contains(array);
      return is_idle && (plain[old].op == Op::store || is_float(plain[old].type)) ? std::optional(old)
                                                                                  : std::nullopt;
    }));
    const std::size_t known = read.size();
    for (std::size_t i = 0; i < first; ++i) {
      if (loads_parameter(needed, i)) read.insert(plain.parameters[i].array);
    }
    needed.messages.clear();
    if (read.size() == known) return needed;
  }
}

/// Whether another run may read other values, beyond the rounding of sums.
bool depends_on_order(const Kernel& kernel) {
  const std::vector<int> uses = count_uses(kernel);
  bool depends = false;
  walk(kernel, kernel.body, [&](Id id) {
    const Instruction& each = kernel[id];
    const auto reads_it = [&](const Instruction& other) {
      return other.op == Op::load && other.access.array == each.access.array;
    };
    depends = depends || (each.op == Op::atomic && uses[id] > 0) ||
              (lets_order_decide(kernel, each) && any_of(kernel, kernel.body, reads_it));
  });
  return depends;
}

}  // namespace

Launch recording_launch(const Recorded& recorded, const AnyKernel& recorder, const AnyKernel& adjoint,
                        const AnyKernel& checker, const Request& request) {
  return [=, records = recorded.records, parameter = recorded.parameter](
             const Stream& stream, i64 count, std::span<const detail::Argument> given) {
    detail::launch(stream, checker, 0, given);
    const Kernel& code = recorder.state().code;
    std::vector<detail::Argument> own(count_arguments(code) - records);
    for (int i = 0; i < std::ssize(own); ++i) own[i] = given[request.place_of(i)];
    Arguments values(stream, own);
    Arguments duals(stream, given.first(request.place_of(static_cast<int>(own.size()))));
    for (const Parameter& each : std::span(code.parameters).first(code.parameters.size() - records)) {
      if (each.is_buffer() && writes(code, each)) values.use_copy_of(each);
    }
    for (int i = 0; i < records; ++i) {
      const detail::Region record =
          stream.temporary<u8>(values.bytes_of(code.parameters[parameter]).size()).region();
      values.add(record);
      duals.add(record);
      duals.add(detail::Region{});
    }
    detail::launch(stream, recorder, count, values.all());
    detail::launch(stream, adjoint, count, duals.all());
  };
}

std::optional<Recorded> record_loads(const Kernel& traced, std::size_t parameter, bool must_repeat) {
  const Kernel kernel = passes::number_values(passes::drop_tiles(traced));
  const std::vector<Id> loads = loads_to_record(kernel, kernel.parameters[parameter].array, must_repeat);
  if (loads.empty()) return std::nullopt;
  const Nesting nesting(kernel);
  const auto write_down = [&](Rewriter& out, Id old, const Access& record) {
    const Instruction& load = kernel[old];
    std::vector<Id> values = load_again(out, old, load.access);
    const Id index = out.mapped(load.operands[0]);
    const Block& block = nesting.around(old).empty() ? kernel.body : kernel[nesting.around(old)[0]].body;
    const bool is_own = std::ranges::count(block, old) > 0 && std::ranges::any_of(block, [&](Id id) {
                          const Instruction& each = kernel[id];
                          return each.op == Op::store && each.access.array == load.access.array &&
                                 each.access.stride == load.access.stride &&
                                 each.access.offset == load.access.offset &&
                                 each.access.width == load.access.width &&
                                 plain_index(kernel, each) == plain_index(kernel, load);
                        });
    if (is_own) out.store(record, index, values, load.where);
    // Otherwise several items may write the same value.
    for (int part = 0; !is_own && part < record.width; ++part) {
      out.append({.op = Op::atomic,
                  .type = load.type,
                  .operands = {index, values[part]},
                  .access = {record.array, record.stride, record.offset + part * bytes_of(load.type)},
                  .atomic = Atomic::store,
                  .where = load.where});
    }
    return values;
  };
  const auto read_back = [&](Rewriter& out, Id old, const Access& record) {
    std::vector<Id> values = load_again(out, old, record);
    const std::vector<Id> models = load_again(out, old, kernel[old].access);
    for (std::size_t i = 0; is_float(kernel[old].type) && i < values.size(); ++i)
      values[i] = with_derivative_of(out, values[i], models[i]);
    return values;
  };
  Kernel recorder =
      only_for_records(with_records(kernel, loads, Role::in_out, write_down), kernel.parameters.size());
  if (depends_on_order(recorder)) return std::nullopt;
  return Recorded{std::move(recorder),
                  passes::remove_dead_code(with_records(kernel, loads, Role::in, read_back)), parameter,
                  static_cast<int>(loads.size())};
}

}  // namespace sennit::derivatives
