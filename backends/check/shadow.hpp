#pragma once

#include <array>
#include <memory>
#include <vector>

#include "ir/observer.hpp"

// Memory's record of who has used it, from which races are told.
namespace sennit::checking {

/// A way to use memory.
struct Touch {
  enum class Guard : u8 { none, group_atomic, device_atomic };

  bool writes = false;
  Guard guard = Guard::none;

  static Touch of(const ir::Instruction& access) {
    if (access.op != ir::Op::atomic) return {access.op == ir::Op::store};
    return {access.atomic != ir::Atomic::load,
            access.scope == Scope::group ? Guard::group_atomic : Guard::device_atomic};
  }
  friend bool operator==(const Touch&, const Touch&) = default;
};

/// When two touches of one place, in no order, are a bug.
enum class Clash : u8 { never, between_groups, always };

constexpr Clash clash_of(Touch a, Touch b) {
  if (!a.writes && !b.writes) return Clash::never;
  switch (std::min(a.guard, b.guard)) {
    case Touch::Guard::none: return Clash::always;
    case Touch::Guard::group_atomic: return Clash::between_groups;
    default: return Clash::never;
  }
}

/// One access, remembered.
struct Witness {
  /// Counts from 1, on a clock of the shadow's owner; 0 if there has been no access.
  u32 time = 0;
  ir::Id access = 0;
  i32 group = 0;
  i32 index = 0;

  static Witness of(u32 time, ir::Id access, ir::Item item) {
    return {time, access, static_cast<i32>(item.group), static_cast<i32>(item.index)};
  }
  ir::Item item() const { return {group, index}; }
};

/// A witness for each cell of an array, kept in pages that are made when they are first needed.
class Shadow {
public:
  /// The largest cells that exactly cover accesses whose offsets and sizes are sums of multiples of these.
  static int cell_bytes_for(std::initializer_list<i64> byte_counts) {
    i64 all = 1 << 16;
    for (const i64 bytes : byte_counts) all |= bytes;
    return static_cast<int>(all & -all);
  }

  explicit Shadow(int cell_bytes) : shift_(std::countr_zero(static_cast<unsigned>(cell_bytes))) {}

  int cell_bytes() const { return 1 << shift_; }

  Witness& at(i64 offset) {
    const std::size_t cell = offset >> shift_;
    if (cell / page_cells >= pages_.size()) pages_.resize(cell / page_cells + 1);
    std::unique_ptr<Page>& page = pages_[cell / page_cells];
    if (!page) page = std::make_unique<Page>();
    return (*page)[cell % page_cells];
  }

  /// Calls `visit(witness, offset)` for each witness of these bytes, with the first of them that it covers.
  template <class Visit>
  void for_each_witness(i64 offset, i64 bytes, const Visit& visit) const {
    const std::size_t end =
        std::min<std::size_t>(((offset + bytes - 1) >> shift_) + 1, pages_.size() * page_cells);
    for (std::size_t cell = offset >> shift_; cell < end; ++cell) {
      const Page* page = pages_[cell / page_cells].get();
      if (page == nullptr || (*page)[cell % page_cells].time == 0) continue;
      visit((*page)[cell % page_cells], std::max(offset, static_cast<i64>(cell << shift_)));
    }
  }

private:
  static constexpr std::size_t page_cells = 256;
  using Page = std::array<Witness, page_cells>;

  int shift_;
  std::vector<std::unique_ptr<Page>> pages_;
};

}  // namespace sennit::checking
