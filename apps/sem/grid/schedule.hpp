#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "sem/geometry/topology.hpp"
#include "sem/survey/constitution.hpp"
#include "waves/tuning.hpp"

namespace sennit::sem {

/// The elements of a medium that have the same physics. They share a kernel, with its tuning and its tables,
/// and take one run of the schedule's slots and chunks.
struct ElementClass {
  waves::Physics physics{};
  waves::Tuning tuning{};
  int chunk_batches = 1;
  std::size_t first_slot = 0;
  std::size_t first_chunk = 0;
  std::size_t chunks = 0;
  std::size_t first_memory = 0;  ///< The place of its memory variables among those of the medium.

  int chunk_slots() const { return tuning.layout.elements * chunk_batches; }
  std::size_t batches() const { return chunks * chunk_batches; }
  std::size_t slots() const { return chunks * chunk_slots(); }
  std::size_t memory_size() const { return array_size(physics.memory_variables()); }

  /// Of an array with `width` values for each point of each of its slots, laid out as the tuning says.
  std::size_t array_size(int width) const { return batches() * tuning.batch_size(width); }
  /// Calls `visit(point, place)` with the place of each point's first value; the next is `tuning.row()` on.
  template <class Visit>
  void for_each_place(std::size_t slot, int width, const Visit& visit) const {
    const BatchLayout& layout = tuning.layout;
    const int element = static_cast<int>((slot - first_slot) % layout.elements);
    const std::size_t first = (slot - first_slot) / layout.elements * tuning.batch_size(width);
    for (int k = 0; k < layout.points_per_edge; ++k) {
      for (int column = 0; column < layout.columns(); ++column) {
        visit(column + k * layout.columns(), first + tuning.place(layout.item(column, element), width, k));
      }
    }
  }
};

/// The order in which a device visits the elements of one medium. An element has a *slot*, slots make
/// batches, batches make *chunks*, and the chunks of one *pass* run in one launch. All the elements of a pass
/// are of one class.
struct Schedule {
  static constexpr std::int32_t none = -1;

  struct Chunk {
    std::size_t first_slot = 0;
    std::size_t end_slot = 0;
    int pass = 0;
  };
  struct Pass {
    std::size_t class_number = 0;
    std::int64_t first_chunk = 0;  ///< Among those of the class.
    std::int64_t chunks = 0;
  };

  std::vector<ElementClass> classes;
  std::vector<std::int32_t> elements;  ///< By slot. A chunk may end with `none`.
  std::vector<std::int32_t> slots;     ///< By element of the mesh; `none` if it is not here.
  std::vector<Chunk> chunks;
  std::vector<Pass> passes;  ///< In the order of their launches.
  int halo_passes = 0;       ///< The first so many passes do all the elements that touch another rank.

  std::size_t class_number_of(std::size_t slot) const {
    std::size_t number = classes.size() - 1;
    while (slot < classes[number].first_slot) --number;
    return number;
  }
  const ElementClass& class_of(std::size_t slot) const { return classes[class_number_of(slot)]; }
  std::size_t chunk_of(std::size_t slot) const {
    const ElementClass& own = class_of(slot);
    return own.first_chunk + (slot - own.first_slot) / own.chunk_slots();
  }
  /// The slot itself, or for an empty one the first of its chunk, whose shape and points it borrows.
  std::size_t occupied(std::size_t slot) const {
    return elements[slot] == none ? chunks[chunk_of(slot)].first_slot : slot;
  }

  /// Whether any class is driven by the lagged field.
  bool has_lag() const { return classes.back().physics.shear_memory; }
  /// Of the classes that have any.
  int history_arrays() const { return classes.back().physics.history_arrays(); }
  /// Of all classes together.
  std::size_t memory_size() const { return classes.back().first_memory + classes.back().memory_size(); }
};

/// Gives the tuning of a class. Either all classes have `fixed_order` or none has.
using ChooseTuning = std::function<waves::Tuning(const waves::Physics&)>;

/// Sorts this rank's elements of a medium into classes, puts each class on a space-filling curve, whatever
/// the order of the input, and cuts that into chunks. There must be at least one element.
Schedule make_schedule(const Mesh& mesh, const Topology& topology, const Constitution& constitution,
                       const ChooseTuning& choose_tuning);

}  // namespace sennit::sem
