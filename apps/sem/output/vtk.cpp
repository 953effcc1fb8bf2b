#include "sem/output/vtk.hpp"

#include <fmt/core.h>

#include <bit>

#include "common/output_file.hpp"

namespace sennit::sem {
namespace {

std::size_t points_per_cell(VtkCell kind) {
  return kind == VtkCell::quadrilateral ? 4 : kind == VtkCell::hexahedron ? 8 : 27;
}

/// The raw arrays at the end of a file, each after its length in bytes. They are referred to, not copied.
class Appendix {
public:
  /// Returns the XML element that describes the array.
  template <class T>
  std::string add(std::string_view type, std::string_view name, std::span<const T> values,
                  std::size_t components = 1) {
    std::string element = fmt::format(
        "<DataArray type='{}' Name='{}' NumberOfComponents='{}' format='appended' offset='{}'/>\n", type,
        name, components, size_);
    arrays_.push_back({values.size_bytes(), reinterpret_cast<const char*>(values.data())});
    size_ += sizeof(std::uint64_t) + values.size_bytes();
    return element;
  }

  void append_to(std::vector<std::string_view>& pieces) const {
    for (const Array& array : arrays_) {
      pieces.emplace_back(reinterpret_cast<const char*>(&array.size), sizeof array.size);
      pieces.emplace_back(array.bytes, array.size);
    }
  }

private:
  struct Array {
    std::uint64_t size;
    const char* bytes;
  };

  std::vector<Array> arrays_;
  std::size_t size_ = 0;
};

}  // namespace

void write_vtu(const std::filesystem::path& path, const VtkGrid& grid, std::span<const VtkField> fields) {
  const std::size_t points = grid.points.size() / 3;
  const std::size_t cells = grid.connectivity.size() / points_per_cell(grid.kind);
  const std::vector<VtkCell> kinds(cells, grid.kind);
  std::vector<std::int64_t> ends(cells);
  for (std::size_t cell = 0; cell < cells; ++cell) ends[cell] = (cell + 1) * points_per_cell(grid.kind);

  Appendix appendix;
  std::string xml = fmt::format(
      "<?xml version='1.0'?>\n<VTKFile type='UnstructuredGrid' version='1.0' byte_order='{}' "
      "header_type='UInt64'>\n"
      "<UnstructuredGrid>\n<Piece NumberOfPoints='{}' NumberOfCells='{}'>\n",
      std::endian::native == std::endian::little ? "LittleEndian" : "BigEndian", points, cells);
  xml += "<Points>\n" + appendix.add<float>("Float32", "position", grid.points, 3) + "</Points>\n";
  xml += "<Cells>\n" + appendix.add<std::int32_t>("Int32", "connectivity", grid.connectivity);
  xml += appendix.add<std::int64_t>("Int64", "offsets", ends);
  xml += appendix.add<VtkCell>("UInt8", "types", kinds) + "</Cells>\n";
  for (const bool on_cells : {false, true}) {
    std::string arrays;
    for (const VtkField& field : fields)
      if (field.on_cells == on_cells)
        arrays += appendix.add("Float32", field.name, field.values,
                               field.values.size() / (on_cells ? cells : points));
    xml += fmt::format("<{0}>\n{1}</{0}>\n", on_cells ? "CellData" : "PointData", arrays);
  }
  xml += "</Piece>\n</UnstructuredGrid>\n<AppendedData encoding=\"raw\">\n_";

  std::vector<std::string_view> pieces{xml};
  appendix.append_to(pieces);
  pieces.emplace_back("\n</AppendedData>\n</VTKFile>\n");
  app::write_file(path, pieces);
}

void write_pvd(const std::filesystem::path& path, std::span<const VtkFrame> frames) {
  std::string xml = "<?xml version='1.0'?>\n<VTKFile type='Collection' version='1.0'>\n<Collection>\n";
  for (const VtkFrame& frame : frames)
    xml += fmt::format("<DataSet timestep='{:.12g}' file='{}'/>\n", frame.time, frame.file_name);
  app::write_file(path, xml + "</Collection>\n</VTKFile>\n");
}

}  // namespace sennit::sem
