#pragma once

#include <fmt/core.h>

#include <functional>
#include <map>
#include <set>
#include <string>

#include "vulkan/spirv/features.hpp"

namespace sennit::backend::spirv {

/// An id in SPIR-V's assembly language, such as "%12" or "%u32".
using Name = std::string;

/// A compute shader of one function, in the text that spirv-as reads. Types and constants are declared on
/// first use. All integer types are unsigned: a sign belongs to the operation.
class Module {
public:
  /// An integer type that a device lacks is held in 32 bits, with zeros above its own.
  explicit Module(const VulkanFeatures& features) : features_(features) {}

  void require(std::string_view capability) { capabilities_.emplace(capability); }
  bool needs(const std::string& capability) const { return capabilities_.contains(capability); }
  void add_mode(std::string_view mode);
  void decorate(const Name& name, std::string_view decoration);

  /// The one id for a type or a constant.
  Name declare(const std::string& definition, Name name = {});
  Name type(ir::Scalar scalar, int width = 1);
  Name pointer(std::string_view storage, const Name& type);
  Name array(const Name& type, i64 length);
  /// A struct of `count` members that are 8 bytes apart, with the layout that buffers and push constants
  /// need.
  Name block(const Name& member, int count, bool is_read_only);
  Name constant(ir::Scalar scalar, ir::Bits bits);
  Name word(u32 value) { return constant(ir::Scalar::u32, value); }
  Name variable(std::string_view storage, const Name& type, const Name& initial = {});

  template <class... Operands>
  void statement(std::string_view op, const Operands&... operands) {
    body_.append("  ").append(op);
    (body_.append(" ").append(operands), ...);
    body_ += '\n';
  }
  template <class... Operands>
  Name value(std::string_view op, const Name& type, const Operands&... operands) {
    Name name = fresh();
    statement(name, "=", op, type, operands...);
    return name;
  }

  using Body = std::function<void()>;
  void branch(const Name& condition, const Body& body, const Body& otherwise = {},
              std::string_view control = "None");
  /// Runs `body` and `step` in turn, until `body` leaves. `control` is a hint such as "Unroll".
  void loop(std::string_view control, const Body& body, const Body& step = {});
  /// These leave the innermost loop.
  void leave();
  void leave_unless(const Name& condition);

  std::string text() const;

private:
  Name fresh() { return fmt::format("%{}", ++last_id_); }
  void label(const Name& name) { body_ += name + " = OpLabel\n"; }

  const VulkanFeatures& features_;
  int last_id_ = 0;
  std::set<std::string> capabilities_{"Shader", "PhysicalStorageBufferAddresses", "VulkanMemoryModel",
                                      "VulkanMemoryModelDeviceScope"};
  std::map<std::string, Name> declared_;
  std::vector<Name> loop_ends_;
  std::string interface_;
  std::string modes_;
  std::string decorations_;
  std::string declarations_;
  std::string locals_;
  std::string body_;
};

}  // namespace sennit::backend::spirv
