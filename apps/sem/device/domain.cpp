#include "sem/device/domain.hpp"

#include <algorithm>

#include "sem/device/device_halo.hpp"
#include "sem/device/device_sources.hpp"
#include "sem/device/device_stations.hpp"
#include "sem/device/point_records.hpp"
#include "sem/device/with_fields.hpp"

namespace sennit::sem {
namespace {

/// `field` and `increment` hold the boundary points.
template <class Real>
void remove_borrowed_points(const Grid& grid, std::span<const Real> mobility, const std::vector<Real>& field,
                            const std::vector<Real>& increment, Products& sums) {
  const int components = grid.components();
  const std::size_t count = grid.numbering.count - grid.numbering.first_boundary;
  for (const std::int32_t point : grid.halo.borrowed_points()) {
    const Real* u = &field[field.size() / count * (point - grid.numbering.first_boundary)];
    const Real* w = &increment[increment.size() / count * (point - grid.numbering.first_boundary)];
    const double weight = mobility[point] > 0 ? 1.0 / mobility[point] : 0;
    for (int c = 0; c < components; ++c) {
      const double at = u[c];
      const double step = w[c];
      sums.add({at * at, at * step, step * step}, -weight);
    }
  }
}

template <class Real>
void move_memory(const Grid& grid, const ElementClass& own, const Buffer<Real>& memory,
                 RecordMover& elements) {
  const int variables = own.physics.memory_variables();
  if (variables == 0) return;
  ArrayInRecords values(memory, elements);
  for (std::size_t slot = own.first_slot; slot < own.first_slot + own.slots(); ++slot) {
    if (grid.schedule.elements[slot] == Schedule::none) continue;
    own.for_each_place(slot, variables,
                       [&](int, std::size_t place) { values.choose(place, variables, own.tuning.row()); });
    values.move(grid.schedule.elements[slot]);
  }
  values.finish();
}

template <class F>
class DeviceDomain final : public Domain {
public:
  /// The field is zero, and so far has no mobilities.
  DeviceDomain(std::shared_ptr<DeviceGrid<F>> shared, const Instruments& instruments)
      : shared_(std::move(shared)),
        grid_(shared_->host),
        device_(shared_->allocator.device()),
        allocator_(device_),
        sources_(allocator_, *shared_, instruments.sources, instruments.block_steps),
        stations_(allocator_, grid_, instruments.stations, instruments.block_steps),
        halo_(allocator_, grid_) {
    const Numbering& numbering = grid_.numbering;
    field_ = zeros<Value>(numbering.count, "wavefield");
    increment_ = zeros<Increment>(numbering.count, "wavefield increment");
    boundary_increment_ = zeros<Increment>(numbering.count - numbering.first_boundary, "boundary increment");
    const i64 product_groups = (field_.size() + waves::product_points - 1) / waves::product_points;
    product_shares_ = zeros<Real>(waves::product_count * product_groups, "field products");
    sketch_ = zeros<Real>(waves::product_items * product_groups, "increment sketch");
    if (instruments.adds_up) sum_ = zeros<Increment>(numbering.count, "wavefield sum");
    for (const DeviceClass<F>& own : shared_->classes) classes_.push_back(own.elements);
    set_up_memory();
  }

  static std::unique_ptr<Domain> make(const Device& device, const Grid& grid,
                                      const Instruments& instruments) {
    auto domain = std::make_unique<DeviceDomain>(std::make_shared<DeviceGrid<F>>(device, grid), instruments);
    domain->write_mobilities();
    return domain;
  }

  std::unique_ptr<Domain> make_another(const Instruments& instruments) const override {
    auto other = std::make_unique<DeviceDomain>(shared_, instruments);
    device_.stream().copy(field_, other->field_);
    other->mix({});
    return other;
  }

  void change_model(ModelChange change) override {
    if (shared_->change_model(change)) write_mobilities();
  }

  std::vector<AnyKernel> kernels() const override {
    std::vector<AnyKernel> used;
    for (const DeviceClass<F>& element_class : shared_->classes) used.push_back(element_class.force);
    if (grid_.numbering.first_lagged > grid_.numbering.first_deferred()) used.push_back(shared_->finish);
    if (grid_.schedule.has_lag()) used.push_back(shared_->finish_with_lag);
    if (shared_->start_history) used.push_back(*shared_->start_history);
    if (shared_->finish_layers) used.push_back(*shared_->finish_layers);
    used.push_back(shared_->products);
    used.push_back(shared_->mix);
    if (absorbs()) used.push_back(shared_->absorb_mode);
    if (!shared_->viscosities.empty()) used.push_back(shared_->viscous_mode);
    sources_.append_kernels(used);
    stations_.append_kernels(used);
    if (!sum_.empty()) used.push_back(add_up_);
    return used;
  }

  std::size_t device_bytes() const override { return shared_->allocator.bytes() + allocator_.bytes(); }

  void begin_block(std::span<const double> amplitudes) override { sources_.begin_block(amplitudes); }

  void queue_step(const Stream& stream, int step_in_block) override {
    sources_.queue(stream, step_in_block, increment_);
    queue_forces(stream, classes_, true);
    queue_finish(stream);
    if (history_.size() == 2) std::swap(history_[0], history_[1]);
    stations_.queue(stream, step_in_block, field_, increment_);
    if (!sum_.empty()) stream.launch(add_up_, sum_.size(), field_, sum_);
  }

  void end_block(int steps) override { stations_.fetch(steps); }
  std::span<const Readings> readings() override { return stations_.unpack(); }

  void apply_stiffness(const Mode& mode) override {
    start_history();
    queue_forces(device_.stream(), classes_for(mode), false);
    const double turn = mode.frequency * grid_.simulation.settings.dt;
    apply_absorbing_faces(mode, turn);
    if (shared_->viscosities.empty() || mode.avoids_absorbing_faces) return;
    device_.launch(shared_->viscous_mode, shared_->viscosities.size(), grid_.numbering.first_boundary,
                   shared_->viscosities, static_cast<Real>(turn), field_, increment_);
  }

  void mix(const Mixture& mixture) override {
    const Quad factors{static_cast<Real>(mixture.u_from_u), static_cast<Real>(mixture.u_from_w),
                       static_cast<Real>(mixture.u_from_noise), static_cast<Real>(mixture.w_from_u)};
    device_.launch(shared_->mix, field_.size(), factors, field_, increment_, shared_->mobility_apart);
    copy_boundary_increment();
  }

  void fill_with_noise(const Mode& mode) override {
    mix({.u_from_noise = 1});
    if (!halo_.empty()) {
      mix({.w_from_u = 1});
      boundary_increment_.fill({});
      halo_.start(boundary_increment_, increment_);
      halo_.finish(boundary_increment_, increment_);
      mix({.u_from_w = 1});
    }
    apply_absorbing_faces(mode, 0);
  }

  void queue_products(const Stream& stream) const override {
    stream.launch(shared_->products, sketch_.size() / waves::product_items, field_, increment_,
                  shared_->mobility_apart, sketch_, product_shares_);
  }

  Products products() const override {
    queue_products(device_.stream());
    const std::vector<Real> shares = product_shares_.read();
    Products sums;
    for (std::size_t i = 0; i < shares.size(); i += waves::product_count)
      sums.add({shares[i], shares[i + 1], shares[i + 2], shares[i + 3]});
    if (!halo_.empty()) {
      const i64 first = grid_.numbering.first_boundary;
      const auto boundary = [&](const auto& array) {
        return reals(array.slice(first, array.size() - first));
      };
      remove_borrowed_points<Real>(grid_, shared_->mobility, boundary(field_).read(),
                                   boundary(increment_).read(), sums);
    }
    return sums;
  }

  DomainArrays arrays() const override {
    const Buffer<Real> mobilities =
        F::holds_mobility ? reals(field_).slice(F::components, field_.size() * F::value_width - F::components)
                          : shared_->mobility_apart;
    DomainArrays all{bytes(field_), bytes(increment_), bytes(mobilities), bytes(sum_), {}, classes_};
    for (int k = 0; k < mechanisms && std::ssize(history_) > mechanisms; ++k)
      all.point_memory.push_back(bytes(history_[k]));
    return all;
  }

  std::vector<Buffer<std::byte>> state() const override {
    std::vector all{bytes(field_), bytes(increment_), bytes(boundary_increment_), bytes(memory_),
                    bytes(layer_memory_)};
    for (const Buffer<Increment>& array : history_) all.push_back(bytes(array));
    return all;
  }

  std::vector<Point> read_field() const override {
    return read_points(reals(field_), F::value_width, F::components);
  }
  std::vector<Point> read_increment() const override {
    return read_points(reals(increment_), F::increment_width, F::components);
  }
  std::vector<Point> read_sum() const override {
    return sum_.empty() ? std::vector<Point>() : read_points(reals(sum_), F::increment_width, F::components);
  }

  void erase_wavefield() override {
    mix({});
    if (!memory_.empty()) memory_.fill({});
    if (!layer_memory_.empty()) layer_memory_.fill({});
    if (!sum_.empty()) sum_.fill({});
    for (const Buffer<Increment>& array : history_) array.fill({});
  }

  void start_from(std::span<const Point> field, std::span<const Point> increment) override {
    write_points(reals(field_), field, F::components);
    write_points(reals(increment_), increment, F::components);
    start_history();
    if (history_.size() == 2) device_.stream().copy(history_[0], history_[1]);
    copy_boundary_increment();
    stations_.queue(device_.stream(), 0, field_, increment_);
    end_block(1);
  }

  void move_state(RecordMover& elements) override {
    const PointRecords all(
        grid_, [](const waves::Physics&) { return true; }, elements);
    all.move(reals(field_), 0, F::value_width, F::components);
    all.move(reals(increment_), 0, F::increment_width, F::components);
    if (grid_.constitution.fullest_physics().shear_memory) move_history(elements);
    for (std::size_t i = 0; i < classes_.size(); ++i)
      move_memory(grid_, grid_.schedule.classes[i], classes_[i].memory, elements);
    if (!sum_.empty()) all.move(reals(sum_), 0, F::increment_width, F::components);
    if (!layer_memory_.empty()) move_layer_memory(elements);
    if (elements.restores()) copy_boundary_increment();
  }

private:
  using Real = typename F::Real;
  using Value = typename F::Value;
  using Increment = typename F::Increment;
  using Quad = Vec<Real, 4>;

  template <class T>
  static Buffer<Real> reals(const Buffer<T>& buffer) {
    return buffer.template as<Real>();
  }
  template <class T>
  static Buffer<std::byte> bytes(const Buffer<T>& buffer) {
    return buffer.template as<std::byte>();
  }
  template <class T>
  Buffer<T> zeros(i64 count, std::string_view label) {
    return allocator_.template zeros<T>(count, label);
  }

  /// Into the field, in slices, which keeps the host's peak memory down.
  void write_mobilities() {
    if (!F::holds_mobility) return;
    constexpr i64 slice_points = 1 << 20;
    app::ParallelArray<Real> values(std::min(slice_points, field_.size()) * F::value_width);
    for (i64 first = 0; first < field_.size(); first += slice_points) {
      const i64 count = std::min(slice_points, field_.size() - first);
      app::for_each_value(count, [&](std::size_t i) {
        values[i * F::value_width + F::components] = shared_->mobility[first + i];
      });
      reals(field_.slice(first, count)).write(std::span(values).first(count * F::value_width));
    }
  }

  void set_up_memory() {
    if (shared_->finish_layers)
      layer_memory_ = zeros<Increment>(3 * boundary_increment_.size(), "layer memory");
    for (int i = 0; grid_.schedule.has_lag() && i < std::max(2, grid_.schedule.history_arrays()); ++i)
      history_.push_back(zeros<Increment>(field_.size(), "wavefield history"));
    if (grid_.schedule.memory_size() == 0) return;
    memory_ = zeros<Real>(static_cast<i64>(grid_.schedule.memory_size()), "memory variables");
    for (std::size_t i = 0; i < classes_.size(); ++i) {
      const ElementClass& own = grid_.schedule.classes[i];
      if (own.memory_size() == 0) continue;
      classes_[i].memory =
          memory_.slice(static_cast<i64>(own.first_memory), static_cast<i64>(own.memory_size()));
    }
  }

  /// Memory variables that keep nothing of a step, and are driven by the field itself, only change the
  /// moduli. The fastest modes feel no stretch.
  ClassArguments<Real> classes_for(const Mode& mode) const {
    ClassArguments<Real> classes = classes_;
    for (std::size_t i = 0; i < classes.size(); ++i) {
      std::vector<Real>& steps = classes[i].memory_steps;
      std::ranges::fill(steps, 0);
      if (!grid_.schedule.classes[i].physics.shear_memory) continue;
      steps.clear();
      for (const double part : mode.memory) MemoryStep{.new_strain = part}.append_to(steps);
    }
    return classes;
  }

  typename waves::Wavefield<F>::Arguments wavefield(bool with_lag) const {
    const int arrays = with_lag ? grid_.schedule.history_arrays() : 0;
    return {.field = field_,
            .increment = increment_,
            .mobilities = shared_->mobility_apart,
            .history = {history_.begin(), history_.begin() + arrays},
            .history_steps = arrays > 1 ? classes_.back().memory_steps : std::vector<Real>()};
  }

  void start_history() const {
    if (shared_->start_history) device_.launch(*shared_->start_history, field_.size(), wavefield(true));
  }

  /// The elements that touch another rank come first, so that the exchange overlaps the rest.
  void queue_forces(const Stream& stream, const ClassArguments<Real>& classes, bool sweeps) {
    const auto queue_pass = [&](const Schedule::Pass& pass) {
      const DeviceClass<F>& own = shared_->classes[pass.class_number];
      const waves::Chunks::Arguments chunks{.first_chunk = pass.first_chunk,
                                            .chunk_batches = own.host.chunk_batches,
                                            .chunk_starts = sweeps ? own.chunk_starts : own.no_sweeps,
                                            .rods = own.rods};
      stream.launch(own.force, pass.chunks, chunks, classes[pass.class_number],
                    wavefield(own.host.physics.shear_memory));
    };
    const std::span passes(grid_.schedule.passes);
    for (const Schedule::Pass& pass : passes.first(grid_.schedule.halo_passes)) queue_pass(pass);
    halo_.start(boundary_increment_, increment_);
    for (const Schedule::Pass& pass : passes.subspan(grid_.schedule.halo_passes)) {
      queue_pass(pass);
      halo_.keep_moving();
    }
    halo_.finish(boundary_increment_, increment_);
  }

  /// Moves the points that no chunk has.
  void queue_finish(const Stream& stream) const {
    const Numbering& numbering = grid_.numbering;
    const auto finish = [&](i32 first, i32 end, bool with_lag) {
      if (first == end) return;
      const typename waves::AbsorbingPoints<F>::Arguments absorbing{
          .first_boundary = numbering.first_boundary,
          .damping = shared_->damping,
          .previous = boundary_increment_};
      stream.launch(with_lag ? shared_->finish_with_lag : shared_->finish,
                    waves::finish_items(shared_->finish_tuning, end - first), first, end, absorbing,
                    wavefield(with_lag));
    };
    const i32 end = shared_->finish_layers ? numbering.first_boundary : numbering.count;
    finish(numbering.first_deferred(), std::min(numbering.first_lagged, end), false);
    finish(std::min(numbering.first_lagged, end), end, true);
    if (!shared_->finish_layers || end == numbering.count) return;
    const typename waves::LayerPoints<F>::Arguments points{
        .first = end,
        .keep = static_cast<Real>(grid_.constitution.layers().keep()),
        .strengths = shared_->strengths,
        .viscosities = shared_->viscosities,
        .memory = layer_memory_,
        .previous = boundary_increment_};
    stream.launch(*shared_->finish_layers, numbering.count - end, points,
                  wavefield(grid_.schedule.has_lag()));
  }

  bool absorbs() const { return grid_.simulation.settings.stacey && !boundary_increment_.empty(); }

  void apply_absorbing_faces(const Mode& mode, double factor) {
    if (!absorbs()) return;
    device_.launch(shared_->absorb_mode, boundary_increment_.size(), grid_.numbering.first_boundary,
                   shared_->damping, static_cast<Real>(factor), mode.avoids_absorbing_faces ? 1 : 0, field_,
                   increment_);
  }

  void copy_boundary_increment() {
    if (boundary_increment_.empty()) return;
    device_.stream().copy(increment_.slice(grid_.numbering.first_boundary, boundary_increment_.size()),
                          boundary_increment_);
  }

  /// A rank that has no attenuating element has no history, but its neighbours may.
  void move_history(RecordMover& elements) const {
    const PointRecords points(
        grid_, [](const waves::Physics& physics) { return physics.shear_memory; }, elements);
    const int arrays = std::max(2, grid_.constitution.fullest_physics().history_arrays());
    for (int i = 0; i < arrays; ++i) {
      points.move(history_.empty() ? Buffer<Real>() : reals(history_[i]), 0, F::increment_width,
                  arrays == 2 ? F::components : F::increment_width);
    }
  }

  void move_layer_memory(RecordMover& elements) const {
    const PointRecords points(
        grid_, [](const waves::Physics& physics) { return physics.stretches() > 0; }, elements);
    for (i64 first = 0; first < layer_memory_.size(); first += boundary_increment_.size()) {
      points.move(reals(layer_memory_.slice(first, boundary_increment_.size())),
                  grid_.numbering.first_boundary, F::increment_width, F::components);
    }
  }

  std::shared_ptr<DeviceGrid<F>> shared_;
  const Grid& grid_;
  Device device_;
  Allocator<Real> allocator_;
  DeviceSources<F> sources_;
  DeviceStations<F> stations_;
  DeviceHalo<F> halo_;

  Buffer<Value> field_;
  Buffer<Increment> increment_;
  Buffer<Increment> boundary_increment_;
  /// `waves::Wavefield::history`, which is kept up only at the points of attenuating elements. Where it is
  /// one array, two take turns: the drive of this step, and that of the next. SPECFEM3D drives its memory
  /// variables so, and the field of the step before would differ by percents at low Q.
  std::vector<Buffer<Increment>> history_;
  Buffer<Real> memory_;
  ClassArguments<Real> classes_;  ///< With slices of `memory_`.
  Buffer<Increment> layer_memory_;
  Buffer<Increment> sum_;
  decltype(waves::add_up_kernel<F>()) add_up_ = waves::add_up_kernel<F>();
  Buffer<Real> product_shares_;
  Buffer<Real> sketch_;
};

}  // namespace

std::unique_ptr<Domain> make_domain(const Device& device, const Grid& grid, const Instruments& instruments,
                                    bool double_precision) {
  return with_fields(grid, double_precision, [&]<class F>(std::type_identity<F>) {
    return DeviceDomain<F>::make(device, grid, instruments);
  });
}

}  // namespace sennit::sem
