#include "table/sources/formats.hpp"

#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>
#include <fmt/core.h>

#include <algorithm>

#include "table/arrow/support.hpp"

namespace sennit::app {
namespace {

using namespace std::string_view_literals;

Memory decompressed(const Memory& bytes) {
  constexpr std::pair<std::string_view, arrow::Compression::type> signatures[] = {
      {"\x1f\x8b"sv, arrow::Compression::GZIP},
      {"\x28\xb5\x2f\xfd"sv, arrow::Compression::ZSTD},
      {"\x04\x22\x4d\x18"sv, arrow::Compression::LZ4_FRAME},
      {"1AY&SY"sv, arrow::Compression::BZ2}};
  for (const auto& [signature, compression] : signatures) {
    // What comes first in bzip2, such as BZh9, could also start a header.
    const std::size_t offset =
        compression == arrow::Compression::BZ2 && bytes.text().starts_with("BZh") ? 4 : 0;
    if (bytes.size() < offset || !bytes.text().substr(offset).starts_with(signature)) continue;
    const auto codec = checked(arrow::util::Codec::Create(compression));
    const auto stream = checked(arrow::io::CompressedInputStream::Make(codec.get(), reader_of(bytes)));
    return Memory::of_stream([&](std::span<std::byte> room) {
      return std::size_t(checked(stream->Read(std::int64_t(room.size()), room.data())));
    });
  }
  return bytes;
}

/// A header such as [id],[name] or {x},{y} does not.
bool starts_as_json(std::string_view text) {
  if (text.empty()) return false;
  const std::string_view rest = trimmed(text.substr(1));
  if (text.front() == '{') return rest.starts_with('"') || rest.starts_with('}');
  return text.front() == '[' && (rest.find_first_of("\"{[]") == 0 || rest.find(',') < rest.find(']'));
}

/// Refuses what would otherwise be read as CSV, to baffling effect.
void require_csv(const std::filesystem::path& path, std::string_view bytes) {
  constexpr std::pair<std::string_view, std::string_view> known[] = {
      {"PK\x03\x04"sv, "it is a zip archive or a workbook; unpack it, or save the sheet as CSV"},
      {"\xd0\xcf\x11\xe0"sv, "it is a workbook; save the sheet as CSV"},
      {"\xfd\x37zXZ"sv,
       "it is compressed with xz; unpack it, or pipe it through xzcat and give - as the file"},
      {"Obj\x01"sv, "it is Avro; convert it to Parquet"},
      {"<?xml"sv, "it is XML; convert it to CSV or Parquet"},
      {"<!doctype"sv, "it is a web page, and not a table"},
      {"<html"sv, "it is a web page, and not a table"},
      {"\xff\xfe"sv, "it is UTF-16 text; save it as UTF-8"},
      {"\xfe\xff"sv, "it is UTF-16 text; save it as UTF-8"}};
  const std::string_view text = trimmed(without_byte_order_mark(bytes.substr(0, 1024)));
  for (const auto& [signature, problem] : known)
    if (equal_ignoring_case(text.substr(0, signature.size()), signature))
      throw std::runtime_error(std::string(problem));
  const std::string extension = lower_case(path.extension().string());
  if (starts_as_json(text))
    throw std::runtime_error("it is JSON or JSON Lines; convert it to CSV or Parquet");
  for (const auto binary : {".parquet", ".arrow", ".feather", ".npy", ".sennit"})
    if (extension == binary)
      throw std::runtime_error(
          fmt::format("it does not start as a {} file does; it is damaged or misnamed", binary));
  if (text.substr(0, text.find_first_of("\r\n")).find('\0') != std::string_view::npos)
    throw std::runtime_error("it is not Parquet, Arrow IPC, .npy, a packed table or CSV in UTF-8");
}

std::unique_ptr<Source> open_one(const TableFile& file, const CsvOptions& options) {
  const auto& [path, bytes] = file;
  if (is_directory(path)) return open_parquet_folder(path, options);
  const Memory plain = decompressed(bytes);
  const std::string_view start = plain.text();
  if (start.empty()) throw std::runtime_error("the file is empty");
  if (start.starts_with("PAR1")) return open_parquet(plain);
  if (start.starts_with("ARROW1") || start.starts_with("\xff\xff\xff\xff")) return open_arrow_ipc(plain);
  if (start.starts_with("\x93NUMPY")) return open_npy(plain);
  require_csv(path, start);
  return open_csv(plain, options);
}

}  // namespace

std::unique_ptr<Source> open_source(std::span<const TableFile> files, const CsvOptions& options) {
  if (files.size() == 1) return open_one(files[0], options);
  if (std::ranges::all_of(files, [](const TableFile& file) { return file.bytes.text().starts_with("PAR1"); }))
    return open_parquet_files(files);
  std::vector<NamedSource> parts;
  parts.reserve(files.size());
  for (const TableFile& file : files)
    parts.push_back({file.path, in_member(file.path, [&] { return open_one(file, options); })});
  return chain_sources(std::move(parts));
}

}  // namespace sennit::app
