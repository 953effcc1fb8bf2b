#pragma once

#include <list>
#include <map>

#include "check/shadow.hpp"

// Finds memory that two streams use in no order.
namespace sennit::checking {

/// For each stream, how many of its steps are known to be done: a vector clock.
class Clock {
public:
  u32 operator[](int stream) const { return stream < std::ssize(times_) ? times_[stream] : 0; }
  void advance(int stream);
  void join(const Clock& other);

private:
  std::vector<u32> times_;
};

/// A launch, a copy or a fill.
struct Step {
  int stream;
  /// The steps that happen before this one, and itself.
  Clock clock;
  /// Null unless it is a launch.
  std::shared_ptr<const ir::Kernel> kernel;
  /// The call of a copy or fill.
  Where where;
};

/// The steps that have used one allocation, and may still be running as far as the host knows.
class History {
  struct Trail;

public:
  /// One step's way of touching the allocation.
  class Visit {
  public:
    struct Meeting {
      Finding::Use earlier;
      i64 offset;
    };

    /// Notes an access, and returns one of another stream that clashes with it.
    std::optional<Meeting> note(i64 offset, i64 bytes, ir::Id access = 0, ir::Item item = {}) const;

  private:
    friend class History;
    const Step* step_ = nullptr;
    Trail* own_ = nullptr;
    std::vector<const Trail*> rivals_;
  };

  /// Drops what the host has waited for, since all later steps follow that. Ends all visits.
  void forget(const Clock& host);
  /// For accesses made of whole cells.
  Visit visit(const Step& step, Touch touch, int cell_bytes);

private:
  /// The latest access to each cell by one stream, in one way. If that is ordered, the earlier ones are.
  struct Trail {
    int stream;
    Touch touch;
    Shadow shadow;
    /// By their time on the stream.
    std::map<u32, Step> steps;

    u32 latest() const { return steps.rbegin()->first; }
    Finding::Use use_of(const Witness& witness) const;
  };

  std::list<Trail> trails_;
};

/// The part of a copy or fill in a finding.
Finding::Use use_of_call(Touch touch, Where where);
[[noreturn]] void throw_unordered_streams(const Finding& finding);

}  // namespace sennit::checking
