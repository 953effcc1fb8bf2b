#pragma once

#include "sem/imaging/observed.hpp"

namespace sennit::sem {

/// Gives each observation the windows of the rows `name start end [weight]` that name it, and drops those
/// that get none.
void read_windows(const std::filesystem::path& path, const Case& simulation, const Survey& survey,
                  std::vector<Observation>& observed);

/// Gives them all one window.
void set_window(const Window& window, const Case& simulation, const Survey& survey,
                std::vector<Observation>& observed);

}  // namespace sennit::sem
