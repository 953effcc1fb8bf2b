#include "sem/output/vtk.hpp"

#include <fmt/core.h>

#include <bit>

#include "sem/ranks/joint_file.hpp"

namespace sennit::sem {
namespace {

std::int64_t points_per_cell(VtkCell kind) {
  return kind == VtkCell::quadrilateral ? 4 : kind == VtkCell::hexahedron ? 8 : 27;
}

/// The raw arrays at the end of a file, each after its length in bytes. They are referred to, not copied.
class Appendix {
public:
  explicit Appendix(Ranks& ranks) : ranks_(ranks) {}

  /// Returns the XML element that describes the array.
  template <class T>
  std::string add(std::string_view type, std::string_view name, std::span<const T> values,
                  std::int64_t items) {
    const std::uint64_t count = ranks_.count(values.size());
    std::string element = fmt::format(
        "<DataArray type='{}' Name='{}' NumberOfComponents='{}' format='appended' offset='{}'/>\n", type,
        name, count / items, size_);
    arrays_.push_back({count * sizeof(T), bytes_in(values)});
    size_ += sizeof(std::uint64_t) + count * sizeof(T);
    return element;
  }

  void append_to(std::vector<std::string_view>& pieces) const {
    for (const Array& array : arrays_) {
      pieces.push_back(once(ranks_, bytes_in(std::span(&array.size, 1))));
      pieces.push_back(array.own);
    }
  }

private:
  struct Array {
    std::uint64_t size;
    std::string_view own;
  };

  Ranks& ranks_;
  std::vector<Array> arrays_;
  std::size_t size_ = 0;
};

template <class Index>
std::vector<Index> shifted(std::span<const std::int32_t> indices, std::int64_t shift) {
  std::vector<Index> result(indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i) result[i] = static_cast<Index>(indices[i] + shift);
  return result;
}

}  // namespace

void write_vtu(const std::filesystem::path& path, const VtkGrid& grid, std::span<const VtkField> fields,
               Ranks& ranks) {
  const std::int64_t each = points_per_cell(grid.kind);
  const std::vector<VtkCell> kinds(grid.connectivity.size() / each, grid.kind);
  const std::int64_t points = ranks.count(grid.points.size() / 3), cells = ranks.count(kinds.size());
  const std::int64_t first_point = ranks.count_before(std::ssize(grid.points) / 3);
  const std::int64_t first_cell = ranks.count_before(std::ssize(kinds));
  std::vector<std::int64_t> ends(kinds.size());
  for (std::int64_t cell = 0; cell < std::ssize(ends); ++cell) ends[cell] = (first_cell + cell + 1) * each;
  std::vector<std::int32_t> narrow;
  std::vector<std::int64_t> wide;
  if (points > INT32_MAX) {
    wide = shifted<std::int64_t>(grid.connectivity, first_point);
  } else if (!ranks.is_root()) {
    narrow = shifted<std::int32_t>(grid.connectivity, first_point);
  }

  Appendix appendix(ranks);
  std::string xml = fmt::format(
      "<?xml version='1.0'?>\n<VTKFile type='UnstructuredGrid' version='1.0' byte_order='{}' "
      "header_type='UInt64'>\n"
      "<UnstructuredGrid>\n<Piece NumberOfPoints='{}' NumberOfCells='{}'>\n",
      std::endian::native == std::endian::little ? "LittleEndian" : "BigEndian", points, cells);
  xml += "<Points>\n" + appendix.add<float>("Float32", "position", grid.points, points) + "</Points>\n";
  xml += "<Cells>\n" +
         (points <= INT32_MAX
              ? appendix.add<std::int32_t>("Int32", "connectivity",
                                           ranks.is_root() ? grid.connectivity : narrow, cells * each)
              : appendix.add<std::int64_t>("Int64", "connectivity", wide, cells * each));
  xml += appendix.add<std::int64_t>("Int64", "offsets", ends, cells);
  xml += appendix.add<VtkCell>("UInt8", "types", kinds, cells) + "</Cells>\n";
  for (const bool on_cells : {false, true}) {
    std::string arrays;
    for (const VtkField& field : fields)
      if (field.on_cells == on_cells)
        arrays += appendix.add("Float32", field.name, field.values, on_cells ? cells : points);
    xml += fmt::format("<{0}>\n{1}</{0}>\n", on_cells ? "CellData" : "PointData", arrays);
  }
  xml += "</Piece>\n</UnstructuredGrid>\n<AppendedData encoding=\"raw\">\n_";

  std::vector<std::string_view> pieces{once(ranks, xml)};
  appendix.append_to(pieces);
  pieces.push_back(once(ranks, "\n</AppendedData>\n</VTKFile>\n"));
  write_jointly(ranks, path, pieces);
}

void write_pvd(const std::filesystem::path& path, std::span<const VtkFrame> frames) {
  std::string xml = "<?xml version='1.0'?>\n<VTKFile type='Collection' version='1.0'>\n<Collection>\n";
  for (const VtkFrame& frame : frames)
    xml += fmt::format("<DataSet timestep='{:.12g}' file='{}'/>\n", frame.time, frame.file_name);
  app::write_file(path, xml + "</Collection>\n</VTKFile>\n");
}

}  // namespace sennit::sem
