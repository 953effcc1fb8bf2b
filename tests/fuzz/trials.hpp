#pragma once

#include <functional>
#include <random>

#include "sennit/sennit.hpp"

// What the random kernels that are written in the public language share.
namespace sennit::test {

class Dice {
public:
  explicit Dice(u64 seed) : random_(seed) {}

  int below(int bound) { return static_cast<int>(random_() % bound); }
  bool one_in(int odds) { return below(odds) == 0; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

private:
  std::mt19937_64 random_;
};

/// Checks that `run` gives what it gives on the interpreter: on every device, and on the interpreter after
/// the passes for a target that the seed picks.
void compare_with_interpreter(const AnyKernel& kernel, unsigned seed,
                              const std::function<std::vector<i64>(const Device&)>& run);

/// Tries the seeds of SENNIT_FUZZ_SEEDS, or else the first `usual`.
void for_seeds(unsigned usual, const std::function<void(unsigned)>& trial);

}  // namespace sennit::test
