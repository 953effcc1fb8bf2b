#pragma once

#include <cstddef>

#include "sennit/val.hpp"

/// Lets kernels take a struct as an argument or as the element of an array: `Val<Particle>` then has the same
/// members, as `Val`s. Write it outside any namespace, and name the members in order:
/// `SENNIT_STRUCT(Particle, position, mass);`. They may be scalars, vectors, complex numbers, 16-bit floats
/// and other such structs, up to 64 of them.
#define SENNIT_STRUCT(Struct, ...)                                                                        \
  template <>                                                                                             \
  struct sennit::detail::Layout<Struct> {                                                                 \
    using Host = Struct;                                                                                  \
    static constexpr auto fields =                                                                        \
        concatenate(std::array<Field, 0> {} SENNIT_EACH(SENNIT_FIELDS, __VA_ARGS__));                     \
    struct Members {                                                                                      \
      SENNIT_EACH(SENNIT_MEMBER, __VA_ARGS__)                                                             \
    };                                                                                                    \
  };                                                                                                      \
  template <>                                                                                             \
  class sennit::Val<Struct> : public sennit::detail::Layout<Struct>::Members {                            \
  public:                                                                                                 \
    using Type = Struct;                                                                                  \
    Val() = default;                                                                                      \
    template <class... Each>                                                                              \
    requires(sizeof...(Each) > 1) Val(const Each&... each) : Members{each...} {}                          \
    Val(const Type& host){SENNIT_EACH(SENNIT_FROM_HOST, __VA_ARGS__)} Val(const Val&) = default;          \
    Val& operator=(const Val&) & = default;                                                               \
    auto parts() {                                                                                        \
      return detail::concatenate(std::array<detail::Node*, 0> {} SENNIT_EACH(SENNIT_PARTS, __VA_ARGS__)); \
    }                                                                                                     \
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define SENNIT_FIELDS(name) , fields_at<decltype(Host::name)>(offsetof(Host, name))
#define SENNIT_MEMBER(name) Val<decltype(Host::name)> name;
#define SENNIT_FROM_HOST(name) this->name = host.name;
#define SENNIT_PARTS(name) , this->name.parts()
// NOLINTEND(bugprone-macro-parentheses)

// Applies a macro to each argument. Every rescan takes one more.
#define SENNIT_EACH(macro, ...) SENNIT_RESCAN_64(SENNIT_EACH_STEP(macro, __VA_ARGS__))
#define SENNIT_EACH_STEP(macro, first, ...) \
  macro(first) __VA_OPT__(SENNIT_EACH_NEXT SENNIT_BRACKETS(macro, __VA_ARGS__))
#define SENNIT_EACH_NEXT() SENNIT_EACH_STEP
#define SENNIT_BRACKETS ()
#define SENNIT_RESCAN_64(...) \
  SENNIT_RESCAN_16(SENNIT_RESCAN_16(SENNIT_RESCAN_16(SENNIT_RESCAN_16(__VA_ARGS__))))
#define SENNIT_RESCAN_16(...) SENNIT_RESCAN_4(SENNIT_RESCAN_4(SENNIT_RESCAN_4(SENNIT_RESCAN_4(__VA_ARGS__))))
#define SENNIT_RESCAN_4(...) SENNIT_RESCAN(SENNIT_RESCAN(SENNIT_RESCAN(SENNIT_RESCAN(__VA_ARGS__))))
#define SENNIT_RESCAN(...) __VA_ARGS__

namespace sennit::detail {

template <class T, std::size_t... N>
constexpr auto concatenate(const std::array<T, N>&... arrays) {
  std::array<T, (N + ...)> all{};
  std::size_t next = 0;
  for (const std::span<const T> part : {std::span<const T>(arrays)...}) {
    for (const T& value : part) all[next++] = value;
  }
  return all;
}

template <class Member>
constexpr auto fields_at(std::size_t offset) {
  auto fields = Layout<Member>::fields;
  for (Field& field : fields) field.offset += static_cast<int>(offset);
  return fields;
}

}  // namespace sennit::detail
