// The layouts here are those of AMD's instruction set guides for CDNA 2 and 3, and RDNA 3 and 4. In all of
// them, 16 threads share a row of sums, and each has another row of the left factor, and column of the right
// one.

#include <fmt/format.h>

#include "hip/hip.hpp"
#include "passes/tiles/fragment_unit.hpp"

namespace sennit::backend {
namespace {

/// One of Clang's builtins, and how it takes a factor's words: as a vector of `element`, or else as that
/// scalar.
struct MatrixBuiltin {
  ir::Factor factor;
  std::string_view name;
  int depth;
  int words;
  std::string_view element;
  bool is_vector;
};

std::string operand_list(int first, int count) {
  std::string list;
  for (int i = first; i < first + count; ++i) list += fmt::format("{}${}", i > first ? ", " : "", i);
  return list;
}

/// `arguments` has a field for each of the two factors and the sums.
passes::FragmentInstruction instruction_of(const MatrixBuiltin& builtin, const passes::Spread& spread,
                                           std::string_view arguments) {
  const ir::Scalar sum = sum_type(builtin.factor);
  const ir::Scalar word = sum == ir::Scalar::f64 ? sum : ir::Scalar::u32;
  const auto vector = [](int bytes) { return fmt::format(" __attribute__((vector_size({})))", bytes); };
  const auto factor = [&](int first) {
    return fmt::format("__builtin_bit_cast(Factor, (Words{{{}}}))", operand_list(first, builtin.words));
  };
  const int bytes = builtin.words * bytes_of(word);
  std::string text = fmt::format(
      "{{ typedef {} Words{}; typedef {} Factor{}; typedef {} Sums{};\n  const Sums sums = "
      "__builtin_amdgcn_{}({});\n ",
      name_of(word), vector(bytes), builtin.element, builtin.is_vector ? vector(bytes) : "", name_of(sum),
      vector(spread.stack * bytes_of(sum)), builtin.name,
      fmt::format(fmt::runtime(arguments), factor(spread.stack), factor(spread.stack + builtin.words),
                  "(Sums{" + operand_list(0, spread.stack) + "})"));
  for (int i = 0; i < spread.stack; ++i) text += fmt::format(" ${0} = sums[{0}];", i);
  // RDNA 3 wants all the terms in both halves of a wavefront.
  const bool has_all_terms = bytes == builtin.depth * bytes_of(stored_type(builtin.factor));
  return {builtin.factor, spread, builtin.depth, builtin.words, 1, has_all_terms ? 0 : builtin.words,
          text + " }"};
}

std::vector<passes::FragmentInstruction> cdna_instructions(bool is_second) {
  using enum ir::Factor;
  constexpr passes::Spread in_fours{.team = 16, .stack = 4, .row_step = 1, .woven_teams = 4, .team_step = 4};
  constexpr passes::Spread in_turn{.team = 16, .stack = 4, .row_step = 4, .woven_teams = 4, .team_step = 1};
  std::vector<passes::FragmentInstruction> all;
  for (const MatrixBuiltin& builtin : std::initializer_list<MatrixBuiltin>{
           {half, "mfma_f32_16x16x16f16", 16, 2, "_Float16", true},
           {bfloat16, "mfma_f32_16x16x16bf16_1k", 16, 2, "i16", true},
           is_second ? MatrixBuiltin{i8, "mfma_i32_16x16x16i8", 16, 1, "i32", false}
                     : MatrixBuiltin{i8, "mfma_i32_16x16x32_i8", 32, 2, "i64", false},
           {tf32, "mfma_f32_16x16x4f32", 4, 1, "f32", false},
           {f32, "mfma_f32_16x16x4f32", 4, 1, "f32", false},
           {f64, "mfma_f64_16x16x4f64", 4, 1, "f64", false}})
    all.push_back(instruction_of(builtin, builtin.factor == f64 ? in_turn : in_fours, "{}, {}, {}, 0, 0, 0"));
  return all;
}

std::vector<passes::FragmentInstruction> rdna_instructions(bool is_third) {
  const passes::Spread spread{
      .team = 16, .stack = 8, .row_step = is_third ? 2 : 1, .woven_teams = 2, .team_step = is_third ? 1 : 8};
  const int words = is_third ? 8 : 4;
  const auto name = [&](std::string_view types) {
    return fmt::format("wmma_{}_w32{}", types, is_third ? "" : "_gfx12");
  };
  return {instruction_of({ir::Factor::half, name("f32_16x16x16_f16"), 16, words, "_Float16", true}, spread,
                         "{}, {}, {}"),
          instruction_of({ir::Factor::bfloat16, name("f32_16x16x16_bf16"), 16, words, "i16", true}, spread,
                         "{}, {}, {}"),
          instruction_of({ir::Factor::i8, name("i32_16x16x16_iu8"), 16, words / 2, "i32", true}, spread,
                         "true, {}, true, {}, {}, false")};
}

}  // namespace

std::shared_ptr<const passes::MatrixUnit> amd_matrix_unit(std::string_view architecture) {
  const auto is = [&](std::string_view family) { return architecture.starts_with(family); };
  if (is("gfx90a") || is("gfx94") || is("gfx950"))
    return std::make_shared<passes::FragmentUnit>(cdna_instructions(is("gfx90a")), false);
  if (is("gfx11") || is("gfx120"))
    return std::make_shared<passes::FragmentUnit>(rdna_instructions(is("gfx11")), false);
  return nullptr;
}

}  // namespace sennit::backend
