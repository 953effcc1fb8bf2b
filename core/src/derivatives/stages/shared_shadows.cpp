// Inputs may share a shadow, as in `multiply(x, x)`. The adjoint's kernels take each shadow for their own, so
// all but the first get a temporary, which is added to the shadow afterwards.

#include <algorithm>
#include <mutex>

#include "derivatives/arguments.hpp"
#include "derivatives/sums/sums.hpp"

namespace sennit::derivatives {
namespace {

/// A `for_each` that adds the floats of one buffer's elements to those of another's.
Kernel adding_kernel(const Kernel& source, const std::vector<Field>& fields, int element_bytes) {
  const int widest =
      bytes_of(std::ranges::max(fields, {}, [](const Field& each) { return bytes_of(each.type); }).type);
  const auto array = [&](const char* label, Role role) {
    return Array{label,
                 role,
                 Scalar::u32,
                 element_bytes,
                 std::min(widest, element_bytes & -element_bytes),
                 max_buffer_bytes / element_bytes};
  };
  Builder out({.name = source.name + "_add_shadows",
               .where = source.where,
               .max_extent = max_items,
               .parameters = {{.label = "part", .argument = 0, .array = 0},
                              {.label = "shadow", .argument = 1, .array = 1}},
               .arrays = {array("part", Role::in), array("shadow", Role::in_out)}});
  out.phase(out.append({Op::extent, Scalar::i64}), [&](Id element) {
    const std::vector<Id> terms = load_element(out, 0, fields, element);
    std::vector<Id> sums = load_element(out, 1, fields, element);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = out.apply(Op::add, {sums[i], terms[i]});
    store_element(out, 1, fields, element, sums);
  });
  return out.finish();
}

class SharedShadows {
public:
  SharedShadows(std::shared_ptr<const detail::KernelState> source, Signature adjoint, Request request,
                bool assigns, Launch launch)
      : source_(std::move(source)),
        adjoint_(std::move(adjoint)),
        request_(std::move(request)),
        assigns_(assigns),
        launch_(std::move(launch)) {
    for (std::size_t i = source_->code.parameters.size(); i < adjoint_.parameters.size(); ++i) {
      if (role_behind(adjoint_, source_->code, i) == Role::in) inputs_.push_back(i);
    }
  }

  void operator()(const Stream& stream, i64 count, std::span<const detail::Argument> given) {
    const auto region = [&](std::size_t i) -> const detail::Region& { return region_in(given, i); };
    std::vector<std::size_t> shared;
    for (const std::size_t i : inputs_) {
      // What is assigned cannot be left to the first, since the others may reach beyond it.
      const auto meets = [&](std::size_t j) {
        return (assigns_ ? j != i : j < i) && overlap(region(i), region(j));
      };
      if (std::ranges::any_of(inputs_, meets)) shared.push_back(i);
    }
    // The launch refuses any other overlap, and must get to see it.
    const auto meets_other = [&](std::size_t i) {
      for (std::size_t j = 0; j < adjoint_.parameters.size(); ++j) {
        if (std::ranges::count(inputs_, j) == 0 && overlap(region(i), region(j))) return true;
      }
      return false;
    };
    std::erase_if(shared, meets_other);
    if (shared.empty()) return launch_(stream, count, given);

    Arguments separate(stream, given);
    for (const std::size_t i : shared) {
      detail::require_on(*stream.state().device, region(i), "launch '" + adjoint_.name + "'");
      const Buffer<u8> part = stream.temporary<u8>(region(i).bytes);
      stream.fill(part, 0);
      separate.replace(adjoint_.parameters[i], part.region());
    }
    launch_(stream, count, separate.all());
    for (const std::size_t i : shared) {
      if (assigns_) stream.fill(Buffer<u8>(region(i)), 0);
    }
    for (const std::size_t i : shared) adder_for(i)(stream, region_in(separate.all(), i), region(i));
  }

private:
  /// Empty for a scalar, and in a list that the launch will refuse for its length.
  const detail::Region& region_in(std::span<const detail::Argument> arguments, std::size_t i) const {
    static const detail::Region none;
    const Parameter& parameter = adjoint_.parameters[i];
    const detail::Argument& argument = arguments[parameter.argument];
    const bool has_one =
        parameter.is_buffer() && argument.length == static_cast<std::size_t>(parameter.length);
    return has_one ? argument.region[parameter.offset] : none;
  }

  const Adder& adder_for(std::size_t shadow) {
    const std::lock_guard lock(mutex_);
    Adder& adder = adders_[shadow];
    if (!adder) adder = make_adder(source_->code.parameters[shadowed_by(adjoint_, shadow)]);
    return adder;
  }

  Adder make_adder(const Parameter& input) const {
    const Kernel& code = source_->code;
    if (needs_twins(code, request_)) {
      for (const Twinned::ShortBuffer& buffer : twin_short_floats(code, request_).buffers) {
        if (buffer.parameter.array == input.array) return short_adder(buffer.is_half);
      }
    }
    // All the scalars of an argument are one element.
    std::vector<Field> fields = input.is_buffer() ? find_fields(code)[input.array] : std::vector<Field>();
    for (const Parameter& each : code.parameters) {
      if (!input.is_buffer() && each.argument == input.argument) fields.push_back({each.type, each.offset});
    }
    std::erase_if(fields, [](const Field& field) { return !is_float(field.type); });
    if (fields.empty()) return [](const Stream&, const detail::Region&, const detail::Region&) {};
    const Field last = std::ranges::max(fields, {}, &Field::offset);
    const int bytes =
        input.is_buffer() ? code.arrays[input.array].element_bytes : last.offset + bytes_of(last.type);
    return [kernel = launchable(adding_kernel(code, fields, bytes), source_->find_host_state), bytes,
            is_buffer = input.is_buffer()](const Stream& stream, const detail::Region& part,
                                           const detail::Region& shadow) {
      detail::launch(stream, kernel, is_buffer ? shadow.bytes / bytes : 1,
                     std::array{detail::Argument{.region = &part}, detail::Argument{.region = &shadow}});
    };
  }

  const std::shared_ptr<const detail::KernelState> source_;
  const Signature adjoint_;
  const Request request_;
  const bool assigns_;
  const Launch launch_;
  /// The adjoint's parameters that are shadows of `In` buffers and of scalars.
  std::vector<std::size_t> inputs_;
  std::mutex mutex_;
  std::map<std::size_t, Adder> adders_;
};

}  // namespace

Launch with_shared_shadows(const std::shared_ptr<detail::KernelState>& source, const Signature& adjoint,
                           const Request& request, bool assigns, Launch launch) {
  return [shared = std::make_shared<SharedShadows>(source, adjoint, request, assigns, std::move(launch))](
             const Stream& stream, i64 count, std::span<const detail::Argument> arguments) {
    (*shared)(stream, count, arguments);
  };
}

}  // namespace sennit::derivatives
