#include "table/source.hpp"

#include <cstring>
#include <numeric>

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

void Target::carry(std::shared_ptr<arrow::Array> array, std::size_t first, std::size_t rows) {
  const auto places = values<std::int32_t>().subspan(first, rows);
  std::iota(places.begin(), places.end(), std::int32_t(first));
  arrays_.push_back(std::move(array));
}

void Target::join(bool batch_has_nulls, std::int32_t first_code) {
  if (batch_has_nulls && !has_nulls_) std::memset(present_.data(), 1, present_.size());
  if (first_code != 0)
    for (std::int32_t& code : values<std::int32_t>()) code += first_code;
}

}  // namespace sennit::app
