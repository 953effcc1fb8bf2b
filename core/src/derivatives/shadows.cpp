#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "derivatives/derivatives.hpp"
#include "passes/passes.hpp"
#include "runtime/state.hpp"
#include "sennit/error.hpp"

namespace sennit::derivatives {
namespace {

/// Makes the element of a shadow reach as far as one more float of its argument.
void make_room_for(Array& array, const Parameter& scalar) {
  const int bytes = bytes_of(scalar.type);
  if (bytes < bytes_of(array.scalar)) array.scalar = scalar.type;
  array.alignment = std::max(array.alignment, bytes);
  array.element_bytes = static_cast<int>(array.aligned(std::max(array.element_bytes, scalar.offset + bytes)));
  array.count = max_buffer_bytes / array.element_bytes;
}

}  // namespace

int add_array(Signature& signature, Array model) {
  signature.arrays.push_back(std::move(model));
  return static_cast<int>(signature.arrays.size()) - 1;
}

Shadows add_shadows(Signature& signature, const Activity& activity, Derivative which,
                    const Request& request) {
  const bool is_adjoint = which == Derivative::adjoint;
  const std::size_t count = signature.parameters.size();
  Shadows shadows{std::vector(signature.arrays.size(), -1), std::vector(count, -1)};
  // An adjoint has one buffer for all the floats of an argument, which are its first element.
  std::map<int, int> gradients;
  for (std::size_t i = 0; i < count; ++i) {
    Parameter shadow = signature.parameters[i];
    const bool is_shadowed = request.shadowed.contains(shadow.argument);
    signature.parameters[i].argument = request.place_of(shadow.argument);
    shadow.argument = signature.parameters[i].argument + 1;
    shadow.label = "shadow of " + shadow.label;
    if (shadow.is_buffer()) {
      const int original = shadow.array;
      Array array = signature.arrays[original];
      if (is_adjoint) signature.arrays[original].role = Role::in;
      if (!activity.arrays[original]) continue;
      array.label = shadow.label;
      if (is_adjoint) array.role = Role::in_out;
      shadow.array = shadows.arrays[original] = add_array(signature, array);
    } else if (!is_shadowed || !is_float(shadow.type)) {
      continue;
    } else if (!is_adjoint) {
      shadows.scalars[i] = static_cast<int>(signature.parameters.size());
    } else {
      const auto [entry, is_new] = gradients.try_emplace(shadow.argument, signature.arrays.size());
      shadows.scalars[i] = entry->second;
      if (is_new) add_array(signature, {shadow.label, Role::accum, shadow.type, 0, 1});
      make_room_for(signature.arrays[entry->second], shadow);
      if (!is_new) continue;
      shadow = {.label = shadow.label, .argument = shadow.argument, .array = entry->second};
    }
    signature.parameters.push_back(shadow);
  }
  if (signature.parameters.size() > detail::max_parameters) {
    throw TraceError(fmt::format(
        "kernel '{}' cannot be differentiated, at {}: with their shadows its parameters hold {} buffers and "
        "scalars, and the limit is {}; put tables in a buffer",
        signature.name, to_string(signature.where), signature.parameters.size(), detail::max_parameters));
  }
  signature.name += is_adjoint ? "_adjoint" : "_tangent";
  return shadows;
}

Kernel stand_in(const Kernel& source, Derivative which, const Request& request, bool assigns,
                const std::function<bool(std::size_t)>& is_read) {
  Builder out(passes::drop_tiles(source));
  Kernel& kernel = out.kernel();
  Activity shadowed{.arrays = std::vector<bool>(source.arrays.size())};
  for (std::size_t i = 0; i < source.parameters.size(); ++i) {
    const Parameter& parameter = source.parameters[i];
    if (!parameter.is_buffer()) continue;
    shadowed.arrays[parameter.array] = request.shadowed.contains(parameter.argument);
    if (is_read(i)) out.load({parameter.array, 1}, Scalar::u8, out.number(Scalar::i32, 0));
  }
  const Shadows shadows = add_shadows(kernel, shadowed, which, request);
  for (std::size_t i = 0; assigns && i < source.arrays.size(); ++i) {
    const Role role = source.arrays[i].role;
    if (shadows.arrays[i] >= 0 && (role == Role::out || role == Role::accum))
      kernel.arrays[shadows.arrays[i]].role = Role::in;
  }
  return out.finish();
}

bool loads_parameter(const Kernel& code, std::size_t parameter) {
  return any_of(code, code.body, [&](const Instruction& each) {
    return each.op == Op::load && each.access.array == code.parameters[parameter].array;
  });
}

int count_arguments(const Signature& kernel) {
  return kernel.parameters.empty()
             ? 0
             : std::ranges::max(kernel.parameters, {}, &Parameter::argument).argument + 1;
}

}  // namespace sennit::derivatives
