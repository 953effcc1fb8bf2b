#pragma once

#include "sem/mesh/mesh.hpp"

// The absorbing layers of a mesh are all that lies outside `Mesh::interior`.
namespace sennit::sem {

/// Makes room for an element of a layer on one `side` of the mesh, numbered as the faces of an element are.
void shrink_interior(Mesh& mesh, std::size_t element, int side);

/// Gives every rank the room that any has made. All call it.
void agree_on_interior(Mesh& mesh);

/// How far a position lies outside the interior, along each axis.
Point depth_in_layers(const Bounds& interior, const Point& position);

/// A bit for each axis along which an element reaches into a layer.
int layer_axes_of(const Mesh& mesh, std::size_t element);

/// The faces on which the layers end.
std::vector<Face> outer_faces_of_layers(const Mesh& mesh);

}  // namespace sennit::sem
