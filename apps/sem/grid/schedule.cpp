#include "sem/grid/schedule.hpp"

#include <algorithm>
#include <bit>
#include <iterator>
#include <map>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "common/parallel.hpp"
#include "sem/geometry/box_tree.hpp"
#include "sem/grid/halo.hpp"
#include "sem/grid/rods.hpp"

namespace sennit::sem {
namespace {

/// The elements of one class.
struct Members {
  waves::Physics physics;
  std::vector<std::int32_t> elements{};
};

/// Attenuating classes come last, so that they sweep the points that they share with others.
std::vector<Members> sort_into_classes(const Mesh& mesh, const Constitution& constitution) {
  std::vector<std::int32_t> own;
  for (std::size_t element = 0; element < mesh.element_count(); ++element) {
    if (mesh.owns(element) && mesh.material_of(element).medium == constitution.medium())
      own.push_back(static_cast<std::int32_t>(element));
  }
  std::vector<waves::Physics> physics(own.size());
  app::parallel_for(own.size(), [&](std::size_t i) { physics[i] = constitution.physics_of(mesh, own[i]); });

  std::vector<Members> classes;
  for (std::size_t i = 0; i < own.size(); ++i) {
    auto found = std::find_if(classes.begin(), classes.end(),
                              [&](const Members& members) { return members.physics == physics[i]; });
    if (found == classes.end()) found = classes.insert(found, Members{physics[i]});
    found->elements.push_back(own[i]);
  }
  std::stable_partition(classes.begin(), classes.end(),
                        [](const Members& members) { return !members.physics.shear_memory; });
  return classes;
}

std::vector<std::int32_t> on_curve(const Mesh& mesh, const std::vector<std::int32_t>& elements, int grain) {
  std::vector<Bounds> boxes(elements.size());
  app::parallel_for(boxes.size(),
                    [&](std::size_t i) { boxes[i] = box_around(mesh, mesh.nodes_of(elements[i])); });
  std::vector<std::int32_t> order = space_filling_order(boxes, grain);
  for (std::int32_t& entry : order) entry = elements[entry];
  return order;
}

/// A chunk that has no slots yet.
struct Piece {
  std::vector<std::int32_t> elements;
  int colour = 0;
  bool is_late = false;  ///< It runs while the halo is on its way.
};

void cut_into_pieces(std::span<const std::int32_t> curve, std::size_t size, int colour,
                     std::vector<Piece>& pieces) {
  for (std::size_t first = 0; first < curve.size(); first += size) {
    const auto run = curve.subspan(first, std::min(size, curve.size() - first));
    pieces.push_back({std::vector(run.begin(), run.end()), colour});
  }
}

/// Gives each piece the lowest colour that no earlier piece touching it has.
void colour_pieces(const Mesh& mesh, const Topology& topology, std::vector<Piece>& pieces) {
  std::vector<std::int32_t> piece_of(mesh.element_count(), Schedule::none);
  for (std::int32_t i = 0; i < std::ssize(pieces); ++i) {
    for (const std::int32_t element : pieces[i].elements) piece_of[element] = i;
  }
  std::vector<std::vector<std::int32_t>> earlier(pieces.size());
  app::parallel_for(pieces.size(), [&](std::size_t i) {
    std::vector<std::int32_t>& found = earlier[i];
    for (const std::int32_t element : pieces[i].elements) {
      for (const Neighbour& neighbour : topology.neighbours(element)) {
        const std::int32_t other = piece_of[neighbour.element];
        if (other == Schedule::none || std::cmp_greater_equal(other, i)) continue;
        if (std::find(found.begin(), found.end(), other) == found.end()) found.push_back(other);
      }
    }
  });

  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const auto clashes = [&](std::int32_t other) { return pieces[other].colour == pieces[i].colour; };
    while (std::any_of(earlier[i].begin(), earlier[i].end(), clashes)) ++pieces[i].colour;
  }
}

/// Gives each element the lowest colour that no earlier element of the input touching it has.
std::vector<int> colour_elements(const Mesh& mesh) {
  std::vector<std::uint64_t> node_colours(mesh.nodes.size());
  std::vector<int> colours(mesh.element_count());
  for (std::size_t element = 0; element < colours.size(); ++element) {
    std::uint64_t taken = 0;
    for (int corner = 0; corner < 8; ++corner) taken |= node_colours[mesh.corner(element, corner)];
    colours[element] = std::countr_one(taken);
    if (colours[element] == 64) {
      throw std::runtime_error(
          "a reproducible run needs a mesh in which no element touches 64 others or more");
    }
    for (int corner = 0; corner < 8; ++corner)
      node_colours[mesh.corner(element, corner)] |= std::uint64_t{1} << colours[element];
  }
  return colours;
}

/// Each piece has elements of one colour, which stay in the order of the curve.
std::vector<Piece> cut_by_element_colour(const Mesh& mesh, const std::vector<std::int32_t>& curve,
                                         std::size_t size) {
  const std::vector<int> colours = colour_elements(mesh);
  std::vector<Piece> pieces;
  for (int colour = 0, last = *std::max_element(colours.begin(), colours.end()); colour <= last; ++colour) {
    std::vector<std::int32_t> alike;
    std::copy_if(curve.begin(), curve.end(), std::back_inserter(alike),
                 [&](std::int32_t element) { return colours[element] == colour; });
    cut_into_pieces(alike, size, colour, pieces);
  }
  return pieces;
}

bool touches(const Mesh& mesh, const Piece& piece, const std::vector<bool>& nodes) {
  for (const std::int32_t element : piece.elements) {
    for (int corner = 0; corner < 8; ++corner) {
      if (nodes[mesh.corner(element, corner)]) return true;
    }
  }
  return false;
}

/// The chunks of a class, in the order of their passes.
std::vector<Piece> pieces_of(const Mesh& mesh, const Topology& topology, const ElementClass& element_class,
                             const std::vector<std::int32_t>& elements) {
  const waves::Tuning& tuning = element_class.tuning;
  std::vector<std::int32_t> curve = on_curve(mesh, elements, tuning.layout.elements);
  if (tuning.fixed_order) return cut_by_element_colour(mesh, curve, element_class.chunk_slots());

  if (tuning.rods) curve = in_rods(mesh, topology, curve, tuning.layout.elements);
  std::vector<Piece> pieces;
  cut_into_pieces(curve, element_class.chunk_slots(), 0, pieces);
  if (tuning.coloured) colour_pieces(mesh, topology, pieces);
  if (mesh.ranks->size() > 1) {
    const std::vector<bool> foreign = foreign_nodes(mesh, mesh.material_of(curve.front()).medium);
    for (Piece& piece : pieces) piece.is_late = !touches(mesh, piece, foreign);
  }
  std::stable_sort(pieces.begin(), pieces.end(), [](const Piece& a, const Piece& b) {
    return std::pair(a.is_late, a.colour) < std::pair(b.is_late, b.colour);
  });
  return pieces;
}

/// The next class of `schedule`, so far without chunks.
ElementClass begin_class(const Schedule& schedule, const Members& members, const waves::Tuning& tuning) {
  const std::size_t batches_to_spare =
      members.elements.size() / tuning.layout.elements / tuning.fewest_chunks;
  return {.physics = members.physics,
          .tuning = tuning,
          .chunk_batches = static_cast<int>(
              std::bit_floor(std::clamp<std::size_t>(batches_to_spare, 1, tuning.most_chunk_batches))),
          .first_slot = schedule.elements.size(),
          .first_chunk = schedule.chunks.size(),
          .first_memory = schedule.classes.empty() ? 0 : schedule.memory_size()};
}

void add_chunk(Schedule& schedule, const Piece& piece) {
  const std::size_t first = schedule.elements.size();
  for (const std::int32_t element : piece.elements) {
    schedule.slots[element] = static_cast<std::int32_t>(schedule.elements.size());
    schedule.elements.push_back(element);
  }
  schedule.elements.resize(first + schedule.classes.back().chunk_slots(), Schedule::none);
  schedule.chunks.push_back({first, schedule.elements.size()});
  ++schedule.classes.back().chunks;
}

/// Orders the passes. Those that touch another rank come first, and within those or the rest one class
/// follows another. With a fixed order of sums, the classes instead take turns in each colour.
using Turn = std::tuple<bool, int, std::size_t, int>;

Turn turn_of(const Piece& piece, std::size_t class_number, const waves::Tuning& tuning) {
  return {piece.is_late, tuning.fixed_order ? piece.colour : 0, class_number, piece.colour};
}

}  // namespace

Schedule make_schedule(const Mesh& mesh, const Topology& topology, const Constitution& constitution,
                       const ChooseTuning& choose_tuning) {
  Schedule schedule{.slots = std::vector(mesh.element_count(), Schedule::none)};
  std::map<Turn, Schedule::Pass> passes;
  for (const Members& members : sort_into_classes(mesh, constitution)) {
    const std::size_t number = schedule.classes.size();
    schedule.classes.push_back(begin_class(schedule, members, choose_tuning(members.physics)));
    const ElementClass& added = schedule.classes.back();
    for (const Piece& piece : pieces_of(mesh, topology, added, members.elements)) {
      const Schedule::Pass if_new{number, static_cast<std::int64_t>(added.chunks)};
      ++passes.try_emplace(turn_of(piece, number, added.tuning), if_new).first->second.chunks;
      add_chunk(schedule, piece);
    }
  }

  for (const auto& [turn, pass] : passes) {
    const std::size_t first = schedule.classes[pass.class_number].first_chunk + pass.first_chunk;
    for (Schedule::Chunk& chunk : std::span(schedule.chunks).subspan(first, pass.chunks))
      chunk.pass = static_cast<int>(schedule.passes.size());
    schedule.passes.push_back(pass);
    if (mesh.ranks->size() > 1 && !std::get<bool>(turn)) ++schedule.halo_passes;
  }
  return schedule;
}

}  // namespace sennit::sem
