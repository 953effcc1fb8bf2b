#include "sem/text/parameters.hpp"

#include <fmt/core.h>

namespace sennit::sem {
namespace {

constexpr std::size_t key_limit = 1000;

/// Applies `read` to the value, which has to be all that is there.
template <class Read>
auto whole_value(const Parameter& parameter, Read read) {
  Line line = parameter.value;
  if (line.empty()) line.fail(parameter.key + " has no value");
  const auto result = read(line);
  line.finish("the value of " + parameter.key);
  return result;
}

}  // namespace

bool Parameter::logical() const {
  return whole_value(*this, [&](Line& line) { return line.logical(key); });
}

double Parameter::real() const {
  return whole_value(*this, [&](Line& line) { return line.real(key); });
}

double Parameter::positive() const {
  return whole_value(*this, [&](Line& line) { return line.positive(key); });
}

std::int64_t Parameter::integer(std::int64_t least, std::int64_t most) const {
  return whole_value(*this, [&](Line& line) { return line.integer(key, least, most); });
}

std::string_view Parameter::word() const {
  return whole_value(*this, [&](Line& line) { return line.word(key); });
}

Parameters::Parameters(const std::filesystem::path& path, const Warn& warn) {
  TextFile& file = texts_.emplace_back(path);
  while (auto line = file.next()) {
    const auto key = line->take_until('=');
    if (!key && parameters_.empty()) {
      warn(line->where() + ": skipped a line that is not KEY = value");
    } else if (!key) {
      parameters_.back().rows.push_back(*line);
    } else if (const Parameter* first = find(*key)) {
      if (first->value.text() == line->text()) continue;
      warn(fmt::format("{}: {} is set again; the value at {} counts", line->where(), *key,
                       first->value.where()));
    } else {
      if (parameters_.size() == key_limit) line->fail(fmt::format("more than {} keys", key_limit));
      parameters_.push_back({std::string(*key), *line});
    }
  }
}

Parameter Parameters::parse(std::string origin, std::string assignment) {
  Line line = texts_.emplace_back(std::move(origin), std::move(assignment)).expect("KEY=VALUE");
  const auto key = line.take_until('=');
  if (!key) line.fail("expected KEY=VALUE");
  return {std::string(*key), line};
}

void Parameters::set(const Parameter& parameter) {
  const Parameter* replaced = find(parameter.key);
  parameters_.push_back(parameter);
  parameters_.remove_if([&](const Parameter& other) { return &other == replaced; });
}

const Parameter* Parameters::find(std::string_view key) const {
  const std::string wanted = to_upper(key);
  for (const Parameter& parameter : parameters_)
    if (to_upper(parameter.key) == wanted) return &parameter;
  return nullptr;
}

const Parameter& Parameters::operator[](std::string_view key) const {
  const Parameter* parameter = find(key);
  if (!parameter) texts_.front().fail(fmt::format("{0} is missing; add a line '{0} = ...'", key));
  return *parameter;
}

}  // namespace sennit::sem
