#include "sem/case/stations.hpp"

#include <fmt/core.h>

#include <map>

#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

/// Names become part of file names.
std::string read_name(Line& row, std::string_view what) {
  constexpr std::size_t longest = 64;
  const std::string_view name = row.word(what);
  if (name.empty() || name.size() > longest || name.find('/') != name.npos)
    row.fail(fmt::format("{} must have 1 to {} characters and no '/', as it names the output files", what,
                         longest));
  return std::string(name);
}

Station read_station(Line row, const Geography& geography) {
  if (const std::size_t columns = row.count_words(); columns < 6) {
    row.fail(fmt::format("expected 'name network latitude longitude elevation burial', but found {} column{}",
                         columns, columns == 1 ? "" : "s"));
  }
  Station station;
  station.name = read_name(row, "the station's name");
  station.network = read_name(row, "the network");
  station.latitude = row.real("the latitude");
  station.longitude = row.real("the longitude");
  row.real("the elevation");
  station.position = geography.place(station.latitude, station.longitude, row.real("the burial"), 1);
  return station;
}

}  // namespace

std::vector<Station> read_stations(const std::filesystem::path& path, const Geography& geography,
                                   const Warn& warn) {
  TextFile file(path);
  std::vector<Station> stations;
  std::map<std::string, Line> rows;
  while (const auto row = file.next()) {
    Station station = read_station(*row, geography);
    const std::string code = station.network + "." + station.name;
    const auto [first, is_new] = rows.emplace(code, *row);
    if (!is_new && first->second.text() != row->text())
      row->fail(fmt::format("station {} is also at {}; their files would have one name", code,
                            first->second.where()));

    if (!is_new) {
      warn(
          fmt::format("{}: dropped station {}, which repeats {}", row->where(), code, first->second.where()));
    } else if (!geography.covers(station.latitude, station.longitude)) {
      warn(fmt::format("{}: dropped station {}, which {}", row->where(), code,
                       geography.explain_outside(station.latitude, station.longitude)));
    } else {
      stations.push_back(std::move(station));
    }
  }
  return stations;
}

}  // namespace sennit::sem
