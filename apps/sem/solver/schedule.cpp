#include "sem/solver/schedule.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "sem/solver/box_tree.hpp"
#include "sem/solver/parallel.hpp"

namespace sennit::sem {
namespace {

std::vector<std::int32_t> elements_on_curve(const Mesh& mesh, Medium medium, int grain) {
  std::vector<std::int32_t> members;
  for (std::size_t element = 0; element < mesh.element_count(); ++element) {
    if (mesh.material_of(element).medium == medium) members.push_back(static_cast<std::int32_t>(element));
  }
  std::vector<Bounds> boxes(members.size());
  parallel_for(boxes.size(), [&](std::size_t i) { boxes[i] = box_around(mesh, mesh.nodes_of(members[i])); });
  std::vector<std::int32_t> order = space_filling_order(boxes, grain);
  for (std::int32_t& entry : order) entry = members[entry];
  return order;
}

void find_slots(Schedule& schedule) {
  for (std::size_t slot = 0; slot < schedule.elements.size(); ++slot) {
    const std::int32_t element = schedule.elements[slot];
    if (element != Schedule::none) schedule.slots[element] = static_cast<std::int32_t>(slot);
  }
}

/// Gives each chunk the lowest colour that no earlier chunk touching it has.
std::vector<std::int32_t> colour_chunks(const Schedule& schedule, const Topology& topology) {
  const std::size_t size = schedule.chunk_slots();
  std::vector<std::vector<std::size_t>> earlier(schedule.chunks());
  parallel_for(earlier.size(), [&](std::size_t chunk) {
    std::vector<std::size_t>& found = earlier[chunk];
    for (std::size_t slot = chunk * size; slot < (chunk + 1) * size; ++slot) {
      for (const Neighbour& neighbour : topology.neighbours(schedule.elements[schedule.occupied(slot)])) {
        const std::int32_t other = schedule.slots[neighbour.element];
        if (other == Schedule::none || other / size >= chunk) continue;
        if (std::find(found.begin(), found.end(), other / size) == found.end()) found.push_back(other / size);
      }
    }
  });

  std::vector<std::int32_t> colours(earlier.size());
  for (std::size_t chunk = 0; chunk < colours.size(); ++chunk) {
    const auto clashes = [&](std::size_t other) { return colours[other] == colours[chunk]; };
    while (std::any_of(earlier[chunk].begin(), earlier[chunk].end(), clashes)) ++colours[chunk];
  }
  return colours;
}

void sort_chunks_by_colour(Schedule& schedule, const std::vector<std::int32_t>& colours) {
  std::vector<std::size_t> order(colours.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return colours[a] < colours[b]; });
  const std::vector<std::int32_t> unsorted = schedule.elements;
  const std::size_t size = schedule.chunk_slots();
  for (std::size_t chunk = 0; chunk < order.size(); ++chunk) {
    std::copy_n(&unsorted[order[chunk] * size], size, &schedule.elements[chunk * size]);
    schedule.chunk_passes[chunk] = colours[order[chunk]];
  }
  find_slots(schedule);
}

}  // namespace

Schedule make_schedule(const Mesh& mesh, const Topology& topology, Medium medium, const Tuning& tuning) {
  Schedule schedule{.batch_slots = tuning.layout.elements,
                    .elements = elements_on_curve(mesh, medium, tuning.layout.elements),
                    .slots = std::vector(mesh.element_count(), Schedule::none)};
  const std::size_t count = schedule.elements.size();
  const std::size_t batches_to_spare = count / schedule.batch_slots / tuning.fewest_chunks;
  schedule.chunk_batches = static_cast<int>(
      std::bit_floor(std::clamp<std::size_t>(batches_to_spare, 1, tuning.most_chunk_batches)));
  schedule.chunk_passes.assign((count + schedule.chunk_slots() - 1) / schedule.chunk_slots(), 0);
  schedule.elements.resize(schedule.chunks() * schedule.chunk_slots(), Schedule::none);
  find_slots(schedule);
  if (tuning.coloured) sort_chunks_by_colour(schedule, colour_chunks(schedule, topology));

  schedule.pass_starts.assign(schedule.chunk_passes.back() + 2, 0);
  for (const std::int32_t pass : schedule.chunk_passes) ++schedule.pass_starts[pass + 1];
  std::partial_sum(schedule.pass_starts.begin(), schedule.pass_starts.end(), schedule.pass_starts.begin());
  return schedule;
}

}  // namespace sennit::sem
