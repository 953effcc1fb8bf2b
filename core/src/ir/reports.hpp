#pragma once

#include <span>

#include "ir/kernel.hpp"
#include "sennit/check.hpp"

// The words for what kernels say and for what goes wrong in them, so that every device uses the same.
namespace sennit::ir {

inline constexpr std::size_t max_reported_values = 64;

/// Who runs an instruction, numbered as in Finding::Use.
struct Item {
  i64 group = -1;
  i64 index = -1;
};

/// The text of a `report` whose operands have `values`.
std::string message_text(const Kernel& kernel, Id report, std::span<const Bits> values);
/// Does what a `report` says: prints its line, or throws.
void deliver(const Kernel& kernel, Id report, Item item, std::span<const Bits> values);

Finding::Use use_of(const Kernel& kernel, Id id, Item item);
/// "element 3 of 'y' (buffer 'heights')".
std::string element_of(const Finding& finding);
/// Throws a CheckError whose report is `headline`, a line for each use, and `advice`.
[[noreturn]] void throw_finding(Finding finding, std::string_view headline, std::string_view advice);
/// For an access whose index operand is `index`, into an array of `size` elements; or for a `bound`, with its
/// index and extent.
[[noreturn]] void throw_out_of_bounds(const Kernel& kernel, Id access, Item item, Bits index, i64 size,
                                      std::string_view buffer);

}  // namespace sennit::ir
