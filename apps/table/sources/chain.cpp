#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>

#include "table/sources/source.hpp"
#include "table/table.hpp"

// Several files as one table. Each has found its own types, so a column may be all nulls in one file, or
// whole numbers where another has fractions.
namespace sennit::app {
namespace {

/// Nothing if no column holds both.
std::optional<Field> field_for_both(Field first, const Field& other) {
  using enum ColumnType;
  if ((first.type == carried) != (other.type == carried)) return std::nullopt;
  if (other.type == empty || (first.type == float64 && other.type == int64 && other.arrow_type.empty()))
    return first;
  if (first.type == empty || (first.type == int64 && first.arrow_type.empty() && other.type == float64)) {
    Field wider = other;
    wider.name = first.name;
    return wider;
  }
  if (first.type != other.type || first.scale != other.scale || first.arrow_type != other.arrow_type)
    return std::nullopt;
  first.precision = std::max(first.precision, other.precision);
  return first;
}

void integers_to_reals(const Target& target, const std::string& name) {
  for (std::int64_t& value : target.values<std::int64_t>()) {
    if (Int128(double(value)) != value)
      throw std::runtime_error(
          fmt::format("column {} must be float64 to match the other files, which would round {}",
                      in_quotes(name), value));
    value = std::bit_cast<std::int64_t>(double(value));
  }
}

class ChainSource final : public Source {
public:
  explicit ChainSource(std::vector<NamedSource> parts)
      : parts_(std::move(parts)), names_(parts_[0].source->names()) {
    for (const NamedSource& part : parts_) {
      const std::vector<std::string> own = part.source->names();
      if (own.size() != names_.size())
        throw std::runtime_error(fmt::format("'{}' has {} columns, but '{}' has {}", parts_[0].path.string(),
                                             names_.size(), part.path.string(), own.size()));
      std::vector<std::size_t>& places = places_.emplace_back();
      for (const std::string& name : names_)
        places.push_back(own == names_ ? places.size()
                                       : in_member(part.path, [&] { return find_column(own, name); }));
    }
  }

  std::vector<std::string> names() const override { return names_; }

  std::vector<Field> fields(std::span<const std::size_t> columns) override {
    std::vector<Field> common = fields_in(0, columns);
    for (std::size_t part = 1; part < parts_.size(); ++part) {
      const std::vector<Field> own = fields_in(part, columns);
      for (std::size_t i = 0; i < common.size(); ++i) {
        const std::optional<Field> both = field_for_both(common[i], own[i]);
        if (!both)
          throw std::runtime_error(fmt::format("in '{}', {}; but in the files before it, {}",
                                               parts_[part].path.string(), describe(own[i]),
                                               describe(common[i])));
        common[i] = *both;
      }
    }
    return common;
  }

  Pieces read(std::span<const std::size_t> columns) override {
    return [this, chosen = std::vector(columns.begin(), columns.end()), part = std::size_t(0),
            next = read_part(0, columns)]() mutable {
      std::optional<Piece> piece = next();
      while (!piece && ++part < parts_.size()) piece = (next = read_part(part, chosen))();
      return piece;
    };
  }

private:
  std::vector<std::size_t> places_in(std::size_t part, std::span<const std::size_t> columns) const {
    std::vector<std::size_t> places(columns.size());
    std::ranges::transform(columns, places.begin(),
                           [&](std::size_t column) { return places_[part][column]; });
    return places;
  }

  std::vector<Field> fields_in(std::size_t part, std::span<const std::size_t> columns) const {
    return in_member(parts_[part].path,
                     [&] { return parts_[part].source->fields(places_in(part, columns)); });
  }

  /// A piece's tasks become one, so that its integers can be converted afterwards.
  Pieces read_part(std::size_t part, std::span<const std::size_t> columns) {
    const std::vector<Field> own = fields_in(part, columns), common = fields(columns);
    std::map<std::size_t, std::string> widened;
    for (std::size_t i = 0; i < own.size(); ++i)
      if (own[i].type == ColumnType::int64 && common[i].is_floating()) widened[i] = own[i].name;
    return [path = parts_[part].path, widened, next = parts_[part].source->read(places_in(part, columns))] {
      std::optional<Piece> piece = in_member(path, next);
      if (!piece) return piece;
      piece->tasks = {[path, widened, tasks = piece->tasks](std::span<Target> targets) {
        in_member(path, [&] {
          for (const Piece::Task& task : tasks) task(targets);
          for (const auto& [i, name] : widened) integers_to_reals(targets[i], name);
        });
      }};
      return piece;
    };
  }

  std::vector<NamedSource> parts_;
  std::vector<std::string> names_;
  std::vector<std::vector<std::size_t>> places_;  ///< in each part, of the table's columns
};

}  // namespace

std::unique_ptr<Source> chain_sources(std::vector<NamedSource> parts) {
  return std::make_unique<ChainSource>(std::move(parts));
}

}  // namespace sennit::app
