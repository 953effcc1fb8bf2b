// Forward mode: each active value, variable and array gets a twin, and each instruction one beside it.

#include <algorithm>

#include "derivatives/structure.hpp"
#include "passes/passes.hpp"

namespace sennit::derivatives {
namespace {

class Tangents {
public:
  Tangents(const Kernel& source, const Request& request)
      : source_(source),
        request_(request),
        activity_(find_activity(source, request)),
        out_(source, [this](Rewriter&, Id old) { return copy(old); }),
        shadows_(add_shadows(out_.kernel(), activity_, Derivative::tangent, request)),
        tangents_(source.code.size()) {
    for (std::size_t i = 0; i < source.arrays.size(); ++i) {
      if (!source.arrays[i].is_scratch() || !activity_.arrays[i]) continue;
      shadows_.arrays[i] = add_array(out_.kernel(), source.arrays[i]);
      out_.kernel().arrays.back().label = "shadow of " + source.arrays[i].label;
    }
  }

  Kernel run() {
    out_.copy(source_.body);
    return passes::remove_dead_code(out_.finish());
  }

private:
  Id tangent(Id old) { return activity_.values[old] ? tangents_[old] : out_.number(source_[old].type, 0); }

  std::optional<Id> copy(Id old) {
    const Instruction& each = source_[old];
    if (!activity_.values[each.op == Op::set ? each.operands[0] : old]) return copy_value(old);
    if (each.op == Op::collective) return copy_collective(old);
    const Id result = copy_value(old);
    tangents_[old] = is_pure(each.op) ? tangent_of_pure(old, result) : append_twin(old);
    return result;
  }

  Id copy_value(Id old) {
    const Instruction& each = source_[old];
    if (request_.is_final && each.op == Op::select && each.immediate >= by_rule)
      return out_.mapped(each.operands[1]);
    const auto is_its_array = [&](const auto& entry) { return entry.second == each.access.array; };
    return each.op == Op::store && std::ranges::any_of(request_.twins, is_its_array) ? old : out_.copy(old);
  }

  Id tangent_of_pure(Id old, Id result) {
    const Instruction& each = source_[old];
    const Instruction operation = out_.translated(old);
    if (each.op == Op::select && each.immediate < by_rule) {
      const Id first = tangent(each.operands[1]);
      return out_.select(operation.operands[0], first, tangent(each.operands[2]));
    }
    std::optional<Id> sum;
    for (std::size_t i = 0; i < each.operands.size(); ++i) {
      if (!activity_.values[each.operands[i]] || !has_slope(source_, each, i)) continue;
      const Id term = chain_rule(out_, operation, result, i, tangents_[each.operands[i]], false);
      sum = sum ? out_.apply(Op::add, {*sum, term}) : term;
    }
    return out_.cast(each.type, sum.value());
  }

  /// For what only moves values: the same on their tangents.
  Id append_twin(Id old) {
    const Instruction& each = source_[old];
    Instruction twin = out_.translated(old);
    if (each.op == Op::parameter) twin.immediate = shadows_.scalars[each.immediate];
    if (is_access(each.op)) twin.access.array = shadows_.arrays[each.access.array];
    for (std::size_t i = is_access(each.op) ? 1 : 0; i < each.operands.size(); ++i)
      twin.operands[i] = tangent(each.operands[i]);
    return out_.append(std::move(twin));
  }

  /// An operator needs values and tangents together, so they pass through an array that has both.
  Id copy_collective(Id old) {
    const Instruction& each = source_[old];
    const Collective& original = *each.collective;
    Instruction joint = out_.translated(old);
    Collective collective = original;
    if (original.kind == Collective::Kind::shuffle) {
      out_.append(joint);
      collective.from = shadows_.arrays[original.from];
      collective.to = shadows_.arrays[original.to];
      clear_integers(original);
    } else {
      pair_up(each, joint, collective);
      if (original.from >= 0) move_pairs(original, collective, true);
    }
    joint.collective = std::make_shared<const Collective>(collective);
    const Id made = out_.open(std::move(joint));
    out_.copy(each.body);
    out_.close();
    if (original.kind != Collective::Kind::shuffle &&
        footprint_of(source_, old).written.contains(original.to))
      move_pairs(original, collective, false);
    return made;
  }

  /// A shuffle moves whole elements, so those of a shadow must be defined throughout.
  void clear_integers(const Collective& shuffle) {
    on_each_item(out_, [&](Id) {
      for_each_below(out_, source_.arrays[shuffle.from].count, [&](Id k) {
        for (const Field& field : shuffle.fields) {
          if (is_float(field.type)) continue;
          store_element(out_, shadows_.arrays[shuffle.from], {&field, 1}, k,
                        std::array{out_.number(field.type, 0)});
        }
      });
    });
  }

  void pair_up(const Instruction& each, Instruction& joint, Collective& collective) {
    const std::size_t parts = collective.fields.size();
    const Field last = collective.fields.back();
    int bytes = (last.offset + bytes_of(last.type) + 7) / 8 * 8;
    if (collective.from >= 0) {
      Array pairs = source_.arrays[collective.from];
      bytes = pairs.element_bytes;
      pairs.element_bytes *= 2;
      collective.from = collective.to = add_array(out_.kernel(), pairs);
      if (each.collective->to != each.collective->from) collective.to = add_array(out_.kernel(), pairs);
    }
    for (const Field& field : each.collective->fields) {
      if (is_float(field.type)) collective.fields.push_back({field.type, field.offset + bytes});
    }
    joint.operands.clear();
    for (const std::size_t side : {std::size_t{0}, parts}) {
      const auto variables = std::span(each.operands).subspan(side, parts);
      for (const Id variable : variables) joint.operands.push_back(out_.mapped(variable));
      for (const Id variable : variables) {
        if (activity_.values[variable]) joint.operands.push_back(tangents_[variable]);
      }
    }
  }

  void move_pairs(const Collective& original, const Collective& joint, bool inwards) {
    const int values = inwards ? original.from : original.to;
    std::vector<Field> floats = original.fields;
    std::erase_if(floats, [](const Field& field) { return !is_float(field.type); });
    on_each_item(out_, [&](Id) {
      for_each_below(out_, source_.arrays[values].count, [&](Id k) {
        if (inwards) {
          std::vector<Id> pair = load_element(out_, values, original.fields, k);
          for (const Id part : load_element(out_, shadows_.arrays[values], floats, k)) pair.push_back(part);
          return store_element(out_, joint.from, joint.fields, k, pair);
        }
        const std::vector<Id> pair = load_element(out_, joint.to, joint.fields, k);
        store_element(out_, values, original.fields, k, pair);
        store_element(out_, shadows_.arrays[values], floats, k, std::span(pair).last(floats.size()));
      });
    });
  }

  const Kernel& source_;
  const Request& request_;
  const Activity activity_;
  Rewriter out_;
  Shadows shadows_;
  std::vector<Id> tangents_;
};

}  // namespace

Kernel tangent_of(const Kernel& kernel, const Request& request) {
  return Tangents(passes::drop_tiles(kernel), request).run();
}

}  // namespace sennit::derivatives
