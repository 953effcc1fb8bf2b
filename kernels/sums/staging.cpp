#include "sums/staging.hpp"

#include <algorithm>

namespace sennit::sums {
namespace {

constexpr u32 no_owner = ~0u;
constexpr int banks = 32;
/// A cache lasts as long as its group, and should follow the keys as they drift.
constexpr i64 max_cache_rows = 1 << 19;

}  // namespace

i64 StagingDesign::cell_count(int cell_bytes) const {
  return (tuning.shared_bytes - (is_cache ? 4 * tuning.cache_places : 0)) / cell_bytes;
}

i64 StagingPlan::groups(i64 rows) const {
  const Tuning& tuning = design.tuning;
  const i64 waves = design.is_cache ? rows / (max_cache_rows * tuning.groups) + 1 : 1;
  const i64 least_rows = std::max<i64>(tuning.min_group_rows, shape.y * shape.w);
  return std::clamp<i64>(rows / least_rows, 1, waves * tuning.groups);
}

StagingPlan plan_staging(const Tuning& tuning, i64 key_count, int width, int cell_bytes) {
  StagingDesign design{tuning, false};
  const auto room = [&] { return design.cell_count(cell_bytes) / std::max(width, 1); };
  i64 copies = std::min<i64>(room() / std::max<i64>(key_count, 1), tuning.max_copies);
  if (copies > banks) copies -= copies % banks;
  i64 places = key_count * copies;
  if (copies == 0) {
    design.is_cache = true;
    copies = tuning.cache_copies;
    places = std::min<i64>(room(), tuning.cache_places) / copies * copies;
  }
  return {design, {u32(key_count), u32(width), u32(copies), u32(places)}};
}

Staging::Staging(Group g, const StagingDesign& design, Val<uint4> shape)
    : g_(g), design_(design), key_count_(shape.x), width_(shape.y), copies_(shape.z), places_(shape.w) {
  if (!design.is_cache) return;
  const auto owners = g.shared<u32>("owners", design.tuning.cache_places);
  g.each(cast<i32>(places_), [&](Val<i32> place) { owners[place] = no_owner; });
  owners_ = owners;
}

void Staging::route(Val<u32> key, Val<u32> copy, const CellVisitor& near,
                    const std::function<void()>& far) const {
  if (!owners_) return near(place_of(key, copy));
  // Each group hashes in its own way, so that two hot keys collide in few of them.
  const Val<u32> multiplier = (2 * cast<u32>(g_.id()) + 1) * 0x85ebca6bu * 0x9e3779b9u;
  const int copies = design_.tuning.cache_copies;
  const Val<u32> place = mul_high(key * multiplier, places_ / copies) * copies + copy;
  Var<u32> owner = owners_->atomic(place).load();
  when(owner == no_owner, [&] {
    const Val<u32> earlier = owners_->atomic(place).compare_exchange(no_owner, key);
    owner = select(earlier == no_owner, key, earlier);
  });
  when(
      owner == key, [&] { near(place); }, far);
}

void Staging::drain(const std::function<void(Val<u32>, Val<u32>, const Copies&)>& collect) const {
  const Val<u32> entries = owners_ ? places_ : key_count_;
  g_.each(cast<i32>(entries * width_), [&](Val<i32> t) {
    const Val<u32> entry = cast<u32>(t) / width_;
    const Val<u32> slot = cast<u32>(t) % width_;
    if (owners_) {
      const Val<u32> key = (*owners_)[entry];
      const auto only_copy = [&](const CellVisitor& visit) { visit(slot * places_ + entry); };
      return when(key != no_owner, [&] { collect(key, slot, only_copy); });
    }
    collect(entry, slot, [&](const CellVisitor& visit) {
      // Neighbouring items start at different copies, and so in different banks.
      const Val<u32> start = copy_for(t);
      loop(start, start + copies_,
           [&](Val<u32> k) { visit(slot * places_ + place_of(entry, select(k < copies_, k, k - copies_))); });
    });
  });
}

}  // namespace sennit::sums
