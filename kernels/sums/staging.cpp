#include "sums/staging.hpp"

#include <algorithm>

#include "sums/rows.hpp"

namespace sennit::sums {
namespace {

constexpr u32 no_owner = ~0u;
constexpr int banks = 32;
constexpr u32 most_shared_copies = 512;
/// A cache lasts as long as its group, and should follow the keys as they drift.
constexpr i64 max_cache_rows = 1 << 19;

i64 divide_up(i64 a, i64 b) { return (a + b - 1) / b; }

}  // namespace

i64 StagingDesign::cell_count(int cell_bytes) const {
  if (gathering == Gathering::direct) return 1;
  if (gathering == Gathering::by_shares) return (tuning.shared_bytes - 4 * lot_count()) / cell_bytes;
  return (tuning.shared_bytes - (gathering == Gathering::cache ? 4 * tuning.cache_places : 0)) / cell_bytes;
}

std::string StagingDesign::name() const {
  return std::to_string(static_cast<int>(gathering)) + ' ' + std::to_string(static_cast<int>(adding)) + ' ' +
         std::to_string(queue);
}

i64 StagingPlan::groups(i64 rows) const {
  const Tuning& tuning = design.tuning;
  if (design.gathering == Gathering::direct) return tuning.whole_copies;
  const i64 waves = design.gathering == Gathering::cache ? rows / (max_cache_rows * tuning.groups) + 1 : 1;
  const i64 least_rows = std::max<i64>(tuning.min_group_rows, shape.y * shape.w);
  return slices * std::clamp<i64>(rows / least_rows, 1, std::max<i64>(waves * tuning.groups / slices, 1));
}

StagingPlan plan_staging(const Tuning& tuning, i64 key_count, int width, int cell_bytes) {
  StagingDesign design{tuning};
  const auto room = [&] { return design.cell_count(cell_bytes) / std::max(width, 1); };
  const auto plan = [&](i64 copies, i64 places, i64 slices) {
    return StagingPlan{design, {u32(key_count), u32(width), u32(copies), u32(places)}, int(slices)};
  };
  const i64 slices = std::max<i64>(divide_up(key_count, room()), 1);
  if (slices > tuning.max_slices) {
    design.gathering = Gathering::cache;
    const i64 copies = tuning.cache_copies;
    return plan(copies, std::min<i64>(room(), tuning.cache_places) / copies * copies, 1);
  }
  const i64 slice_keys = divide_up(key_count, slices);
  i64 copies = std::min<i64>(room() / std::max<i64>(slice_keys, 1), tuning.max_copies);
  if (copies > banks) copies -= copies % banks;
  return plan(copies, slice_keys * copies, slices);
}

StagingPlan plan_tally(const Tuning& tuning, i64 key_count, int cell_bytes, i64 rows) {
  constexpr i64 most_copied_keys = 1 << 27;
  const StagingPlan staged = plan_staging(tuning, key_count, 1, cell_bytes);
  // A key's copy is cleared and merged in a small part of the time of one atomic update.
  const bool pays =
      tuning.whole_copies == 1 || key_count * tuning.whole_copies <= std::min(2 * rows, most_copied_keys);
  if (staged.design.gathering != Gathering::cache || tuning.whole_copies == 0 || !pays) return staged;
  return {{tuning, Gathering::direct}, {u32(key_count), 1, 1, 0}};
}

StagingPlan with_shares(const StagingPlan& plan, int cell_bytes) {
  const StagingDesign design{plan.design.tuning, Gathering::by_shares};
  const u32 keys = plan.shape.x;
  if (plan.design.gathering != Gathering::whole || keys == 0 || keys > design.lot_count() ||
      plan.shape.z >= u32(design.tuning.max_copies))
    return plan;
  const auto places = u32(std::min<i64>(design.cell_count(cell_bytes), UINT16_MAX));
  return {design, {keys, 1, std::clamp(places / 2 / keys, 1U, most_shared_copies), places}};
}

Staging::Staging(Group g, const StagingDesign& design, Val<uint4> shape)
    : g_(g),
      design_(design),
      share_(cast<i32>(g.id())),
      shares_(cast<i32>(g.count())),
      key_count_(shape.x),
      width_(shape.y),
      copies_(has_copies() ? shape.z : Val<u32>(1)),
      places_(shape.w) {
  if (design.gathering == Gathering::by_shares) {
    lots_ = g.shared<u32>("lots", design.lot_count());
    return;
  }
  if (design.gathering != Gathering::cache && design.tuning.max_slices > 1) {
    const Val<u32> slice_keys = max(places_ / copies_, 1);
    const Val<i32> slices = cast<i32>(max((key_count_ + slice_keys - 1) / slice_keys, 1));
    first_key_ = cast<u32>(share_ % slices) * slice_keys;
    key_count_ = min(key_count_ - first_key_, slice_keys);
    share_ /= slices;
    shares_ /= slices;
  }
  if (design.gathering != Gathering::cache) return;
  const auto owners = g.shared<u32>("owners", design.tuning.cache_places);
  g.each(cast<i32>(places_), [&](Val<i32> place) { owners[place] = no_owner; });
  owners_ = owners;
}

Val<u32> Staging::sampled_key(In<u32> keys, Val<i32> t, int samples, int run) const {
  const Val<i64> spacing = keys.size() / (cast<i64>(shares_) * (samples / run));
  return keys.load_or((cast<i64>(share_) * (samples / run) + t / run) * spacing + t % run, ~0U);
}

Val<bool> Staging::has_hot_keys(In<u32> keys) const {
  constexpr int samples = 1024, words = 256;
  const auto seen = g_.shared<u32>("seen", words);
  const auto distinct = g_.shared<u32>("distinct", 1);
  distinct[0] = 0U;
  g_.each(words, [&](Val<i32> word) { seen[word] = 0U; });
  g_.each(samples, [&](Val<i32> t) {
    const Val<u32> bit = mul_high(sampled_key(keys, t, samples, 1) * 0x9e3779b9U, 32U * words);
    seen.atomic(bit / 32).bit_or(Val<u32>(1) << bit % 32);
  });
  g_.each(words, [&](Val<i32> word) { distinct.atomic(0).add(cast<u32>(popcount<u32>(seen[word]))); });
  return distinct[0] < u32{samples / 5};
}

void Staging::share_out(In<u32> keys, int parts) {
  if (!lots_) return;
  constexpr int samples = 4096;
  const Shared<u32> lots = *lots_;
  const auto taken = g_.shared<u32>("taken", 1);
  const auto is_uneven = g_.shared<u32>("is_uneven", 1);
  taken[0] = 0U;
  is_uneven[0] = 0U;
  // Chance alone seldom gives one of many equal keys so much of the sample.
  const Val<u32> standing_out = 8 + 4 * samples * parts / key_count_;
  g_.each(cast<i32>(key_count_), [&](Val<i32> key) { lots[key] = 0U; });
  g_.each(samples, [&](Val<i32> t) {
    for (int part = 0; part < parts; ++part) {
      const Val<u32> key = key_of_part(sampled_key(keys, t, samples, 8), part, parts);
      when(is_wanted(key),
           [&] { when(lots.atomic(key).add(1U) == standing_out, [&] { is_uneven.atomic(0).bit_or(1U); }); });
    }
  });
  even_copies_ = select(is_uneven[0] != 0U, 0U, min(places_ / key_count_, most_shared_copies));
  const Val<u32> spare = places_ - key_count_ * copies_;
  g_.each(cast<i32>(key_count_), [&](Val<i32> key) {
    const Val<u32> copies = min(copies_ + lots[key] * spare / (samples * parts), most_shared_copies);
    when(
        even_copies_ == 0U, [&] { lots[key] = taken.atomic(0).add(copies) | copies << 16; },
        [&] { lots[key] = cast<u32>(key) * even_copies_ | even_copies_ << 16; });
  });
}

Val<u32> Staging::copy_for(Val<i32> item) const {
  // A fraction of 2^32. Multiples of the golden ratio keep neighbours apart, among any number of copies.
  if (lots_) return cast<u32>(item) * 0x9e3779b9U;
  return has_copies() ? cast<u32>(item) % copies_ : Val<u32>(0);
}

Val<u32> Staging::cell_by_share(Val<u32> key, Val<u32> copy) const {
  Var<u32> cell = key * even_copies_ + mul_high(copy, even_copies_);
  when(even_copies_ == 0U, [&] {
    const Val<u32> lot = (*lots_)[min(key, key_count_ - 1)];
    cell = (lot & 0xffff) + mul_high(copy, lot >> 16);
  });
  return select(is_wanted(key), cell, no_cell);
}

void Staging::route(Val<u32> key, Val<u32> copy, const CellVisitor& near,
                    const std::function<void()>& far) const {
  if (!owners_) return near(place_of(key - first_key_, copy));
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
    if (lots_) {
      const Val<u32> lot = (*lots_)[entry];
      return collect(entry, slot, [&](const CellVisitor& visit) {
        loop(lot & 0xffff, (lot & 0xffff) + (lot >> 16), visit);
      });
    }
    collect(first_key_ + entry, slot, [&](const CellVisitor& visit) {
      // Neighbouring items start at different copies, and so in different banks.
      const Val<u32> start = copy_for(t);
      loop(start, start + copies_,
           [&](Val<u32> k) { visit(slot * places_ + place_of(entry, select(k < copies_, k, k - copies_))); });
    });
  });
}

}  // namespace sennit::sums
