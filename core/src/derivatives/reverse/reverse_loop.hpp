#pragma once

#include "derivatives/reverse/replay.hpp"

namespace sennit::derivatives {

/// How densely a loop saves its state. Write the number of a round in `levels` digits of `bits` bits: there
/// is a checkpoint for each value of each digit, and the loop runs forwards once for each digit that it uses.
struct Checkpoints {
  int bits;
  int levels;
};

/// Emits a loop that visits the rounds of `loop` from last to first. In it, `reverse_round` is given the
/// body, with the index, the variables and the arrays as they were at the start of that round.
void reverse_loop(Replay& out, const Kernel& source, Id loop, const Replay::State& before, Checkpoints plan,
                  const std::function<void(const Block&)>& reverse_round);

/// Adds to the shadows of the factors of a product of tiles, by two more products. `shadow_of` gives -1 for a
/// tile without one.
void reverse_product(Replay& out, const Instruction& phase, const std::function<int(int tile)>& shadow_of);

/// The label of the arrays that hold checkpoints starts with this.
inline constexpr std::string_view checkpoints_label = "checkpoints of the loop at ";

}  // namespace sennit::derivatives
