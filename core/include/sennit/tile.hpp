#pragma once

#include <tuple>

#include "sennit/half.hpp"
#include "sennit/kernel.hpp"
#include "sennit/view.hpp"

// Matrix tiles: small matrices that belong to a whole group, and whose products use a device's matrix units.
// They are used between phases. See docs/tiles.md.
namespace sennit {

struct TileShape {
  int rows;
  int columns;

  friend bool operator==(const TileShape&, const TileShape&) = default;
};

/// How exactly a product of floats takes its factors.
enum class Precision : u8 {
  full,
  tf32,  ///< A device may keep only the first 11 bits of each.
};

/// The type in which products of Ts are added.
template <class T>
using ProductSum =
    std::conditional_t<detail::ShortFloat<T>, float, std::conditional_t<std::is_same_v<T, i8>, i32, T>>;

template <class T>
class Tile;

/// A tile with its rows and columns exchanged. A product takes it as it is; a `Tile` made of it is a copy.
template <class T>
struct Transposed {
  using Element = T;
  const Tile<T>& tile;
};

namespace detail {

/// One of a view's dimensions, and where a tile starts in it.
struct TileAxis {
  Node first;
  Node extent;
  Node stride;
};

struct TileFactor {
  ArrayId tile;
  bool is_transposed;
};

TileShape shape_of_tile(const ArrayId& tile);
/// The shape of an operation on the elements of all of these. If `is_in_place`, it must be the first's.
TileShape common_shape(std::initializer_list<TileShape> shapes, bool is_in_place, Where where);
ArrayId declare_tile(const Shape& element, TileShape shape, Where where);
/// Opens a phase over the elements of a shape, which makes the tile `made` unless that is null. Returns the
/// row and the column.
std::array<Node, 2> open_elements(TileShape shape, const ArrayId* made, Where where);
/// In that phase, the element of a tile.
Cell element_of(const ArrayId& tile, Where where);
void move_tile(const ArrayId& tile, const ArrayId& buffer, std::span<const TileAxis> axes, bool stores,
               Where where);
void transpose_tile(const ArrayId& from, const ArrayId& to, Where where);
void add_tile_product(const ArrayId& sum, const TileFactor& left, const TileFactor& right, bool is_bfloat16,
                      Precision precision, Where where);
void reduce_tile(const TileFactor& from, const ArrayId& to, Op combiner, Where where);

template <class T>
TileFactor factor_of(const Tile<T>& tile) {
  return {tile.id(), false};
}
template <class T>
TileFactor factor_of(const Transposed<T>& view) {
  return {view.tile.id(), true};
}

constexpr Op combiner_of(Plus) { return Op::add; }
constexpr Op combiner_of(Minimum) { return Op::min; }
constexpr Op combiner_of(Maximum) { return Op::max; }

template <class Array, int Rank, Contiguous Unit>
std::array<TileAxis, Rank> axes_of(const Viewed<Array, Rank, Unit>& view,
                                   const std::array<At, std::size_t{Rank}>& first) {
  static_assert(Rank >= 2, "a tile lies in the last two dimensions of a view");
  std::array<TileAxis, Rank> axes;
  for (int d = 0; d < Rank; ++d) axes[d] = {first[d].node, view.extent(d).node(), view.stride(d).node()};
  return axes;
}

/// A function of a row and a column. A view can be called so too, but is loaded.
template <class Body>
concept ElementBody = !requires {
  Body::unit_dimension;
}
&&std::invocable<const Body&, Val<i32>, Val<i32>>;

/// What a function of a row, a column and elements returns.
template <class Body, class... T>
using MappedAt =
    typename decltype(to_val(std::declval<const Body&>()(Val<i32>(), Val<i32>(), Val<T>()...)))::Type;

}  // namespace detail

/// A matrix of a fixed shape. Like a `Var`, it keeps what is assigned to it in a loop or a branch, and a copy
/// is another tile. Where tiles meet element by element, one with a single row or column stands for as many
/// as the others have.
template <class T>
class Tile {
  static_assert(detail::Arithmetic<T> || detail::ShortFloat<T>, "a tile's elements are single numbers");

public:
  using Element = T;

  /// Each element is `value`.
  explicit Tile(TileShape shape, Val<T> value = T(0), Where where = Where::here())
      : Tile(
            shape, [&](Val<i32>, Val<i32>) { return value; }, where) {}
  /// Each element is `body(row, column)`.
  template <detail::ElementBody Body>
  Tile(TileShape shape, const Body& body, Where where = Where::here()) : Tile(Undefined{}, shape, where) {
    write(&id_, body, where);
  }
  /// From shared memory, where the rows lie one after another.
  Tile(TileShape shape, Shared<T> from, Where where = Where::here())
      : Tile(
            shape, [&](Val<i32> i, Val<i32> j) -> Val<T> { return from[At(i * shape.columns + j, where)]; },
            where) {}
  /// From the last two dimensions of a view, starting at the indices `first`. What lies outside is zero.
  template <template <class> class Kind, int Rank, Contiguous Unit>
  Tile(TileShape shape, const Viewed<Kind<T>, Rank, Unit>& from,
       const std::array<At, std::size_t{Rank}>& first, Where where = Where::here())
      : Tile(Undefined{}, shape, where) {
    static_assert(std::is_same_v<Kind<T>, In<T>> || std::is_same_v<Kind<T>, InOut<T>>,
                  "a tile is loaded from an InView or an InOutView");
    detail::move_tile(id_, from.flat().id(), detail::axes_of(from, first), false, where);
  }
  Tile(const Transposed<T>& view, Where where = Where::here())
      : Tile(Undefined{}, {view.tile.columns(), view.tile.rows()}, where) {
    detail::transpose_tile(view.tile.id_, id_, where);
  }
  Tile(const Tile& other, Where where = Where::here())
      : Tile(
            other.shape(), [&](Val<i32>, Val<i32>) { return other.element(where); }, where) {}
  ~Tile() = default;

  Tile& operator=(const Tile& other) & {
    if (this != &other) assign([](const Val<T>&, const Val<T>& value) { return value; }, other);
    return *this;
  }

  TileShape shape() const { return detail::shape_of_tile(id_); }
  int rows() const { return shape().rows; }
  int columns() const { return shape().columns; }
  const detail::ArrayId& id() const { return id_; }

  /// A new tile of `body(element, the others' elements...)`.
  template <class Body, class... U>
  auto map(const Body& body, const Tile<U>&... others) const {
    return map_at([&](Val<i32>, Val<i32>, const Val<T>& x, const Val<U>&... y) { return body(x, y...); },
                  others...);
  }
  /// The same of `body(row, column, elements...)`.
  template <class Body, class... U>
  Tile<detail::MappedAt<Body, T, U...>> map_at(const Body& body, const Tile<U>&... others) const {
    return {detail::common_shape({shape(), others.shape()...}, false, {}),
            [&](Val<i32> i, Val<i32> j) {
              return std::apply(body, std::tuple{i, j, element({}), others.element({})...});
            },
            Where{}};
  }
  /// Sets each element to `body(element, the others' elements...)`.
  template <class Body, class... U>
  void assign(const Body& body, const Tile<U>&... others) {
    detail::common_shape({shape(), others.shape()...}, true, {});
    write(nullptr,
          [&](Val<i32>, Val<i32>) {
            return std::apply(body, std::tuple{element({}), others.element({})...});
          },
          {});
  }
  /// A phase that calls `body(row, column, element)` for each element, on any item.
  template <class Body>
  void each(const Body& body, Where where = Where::here()) const {
    visit(
        nullptr, [&](Val<i32> i, Val<i32> j) { body(i, j, element(where)); }, where);
  }

  /// To shared memory, row after row.
  void store(Shared<T> to, Where where = Where::here()) const {
    each([&](Val<i32> i, Val<i32> j, Val<T> x) { to[At(i * columns() + j, where)] = x; }, where);
  }
  /// To a view, as the constructor loads. What lies outside is not written.
  template <template <class> class Kind, int Rank, Contiguous Unit>
  void store(const Viewed<Kind<T>, Rank, Unit>& to, const std::array<At, std::size_t{Rank}>& first,
             Where where = Where::here()) const {
    static_assert(std::is_same_v<Kind<T>, Out<T>> || std::is_same_v<Kind<T>, InOut<T>>,
                  "a tile is stored to an OutView or an InOutView");
    detail::move_tile(id_, to.flat().id(), detail::axes_of(to, first), true, where);
  }

  /// Adds the matrix product of two tiles, of which either may be `transposed`. The order of the additions is
  /// the device's own.
  template <class Left, class Right>
  void add_product(const Left& left, const Right& right, Precision precision = Precision::full,
                   Where where = Where::here()) {
    using Factor = typename Left::Element;
    static_assert(std::is_same_v<Factor, typename Right::Element>,
                  "a product's factors have one type: use cast<T>()");
    static_assert(detail::ShortFloat<Factor> || detail::Float<Factor> || std::is_same_v<Factor, i8>,
                  "a product's factors are half, bfloat16, i8, float or double");
    static_assert(
        std::is_same_v<T, ProductSum<Factor>>,
        "products of half, bfloat16 and float are added in float, of i8 in i32, and of double in double");
    detail::add_tile_product(id_, detail::factor_of(left), detail::factor_of(right),
                             std::is_same_v<Factor, bfloat16>, precision, where);
  }

  /// A tile with one column: for each row, its sum, `Minimum` or `Maximum`.
  template <class Operator = Plus>
  Tile reduce_rows(Operator op = {}, Where where = Where::here()) const {
    return Tile({id_, false}, {rows(), 1}, detail::combiner_of(op), where);
  }
  /// A tile with one row: the same for each column.
  template <class Operator = Plus>
  Tile reduce_columns(Operator op = {}, Where where = Where::here()) const {
    return Tile({id_, true}, {1, columns()}, detail::combiner_of(op), where);
  }

private:
  template <class>
  friend class Tile;
  struct Undefined {};

  Tile(Undefined, TileShape shape, Where where)
      : id_(detail::declare_tile(detail::shape_of<T>, shape, where)) {}
  Tile(const detail::TileFactor& from, TileShape shape, detail::Op combiner, Where where)
      : Tile(Undefined{}, shape, where) {
    static_assert(detail::Integer<T> || detail::Float<T>,
                  "cast this tile to float or to an integer before it is reduced");
    detail::reduce_tile(from, id_, combiner, where);
  }

  Val<T> element(Where where) const {
    Val<T> value;
    detail::load(detail::element_of(id_, where), value.parts());
    return value;
  }

  template <class Body>
  void visit(const detail::ArrayId* made, const Body& body, Where where) const {
    const auto [row, column] = detail::open_elements(shape(), made, where);
    detail::record_body(body, Val<i32>(row), Val<i32>(column));
    detail::close_region();
  }

  template <class Body>
  void write(const detail::ArrayId* made, const Body& body, Where where) {
    const auto set = [&](Val<i32> i, Val<i32> j) {
      Val<T> value = detail::assignable<T>(body(i, j));
      detail::store(detail::element_of(id_, where), value.parts());
    };
    visit(made, set, where);
  }

  detail::ArrayId id_;
};

template <template <class> class Kind, class T, int Rank, Contiguous Unit>
Tile(TileShape, const Viewed<Kind<T>, Rank, Unit>&, const std::array<At, std::size_t{Rank}>&) -> Tile<T>;
template <detail::ElementBody Body>
Tile(TileShape, const Body&) -> Tile<detail::MappedAt<Body>>;

template <class T>
Transposed<T> transposed(const Tile<T>& tile) {
  return {tile};
}

/// A new tile: the matrix product of two, of which either may be `transposed`.
template <class Left, class Right>
Tile<ProductSum<typename Left::Element>> product(const Left& left, const Right& right,
                                                 Precision precision = Precision::full,
                                                 Where where = Where::here()) {
  const auto shape_of = [](const detail::TileFactor& factor) {
    const TileShape shape = detail::shape_of_tile(factor.tile);
    return factor.is_transposed ? TileShape{shape.columns, shape.rows} : shape;
  };
  Tile<ProductSum<typename Left::Element>> sum(
      {shape_of(detail::factor_of(left)).rows, shape_of(detail::factor_of(right)).columns}, 0, where);
  sum.add_product(left, right, precision, where);
  return sum;
}

template <class To, class From>
Tile<To> cast(const Tile<From>& tile) {
  return tile.map([](const Val<From>& x) { return cast<To>(x); });
}

// Arithmetic goes element by element, between two tiles or a tile and a number.

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators
#define SENNIT_TILE_OPERATOR(plain, compound)                                    \
  template <class T>                                                             \
  Tile<T> operator plain(const Tile<T>& a, const Tile<T>& b) {                   \
    return a.map([](const Val<T>& x, const Val<T>& y) { return x plain y; }, b); \
  }                                                                              \
  template <class T, std::convertible_to<Val<T>> Number>                         \
  Tile<T> operator plain(const Tile<T>& a, const Number& b) {                    \
    return a.map([y = Val<T>(b)](const Val<T>& x) { return x plain y; });        \
  }                                                                              \
  template <class T, std::convertible_to<Val<T>> Number>                         \
  Tile<T> operator plain(const Number& a, const Tile<T>& b) {                    \
    return b.map([x = Val<T>(a)](const Val<T>& y) { return x plain y; });        \
  }                                                                              \
  template <class T>                                                             \
  void operator compound(Tile<T>& a, const Tile<T>& b) {                         \
    a.assign([](const Val<T>& x, const Val<T>& y) { return x plain y; }, b);     \
  }                                                                              \
  template <class T>                                                             \
  void operator compound(Tile<T>& a, const std::type_identity_t<Val<T>>& y) {    \
    a.assign([&](const Val<T>& x) { return x plain y; });                        \
  }
// NOLINTEND(bugprone-macro-parentheses)
SENNIT_TILE_OPERATOR(+, +=)
SENNIT_TILE_OPERATOR(-, -=)
SENNIT_TILE_OPERATOR(*, *=)
SENNIT_TILE_OPERATOR(/, /=)
#undef SENNIT_TILE_OPERATOR

}  // namespace sennit
