#include "sem/imaging/point_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "common/output_file.hpp"
#include "sem/ranks/joint_file.hpp"
#include "sem/ranks/mail.hpp"
#include "sem/text/fortran_record.hpp"
#include "sem/text/text_file.hpp"

namespace sennit::sem {
namespace {

struct ModelFile {
  std::string_view name;
  double Properties::*property;
};

constexpr std::array<ModelFile, 3> model_files{
    {{"rho", &Properties::density}, {"vp", &Properties::vp}, {"vs", &Properties::vs}}};
constexpr std::array<ModelFile, 2> q_files{{{"qmu", &Properties::q_mu}, {"qkappa", &Properties::q_kappa}}};

/// Holds the `checksum_of` each file of a starting model, by which it is told from the user's own.
constexpr std::string_view start_mark = "start_model.txt";

/// Of the values from `first` on in a file. Those of its parts add up to that of the whole.
std::uint64_t checksum_of(std::span<const float> values, std::uint64_t first) {
  std::uint64_t sum = 0;
  for (const float value : values) {
    std::uint64_t bits = ++first * 0x9e3779b97f4a7c15 + std::bit_cast<std::uint32_t>(value);
    for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9;
    sum += bits;
  }
  return sum;
}

/// What stored states that need the whole mesh have in place of that.
std::uint64_t whole_checksum_of(std::span<const float> values) {
  return std::hash<std::string_view>()(bytes_in(values));
}

/// The `values` of the ranks follow each other.
std::string mark_of(std::string_view name, std::span<const float> values, Ranks& ranks) {
  const std::uint64_t sum = ranks.checksum(checksum_of(values, ranks.count_before(std::ssize(values))));
  return fmt::format("{} {:016x}\n", name, sum);
}

std::string marks_in(const std::filesystem::path& folder) {
  return exists(folder / start_mark) ? read_bytes(folder / start_mark) : "";
}

std::filesystem::path point_file(const std::filesystem::path& folder, std::string_view name,
                                 int process = 0) {
  return folder / fmt::format("proc{:06}_{}.bin", process, name);
}

/// Rank 0 decides, as it may be about to write there.
bool all_see(const std::filesystem::path& path, Ranks& ranks) {
  return ranks.any(ranks.is_root() && exists(path));
}

/// Whether a model file in the folder has neither the folder's marks nor one of `more`.
bool holds_unmarked_file(const std::filesystem::path& folder, const std::string& more, Ranks& ranks) {
  const std::string marks = marks_in(folder) + more;
  return std::ranges::any_of(model_files, [&](const ModelFile& file) {
    const std::filesystem::path path = point_file(folder, file.name);
    if (!all_see(path, ranks)) return false;
    FortranRecord record(path);
    const Blocks block(ranks, record.size());
    std::vector<float> values(block.size());
    record.read(block.first(), values);
    return !ranks.any(marks.find(mark_of(file.name, values, ranks)) != marks.npos);
  });
}

FortranRecord open_point_file(const std::filesystem::path& path, const PointFileUse& use) {
  if (!exists(path)) {
    throw std::runtime_error(
        fmt::format("{} needs '{}', which is missing; it is read from the case's LOCAL_PATH, whatever --out "
                    "is, so put it there or use --set LOCAL_PATH=FOLDER",
                    use.reader, path.string()));
  }
  FortranRecord record(path);
  if (std::cmp_equal(record.size(), use.values_each * use.count)) return record;
  throw std::runtime_error(fmt::format("{}: {} needs {} values for each of {} {} in one file, but it has {}",
                                       path.string(), use.reader, use.values_each, use.count, use.items,
                                       record.size()));
}

/// Reads the values of some items, whose numbers rise.
std::vector<float> read_items(const std::filesystem::path& folder, std::string_view name,
                              const PointFileUse& use, std::size_t count,
                              const std::function<std::int64_t(std::size_t)>& number_of) {
  const std::filesystem::path path = point_file(folder, name, use.process).lexically_normal();
  const auto each = static_cast<std::int64_t>(use.values_each);
  FortranRecord record = open_point_file(path, use);
  std::vector<float> values(count * each);
  for (std::size_t first = 0, end = 0; first < count; first = end) {
    while (++end < count && number_of(end) == number_of(end - 1) + 1) {
    }
    record.read(number_of(first) * each, std::span(values).subspan(first * each, (end - first) * each));
  }
  const std::size_t bad =
      std::ranges::find_if(values, [](float value) { return !std::isfinite(value); }) - values.begin();
  if (bad == values.size()) return values;
  throw std::runtime_error(fmt::format("{}: value {} is {}", path.string(),
                                       number_of(bad / each) * each + bad % each + 1, values[bad]));
}

}  // namespace

void write_point_file(const std::filesystem::path& folder, std::string_view name,
                      std::span<const float> values, Ranks& ranks) {
  fail_together(ranks, [&] {
    if (ranks.is_root()) app::make_folder(folder);
  });
  write_fortran_record(point_file(folder, name), values, ranks);
}

std::vector<float> in_input_order(const Mesh& mesh, std::vector<float> values) {
  return in_order(*mesh.ranks, own_numbers(mesh), std::move(values));
}

std::vector<float> read_point_file(const std::filesystem::path& folder, std::string_view name,
                                   const PointFileUse& use) {
  return read_items(folder, name, use, use.count, [](std::size_t item) { return item; });
}

bool holds_point_model(const std::filesystem::path& folder) {
  return std::all_of(model_files.begin(), model_files.end(),
                     [&](const ModelFile& file) { return exists(point_file(folder, file.name)); });
}

bool write_start_model(const std::filesystem::path& folder, const Mesh& mesh, int order) {
  Ranks& ranks = *mesh.ranks;
  std::array<std::vector<float>, model_files.size()> model;
  std::string marks;
  for (std::size_t i = 0; i < model.size(); ++i) {
    model[i] = in_input_order(mesh, sample_model(mesh, order, model_files[i].property).values);
    marks += mark_of(model_files[i].name, model[i], ranks);
  }
  const bool is_users = holds_unmarked_file(folder, marks, ranks);
  for (std::size_t i = 0; i < model.size(); ++i) {
    if (!is_users || !all_see(point_file(folder, model_files[i].name), ranks))
      write_point_file(folder, model_files[i].name, model[i], ranks);
  }
  if (!is_users && ranks.is_root()) app::write_file(folder / start_mark, marks);
  return !is_users;
}

bool holds_start_model(const std::filesystem::path& folder, Ranks& ranks) {
  return holds_point_model(folder) && !holds_unmarked_file(folder, {}, ranks);
}

void read_point_model(const std::filesystem::path& folder, Mesh& mesh, int order, bool with_q) {
  const std::size_t n = order + 1, each = n * n * n;
  std::vector<ModelColumn> model;
  const auto read = [&](const ModelFile& file) {
    model.push_back(
        {file.property,
         read_items(folder, file.name, {"MODEL = gll", each, mesh.whole_count(), "elements"},
                    mesh.element_count(), [&](std::size_t element) { return mesh.number_of(element); })});
    const std::span<const float> values = model.back().values;
    std::uint64_t sum = 0;
    for (const std::int32_t element : own_elements(mesh))
      sum += checksum_of(values.subspan(element * each, each), mesh.number_of(element) * each);
    auto& [whole, joint] = mesh.point_model_hashes;
    whole = 31 * whole + whole_checksum_of(values);
    joint = 31 * joint + mesh.ranks->checksum(sum);
  };
  for (const ModelFile& file : model_files) read(file);
  for (const ModelFile& file : q_files) {
    if (with_q && exists(point_file(folder, file.name))) read(file);
  }
  std::vector<std::int32_t> held(mesh.element_count());
  std::iota(held.begin(), held.end(), 0);
  set_point_model(mesh, order, held, std::move(model));
}

}  // namespace sennit::sem
