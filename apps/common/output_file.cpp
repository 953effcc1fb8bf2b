#include "common/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <system_error>

namespace sennit::app {
namespace {

[[noreturn]] void cannot_write(const std::filesystem::path& path, int error) {
  throw std::system_error(error, std::generic_category(), fmt::format("cannot write '{}'", path.string()));
}

/// Such a link, which /dev/stdout leads to, stands for a file that is open, and not for its name.
bool is_link_to_open_file(const std::filesystem::path& link) {
  struct statfs system {};
  return statfs(absolute(link).parent_path().c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/// The name that a new file must take; empty if the destination can only be written to.
std::filesystem::path file_behind(const std::filesystem::path& destination) {
  struct stat found {};
  if (stat(destination.c_str(), &found) != 0) {
    if (errno != ENOENT) cannot_write(destination, errno);
  } else if (S_ISDIR(found.st_mode)) {
    cannot_write(destination, EISDIR);
  } else if (!S_ISREG(found.st_mode)) {
    if (access(destination.c_str(), W_OK) != 0) cannot_write(destination, errno);
    return {};
  }
  std::filesystem::path file = destination;
  for (; is_symlink(file); file = file.parent_path() / read_symlink(file))
    if (is_link_to_open_file(file)) return {};
  return file;
}

std::filesystem::path new_temporary_file() {
  std::string name = std::filesystem::temp_directory_path() / "sennit-XXXXXX";
  const int file = mkstemp(name.data());
  if (file < 0) cannot_write(name, errno);
  close(file);
  return name;
}

void send_contents(const std::filesystem::path& file, const std::filesystem::path& destination) {
  std::ofstream out(destination, std::ios::binary | std::ios::app);
  std::ifstream in(file, std::ios::binary);
  out << in.rdbuf();
  if (!in || in.peek() != EOF || (!is_empty(file) && !out.flush())) cannot_write(destination, errno);
}

/// Only root may give a file away. Where even the group cannot be kept, the new group gets no access.
bool copy_owner_and_mode(const struct stat& from, const std::filesystem::path& to) {
  const bool same_group =
      chown(to.c_str(), from.st_uid, from.st_gid) == 0 || chown(to.c_str(), uid_t(-1), from.st_gid) == 0;
  // File systems without modes refuse to change them.
  return chmod(to.c_str(), from.st_mode & (same_group ? 0777 : 0707)) == 0 || errno == EPERM ||
         errno == ENOTSUP;
}

}  // namespace

OutputFile::OutputFile(std::filesystem::path destination)
    : destination_(std::move(destination)),
      replaced_(file_behind(destination_)),
      temporary_(replaced_.empty() ? new_temporary_file().string()
                                   : fmt::format("{}.{}.partial", replaced_.string(), getpid())),
      watch_(temporary_) {
  // The file to be replaced may be private, so its successor is too until it gets that file's mode.
  const int file = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
                        exists(replaced_) ? 0600 : 0666);
  if (file < 0) cannot_write(destination_, errno);
  close(file);
}

OutputFile::~OutputFile() {
  std::error_code already_renamed;
  std::filesystem::remove(temporary_, already_renamed);
}

void OutputFile::commit() {
  if (is_stream()) return send_contents(temporary_, destination_);
  struct stat old {};
  if ((stat(replaced_.c_str(), &old) == 0 && !copy_owner_and_mode(old, temporary_)) ||
      std::rename(temporary_.c_str(), replaced_.c_str()) != 0)
    cannot_write(destination_, errno);
}

void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) cannot_write(folder, error.value());
}

void remove_partial_files(const std::filesystem::path& folder) {
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(folder, no_folder)) {
    const std::string process = entry.path().stem().extension().string();
    if (entry.path().extension() == ".partial" && process.size() > 1 &&
        process.find_first_not_of("0123456789", 1) == process.npos)
      std::filesystem::remove(entry.path());
  }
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
