#pragma once

#include "sennit/math.hpp"

// Branches and loops that run on the device. C++'s own run while tracing: an `if` picks code, a `for`
// unrolls.
namespace sennit {

template <class Then>
void when(Val<bool> condition, Then&& then, Where where = Where::here()) {
  detail::open_branch(condition.node(), where);
  then();
  detail::close_region();
}

template <class Then, class Otherwise>
requires std::is_invocable_v<Otherwise>
void when(Val<bool> condition, Then&& then, Otherwise&& otherwise, Where where = Where::here()) {
  detail::open_branch(condition.node(), where);
  then();
  detail::open_otherwise();
  otherwise();
  detail::close_region();
}

/// Calls `body(k)` for k = begin, begin + step and so on, while k < end. A step below 1 is refused or, if it
/// is a `Val`, counts as 1.
template <class Begin, class End, class Step, class Body>
requires(!std::is_same_v<std::decay_t<Body>, Where>) void loop(const Begin& begin, const End& end,
                                                               const Step& step, Body&& body,
                                                               Where where = Where::here()) {
  if constexpr (!detail::Traced<Step>) detail::check_step(static_cast<i64>(step), where);
  if constexpr (detail::AnyTraced<Begin, End, Step>) {
    using Index = Val<detail::Common<Begin, End, Step>>;
    static_assert(detail::Integer<typename Index::Type>, "a loop counts in integers");
    body(Index(detail::open_loop(Index(begin).node(), Index(end).node(), max(Index(step), 1).node(), where)));
    detail::close_region();
  } else {
    loop(Val<std::common_type_t<Begin, End, Step>>(begin), end, step, body, where);
  }
}

/// Calls `body(k)` for each k from `begin` up to, and without, `end`.
template <class Begin, class End, class Body>
void loop(const Begin& begin, const End& end, Body&& body, Where where = Where::here()) {
  loop(begin, end, 1, body, where);
}

/// Calls `body()` until a `break_if` in it holds.
template <class Body>
void loop(Body&& body, Where where = Where::here()) {
  detail::open_endless_loop(where);
  body();
  detail::close_region();
}

/// Leaves the innermost loop. Inside a phase, that loop must be inside the phase too.
inline void break_if(Val<bool> condition, Where where = Where::here()) {
  when(
      condition, [&] { detail::exit_loop(where); }, where);
}

/// True if `condition` is; it may also be true because that of an item in lockstep with this one is. It
/// guards work that is harmless where it is not needed: `break_if(!any_in_lockstep(unfinished))` keeps a
/// CPU's loop in vector registers, where `break_if(!unfinished)` would run it lane by lane.
inline Val<bool> any_in_lockstep(Val<bool> condition) {
  return detail::by_component(detail::Op::any_in_lockstep, condition);
}

}  // namespace sennit
