// A mode that turns by an angle a in each step has the frequency s = 2 sin(a / 2) / dt, and satisfies
//
//     (K - s S) u = s^2 M u.
//
// K is the stiffness that such a mode feels. S joins the media, once a fluid's unknown is s times its
// potential, and holds what tilted absorbing faces and viscous layers do to the mass. Both are symmetric, so
// no mode passes the angle at which growth sets in if the largest eigenvalue of the left side, at that angle,
// is under s^2.

#include "sem/stepping/stability.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>

#include "sem/stepping/stability_bound.hpp"
#include "sem/text/printable_limit.hpp"

namespace sennit::sem {
namespace {

constexpr double no_limit = std::numeric_limits<double>::infinity();

/// The symmetric tridiagonal matrix of Lanczos' method. Its largest eigenvalue rises to the operator's as it
/// gains rows.
class Tridiagonal {
public:
  void add_row(double diagonal, double below) { rows_.push_back({diagonal, below}); }
  std::size_t size() const { return rows_.size(); }

  /// That of the first `count` rows.
  double largest_eigenvalue(std::size_t count) const {
    const auto rows = std::span(rows_).first(count);
    double low = 0;
    double high = 0;
    for (const Row& row : rows) high += std::abs(row.diagonal) + 2 * row.below;
    if (!std::isfinite(high)) return no_limit;
    for (int halving = 0; halving < 40; ++halving) {
      const double middle = (low + high) / 2;
      (exceeds_eigenvalues(middle, rows) ? high : low) = middle;
    }
    return high;
  }
  double largest_eigenvalue() const { return largest_eigenvalue(size()); }
  /// What the second half of the rows added to it, as a share. A third of that is still to come where the
  /// highest modes lie close together, and less where they do not.
  double late_rise() const { return 1 - largest_eigenvalue(size() / 2) / largest_eigenvalue(); }

private:
  struct Row {
    double diagonal;
    double below;  ///< Left of the diagonal.
  };

  /// By Sylvester's law: whether every pivot of `bound` minus the matrix is positive.
  static bool exceeds_eigenvalues(double bound, std::span<const Row> rows) {
    double pivot = 1;
    for (const Row& row : rows) {
      pivot = bound - row.diagonal - row.below * row.below / pivot;
      if (!(pivot > 0)) return false;
    }
    return true;
  }

  std::vector<Row> rows_;
};

/// The ways in which a mode begins to grow.
enum class Onset : std::uint8_t {
  /// Memory variables lag, and feed a mode that turns by more than about a third of a circle in a step. They
  /// do
  /// it so gently that only modes which stay clear of the absorbing faces grow.
  feeding,
  /// The mode changes sign at every step, where no damping has a hold on it.
  alternation,
};

class StabilityTest {
public:
  StabilityTest(const Setup& setup, Run& run)
      : setup_(setup), run_(run), own_dt_(setup.simulation.settings.dt) {
    if (run.steps_done() > 0) throw std::logic_error("the stable DT must be found before the first step");
    const AttenuationSettings& settings = setup.simulation.settings.attenuation;
    if (setup.survey.attenuating_elements == 0) return;
    attenuation_.emplace(setup.survey.attenuation_band, settings.reference_frequency);
    onsets_.insert(onsets_.begin(), Onset::feeding);
  }

  struct Limit {
    double dt = no_limit;
    std::string_view cause{};  ///< To follow the limit in a message.
  };

  bool is_stable() {
    if (is_plainly_stable(setup_.simulation, setup_.survey)) return true;
    if (attenuation_ && own_dt_ >= attenuation_->longest_step()) return false;
    return std::all_of(onsets_.begin(), onsets_.end(),
                       [&](Onset onset) { return stays_under(onset, own_dt_); });
  }

  Limit limit() {
    Limit limit;
    if (attenuation_) limit = {attenuation_->longest_step(), ", which MIN_ATTENUATION_PERIOD sets"};
    for (const Onset onset : onsets_) {
      if (limit.dt < no_limit && stays_under(onset, limit.dt)) continue;
      limit = {step_at(onset, limit.dt), onset == Onset::feeding ? ", with attenuation" : ""};
    }
    return limit;
  }

private:
  /// Says when the iteration has found out enough.
  using Enough = std::function<bool(const Tridiagonal&)>;

  /// From a random start, the chance that k rows fall short of the largest eigenvalue by a share e is under
  /// 1.65 sqrt(unknowns) exp(-(2 k - 1) atanh(sqrt(e))) (Kuczynski and Wozniakowski, 1992).
  bool stays_under(Onset onset, double dt) {
    constexpr double chance = 1e-3;
    const double unknowns =
        3 * std::pow(setup_.survey.order + 1, 3) * static_cast<double>(setup_.simulation.mesh.whole_count());
    const double certainty = std::max(19.0, std::log(1.65 * std::sqrt(unknowns) / chance));
    constexpr std::size_t many_rows = 100;  // Sure to 0.5% of DT. Nearer than that, the trend decides.
    const auto decided = [&](const Tridiagonal& matrix) {
      const double margin = 1 - matrix.largest_eigenvalue();
      if (margin <= 0 || (matrix.size() >= many_rows && matrix.late_rise() < margin)) return true;
      return static_cast<double>(2 * matrix.size() - 1) * std::atanh(std::sqrt(margin)) > certainty;
    };
    return iterate(onset, dt, decided).largest_eigenvalue() < 1;
  }

  /// The logarithm of the highest frequency over the one at which growth sets in.
  double excess(Onset onset, double dt, double tolerance) {
    constexpr std::size_t fewest_rows = 16;
    bool settled = false;
    const Tridiagonal matrix = iterate(onset, dt, [&](const Tridiagonal& so_far) {
      return settled = so_far.size() >= fewest_rows && so_far.late_rise() < tolerance;
    });
    return (std::log(matrix.largest_eigenvalue()) + (settled ? matrix.late_rise() / 2 : 0)) / 2;
  }

  /// The step, at most `longest`, at which the excess is zero: by secants, first with rough values.
  double step_at(Onset onset, double longest) {
    constexpr int most_rounds = 20;
    constexpr double near = 2e-3;
    double dt = std::min(own_dt_, longest / 2);
    double slope = 1;
    for (const double tolerance : {3e-2, 1e-3}) {
      double low = 0;
      double high = longest;
      double move = 0;
      double before = 0;
      for (int round = 0; round < most_rounds && (round == 0 || std::abs(move) > near); ++round) {
        const double now = excess(onset, dt, tolerance);
        if (!std::isfinite(now)) throw std::runtime_error(out_of_scale());
        (now > 0 ? high : low) = dt;
        if (std::abs(move) > 5 * near) slope = std::clamp((now - before) / move, 0.5, 20.0);
        double next = dt * std::exp(-now / slope);
        if (next < low || next > high) next = std::sqrt(low * high);
        move = std::log(next / dt);
        before = now;
        dt = next;
      }
    }
    return dt;
  }

  std::string out_of_scale() const {
    return fmt::format(
        "DT is {} s, out of all proportion to this mesh; check the units of both, and of the speeds",
        own_dt_);
  }

  /// Lanczos' method at the angle of an onset, scaled so that an eigenvalue above 1 is a growing mode. The
  /// field holds the latest unit vector, and the increment the one before it times `below`.
  Tridiagonal iterate(Onset onset, double dt, const Enough& enough) {
    constexpr std::size_t most_rows = 300;
    const double angle = onset == Onset::feeding ? attenuation_->feeding_angle(dt) : std::numbers::pi;
    const double frequency = 2 * std::sin(angle / 2) / dt;
    const double scale = 1 / std::pow(frequency * own_dt_, 2);
    Mode mode{.frequency = frequency, .avoids_absorbing_faces = onset == Onset::feeding};
    if (attenuation_) mode.memory = attenuation_->memory_in_phase(dt, angle);

    for (const Run::Part& part : run_.parts()) part.domain->fill_with_noise(mode);
    mix({.u_from_u = 1 / std::sqrt(products().uu)});
    Tridiagonal matrix;
    for (double below = 0; matrix.size() < most_rows;) {
      if (run_.coupling() != nullptr) run_.coupling()->apply_to(mode);
      for (const Run::Part& part : run_.parts()) part.domain->apply_stiffness(mode);
      const Products sums = products();
      const double diagonal = -sums.uw / sums.uu;
      matrix.add_row(scale * diagonal, scale * below);
      const double rest = sums.ww + diagonal * sums.uw;
      if (!(rest > 1e-4 * sums.ww) || enough(matrix)) break;  // A tiny mesh has no more modes to find.
      below = std::sqrt(rest);
      mix({.u_from_u = -diagonal / below, .u_from_w = -1 / below, .w_from_u = below});
    }
    for (const Run::Part& part : run_.parts()) part.domain->erase_wavefield();
    return matrix;
  }

  void mix(const Mixture& mixture) {
    for (const Run::Part& part : run_.parts()) part.domain->mix(mixture);
  }

  Products products() const {
    Products sums;
    for (const Medium medium : setup_.media()) sums.add(run_.products(medium));
    return sums;
  }

  const Setup& setup_;
  Run& run_;
  double own_dt_;
  std::optional<Attenuation> attenuation_;
  std::vector<Onset> onsets_{Onset::alternation};
};

}  // namespace

double stable_dt_of(const Setup& setup, Run& run) { return StabilityTest(setup, run).limit().dt; }

bool is_stable_at_dt(const Setup& setup, Run& run) { return StabilityTest(setup, run).is_stable(); }

void check_dt_of(const Setup& setup, Run& run) {
  StabilityTest test(setup, run);
  if (test.is_stable()) return;
  const double dt = setup.simulation.settings.dt;
  const auto [found, cause] = test.limit();
  const double limit = printable_limit(std::min(found, 0.9999 * dt));
  throw std::runtime_error(
      fmt::format("DT is {} s, {:.{}f}% past the stable limit of {:.4g} s for this mesh at order {}{}; lower "
                  "DT to that or less",
                  dt, 100 * (dt / limit - 1), dt < 1.02 * limit ? 2 : 0, limit, setup.survey.order, cause));
}

}  // namespace sennit::sem
