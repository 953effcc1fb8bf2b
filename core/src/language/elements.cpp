// Handles that stand for an element, as `array[i]` gives them. The element is read where it is indexed, and
// again after a write through the handle. Where a C++ reference would surely see another value, that is
// refused.

#include <fmt/core.h>

#include <algorithm>

#include "language/trace.hpp"

namespace sennit::detail {
namespace {

constexpr std::string_view instead_of_references =
    "Index the array again for its new value, or copy the element to a Val for its old one";

}  // namespace

Trace::History& Trace::history_of(const Address& address) {
  const auto known = builder_.constant_of(address.index);
  return histories_[{address.array, known.has_value(), known.value_or(address.index)}];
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
  History& history = history_of(element.address);
  if (history.last_write > first_value) {
    fail(fmt::format("a reference to the element at {} is read after that element was written. {}",
                     ir::to_string(element.address.where), instead_of_references));
  }
  const auto loop = std::ranges::find_if(
      open_, [&](u32 region) { return region > node.home_ && regions_[region].op == Op::loop; });
  if (loop != open_.end()) history.reading_loop = *loop;
  return first_value;
}

void Trace::note_write(const Address& address) {
  History& history = history_of(address);
  if (history.reading_loop != 0 && regions_[history.reading_loop].open) {
    fail(fmt::format("{} writes an element that it reads through a reference from outside. {}",
                     describe(history.reading_loop), instead_of_references));
  }
  history.last_write = builder_.kernel().code.size();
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
