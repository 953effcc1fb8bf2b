#pragma once

#include <list>
#include <vector>

#include "sem/text/text_file.hpp"
#include "sem/text/warn.hpp"

namespace sennit::sem {

/// The value of one `KEY = value` line.
struct Parameter {
  std::string key;
  Line value;
  std::vector<Line> rows{};  ///< The lines without `=` that follow it.

  bool logical() const;
  double real() const;
  double positive() const;
  std::int64_t integer(std::int64_t least = INT32_MIN, std::int64_t most = INT32_MAX) const;
  std::string_view word() const;
};

/// A file of `KEY = value` lines, such as a Par_file. Keys match in any letter case, and of two equal keys
/// the first counts, as in SPECFEM3D.
class Parameters {
public:
  Parameters(const std::filesystem::path& path, const Warn& warn);

  /// Parses KEY=VALUE that is not in the file. `origin` stands for the file and the line in errors.
  Parameter parse(std::string origin, std::string assignment);
  /// Adds a parameter, or replaces the one with its key.
  void set(const Parameter& parameter);

  const Parameter* find(std::string_view key) const;
  /// Throws if the key is missing.
  const Parameter& operator[](std::string_view key) const;
  const std::list<Parameter>& all() const { return parameters_; }
  const std::string& file_name() const { return texts_.front().name(); }

private:
  std::list<TextFile> texts_;
  std::list<Parameter> parameters_;
};

}  // namespace sennit::sem
