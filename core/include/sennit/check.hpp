#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sennit/error.hpp"
#include "sennit/types.hpp"

// What the `check` device finds and measures. A program needs this header only to look at either itself.
namespace sennit {

class Device;

/// A bug in a kernel, or in the way that a program orders its work.
struct Finding {
  enum class Kind : u8 {
    race,            ///< Two items use one element in no order, one writes, and not both are atomic.
    scope,           ///< Two groups use one element atomically, and one promised `Scope::group`.
    streams,         ///< Two streams use one element in no order, one writes, and not both are atomic.
    unwritten,       ///< A kernel reads an element that nothing wrote.
    unwritten_copy,  ///< An element that nothing wrote is copied to the host.
    out_of_bounds,
    assertion,
    hang,        ///< A loop waits for something that nothing promises will happen.
    host_state,  ///< A body returns early or changes a host variable, which acts only while it is traced.
  };

  /// Who did what, and on which line.
  struct Use {
    /// Empty for a copy or a fill.
    std::string kernel;
    /// Such as "read", "written" or "updated atomically".
    std::string action;
    Where where;
    /// -1 in a `for_each` kernel.
    i64 group = -1;
    /// The index that `for_each` or `g.each` gave the lambda; -1 between phases.
    i64 item = -1;
  };

  Kind kind;
  /// The kernel's label for the parameter or shared array, and the buffer's own label. Either may be empty.
  std::string array;
  std::string buffer;
  /// The element, counted from the start of the slice that `use` was given.
  i64 index = 0;
  Use use;
  /// The other party to a race, a broken scope, or a clash of streams.
  std::optional<Use> earlier;
};

/// Thrown by the launch or copy in which `check` finds a bug; on every device, by a failed `assert_that` or
/// bounds check. The work is left partly done, and the device stays usable.
class CheckError : public Error {
public:
  CheckError(const std::string& report, Finding finding)
      : Error(report), finding_(std::make_shared<const Finding>(std::move(finding))) {}

  const Finding& finding() const { return *finding_; }

private:
  std::shared_ptr<const Finding> finding_;  // so that copying the exception cannot throw
};

struct CheckOptions {
  /// Unless zero, groups and items run in an order drawn from this. Starts as SENNIT_CHECK_SEED.
  u64 seed = 0;
  /// Whether launches add to the profile. Starts as SENNIT_CHECK_PROFILE, which also prints it at exit.
  bool profile = false;
  /// What to let pass, of the kinds from `race` to `unwritten_copy`, and `host_state`. Starts as
  /// SENNIT_CHECK_IGNORE.
  std::vector<Finding::Kind> ignored;
};

/// What a GPU would do for some code. A request is one access by one subgroup.
struct ProfileCounters {
  /// Arithmetic, comparisons and conversions, counted for each item; and those of them that compute a float.
  i64 operations = 0;
  i64 float_operations = 0;
  /// Subgroups' instructions times their width, and how many of those lanes had work.
  i64 lanes = 0;
  i64 active_lanes = 0;
  /// Tests of a `when` or a loop's bound by a subgroup, and those on which its items parted ways.
  i64 branches = 0;
  i64 divergent_branches = 0;

  /// Requests to buffers, the 32-byte sectors that they fetch, and the bytes of those that they asked for.
  i64 global_requests = 0;
  i64 sectors = 0;
  i64 bytes_used = 0;
  /// Requests to shared arrays, and the extra passes that they need because items meet in a bank.
  i64 shared_requests = 0;
  i64 bank_conflicts = 0;

  /// Items' atomic updates, and those that wait behind another of their request for the same element.
  i64 atomics = 0;
  i64 atomic_collisions = 0;
  /// The most updates that one element got in one launch; for a shared array, in one group.
  i64 busiest_element = 0;

  static constexpr i64 sector_bytes = 32;
  i64 bytes_fetched() const { return sectors * sector_bytes; }
};

struct LineProfile {
  Where where;
  ProfileCounters counters;
};

/// The sum over all launches of the kernels with one name.
struct KernelProfile {
  std::string kernel;
  i64 launches = 0;
  ProfileCounters total;
  /// In order of file and line.
  std::vector<LineProfile> lines;
};

/// These three throw unless `device` is a `check` device.
CheckOptions check_options(const Device& device);
void set_check_options(const Device& device, const CheckOptions& options);
/// What has been counted since the last call, in the order of the kernels' first launches.
std::vector<KernelProfile> take_profile(const Device& device);

/// A table with a row for each line.
std::string to_string(const KernelProfile& profile);

}  // namespace sennit
