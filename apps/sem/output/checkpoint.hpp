#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "sem/case/case.hpp"

namespace sennit::sem {

class Hasher {
public:
  /// For values without padding.
  template <class... T>
  void add(const T&... values) {
    (add_bytes(&values, sizeof values), ...);
  }
  template <class T>
  void add_all(const std::vector<T>& values) {
    add(values.size());
    add_bytes(values.data(), values.size() * sizeof(T));
  }
  void add_position(const Position& position) {
    add(position.x, position.y, position.vertical, position.is_depth);
  }

  std::uint64_t value() const { return value_; }

private:
  void add_bytes(const void* bytes, std::size_t size);

  std::uint64_t value_ = 0;
};

/// A hash of the mesh, its materials and boundaries, the time axis and the order. The mesh must be whole.
std::uint64_t model_fingerprint_of(const Case& simulation, int order);

/// A hash of everything that decides the seismograms. It leaves out the device and the snapshots.
std::uint64_t fingerprint_of(const Case& simulation, int order, bool double_precision);

/// Adds the sources, the stations, what they record and the precision to the hash of a model.
std::uint64_t with_event(std::uint64_t model, const Case& simulation, bool double_precision);

/// These two are the first two in other bits, from a mesh that may be divided in any way. All its ranks call
/// them.
std::uint64_t joint_model_fingerprint_of(const Case& simulation, int order);
std::uint64_t joint_fingerprint_of(const Case& simulation, int order, bool double_precision);

/// A kind of state that passes from one run to another, with the words for refusing it.
struct StateKind {
  std::string_view magic;  ///< The first eight bytes of its file.
  /// Raise it when the state or its fingerprint changes, as tests/sem/stored_test.cpp would show.
  std::uint64_t version;
  std::string_view use;
  std::string_view fingerprinted;
  std::string_view way_out;
};

inline constexpr StateKind checkpoint_state{
    "SENNITCK", 4, "resume from", "the mesh, materials, sources, stations, settings, order or precision",
    "run without --resume to start again"};
inline constexpr StateKind noise_state{"SENNITNS", 2, "take the noise from",
                                       "the mesh, materials, time axis or order",
                                       "run NOISE_TOMOGRAPHY = 1 first, with the same output folder"};
inline constexpr StateKind inversion_state{
    "SENNITIV", 2, "resume from", "the case, the starting model, the events, their data or the options",
    "restore it, or start another inversion in another folder, with --out"};

/// The start of a state's file, as docs/sem-output.md lists it.
struct StateHeader {
  std::array<char, 8> magic{};
  std::uint64_t version = 0;
  std::uint64_t fingerprint = 0;
  std::uint64_t state_size = 0;
  std::uint64_t state_hash = 0;
  std::uint64_t method = 0;  ///< How the run was computed. Not in version 1.

  std::size_t size() const { return version == 1 ? offsetof(StateHeader, method) : sizeof(StateHeader); }
};

StateHeader header_of(const StateKind& kind, std::uint64_t fingerprint, std::uint64_t state_size,
                      std::uint64_t state_hash, std::uint64_t method);

/// The file at `path` is replaced only once the new one is whole and on the disk. The state is in pieces.
void write_state(const StateKind& kind, const std::filesystem::path& path, std::uint64_t fingerprint,
                 std::vector<std::string_view> state);

/// Throws if the file is of another kind or of a later version.
StateHeader read_state_header(const StateKind& kind, const std::filesystem::path& path);

/// False if there is no such file.
bool has_version_before(const std::filesystem::path& path, std::uint64_t version);

/// Throws also if the file has the wrong size, or is from a run with another fingerprint.
StateHeader read_checked_header(const StateKind& kind, const std::filesystem::path& path,
                                std::uint64_t fingerprint);

/// Throws also if the state is damaged.
std::vector<std::byte> read_state(const StateKind& kind, const std::filesystem::path& path,
                                  std::uint64_t fingerprint);

[[noreturn]] void refuse_state(const StateKind& kind, const std::filesystem::path& path,
                               std::string_view problem);

}  // namespace sennit::sem
