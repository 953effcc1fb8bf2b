#include "sem/division/bisection.hpp"

#include <algorithm>
#include <utility>

#include "sem/mesh/interior.hpp"

namespace sennit::sem {
namespace {

/// The elements of a *region* go to a run of parts, and the region is known by the first of those.
class Bisection {
public:
  Bisection(const Mesh& mesh, int parts, Lossy lossy)
      : mesh_(mesh), parts_in_(parts), regions_(mesh.element_count()), keys_(regions_.size()) {
    parts_in_[0] = parts;
    for (std::size_t element = 0; element < regions_.size(); ++element)
      work_.push_back(static_cast<std::uint8_t>(work_of(mesh, element, lossy)));
  }

  std::vector<std::int32_t> run() && {
    while (std::ranges::max(parts_in_) > 1) {
      const std::vector<double> cuts = find_cuts(set_keys());
      for (std::size_t i = 0; i < regions_.size(); ++i) {
        if (keys_[i] > cuts[regions_[i]]) regions_[i] += parts_in_[regions_[i]] / 2;
      }
      for (std::size_t region = parts_in_.size(); region-- > 0;) {
        const int count = std::exchange(parts_in_[region], parts_in_[region] / 2);
        parts_in_[region + count / 2] = count - count / 2;
      }
    }
    return std::move(regions_);
  }

private:
  struct Interval {
    double low = 0;
    double high = 0;
  };

  /// A key is the place of an element across its region's cut. Where many centres tie, as on a regular grid,
  /// the other axes keep the cut from being ragged. Returns the range of each region's keys.
  std::vector<Interval> set_keys() {
    std::vector<Bounds> centres(parts_in_.size(), empty_bounds);
    std::vector<double> sizes(3 * centres.size());
    const auto box_of = [&](std::size_t element) { return box_around(mesh_, mesh_.nodes_of(element)); };
    for (std::size_t element = 0; element < regions_.size(); ++element) {
      const auto [low, high] = box_of(element);
      include(centres[regions_[element]], {low + high, low + high});
      for (int axis = 0; axis < 3; ++axis) sizes[3 * regions_[element] + axis] += high[axis] - low[axis];
    }
    include_over_ranks(*mesh_.ranks, centres);
    mesh_.ranks->sum(sizes);

    std::vector<Point> slants(centres.size());
    std::vector<Interval> ranges(centres.size());
    for (std::size_t i = 0; i < centres.size(); ++i) {
      if (centres[i].low[0] > centres[i].high[0]) continue;
      const int axis = widest_axis(centres[i], {sizes[3 * i], sizes[3 * i + 1], sizes[3 * i + 2]});
      for (int turn = 0; turn < 3; ++turn) slants[i][(axis + turn) % 3] = std::pow(1e-5, turn);
      ranges[i].high = dot(slants[i], centres[i].high - centres[i].low);
    }
    for (std::size_t element = 0; element < regions_.size(); ++element) {
      const auto [low, high] = box_of(element);
      keys_[element] = dot(slants[regions_[element]], low + high - centres[regions_[element]].low);
    }
    return ranges;
  }

  std::vector<double> work_up_to(std::span<const double> cuts) const {
    std::vector<double> work(cuts.size());
    for (std::size_t i = 0; i < keys_.size(); ++i)
      work[regions_[i]] += keys_[i] <= cuts[regions_[i]] ? work_[i] : 0;
    mesh_.ranks->sum(work);
    return work;
  }

  /// The key up to which each region has the work of the first half of its parts.
  std::vector<double> find_cuts(std::vector<Interval> ranges) const {
    constexpr double near_enough = 1e-3;
    constexpr int most_halvings = 52;
    std::vector<double> cuts(ranges.size(), HUGE_VAL);
    const std::vector<double> all = work_up_to(cuts);
    for (int halving = 0, open = 1; halving < most_halvings && open > 0; ++halving) {
      for (std::size_t i = 0; i < cuts.size(); ++i) cuts[i] = (ranges[i].low + ranges[i].high) / 2;
      const std::vector<double> work = work_up_to(cuts);
      open = 0;
      for (std::size_t i = 0; i < cuts.size(); ++i) {
        if (parts_in_[i] < 2) continue;
        const int first_half = parts_in_[i] / 2;
        const double wanted = all[i] * first_half / parts_in_[i];
        if (std::abs(work[i] - wanted) <= near_enough * wanted) continue;
        (work[i] < wanted ? ranges[i].low : ranges[i].high) = cuts[i];
        ++open;
      }
    }
    return cuts;
  }

  const Mesh& mesh_;
  std::vector<int> parts_in_;  ///< Of each region, and zero where none begins.
  std::vector<std::int32_t> regions_;
  std::vector<double> keys_;
  std::vector<std::uint8_t> work_;
};

}  // namespace

int work_of(const Mesh& mesh, std::size_t element, Lossy lossy) {
  const Material& material = mesh.material_of(element);
  if (material.medium == Medium::fluid) return 1;
  bool is_heavy = lossy == Lossy::all || layer_axes_of(mesh, element) != 0;
  for (int corner = 0; corner < 8 && lossy == Lossy::by_q && !is_heavy; ++corner)
    is_heavy = material.fetch_model ? material.coverage->is_lossy
                                    : is_lossy(material.at(mesh.nodes[mesh.corner(element, corner)]));
  return is_heavy ? 6 : 2;
}

std::vector<std::int32_t> bisect_mesh(const Mesh& mesh, int parts, Lossy lossy) {
  return Bisection(mesh, parts, lossy).run();
}

}  // namespace sennit::sem
