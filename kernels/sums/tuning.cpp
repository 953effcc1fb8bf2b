#include "sums/tuning.hpp"

namespace sennit::sums {

Tuning tuning_of(const tunings::Entry& entry, const Traits& traits) {
  const sennit::Tuning settings = entry.in_force();
  Tuning tuning;
  tunings::read(settings, "items", tuning.group.items);
  tunings::read(settings, "resident_groups", tuning.group.resident_groups);
  tunings::read(settings, "chunk_bytes", tuning.chunk_bytes);
  tunings::read(settings, "chunks", tuning.chunks);
  tunings::read(settings, "prefetch_rows", tuning.prefetch_rows);
  tunings::read(settings, "min_group_rows", tuning.min_group_rows);
  tunings::read(settings, "shared_bytes", tuning.shared_bytes);
  tunings::read(settings, "max_copies", tuning.max_copies);
  tunings::read(settings, "cache_copies", tuning.cache_copies);
  tunings::read(settings, "cache_places", tuning.cache_places);
  tunings::read(settings, "max_slices", tuning.max_slices);
  tunings::read(settings, "queued_rows", tuning.queued_rows);
  tunings::read(settings, "max_passes", tuning.max_passes);
  tunings::read(settings, "cached_bytes", tuning.cached_bytes);
  tunings::read(settings, "binning", tuning.binning);
  tunings::read(settings, "multiplies", tuning.multiplies);
  tunings::read(settings, "whole_copies", tuning.whole_copies);
  tuning.groups = settings.at("groups_per_unit") * traits.compute_units;
  return tuning;
}

const Tuning& keyed_tuning(const Device& device) {
  return tunings::cached(device, "",
                         [&] { return tuning_of(tunings::sums_by_key(device.traits()), device.traits()); });
}

const Tuning& histogram_tuning(const Device& device, int real_bytes) {
  return tunings::cached(device, std::to_string(real_bytes), [&] {
    return tuning_of(tunings::histogram(device.traits(), real_bytes), device.traits());
  });
}

const Tuning& whole_tuning(const Device& device) {
  return tunings::cached(device, "",
                         [&] { return tuning_of(tunings::exact_sum(device.traits()), device.traits()); });
}

}  // namespace sennit::sums
