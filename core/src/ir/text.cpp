#include "ir/text.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "ir/collective.hpp"
#include "ir/tile.hpp"

namespace sennit::ir {
namespace {

std::string_view name_of(Role role) {
  static const std::map<Role, std::string_view> names{{Role::in, "in"},         {Role::out, "out"},
                                                      {Role::in_out, "in_out"}, {Role::accum, "accum"},
                                                      {Role::shared, "shared"}, {Role::per_item, "per_item"},
                                                      {Role::table, "table"}};
  return names.at(role);
}

std::string_view name_of(Atomic kind) {
  static const std::map<Atomic, std::string_view> names{{Atomic::add, "add"},
                                                        {Atomic::min, "min"},
                                                        {Atomic::max, "max"},
                                                        {Atomic::bit_and, "bit_and"},
                                                        {Atomic::bit_or, "bit_or"},
                                                        {Atomic::bit_xor, "bit_xor"},
                                                        {Atomic::load, "load"},
                                                        {Atomic::exchange, "exchange"},
                                                        {Atomic::compare_exchange, "compare_exchange"},
                                                        {Atomic::store, "store"}};
  return names.at(kind);
}

std::string_view name_of(Collective::Kind kind) {
  using Kind = Collective::Kind;
  static const std::map<Collective::Kind, std::string_view> names{{Kind::reduce, "reduce"},
                                                                  {Kind::inclusive_scan, "inclusive_scan"},
                                                                  {Kind::exclusive_scan, "exclusive_scan"},
                                                                  {Kind::prefix, "prefix"},
                                                                  {Kind::shuffle, "shuffle"},
                                                                  {Kind::ballot, "ballot"}};
  return names.at(kind);
}

std::string_view name_of(TileOperation::Kind kind) {
  constexpr std::array names{"elements", "load", "store", "transpose", "product", "reduction"};
  return names.at(static_cast<int>(kind));
}

class TextWriter {
public:
  explicit TextWriter(const Kernel& kernel) : kernel_(kernel), uses_(count_uses(kernel)) {}

  std::string write() {
    text_ = fmt::format("{} {}", kernel_.is_function ? "function" : "kernel", kernel_.name);
    if (!kernel_.is_for_each()) text_ += fmt::format(", {} items a group", kernel_.group_size);
    text_ += kernel_.fast_math ? ", fast math\n" : "\n";
    for (int i = 0; i < std::ssize(kernel_.arrays); ++i) {
      const Array& declared = kernel_.arrays[i];
      const int scalars = declared.element_bytes / bytes_of(declared.scalar);
      text_ +=
          fmt::format("  {} {}: {}{}[{}]\n", declared.is_local ? "local" : name_of(declared.role), array(i),
                      ir::name_of(declared.scalar), scalars > 1 ? fmt::format("x{}", scalars) : "",
                      declared.is_buffer() ? "" : std::to_string(declared.count));
    }
    write(kernel_.body, 1);
    return text_;
  }

private:
  std::string array(int i) const { return fmt::format("{}@{}", kernel_.arrays[i].label, i); }

  std::string value(Id id) const {
    const Instruction& leaf = kernel_[id];
    switch (leaf.op) {
      case Op::constant:
        if (leaf.type == Scalar::boolean) return leaf.immediate != 0 ? "true" : "false";
        if (!is_float(leaf.type)) return fmt::format("{}", integer_value(leaf.type, leaf.immediate));
        if (leaf.type == Scalar::f64) return fmt::format("{:#}", float_value(leaf.type, leaf.immediate));
        return fmt::format("{:#}f", static_cast<float>(float_value(leaf.type, leaf.immediate)));
      case Op::parameter:
        return fmt::format("{}${}", kernel_.parameters[leaf.immediate].label, leaf.immediate);
      case Op::size: return fmt::format("size({})", array(leaf.access.array));
      default: return is_leaf(leaf.op) ? std::string(ir::name_of(leaf.op)) : fmt::format("%{}", id);
    }
  }

  std::string values(std::span<const Id> ids, std::string_view before) const {
    std::string list;
    for (const Id id : ids) list.append(list.empty() ? before : ", ").append(value(id));
    return list;
  }

  /// Where the index does not simply count the array's scalars, the place is given in bytes.
  std::string access(const Instruction& each) const {
    const Access& at = each.access;
    std::string text = fmt::format(" {}[{}", array(at.array), value(each.operands[0]));
    if (at.stride != bytes_of(each.type) || at.offset != 0)
      text += fmt::format(" * {} + {} bytes", at.stride, at.offset);
    text += at.width > 1 ? fmt::format(", {} wide]", at.width) : "]";
    text += values(values_of(each), ", ");
    return at.is_gated ? text + " if " + value(each.operands.back()) : text;
  }

  std::string details(const Instruction& each) const {
    std::string operands = values(each.operands, " ");
    switch (each.op) {
      case Op::load:
      case Op::store:
      case Op::place:
      case Op::prefetch: return access(each);
      case Op::intrinsic: return fmt::format(" #{}{}", each.immediate, operands);
      case Op::atomic:
        return fmt::format(" {}{}{}", name_of(each.atomic), each.scope == Scope::group ? " in group" : "",
                           access(each));
      case Op::discard: return " " + array(each.access.array);
      case Op::call: {
        const Call& call = kernel_.calls[each.immediate];
        std::string text = " " + call.function->name + operands;
        for (std::size_t i = 0; i < call.arrays.size(); ++i)
          text += (i == 0 ? " on " : ", ") + array(call.arrays[i]);
        return text;
      }
      case Op::extract:
      case Op::bound:
      case Op::report: return fmt::format("{} #{}", operands, each.immediate);
      case Op::shuffle: return fmt::format("{} [{}]", operands, fmt::join(each.picks, " "));
      case Op::phase:
        if (each.tile) return fmt::format("{}, a tile's {}", operands, name_of(each.tile->kind));
        return each.immediate != 0 ? fmt::format("{} in {} lanes", operands, each.immediate) : operands;
      case Op::loop:
        return each.immediate != 0 ? fmt::format("{} unrolled by {}", operands, each.immediate) : operands;
      case Op::collective: {
        std::string text = fmt::format(" {}", name_of(each.collective->kind));
        if (each.collective->from >= 0) text += " of " + array(each.collective->from);
        if (each.collective->to >= 0) text += " to " + array(each.collective->to);
        if (each.collective->width > 0) text += fmt::format(" over {} items", each.collective->width);
        return text + values(each.operands, " with ");
      }
      default: return operands;
    }
  }

  void write(const Block& block, int depth) {
    for (const Id id : block) {
      const Instruction& each = kernel_[id];
      if (is_leaf(each.op)) continue;
      text_.append(2 * depth, ' ');
      if (uses_[id] > 0 && each.op == Op::call) {
        text_ += fmt::format("%{} = ", id);  // each extract has its own type
      } else if (uses_[id] > 0) {
        text_ += fmt::format("%{}: {}{} = ", id, ir::name_of(each.type),
                             each.lanes > 1 ? fmt::format("x{}", each.lanes) : "");
      }
      text_.append(ir::name_of(each.op)).append(details(each)).push_back('\n');
      write(each.body, depth + 1);
      if (!each.otherwise.empty()) text_.append(2 * depth, ' ').append("otherwise\n");
      write(each.otherwise, depth + 1);
    }
  }

  const Kernel& kernel_;
  const std::vector<int> uses_;
  std::string text_;
};

std::string with_functions(const Kernel& kernel, std::set<const Kernel*>& written) {
  std::string text;
  for (const Call& call : kernel.calls) {
    if (written.insert(call.function.get()).second) text += with_functions(*call.function, written) + '\n';
  }
  return text + TextWriter(kernel).write();
}

}  // namespace

std::string to_text(const Kernel& kernel) {
  std::set<const Kernel*> written;
  return with_functions(kernel, written);
}

}  // namespace sennit::ir
