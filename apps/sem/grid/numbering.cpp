#include "sem/grid/numbering.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>
#include <stdexcept>
#include <utility>

#include "common/parallel.hpp"
#include "sem/geometry/shape.hpp"
#include "sem/grid/rods.hpp"

namespace sennit::sem {
namespace {

/// A chunk's `rim` follows its `inner` points, so that its neighbours load few cache lines of it. With
/// `waves::RodSums`, only sole points are inner ones.
enum PointRun : std::uint8_t { inner, rim, deferred, deferred_with_lag, boundary, runs };

/// Which slot numbers the points of each part of an element, and in which run.
struct Claims {
  std::array<std::int32_t, parts_per_element> owners;
  std::array<PointRun, parts_per_element> runs;
};

using RunCounts = std::array<std::int64_t, runs>;

class Numberer {
public:
  Numberer(const Mesh& mesh, const Schedule& schedule)
      : mesh_(mesh), schedule_(schedule), n_(schedule.classes.front().tuning.layout.points_per_edge) {
    result_.per_element = n_ * n_ * n_;
    for (int point = 0; point < result_.per_element; ++point) {
      point_parts_.push_back(part_of_point(point, n_));
      part_points_[point_parts_.back()].push_back({point, lattice_indices(point, n_)});
    }
    for (int part = 0; part < parts_per_element; ++part) part_corners_[part] = corners_of_part(part);
  }

  Numbering run(const Topology& topology, std::vector<bool> on_boundary) && {
    on_boundary_ = std::move(on_boundary);
    const std::size_t slots = schedule_.elements.size();
    claims_ = app::ParallelArray<Claims>::undefined(slots);
    std::vector<RunCounts> counts(schedule_.chunks.size());
    result_.rods.resize(counts.size());
    app::parallel_for(counts.size(), [&](std::size_t chunk) {
      const Schedule::Chunk& own = schedule_.chunks[chunk];
      const waves::Tuning& tuning = schedule_.class_of(own.first_slot).tuning;
      // An empty slot adds zeros to the points of another, which are then not sole.
      const bool has_sums = tuning.sums_rods() && schedule_.elements[own.end_slot - 1] != Schedule::none;
      const std::optional<std::int32_t> joins = has_sums ? std::optional(joins_of(own)) : std::nullopt;
      counts[chunk] = claim_chunk(topology, own, joins);
      if (joins)
        result_.rods[chunk] = {*joins,
                               std::min<int>(counts[chunk][inner], waves::points_inside_rod(tuning.layout))};
    });
    const std::vector<RunCounts> starts = lay_out(counts);

    result_.points = app::ParallelArray<std::int32_t>::undefined(slots * result_.per_element);
    app::parallel_for(counts.size(), [&](std::size_t chunk) {
      const Schedule::Chunk& own = schedule_.chunks[chunk];
      const waves::Tuning& tuning = schedule_.class_of(own.first_slot).tuning;
      tuning.fixed_order ? number_by_part(own, starts[chunk])
                         : number_as_loaded(own, tuning.layout, starts[chunk]);
    });
    app::parallel_for(slots, [&](std::size_t slot) { copy_from_owners(slot); });
    return std::move(result_);
  }

private:
  struct LocalPoint {
    int number;
    std::array<int, 3> indices;
  };

  /// An element of this medium that touches the one in hand.
  struct Sharer {
    Neighbour neighbour;
    std::int32_t slot;
    std::int32_t chunk;
    std::int32_t pass;
    bool lags;  ///< Its kernel reads the lagged field, and writes it for the points that it sweeps.
  };

  /// The owner of a part is the first slot, in the last pass, that has it.
  std::pair<std::int32_t, PointRun> claim_part(std::span<const Sharer> sharers, Corners corners) const {
    const Sharer* owner = nullptr;
    PointRun run = inner;
    bool needs_lag = false;
    for (const Sharer& sharer : sharers) {
      if (!sharer.neighbour.shares(corners)) continue;
      if (owner == nullptr) owner = &sharer;
      needs_lag = needs_lag || sharer.lags;
      if (sharer.chunk != owner->chunk) run = std::max(run, sharer.pass == owner->pass ? deferred : rim);
    }
    if (needs_lag && (run == deferred || !owner->lags)) run = deferred_with_lag;
    return {owner->slot, run};
  }

  std::vector<Sharer> sharers_by_precedence(const Topology& topology, std::int32_t element) const {
    std::vector<Sharer> sharers;
    sharers.reserve(parts_per_element);
    for (const Neighbour& neighbour : topology.neighbours(element)) {
      const std::int32_t slot = schedule_.slots[neighbour.element];
      if (slot == Schedule::none) continue;
      const auto chunk = static_cast<std::int32_t>(schedule_.chunk_of(slot));
      sharers.push_back({neighbour, slot, chunk, schedule_.chunks[chunk].pass,
                         schedule_.class_of(slot).physics.shear_memory});
    }
    std::sort(sharers.begin(), sharers.end(), [](const Sharer& a, const Sharer& b) {
      return a.pass != b.pass ? a.pass > b.pass : a.slot < b.slot;
    });
    return sharers;
  }

  std::int32_t joins_of(const Schedule::Chunk& chunk) const {
    std::int32_t joins = 0;
    for (std::size_t slot = chunk.first_slot; slot + 1 < chunk.end_slot; ++slot) {
      if (is_joined(mesh_, schedule_.elements[slot], schedule_.elements[slot + 1]))
        joins |= 1 << (slot - chunk.first_slot);
    }
    return joins;
  }

  /// Whether one element has a part that lies inside a chunk, or two that are joined.
  static bool is_sole(std::span<const Sharer> sharers, Corners corners, const Schedule::Chunk& chunk,
                      std::int32_t joins) {
    if ((corners & 0x0f) == 0 || (corners & 0xf0) == 0) return false;  // It is at the ends of columns.
    std::uint32_t having = 0;
    for (const Sharer& sharer : sharers) {
      if (sharer.neighbour.shares(corners)) having |= 1U << (sharer.slot - chunk.first_slot);
    }
    return std::has_single_bit(having & ~(having >> 1 & joins));
  }

  RunCounts claim_chunk(const Topology& topology, const Schedule::Chunk& chunk,
                        std::optional<std::int32_t> joins) {
    RunCounts counts{};
    for (std::size_t slot = chunk.first_slot; slot < chunk.end_slot; ++slot) {
      const std::int32_t element = schedule_.elements[schedule_.occupied(slot)];
      const std::vector<Sharer> sharers = sharers_by_precedence(topology, element);
      Corners boundary_corners = 0;
      for (int corner = 0; corner < 8; ++corner) {
        if (on_boundary_[mesh_.corner(element, corner)]) boundary_corners |= 1 << corner;
      }
      for (int part = 0; part < parts_per_element; ++part) {
        auto [owner, run] = claim_part(sharers, part_corners_[part]);
        if (run == inner && joins && !is_sole(sharers, part_corners_[part], chunk, *joins)) run = rim;
        // A part that only spans boundary nodes is taken along: it costs a little, and changes nothing.
        if ((part_corners_[part] & ~boundary_corners) == 0) run = boundary;
        claims_[slot].owners[part] = owner;
        claims_[slot].runs[part] = run;
        if (std::cmp_equal(owner, slot)) counts[run] += std::ssize(part_points_[part]);
      }
    }
    return counts;
  }

  /// The first number of each chunk in each run.
  std::vector<RunCounts> lay_out(const std::vector<RunCounts>& counts) {
    std::vector<RunCounts> starts(counts.size());
    std::int64_t next = 0;
    const auto place = [&](std::size_t chunk, PointRun run) {
      starts[chunk][run] = next;
      next += counts[chunk][run];
    };
    for (std::size_t chunk = 0; chunk < counts.size(); ++chunk) {
      result_.chunk_starts.push_back(static_cast<std::int32_t>(next));
      place(chunk, inner);
      place(chunk, rim);
    }
    result_.chunk_starts.push_back(static_cast<std::int32_t>(next));
    for (std::size_t chunk = 0; chunk < counts.size(); ++chunk) place(chunk, deferred);
    result_.first_lagged = static_cast<std::int32_t>(next);
    for (std::size_t chunk = 0; chunk < counts.size(); ++chunk) place(chunk, deferred_with_lag);
    result_.first_boundary = static_cast<std::int32_t>(next);
    for (std::size_t chunk = 0; chunk < counts.size(); ++chunk) place(chunk, boundary);

    if (constexpr auto most = std::numeric_limits<std::int32_t>::max(); next > most) {
      throw std::runtime_error(
          fmt::format("the mesh has {} points in one medium, but a device takes at most {}; use fewer "
                      "elements or a lower order",
                      next, most));
    }
    result_.count = static_cast<std::int32_t>(next);
    if (!schedule_.has_lag()) result_.first_lagged = result_.count;
    return starts;
  }

  /// Where no neighbour runs at the same time, each comes for one face or edge, which should fill cache
  /// lines.
  void number_by_part(const Schedule::Chunk& chunk, RunCounts next) {
    for (std::size_t slot = chunk.first_slot; slot < chunk.end_slot; ++slot) {
      for (int part = 0; part < parts_per_element; ++part) {
        for (const LocalPoint& point : part_points_[part]) number_if_owned(slot, point.number, next);
      }
    }
  }

  void number_if_owned(std::size_t slot, int point, RunCounts& next) {
    const int part = point_parts_[point];
    if (std::cmp_not_equal(claims_[slot].owners[part], slot)) return;
    result_.points[slot * result_.per_element + point] =
        static_cast<std::int32_t>(next[claims_[slot].runs[part]]++);
  }

  void number_as_loaded(const Schedule::Chunk& chunk, const BatchLayout& layout, RunCounts next) {
    for (std::size_t batch = chunk.first_slot; batch < chunk.end_slot; batch += layout.elements) {
      for (int item = 0; item < layout.items() * n_; ++item) {
        const std::size_t slot = batch + layout.element_of(item % layout.items());
        const int point = layout.column_of(item % layout.items()) + item / layout.items() * layout.columns();
        number_if_owned(slot, point, next);
      }
    }
  }

  void copy_from_owners(std::size_t slot) {
    const std::int32_t element = schedule_.elements[schedule_.occupied(slot)];
    for (int part = 0; part < parts_per_element; ++part) {
      const std::int32_t owner = claims_[slot].owners[part];
      if (std::cmp_equal(owner, slot)) continue;
      const PointMap map(mesh_, element, schedule_.elements[owner], part_corners_[part], n_);
      const std::span<const std::int32_t> numbers = result_.of_slot(owner);
      for (const LocalPoint& point : part_points_[part]) {
        result_.points[slot * result_.per_element + point.number] = numbers[map(point.indices)];
      }
    }
  }

  const Mesh& mesh_;
  const Schedule& schedule_;
  int n_;
  std::vector<int> point_parts_;
  std::array<std::vector<LocalPoint>, parts_per_element> part_points_;
  std::array<Corners, parts_per_element> part_corners_{};
  std::vector<bool> on_boundary_;
  app::ParallelArray<Claims> claims_;
  Numbering result_;
};

}  // namespace

Numbering number_points(const Mesh& mesh, const Topology& topology, const Schedule& schedule,
                        std::vector<bool> on_boundary) {
  return Numberer(mesh, schedule).run(topology, std::move(on_boundary));
}

}  // namespace sennit::sem
