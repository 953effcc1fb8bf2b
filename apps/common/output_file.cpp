#include "common/output_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>

namespace sennit::app {
namespace {

[[noreturn]] void cannot_write(const std::filesystem::path& path, int error) {
  throw std::system_error(error, std::generic_category(), fmt::format("cannot write '{}'", path.string()));
}

}  // namespace

OutputFile::OutputFile(std::filesystem::path destination)
    : destination_(std::move(destination)),
      temporary_(fmt::format("{}.{}.partial", destination_.string(), getpid())) {
  if (!std::ofstream(temporary_)) cannot_write(destination_, errno);
}

OutputFile::~OutputFile() {
  std::error_code already_renamed;
  std::filesystem::remove(temporary_, already_renamed);
}

void OutputFile::commit() {
  std::error_code error;
  std::filesystem::rename(temporary_, destination_, error);
  if (error) cannot_write(destination_, error.value());
}

void write_file(const std::filesystem::path& destination, std::string_view bytes) {
  OutputFile file(destination);
  std::ofstream stream(file.path(), std::ios::binary);
  stream.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  stream.close();
  if (!stream) cannot_write(destination, errno);
  file.commit();
}

}  // namespace sennit::app
