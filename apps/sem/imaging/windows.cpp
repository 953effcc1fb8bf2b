#include "sem/imaging/windows.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "sem/output/trace.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

/// What is wrong with the window, if it has too few samples of both the run and the observation to be
/// tapered.
std::optional<std::string> fault_of(const Window& window, const Observation& observation,
                                    const Case& simulation, const Survey& survey) {
  const double dt = simulation.settings.dt;
  const double start = std::max(survey.start_time, observation.trace.start);
  const double end = std::min(survey.start_time + static_cast<double>(simulation.settings.steps - 1) * dt,
                              observation.trace.end());
  if (std::min(end, window.end) - std::max(start, window.start) >= 10 * dt) return std::nullopt;
  return fmt::format(
      "from {:g} to {:g} s holds fewer than 10 steps of the times that the run and '{}' share, {:g} to {:g} "
      "s",
      window.start, window.end, observation.path.string(), start, end);
}

/// A name may stop short at a dot, and have a shell's wildcards.
bool names(const std::string& pattern, const std::string& file_name) {
  return fnmatch(pattern.c_str(), file_name.c_str(), 0) == 0 ||
         fnmatch((pattern + ".*").c_str(), file_name.c_str(), 0) == 0;
}

}  // namespace

void read_windows(const std::filesystem::path& path, const Case& simulation, const Survey& survey,
                  std::vector<Observation>& observed) {
  std::vector<std::array<std::string, 2>> file_names;
  for (Observation& observation : observed) {
    observation.windows.clear();
    file_names.push_back({file_name_of(observation.trace, simulation), observation.path.filename().string()});
  }
  TextFile file(path);
  while (auto row = file.next()) {
    const std::string pattern(row->word("the name of a station or a seismogram"));
    Window window{row->real("the start of the window"), row->real("the end of the window")};
    if (!row->empty()) window.weight = row->real("the weight");
    row->finish("the weight");
    if (window.weight < 0) row->fail("a weight must not be negative");
    bool is_used = false;
    for (std::size_t i = 0; i < observed.size(); ++i) {
      if (!names(pattern, file_names[i][0]) && !names(pattern, file_names[i][1])) continue;
      is_used = true;
      if (window.weight == 0) continue;
      if (const auto fault = fault_of(window, observed[i], simulation, survey))
        row->fail("the window " + *fault);
      observed[i].windows.push_back(window);
    }
    if (!is_used)
      row->fail(
          fmt::format("'{}' names none of the observed seismograms, such as {}", pattern, file_names[0][0]));
  }
  std::erase_if(observed, [](const Observation& observation) { return observation.windows.empty(); });
  if (observed.empty()) file.fail("there is no row 'name start end weight' with a weight above zero");
}

void set_window(const Window& window, const Case& simulation, const Survey& survey,
                std::vector<Observation>& observed) {
  for (Observation& observation : observed) {
    if (const auto fault = fault_of(window, observation, simulation, survey))
      throw std::runtime_error("the --window " + *fault);
    observation.windows = {window};
  }
}

}  // namespace sennit::sem
