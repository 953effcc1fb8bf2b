#pragma once

#include "sem/survey/survey.hpp"

namespace sennit::sem {

/// Whether the shapes and materials of the elements alone prove that DT is stable. On bricks that holds up to
/// 99% of the limit in a fluid, and about 70% in a solid. It never holds with attenuation, anisotropy, a sea
/// floor or a tilted absorbing face. All ranks call this.
bool is_plainly_stable(const Case& simulation, const Survey& survey);

}  // namespace sennit::sem
