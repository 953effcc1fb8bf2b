#include "common/parallel.hpp"

#include <algorithm>
#include <exception>
#include <vector>

namespace sennit::app {

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) {
  if (count == 1) return body(0);  // Even a team of one thread costs a system call.
  const std::size_t blocks = std::min<std::size_t>(count, 1024);
  std::vector<std::exception_ptr> failures(blocks);
#pragma omp parallel for schedule(dynamic) if (blocks > 1)
  for (std::size_t block = 0; block < blocks; ++block) {
    try {
      for (std::size_t i = count * block / blocks; i < count * (block + 1) / blocks; ++i) body(i);
    } catch (...) {
      failures[block] = std::current_exception();
    }
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace sennit::app
