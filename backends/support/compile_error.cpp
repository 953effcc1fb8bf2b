#include "support/compile_error.hpp"

#include "runtime/cache.hpp"
#include "sennit/error.hpp"

namespace sennit::backend {

void compiler_refused(std::string_view compiler, const Source& source, std::string_view log,
                      std::string_view way_out) {
  constexpr std::size_t max_log = 4000;
  const auto kept = cache_folder() / (source.entry + ".failed");
  const ScratchFile file;
  file.write(source.text);
  std::rename(file.path().c_str(), kept.c_str());
  throw CompileError(fmt::format("{} could not compile kernel '{}'. The source is in {}; {}.\n{}", compiler,
                                 source.signature.name, kept.string(), way_out, log.substr(0, max_log)));
}

}  // namespace sennit::backend
