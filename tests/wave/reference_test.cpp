// Placement against SPECFEM3D's own. Whole runs are compared through the command, in tests/sem.

#include <fstream>

#include "support.hpp"
#include "support/files.hpp"

namespace sennit::sem::testing {
namespace {

TEST_CASE("sources and stations land where SPECFEM3D puts them") {
  for (const char* name : {"layered_topo_doubling", "water_over_solid", "socal_attenuation"}) {
    const auto folder = test::reference_data(std::filesystem::path("specfem") / name);
    if (!folder) return;
    Survey survey = survey_case(
        load_case(*folder), 4, [](const std::string& text) { FAIL_CHECK(text); }, Locate::specfem);
    survey.sources.insert(survey.sources.end(), survey.stations.begin(), survey.stations.end());
    std::ifstream positions(*folder / "positions.txt");
    std::string label;
    std::getline(positions, label);
    for (const Placement& placement : survey.sources) {
      Point expected{};
      positions >> label >> expected[0] >> expected[1] >> expected[2];
      CHECK_MESSAGE(length(placement.position - expected) < 0.05, std::string(name), ": ", label);
    }
  }
}

}  // namespace
}  // namespace sennit::sem::testing
