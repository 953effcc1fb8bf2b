#pragma once

#include <string_view>

#include "sennit/memory.hpp"

namespace sennit {

/// One group of a launch. Code outside its phases runs once for the group; work is spread over items by
/// `each`.
class Group {
public:
  Val<i64> id() const { return Val<i64>(detail::group_id()); }
  /// How many groups the launch has.
  Val<i64> count() const { return Val<i64>(detail::extent()); }
  /// How many items a group has.
  int size() const { return detail::group_size(); }

  template <class T>
  Shared<T> shared(std::string_view label, i64 count, Where where = Where::here()) const {
    return Shared<T>(detail::declare_array(detail::Role::shared, detail::shape_of<T>, label, count, where));
  }

  template <class T>
  PerItem<T> per_item(i64 count = 1, Where where = Where::here()) const {
    return PerItem<T>(
        detail::declare_array(detail::Role::per_item, detail::shape_of<T>, "own", count, where));
  }

  /// A phase: calls `body(t)` for each t below `count`, on item t mod size(), in no order between items.
  /// What it writes is seen by the group's later phases.
  template <class Body>
  void each(Val<i32> count, Body&& body, Where where = Where::here()) const {
    body(Val<i32>(detail::open_phase(count.node(), where)));
    detail::close_region();
  }

  /// A phase with one call on each item.
  template <class Body>
  void each(Body&& body, Where where = Where::here()) const {
    each(size(), body, where);
  }
};

}  // namespace sennit
