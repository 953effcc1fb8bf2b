#include "support/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <filesystem>

#include "sennit/error.hpp"

namespace sennit::backend {

SharedLibrary::SharedLibrary(std::initializer_list<std::string> names, std::string_view way_out) {
  std::string first_error;
  for (const std::string& name : names) {
    name_ = name;
    handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    if (first_error.empty()) first_error = dlerror();
  }
  throw DeviceUnavailable(fmt::format("{}; {}", first_error, way_out));
}

void* SharedLibrary::address_of(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr)
    throw DeviceUnavailable(fmt::format("{} lacks {}; install a later release", name_, name));
  return address;
}

bool SharedLibrary::has(const char* name) const { return dlsym(handle_, name) != nullptr; }

std::string SharedLibrary::identity() const {
  link_map* loaded = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, &loaded);
  return identity_of(loaded->l_name);
}

std::string identity_of(const std::string& path) {
  const auto file = std::filesystem::canonical(path);
  return fmt::format("{} {} {}", file.string(), file_size(file),
                     last_write_time(file).time_since_epoch().count());
}

}  // namespace sennit::backend
