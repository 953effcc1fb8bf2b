// With random weights w on the results, the adjoint gives the gradient of <w, results>. So do differences, on
// a copy of the kernel in which every float is a double.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "derivatives/arguments.hpp"
#include "derivatives/structure.hpp"
#include "ir/interpreter.hpp"
#include "passes/passes.hpp"
#include "runtime/state.hpp"
#include "sennit/detail/float_mode.hpp"
#include "sennit/error.hpp"

namespace sennit::derivatives {
namespace {

using Bytes = std::vector<u8>;

/// Of each parameter. Each takes two launches on the interpreter.
constexpr std::size_t most_compared = 256;

constexpr Scalar widened(Scalar type) { return type == Scalar::f32 ? Scalar::f64 : type; }

/// Every offset in an array doubles, which leaves room after each float. Tables stay as they are.
Kernel in_double(const Kernel& kernel) {
  std::map<Id, std::vector<Id>> loaded;
  Kernel wide = rewrite(kernel, [&](Rewriter& out, Id old) -> std::optional<Id> {
    Instruction each = out.translated(old);
    const Scalar narrow = std::exchange(each.type, widened(each.type));
    if (each.op == Op::report || each.op == Op::prefetch) return old;
    if (each.op == Op::constant && narrow == Scalar::f32)
      return out.cast(each.type, out.constant(narrow, each.immediate));
    if (each.op == Op::cast) return out.cast(each.type, each.operands[0]);
    if (each.op == Op::bit_cast)
      return out.cast(each.type,
                      out.bit_cast(narrow, out.cast(kernel[kernel[old].operands[0]].type, each.operands[0])));
    if (each.op == Op::extract) return loaded[kernel[old].operands[0]][each.immediate];
    if (is_access(each.op)) {
      const int scale = kernel.array_of(each).role == Role::table ? 1 : 2;
      for (int part = 0; part < each.access.width; ++part) {
        Instruction scalar = each;
        scalar.type = scale == 1 ? narrow : each.type;
        scalar.access = {each.access.array, scale * each.access.stride,
                         scale * (each.access.offset + part * bytes_of(narrow))};
        if (each.op != Op::load && each.access.width > 1)
          scalar.operands = {each.operands[0], each.operands[1 + part]};
        loaded[old].push_back(out.cast(each.type, out.append(std::move(scalar))));
      }
      return loaded[old][0];
    }
    if (each.op == Op::collective) {
      Collective collective = *each.collective;
      for (Field& field : collective.fields) field = {widened(field.type), 2 * field.offset};
      each.collective = std::make_shared<const Collective>(std::move(collective));
    }
    out.map(old, out.open(std::move(each)));
    out.copy(kernel[old].body);
    out.open_otherwise();
    out.copy(kernel[old].otherwise);
    out.close();
    return out.mapped(old);
  });
  for (Array& array : wide.arrays) array.element_bytes *= array.role == Role::table ? 1 : 2;
  return wide;
}

Bits bits_at(const Bytes& bytes, Scalar type, i64 offset) {
  u64 bits = 0;
  std::memcpy(&bits, &bytes[offset], bytes_of(type));
  return wrap(type, bits);
}

double float_at(const Bytes& bytes, Scalar type, i64 offset) {
  return float_value(type, bits_at(bytes, type, offset));
}

void put_float(Bytes& bytes, Scalar type, i64 offset, double value) {
  const Bits bits = float_bits(type, value);
  std::memcpy(&bytes[offset], &bits, bytes_of(type));
}

/// Runs a kernel on the bytes of each of its parameters.
void run_on(const Kernel& kernel, i64 count, std::vector<Bytes>& contents) {
  std::vector<HostArgument> arguments;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Parameter& parameter = kernel.parameters[i];
    Bytes& bytes = contents[i];
    arguments.push_back({reinterpret_cast<std::byte*>(bytes.data()),
                         parameter.is_buffer() ? bytes.size() / kernel.arrays[parameter.array].element_bytes
                                               : bits_at(bytes, parameter.type, 0)});
  }
  interpret(kernel, count, arguments);
}

class GradientChecker {
public:
  GradientChecker(const Kernel& kernel, const Request& request, i64 count,
                  std::span<const detail::Argument> arguments, const AnyKernel& adjoint)
      : kernel_(kernel),
        adjoint_(stand_in(kernel, Derivative::adjoint, request, false, [](std::size_t) { return false; })),
        wide_(in_double(passes::drop_tiles(kernel))),
        count_(count) {
    for (std::size_t i = 0; i < adjoint_.parameters.size(); ++i)
      fetch(i, arguments[adjoint_.parameters[i].argument]);
    for (Parameter& parameter : wide_.parameters) parameter.type = widened(parameter.type);
    const auto fields = find_fields(kernel);
    for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
      const Parameter& parameter = kernel.parameters[i];
      list_floats(i, parameter.is_buffer() ? fields[parameter.array] : std::vector{Field{parameter.type, 0}});
    }
    run_adjoint(adjoint, arguments);
  }

  GradientCheck run() {
    GradientCheck worst;
    i64 compared = 0;
    for (std::size_t i = 0; i < floats_.size(); ++i) {
      if (floats_[i].empty() || role_of(i) == Role::out) continue;
      const GradientCheck found = compare(i);
      if (compared == 0 || found.error > worst.error) worst = found;
      compared += found.compared;
    }
    if (compared == 0)
      throw Error(
          fmt::format("check_gradient '{}': no input is differentiated; pass one in a Dual", kernel_.name));
    worst.compared = compared;
    return worst;
  }

private:
  /// A float that has a shadow.
  struct Place {
    Scalar type;
    i64 offset;
    std::size_t shadow;
    i64 shadow_offset;
    double weight;
  };

  Role role_of(std::size_t i) const {
    return kernel_.parameters[i].is_buffer() ? kernel_.arrays[kernel_.parameters[i].array].role : Role::in;
  }
  i64 element_bytes(std::size_t i) const {
    const Parameter& parameter = kernel_.parameters[i];
    return parameter.is_buffer() ? kernel_.arrays[parameter.array].element_bytes : bytes_of(parameter.type);
  }

  /// On the device that the arguments are on, with copies of them.
  void run_adjoint(const AnyKernel& adjoint, std::span<const detail::Argument> given) {
    std::optional<Device> device;
    for (const Parameter& each : adjoint_.parameters) {
      const detail::Region* const region =
          each.is_buffer() ? &given[each.argument].region[each.offset] : nullptr;
      if (region != nullptr && region->allocation) device = detail::device_of(*region);
    }
    if (!device) return;
    const Stream stream = device->stream();
    Arguments copies(stream, given);
    for (std::size_t i = 0; i < narrow_.size(); ++i) {
      if (adjoint_.parameters[i].is_buffer())
        copies.replace(adjoint_.parameters[i], Buffer(*device, narrow_[i]).region());
    }
    detail::launch(stream, adjoint, count_, copies.all());
    for (std::size_t i = kernel_.parameters.size(); i < narrow_.size(); ++i)
      copies.bytes_of(adjoint_.parameters[i]).read(narrow_[i]);
  }

  /// Shadows and Out buffers may be unwritten, and start as zeros here.
  void fetch(std::size_t i, const detail::Argument& argument) {
    const Parameter& parameter = adjoint_.parameters[i];
    if (argument.length != static_cast<std::size_t>(parameter.length)) {
      throw Error(fmt::format("check_gradient '{}': '{}' is in a list of {}, and the kernel was made for {}",
                              kernel_.name, parameter.label, argument.length, parameter.length));
    }
    if (!parameter.is_buffer()) {
      const u8* const first = static_cast<const u8*>(argument.value) + parameter.offset;
      narrow_.emplace_back(first, first + bytes_of(parameter.type));
      return;
    }
    const detail::Region& region = argument.region[parameter.offset];
    Bytes& bytes = narrow_.emplace_back(region.bytes);
    if (i >= kernel_.parameters.size() || role_of(i) == Role::out || bytes.empty()) return;
    if (!region.allocation)
      throw Error(
          fmt::format("check_gradient '{}': pass '{}' as a Buffer or a View", kernel_.name, parameter.label));
    Buffer<u8>(region).read(bytes);
  }

  /// Widens a parameter's contents, and gives the shadow of a result its weights.
  void list_floats(std::size_t i, const std::vector<Field>& fields) {
    const Parameter& parameter = adjoint_.parameters[i];
    const auto shadow = std::find_if(adjoint_.parameters.begin() + std::ssize(kernel_.parameters),
                                     adjoint_.parameters.end(), [&](const Parameter& each) {
                                       return each.argument == parameter.argument + 1 &&
                                              (!parameter.is_buffer() || each.offset == parameter.offset);
                                     });
    Bytes& wide = start_.emplace_back(2 * narrow_[i].size());
    std::vector<Place>& places = floats_.emplace_back();
    for (i64 element = 0; element < std::ssize(narrow_[i]); element += element_bytes(i)) {
      for (const Field& field : fields) {
        const i64 at = element + field.offset;
        std::copy_n(&narrow_[i][at], bytes_of(field.type), &wide[2 * at]);
        if (!is_float(field.type)) continue;
        put_float(wide, Scalar::f64, 2 * at, float_at(narrow_[i], field.type, at));
        if (shadow == adjoint_.parameters.end()) continue;
        const double weight = role_of(i) == Role::in ? 0 : static_cast<double>(512 + random_() % 1024) / 1024;
        const auto place = static_cast<std::size_t>(shadow - adjoint_.parameters.begin());
        places.push_back({field.type, at, place, parameter.is_buffer() ? at : parameter.offset, weight});
        put_float(narrow_[place], field.type, places.back().shadow_offset, weight);
      }
    }
  }

  double difference(std::size_t i, const Place& place, double scale) {
    const double middle = float_at(start_[i], Scalar::f64, 2 * place.offset);
    const double step = 0x1p-17 * std::max(std::abs(middle), scale);  // the cube root of epsilon
    std::array sides{start_, start_};
    for (const int side : {0, 1}) {
      put_float(sides[side][i], Scalar::f64, 2 * place.offset, side == 0 ? middle - step : middle + step);
      run_on(wide_, count_, sides[side]);
    }
    double change = 0;
    for (std::size_t result = 0; result < floats_.size(); ++result) {
      for (const Place& each : floats_[result]) {
        const auto bits = [&](int side) {
          return bits_at(sides[side][result], Scalar::f64, 2 * each.offset);
        };
        if (each.weight == 0 || bits(0) == bits(1)) continue;
        change += each.weight * (float_value(Scalar::f64, bits(1)) - float_value(Scalar::f64, bits(0)));
      }
    }
    return change / (2 * step);
  }

  GradientCheck compare(std::size_t i) {
    std::vector<Place> sample;
    std::sample(floats_[i].begin(), floats_[i].end(), std::back_inserter(sample), most_compared, random_);
    double typical = 0;
    for (const Place& place : sample) {
      const double value = float_at(start_[i], Scalar::f64, 2 * place.offset);
      if (std::isfinite(value)) typical += std::abs(value) / static_cast<double>(sample.size());
    }
    GradientCheck worst{
        .error = -1, .parameter = kernel_.parameters[i].label, .compared = std::ssize(sample)};
    double largest = 0;
    for (const Place& place : sample) {
      const double expected = difference(i, place, typical > 0 ? typical : 1);
      const double found = float_at(narrow_[place.shadow], place.type, place.shadow_offset);
      const double distance = std::isnan(found - expected) ? HUGE_VAL : std::abs(found - expected);
      largest = std::max({largest, std::abs(expected), std::abs(found)});
      if (distance > worst.error)
        worst = {distance, worst.parameter, place.offset / element_bytes(i), found, expected, worst.compared};
    }
    if (worst.error > 0 && std::isfinite(worst.error)) worst.error /= largest;
    return worst;
  }

  const Kernel& kernel_;
  const Kernel adjoint_;
  Kernel wide_;
  const i64 count_;
  std::mt19937_64 random_;
  /// The contents of the adjoint's parameters, and of the wide kernel's before it runs.
  std::vector<Bytes> narrow_;
  std::vector<Bytes> start_;
  std::vector<std::vector<Place>> floats_;
};

}  // namespace
}  // namespace sennit::derivatives

sennit::GradientCheck sennit::detail::check_gradient(const AnyKernel& kernel, int fixed, i64 count,
                                                     std::span<const Argument> arguments) {
  const StandardFloatMode mode;
  const auto source = derivatives::source_for(kernel.state().shared_from_this(), fixed, arguments);
  const ir::Kernel& code = source->code;
  if (count < 0 || count > code.max_extent) {
    throw Error(fmt::format("check_gradient '{}': the count is {}, and must be 0 to {}", code.name, count,
                            code.max_extent));
  }
  const derivatives::Request request = derivatives::request_for(code, Derivative::adjoint, fixed, arguments);
  const AnyKernel adjoint = derive(kernel, Derivative::adjoint, fixed, {})->choose(arguments);
  if (derivatives::needs_twins(code, request)) {
    throw Error(fmt::format(
        "check_gradient '{}': 16-bit floats are too coarse for differences; check the kernel in float",
        code.name));
  }
  return derivatives::GradientChecker(code, request, count, arguments, adjoint).run();
}
