#include "sem/solver/domain.hpp"

#include <algorithm>
#include <limits>

#include "sem/solver/force_kernel.hpp"
#include "sem/solver/parallel.hpp"
#include "sem/solver/point_kernels.hpp"
#include "sem/solver/stability_kernels.hpp"
#include "sem/solver/transfer.hpp"

namespace sennit::sem {
namespace {

int padded_station_points(int points) { return (points + station_items - 1) / station_items * station_items; }

Recorded recorded_arrays(const Grid& grid) {
  const Settings& settings = grid.simulation.settings;
  Recorded recorded;
  for (const Quantity quantity : settings.quantities) {
    (needs_increment(settings, grid.physics().medium, quantity) ? recorded.increment : recorded.field) = true;
  }
  return recorded;
}

struct StationTables {
  std::vector<i32> points;
  std::vector<double> weights;
};

StationTables station_tables(const Grid& grid, std::span<const Placement> stations) {
  const std::size_t padded = padded_station_points(grid.numbering.per_element);
  StationTables tables{std::vector<i32>(stations.size() * padded),
                       std::vector<double>(stations.size() * padded * 4)};
  parallel_for(stations.size(), [&](std::size_t station) {
    const Placement& placement = stations[station];
    const auto points = grid.points_of(placement.element);
    const std::vector<Weight> weights = station_weights(grid, placement);
    std::fill_n(&tables.points[station * padded], padded, points.front());
    for (std::size_t i = 0; i < points.size(); ++i) {
      const std::size_t entry = station * padded + i;
      tables.points[entry] = points[i];
      std::copy_n(weights[i].gradient.begin(), 3, &tables.weights[4 * entry]);
      tables.weights[4 * entry + 3] = weights[i].value;
    }
  });
  return tables;
}

/// `field` and `increment` hold the boundary points.
template <class Real>
void remove_borrowed_points(const Grid& grid, const std::vector<Real>& field,
                            const std::vector<Real>& increment, Products& sums) {
  const int components = grid.physics().components();
  const std::size_t count = grid.numbering.count - grid.numbering.first_boundary;
  for (const std::int32_t point : grid.halo.borrowed_points()) {
    const Real* u = &field[field.size() / count * (point - grid.numbering.first_boundary)];
    const Real* w = &increment[increment.size() / count * (point - grid.numbering.first_boundary)];
    const double weight = u[components] > 0 ? 1.0 / u[components] : 0;
    for (int c = 0; c < components; ++c) {
      sums = {sums.uu - weight * u[c] * u[c], sums.uw - weight * u[c] * w[c], sums.ww - weight * w[c] * w[c]};
    }
  }
}

template <class F>
class DeviceDomain final : public Domain {
public:
  DeviceDomain(const Device& device, const Grid& grid, const Sources& sources,
               std::span<const Placement> stations, int block_steps)
      : device_(device),
        grid_(grid),
        source_count_(static_cast<i64>(sources.count)),
        station_count_(std::ssize(stations)),
        recorded_(recorded_arrays(grid)),
        force_(force_kernel<F>(grid.physics(), grid.tuning)),
        finish_(finish_kernel<F>(grid.physics().shear_memory)),
        add_sources_(source_kernel<F>(grid.tuning.coloured)),
        record_(station_kernel<F>(padded_station_points(grid.numbering.per_element), recorded_)),
        halo_sum_(grid.halo, F::increment_width) {
    set_up_points(sources);
    set_up_elements();
    const StationTables tables = station_tables(grid, stations);
    station_points_ = copy(tables.points, "station points");
    station_weights_ = round<Quad>(tables.weights, "station weights");
    amplitudes_ = zeros<Real>(block_steps * source_count_, "source amplitudes");
    readings_ = zeros<Real>(block_steps * station_count_ * recorded_.reals(), "station readings");
    product_shares_ =
        zeros<Real>(3 * ((field_.size() + product_points - 1) / product_points), "field products");
  }

  std::vector<AnyKernel> kernels() const override {
    std::vector<AnyKernel> used{force_, finish_, products_, mix_};
    if (!source_points_.empty()) used.push_back(add_sources_);
    if (station_count_ > 0) used.push_back(record_);
    return used;
  }

  std::size_t device_bytes() const override { return device_bytes_; }

  void begin_block(std::span<const double> amplitudes) override {
    if (source_points_.empty()) return;
    amplitudes_.slice(0, std::ssize(amplitudes))
        .write(std::vector<Real>(amplitudes.begin(), amplitudes.end()));
  }

  void queue_step(const Stream& stream, int step_in_block) override {
    const Numbering& numbering = grid_.numbering;
    if (!source_points_.empty()) {
      stream.launch(add_sources_, source_points_.size(), source_points_, source_starts_, source_numbers_,
                    source_weights_, amplitudes_.slice(step_in_block * source_count_, source_count_),
                    increment_);
    }
    queue_forces(stream, chunk_starts_);
    stream.launch(finish_, numbering.count - numbering.first_deferred(), numbering.first_deferred(),
                  numbering.first_boundary, damping_, boundary_increment_, field_, increment_, lagged_[0]);
    std::swap(lagged_[0], lagged_[1]);
    queue_readings(stream, step_in_block);
  }

  void end_block(int steps) override {
    fetched_.resize(steps * station_count_ * recorded_.reals());
    if (!fetched_.empty()) readings_.slice(0, std::ssize(fetched_)).read(fetched_);
  }

  std::span<const Readings> readings() override {
    const std::size_t reals = recorded_.reals();
    unpacked_.resize(fetched_.size() / reals);
    for (std::size_t i = 0; i < unpacked_.size(); ++i) {
      if (recorded_.field) std::copy_n(&fetched_[i * reals], 4, unpacked_[i].field.begin());
      if (recorded_.increment) std::copy_n(&fetched_[(i + 1) * reals - 4], 4, unpacked_[i].increment.begin());
    }
    return unpacked_;
  }

  void apply_stiffness() override { queue_forces(device_.stream(), no_sweeps_); }

  void mix(const Mixture& mixture) override {
    const Quad factors{static_cast<Real>(mixture.u_from_u), static_cast<Real>(mixture.u_from_w),
                       static_cast<Real>(mixture.u_from_noise), static_cast<Real>(mixture.w_from_u)};
    device_.launch(mix_, field_.size(), factors, field_, increment_);
    copy_boundary_increment();
  }

  void fill_with_noise() override {
    mix({.u_from_noise = 1});
    if (halo_points_.empty()) return;
    mix({.w_from_u = 1});
    boundary_increment_.fill({});
    start_exchange();
    finish_exchange();
    mix({.u_from_w = 1});
  }

  Products products() const override {
    device_.launch(products_, product_shares_.size() / 3, field_, increment_, product_shares_);
    const std::vector<Real> shares = product_shares_.read();
    Products sums;
    for (std::size_t i = 0; i < shares.size(); i += 3) {
      sums = {sums.uu + shares[i], sums.uw + shares[i + 1], sums.ww + shares[i + 2]};
    }
    if (!halo_points_.empty()) {
      const i64 first = grid_.numbering.first_boundary;
      const auto boundary = [&](const auto& array) {
        return reals(array.slice(first, array.size() - first));
      };
      remove_borrowed_points(grid_, boundary(field_).read(), boundary(increment_).read(), sums);
    }
    return sums;
  }

  DomainArrays arrays() const override {
    return {bytes(field_),    bytes(increment_), bytes(memory_), points_,
            bytes(elements_), bytes(materials_), bytes(columns_)};
  }

  std::vector<Buffer<std::byte>> state() const override {
    std::vector all{bytes(field_), bytes(increment_), bytes(boundary_increment_), bytes(memory_)};
    for (const auto& list : lagged_) {
      for (const Buffer<Increment>& lagged : list) all.push_back(bytes(lagged));
    }
    return all;
  }

  std::vector<Point> read_field() const override {
    return read_points(reals(field_), F::value_width, F::components);
  }
  std::vector<Point> read_increment() const override {
    return read_points(reals(increment_), F::increment_width, F::components);
  }

  void start_from(std::span<const Point> field, std::span<const Point> increment) override {
    write_points(reals(field_), field, F::components);
    write_points(reals(increment_), increment, F::components);
    for (const auto& list : lagged_) {
      for (const Buffer<Increment>& lagged : list) write_points(reals(lagged), field, F::components);
    }
    copy_boundary_increment();
    queue_readings(device_.stream(), 0);
    end_block(1);
  }

  void save(std::vector<std::byte>& state) const override {
    for_each_state_array(
        [&](const Buffer<Real>& array, const Places& places) { save_array(array, places, state); });
  }

  void restore(std::span<const std::byte>& state) override {
    for_each_state_array(
        [&](const Buffer<Real>& array, const Places& places) { restore_array(array, places, state); });
    copy_boundary_increment();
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
  Buffer<T> counted(Buffer<T> buffer) {
    device_bytes_ += buffer.size() * sizeof(T);
    return buffer;
  }
  template <class T>
  Buffer<T> copy(const std::vector<T>& values, std::string_view label) {
    return counted(Buffer(device_, values, label));
  }
  template <class T>
  Buffer<T> round(std::span<const double> values, std::string_view label) {
    return counted(upload<T, Real>(device_, values, label));
  }
  template <class T>
  Buffer<T> zeros(i64 count, std::string_view label) {
    const Buffer<T> buffer(device_, count, label);
    buffer.fill({});
    return counted(buffer);
  }

  /// In slices, which keeps the host's peak memory down.
  void write_mobilities(std::span<const double> mobility) {
    constexpr i64 slice_points = 1 << 20;
    std::vector<Real> values;
    for (i64 first = 0; first < field_.size(); first += slice_points) {
      const i64 count = std::min(slice_points, field_.size() - first);
      values.resize(count * F::value_width);
      for (i64 i = 0; i < count; ++i)
        values[i * F::value_width + F::components] = static_cast<Real>(mobility[first + i]);
      reals(field_.slice(first, count)).write(values);
    }
  }

  void set_up_points(const Sources& sources) {
    const Numbering& numbering = grid_.numbering;
    field_ = zeros<Value>(numbering.count, "wavefield");
    increment_ = zeros<Increment>(numbering.count, "wavefield increment");
    boundary_increment_ = zeros<Increment>(numbering.count - numbering.first_boundary, "boundary increment");
    halo_points_ = copy(grid_.halo.points, "halo points");
    halo_values_ = zeros<Increment>(halo_points_.size(), "halo forces");
    const std::vector<double> mobility = mobilities(grid_);
    write_mobilities(mobility);
    damping_ = round<Value>(damping_table(grid_, mobility), "boundary damping");

    // Where sums are atomic anyway, a point under many sources is shared out among items.
    const int longest_row = grid_.tuning.coloured ? std::numeric_limits<int>::max() : 8;
    const SourceMatrix matrix = source_matrix(grid_, sources, mobility, longest_row);
    source_points_ = copy(matrix.row_points, "source points");
    source_starts_ = copy(matrix.row_starts, "source rows");
    source_numbers_ = copy(matrix.sources, "source numbers");
    source_weights_ = round<Increment>(flatten(matrix.weights, F::increment_width), "source weights");
  }

  void set_up_elements() {
    chunk_starts_ = copy(grid_.numbering.chunk_starts, "chunk starts");
    no_sweeps_ = zeros<i32>(chunk_starts_.size(), "chunk starts");
    points_ = copy(point_table(grid_), "point numbers");
    elements_ = copy(element_table<Real>(grid_), "element shapes");
    materials_ = copy(material_table<Real>(grid_), "material");
    columns_ = round<Quad>(column_table(grid_.basis), "quadrature");
    if (!grid_.physics().shear_memory) return;
    memory_ = zeros<Real>(static_cast<i64>(grid_.array_size(grid_.physics().memory_variables())),
                          "memory variables");
    for (auto& list : lagged_) list = {zeros<Increment>(field_.size(), "lagged wavefield")};
    for (const MemoryStep& step : grid_.constitution.memory_steps()) step.append_to(memory_steps_);
  }

  /// The elements that touch another rank come first, so that the exchange overlaps the rest.
  void queue_forces(const Stream& stream, const Buffer<i32>& chunk_starts) {
    const Schedule& schedule = grid_.schedule;
    const auto queue_passes = [&](std::size_t first, std::size_t end) {
      for (std::size_t pass = first; pass < end; ++pass) {
        const i64 chunk = schedule.pass_starts[pass];
        stream.launch(force_, schedule.pass_starts[pass + 1] - chunk, chunk, schedule.chunk_batches,
                      chunk_starts, points_, elements_, materials_, columns_, field_, increment_, lagged_[0],
                      memory_, memory_steps_);
      }
    };
    queue_passes(0, schedule.halo_passes);
    if (!halo_points_.empty()) start_exchange();
    queue_passes(schedule.halo_passes, schedule.pass_starts.size() - 1);
    if (!halo_points_.empty()) finish_exchange();
  }

  void start_exchange() {
    device_.launch(halo_changes_, halo_points_.size(), halo_points_, grid_.numbering.first_boundary,
                   boundary_increment_, increment_, halo_values_);
    reals(halo_values_).read(halo_sum_.values());
    halo_sum_.start();
  }

  void finish_exchange() {
    halo_sum_.finish();
    reals(halo_values_).write(halo_sum_.values());
    device_.launch(halo_totals_, halo_points_.size(), halo_points_, grid_.numbering.first_boundary,
                   boundary_increment_, halo_values_, increment_);
  }

  void queue_readings(const Stream& stream, int step_in_block) {
    const i64 size = station_count_ * recorded_.reals();
    if (size == 0) return;
    stream.launch(record_, station_count_, station_points_, station_weights_, field_, increment_,
                  readings_.slice(step_in_block * size, size));
  }

  void copy_boundary_increment() {
    if (boundary_increment_.empty()) return;
    device_.stream().copy(increment_.slice(grid_.numbering.first_boundary, boundary_increment_.size()),
                          boundary_increment_);
  }

  void for_each_state_array(const std::function<void(const Buffer<Real>&, const Places&)>& visit) const {
    const std::vector<i32> order = grid_.points_in_input_order();
    const Places increment_places = point_places(order, F::increment_width, F::components);
    visit(reals(field_), point_places(order, F::value_width, F::components));
    visit(reals(increment_), increment_places);
    for (const auto& list : lagged_) {
      for (const Buffer<Increment>& lagged : list) visit(reals(lagged), increment_places);
    }
    visit(memory_, memory_places(grid_));
  }

  Device device_;
  const Grid& grid_;
  i64 source_count_;
  i64 station_count_;
  Recorded recorded_;
  std::size_t device_bytes_ = 0;

  ForceKernel<F> force_;
  decltype(finish_kernel<F>({})) finish_;
  decltype(source_kernel<F>({})) add_sources_;
  decltype(station_kernel<F>({}, {})) record_;
  HaloSum<Real> halo_sum_;
  decltype(halo_changes_kernel<F>()) halo_changes_ = halo_changes_kernel<F>();
  decltype(halo_totals_kernel<F>()) halo_totals_ = halo_totals_kernel<F>();
  decltype(products_kernel<F>()) products_ = products_kernel<F>();
  decltype(mix_kernel<F>()) mix_ = mix_kernel<F>();

  Buffer<Value> field_;
  Buffer<Increment> increment_;
  Buffer<Increment> boundary_increment_;
  /// With attenuation, the field as extrapolated from the step before, for this step and for the next.
  /// SPECFEM3D drives its memory variables with that, and the field itself would differ by percents at low Q.
  std::array<std::vector<Buffer<Increment>>, 2> lagged_;
  Buffer<Real> memory_;
  std::vector<Real> memory_steps_;

  Buffer<i32> chunk_starts_;
  Buffer<i32> no_sweeps_;
  Buffer<i32> points_;
  Buffer<Real> elements_;
  Buffer<Real> materials_;
  Buffer<Quad> columns_;
  Buffer<Value> damping_;
  Buffer<Real> product_shares_;
  Buffer<i32> halo_points_;
  Buffer<Increment> halo_values_;

  Buffer<i32> source_points_;
  Buffer<i32> source_starts_;
  Buffer<i32> source_numbers_;
  Buffer<Increment> source_weights_;
  Buffer<Real> amplitudes_;
  Buffer<i32> station_points_;
  Buffer<Quad> station_weights_;
  Buffer<Real> readings_;
  std::vector<Real> fetched_;
  std::vector<Readings> unpacked_;
};

template <class Real>
std::unique_ptr<Domain> make_domain_of(const Device& device, const Grid& grid, const Sources& sources,
                                       std::span<const Placement> stations, int block_steps) {
  if (grid.physics().medium == Medium::solid) {
    return std::make_unique<DeviceDomain<SolidFields<Real>>>(device, grid, sources, stations, block_steps);
  }
  return std::make_unique<DeviceDomain<FluidFields<Real>>>(device, grid, sources, stations, block_steps);
}

}  // namespace

std::unique_ptr<Domain> make_domain(const Device& device, const Grid& grid, const Sources& sources,
                                    std::span<const Placement> stations, const DomainOptions& options) {
  const auto make = options.double_precision ? make_domain_of<double> : make_domain_of<float>;
  return make(device, grid, sources, stations, options.block_steps);
}

std::vector<AnyKernel> wave_kernels(const Traits& traits) {
  using Solid = SolidFields<float>;
  const Physics elastic{};
  const Physics attenuating{.shear_memory = true};
  const Physics acoustic{.medium = Medium::fluid};
  const Tuning tuning = tuning_for(traits, elastic, false);
  return {force_kernel<Solid>(elastic, tuning),
          force_kernel<Solid>(attenuating, tuning_for(traits, attenuating, false)),
          force_kernel<FluidFields<float>>(acoustic, tuning_for(traits, acoustic, false)),
          finish_kernel<Solid>(false),
          source_kernel<Solid>(tuning.coloured),
          station_kernel<Solid>(padded_station_points(125), {.field = true, .increment = true}),
          push_fluid_kernel<float>(),
          push_solid_kernel<float>(),
          image_kernel<Solid>(elastic, tuning),
          image_points_kernel<Solid>(),
          halo_changes_kernel<Solid>(),
          halo_totals_kernel<Solid>(),
          products_kernel<Solid>(),
          mix_kernel<Solid>()};
}

}  // namespace sennit::sem
