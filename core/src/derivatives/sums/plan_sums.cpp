// Any gather gives the right sums, since it takes an addition over only where it has worked out that it is
// for its own cell. What is decided here is whether one is worth it.

#include <algorithm>

#include "derivatives/sums/owners.hpp"
#include "derivatives/sums/slice.hpp"

namespace sennit::derivatives {
namespace {

/// Up to this, an offset or a loop's count is a constant of the kernel, so that neighbours share their loads.
constexpr int largest_constant = 16;
constexpr int largest_cell_bytes = 256;
/// An atomic addition takes as long as about this many instructions.
constexpr int atomic_weight = 128;

/// A shadow as cells along up to three axes, x first.
struct Lattice {
  Wide cell_bytes;
  std::vector<Wide> pitches;

  std::optional<std::size_t> axis_of(Wide stride) const {
    for (std::size_t d = 0; d < pitches.size(); ++d) {
      if (pitches[d] * cell_bytes == magnitude(stride)) return d;
    }
    return std::nullopt;
  }
};

std::optional<Lattice> lattice_of(const Places& places) {
  std::set<Wide> strides;
  for (const auto& [counter, stride] : places.strides) strides.insert(magnitude(stride));
  if (strides.empty() || strides.size() > 3 || *strides.begin() > largest_cell_bytes) return std::nullopt;
  Lattice lattice{*strides.begin()};
  Wide below = lattice.cell_bytes;
  for (const Wide stride : strides) {
    if (stride % std::exchange(below, stride) != 0) return std::nullopt;
    lattice.pitches.push_back(stride / lattice.cell_bytes);
  }
  return lattice;
}

/// The cells from `low` to `high`, both included.
struct Interval {
  Wide low;
  Wide high;

  Wide size() const { return high - low + 1; }
  auto operator<=>(const Interval&) const = default;
};

/// An access, in the terms of a lattice.
struct Course {
  struct Along {
    std::map<Counter, int> signs;
    Counter solved = 0;
    Wide offset = 0;
    Interval reach{0, 0};
  };

  const Places* places;
  std::vector<Along> axes;
};

/// Nothing unless each axis has a counter to solve for.
std::optional<Course> course_of(const Places& places, const Lattice& lattice) {
  Course course{&places, std::vector<Course::Along>(lattice.pitches.size())};
  // The middle of an access's reach tells which row an offset means.
  Wide middle = places.first;
  for (const auto& [counter, stride] : places.strides) {
    const auto d = lattice.axis_of(stride);
    if (!d) return std::nullopt;
    Course::Along& axis = course.axes[*d];
    const Wide count = places.counts.at(counter);
    if (axis.signs.empty() || count > places.counts.at(axis.solved)) axis.solved = counter;
    const int sign = axis.signs[counter] = stride > 0 ? 1 : -1;
    (sign > 0 ? axis.reach.high : axis.reach.low) += sign * (count - 1);
    axis.offset -= sign * (count / 2);
    middle += stride * (count / 2);
  }
  middle = floor_quotient(middle, lattice.cell_bytes);
  for (std::size_t d = course.axes.size(); d-- > 0;) {
    Course::Along& axis = course.axes[d];
    const bool is_inner = d + 1 < course.axes.size();
    if (axis.signs.empty() ||
        (is_inner && axis.reach.size() * lattice.pitches[d] > 3 * lattice.pitches[d + 1] / 2))
      return std::nullopt;
    axis.offset += floor_quotient(middle, lattice.pitches[d]);
    axis.reach = {axis.reach.low + axis.offset, axis.reach.high + axis.offset};
    middle = floor_remainder(middle, lattice.pitches[d]);
  }
  return course;
}

class Planner {
public:
  Planner(const Work& work, const LaunchShape& shape, const Assignment& wanted)
      : work_(work), code_(work.code), shape_(shape), wanted_(wanted), finder_(work, nesting_, shape) {
    walk(code_, code_.body, [&](Id id) {
      if (is_access(code_[id].op) && code_.array_of(code_[id]).is_buffer())
        accesses_[code_[id].access.array].push_back(id);
    });
  }

  Plan run() {
    for (const auto& [array, accesses] : accesses_) {
      if (!is_used_up(accesses)) continue;
      plan_.recipe.used_up.insert(array);
      if (wanted_.results.contains(array)) plan_.recipe.kept.insert(array);
    }
    for (const auto& [array, accesses] : accesses_) {
      if (std::ranges::all_of(accesses, [&](Id id) { return is_buffer_sum(code_, code_[id]); }))
        plan_array(array, places_of(accesses), accesses.size());
    }
    plan_.recipe.in_batches = is_worth_batching();
    if (work_.rank == 1 && (!gathers_.empty() || plan_.recipe.in_batches))
      plan_.recipe.count = slot_for(shape_.count);
    for (auto& [box, gather] : gathers_) plan_.recipe.gathers.push_back(std::move(gather));
    plan_.recipe.slots = static_cast<int>(plan_.numbers.size());
    return std::move(plan_);
  }

private:
  /// It takes plain code, in which each item has its shadows to itself.
  bool is_worth_batching() const {
    constexpr i64 fewest_items = batch_size << 18;  // for each, what a large GPU runs at once
    constexpr int most_weight = 256;
    const auto is_in_the_way = [&](const Instruction& each) {
      return each.op == Op::loop || each.op == Op::branch ||
             (each.op == Op::atomic && !plan_.recipe.owned.contains(each.access.array));
    };
    return shape_.is_on_gpu && work_.rank == 1 && shape_.count >= fewest_items && waits_for_memory(code_) &&
           weight_of(code_) <= most_weight && code_.parameters.size() < detail::max_parameters &&
           !any_of(code_, code_.body, is_in_the_way);
  }

  Number slot_for(Wide value) {
    const auto size = static_cast<i64>(magnitude(value));
    const auto slot = std::ranges::find(plan_.numbers, size) - plan_.numbers.begin();
    if (slot == std::ssize(plan_.numbers)) plan_.numbers.push_back(size);
    return {value < 0 ? -1 : 1, static_cast<int>(slot)};
  }

  Number number_for(Wide value, Wide largest = largest_constant) {
    return magnitude(value) <= largest ? Number{static_cast<i64>(value)} : slot_for(value);
  }

  Wide bytes_in(int array) const {
    const auto buffer = std::ranges::find(code_.parameters, array, &Parameter::array);
    return Wide{shape_.values[buffer - code_.parameters.begin()]} * code_.arrays[array].element_bytes;
  }

  std::vector<Places> places_of(std::span<const Id> accesses) {
    std::vector<Places> all;
    for (const Id id : accesses) {
      if (auto places = finder_.places_of(id)) all.push_back(std::move(*places));
    }
    return all;
  }

  /// Whether an array's only stores are of zeros, and no load sees one.
  bool is_used_up(std::span<const Id> accesses) {
    std::vector<Id> clears;
    bool may_see_one = false;
    for (const Id id : accesses) {
      const Instruction& each = code_[id];
      const auto is_zero = [&](Id value) {
        return code_[value].op == Op::constant && code_[value].immediate == 0;
      };
      if (each.op == Op::atomic || !std::ranges::all_of(values_of(each), is_zero)) return false;
      if (each.op == Op::store) clears.push_back(id);
      may_see_one |= each.immediate == overwritten;
    }
    if (!may_see_one) return !clears.empty();

    // None does if each comes before a clearing of the same element, and each element is cleared once.
    const auto comes_before_its_clearing = [&](Id load) {
      return code_[load].op != Op::load || std::ranges::any_of(clears, [&](Id clear) {
               const Access& a = code_[load].access;
               const Access& b = code_[clear].access;
               return load < clear && code_[load].operands[0] == code_[clear].operands[0] &&
                      std::tie(a.stride, a.offset, a.width) == std::tie(b.stride, b.offset, b.width) &&
                      nesting_.around(load) == nesting_.around(clear) && nesting_.leads_to(load, clear);
             });
    };
    const std::vector<Places> places = places_of(clears);
    const auto owners = places.size() == clears.size() ? find_owners(code_, places) : std::nullopt;
    return owners && owners->is_once && std::ranges::all_of(accesses, comes_before_its_clearing);
  }

  /// Each load's adjoint is made by the item that made the load.
  bool has_owners_in_original(int shadow) const {
    const Kernel& original = work_.original->code;
    const auto place =
        std::ranges::find(code_.parameters, shadow, &Parameter::array) - code_.parameters.begin();
    const int array = original.parameters[shadowed_by(code_, place)].array;
    if (array < 0 || !original.arrays[array].is_read_only()) return false;
    const Nesting nesting(original);
    PlaceFinder finder(*work_.original, nesting, shape_);
    std::vector<Places> loads;
    bool are_known = true;
    walk(original, original.body, [&](Id id) {
      if (original[id].op != Op::load || original[id].access.array != array || !is_float(original[id].type))
        return;
      const auto places = finder.places_of(id);
      are_known = are_known && places;
      if (places) loads.push_back(*places);
    });
    return are_known && find_owners(original, loads);
  }

  void plan_array(int array, const std::vector<Places>& sums, std::size_t all) {
    if (const auto owners = sums.size() == all ? find_owners(code_, sums) : std::nullopt) {
      plan_.recipe.owned[array] = owners->is_once;
      if (owners->bytes == bytes_in(array) && wanted_.inputs.contains(array))
        plan_.recipe.assigned.insert(array);
      return;
    }
    if (work_.original && has_owners_in_original(array)) plan_.recipe.owned[array] = false;
    if (work_.rank == 0 || code_.check_bounds) return;
    std::optional<Lattice> lattice;
    for (const Places& places : sums) {
      const auto own = lattice_of(places);
      if (own && (!lattice || own->pitches.size() > lattice->pitches.size())) lattice = own;
    }
    if (!lattice) return;
    std::vector<Course> courses;
    int total = 0;
    int heaviest = 0;
    for (const Places& places : sums) {
      // A lone guess is more likely a pattern that repeats than a neighbour.
      const auto course = places.is_exact || sums.size() > 1 ? course_of(places, *lattice) : std::nullopt;
      const auto weight = course ? weight_of_visit(*course) : std::nullopt;
      if (!weight) continue;
      const auto is_alike = [&](const Course& other) {
        return code_[other.places->access].operands[0] == code_[places.access].operands[0];
      };
      total += std::ranges::any_of(courses, is_alike) ? 0 : *weight;
      heaviest = std::max(heaviest, *weight);
      courses.push_back(*course);
    }
    if (!courses.empty() && total - heaviest <= atomic_weight * std::ssize(courses))
      add_gather(array, *lattice, courses);
  }

  /// How long it takes to work one addend out, if that can be done alone and with enough items.
  std::optional<int> weight_of_visit(const Course& course) const {
    const Places& places = *course.places;
    Wide cells = 1;
    Wide rounds = 1;
    for (const Course::Along& axis : course.axes) cells *= axis.reach.size();
    for (const auto& [counter, count] : places.counts) {
      if (counter < 0 && std::ranges::count(course.axes, counter, &Course::Along::solved) == 0)
        rounds *= count;
    }
    if (places.is_in_other_loop || rounds > 16 * cells) return std::nullopt;

    const std::vector<bool> is_needed = slice_for(code_, std::array{Addend{places.access}});
    std::vector<Id> loops = nesting_.around(places.access);
    // A loop that most items skip would become one that all run.
    const auto is_loop = [&](Id region) { return code_[region].op == Op::loop; };
    if (std::any_of(std::ranges::find_if(loops, is_loop), loops.end() - 1, std::not_fn(is_loop)))
      return std::nullopt;
    std::erase_if(loops, std::not_fn(is_loop));

    bool stands_alone = true;
    int weight = 0;
    int outside = 0;
    walk(code_, code_.body, [&](Id id) {
      const Instruction& each = code_[id];
      if (!is_needed[id] || id == places.access) return;
      const bool is_in_a_loop = !loops.empty() && nesting_.is_inside(id, loops.back());
      const bool carries = each.op == Op::set && std::ranges::any_of(loops, [&](Id loop) {
                             return each.operands[0] < loop && nesting_.is_inside(id, loop);
                           });
      const bool may_see_store = each.op == Op::load && each.immediate == overwritten &&
                                 !plan_.recipe.used_up.contains(each.access.array);
      if (carries || may_see_store || (is_in_a_loop && is_write(each))) stands_alone = false;
      const int own = each.op == Op::loop && !places.counts.contains(id) ? loop_weight
                      : is_elementary(each.op)                           ? 20
                                                                         : !is_leaf(each.op);
      weight += own;
      if (!loops.empty() && !nesting_.is_inside(id, loops.front())) outside += own;
    });
    // What is outside the loops is repeated in each round.
    return stands_alone && outside <= 2 * atomic_weight ? std::optional(weight) : std::nullopt;
  }

  void add_gather(int array, const Lattice& lattice, const std::vector<Course>& courses) {
    const std::size_t rank = lattice.pitches.size();
    std::vector<Interval> box;
    Wide cells = 1;
    Wide reached = 0;
    for (std::size_t d = 0; d < rank; ++d) {
      const Wide pitch = lattice.pitches[d];
      const Wide last = d + 1 < rank ? lattice.pitches[d + 1] / pitch - 1
                                     : (bytes_in(array) - 1) / lattice.cell_bytes / pitch;
      Interval all = courses[0].axes[d].reach;
      for (const Course& course : courses)
        all = {std::min(all.low, course.axes[d].reach.low), std::max(all.high, course.axes[d].reach.high)};
      box.push_back({std::max<Wide>(all.low, 0), std::min(all.high, last)});
      cells *= std::max<Wide>(box[d].size(), 0);
    }
    for (const Course& course : courses) {
      Wide own = 1;
      for (const Course::Along& axis : course.axes) own *= axis.reach.size();
      reached = std::max(reached, own);
    }
    const std::size_t spare = detail::max_parameters - code_.parameters.size();
    if (cells == 0 || cells > 8 * reached + 256 || cells > max_items / 64) return;

    const Plan before = plan_;
    const auto gathers_before = gathers_;
    Gather& gather = gathers_[{lattice.pitches, box}];
    Wide first = 0;
    gather.pitches.clear();
    gather.extents.clear();
    for (std::size_t d = 0; d < rank; ++d) {
      first += box[d].low * lattice.pitches[d];
      gather.pitches.push_back(number_for(lattice.pitches[d], 1));
      gather.extents.push_back(slot_for(box[d].size()));
    }
    gather.first = number_for(first);
    gather.cell_bytes[array] = static_cast<int>(lattice.cell_bytes);
    std::map<Wide, int> fields;
    for (const Course& course : courses) {
      add_visit(gather, course, box, lattice.cell_bytes);
      fields[floor_remainder(course.places->first, lattice.cell_bytes)] =
          bytes_of(code_[course.places->access].type);
    }
    Wide covered = 0;
    for (const auto& [offset, bytes] : fields) covered += cells * bytes;
    if (covered == bytes_in(array) && cells * lattice.cell_bytes == covered && wanted_.inputs.contains(array))
      plan_.recipe.assigned.insert(array);

    constexpr std::size_t other_parameters = 4;  // the extents, and the count
    if (plan_.numbers.size() + other_parameters <= spare) return;
    plan_ = before;
    gathers_ = gathers_before;
  }

  void add_visit(Gather& gather, const Course& course, const std::vector<Interval>& box, Wide cell_bytes) {
    const Places& places = *course.places;
    Visit visit;
    Addend addend{places.access, static_cast<int>(floor_remainder(places.first, cell_bytes)),
                  !places.is_exact, false};
    for (const auto& [counter, count] : places.counts)
      visit.counts[counter] = number_for(count, counter < 0 ? 1 : largest_constant);
    for (std::size_t d = 0; d < box.size(); ++d) {
      const Course::Along& along = course.axes[d];
      const bool is_alone = along.signs.size() == 1;
      const bool starts_later = !is_alone || box[d].low < along.reach.low;
      const bool ends_sooner = !is_alone || along.reach.high < box[d].high;
      const bool rises = along.signs.at(along.solved) > 0;
      visit.axes.push_back({along.signs, number_for(along.offset - box[d].low), along.solved,
                            rises ? starts_later : ends_sooner, rises ? ends_sooner : starts_later});
      // Beyond the last axis is out of bounds, but beyond the end of a row is another row.
      addend.may_stray |=
          d + 1 < box.size() && (along.reach.low < box[d].low || box[d].high < along.reach.high);
    }
    const auto is_same = [&](const Visit& other) {
      return other.axes == visit.axes && other.counts == visit.counts;
    };
    auto same = std::ranges::find_if(gather.visits, is_same);
    if (same == gather.visits.end()) same = gather.visits.insert(same, visit);
    same->addends.push_back(addend);
  }

  const Work& work_;
  const Kernel& code_;
  const LaunchShape& shape_;
  const Assignment& wanted_;
  const Nesting nesting_{code_};
  PlaceFinder finder_;
  std::map<int, std::vector<Id>> accesses_;
  /// By their pitches and their box, so that arrays which are read together share their visits.
  std::map<std::pair<std::vector<Wide>, std::vector<Interval>>, Gather> gathers_;
  Plan plan_;
};

}  // namespace

Plan plan_sums(const Work& work, const LaunchShape& shape, const Assignment& wanted) {
  return Planner(work, shape, wanted).run();
}

}  // namespace sennit::derivatives
