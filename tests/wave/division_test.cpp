// Meshes of which each rank reads, holds and writes only a part.

#include <fmt/format.h>

#include <cstring>
#include <numeric>

#include "sem/division/division.hpp"
#include "sem/mesh_input/import.hpp"
#include "sem/mesh_input/mesh_files.hpp"
#include "sem/text/fortran_record.hpp"
#include "sem/text/text_file.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "thread_ranks.hpp"

namespace sennit::sem::testing {
namespace {

void on_each_rank(int count, const std::function<void(Ranks&)>& work) {
  on_thread_ranks(count, [&](ThreadRank& rank) {
    work(rank);
    return std::vector<Seismogram>();
  });
}

/// Every element gets nodes of its own, and the rows are in falling order. Material 2 is water.
void write_mesh(const test::Scratch& folder, const Mesh& mesh) {
  const std::size_t count = mesh.element_count();
  std::string nodes = fmt::format("{}\n", 8 * count), elements = fmt::format("# a comment\n{}\n", count),
              materials;
  for (std::size_t element = count; element-- > 0;) {
    elements += fmt::format("\n{}", element + 1);
    for (const int corner : corner_cycle) {
      nodes += fmt::format("{} {}\n", 8 * element + corner + 1,
                           fmt::join(mesh.nodes[mesh.corner(element, corner)], " "));
      elements += fmt::format(" {}", 8 * element + corner + 1);
    }
    materials +=
        fmt::format("{} {}\n", element + 1, mesh.material_of(element).medium == Medium::fluid ? 2 : 1);
  }
  const auto write_faces = [&](const std::string& name, std::span<const Face> faces) {
    std::string text = fmt::format("{}\n", faces.size());
    for (const Face face : faces) {
      text += std::to_string(face.element + 1);
      for (int corner = 0; corner < 8; ++corner) {
        if ((corner >> face.axis() & 1) == face.side % 2)
          text += fmt::format(" {}", 8 * face.element + corner + 1);
      }
      text += "\n";
    }
    folder.write(name, text);
  };
  folder.write("nodes_coords_file", nodes);
  folder.write("mesh_file", elements);
  folder.write("materials_file", materials);
  folder.write("nummaterial_velocity_file", "2 1 2500 5200 3000 50 30 0\n1 2 1000 1500 0 9999 9999 0\n");
  write_faces("absorbing_surface_file_xmin", mesh.side_faces);
  for (const std::string side : {"xmax", "ymin", "ymax"}) write_faces("absorbing_surface_file_" + side, {});
  write_faces("absorbing_surface_file_bottom", mesh.bottom_faces);
  write_faces("free_surface_file", mesh.top_faces);
}

Case on_mesh_in(const test::Scratch& folder, Case simulation, Ranks& ranks) {
  simulation.mesh = read_mesh(folder.path(), {.ranks = &ranks});
  divide_mesh(simulation.mesh, ranks, Lossy::by_q);
  return simulation;
}

TEST_CASE(
    "ranks that each read a part of a mesh give the places and seismograms of one, and resume each other") {
  Case simulation = sea_floor_case();
  simulation.settings.steps = 24;
  simulation.mesh = box_mesh({9, 3, 4}, {{}, {9000, 3000, 4000}}, {Medium::solid, rock});
  simulation.mesh.materials.push_back({Medium::fluid, water});
  // A floor of stairs ties long chains of elements together.
  for (int element = 0; element < 108; ++element)
    simulation.mesh.element_material[element] = element / 27 >= 2 + element % 9 / 4 ? 1 : 0;
  scramble(simulation.mesh);
  simulation.stations.push_back({"XX", "corner", {2000, 1000, 3000, true}});
  simulation.stations.push_back({"XX", "outside", {-300, 500, 1500}});
  const test::Scratch folder;
  write_mesh(folder, simulation.mesh);
  const Case whole = on_mesh_in(folder, simulation, alone());
  Solver one(host_device(), whole, {.order = 2});
  one.advance(24);

  const std::filesystem::path checkpoint = folder.path() / "checkpoint.bin";
  std::vector<Seismogram> seismograms;
  for (const int count : {4, 1, 7}) {
    seismograms = on_thread_ranks(count, [&](ThreadRank& rank) {
      const Case part = on_mesh_in(folder, simulation, rank);
      CHECK((part.mesh.element_count() < 108) == (count > 1));
      CHECK(part.mesh.whole_count() == 108);
      Solver solver(host_device(), part, {.order = 2});
      std::vector<std::int32_t> elements;
      for (const Placement& station : solver.survey().stations) {
        CHECK(station.element_number == one.survey().stations[elements.size()].element_number);
        CHECK(station.position == one.survey().stations[elements.size()].position);
        elements.push_back(station.element);
      }
      const std::uint64_t fingerprint = joint_fingerprint_of(part, 2, false);
      if (count != 4)
        solver.restore(read_run_state(checkpoint_state, checkpoint, part.mesh, fingerprint, elements));
      solver.advance(8);
      write_run_state(checkpoint_state, checkpoint, part.mesh, fingerprint, 0, solver.save());
      return solver.seismograms();
    });
  }
  CHECK(misfit(seismograms, one.seismograms()) < rounding_of(simulation));
}

TEST_CASE("a state holds each point once") {
  const Case simulation = box_case({3, 2, 2}, {Medium::solid, rock}, 0.012, 4);
  std::size_t bytes = 0;
  for (const Record& record : Solver(host_device(), simulation, {}).save().elements) bytes += record.size();
  CHECK(bytes == sizeof(float) * 6 * (13 * 9 * 9));
}

TEST_CASE("ranks that each hold a part of a mesh find the boundary whose file is missing") {
  Mesh mesh = box_mesh({8, 3, 2}, {{}, {8, 3, 2}}, {Medium::fluid, water});
  mesh.bottom_faces.pop_back();
  const test::Scratch folder;
  write_mesh(folder, mesh);
  std::filesystem::remove(folder.path() / "absorbing_surface_file_ymax");
  const auto doubt = [&](Ranks& ranks) {
    Mesh part = on_mesh_in(folder, {}, ranks).mesh;
    CHECK(part.element_count() < 48);
    check_missing_files(folder.path(), part);
    return part.doubtful_boundary;
  };
  on_each_rank(4, [&](Ranks& ranks) { CHECK(doubt(ranks) == Point{7.5, 2.5, 0}); });
  std::filesystem::remove(folder.path() / "free_surface_file");
  on_each_rank(3, [&](Ranks& ranks) { test::check_error([&] { doubt(ranks); }, {"no free surface"}); });
}

TEST_CASE("the ranks get their parts of a Gmsh mesh from the first, and give the seismograms of one") {
  Case simulation = box_case({7, 2, 2}, {Medium::solid, rock}, 0.012, 24);
  simulation.settings.stacey = true;
  simulation.sources = {ricker_force({3400, 900, 1700}, {0.6, 0, 0.8}, 6)};
  add_station(simulation, {4500, 300, 1500});
  const Mesh& mesh = simulation.mesh;
  std::string text = fmt::format("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{}\n", mesh.nodes.size());
  for (std::size_t node = 0; node < mesh.nodes.size(); ++node)
    text += fmt::format("{} {}\n", node + 1, fmt::join(mesh.nodes[node], " "));
  text += "$EndNodes\n$Elements\n28";
  for (int element = 0; element < 28; ++element) {
    text += fmt::format("\n{} 5 0", element + 1);
    for (const int corner : corner_cycle) text += fmt::format(" {}", mesh.corner(element, corner) + 1);
  }
  const test::Scratch folder;
  folder.write("box.msh", text + "\n$EndElements\n");
  folder.write("nummaterial_velocity_file", "2 1 2500 5200 3000 50 30 0\n");
  const std::vector<Seismogram> seismograms = on_thread_ranks(3, [&](ThreadRank& rank) {
    const Case part = on_mesh_in(folder, simulation, rank);
    CHECK(part.mesh.element_count() < 28);
    CHECK(count_faces(part.mesh, part.mesh.side_faces) == 36);
    return run(part, {.order = 2});
  });
  CHECK(misfit(seismograms, run(on_mesh_in(folder, simulation, alone()), {.order = 2})) <
        rounding_of(simulation));
}

TEST_CASE("no damaged checkpoint reads back") {
  const test::Scratch folder;
  const Mesh mesh = box_mesh({2, 1, 1}, {{}, {2, 1, 1}}, {});
  const RunState state{5, {Record(3, std::byte{1}), Record(3, std::byte{2})}, {Record(2, std::byte{3})}};
  write_run_state(checkpoint_state, folder.path() / "sound", mesh, 42, 7, state);
  const auto read = [&](const std::filesystem::path& path) {
    return read_run_state(checkpoint_state, path, mesh, 42, std::array{1});
  };
  CHECK(read(folder.path() / "sound").elements == state.elements);
  CHECK(read(folder.path() / "sound").stations == state.stations);
  const std::string sound = test::read_file(folder.path() / "sound");
  for (std::size_t i = 0; i < sound.size(); ++i) {
    std::string flipped = sound;
    flipped[i] ^= 4;
    for (const std::string& damaged : {flipped, sound.substr(0, i)})
      test::check_error([&] { read(folder.write("damaged", damaged)); }, {"cannot resume"});
  }
}

TEST_CASE("the parts of a mesh have equal work") {
  Mesh mesh = box_mesh({13, 11, 9}, {{}, {13, 22, 4.5}}, {Medium::solid, rock});
  flood(mesh, 3);
  for (const int parts : {2, 7, 16}) {
    const std::vector<std::int32_t> divided = bisect_mesh(mesh, parts, Lossy::all);
    std::vector<double> work(parts);
    for (std::size_t element = 0; element < divided.size(); ++element)
      work.at(divided[element]) += work_of(mesh, element, Lossy::all);
    // Each of up to four cuts misses by a thousandth or by one element.
    const double mean = std::accumulate(work.begin(), work.end(), 0.0) / parts;
    CHECK(std::ranges::max(work) < 1.004 * mean + 2 * 6);
  }
}

/// The last of many ranks, all of which have as much of everything as it has.
struct LastOfMany final : Ranks {
  int rank() const override { return size() - 1; }
  int size() const override { return 1 << 20; }
  void sum(std::span<double> values) override {
    if (values.size() == 1) values[0] *= size();
    if (std::ssize(values) == size()) std::ranges::fill(values, values.back());
  }
};

TEST_CASE("a rank makes its part of a mesh of 2^33 elements") {
  const test::Scratch folder;
  folder.write("Mesh_Par_file",
               "LATITUDE_MIN = 0\nLATITUDE_MAX = 2048\nLONGITUDE_MIN = 0\nLONGITUDE_MAX = "
               "2048\nDEPTH_BLOCK_KM = 2.048\n"
               "SUPPRESS_UTM_PROJECTION = T\nINTERFACES_FILE = layers\nNEX_XI = 2048\nNEX_ETA = 2048\n"
               "NMATERIALS = 1\n1 2500 5200 3000 9999 9999 0 2\nNREGIONS = 1\n1 2048 1 2048 1 2048 1\n");
  folder.write("layers", "1\nT 2 2 0 0 2048 2048\ntop\n2048\n");
  folder.write("top", "0\n0\n0\n0\n");
  LastOfMany ranks;
  const Mesh mesh = read_mesh(folder.path(), {.ranks = &ranks});
  REQUIRE(mesh.element_count() == 8192);
  CHECK(mesh.whole_count() == std::int64_t{1} << 33);
  CHECK(mesh.number_of(8191) == mesh.whole_count() - 1);
  CHECK(mesh.element_numbered(mesh.whole_count() - 2) == 8190);
  CHECK(mesh.nodes[mesh.corner(8191, 7)] == Point{2048, 2048, 0});
}

TEST_CASE("ranks share out every line of a file once, with its number") {
  const test::Scratch folder;
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    const std::filesystem::path path =
        folder.write("lines", fmt::format("\xEF\xBB\xBF"
                                          "1{0}{0}3 and a long tail{0}# 4{0}5{0}6",
                                          end));
    for (const int count : {1, 2, 3, 5, 50}) {
      std::vector<std::string> found(count);
      on_each_rank(count, [&](Ranks& ranks) {
        TextFile file(path, ranks);
        while (auto line = file.next())
          found[ranks.rank()] += fmt::format("{}={} ", line->number(), line->integer(""));
      });
      CHECK(fmt::format("{}", fmt::join(found, "")) == "1=1 3=3 5=5 6=6 ");
    }
  }
}

TEST_CASE("ranks write one Fortran record, in parts if it is long") {
  const test::Scratch folder;
  const std::filesystem::path path = folder.path() / "record";
  on_each_rank(3, [&](Ranks& ranks) {
    write_fortran_record(path, std::vector(2 * ranks.rank(), 0.1F * static_cast<float>(ranks.rank())), ranks,
                         9);
  });
  CHECK(read_fortran_record(path) == std::vector{0.1F, 0.1F, 0.2F, 0.2F, 0.2F, 0.2F});
  const std::string bytes = test::read_file(path);
  std::vector<std::int32_t> markers;
  for (const int place : {0, 13, 17, 30, 34, 44}) std::memcpy(&markers.emplace_back(), &bytes.at(place), 4);
  CHECK(markers == std::vector{-9, 9, -9, -9, 6, -6});
}

}  // namespace
}  // namespace sennit::sem::testing
