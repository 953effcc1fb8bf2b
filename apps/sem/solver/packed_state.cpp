#include "sem/solver/packed_state.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "sem/device/state.hpp"
#include "sem/grid/assembly.hpp"
#include "sem/stepping/recorder.hpp"

namespace sennit::sem {
namespace {

/// Whether an element is one rank's.
using Share = std::function<bool(std::size_t element)>;
/// Copies between a piece of the whole state and the next bytes of a rank's.
using Move = std::function<void(std::span<std::byte> piece)>;

/// Pieces of one size, by number. It takes memory from its first use on.
class Pieces {
public:
  std::span<std::byte> at(std::size_t number, std::size_t count, std::size_t bytes) {
    bytes_.resize(count * bytes);
    return std::span(bytes_).subspan(number * bytes, bytes);
  }

private:
  std::vector<std::byte> bytes_;
};

/// The state of the whole mesh. A rank's is a list of its pieces, in the order of `for_each_piece`.
class WholeState {
public:
  WholeState(Case simulation, const Survey& survey, const SolverOptions& options, std::int64_t steps_done)
      : case_(std::move(simulation)),
        survey_(survey),
        has_sum_(options.differenced && options.summed),
        real_bytes_(options.double_precision ? sizeof(double) : sizeof(float)) {
    case_.mesh.ranks = &alone();
    case_.mesh.element_ranks.clear();
    const Topology topology(mesh_);
    const auto any_tuning = [](const waves::Physics& physics) {
      return waves::Tuning{.layout = {.points_per_edge = physics.order + 1}};
    };
    for (const Medium medium : {Medium::fluid, Medium::solid}) {
      if (has_medium(mesh_, medium))
        media_.push_back({Grid(case_, topology, Constitution(case_, survey, medium), any_tuning)});
    }
    if (media_.size() == 2 && survey.layers)
      contacts_ = contacts_by_element(media_[0].grid, media_[1].grid, topology);
    const Settings& settings = case_.settings;
    for (const Quantity quantity : settings.quantities)
      sample_bytes_ += sizeof(double) * components_of(quantity) * samples_in(settings, steps_done);
  }

  void for_each_piece(const Share& owns, const Move& move) {
    for (OfMedium& medium : media_) {
      std::vector<std::size_t> elements;
      for (std::size_t element = 0; element < mesh_.element_count(); ++element) {
        if (medium.grid.holds(element) && owns(element)) elements.push_back(element);
      }
      move_wavefield(medium, elements, move);
      move_stations([&](std::size_t element) { return medium.grid.holds(element) && owns(element); }, move);
    }
    std::vector<bool> seen(contacts_.empty() ? 0 : media_[0].grid.numbering.count);
    for (std::size_t element = 0; element < contacts_.size(); ++element) {
      for (const Contact& contact : contacts_[element]) {
        if (!owns(element) || seen[contact.fluid_point]) continue;
        seen[contact.fluid_point] = true;
        move(contact_memory_.try_emplace(contact.fluid_point, 16 * real_bytes_).first->second);
      }
    }
  }

  /// As `Domain::move_state` and `Coupling::move_state` have it.
  Record record_of_element(std::size_t element) {
    OfMedium& medium = media_.front().grid.holds(element) ? media_.front() : media_.back();
    const Grid& grid = medium.grid;
    const waves::Physics& physics = physics_at(grid, element);
    Record record;
    const auto add_points = [&](Pieces& array) {
      for (const std::int32_t point : grid.points_of(element)) append(record, at_point(grid, array, point));
    };
    add_points(medium.field);
    add_points(medium.increment);
    if (physics.shear_memory) std::ranges::for_each(medium.lagged, add_points);
    append(record, memory_of(medium, element));
    if (has_sum_) add_points(medium.sum);
    if (physics.stretches() > 0) std::ranges::for_each(medium.layer_memory, add_points);
    if (contacts_.empty()) return record;
    for (const Contact& contact : contacts_[element]) append(record, contact_memory_.at(contact.fluid_point));
    return record;
  }

  Record record_of_station(std::size_t station) {
    Record record;
    append(record, readings_.at(station, survey_.stations.size(), sizeof(Readings)));
    append(record, samples_.at(station, survey_.stations.size(), sample_bytes_));
    return record;
  }

private:
  struct OfMedium {
    Grid grid;
    Pieces field{}, increment{}, sum{};
    std::array<Pieces, 2> lagged{};
    std::array<Pieces, 3> layer_memory{};
    std::map<std::size_t, Pieces> memory{};  ///< By class.
  };

  static const waves::Physics& physics_at(const Grid& grid, std::size_t element) {
    return grid.schedule.class_of(grid.schedule.slots[element]).physics;
  }

  static void append(Record& record, std::span<const std::byte> piece) {
    record.insert(record.end(), piece.begin(), piece.end());
  }

  std::span<std::byte> at_point(const Grid& grid, Pieces& array, std::int32_t point) const {
    return array.at(point, grid.numbering.count, grid.components() * real_bytes_);
  }

  std::span<std::byte> memory_of(OfMedium& medium, std::size_t element) const {
    const Grid& grid = medium.grid;
    const std::size_t slot = grid.schedule.slots[element];
    const ElementClass& own = grid.schedule.class_of(slot);
    const std::size_t bytes = real_bytes_ * grid.numbering.per_element * own.physics.memory_variables();
    return medium.memory[grid.schedule.class_number_of(slot)].at(slot - own.first_slot, own.slots(), bytes);
  }

  /// Those points of `elements`, in the order of the input, whose part has only corners that are `marked`.
  std::vector<std::int32_t> points_between(const Grid& grid, std::span<const std::size_t> elements,
                                           const std::vector<bool>& marked) const {
    std::vector<Corners> corners_of_point;
    corners_of_point.reserve(grid.numbering.per_element);
    for (int point = 0; point < grid.numbering.per_element; ++point)
      corners_of_point.push_back(corners_of_part(part_of_point(point, grid.basis.size())));
    std::vector<bool> seen(grid.numbering.count);
    std::vector<std::int32_t> points;
    for (const std::size_t element : elements) {
      Corners unmarked = 0;
      for (int corner = 0; corner < 8; ++corner)
        unmarked |= marked[mesh_.corner(element, corner)] ? 0 : 1 << corner;
      for (std::size_t i = 0; i < corners_of_point.size(); ++i) {
        const std::int32_t point = grid.points_of(element)[i];
        if (seen[point] || (corners_of_point[i] & unmarked) != 0) continue;
        seen[point] = true;
        points.push_back(point);
      }
    }
    return points;
  }

  /// With absorbing layers, a rank's boundary points lie between the nodes of those and of other ranks.
  std::vector<bool> boundary_nodes(const Grid& grid, std::span<const std::size_t> elements) const {
    std::vector<bool> marked(mesh_.nodes.size());
    for (std::size_t element = 0; element < mesh_.element_count(); ++element) {
      if (!grid.holds(element) ||
          (physics_at(grid, element).stretches() == 0 && std::ranges::binary_search(elements, element)))
        continue;
      for (const std::int32_t node : mesh_.nodes_of(element)) marked[node] = true;
    }
    return marked;
  }

  void move_wavefield(OfMedium& medium, std::span<const std::size_t> elements, const Move& move) const {
    const Grid& grid = medium.grid;
    std::vector<std::int32_t> points = points_between(grid, elements, std::vector(mesh_.nodes.size(), true));
    const auto move_points = [&](Pieces& array) {
      for (const std::int32_t point : points) move(at_point(grid, array, point));
    };
    move_points(medium.field);
    move_points(medium.increment);
    if (std::ranges::any_of(elements,
                            [&](std::size_t element) { return physics_at(grid, element).shear_memory; }))
      std::ranges::for_each(medium.lagged, move_points);
    for (const std::size_t element : elements) move(memory_of(medium, element));
    if (has_sum_) move_points(medium.sum);
    if (!survey_.layers) return;
    points = points_between(grid, elements, boundary_nodes(grid, elements));
    std::ranges::for_each(medium.layer_memory, move_points);
  }

  void move_stations(const Share& holds, const Move& move) {
    const std::vector<Placement>& stations = survey_.stations;
    for (const auto& [array, bytes] : {std::pair{&readings_, sizeof(Readings)}, {&samples_, sample_bytes_}}) {
      for (std::size_t i = 0; i < stations.size(); ++i) {
        if (holds(stations[i].element)) move(array->at(i, stations.size(), bytes));
      }
    }
  }

  Case case_;
  const Mesh& mesh_ = case_.mesh;
  const Survey& survey_;
  bool has_sum_;
  std::size_t real_bytes_;
  std::size_t sample_bytes_ = 0;  ///< Of a station.
  std::vector<OfMedium> media_;
  Pieces readings_;
  Pieces samples_;
  std::vector<std::vector<Contact>> contacts_;                     ///< Only those that have a memory.
  std::map<std::int32_t, std::vector<std::byte>> contact_memory_;  ///< By the fluid's point.
};

}  // namespace

RunState unpack_state(const Case& simulation, const Survey& survey, const SolverOptions& options,
                      std::span<const std::byte> packed, int ranks,
                      std::span<const std::int32_t> element_ranks) {
  const auto require = [](bool fits) {
    if (!fits)
      throw std::runtime_error(
          "the saved states do not fit the way in which this build's METIS divides the mesh");
  };
  const auto take = [&](std::span<const std::byte>& bytes, std::size_t count) {
    require(count <= bytes.size());
    return std::exchange(bytes, bytes.subspan(count)).first(count);
  };
  RunState state{0, std::vector<Record>(simulation.mesh.element_count()),
                 std::vector<Record>(survey.stations.size())};
  std::optional<WholeState> whole;
  for (std::int32_t rank = 0; rank < ranks; ++rank) {
    const std::size_t size = ranks == 1 ? packed.size() : take_state<std::uint64_t>(packed, 1).front();
    std::span<const std::byte> rest = take(packed, size);
    state.steps = take_state<std::int64_t>(rest, 1).front();
    require(state.steps >= 0 && state.steps <= simulation.settings.steps);
    if (!whole) whole.emplace(simulation, survey, options, state.steps);
    whole->for_each_piece(
        [&](std::size_t element) { return element_ranks.empty() || element_ranks[element] == rank; },
        [&](std::span<std::byte> piece) { std::ranges::copy(take(rest, piece.size()), piece.begin()); });
    require(rest.empty());
  }
  for (std::size_t i = 0; whole && i < state.elements.size(); ++i) {
    if (simulation.mesh.owns(i)) state.elements[i] = whole->record_of_element(i);
  }
  for (std::size_t i = 0; whole && i < state.stations.size(); ++i) {
    if (simulation.mesh.owns(survey.stations[i].element)) state.stations[i] = whole->record_of_station(i);
  }
  state.repeats_points = true;
  return state;
}

}  // namespace sennit::sem
