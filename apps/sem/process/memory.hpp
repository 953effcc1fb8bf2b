#pragma once

#include <string>
#include <string_view>

namespace sennit::sem {

/// Such as "922 MB" or "9.6 TB".
std::string format_bytes(double bytes);

/// The machine's memory, or what `ulimit -v` allows if that is less.
double memory_limit();

/// From now on, freed memory stays with the process. Where large arrays come and go, the system takes longer
/// to hand out new pages than the work on them does.
void keep_freed_memory();

/// Throws if `what`, a plural, needs more than that.
void check_fits_memory(double bytes, std::string_view what, std::string_view way_out);

}  // namespace sennit::sem
