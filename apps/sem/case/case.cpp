#include "sem/case/case.hpp"

namespace sennit::sem {
namespace {

void append(std::vector<Face>& faces, const std::vector<Face>& more) {
  faces.insert(faces.end(), more.begin(), more.end());
}

}  // namespace

std::vector<Face> Case::absorbing_faces() const {
  if (!settings.stacey) return {};
  std::vector<Face> faces = mesh.side_faces;
  if (!settings.free_bottom) append(faces, mesh.bottom_faces);
  if (settings.absorbing_top) append(faces, mesh.top_faces);
  return faces;
}

std::vector<Face> Case::free_faces() const {
  std::vector<Face> faces;
  if (!settings.absorbing_top) append(faces, mesh.top_faces);
  if (settings.free_bottom) append(faces, mesh.bottom_faces);
  return faces;
}

}  // namespace sennit::sem
