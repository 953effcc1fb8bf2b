#pragma once

namespace sennit::bench {

/// A chain of this many dependent kernels, each on this many floats, is replayed this many times a run.
inline constexpr int chain_length = 64;
inline constexpr int chain_values = 4096;
inline constexpr int chain_replays = 50;

/// The pipeline copies in, works on and copies out this many pieces, of this many floats.
inline constexpr int pipeline_pieces = 16;
inline constexpr int pipeline_values = 1 << 22;

}  // namespace sennit::bench
