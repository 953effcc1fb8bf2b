#include <dlpack/dlpack.h>

#include "gpu/gpu_driver.hpp"
#include "hip/hip.hpp"
#include "hip/hip_runtime.hpp"
#include "support/probe.hpp"

namespace sennit::backend {
namespace hip {
namespace {

struct Card {
  int ordinal;
  DeviceInfo info;
  /// As `Properties::target`.
  std::string target;
  std::optional<BundledKernels> bundle = {};
};

/// It has no graphs, which HIP still calls beta: a recording is replayed command by command.
class HipDriver final : public gpu::GpuDriver {
public:
  HipDriver(const Card& card, bool is_cached)
      : GpuDriver(std::make_unique<DeviceContext>(card.ordinal), card.info, card.bundle),
        ordinal_(card.ordinal),
        target_(card.target),
        is_cached_(is_cached) {}

  NativeDevice native() const override {
    static constexpr std::array<int, 1> reachable{kDLROCM};
    return {{"HIP", /*has_addresses=*/true, reachable}, ordinal_};
  }

  /// Takes only this GPU's coarse-grained memory: elsewhere, float atomics can be wrong.
  Region wrap(void* start, i64 bytes) override {
    const gpu::Guard guard(context());
    PointerAttributes facts{};
    if (runtime().get_pointer_attributes(&facts, start) != gpu::Status::success ||
        facts.type != PointerAttributes::device_memory || facts.ordinal != ordinal_ ||
        facts.is_managed != 0 || (facts.flags & PointerAttributes::fine_grained) != 0)
      return {};
    std::byte* first = nullptr;
    std::size_t size = 0;
    runtime().vendor.check(runtime().get_address_range(&first, &size, start), "asking after a pointer");
    auto* const address = static_cast<std::byte*>(start);
    return memory().wrap(address, bytes, first + size - address);
  }

private:
  Source print(const ir::Kernel& kernel) const override {
    return hip_source(kernel, target_, info().traits.subgroup_width);
  }
  std::string binary_of(const Source& source) const override {
    return compile_to_code_object(source, target_, is_cached_);
  }

  int ordinal_;
  std::string target_;
  bool is_cached_;
};

Card card_at(int ordinal) {
  Properties known{};
  runtime().vendor.check(runtime().get_properties(&known, ordinal), "reading a device's properties");
  return {ordinal,
          {fmt::format("hip:{}", ordinal),
           fmt::format("{}, {}", known.name.data(), known.target.data()),
           {.kind = Traits::Kind::gpu,
            .compute_units = known.compute_units,
            .subgroup_width = known.wavefront_width,
            .max_group_size = known.max_group_size,
            .shared_bytes = static_cast<i64>(known.shared_bytes),
            .cache_bytes = known.cache_bytes,
            .memory_bytes = static_cast<i64>(known.memory_bytes)}},
          known.target.data()};
}

void require_right_answers(const Card& card) {
  const std::string identity =
      fmt::format("{} {} {}", card.info.model, runtime().library.identity(), hiprtc_identity());
  const std::string flaws = probe(card.info, identity, [&] {
                              return std::make_unique<HipDriver>(card, /*is_cached=*/false);
                            }).flaws();
  if (flaws.empty()) return;
  throw DeviceUnavailable(
      fmt::format("{} gives wrong answers: it {}; please report that as a bug, and try vulkan or opencl",
                  card.info.model, flaws));
}

Candidate candidate_at(int ordinal) {
  Card card = card_at(ordinal);
  try {
    card.bundle = BundledKernels::find({card.target.substr(0, card.target.find(':'))}, card.info);
    if (!card.bundle) require_right_answers(card);  // the probe needs a compiler
    return {card.info, [card] { return std::make_unique<HipDriver>(card, /*is_cached=*/true); }};
  } catch (const Error& error) {
    return {{.name = card.info.name, .problem = error.what()}};
  }
}

}  // namespace
}  // namespace hip

std::vector<Candidate> find_hip_devices() {
  const hip::Runtime& api = hip::runtime();
  int count = 0;
  gpu::Status status = api.initialise(0);
  if (status == gpu::Status::success) status = api.count_devices(&count);
  if (count == 0) {
    throw DeviceUnavailable(fmt::format("the runtime finds no GPU: {}; see rocminfo and HIP_VISIBLE_DEVICES",
                                        api.vendor.describe(status)));
  }
  std::vector<Candidate> found;
  found.reserve(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) found.push_back(hip::candidate_at(ordinal));
  return found;
}

}  // namespace sennit::backend
