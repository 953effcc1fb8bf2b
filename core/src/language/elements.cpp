// Handles that stand for an element, as `array[i]` gives them. The element is read where it is indexed, and
// again after a write through the handle. After any other write that may have hit it, a C++ reference would
// see the new value and a `const Val&` is taken to hold the old one, so that read is refused.

#include <fmt/core.h>

#include <algorithm>

#include "language/trace.hpp"

namespace sennit::detail {
namespace {

constexpr std::string_view instead_of_references =
    "Index the array again for the new value. For the old one, copy the element to a Val, or take it by "
    "value";

}  // namespace

Trace::Span Trace::span_of(const Node& element) const {
  const Element& found = elements_[element.element_];
  return {found.address, found.field, found.field + 1};
}

bool Trace::overlap(const Span& a, const Span& b, bool surely) const {
  if (a.address.array != b.address.array) return false;
  if (a.address.run != b.address.run) return !surely;
  if (a.last <= b.first || b.last <= a.first) return false;
  const auto first = builder_.constant_of(a.address.index);
  const auto second = builder_.constant_of(b.address.index);
  return first && second ? first == second : a.address.index == b.address.index || !surely;
}

void Trace::refer_to(const Address& address, Parts parts) {
  load(address, 0, parts);
  for (int field = 0; field < std::ssize(parts); ++field) {
    parts[field]->kind_ = Node::Kind::element;
    parts[field]->element_ = elements_.size();
    elements_.push_back({address, field});
  }
}

ir::Id Trace::read_element(const Node& node) {
  const ir::Id first_value = id_of(node);
  if (probe_) return first_value;  // what a body wrote must not show in the code after it
  const Element element = elements_[node.element_];
  if (element.is_written) {
    Node value;
    load(element.address, element.field, std::array{&value});
    return value.id_;
  }
  const Span span = span_of(node);
  for (auto write = writes_.rbegin(); write != writes_.rend() && write->time > first_value; ++write) {
    if (!overlap(span, write->span, /*surely=*/false)) continue;
    fail(fmt::format(
        "a reference to the element at {} is read after a write that may have changed it, at {}. {}",
        ir::to_string(span.address.where), ir::to_string(write->span.address.where), instead_of_references));
  }
  const auto loop = std::ranges::find_if(
      open_, [&](u32 region) { return region > node.home_ && regions_[region].op == Op::loop; });
  if (loop != open_.end()) regions_[*loop].held.push_back({span, false});
  return first_value;
}

void Trace::note_write(const Address& address, int first, int count) {
  const Span span{address, first, first + count};
  for (const u32 region : open_) {
    for (const Held& held : regions_[region].held) {
      if (!overlap(span, held.span, /*surely=*/held.is_bound)) continue;
      if (held.is_bound) refuse_changed_bound(region);
      fail(fmt::format("{} may write an element that it reads through a reference from outside. {}",
                       describe(region), instead_of_references));
    }
  }
  writes_.push_back({span, static_cast<ir::Id>(builder_.kernel().code.size())});
}

void Trace::assign(Parts target, Parts values) {
  if (target[0]->kind_ != Node::Kind::element) {
    for (std::size_t i = 0; i < target.size(); ++i) *target[i] = *values[i];
    return;
  }
  id_of(*target[0]);
  const Element first = elements_[target[0]->element_];
  store(first.address, first.field, values);
  for (const Node* part : target) elements_[part->element_].is_written = true;
}

void Trace::read_again(Parts from, Parts to) {
  if (from[0]->kind_ != Node::Kind::element) return assign(to, from);
  id_of(*from[0]);
  const Element first = elements_[from[0]->element_];
  load(first.address, first.field, to);
}

void refer_to(const Cell& cell, Parts parts) {
  Trace& trace = Trace::current();
  trace.refer_to(trace.address_of(cell), parts);
}

void assign(Parts target, Parts values) { Trace::current().assign(target, values); }

void read_again(Parts from, Parts to) { Trace::current().read_again(from, to); }

void* trace_memory(std::size_t bytes) { return Trace::current().allocate(bytes); }

}  // namespace sennit::detail
