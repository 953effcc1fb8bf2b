// A 16-bit float is a u16 in the IR, and has no derivative. So each gets a *twin*: a float that goes wherever
// it goes, from the rounding that made it to the widening that uses it, and carries its derivative. A
// buffer's twin is one more argument, whose shadow the launch converts from and to the buffer's own.

#include <algorithm>
#include <numeric>
#include <utility>

#include "derivatives/structure.hpp"
#include "runtime/state.hpp"
#include "sennit/error.hpp"
#include "sennit/half.hpp"

namespace sennit::derivatives {
namespace {

using detail::Argument;

/// Sorts the u16 values and arrays into kinds, within which they are moved about.
class ShortKinds {
public:
  struct Kind {
    bool is_half = false;
    bool is_bfloat16 = false;
    /// Whether anything else is done with its bits.
    bool is_opaque = false;
  };

  explicit ShortKinds(const Kernel& kernel)
      : kernel_(kernel), parent_(kernel.code.size() + kernel.arrays.size()) {
    std::iota(parent_.begin(), parent_.end(), 0);
    walk(kernel, kernel.body, [&](Id id) { link(id); });
    const std::vector<int> uses = count_uses(kernel);
    std::vector<int> understood(kernel.code.size());
    walk(kernel, kernel.body, [&](Id id) {
      const Instruction& each = kernel[id];
      const auto widened = source_of_widening(id);
      if (!widened) return;
      const Id shifted = each.operands[0];
      const Id word = kernel[shifted].operands[0];
      kind_of(*widened).*(kernel[shifted].op == Op::from_half ? &Kind::is_half : &Kind::is_bfloat16) = true;
      if (++understood[shifted] == uses[shifted] && ++understood[word] == uses[word]) ++understood[*widened];
    });
    walk(kernel, kernel.body, [&](Id id) {
      const Instruction& each = kernel[id];
      for (const Id moved : moved_by(each)) ++understood[moved];
      if (source_of_rounding(id))
        kind_of(id).*(kernel[each.operands[0]].op == Op::to_half ? &Kind::is_half : &Kind::is_bfloat16) =
            true;
      if (each.op == Op::collective && each.collective->from >= 0) {
        for (const int array : {each.collective->from, each.collective->to})
          kind_of(node_of(array)).is_opaque = true;
      }
    });
    walk(kernel, kernel.body, [&](Id id) {
      const Instruction& each = kernel[id];
      const bool is_known =
          is_leaf(each.op) || each.op == Op::load || !moved_by(each).empty() || source_of_rounding(id);
      if (is_short(id) && (!is_known || understood[id] != uses[id])) kind_of(id).is_opaque = true;
    });
  }

  std::size_t node_of(int array) const { return kernel_.code.size() + array; }
  Kind& kind_of(std::size_t node) { return kinds_[root_of(node)]; }
  bool has_twin(std::size_t node) {
    const Kind& kind = kind_of(node);
    return !kind.is_opaque && kind.is_half != kind.is_bfloat16;
  }

  /// The u16 whose value a float is.
  std::optional<Id> source_of_widening(Id id) const {
    if (kernel_[id].op != Op::bit_cast || kernel_[id].type != Scalar::f32) return std::nullopt;
    const Instruction& shifted = kernel_[kernel_[id].operands[0]];
    if (shifted.op != Op::from_half &&
        (shifted.op != Op::shl || integer_of(kernel_, shifted.operands[1]) != 16))
      return std::nullopt;
    const Instruction& word = kernel_[shifted.operands[0]];
    return word.op == Op::cast && is_short(word.operands[0]) ? std::optional(word.operands[0]) : std::nullopt;
  }

  /// The float that a u16 is the rounding of.
  std::optional<Id> source_of_rounding(Id id) const {
    if (kernel_[id].op != Op::cast || !is_short(id)) return std::nullopt;
    const Instruction& rounded = kernel_[kernel_[id].operands[0]];
    if (rounded.op != Op::to_half && rounded.op != Op::to_bfloat16) return std::nullopt;
    const Instruction& word = kernel_[rounded.operands[0]];
    return word.op == Op::bit_cast ? std::optional(word.operands[0]) : std::nullopt;
  }

private:
  bool is_short(Id id) const { return kernel_[id].type == Scalar::u16 && kernel_[id].op != Op::constant; }

  /// The operands that an instruction only passes on.
  static std::span<const Id> moved_by(const Instruction& each) {
    using enum Op;
    if (each.type != Scalar::u16) return {};
    if (each.op == select || each.op == store) return std::span(each.operands).subspan(1);
    return std::set{variable, get, set, extract}.contains(each.op) ? std::span(each.operands)
                                                                   : std::span<const Id>();
  }

  std::size_t root_of(std::size_t node) {
    while (parent_[node] != node) node = parent_[node] = parent_[parent_[node]];
    return node;
  }

  void link(Id id) {
    const Instruction& each = kernel_[id];
    if (is_access(each.op) && is_short(id)) parent_[root_of(id)] = root_of(node_of(each.access.array));
    for (const Id moved : moved_by(each)) {
      if (is_short(moved)) parent_[root_of(moved)] = root_of(id);
    }
  }

  const Kernel& kernel_;
  std::vector<std::size_t> parent_;
  std::map<std::size_t, Kind> kinds_;
};

class Twinning {
public:
  Twinning(const Kernel& source, const Request& request)
      : source_(source),
        kinds_(source),
        out_(source, [this](Rewriter&, Id old) { return replace(old); }),
        made_{.request = request} {
    made_.request.is_final = true;
    made_.arguments = count_arguments(source);
    const auto fields = find_fields(source);
    // What cannot get a twin keeps its bits, and is refused for those.
    std::set<int> lost;
    for (bool changed = true; changed;) {
      const std::size_t known = lost.size();
      changed = false;
      for (const Parameter& parameter : source.parameters) {
        if (!parameter.is_buffer()) continue;
        const Array& array = source.arrays[parameter.array];
        const std::vector<Field>& own = fields[parameter.array];
        const std::size_t node = kinds_.node_of(parameter.array);
        const bool is_all_short =
            std::ranges::count(own, Scalar::u16, &Field::type) * 2 == array.element_bytes;
        const bool is_shadowed = request.shadowed.contains(parameter.argument);
        if (is_shadowed && !(is_all_short && kinds_.has_twin(node))) lost.insert(parameter.argument);
        if (is_shadowed ? lost.contains(parameter.argument) : array.role == Role::in_out)
          changed |= !std::exchange(kinds_.kind_of(node).is_opaque, true);
      }
      changed |= lost.size() != known;
    }
    for (std::size_t i = 0; i < source.parameters.size(); ++i) {
      const Parameter& parameter = source.parameters[i];
      if (parameter.is_buffer() && request.shadowed.contains(parameter.argument) &&
          !lost.contains(parameter.argument))
        add_twin_buffer(i);
    }
    for (int array = 0; array < std::ssize(source.arrays); ++array) {
      if (source.arrays[array].is_scratch() && kinds_.has_twin(kinds_.node_of(array))) add_twin(array);
    }
  }

  Twinned run() {
    out_.copy(source_.body);
    made_.code = out_.finish();
    return std::move(made_);
  }

private:
  int add_twin(int array) {
    Array twin = source_.arrays[array];
    twin.scalar = Scalar::f32;
    twin.element_bytes *= 2;
    twin.alignment = std::max(twin.alignment, 4);
    return made_.request.twins[array] = add_array(out_.kernel(), twin);
  }

  void add_twin_buffer(std::size_t place) {
    const Parameter& parameter = source_.parameters[place];
    const int argument = made_.arguments + static_cast<int>(made_.buffers.size());
    out_.kernel().parameters.push_back(
        {.label = parameter.label, .argument = argument, .array = add_twin(parameter.array)});
    made_.request.shadowed.erase(parameter.argument);
    made_.request.shadowed.insert(argument);
    made_.buffers.push_back({parameter, source_.arrays[parameter.array].role,
                             kinds_.kind_of(kinds_.node_of(parameter.array)).is_half});
  }

  Id twin_of(Id old) {
    const auto twin = twins_.find(old);
    return twin != twins_.end() ? twin->second : out_.number(Scalar::f32, 0);
  }

  std::optional<Id> replace(Id old) {
    const Instruction& each = source_[old];
    if (const auto widened = kinds_.source_of_widening(old); widened && kinds_.has_twin(*widened))
      return with_derivative_of(out_, out_.copy(old), twin_of(*widened));
    if (each.type != Scalar::u16 || is_leaf(each.op) || !kinds_.has_twin(old)) return std::nullopt;
    if (const auto rounded = kinds_.source_of_rounding(old)) {
      const Id constant =
          with_derivative_of(out_, twins_[old] = out_.mapped(*rounded), out_.number(Scalar::f32, 0));
      return out_.cast(Scalar::u16,
                       out_.apply(source_[each.operands[0]].op, {out_.bit_cast(Scalar::u32, constant)}));
    }
    Instruction twin = out_.translated(old);
    twin.type = Scalar::f32;
    if (is_access(each.op)) {
      const auto array = made_.request.twins.find(each.access.array);
      if (array == made_.request.twins.end()) return std::nullopt;
      twin.access = {array->second, 2 * each.access.stride, 2 * each.access.offset, each.access.width};
    }
    if (each.op == Op::extract && !twins_.contains(each.operands[0])) return std::nullopt;
    for (std::size_t i = is_access(each.op) || each.op == Op::select ? 1 : 0; i < each.operands.size(); ++i)
      twin.operands[i] = twin_of(each.operands[i]);
    twins_[old] = out_.append(std::move(twin));
    return std::nullopt;
  }

  const Kernel& source_;
  ShortKinds kinds_;
  Rewriter out_;
  Twinned made_;
  std::map<Id, Id> twins_;
};

/// Among floats, the mark of one that nothing has written. No arithmetic makes this NaN.
constexpr u32 unwritten = 0xff80'0001;

template <class Short>
struct ShadowConversions {
  static void widen(const Stream& stream, const Buffer<Short>& from, const Buffer<float>& to) {
    static const auto convert =
        for_each("widen_shadow", [](Val<i64> i, In<Short> x, Out<float> y) { y[i] = cast<float>(x[i]); });
    stream.launch(convert, to.size(), from, to);
  }

  static void round(const Stream& stream, const Buffer<float>& from, const Buffer<Short>& to, bool adds) {
    static const auto convert =
        for_each("round_shadow", [](Val<i64> i, Val<bool> is_sum, In<float> x, InOut<Short> y) {
          when(is_sum & (x[i] != 0), [&] { y[i] = cast<Short>(cast<float>(Val<Short>(y[i])) + x[i]); });
          when((!is_sum) & (bit_cast<u32>(x[i]) != unwritten), [&] { y[i] = cast<Short>(x[i]); });
        });
    stream.launch(convert, from.size(), adds, from, to);
  }

  static void add(const Stream& stream, const detail::Region& part, const detail::Region& shadow) {
    const Buffer<float> floats = stream.temporary<float>(part.bytes / 2);
    widen(stream, Buffer<Short>(part), floats);
    round(stream, floats, Buffer<Short>(shadow), true);
  }
};

struct TwinnedLaunch {
  void operator()(const Stream& stream, i64 count, std::span<const Argument> given) const {
    detail::launch(stream, checker, 0, given);
    std::vector<Argument> all(given.begin(), given.begin() + request.place_of(arguments));
    std::vector<Buffer<float>> floats;
    floats.reserve(buffers.size());
    const detail::Region no_values;
    for (const Twinned::ShortBuffer& buffer : buffers) {
      if (assigns && buffer.role == Role::in)
        require_no_gaps(checker.state().code, request.place_of(buffer.parameter.argument) + 1, given);
      const Buffer<float>& shadow =
          floats.emplace_back(stream.temporary<float>(shadow_of(stream, buffer, given).bytes / 2));
      all.insert(all.end(), {{.region = &no_values}, {.region = &shadow.region()}});
      if (buffer.role == (is_tangent ? Role::out : Role::in)) {
        stream.fill(shadow.as<u32>(), is_tangent ? unwritten : 0);
      } else {
        convert(stream, buffer, given, [&]<class Short>(const Buffer<Short>& own) {
          ShadowConversions<Short>::widen(stream, own, shadow);
        });
      }
    }
    detail::launch(stream, derivative, count, all);
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const Role role = buffers[i].role;
      if (is_tangent ? role == Role::in : assigns && role == Role::out) continue;
      convert(stream, buffers[i], given, [&]<class Short>(const Buffer<Short>& own) {
        ShadowConversions<Short>::round(stream, floats[i], own, !is_tangent && !assigns && role == Role::in);
      });
    }
  }

  detail::Region shadow_of(const Stream& stream, const Twinned::ShortBuffer& buffer,
                           std::span<const Argument> given) const {
    return on_device(stream,
                     given[request.place_of(buffer.parameter.argument) + 1].region[buffer.parameter.offset]);
  }

  template <class Conversion>
  void convert(const Stream& stream, const Twinned::ShortBuffer& buffer, std::span<const Argument> given,
               const Conversion& conversion) const {
    const detail::Region region = shadow_of(stream, buffer, given);
    buffer.is_half ? conversion(Buffer<half>(region)) : conversion(Buffer<bfloat16>(region));
  }

  AnyKernel derivative;
  AnyKernel checker;
  Request request;
  int arguments;
  std::vector<Twinned::ShortBuffer> buffers;
  bool is_tangent;
  bool assigns;
};

}  // namespace

std::set<int> find_short_arrays(const Kernel& kernel) {
  ShortKinds kinds(kernel);
  std::set<int> arrays;
  for (int array = 0; array < std::ssize(kernel.arrays); ++array) {
    if (kinds.has_twin(kinds.node_of(array))) arrays.insert(array);
  }
  return arrays;
}

bool needs_twins(const Kernel& kernel, const Request& request) {
  if (request.is_final ||
      !any_of(kernel, kernel.body, [](const Instruction& each) { return each.type == Scalar::u16; }))
    return false;
  try {
    find_activity(kernel, request);
    return false;
  } catch (const TraceError&) {
    return true;
  }
}

Twinned twin_short_floats(const Kernel& kernel, const Request& request) {
  return Twinning(kernel, request).run();
}

Adder short_adder(bool is_half) {
  return is_half ? ShadowConversions<half>::add : ShadowConversions<bfloat16>::add;
}

Launch twinned_launch(const Twinned& twinned, const AnyKernel& derivative, const AnyKernel& checker,
                      Derivative which, bool assigns) {
  return TwinnedLaunch{
      derivative, checker, twinned.request, twinned.arguments, twinned.buffers, which == Derivative::tangent,
      assigns};
}

}  // namespace sennit::derivatives
