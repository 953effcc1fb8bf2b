// The shuffles and ballots that lowering leaves, as inline PTX: CUDA and NVIDIA's OpenCL both take it.
// Threads that a group's last warp lacks count as having exited, so the mask may name all 32.

#include "ir/collective.hpp"
#include "printer/thread_printer.hpp"

namespace sennit::backend {
namespace {

constexpr int warp_width = 32;

}  // namespace

void ThreadPrinter::print_collective(Id id) {
  const ir::Collective& collective = *kernel_[id].collective;
  const std::string from = array_name(collective.from);
  const std::string to = array_name(collective.to);
  const i64 rows = kernel_.arrays[collective.from].count;
  if (collective.kind == ir::Collective::Kind::shuffle) {
    require(fmt::format(R"({}u32 warp_shuffle(u32 value, i32 lane, i32 width) {{
  asm volatile("shfl.sync.idx.b32 %0, %0, %1, %2, 0xffffffff;" : "+r"(value) : "r"(lane), "r"((32 - width) << 8 | 31));
  return value;
}})",
                        helper_prefix()));
    for (i64 row = 0; row < rows; ++row) {
      line("{0}[{2}] = warp_shuffle({1}[{2}], {3}[0], {4});", to, from, row, array_name(collective.lanes),
           collective.width);
    }
    return;
  }
  require(fmt::format(R"({}u32 warp_ballot(u32 flag) {{
  asm volatile("{{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }}" : "+r"(flag));
  return flag;
}})",
                      helper_prefix()));
  for (i64 row = 0; row < rows; ++row) {
    line("{0}[{2}] = warp_ballot({1}[{2}]) >> (item & {3}) & {4:#x}u;", to, from, row,
         warp_width - collective.width, (u64{1} << collective.width) - 1);
  }
}

}  // namespace sennit::backend
