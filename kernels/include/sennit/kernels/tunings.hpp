#pragma once

#include <array>
#include <string>
#include <vector>

#include "sennit/tuning.hpp"

// Every figure that the library and the wave kernels are tuned by, in one table: kernels/tunings/table.cpp.
// It has an entry for each kind of work, and in it a row for each class of device. `sennit tune` searches the
// entries.
namespace sennit::tunings {

enum class DeviceClass : u8 {
  gpu,
  gpu_without_subgroups,  ///< Also a `gpu`.
  cpu,
  one_core,  ///< Also a `cpu`.
};

struct Setting {
  std::string name;
  int value;
  /// What `sennit tune` tries. A setting without choices is fixed.
  std::vector<int> choices = {};
};

struct Row {
  DeviceClass devices;
  std::vector<Setting> settings;
};

/// The settings of one kind of work on one device.
class Entry {
public:
  /// Takes the rows whose class the device is in. A later setting replaces an earlier one of its name.
  Entry(std::string name, const Traits& traits, const std::vector<Row>& rows);

  /// Those of the table, but for what `sennit tune` has remembered or a `Trial` says.
  Tuning in_force() const;
  /// Starts from those in force. The caller adds `make`.
  TuningSearch search() const;

private:
  Traits traits_;
  Tuning fixed_;
  TuningSearch search_;
};

/// While it lasts, the calling thread finds `tuning` in force in the entry of that name.
class Trial {
public:
  Trial(std::string name, Tuning tuning);
  Trial(const Trial&) = delete;
  ~Trial();

  /// Tells the calling thread's trial from others. It is empty if there is none.
  static std::string key();

private:
  friend Entry;
  std::string name_;
  Tuning tuning_;
  const Trial* outer_;
};

/// `device.cached`, for what depends on the settings in force.
template <class Make>
const auto& cached(const Device& device, const std::string& key, const Make& make) {
  return device.cached(key + Trial::key(), make);
}

/// Sets `field` to the setting of that name, if the device's rows have one.
template <class Field>
void read(const Tuning& settings, const std::string& name, Field& field) {
  if (const auto found = settings.find(name); found != settings.end())
    field = static_cast<Field>(found->second);
}

// The entries.

Entry reduce(const Traits& traits, int value_bytes);
Entry scan(const Traits& traits, int value_bytes);
Entry select(const Traits& traits, int value_bytes);
/// It has no settings where staging does not pay or does not fit.
Entry staged_select(const Traits& traits, int value_bytes);

/// `value_bytes` is 0 for keys alone.
Entry sort(const Traits& traits, int key_bytes, int value_bytes);

/// The tiles from which a matrix product picks by its shape.
inline constexpr std::array<std::string_view, 5> matmul_sizes{"large", "medium", "small", "tall", "wide"};
/// `factor` is "half", "bfloat16", "i8", "tf32", "float" or "double".
Entry matmul(const Traits& traits, std::string_view factor, int factor_bytes, std::string_view size);

Entry sums_by_key(const Traits& traits);
/// For bins that are found with floats of this size.
Entry histogram(const Traits& traits, int real_bytes);
Entry exact_sum(const Traits& traits);

/// A simple predicate has up to 4 comparisons, and no set.
Entry packed_query(const Traits& traits, bool is_simple);

/// `kind` is "elastic", "acoustic", "attenuating", "layer" or "acoustic layer".
Entry wave(const Traits& traits, std::string_view kind, int order, int real_bytes);

}  // namespace sennit::tunings
