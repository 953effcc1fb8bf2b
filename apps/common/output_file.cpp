#include "common/output_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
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

void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) cannot_write(folder, error.value());
}

void write_file(const std::filesystem::path& destination, std::string_view bytes) {
  write_file(destination, std::span(&bytes, 1));
}

void write_file(const std::filesystem::path& destination, std::span<const std::string_view> pieces,
                Durability durability) {
  OutputFile file(destination);
  std::FILE* stream = std::fopen(file.path().c_str(), "wb");
  if (!stream) cannot_write(destination, errno);
  bool written = true;
  for (const std::string_view piece : pieces)
    written = written && (piece.empty() || std::fwrite(piece.data(), piece.size(), 1, stream) == 1);
  if (durability == Durability::on_disk)
    written = written && std::fflush(stream) == 0 && fsync(fileno(stream)) == 0;
  if (std::fclose(stream) != 0 || !written) cannot_write(destination, errno);
  file.commit();
}

}  // namespace sennit::app
