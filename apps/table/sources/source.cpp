#include "table/sources/source.hpp"

#include <algorithm>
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

void Target::repeat_first_row() {
  if (has_nulls_) std::memset(present_.data(), int(present_.data()[0]), present_.size());
  for (std::size_t done = values_.size() / present_.size(); done < values_.size(); done *= 2)
    std::memcpy(values_.data() + done, values_.data(), std::min(done, values_.size() - done));
}

Column Target::as_column(ColumnType type) const {
  return {type, values_, {}, std::make_shared<Dictionary>(dictionary_)};
}

void Target::merge_texts_between(std::span<const std::string_view> marks) {
  marks_ = marks;
  codes_by_rank_.assign(2 * marks.size() + 1, -1);
}

std::int32_t Target::code_of(std::string_view text) {
  if (!codes_by_rank_.empty()) {
    std::int32_t& code = codes_by_rank_[rank_among(marks_, text)];
    return code < 0 ? code = dictionary_.add(text) : code;
  }
  constexpr std::size_t remembered = 1 << 13;
  // Where nearly all texts are new, looking costs more than it saves. One in 8 still shows if that changes.
  const bool are_distinct = ++texts_seen_ > remembered && dictionary_.size() > texts_seen_ - texts_seen_ / 16;
  if (are_distinct && texts_seen_ % 8 != 0) return dictionary_.add(text);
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
