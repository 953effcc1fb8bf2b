#include "sem/inversion/event_groups.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "sem/process/report.hpp"

namespace sennit::sem {

EventGroups::EventGroups(Team& team, int size, std::size_t events) {
  if (size == 0) {
    size = 1;
    while (team.size() % size != 0 || std::cmp_greater(team.size() / size, events)) ++size;
  }
  if (team.size() % size != 0) {
    throw std::runtime_error(fmt::format("--ranks-per-event is {}, which does not divide the {} of this run",
                                         size, counted(team.size(), "rank")));
  }
  own_ = team.split(team.rank() / size);
  across_ = team.split(team.rank() % size);
}

}  // namespace sennit::sem
