#pragma once

#include <map>
#include <mutex>

#include "sennit/device.hpp"
#include "sennit/kernels/matmul_plan.hpp"

// Matrix products, on a device's matrix units where it has them. See docs/matmul.md.
namespace sennit {

/// Where an element lies in a product's result. Without a batch, `batch` is 0.
struct MatrixPlace {
  Val<i64> batch;
  Val<i64> row;
  Val<i64> column;
};

/// Products of matrices of T, whose sums an *epilogue* turns into the Results that are stored. `Extra` are
/// more kernel parameters for the epilogue, such as `In<float>` for a bias. Copies share their kernels.
template <class T, class Result = T, class... Extra>
class Matmul {
public:
  using Sum = ProductSum<T>;
  /// It is traced for each kernel that is needed, so what it captures must last.
  using Epilogue = std::function<Val<Result>(Val<Sum>, const MatrixPlace&, Extra...)>;

  /// Without an epilogue, the sums are cast.
  explicit Matmul(Precision precision = Precision::full) : precision_(precision) {}
  explicit Matmul(Epilogue epilogue, Precision precision = Precision::full)
      : epilogue_(std::move(epilogue)), precision_(precision) {}

  /// Sets `c` to the product of `a` and `b`, without waiting.
  void operator()(const Stream& stream, const View<T, 2>& a, const View<T, 2>& b, const View<Result, 2>& c,
                  detail::Accepted<Extra>... extra) const {
    (*this)(stream, as_batch(a), as_batch(b), as_batch(c), extra...);
  }

  /// The same for each index of the first dimension.
  void operator()(const Stream& stream, const View<T, 3>& a, const View<T, 3>& b, const View<Result, 3>& c,
                  detail::Accepted<Extra>... extra) const {
    detail::matrices::check_product(a.extents(), b.extents(), c.extents(), c.strides());
    const auto [batches, rows, columns] = c.extents();
    if (batches == 0 || rows == 0 || columns == 0) return;
    const auto [blocking, parts, span, transposes_left, transposes_right] =
        plan_product(stream.device(), factor(), c.extents(), a.extents()[2]);
    const auto [left, is_left_transposed] = arranged(stream, a, transposes_left);
    const auto [right, is_right_transposed] = arranged(stream, b, transposes_right);
    const Form form{blocking, is_left_transposed, is_right_transposed};
    const i64 groups = blocking.tiles(c.extents()) * parts;
    if (parts == 1) {
      const auto& whole =
          kept(kernels_->whole, form, [&] { return make_product<Result, Extra...>(form, epilogue_); });
      return stream.launch(whole, groups, left, right, c, 1, span, extra...);
    }
    const View<Sum, 3> sums(stream.temporary<Sum>(batches * parts * rows * columns),
                            {batches * parts, rows, columns});
    stream.launch(kept(kernels_->partial, form, [&] { return make_product<Sum>(form, {}); }), groups, left,
                  right, sums, parts, span);
    stream.launch(kept(kernels_->total, 0, [&] { return make_total(); }), batches * rows * columns,
                  sums.buffer(), parts, c, extra...);
  }

  /// The kernel that a device with these traits has for large matrices in C's order.
  AnyKernel kernel(const Traits& traits) const {
    return make_product<Result, Extra...>(
        {detail::matrices::largest_blocking(traits, factor()), false, false}, epilogue_);
  }

private:
  using Blocking = detail::matrices::Blocking;
  /// With whether each factor is transposed.
  using Form = std::tuple<Blocking, bool, bool>;
  template <class Stored>
  using Results = OutView<Stored, 3, Contiguous::none>;
  template <class Stored, class... More>
  using Product = Kernel<InView<T, 3>, InView<T, 3>, Results<Stored>, Val<i32>, Val<i64>, More...>;
  using Total = Kernel<In<Sum>, Val<i32>, Results<Result>, Extra...>;

  struct Kernels {
    std::mutex mutex;
    std::map<Form, Product<Result, Extra...>> whole;
    std::map<Form, Product<Sum>> partial;
    std::map<int, Total> total;
  };

  template <class Stored, class... More>
  Product<Stored, More...> make_product(
      const Form& form,
      const std::type_identity_t<std::function<Val<Stored>(Val<Sum>, const MatrixPlace&, More...)>>& epilogue)
      const {
    const Blocking blocking = std::get<0>(form);
    const auto body = [&](Group g, InView<T, 3> a, InView<T, 3> b, Results<Stored> c, Val<i32> parts,
                          Val<i64> span, More... more) {
      const auto corner = detail::matrices::corner_of(g.id(), blocking, c.extent(1), c.extent(2));
      const Val<i64> batch = corner[0] / parts, top = corner[1], left = corner[2];
      const Val<i64> first = corner[0] % parts * span;
      Tile<Sum> sums({blocking.rows, blocking.columns});
      loop(first, min(first + span, a.extent(std::get<1>(form) ? 1 : 2)), blocking.depth, [&](Val<i64> k) {
        with_tile(a, std::get<1>(form), {blocking.rows, blocking.depth}, {batch, top, k}, [&](const auto& x) {
          with_tile(b, std::get<2>(form), {blocking.depth, blocking.columns}, {batch, k, left},
                    [&](const auto& y) { sums.add_product(x, y, precision_); });
        });
      });
      const auto finish = [&](Val<i32> i, Val<i32> j, Val<Sum> sum) -> Val<Stored> {
        if (!epilogue) return cast<Stored>(sum);
        const MatrixPlace place{batch, top + i, left + j};
        Var<Stored> result;
        when((place.row < c.extent(1)) & (place.column < c.extent(2)),
             [&] { result = epilogue(sum, place, more...); });
        return result;
      };
      if constexpr (std::is_same_v<Stored, Sum>) {
        if (!epilogue) return sums.store(c, {corner[0], top, left});
      }
      sums.map_at(finish).store(c, {corner[0], top, left});
    };
    return sennit::kernel("matmul", GroupSize{blocking.items, blocking.resident_groups}, body,
                          {.labels = {"a", "b", "c", "parts", "span"}});
  }

  /// Loads a tile of a factor, which lies in the view as it is or transposed.
  template <Contiguous Unit, class Use>
  static void with_tile(const InView<T, 3, Unit>& view, bool is_transposed, TileShape shape,
                        const std::array<Val<i64>, 3>& first, const Use& use) {
    if (!is_transposed) return use(Tile<T>(shape, view, {first[0], first[1], first[2]}));
    use(transposed(Tile<T>({shape.columns, shape.rows}, view, {first[0], first[2], first[1]})));
  }

  /// Adds the parts of each sum, in their order.
  Total make_total() const {
    const auto body = [&](Val<i64> i, In<Sum> sums, Val<i32> parts, Results<Result> c, Extra... extra) {
      const Val<i64> size = c.extent(1) * c.extent(2);
      const MatrixPlace place{i / size, i % size / c.extent(2), i % c.extent(2)};
      Var<Sum> sum;
      loop(0, parts, [&](Val<i32> part) { sum += sums[(place.batch * parts + part) * size + i % size]; });
      c(place.batch, place.row, place.column) =
          epilogue_ ? epilogue_(sum, place, extra...) : cast<Result>(Val<Sum>(sum));
    };
    return for_each("matmul_total", body, {.labels = {"sums", "parts", "c"}});
  }

  template <class Map, class Make>
  const typename Map::mapped_type& kept(Map& map, const typename Map::key_type& key, const Make& make) const {
    const std::lock_guard lock(kernels_->mutex);
    const auto found = map.find(key);
    return found != map.end() ? found->second : map.emplace(key, make()).first->second;
  }

  detail::matrices::Factor factor() const {
    return {std::is_same_v<T, half>         ? "half"
            : std::is_same_v<T, bfloat16>   ? "bfloat16"
            : std::is_same_v<T, i8>         ? "i8"
            : std::is_same_v<T, double>     ? "double"
            : precision_ == Precision::tf32 ? "tf32"
                                            : "float",
            sizeof(T),
            static_cast<int>(sizeof(Sum) + (epilogue_ || !std::is_same_v<Result, Sum> ? sizeof(Result) : 0))};
  }

  template <class Element>
  static View<Element, 3> as_batch(const View<Element, 2>& view) {
    return {
        view.buffer(), {1, view.extents()[0], view.extents()[1]}, {0, view.strides()[0], view.strides()[1]}};
  }

  /// A factor as the kernels want it, and whether that is transposed.
  static std::pair<View<T, 3>, bool> arranged(const Stream& stream, const View<T, 3>& given,
                                              std::optional<bool> is_transposed) {
    const Device device = stream.device();
    const auto way = detail::matrices::arrange(given.extents(), given.strides());
    const View<T, 3> view(given.buffer(), way.extents, way.strides);
    const auto copy =
        copy_for(device.traits(), way, is_transposed, given.buffer().region().offset, sizeof(T));
    if (!copy) return {view, way.is_transposed};
    const bool turns = copy->is_transposed != way.is_transposed;
    const Blocking blocking = detail::matrices::copy_blocking(device.traits(), sizeof(T));
    const auto [batches, lines, length] = copy->extents;
    const i64 distinct = copy->strides[0] == 0 ? 1 : batches;
    const View<T, 3> packed(stream.temporary<T>(distinct * lines * copy->strides[1]), copy->extents,
                            copy->strides);
    stream.launch(device.cached(turns ? "turned" : "", [&] { return make_copy(blocking, turns); }),
                  blocking.tiles({distinct, lines, length}), view, packed);
    return {packed, copy->is_transposed};
  }

  static auto make_copy(const Blocking& blocking, bool turns) {
    const auto body = [&](Group g, InView<T, 3, Contiguous::none> from, OutView<T, 3> to) {
      const auto corner = detail::matrices::corner_of(g.id(), blocking, to.extent(1), to.extent(2));
      with_tile(from, turns, {blocking.rows, blocking.columns}, corner, [&](const Tile<T>& tile) {
        tile.store(to, {corner[0], corner[1], corner[2]});
      });
    };
    return sennit::kernel("matmul_copy", GroupSize{blocking.items}, body, {.labels = {"from", "to"}});
  }

  Epilogue epilogue_;
  Precision precision_;
  std::shared_ptr<Kernels> kernels_ = std::make_shared<Kernels>();
};

/// Sets `c` to the product of `a` and `b`, without waiting. With three dimensions, the first is a batch.
template <class T, class Result, int Rank>
void matmul(const Stream& stream, const View<T, Rank>& a, const View<T, Rank>& b, const View<Result, Rank>& c,
            Precision precision = Precision::full) {
  static_assert(Rank == 2 || Rank == 3, "matmul takes matrices, or batches of them");
  stream.device().cached(precision == Precision::full ? "" : "tf32",
                         [&] { return Matmul<T, Result>(precision); })(stream, a, b, c);
}

}  // namespace sennit
