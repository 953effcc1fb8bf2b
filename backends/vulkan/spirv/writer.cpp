// A kernel's entry, its parameters and its statements.

#include "vulkan/spirv/writer.hpp"

#include "ir/collective.hpp"
#include "sennit/error.hpp"

namespace sennit::backend::spirv {

Writer::Writer(const ir::Kernel& kernel, const VulkanFeatures& features, Module& module)
    : kernel_(kernel),
      features_(features),
      out_(module),
      ranges_(find_ranges(kernel)),
      names_(kernel.code.size()) {}

SpirvSource Writer::write() {
  out_.add_mode(fmt::format("LocalSize {} 1 1", kernel_.group_size));
  read_launch_words();
  item_ = built_in("LocalInvocationId");
  group_ = operation(Op::add, Scalar::u32,
                     {built_in("WorkgroupId"),
                      convert(words_.at({LaunchWord::Kind::first_group}), Scalar::u64, Scalar::u32)});
  unknown_zero_ =
      operation(Op::shr, Scalar::u64, {words_.at({LaunchWord::Kind::first_group}), out_.word(32)});
  if (!features_.behaviour.keeps_loop_results) find_loop_results();
  write_block(kernel_.body);
  if (words_.contains({LaunchWord::Kind::alarm})) raise_alarm_if_cut();
  set_float_modes();
  SpirvSource source{{kernel_, "main", out_.text()}, {}, pushed_words_};
  for (const auto& [word, name] : words_) source.words.push_back(word);
  return source;
}

Name Writer::built_in(std::string_view name) {
  const Name type = out_.type(Scalar::u32, 3);
  const Name variable = out_.variable("Input", type);
  out_.decorate(variable, fmt::format("BuiltIn {}", name));
  return compute("OpCompositeExtract", Scalar::u32, out_.value("OpLoad", type, variable), "0");
}

void Writer::read_launch_words() {
  using Kind = LaunchWord::Kind;
  words_[{Kind::first_group}];
  walk(kernel_, kernel_.body, [&](Id id) {
    const ir::Instruction& user = kernel_[id];
    if (user.op == Op::extent) words_[{Kind::extent}];
    if (user.op == Op::parameter) words_[{Kind::value, static_cast<int>(user.immediate)}];
    if (user.op == Op::size) words_[word_of(Kind::value, user.access.array)];
    if (ir::is_access(user.op) && kernel_.array_of(user).is_buffer())
      words_[word_of(Kind::address, user.access.array)];
    const bool may_repeat = user.op == Op::loop || user.op == Op::phase || user.op == Op::atomic;
    if (!features_.behaviour.finishes_loops && may_repeat) words_[{Kind::alarm}];
  });
  const bool spills = std::ssize(words_) > features_.pushed_words;
  pushed_words_ = spills ? features_.pushed_words - 1 : std::ssize(words_);

  const Name type = out_.type(Scalar::u64);
  const Name constants = out_.variable("PushConstant", out_.block(type, pushed_words_ + spills, false));
  const auto pushed = [&](int i) {
    return load({out_.value("OpAccessChain", out_.pointer("PushConstant", type), constants, out_.word(i))},
                type);
  };
  const auto spilled = [&](int i) {
    const Name address =
        operation(Op::add, Scalar::u64, {pushed(pushed_words_), out_.constant(Scalar::u64, 8 * i)});
    return load(place_at(address, Scalar::u64, 1, /*is_read_only=*/true), type);
  };
  int place = 0;
  for (auto& [word, name] : words_) {
    name = place < pushed_words_ ? pushed(place) : spilled(place - pushed_words_);
    ++place;
  }
}

void Writer::set_float_modes() {
  for (const int bits : {32, 64}) {
    if (bits == 64 && !out_.needs("Float64")) continue;
    FloatFeatures floats = bits == 32 ? features_.floats : features_.doubles;
    if (bits == 32 && kernel_.fast_math && features_.modes_cost_speed)
      floats.can_keep_subnormals = floats.can_round_to_even = false;
    for (const auto& [mode, is_offered] : {std::pair("DenormPreserve", floats.can_keep_subnormals),
                                           std::pair("SignedZeroInfNanPreserve", floats.can_keep_specials),
                                           std::pair("RoundingModeRTE", floats.can_round_to_even)}) {
      if (!is_offered) continue;
      out_.require(mode);
      out_.add_mode(fmt::format("{} {}", mode, bits));
    }
  }
}

/// Such a driver has one allowance of rounds for all of an item's loops. Once that is spent, each loop stops
/// after its first round. So a last loop, whose length the compiler cannot know, tells whether it was. It
/// counts the powers of 3 up to 243.
void Writer::raise_alarm_if_cut() {
  const Name type = out_.type(Scalar::u32);
  const Name address = words_.at({LaunchWord::Kind::alarm});
  const Name limit =
      operation(Op::add, Scalar::u32, {convert(unknown_zero_, Scalar::u64, Scalar::u32), out_.word(243)});
  const Place power{out_.variable("Function", type)};
  const Place rounds{out_.variable("Function", type)};
  store(power, out_.word(1));
  store(rounds, out_.word(0));
  out_.loop("DontUnroll", [&] {
    store(rounds, operation(Op::add, Scalar::u32, {load(rounds, type), out_.word(1)}));
    store(power, operation(Op::mul, Scalar::u32, {load(power, type), out_.word(3)}));
    out_.leave_unless(operation(Op::lt, Scalar::u32, {load(power, type), limit}));
  });
  out_.branch(operation(Op::ne, Scalar::u32, {load(rounds, type), out_.word(5)}),
              [&] { store(place_at(address, Scalar::u32, 1, /*is_read_only=*/false), out_.word(1)); });
}

/// Such a driver goes on computing a loop's values for the lanes that have left it, and masks only its
/// stores. That does no harm if all leave at the start of a round.
void Writer::find_loop_results() {
  walk(kernel_, kernel_.body, [&](Id id) {
    const ir::Instruction& loop = kernel_[id];
    if (loop.op != Op::loop) return;
    const auto is_exit = [](const ir::Instruction& inner) { return inner.op == Op::exit; };
    if (!any_of(kernel_, loop.body, is_exit) && (loop.operands.empty() || !may_wrap(loop))) return;
    walk(kernel_, loop.body, [&](Id inner) {
      const ir::Instruction& write = kernel_[inner];
      if (write.op == Op::set) pinned_variables_.insert(write.operands[0]);
      if (write.op == Op::store && kernel_.array_of(write).role == ir::Role::per_item)
        pinned_arrays_.insert(write.access.array);
    });
  });
}

/// A pinned variable is an element of an array, at an index that the driver does not know.
Name Writer::variable(Scalar type, bool is_pinned) {
  if (!is_pinned) return out_.variable("Function", out_.type(type));
  const Name cells = out_.variable("Function", out_.array(out_.type(type), 2));
  return out_.value("OpAccessChain", out_.pointer("Function", out_.type(type)), cells,
                    convert(unknown_zero_, Scalar::u64, Scalar::u32));
}

Name Writer::leaf(const ir::Instruction& instruction) {
  using Kind = LaunchWord::Kind;
  const Scalar type = instruction.type;
  const auto given = [&](LaunchWord word) {
    if (type == Scalar::boolean)
      return operation(Op::ne, Scalar::u64, {words_.at(word), out_.constant(Scalar::u64, 0)});
    return reinterpret(words_.at(word), Scalar::u64, type);
  };
  switch (instruction.op) {
    case Op::constant: return hidden(out_.constant(type, instruction.immediate), type);
    case Op::parameter: return given({Kind::value, static_cast<int>(instruction.immediate)});
    case Op::size: return given(word_of(Kind::value, instruction.access.array));
    case Op::extent: return given({Kind::extent});
    case Op::group_id: return convert(group_, Scalar::u32, type);
    default: throw InternalError(fmt::format("lowering has left {} for SPIR-V", name_of(instruction.op)));
  }
}

void Writer::write_block(std::span<const Id> block) {
  for (const Id id : block) write_statement(id);
}

void Writer::write_statement(Id id) {
  const ir::Instruction& instruction = kernel_[id];
  Name& name = names_[id];
  switch (instruction.op) {
    case Op::variable:
      name = variable(instruction.type, pinned_variables_.contains(id));
      return store({name}, operand(instruction, 0));
    case Op::get: name = load({operand(instruction, 0)}, out_.type(instruction.type)); return;
    case Op::set: return store({operand(instruction, 0)}, operand(instruction, 1));
    case Op::load: return write_load(id);
    case Op::extract: name = lanes_.at(instruction.operands[0])[instruction.immediate]; return;
    case Op::store: return write_store(instruction);
    case Op::atomic: name = write_atomic(instruction); return;
    case Op::place:
    case Op::prefetch: return;
    case Op::intrinsic: return write_intrinsic(instruction);
    case Op::phase: return write_phase(id);
    case Op::loop: return write_loop(id);
    case Op::branch:
      return out_.branch(
          operand(instruction, 0), [&] { write_block(instruction.body); },
          instruction.otherwise.empty() ? Module::Body() : [&] { write_block(instruction.otherwise); },
          instruction.immediate == ir::rarely_taken ? "DontFlatten" : "None");
    case Op::exit: return out_.leave();
    case Op::barrier: return write_barrier(instruction);
    case Op::collective: return write_collective(*instruction.collective);
    default: name = ir::is_pure(instruction.op) ? wrapped(id, expression(instruction)) : leaf(instruction);
  }
}

}  // namespace sennit::backend::spirv
