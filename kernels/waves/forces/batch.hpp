#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "waves/elements.hpp"
#include "waves/forces/flux.hpp"
#include "waves/tuning.hpp"

namespace sennit::waves {

/// What an element adds to the increment of a point.
template <class Real>
struct Change {
  Val<i32> point;
  std::vector<Val<Real>> components;
};

/// The kernel's ways to the wavefield, whose types depend on the medium.
template <class Real>
struct PointAccess {
  /// The differentiated fields at a point, and then its mobility. `rates` are the element's
  /// `Physics::relative_rates`.
  std::function<std::vector<Val<Real>>(const Val<i32>& point, const std::vector<Val<Real>>& rates)> gather;
  std::function<void(const Val<i32>& item, const std::vector<Change<Real>>& column)> scatter;
  std::function<void(const Val<i32>& point)> prefetch_to_gather;
  std::function<void(const Val<i32>& point)> prefetch_to_scatter;
};

/// Traces the work on one batch of elements.
template <class Real>
class Batch {
public:
  using Line = std::vector<Val<Real>>;

  Batch(Group group, const Physics& physics, const Tuning& tuning, int fields, Elements<Real> arrays,
        PointAccess<Real> access)
      : group_(group),
        physics_(physics),
        tuning_(tuning),
        layout_(tuning.layout),
        basis_(physics.order),
        fields_(fields),
        fields_at_once_(tuning.fields_in_turn ? physics.components() : fields),
        arrays_(std::move(arrays)),
        access_(std::move(access)),
        derivatives_(group, layout_, fields_at_once_),
        coefficient_rounds_((physics.element_coefficients() + layout_.columns() - 1) / layout_.columns()),
        coefficients_(group.shared<Real>("coefficients", coefficient_rounds_ * layout_.items())),
        points_(group.per_item<i32>(basis_.size())),
        mobilities_(group.per_item<Real>(basis_.size())) {
    if (fields_ > fields_at_once_)
      second_slopes_.emplace(group.per_item<Real>(3 * fields_at_once_ * basis_.size()));
  }

  void run(const Val<i64>& batch) const {
    differentiate(batch);
    group_.each([&](Val<i32> item) { apply_material(batch, item); });
    derivatives_.integrate(physics_.components());
    group_.each([&](Val<i32> item) { assemble(item); });
  }

  /// Those from `first` up to `end`.
  void add_images(const Val<i64>& batch, const Val<Real>& factor, const InOut<Real>& sums, int first,
                  int end) const {
    differentiate(batch);
    group_.each([&](Val<i32> item) {
      for_each_point(batch, item, [&](int k, PointState<Real>& point) {
        const Line values = images(physics_, arrays_.memory_steps, point);
        for (int i = first; i < end; ++i)
          sums[place(batch, item, physics_.images(), k, i)] += factor * values[i];
      });
    });
  }

  /// Of the batch, in the field's gradient.
  Val<Real> energy(const Val<i64>& batch) const {
    differentiate(batch);
    const PerItem<Real> sums = group_.per_item<Real>();
    group_.each([&](Val<i32> item) {
      Val<Real> sum = 0;
      for_each_point(batch, item,
                     [&](int, PointState<Real>& point) { sum += gradient_energy(physics_, point); });
      sums[0] = sum;
    });
    return group_.reduce(sums);
  }

private:
  /// The place in an array that is laid out as `Tuning::row` says.
  Val<i64> place(const Val<i64>& batch, const Val<i32>& item, int width, int k, int value) const {
    return batch * tuning_.batch_size(width) + tuning_.place(item, width, k) + value * tuning_.row();
  }

  /// Where the wavefields take turns, the second goes first, and each item then keeps its own slopes of it.
  void differentiate(const Val<i64>& batch) const {
    if (second_slopes_) {
      group_.each([&](Val<i32> item) { load(batch, item, fields_at_once_); });
      derivatives_.differentiate();
      group_.each([&](Val<i32> item) {
        for (int i = 0; i < fields_at_once_ * basis_.size(); ++i) {
          const Triple<Real> slopes = derivatives_.slopes(item, i / basis_.size(), i % basis_.size());
          for (int axis = 0; axis < 3; ++axis) (*second_slopes_)[3 * i + axis] = slopes[axis];
        }
      });
    }
    group_.each([&](Val<i32> item) { load(batch, item, 0); });
    derivatives_.differentiate();
  }

  Triple<Real> slopes_of(const Val<i32>& item, int field, int k) const {
    if (field < fields_at_once_) return derivatives_.slopes(item, field, k);
    const int first = 3 * ((field - fields_at_once_) * basis_.size() + k);
    return {(*second_slopes_)[first], (*second_slopes_)[first + 1], (*second_slopes_)[first + 2]};
  }

  /// All loads come before the first store, so that they are in flight together.
  void load(const Val<i64>& batch, const Val<i32>& item, int first_field) const {
    const int count = physics_.element_coefficients();
    const auto coefficient_number = [&](int round) {
      return layout_.column_of(item) + round * layout_.columns();
    };
    const auto coefficient = [&](const Val<i32>& number) -> Val<Real> {
      return arrays_.coefficients[batch * (count * layout_.elements) +
                                  (number * layout_.elements + layout_.element_of(item))];
    };
    Line coefficients, rates;
    for (int round = 0; round < coefficient_rounds_; ++round)
      coefficients.push_back(coefficient(min(coefficient_number(round), count - 1)));
    for (int number = count - physics_.relative_rates(); number < count; ++number)
      rates.push_back(coefficient(number));
    std::vector<Line> lines(fields_at_once_);
    for (int k = 0; k < basis_.size(); ++k) {
      const Val<i32> point = arrays_.points[place(batch, item, 1, k, 0)];
      const Line values = access_.gather(point, rates);
      for (std::size_t field = 0; field < lines.size(); ++field)
        lines[field].push_back(values[first_field + field]);
      points_[k] = point;
      mobilities_[k] = values.back();
    }

    for (int field = 0; field < std::ssize(lines); ++field)
      derivatives_.set_values(item, field, lines[field]);
    for (int round = 0; round < coefficient_rounds_; ++round) {
      coefficients_[coefficient_number(round) * layout_.elements + layout_.element_of(item)] =
          coefficients[round];
    }
  }

  /// Asks for what this batch will scatter to, what the next will load, and what the next columns stream.
  void prefetch(const Val<i64>& batch, const Val<i32>& item, int k) const {
    const Val<i64> next =
        select((batch + 1) * tuning_.batch_size(1) < arrays_.points.size(), batch + 1, batch);
    access_.prefetch_to_gather(arrays_.points[place(next, item, 1, k, 0)]);
    access_.prefetch_to_scatter(points_[k]);
    arrays_.points.prefetch(place(batch + 2, item, 1, k, 0));
    const auto stream_ahead = [&](const auto& array, int width) {
      for (int i = 0; i < width; ++i)
        array.prefetch(place(batch, item, width, k, i) + 2 * tuning_.column_size(width));
    };
    stream_ahead(arrays_.memory, physics_.memory_variables());
    stream_ahead(arrays_.materials, physics_.point_coefficients());
  }

  void for_each_point(const Val<i64>& batch, const Val<i32>& item,
                      const std::function<void(int k, PointState<Real>&)>& visit) const {
    const auto coefficient = [&](int number) -> Val<Real> {
      return coefficients_[layout_.element_of(item) + number * layout_.elements];
    };
    const Val<Vec<Real, 4>> column = arrays_.columns[layout_.column_of(item)];
    const ColumnShape<Real> shape(physics_.nodes_per_edge, coefficient, column.x, column.y);
    const int materials = physics_.point_coefficients();
    const int variables = physics_.memory_variables();
    Line constant_material;
    for (int i = 0; i < physics_.constant_coefficients(); ++i) {
      constant_material.push_back(coefficient(physics_.shape_coefficients() + i));
    }

    for (int k = 0; k < basis_.size(); ++k) {
      PointState<Real> point{.material = constant_material};
      for (int i = 0; i < variables; ++i)
        point.memory.push_back(arrays_.memory[place(batch, item, variables, k, i)]);
      for (int i = 0; i < materials; ++i) {
        point.material.push_back(arrays_.materials[place(batch, item, materials, k, i)]);
      }
      point.metric = shape.at(basis_.point(k));
      point.weight = column.z * basis_.weight(k);
      for (int field = 0; field < fields_; ++field) point.slopes.push_back(slopes_of(item, field, k));
      visit(k, point);
    }
  }

  void apply_material(const Val<i64>& batch, const Val<i32>& item) const {
    const int variables = physics_.memory_variables();
    for_each_point(batch, item, [&](int k, PointState<Real>& point) {
      if (tuning_.prefetch) prefetch(batch, item, k);
      const std::vector<Triple<Real>> flux = fluxes(physics_, arrays_.memory_steps, point);
      for (int c = 0; c < physics_.components(); ++c) derivatives_.set_fluxes(item, c, k, flux[c]);
      for (int i = 0; i < variables; ++i)
        arrays_.memory[place(batch, item, variables, k, i)] = point.memory[i];
    });
  }

  void assemble(const Val<i32>& item) const {
    std::vector<Line> forces(physics_.components());
    for (int c = 0; c < physics_.components(); ++c) forces[c] = derivatives_.integrals(item, c);
    std::vector<Change<Real>> changes(basis_.size());
    for (int k = 0; k < basis_.size(); ++k) {
      const Val<Real> mobility = mobilities_[k];
      changes[k].point = points_[k];
      for (const Line& force : forces) changes[k].components.push_back(force[k] * mobility);
    }
    access_.scatter(item, changes);
  }

  Group group_;
  const Physics& physics_;
  const Tuning& tuning_;
  const BatchLayout& layout_;
  GllBasis basis_;
  int fields_;
  int fields_at_once_;
  Elements<Real> arrays_;
  PointAccess<Real> access_;
  ElementDerivatives<Real> derivatives_;
  int coefficient_rounds_;
  Shared<Real> coefficients_;
  PerItem<i32> points_;
  PerItem<Real> mobilities_;
  std::optional<PerItem<Real>> second_slopes_;
};

}  // namespace sennit::waves
