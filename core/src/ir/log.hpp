#pragma once

#include "ir/reports.hpp"

// The buffer of u64 words through which compiled kernels report to the host.
//
// Its first word is two u32 counters. Then comes room for the record of one failure, which a flood of lines
// cannot crowd out, and then the records of printed lines. A record is the Id of its instruction in the
// traced kernel, the Item, and values: a report's operands, or an access's index and the size of its array.
namespace sennit::ir::log {

/// The counters: the words that lines have asked for, and whether there is a failure.
inline constexpr i64 words_printed = 0;
inline constexpr i64 has_failed = 1;

inline constexpr i64 record_head = 3;
inline constexpr i64 longest_record = record_head + max_reported_values;
inline constexpr i64 failure_start = 1;
inline constexpr i64 lines_start = failure_start + longest_record;
/// A line is kept if it starts within this many words.
inline constexpr i64 lines_capacity = 1 << 20;
inline constexpr i64 words = lines_start + lines_capacity + longest_record;

}  // namespace sennit::ir::log
