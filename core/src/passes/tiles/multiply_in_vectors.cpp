// A product on a CPU, as in Goto and van de Geijn, "Anatomy of high-performance matrix multiplication", 2008.
// A block of sums stays in vector registers for the whole depth. A strip of the right factor stays in the
// first level of cache, while the left one streams past it.

#include <numeric>

#include "passes/tiles/tile_writer.hpp"

namespace sennit::passes {
namespace {

using namespace ir;

class VectorProduct {
public:
  VectorProduct(const TileWriter& tiles, const Product& product)
      : tiles_(tiles),
        out_(tiles.out),
        product_(product),
        type_(sum_type(product.factor)),
        lanes_(tiles.target.vector_bytes / bytes_of(type_)),
        // Three quarters of the registers hold sums. A squarer block loads less for each product.
        block_vectors_(tiles.target.vector_registers() == 32 && product.columns % (4 * lanes_) == 0 ? 4 : 2),
        block_rows_(tiles.target.vector_registers() * 3 / 4 / block_vectors_),
        left_(prepared(product.left, product.rows, product.depth, product.left_runs_in_depth)),
        right_(prepared(product.right, product.depth, product.columns, !product.right_runs_in_depth)) {}

  void write() {
    const int width = block_vectors_ * lanes_;
    int done = product_.columns / width * width;
    tiles_.count(done, width, [&](Id column) { write_strip(column, block_vectors_, lanes_); });
    if (const int vectors = (product_.columns - done) / lanes_; vectors > 0) {
      write_strip(tiles_.number(done), vectors, lanes_);
      done += vectors * lanes_;
    }
    for (int lanes = lanes_ / 2; lanes > 0; lanes /= 2) {
      if (done + lanes > product_.columns) continue;
      write_strip(tiles_.number(done), 1, lanes);
      done += lanes;
    }
  }

private:
  /// A matrix of the sums' type, row by row.
  struct Rows {
    int array;
    int pitch;
  };

  /// A factor itself if it lies so, and else a copy.
  Rows prepared(const TileOperation::Operand& factor, int rows, int columns, bool lies_in_rows) const {
    if (lies_in_rows && tiles_.type_of(factor.tile) == type_)
      return {factor.tile, tiles_.home(factor.tile).storage.pitch};
    const int pitch = columns + 64 / bytes_of(type_);
    const int copy = tiles_.scratch(Role::shared, "factor", type_, rows * pitch);
    tiles_.for_elements(rows, columns, false, [&](const Element& at) {
      const Id value = widen_factor(out_, product_.factor,
                                    tiles_.load(factor.tile, tiles_.cell(factor, at.row, at.column)));
      tiles_.store(copy, tiles_.scaled(at.row, pitch, at.column), value);
    });
    return {copy, pitch};
  }

  /// An access at a fixed distance from `index`. Its neighbours share the index, and so a register.
  Instruction access(Op op, const Rows& matrix, Id index, int row, int column, int lanes) const {
    const int size = bytes_of(type_);
    return {.op = op,
            .type = type_,
            .operands = {index},
            .access = {matrix.array, size, (row * matrix.pitch + column) * size},
            .where = tiles_.where,
            .lanes = lanes};
  }

  /// Unsigned, so that no pass narrows it: to 32 bits, a compiler must add each distance by itself.
  Id index_in(const Rows& matrix, Id row, Id column) const {
    return tiles_.scaled(out_.cast(Scalar::u64, row), matrix.pitch, out_.cast(Scalar::u64, column));
  }

  void write_strip(Id column, int vectors, int lanes) {
    const int whole = product_.rows / block_rows_ * block_rows_;
    tiles_.count(whole, block_rows_, [&](Id row) { write_block(row, block_rows_, column, vectors, lanes); });
    if (whole < product_.rows)
      write_block(tiles_.number(whole), product_.rows - whole, column, vectors, lanes);
  }

  void write_block(Id row, int rows, Id column, int vectors, int lanes) {
    const Rows result{product_.result, tiles_.home(product_.result).storage.pitch};
    const Id corner = index_in(result, row, column);
    const auto access_sum = [&](Op op, int i) {
      return access(op, result, corner, i / vectors, i % vectors * lanes, lanes);
    };
    std::vector<Id> sums(rows * vectors);
    for (int i = 0; i < std::ssize(sums); ++i)
      sums[i] = out_.variable(out_.append(access_sum(Op::load, i)), lanes);

    const int terms = std::gcd(product_.depth, 4);
    const int blocks = product_.rows / block_rows_;
    const int strips = product_.columns / (block_vectors_ * lanes_);
    const int rounds = product_.depth / terms;
    out_.loop(out_.number(Scalar::u64, 0), out_.number(Scalar::u64, rounds), out_.number(Scalar::u64, 1),
              [&](Id round) {
                if (rows == block_rows_ && vectors == block_vectors_) {
                  const Id step = tiles_.scaled(tiles_.divide(column, block_vectors_ * lanes_).first, blocks,
                                                tiles_.divide(row, block_rows_).first);
                  tiles_.prefetch(step, blocks * strips, round, rounds);
                }
                const Id k = out_.apply(Op::mul, round, terms);
                const Id left = index_in(left_, row, k);
                const Id right = index_in(right_, k, column);
                for (int term = 0; term < terms; ++term) add_term(sums, left, right, term, vectors, lanes);
              });

    for (int i = 0; i < std::ssize(sums); ++i) {
      Instruction store = access_sum(Op::store, i);
      store.operands.push_back(out_.get(sums[i]));
      out_.append(std::move(store));
    }
  }

  void add_term(const std::vector<Id>& sums, Id left, Id right, int term, int vectors, int lanes) {
    std::vector<Id> row(vectors);
    for (int j = 0; j < vectors; ++j)
      row[j] = out_.append(access(Op::load, right_, right, term, j * lanes, lanes));
    for (int i = 0; i < std::ssize(sums) / vectors; ++i) {
      const Id scale = out_.append(access(Op::load, left_, left, i, term, 1));
      for (int j = 0; j < vectors; ++j) {
        const Id sum = sums[i * vectors + j];
        out_.set(sum, multiply_add(out_, scale, row[j], out_.get(sum), tiles_.target.has_fma));
      }
    }
  }

  const TileWriter& tiles_;
  Builder& out_;
  const Product& product_;
  const Scalar type_;
  const int lanes_;
  const int block_vectors_;
  const int block_rows_;
  const Rows left_;
  const Rows right_;
};

}  // namespace

void TileWriter::multiply_in_vectors(const Product& product) const { VectorProduct(*this, product).write(); }

}  // namespace sennit::passes
