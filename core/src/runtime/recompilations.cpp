#include "runtime/recompilations.hpp"

#include <fmt/core.h>

#include <set>

#include "runtime/cache.hpp"

namespace sennit::detail {
namespace {

constexpr std::size_t telling_count = 5;

/// The kernels that are the same but for their constants.
struct Family {
  std::weak_ptr<const KernelState> latest;
  std::set<std::string> constants;
};

}  // namespace

void note_compilation(const KernelState& kernel) {
  const ir::Kernel& code = kernel.code;
  std::string shape = fmt::format("{} {} {}", code.name, ir::to_string(code.where), code.group_size);
  std::string constants;
  for (const ir::Array& array : code.arrays) shape += fmt::format(" {}", array.bytes());
  walk(code, code.body, [&](ir::Id id) {
    shape += {static_cast<char>(code[id].op), static_cast<char>(code[id].type)};
    if (code[id].op == Op::constant) constants += fmt::format("{} ", code[id].immediate);
  });

  static std::mutex mutex;
  static auto& families =
      *new std::map<std::string, Family>;  // kernels may be launched by static destructors
  const std::lock_guard lock(mutex);
  Family& family = families[backend::digest(shape)];
  const bool last_was_dropped = family.latest.expired();
  family.latest = kernel.weak_from_this();
  if (!last_was_dropped || family.constants.size() == telling_count) return;
  family.constants.insert(backend::digest(constants));
  if (family.constants.size() < telling_count) return;
  fmt::print(stderr,
             "sennit: kernel '{}' at {} has been compiled {} times with different constants, which is slow. "
             "A captured "
             "host value is a constant: pass one that changes as a Val parameter, and make the kernel once\n",
             code.name, ir::to_string(code.where), telling_count);
}

}  // namespace sennit::detail
