// Accesses, atomics, barriers and subgroup operations. A buffer is reached by its address. Any other array is
// a variable of unsigned cells.

#include <algorithm>
#include <cstring>

#include "ir/collective.hpp"
#include "vulkan/spirv/rewrites.hpp"
#include "vulkan/spirv/writer.hpp"

namespace sennit::backend::spirv {
namespace {

constexpr u32 device_scope = 1;
constexpr u32 group_scope = 2;

// Bits of SPIR-V's memory semantics.
constexpr u32 relaxed = 0;
constexpr u32 acquire_release = 0x8 | 0x2000 | 0x4000;  // with MakeAvailable and MakeVisible
constexpr u32 buffer_memory = 0x40;
constexpr u32 shared_memory = 0x100;
constexpr u32 is_volatile = 0x8000;

constexpr std::string_view buffer_storage = "PhysicalStorageBuffer";

std::string_view storage_of(const ir::Array& array) {
  return array.role == ir::Role::shared  ? "Workgroup"
         : array.role == ir::Role::table ? "Private"
                                         : "Function";
}

std::string_view update_of(ir::Atomic kind, ir::Scalar type) {
  switch (kind) {
    case ir::Atomic::add: return is_float(type) ? "OpAtomicFAddEXT" : "OpAtomicIAdd";
    case ir::Atomic::min: return is_signed(type) ? "OpAtomicSMin" : "OpAtomicUMin";
    case ir::Atomic::max: return is_signed(type) ? "OpAtomicSMax" : "OpAtomicUMax";
    case ir::Atomic::bit_and: return "OpAtomicAnd";
    case ir::Atomic::bit_or: return "OpAtomicOr";
    case ir::Atomic::bit_xor: return "OpAtomicXor";
    default: return "OpAtomicExchange";
  }
}

}  // namespace

LaunchWord Writer::word_of(LaunchWord::Kind kind, int array) const {
  const auto found = std::ranges::find(kernel_.parameters, array, &ir::Parameter::array);
  return {kind, static_cast<int>(found - kernel_.parameters.begin())};
}

Name Writer::address_of(const ir::Instruction& access) {
  const auto number = [&](i64 value) { return out_.constant(Scalar::u64, value); };
  const auto moved = [&](const Name& base, Id index) {
    const Name count = convert(names_[index], kernel_[index].type, Scalar::i64);
    return operation(Op::add, Scalar::u64,
                     {base, operation(Op::mul, Scalar::u64, {count, number(access.access.stride)})});
  };
  // Added in 64 bits, the parts of an index become offsets.
  const std::function<Name(Id, const Name&)> summed = [&](Id index, const Name& base) {
    const ir::Instruction& sum = kernel_[index];
    return sum.op == Op::advance ? summed(sum.operands[1], summed(sum.operands[0], base))
                                 : moved(base, index);
  };
  const std::function<Name(Id)> place_of = [&](Id index) {
    const auto pointer = pointers_.find({access.access.array, access.access.stride, index});
    if (pointer != pointers_.end()) return load(pointer->second, out_.type(Scalar::u64));
    const ir::Instruction& sum = kernel_[index];
    return sum.op == Op::advance
               ? summed(sum.operands[1], place_of(sum.operands[0]))
               : moved(words_.at(word_of(LaunchWord::Kind::address, access.access.array)), index);
  };
  const Name start = place_of(access.operands[0]);
  return access.access.offset == 0 ? start
                                   : operation(Op::add, Scalar::u64, {start, number(access.access.offset)});
}

Writer::Place Writer::place_at(const Name& address, Scalar type, int width, bool is_read_only) {
  if (bytes_of(type) < 4) out_.require(fmt::format("StorageBuffer{}BitAccess", bits_of(type)));
  const Name value = out_.type(type, width);
  const Name block = out_.value("OpConvertUToPtr",
                                out_.pointer(buffer_storage, out_.block(value, 1, is_read_only)), address);
  return {out_.value("OpAccessChain", out_.pointer(buffer_storage, value), block, out_.word(0)),
          fmt::format(" Aligned{} {}", is_read_only ? "" : "|NonPrivatePointer", width * bytes_of(type))};
}

/// A table is packed in words, as one instruction must list all its cells.
ir::Scalar Writer::cell_type(int array) const {
  const ir::Array& declared = kernel_.arrays[array];
  return declared.role == ir::Role::table || declared.is_buffer() ? Scalar::u32
                                                                  : unsigned_like(declared.scalar);
}

const Name& Writer::variable_of(int array) {
  Name& name = variables_[array];
  if (!name.empty()) return name;
  const ir::Array& declared = kernel_.arrays[array];
  const int size = bytes_of(cell_type(array));
  const i64 cells =
      std::max<i64>((declared.bytes() + size - 1) / size, pinned_arrays_.contains(array) ? 2 : 1);
  const Name type = out_.array(out_.type(cell_type(array)), cells);
  Name contents;
  if (declared.role == ir::Role::table) {
    std::vector<u32> words(cells);
    std::memcpy(words.data(), declared.contents.data(), declared.contents.size());
    std::string list = "OpConstantComposite " + type;
    for (const u32 word : words) list += " " + out_.word(word);
    contents = out_.declare(list);
  }
  name = out_.variable(storage_of(declared), type, contents);
  // Or a driver may give each item a copy.
  if (declared.role == ir::Role::table) out_.decorate(name, "NonWritable");
  return name;
}

/// Where an access starts, in units of so many bytes, plus `lane`.
Name Writer::scaled_index(const ir::Instruction& access, int unit, int lane) {
  Name index = convert(operand(access, 0), kernel_[access.operands[0]].type, Scalar::i32);
  if (access.access.stride != unit)
    index = operation(Op::mul, Scalar::u32, {index, out_.word(access.access.stride / unit)});
  const int offset = access.access.offset / unit + lane;
  return offset == 0 ? index : operation(Op::add, Scalar::u32, {index, out_.word(offset)});
}

Writer::Place Writer::cell(int array, const Name& index) {
  const ir::Array& declared = kernel_.arrays[array];
  const Name place =
      pinned_arrays_.contains(array)
          ? operation(Op::add, Scalar::u32, {index, convert(unknown_zero_, Scalar::u64, Scalar::u32)})
          : index;
  const Name type = out_.pointer(storage_of(declared), out_.type(cell_type(array)));
  return {out_.value("OpAccessChain", type, variable_of(array), place),
          declared.role == ir::Role::shared ? " NonPrivatePointer" : ""};
}

Writer::Place Writer::cell_of(const ir::Instruction& access, int lane) {
  return cell(access.access.array, scaled_index(access, bytes_of(cell_type(access.access.array)), lane));
}

Name Writer::load(const Place& place, const Name& type) {
  return out_.value("OpLoad", type, place.pointer + place.operands);
}

void Writer::store(const Place& place, const Name& value) {
  out_.statement("OpStore", place.pointer, value + place.operands);
}

/// The word that holds a small scalar of a packed array, and the place of the scalar's lowest bit in it.
std::pair<Writer::Place, Name> Writer::word_around(const ir::Instruction& access, int lane) {
  constexpr Scalar word = Scalar::u32;
  const ir::Array& array = kernel_.array_of(access);
  const int offset = lane * bytes_of(access.type);
  Name byte;
  Place place;
  if (array.is_buffer()) {
    const auto number = [&](u64 value) { return out_.constant(Scalar::u64, value); };
    const Name address = operation(Op::add, Scalar::u64, {address_of(access), number(offset)});
    byte = convert(address, Scalar::u64, word);
    place = place_at(operation(Op::bit_and, Scalar::u64, {address, number(~u64{3})}), word, 1,
                     array.is_read_only());
  } else {
    byte = scaled_index(access, 1, offset);
    place = cell(access.access.array, operation(Op::shr, word, {byte, out_.word(2)}));
  }
  return {std::move(place),
          operation(Op::mul, word, {operation(Op::bit_and, word, {byte, out_.word(3)}), out_.word(8)})};
}

/// Whether an access goes scalar by scalar through cells or words, not through a pointer of its own type.
bool Writer::is_in_words(const ir::Instruction& access) const {
  return !kernel_.array_of(access).is_buffer() || features_.lacks(access.type);
}

Name Writer::scope_of(const ir::Instruction& access) {
  const bool is_within_group = access.op == Op::atomic && access.scope == Scope::group;
  return out_.word(kernel_.array_of(access).is_buffer() && !is_within_group ? device_scope : group_scope);
}

Name Writer::load_scalar(const ir::Instruction& access, int lane) {
  const Scalar held = cell_type(access.access.array);
  const int size = bytes_of(access.type);
  const auto read = [&](const Place& place) { return load(place, out_.type(held)); };
  if (size == bytes_of(held)) return reinterpret(read(cell_of(access, lane)), held, access.type);
  if (size == 8) {
    const Name pair = out_.value("OpCompositeConstruct", out_.type(held, 2), read(cell_of(access, 2 * lane)),
                                 read(cell_of(access, 2 * lane + 1)));
    return compute("OpBitcast", access.type, pair);
  }
  const auto [place, shift] = word_around(access, lane);
  // Other items may be writing the rest of the word.
  const ir::Array& array = kernel_.array_of(access);
  const Name word = array.role == ir::Role::shared || (array.is_buffer() && !array.is_read_only())
                        ? compute("OpAtomicLoad", held, place.pointer, scope_of(access), out_.word(relaxed))
                        : read(place);
  return reinterpret(operation(Op::shr, held, {word, shift}), held, access.type);
}

void Writer::store_scalar(const ir::Instruction& access, int lane) {
  const Scalar held = cell_type(access.access.array);
  const Name value = reinterpret(operand(access, 1 + lane), access.type, held);
  if (bytes_of(access.type) == bytes_of(held)) return store(cell_of(access, lane), value);
  const auto [place, shift] = word_around(access, lane);
  const Name own_bits = operation(Op::shl, held, {out_.word((1U << bits_of(access.type)) - 1), shift});
  const Name scope = scope_of(access);
  compute("OpAtomicAnd", held, place.pointer, scope, out_.word(relaxed),
          operation(Op::bit_not, held, {own_bits}));
  compute("OpAtomicOr", held, place.pointer, scope, out_.word(relaxed),
          operation(Op::shl, held, {value, shift}));
}

void Writer::write_load(Id id) {
  const ir::Instruction& access = kernel_[id];
  const ir::Array& array = kernel_.array_of(access);
  const int width = access.access.width;
  Name whole;
  const bool is_whole = !is_in_words(access);
  if (is_whole)
    whole = load(place_at(address_of(access), access.type, width, array.is_read_only()),
                 out_.type(access.type, width));
  if (width == 1) {
    names_[id] = is_whole ? whole : hidden(load_scalar(access, 0), access.type);
    return;
  }
  std::vector<Name>& lanes = lanes_[id] = {};
  for (int lane = 0; lane < width; ++lane) {
    lanes.push_back(is_whole ? compute("OpCompositeExtract", access.type, whole, std::to_string(lane))
                             : hidden(load_scalar(access, lane), access.type));
  }
}

void Writer::write_store(const ir::Instruction& access) {
  const int width = access.access.width;
  if (is_in_words(access)) {
    for (int lane = 0; lane < width; ++lane) store_scalar(access, lane);
    return;
  }
  Name value = operand(access, 1);
  for (int lane = 1; lane < width; ++lane) value += " " + operand(access, 1 + lane);
  if (width > 1) value = out_.value("OpCompositeConstruct", out_.type(access.type, width), value);
  store(place_at(address_of(access), access.type, width, /*is_read_only=*/false), value);
}

Name Writer::write_atomic(const ir::Instruction& atomic) {
  const Scalar type = atomic.type;
  const bool is_buffer = kernel_.array_of(atomic).is_buffer();
  const Name scope = scope_of(atomic);
  if (bytes_of(type) < 4) return small_atomic(atomic, scope);
  if (is_float(type)) out_.require(fmt::format("AtomicFloat{}AddEXT", bits_of(type)));
  if (is_integer(type) && bytes_of(type) == 8) out_.require("Int64Atomics");
  const Name pointer =
      (is_buffer ? place_at(address_of(atomic), type, 1, /*is_read_only=*/false) : cell_of(atomic, 0))
          .pointer;
  // Mesa 22 aborts if a 64-bit operand comes straight from a double.
  const auto given = [&](int i) {
    return is_buffer && is_integer(type) && bytes_of(type) == 8 ? opaque(operand(atomic, i), type)
                                                                : operand(atomic, i);
  };
  const Name order = out_.word(relaxed);
  switch (atomic.atomic) {
    case ir::Atomic::load: return compute("OpAtomicLoad", type, pointer, scope, out_.word(is_volatile));
    case ir::Atomic::store: out_.statement("OpAtomicStore", pointer, scope, order, given(1)); return {};
    case ir::Atomic::compare_exchange:
      return compute("OpAtomicCompareExchange", type, pointer, scope, order, order, given(2), given(1));
    default: return compute(update_of(atomic.atomic, type), type, pointer, scope, order, given(1));
  }
}

/// Loads, stores or compares and swaps an 8- or 16-bit cell, by way of the word around it.
Name Writer::small_atomic(const ir::Instruction& atomic, const Name& scope) {
  constexpr Scalar word = Scalar::u32;
  const Name type = out_.type(word);
  const Name order = out_.word(relaxed);
  const auto around = word_around(atomic, 0);
  const Name& pointer = around.first.pointer;
  const Name& shift = around.second;
  const auto part_of = [&](const Name& whole) {
    return reinterpret(operation(Op::shr, word, {whole, shift}), word, atomic.type);
  };
  const Name first = compute("OpAtomicLoad", word, pointer, scope, out_.word(is_volatile));
  if (atomic.atomic == ir::Atomic::load) return part_of(first);

  const Place seen{variable(word, !features_.behaviour.keeps_loop_results)};
  store(seen, first);
  out_.loop("None", [&] {
    const Name old = load(seen, type);
    const Name part = part_of(old);
    if (atomic.atomic == ir::Atomic::compare_exchange)
      out_.leave_unless(operation(Op::eq, atomic.type, {part, operand(atomic, 1)}));
    const Name change = operation(Op::bit_xor, atomic.type, {part, names_[atomic.operands.back()]});
    const Name wanted = operation(
        Op::bit_xor, word, {old, operation(Op::shl, word, {reinterpret(change, atomic.type, word), shift})});
    const Name found = compute("OpAtomicCompareExchange", word, pointer, scope, order, order, wanted, old);
    store(seen, found);
    out_.leave_unless(operation(Op::ne, word, {found, old}));
  });
  return part_of(load(seen, type));
}

void Writer::write_collective(const ir::Collective& collective) {
  constexpr Scalar word = Scalar::u32;
  const bool is_shuffle = collective.kind == ir::Collective::Kind::shuffle;
  out_.require("GroupNonUniform");
  out_.require(is_shuffle ? "GroupNonUniformShuffle" : "GroupNonUniformBallot");
  const auto read = [&](int array, i64 row) {
    return reinterpret(load(cell(array, out_.word(row)), out_.type(cell_type(array))), cell_type(array),
                       word);
  };
  const Name scope = out_.word(subgroup_scope);
  const Name first =
      operation(Op::bit_and, word, {item_, out_.word(features_.subgroup_width - collective.width)});
  for (i64 row = 0; row < kernel_.arrays[collective.from].count; ++row) {
    Name result;
    if (is_shuffle) {
      const Name lane =
          operation(Op::bit_and, word, {read(collective.lanes, 0), out_.word(collective.width - 1)});
      result = compute("OpGroupNonUniformShuffle", word, scope, read(collective.from, row),
                       operation(Op::bit_or, word, {first, lane}));
    } else {
      const Name flag = operation(Op::ne, word, {read(collective.from, row), out_.word(0)});
      const Name votes = out_.value("OpGroupNonUniformBallot", out_.type(word, 4), scope, flag);
      const Name mask = compute("OpBitcast", Scalar::u64,
                                out_.value("OpVectorShuffle", out_.type(word, 2), votes, votes, "0 1"));
      result = operation(Op::bit_and, Scalar::u64,
                         {operation(Op::shr, Scalar::u64, {mask, first}),
                          out_.constant(Scalar::u64, ~u64{0} >> (64 - collective.width))});
    }
    store(cell(collective.to, out_.word(row)), result);
  }
}

void Writer::write_subgroup_barrier() {
  const Name scope = out_.word(subgroup_scope);
  out_.statement("OpControlBarrier", scope, scope, out_.word(acquire_release | shared_memory));
}

void Writer::write_barrier(const ir::Instruction& barrier) {
  const Name scope = out_.word(group_scope);
  out_.statement(
      "OpControlBarrier", scope, scope,
      out_.word(acquire_release | shared_memory | (barrier.immediate == orders_buffers ? buffer_memory : 0)));
}

}  // namespace sennit::backend::spirv
