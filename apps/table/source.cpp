#include "table/source.hpp"

#include <cstring>

namespace sennit::app {

void Target::set_null(std::size_t row) {
  if (!has_nulls_) std::memset(present_.data(), 1, present_.size());
  has_nulls_ = true;
  present_.data()[row] = std::byte{0};
  const std::size_t width = values_.size() / present_.size();
  std::memset(values_.data() + row * width, 0, width);
}

std::int32_t Target::code_of(std::string_view text) {
  constexpr std::size_t remembered = 1 << 13;
  if (recent_codes_.empty()) recent_codes_.assign(remembered, -1);
  std::int32_t& code = recent_codes_[std::hash<std::string_view>()(text) % remembered];
  if (code < 0 || dictionary_[code] != text) code = dictionary_.add(text);
  return code;
}

void Target::join(bool batch_has_nulls, std::int32_t first_code) {
  if (batch_has_nulls && !has_nulls_) std::memset(present_.data(), 1, present_.size());
  if (first_code != 0)
    for (std::int32_t& code : values<std::int32_t>()) code += first_code;
}

std::vector<std::string> TypedSource::names() const {
  std::vector<std::string> result;
  result.reserve(fields_.size());
  for (const Field& field : fields_) result.push_back(field.name);
  return result;
}

std::vector<Field> TypedSource::fields(std::span<const std::size_t> columns) {
  std::vector<Field> result;
  for (const std::size_t column : columns) result.push_back(fields_[column]);
  return result;
}

}  // namespace sennit::app
