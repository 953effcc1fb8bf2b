#pragma once

#include <initializer_list>
#include <string>

namespace sennit::backend {

/// A vendor's library, loaded at run time so that one binary starts with or without it. It is never unloaded.
class SharedLibrary {
public:
  /// Opens the first of `names` that loads. Throws DeviceUnavailable if none does.
  SharedLibrary(std::initializer_list<std::string> names, std::string_view way_out);

  /// Throws DeviceUnavailable if the library lacks the function.
  template <class Function>
  Function find(const char* name) const {
    return reinterpret_cast<Function>(address_of(name));
  }

  bool has(const char* name) const;

  /// The file's path, size and time, which tell one build of a compiler from another.
  std::string identity() const;

private:
  void* address_of(const char* name) const;

  void* handle_ = nullptr;
  std::string name_;
};

/// The same of any file.
std::string identity_of(const std::string& path);

}  // namespace sennit::backend

#define SENNIT_STRINGIFY(text) #text
/// In a struct with a SharedLibrary `library`, declares a member for the function that a vendor's header
/// calls `name`. Where the header renames it to a later version, that version is the one loaded.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SENNIT_ENTRY_POINT(name) \
  decltype(&::name) name = library.find<decltype(&::name)>(SENNIT_STRINGIFY(name))
// NOLINTEND(bugprone-macro-parentheses)
