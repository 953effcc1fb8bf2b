#pragma once

#include <new>
#include <vector>

#include "sennit/atomic.hpp"
#include "sennit/control.hpp"

// The arrays that a kernel sees. They are handles: copy them freely.
namespace sennit {

/// An index of any integer type, which notes the line that it was written on.
struct At {
  template <detail::Integer I>
  At(const Val<I>& index, Where written = Where::here()) : node(index.node()), where(written) {}
  template <detail::Integer I>
  At(I index, Where written = Where::here()) : node(detail::constant<i64>(index)), where(written) {}

  detail::Node node;
  Where where;
};

/// `out[i]`: it can only be assigned to.
template <class T>
class Slot {
public:
  explicit Slot(const detail::Cell& cell) : cell_(cell) {}
  Slot(const Slot&) = delete;
  void operator=(Val<T> value) && { detail::store(cell_, value.parts()); }
  template <class Value>
  void operator=(const Value& value) && {
    std::move(*this) = detail::assignable<T>(value);
  }

  // These exist to say what to write instead.
  void operator=(const Slot&) && { refuse_reading(); }
  operator Val<T>() const { return refuse_reading(); }
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators
#define SENNIT_REFUSED(plain, compound)                                \
  template <class B>                                                   \
  Val<T> operator plain(const B&) const requires(!detail::Traced<B>) { \
    return refuse_reading();                                           \
  }                                                                    \
  template <class B>                                                   \
  void operator compound(const B&) const {                             \
    refuse_reading();                                                  \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  SENNIT_COMPOUND_OPERATORS(SENNIT_REFUSED)
#undef SENNIT_REFUSED

private:
  static Val<T> refuse_reading() {
    static_assert(detail::never<T>,
                  "an Out is only assigned to. To read it or update it, declare it InOut; for sums from many "
                  "items, Accum");
    return {};
  }

  detail::Cell cell_;
};

/// What `array[i]` refers to: the element's value there and then, and a place to assign to. As in C++,
/// `auto& e = array[i]` is the element, and `auto v = array[i]` a copy of its value.
template <class T>
class Ref : public Val<T> {
public:
  /// It lasts as long as the trace. Were it a temporary, C++ would make a named copy the very same object.
  static Ref& to(const detail::Cell& cell) { return *new (detail::trace_memory(sizeof(Ref))) Ref(cell); }

  Ref(const Ref&) = default;
  void operator=(Val<T> value) & { detail::assign(this->parts(), value.parts()); }
  /// A copy without a name, such as a function returns, still stands for the element.
  void operator=(Val<T> value) && { detail::store(cell_, value.parts()); }
  void operator=(const Ref& value) & { *this = Val<T>(value); }
  void operator=(const Ref& value) && { std::move(*this) = Val<T>(value); }
  template <class Value>
  void operator=(const Value& value) & {
    *this = detail::assignable<T>(value);
  }
  template <class Value>
  void operator=(const Value& value) && {
    std::move(*this) = detail::assignable<T>(value);
  }

private:
  explicit Ref(const detail::Cell& cell) : cell_(cell) { detail::refer_to(cell, this->parts()); }

  detail::Cell cell_;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators
#define SENNIT_COMPOUND(plain, compound)                 \
  template <class T, class B>                            \
  void operator compound(Ref<T>& target, const B& by) {  \
    target = detail::present(target) plain by;           \
  }                                                      \
  template <class T, class B>                            \
  void operator compound(Ref<T>&& target, const B& by) { \
    static_cast<Ref<T>&&>(target) = target plain by;     \
  }
// NOLINTEND(bugprone-macro-parentheses)
SENNIT_COMPOUND_OPERATORS(SENNIT_COMPOUND)
#undef SENNIT_COMPOUND

namespace detail {

/// Everything that can be done with an array; each kind of array makes its share public.
template <class T>
class Array {
public:
  explicit Array(const ArrayId& id) : id_(id) {}

  Val<i64> size() const { return Val<i64>(size_of(id_)); }
  const ArrayId& id() const { return id_; }

protected:
  Cell cell(const At& at, int run = 1) const { return {id_, at.node, at.where, run}; }

  Val<T> value_at(const At& at) const {
    Val<T> value;
    load(cell(at), value.parts());
    return value;
  }

  /// Element `at`, or `fallback` if that is outside the array.
  Val<T> load_or(At at, Val<T> fallback) const {
    Var<T> value = fallback;
    when(
        Val<bool>(is_inside(cell(at))), [&] { value = value_at(at); }, at.where);
    return value;
  }

  /// The `count` elements from `chunk * count` on, in as few wide accesses as their alignment allows.
  std::vector<Val<T>> load_chunk(At chunk, int count) const {
    std::vector<Val<T>> values(count);
    load(cell(chunk, count), parts_of(values));
    return values;
  }

  /// Writes `values` from element `chunk * values.size()` on.
  void store_chunk(At chunk, std::vector<Val<T>> values) const {
    store(cell(chunk, static_cast<int>(values.size())), parts_of(values));
  }

  AtomicRef<T> atomic(At at, Scope scope = Scope::device) const { return {cell(at), scope}; }

  /// Says that element `at` will be needed soon: a CPU starts to fetch it, as does NVIDIA's GPU if the kernel
  /// updates the array atomically. No result changes, and `at` may be outside the array.
  void prefetch(At at) const { detail::prefetch(cell(at)); }

private:
  static std::vector<Node*> parts_of(std::vector<Val<T>>& values) {
    std::vector<Node*> nodes;
    for (Val<T>& value : values) {
      for (Node* node : value.parts()) nodes.push_back(node);
    }
    return nodes;
  }

  ArrayId id_;
};

template <class T>
class Mutable : public Array<T> {
public:
  using Array<T>::Array, Array<T>::load_or, Array<T>::load_chunk, Array<T>::store_chunk, Array<T>::atomic;
  Ref<T>& operator[](At at) const { return Ref<T>::to(this->cell(at)); }
};

}  // namespace detail

/// A buffer that the kernel only reads, through the device's read-only path.
template <class T>
class In : public detail::Array<T> {
public:
  using detail::Array<T>::Array, detail::Array<T>::load_or, detail::Array<T>::load_chunk,
      detail::Array<T>::prefetch;
  Val<T> operator[](At at) const { return this->value_at(at); }
};

/// A buffer that the kernel only writes. Elements that it skips keep their values.
template <class T>
class Out : public detail::Array<T> {
public:
  using detail::Array<T>::Array, detail::Array<T>::store_chunk;
  Slot<T> operator[](At at) const { return Slot<T>(this->cell(at)); }
};

/// A buffer that the kernel reads, writes, or updates with atomics that return the old value.
template <class T>
class InOut : public detail::Mutable<T> {
public:
  using detail::Mutable<T>::Mutable, detail::Mutable<T>::prefetch;
};

/// A buffer that takes atomic updates and tells nothing back, so a device may combine them on the way.
template <class T>
class Accum : public detail::Array<T> {
public:
  using detail::Array<T>::Array;
  Slot<T> operator[](At at) const {
    static_assert(detail::never<T>, "an Accum is not indexed: write x.add(i, value)");
    return Slot<T>(this->cell(at));
  }
  void add(At at, Val<T> value, Scope scope = Scope::device) const { this->atomic(at, scope).add(value); }
  void min(At at, Val<T> value, Scope scope = Scope::device) const { this->atomic(at, scope).min(value); }
  void max(At at, Val<T> value, Scope scope = Scope::device) const { this->atomic(at, scope).max(value); }
  void bit_and(At at, Val<T> value, Scope scope = Scope::device) const {
    this->atomic(at, scope).bit_and(value);
  }
  void bit_or(At at, Val<T> value, Scope scope = Scope::device) const {
    this->atomic(at, scope).bit_or(value);
  }
  void bit_xor(At at, Val<T> value, Scope scope = Scope::device) const {
    this->atomic(at, scope).bit_xor(value);
  }
};

/// An array that the items of one group share. It starts undefined.
template <class T>
class Shared : public detail::Mutable<T> {
public:
  using detail::Mutable<T>::Mutable;
};

/// An array that each item has to itself, from phase to phase: registers on a GPU. It starts undefined.
template <class T>
class PerItem : public detail::Array<T> {
public:
  using detail::Array<T>::Array;
  Ref<T>& operator[](At at) const { return Ref<T>::to(this->cell(at)); }
};

/// An item's scratch array, declared in a `for_each` or a phase. Unlike a C++ array of `Var`s, it takes
/// indices that are known only when the kernel runs.
template <class T>
class LocalArray : public detail::Array<T> {
public:
  /// `count` undefined elements.
  explicit LocalArray(i64 count, Where where = Where::here())
      : detail::Array<T>(detail::declare_local(detail::shape_of<T>, count, where)) {}
  /// `count` copies of `value`.
  LocalArray(i64 count, Val<T> value, Where where = Where::here()) : LocalArray(count, where) {
    loop(
        0, static_cast<i32>(count), [&](Val<i32> k) { (*this)[At(k, where)] = value; }, where);
  }

  Ref<T>& operator[](At at) const { return Ref<T>::to(this->cell(at)); }
};

/// Host values that kernels index when they run. It keeps a copy of them, which becomes part of each kernel
/// that uses it. Make it inside the kernel, or outside and capture it.
template <class T>
class ConstantTable {
public:
  ConstantTable(std::initializer_list<T> values) { keep(values); }
  template <class Range>
  requires std::is_same_v<std::decay_t<decltype(*std::begin(std::declval<const Range&>()))>, T>
  explicit ConstantTable(const Range& values) { keep(values); }

  i64 size() const { return static_cast<i64>(bytes_.size() / sizeof(T)); }
  Val<T> operator[](At at) const { return array(at.where)[at]; }
  /// As an `In`, for `load_or` and for what takes one.
  In<T> array(Where where = Where::here()) const {
    return In<T>(detail::table_of(detail::shape_of<T>, bytes_, where));
  }

private:
  template <class Range>
  void keep(const Range& values) {
    for (const T value : values) {
      const std::span bytes = std::as_bytes(std::span(&value, 1));
      bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
    }
  }

  std::vector<std::byte> bytes_;
};

template <class Range>
ConstantTable(const Range& values) -> ConstantTable<std::decay_t<decltype(*std::begin(values))>>;

}  // namespace sennit
