#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "example.hpp"
#include "sem/mesh_input/import.hpp"
#include "sem/mesh_input/mesh_files.hpp"
#include "sem/mesh_input/outer_faces.hpp"
#include "sem/mesh_input/tomography.hpp"

using namespace sennit::sem;
using namespace sennit::test;
using doctest::Approx;

namespace {

// Where each node of an element is, in half edges along x, y and z, in the order of each file format.
constexpr std::string_view specfem_nodes =
    "000 200 220 020 002 202 222 022 100 210 120 010 001 201 221 021 102 212 122 012 110 101 211 121 011 112 "
    "111";
constexpr std::string_view gmsh_nodes =
    "000 200 220 020 002 202 222 022 100 010 001 210 201 120 221 021 102 012 212 122 110 101 011 211 121 112 "
    "111";

constexpr std::string_view two_materials =
    "2 1 2300 2800 1500 0 50 0\n1 2 1000 1500 0 9999 9999 0\n\nnote: free text\n";

/// The nodes of two cubes of edge 2 side by side along x, none of them shared, as rows "number x y z".
std::string node_rows(std::string_view layout, int per_element) {
  std::string rows;
  for (int node = 2 * per_element - 1; node >= 0; --node) {
    const std::string_view at = layout.substr(4 * (node % per_element));
    rows += fmt::format("{} {} {} {}\n", node + 1, at[0] - '0' + 2 * (node / per_element), at[1], at[2]);
  }
  return rows;
}

std::string node_numbers(int element, int per_element) {
  std::string numbers;
  for (int node = 1; node <= per_element; ++node) numbers += fmt::format(" {}", element * per_element + node);
  return numbers + "\n";
}

void write_external(const Scratch& folder, int nodes) {
  folder.write("MESH/nodes_coords_file", fmt::format("{}\n{}", 2 * nodes, node_rows(specfem_nodes, nodes)));
  folder.write("MESH/mesh_file", "2\n2" + node_numbers(1, nodes) + "1" + node_numbers(0, nodes));
  folder.write("MESH/materials_file", "1 1\n2 2\n");
  folder.write("MESH/nummaterial_velocity_file", two_materials);
  folder.write("MESH/absorbing_surface_file_xmin", "2\n1 8 1 5 4\n1 1 4 8 5\n");
  folder.write("MESH/free_or_absorbing_surface_file_zmax", "1\n1 5 6 7 8\n");
}

void check_two_cubes(const Mesh& mesh, int nodes) {
  const Mesh box = box_mesh({2, 1, 1}, {{0, 0, 0}, {4, 2, 2}}, {}, nodes == 8 ? 2 : 3);
  CHECK(mesh.nodes.size() == box.nodes.size());
  REQUIRE(mesh.connectivity.size() == box.connectivity.size());
  for (std::size_t i = 0; i < box.connectivity.size(); ++i)
    CHECK(mesh.nodes[mesh.connectivity[i]] == box.nodes[box.connectivity[i]]);
  CHECK(mesh.material_of(0).constant.q_kappa == elastic_q);
  CHECK(mesh.material_of(0).constant.q_mu == 50);
  CHECK(mesh.material_of(1).medium == Medium::fluid);
}

Point centre_of(const Mesh& mesh, std::span<const std::int32_t> nodes) {
  Point centre{};
  for (const std::int32_t node : nodes)
    for (int axis = 0; axis < 3; ++axis)
      centre[axis] += mesh.nodes[node][axis] / static_cast<double>(nodes.size());
  return centre;
}

/// Six times the volume of the tetrahedron at a corner, which is positive if the element is right-handed
/// there.
double corner_volume(const Mesh& mesh, std::size_t element, int corner) {
  std::array<Point, 3> edges{};
  for (int edge = 0; edge < 3; ++edge)
    for (int axis = 0; axis < 3; ++axis)
      edges[edge][axis] = mesh.nodes[mesh.corner(element, corner | 1 << edge)][axis] -
                          mesh.nodes[mesh.corner(element, corner & ~(1 << edge))][axis];
  double volume = 0;
  for (int i = 0; i < 3; ++i)
    volume += edges[0][i] *
              (edges[1][(i + 1) % 3] * edges[2][(i + 2) % 3] - edges[1][(i + 2) % 3] * edges[2][(i + 1) % 3]);
  return volume;
}

double linear_vp(const Point& p) { return 4000 + 0.02 * p[0] - 0.03 * p[1] - 0.1 * p[2]; }

std::string tomography_text(const std::string& q_columns, double highest_vp = 9000) {
  std::string text =
      fmt::format("# model\n0 0 -6000 12000 8000 0\n6000 8000 2000\n3 2 4\n0 {} 0 9000 0 9000\n", highest_vp);
  for (int i = 0; i < 24; ++i) {
    const int row = i / 3 % 2, level = i / 6;
    const Point p{6000.0 * (i % 3), 8000.0 * row, 2000.0 * level - 6000};
    text +=
        fmt::format("{} {} {} {} {} 2500 {}\n", p[0], p[1], p[2], linear_vp(p), linear_vp(p) / 2, q_columns);
  }
  return text;
}

}  // namespace

TEST_CASE("external meshes of 8 and 27 nodes are put in tensor order and welded") {
  for (const int nodes : {8, 27}) {
    const Scratch folder;
    write_external(folder, nodes);
    const Mesh mesh = read_mesh(folder.path() / "MESH", {});
    check_two_cubes(mesh, nodes);
    CHECK(mesh.side_faces == std::vector<Face>{{0, 0}});
    CHECK(mesh.top_faces == std::vector<Face>{{0, 5}});
  }
}

TEST_CASE("a damaged external mesh is refused at its line") {
  struct Damage {
    const char *file, *text, *message;
  };
  for (const Damage& damage : std::initializer_list<Damage>{
           {"nodes_coords_file", "2000000000\n1 0 0 0\n",
            "nodes_coords_file:1: the number of nodes is 2000000000"},
           {"nodes_coords_file", "3\n1 0 0 0\n2 0 0 1\n", "nodes_coords_file:3: the file ends before"},
           {"mesh_file", "1\n1 1 2 3 4\n", "mesh_file:2: an element needs 8 or 27 nodes, but has 4"},
           {"mesh_file", "1\n1 1 2 3 4 5 6 7 17\n", "mesh_file:2: a node number must be from 1 to 16"},
           {"materials_file", "1 1\n1 2\n", "materials_file:2: element 1 is listed twice"},
           {"absorbing_surface_file_ymin", "1\n1 1 2 3 5\n",
            "ymin:2: these nodes are not the corners of a face"},
           {"absorbing_surface_file_ymin.xz", "plain", "ymin.xz: not an xz file"}}) {
    const Scratch folder;
    write_external(folder, 8);
    folder.write(std::string("MESH/") + damage.file, damage.text);
    check_error([&] { read_mesh(folder.path() / "MESH", {}); }, {damage.message});
  }
}

TEST_CASE_FIXTURE(Example, "an external mesh wins over the internal mesher") {
  CHECK(holds(load().mesh.origin, "internal mesher"));
  write_external(*this, 8);
  edit("CMTSOLUTION", "00.0\n", "e-2\n");
  edit("CMTSOLUTION", "36e-2", "1");
  CHECK(holds(load().mesh.origin, "external mesh"));
  CHECK(holds(warnings, "absorbing_surface_file_bottom' is missing"));
}

TEST_CASE("Gmsh 2.2, with boundaries found by direction") {
  for (const int nodes : {8, 27}) {
    const Scratch folder;
    folder.write("nummaterial_velocity_file", two_materials);
    const int type = nodes == 8 ? 5 : 12;
    const std::string head =
        fmt::format("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{}\n{}$EndNodes\n$Elements\n", 2 * nodes,
                    node_rows(gmsh_nodes, nodes));
    folder.write("a.msh", fmt::format("{0}3\n1 15 2 0 1 1\n2 {1} 2 1 7{2}3 {1} 2 2 8{3}$EndElements\n", head,
                                      type, node_numbers(0, nodes), node_numbers(1, nodes)));
    const Mesh mesh = read_mesh(folder.path(), {});
    check_two_cubes(mesh, nodes);
    CHECK(mesh.side_faces.size() == 6);
    CHECK(mesh.bottom_faces == std::vector<Face>{{0, 4}, {1, 4}});
    CHECK(mesh.top_faces == std::vector<Face>{{0, 5}, {1, 5}});

    const auto tetrahedra = folder.write("b.msh", head + "1\n1 4 2 1 1 1 2 3 5\n");
    check_error([&] { read_mesh(tetrahedra, {}); }, {"b.msh:", "type 4", "all hexahedra"});
    check_error([&] { read_mesh(folder.path(), {}); }, {"2 Gmsh files"});
  }
}

TEST_CASE("Gmsh 4.1, with materials and boundaries found by name") {
  const Scratch folder;
  folder.write("nummaterial_velocity_file", two_materials);
  const auto path = folder.write("a.msh", R"($MeshFormat
4.1 0 8
$EndMeshFormat
$PhysicalNames
3
2 5 "Top"
3 9 "M1"
3 2 "sea water"
$EndPhysicalNames
$Entities
0 0 1 2
1 0 0 2 2 2 2 1 5 0
1 0 0 0 2 2 2 1 9 0
2 2 0 0 4 2 2 1 2 0
$EndEntities
$Nodes
1 12 11 22
3 1 0 12
11
12
13
14
15
16
17
18
19
20
21
22
0 0 0
2 0 0
4 0 0
0 2 0
2 2 0
4 2 0
0 0 2
2 0 2
4 0 2
0 2 2
2 2 2
4 2 2
$EndNodes
$Elements
3 3 1 3
2 1 3 1
1 17 18 21 20
3 1 5 1
2 11 12 15 14 17 18 21 20
3 2 5 1
3 12 13 16 15 18 19 22 21
$EndElements
)");
  const Mesh mesh = read_mesh(path, {});
  check_two_cubes(mesh, 8);
  CHECK(mesh.top_faces == std::vector<Face>{{0, 5}});
  CHECK(mesh.side_faces.empty());
}

TEST_CASE_FIXTURE(Example, "a doubled mesh is conforming and right-handed") {
  edit("meshfem3D_files/Mesh_Par_file", "= 12\n", "= 16\n");
  edit("meshfem3D_files/Mesh_Par_file", "1 12", "1 -1");
  edit("meshfem3D_files/Mesh_Par_file", "MESH        = .true.",
       "MESH = F\nNDOUBLINGS = 2\nNZ_DOUBLING_1 = 5\nNZ_DOUBLING_2 = 3");
  const Mesh mesh = load().mesh;
  CHECK(mesh.element_count() == 4 * 2 + 32 * (2 + 8));
  CHECK(mesh.top_faces.size() == 16 * 8);
  CHECK(mesh.bottom_faces.size() == 4 * 2);

  std::map<FaceKey, int> uses;
  double least_volume = HUGE_VAL;
  for (std::int32_t element = 0; element < std::ssize(mesh.element_material); ++element) {
    for (int side = 0; side < 6; ++side) ++uses[face_key(mesh.corners_of({element, side}))];
    for (int corner = 0; corner < 8; ++corner)
      least_volume = std::min(least_volume, corner_volume(mesh, element, corner));
  }
  for (const auto* faces : {&mesh.side_faces, &mesh.bottom_faces, &mesh.top_faces})
    for (const Face face : *faces) ++uses[face_key(mesh.corners_of(face))];
  CHECK(least_volume > 0);
  CHECK(std::all_of(uses.begin(), uses.end(), [](const auto& entry) { return entry.second == 2; }));

  edit("meshfem3D_files/Mesh_Par_file", "= 8\n", "= 12\n");
  check_refused({"NEX_ETA is 12", "multiple of 8"});
}

TEST_CASE("the internal mesher gives SPECFEM3D's elements, in its order" * needs_reference_data()) {
  for (const std::string name : {"layered_topo_doubling", "socal_attenuation"}) {
    const auto folder = reference_data("specfem/" + name);
    const Mesh ours = read_mesh(folder / "DATA/meshfem3D_files", {});
    const Mesh theirs = read_mesh(folder / "MESH_EXPORTED", {});
    REQUIRE(ours.element_count() == theirs.element_count());
    CHECK(ours.nodes.size() == theirs.nodes.size());
    CHECK(ours.element_material == theirs.element_material);
    CHECK(ours.side_faces.size() == theirs.side_faces.size());
    CHECK(ours.bottom_faces == theirs.bottom_faces);
    CHECK(ours.top_faces == theirs.top_faces);
    double farthest = 0;
    for (std::size_t element = 0; element < ours.element_count(); ++element) {
      const Point a = centre_of(ours, ours.nodes_of(element)),
                  b = centre_of(theirs, theirs.nodes_of(element));
      farthest = std::max(farthest, std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]));
    }
    CHECK(farthest < 0.05);
  }
}

TEST_CASE("tomography reproduces a linear model, and is constant beyond its grid") {
  const Scratch folder;
  std::string warnings;
  auto read = [&](const std::string& text, Medium medium = Medium::solid) {
    return read_tomography(folder.write("model.xyz", text), medium,
                           {.warn = [&](const std::string& line) { warnings += line; }});
  };
  const Material material = read(tomography_text("150 100"));
  std::mt19937 random(1);
  std::uniform_real_distribution unit(0.0, 1.0);
  for (int i = 0; i < 50; ++i) {
    const Point point{12000 * unit(random), 8000 * unit(random), -6000 * unit(random)};
    const Properties found = material.at(point);
    CHECK(found.vp == Approx(linear_vp(point)));
    CHECK(found.q_mu == Approx(100));
    CHECK(found.q_kappa == Approx(200));  // With vs = vp / 2: 1/150 = (2/3)/200 + (1/3)/100.
  }
  CHECK(material.at({-500, 9000, 700}).vp == Approx(linear_vp({0, 8000, 0})));
  CHECK(warnings.empty());
#ifdef __GLIBCXX__
  // Stored states have this hash.
  for (std::string text = tomography_text(""); text.size() < tomography_text("").size() + 8; text += ' ')
    CHECK(read(text).model_hash == std::hash<std::string>()(text));
#endif
  CHECK(read(tomography_text("", 4100)).at({0, 0, -6000}).vp == 4100);
  CHECK(holds(warnings, "18 of 24 rows, vp is outside"));
  CHECK(read(tomography_text("")).at({}).q_mu == elastic_q);

  check_error([&] { read(tomography_text("1")); }, {"model.xyz:6:", "7 columns"});
  check_error([&] { read(tomography_text("") + "1 2 3 4 5 6\n"); }, {"model.xyz:30:", "24 rows"});
  check_error([&] { read(tomography_text(""), Medium::fluid); }, {"model.xyz:6:", "acoustic"});
}

TEST_CASE_FIXTURE(Example, "tomography files are found by number or by name") {
  for (const char* number : {"01", "02", "03"})
    write(fmt::format("DATA/tomo_files/tomography_model_{}.xyz", number), tomography_text(""));
  CHECK(load({"MODEL=tomo"}).mesh.material_of(0).at({}).vp == Approx(4000));

  edit("meshfem3D_files/Mesh_Par_file", "1     2700     5500  3200  9999    300  0",
       "-1 tomography elastic tomography_model_02.xyz 0");
  edit("meshfem3D_files/Mesh_Par_file", "1 4  1", "1 4 -1");
  const Mesh mesh = load().mesh;
  CHECK(mesh.material_of(0).varies());
  CHECK_FALSE(mesh.material_of(mesh.element_count() - 1).varies());
}

TEST_CASE("a tomography file that contradicts itself is refused") {
  struct Slip {
    const char *from, *to, *place, *cause;
  };
  for (const auto& [from, to, place, cause] : std::initializer_list<Slip>{
           {"6000 8000 2000", "6000 8000 2", "xyz:2:", "z ends at 0"},
           {"12000 8000 0", "12 8000 0", "xyz:2:", "x ends at 12"},
           {"\n6000 0 -6000", "\n0 8000 -6000", "xyz:7:", "its x is 0"},
           {"\n0 8000 -6000", "\n0 6000 -6000", "xyz:9:", "its y is 6000"},
           {"\n0 0 -4000", "\n0 0 4000", "xyz:12:", "its z is 4000"},
           {"2500 \n", "2500 \n6000 0 -6000 1 1 1 50 50\n", "xyz:7:", "as many columns"},
           {"0 9000 0 9000 0 9000", "0 9 0 9 0 9", "xyz:", "24 of 24 rows, vp is outside"}}) {
    std::string text = tomography_text("");
    text.replace(text.find(from), std::string_view(from).size(), to);
    const Scratch folder;
    const auto path = folder.write("model.xyz", text);
    check_error([&] { read_tomography(path, Medium::solid, {}); }, {place, cause});
  }
}

TEST_CASE("a tomography grid may miss a little of its material, but not much") {
  const Scratch folder;
  const Material material =
      read_tomography(folder.write("model.xyz", tomography_text("")), Medium::solid, {});
  CHECK_NOTHROW(check_coverage(box_mesh({3, 3, 3}, {{-300, -300, -6000}, {12300, 8300, 500}}, material)));
  check_error(
      [&] {
        check_coverage(box_mesh({3, 3, 3}, {{0, 0, -10000}, {12000, 8000, 0}}, material));
      },
      {"model.xyz", "misses 40%", "z = -6000 to 0", "z = -10000 to 0"});

  const auto check_wider = [&](int last_vp) {
    std::string text = "0 0 0 1 1 1\n1 1 1\n2 2 2\n0 9000 0 9000 0 9000\n";
    for (int i = 0; i < 8; ++i)
      text += fmt::format("{} {} {} {} 2000 2500\n", i % 2, i / 2 % 2, i / 4,
                          i < 4   ? 4000
                          : i < 7 ? 5000
                                  : last_vp);
    check_coverage(box_mesh({1, 1, 1}, {{}, {9, 9, 1}},
                            read_tomography(folder.write("level.xyz", text), Medium::solid, {})));
  };
  CHECK_NOTHROW(check_wider(5000));
  check_error([&] { check_wider(5100); }, {"level.xyz", "misses 99%"});
}

TEST_CASE_FIXTURE(Example, "an interface whose grid does not fit is refused") {
  append("meshfem3D_files/bedrock.dat", "-700\n");
  check_refused({"bedrock.dat:", "more after the last of 7 x 5"});
  write("DATA/meshfem3D_files/bedrock.dat", "-900\n-800\n-700\n-600\n");
  const auto with_grid = [&](const std::string& grid) {
    write("DATA/meshfem3D_files/interfaces.dat", "1\nT 2 2 " + grid + "\nbedrock.dat\n5\n");
  };
  with_grid("0 0 11000 7500");
  CHECK_NOTHROW(load());
  with_grid("0 0 12 8");
  check_refused({"bedrock.dat", "misses 100%"});
  write("DATA/meshfem3D_files/bedrock.dat", "0\n0\n0\n0\n0\n");
  CHECK_NOTHROW(load());
}

TEST_CASE("the top of an external mesh is found under its older names") {
  for (const char* name :
       {"free_surface_file", "absorbing_surface_file_zmax", "absorbing_surface_file_top"}) {
    const Scratch folder;
    write_external(folder, 8);
    std::filesystem::rename(folder.path() / "MESH/free_or_absorbing_surface_file_zmax",
                            folder.path() / "MESH" / name);
    CHECK(read_mesh(folder.path() / "MESH", {}).top_faces == std::vector<Face>{{0, 5}});
  }
}

TEST_CASE_FIXTURE(Example, "Stacey's condition needs faces") {
  write_external(*this, 8);
  write("MESH/absorbing_surface_file_xmin", "0\n");
  check_refused({"Par_file:", "STACEY_ABSORBING_CONDITIONS is on, but no face of the mesh absorbs"});
  write_external(*this, 8);
  write("MESH/free_or_absorbing_surface_file_zmax", "0\n");
  check_refused({"has no top faces"}, {"STACEY_INSTEAD_OF_FREE_SURFACE=T", "USE_SOURCES_RECEIVERS_Z=T"});
}

TEST_CASE("a boundary whose file is missing is in doubt, and one whose file has no faces reflects") {
  const Scratch folder;
  write_external(folder, 8);
  const auto read = [&] { return read_mesh(folder.path() / "MESH", {}); };
  CHECK(read().doubtful_boundary == Point{1, 0, 1});
  for (const std::string side : {"xmax", "ymin", "ymax", "bottom"})
    folder.write("MESH/absorbing_surface_file_" + side, "0\n");
  CHECK_FALSE(read().doubtful_boundary);

  std::filesystem::remove(folder.path() / "MESH/free_or_absorbing_surface_file_zmax");
  check_error(read, {"zmax' is missing", "no free surface"});
  folder.write("MESH/materials_file", "1 1\n2 1\n");
  CHECK(read().top_faces.empty());
}

TEST_CASE("a Gmsh mesh that names some of its boundaries must name the others") {
  const Scratch folder;
  folder.write("nummaterial_velocity_file", two_materials);
  // A cube of water, whose last three sides have a name of their own.
  const auto read = [&](std::string_view top, std::string_view others) {
    const std::string text = fmt::format(
        "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n3\n2 1 \"{}\"\n2 2 \"sides\"\n2 3 \"{}\"\n"
        "$EndPhysicalNames\n$Nodes\n16\n{}$EndNodes\n$Elements\n7\n1 3 2 1 1 5 6 7 8\n2 3 2 2 2 1 2 3 4\n"
        "3 3 2 2 2 1 2 6 5\n4 3 2 3 3 2 3 7 6\n5 3 2 3 3 3 4 8 7\n6 3 2 3 3 4 1 5 8\n7 5 2 2 "
        "1{}$EndElements\n",
        top, others, node_rows(gmsh_nodes, 8), node_numbers(0, 8));
    return read_mesh(folder.write("a.msh", text), {});
  };
  CHECK(read("top", "coast").doubtful_boundary == Point{0, 1, 1});
  CHECK_FALSE(read("top", "xmin").doubtful_boundary);
  const Mesh tank = read("Reflecting", "reflecting");
  CHECK_FALSE(tank.doubtful_boundary);
  CHECK(tank.side_faces.size() == 2);
  CHECK(tank.top_faces.empty());
  check_error([&] { read("sea", "xmin"); }, {"a.msh", "no free surface"});
}

TEST_CASE("by direction, the walls of cavities, pits and cliffs are no sides") {
  const auto box_without = [](std::initializer_list<int> removed) {
    std::vector<std::int32_t> kept;
    for (int element = 0; element < 27; ++element)
      if (std::ranges::count(removed, element) == 0) kept.push_back(element);
    return part_of(box_mesh({3, 3, 3}, {{}, {3, 3, 3}}, {}), kept);
  };
  const auto check_counts = [](Mesh mesh, std::array<std::size_t, 3> expected) {
    CHECK_FALSE(find_boundaries_by_direction(mesh));
    CHECK(std::array{mesh.side_faces.size(), mesh.bottom_faces.size(), mesh.top_faces.size()} == expected);
  };
  check_counts(box_without({13}), {36, 9, 9});
  check_counts(box_without({22}), {36, 9, 9});
  check_counts(box_without({18, 21, 24}), {31, 9, 9});
  check_counts(box_without({0, 9, 18}), {36, 8, 8});

  Mesh borehole = box_without({4, 13, 22});
  CHECK(find_boundaries_by_direction(borehole));
  Mesh tunnel = box_without({12, 13, 14});
  CHECK(find_boundaries_by_direction(tunnel));
  Mesh leaning = box_without({});
  for (Point& node : leaning.nodes) node[0] *= 1 - 0.1 * node[2];
  CHECK(find_boundaries_by_direction(leaning));
}
