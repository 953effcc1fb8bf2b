#pragma once

#include "vulkan/spirv/module.hpp"
#include "vulkan/spirv/spirv_source.hpp"

namespace sennit::backend::spirv {

inline constexpr u32 subgroup_scope = 3;

/// Writes a lowered kernel, after the passes of rewrites.hpp, as a module.
class Writer {
public:
  Writer(const ir::Kernel& kernel, const VulkanFeatures& features, Module& module);
  SpirvSource write();

private:
  using Id = ir::Id;
  using Op = ir::Op;
  using Scalar = ir::Scalar;

  /// Where a scalar or a vector lies.
  struct Place {
    Name pointer;
    /// The memory operands of a plain access.
    std::string operands;
  };

  struct Bounds {
    Name begin;
    Name end;
    Name step;
    bool has_constant_step;
    /// Whether the last step may pass the highest number of the index's type.
    bool can_wrap;
  };

  /// A buffer, the bytes of its elements, and an index.
  using PointerKey = std::tuple<int, int, Id>;
  /// An address that moves by `step` bytes in each round of a loop.
  struct Pointer {
    PointerKey key;
    Name step;
  };

  template <class... Operands>
  Name compute(std::string_view op, Scalar type, const Operands&... operands) {
    return out_.value(op, out_.type(type), operands...);
  }
  Name operand(const ir::Instruction& instruction, int i) const { return names_[instruction.operands[i]]; }

  // writer.cpp
  Name built_in(std::string_view name);
  void read_launch_words();
  void set_float_modes();
  void raise_alarm_if_cut();
  void find_loop_results();
  Name variable(Scalar type, bool is_pinned);
  Name leaf(const ir::Instruction& instruction);
  void write_block(std::span<const Id> block);
  void write_statement(Id id);

  // write_loops.cpp
  Name value_in_round(Id value, Id region, const Name& index);
  std::vector<Pointer> start_pointers(Id region, const Name& first, const Name& second);
  void count(Id region, const Bounds& bounds, std::string_view control);
  bool may_wrap(const ir::Instruction& loop) const;
  void write_loop(Id id);
  std::size_t early_statements(const ir::Instruction& phase) const;
  void start_turn(Id phase, const Name& first);
  std::optional<Name> divided_by_turns(const ir::Instruction& each);
  void write_loads_first(Id id, int turns, std::size_t early);
  void write_phase(Id id);

  // write_arithmetic.cpp
  Name widened(const Name& value, Scalar type);
  Name cut(const Name& value, Scalar type);
  Name convert(const Name& value, Scalar from, Scalar to);
  Name reinterpret(const Name& value, Scalar from, Scalar to);
  Name operation(Op op, Scalar type, const std::vector<Name>& operands);
  Name expression(const ir::Instruction& instruction);
  Name opaque(const Name& value, Scalar type);
  Name wrapped(Id id, const Name& value);
  Name hidden(const Name& value, Scalar type);

  // write_memory.cpp
  LaunchWord word_of(LaunchWord::Kind kind, int array) const;
  Name address_of(const ir::Instruction& access);
  Place place_at(const Name& address, Scalar type, int width, bool is_read_only);
  Scalar cell_type(int array) const;
  const Name& variable_of(int array);
  Name scaled_index(const ir::Instruction& access, int unit, int lane);
  Place cell(int array, const Name& index);
  Place cell_of(const ir::Instruction& access, int lane);
  Name load(const Place& place, const Name& type);
  void store(const Place& place, const Name& value);
  std::pair<Place, Name> word_around(const ir::Instruction& access, int lane);
  bool is_in_words(const ir::Instruction& access) const;
  Name scope_of(const ir::Instruction& access);
  Name load_scalar(const ir::Instruction& access, int lane);
  void store_scalar(const ir::Instruction& access, int lane);
  void write_load(Id id);
  void write_store(const ir::Instruction& access);
  Name write_atomic(const ir::Instruction& atomic);
  Name small_atomic(const ir::Instruction& atomic, const Name& scope);
  void write_collective(const ir::Collective& collective);
  void write_barrier(const ir::Instruction& barrier);
  void write_subgroup_barrier();

  // cooperative_matrices.cpp
  Name matrix_type(ir::Factor factor, int use);
  void write_intrinsic(const ir::Instruction& intrinsic);

  const ir::Kernel& kernel_;
  const VulkanFeatures& features_;
  Module& out_;
  const std::vector<ir::Range> ranges_;
  std::vector<Name> names_;
  /// The scalars of each wide load.
  std::map<Id, std::vector<Name>> lanes_;
  std::map<LaunchWord, Name> words_;
  int pushed_words_ = 0;
  std::map<int, Name> variables_;
  /// The variables that hold the pointers of the loops being written.
  std::map<PointerKey, Place> pointers_;
  std::map<std::tuple<ir::Factor, int, int>, Name> matrices_;
  /// What a driver that loses the results of loops must be kept from holding in its registers.
  std::set<Id> pinned_variables_;
  std::set<int> pinned_arrays_;
  /// While a phase is written turn by turn: that phase, and the index of item 0.
  std::optional<std::pair<Id, Name>> turn_;
  Name item_;
  Name group_;
  /// A u64 that is 0, though no compiler can know it.
  Name unknown_zero_;
};

}  // namespace sennit::backend::spirv
