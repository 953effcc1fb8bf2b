// The vector printer's loads, stores and atomics. Where each lane has a record of 2 or 4 scalars, records
// move whole and are transposed in registers.

#include <algorithm>

#include "cpu/vector_printer.hpp"

namespace sennit::backend {
namespace {

std::string shuffle(const std::string& a, const std::string& b, int count,
                    const std::function<int(int)>& source_of) {
  std::string text = fmt::format("__builtin_shufflevector({}, {}", a, b);
  for (int i = 0; i < count; ++i) text += fmt::format(", {}", source_of(i));
  return text + ")";
}

/// One vector of `parts`, which have `length` lanes each.
std::string concatenate(std::span<const std::string> parts, int length) {
  if (parts.size() == 1) return parts[0];
  const std::size_t half = parts.size() / 2;
  return shuffle(concatenate(parts.first(half), length), concatenate(parts.last(half), length),
                 static_cast<int>(parts.size()) * length, [](int i) { return i; });
}

}  // namespace

/// Transposes each square block of the rows. Blocks of four floats fill 128 bits, where shuffles are
/// cheapest.
Printer::Texts VectorPrinter::transposed(Id id, const Texts& rows) {
  const int size = static_cast<int>(rows.size());
  // Takes runs of `run` lanes from a and b in turn, out of the lower or upper half of each block.
  const auto interleave = [&](const std::string& a, const std::string& b, int run, int half) {
    return shuffle(a, b, plan_.width, [&](int i) {
      const int within = i % size;
      return (within / run % 2) * plan_.width + (i - within) + half * size / 2 + within / (2 * run) * run +
             within % run;
    });
  };
  Texts result;
  const auto add = [&](std::string_view stage, std::size_t i, const std::string& expression) {
    std::string name = fmt::format("v{}_{}{}", id, stage, i);
    line("const {} {} = {};", vector_type(kernel_[id].type), name, expression);
    return name;
  };
  Texts named;
  for (std::size_t i = 0; i < rows.size(); ++i) named.push_back(add("row", i, rows[i]));
  for (int i = 0; i < size; ++i)
    result.push_back(add("pair", i, interleave(named[i / 2 * 2], named[i / 2 * 2 + 1], 1, i % 2)));
  if (size == 2) return result;
  const Texts pairs = result;
  for (int i = 0; i < size; ++i)
    result[i] = add("quad", i, interleave(pairs[i / 2], pairs[i / 2 + 2], 2, i % 2));
  return result;
}

/// Where each lane walks through a record of its own, a buffer's lines are touched out of order, and the
/// processor's own prefetcher falls behind. On Intel's cores it also does for a buffer that is only written.
void VectorPrinter::print_look_ahead(const ir::Instruction& access) {
  constexpr i64 line_bytes = 64;
  constexpr i64 distance = 2048;
  const Lanes& index = plan_.of[access.operands[0]];
  const i64 record_bytes = index.kind == Lanes::linear ? index.stride * access.access.stride : 0;
  if (!kernel_.array_of(access).is_buffer() || access.access.offset % line_bytes != 0) return;
  const i64 shortest = kernel_.array_of(access).role == ir::Role::out ? 1 : 17;
  if (record_bytes < shortest || record_bytes > 4 * line_bytes) return;
  for (int lane = 0; lane < plan_.width; lane += std::max<i64>(line_bytes / record_bytes, 1))
    line("__builtin_prefetch((const char*)&{} + {});", in_lane(lane, [&] { return element(access); }),
         distance);
}

void VectorPrinter::print_vector_load(Id id) {
  const ir::Instruction& load = kernel_[id];
  print_look_ahead(load);
  const int size = load.access.width;
  if (size == 1) {
    return define_vector(id, is_contiguous(kernel_, plan_, load)
                                 ? fmt::format("load<{}>(&{})", vector_type(load.type), element(load))
                                 : from_lanes(load.type, [&] { return element(load); }));
  }
  Texts columns(size);
  for (int k = 0; k < size; ++k) {
    if (size > plan_.width) {
      columns[k] = from_lanes(load.type, [&] { return element(load, k); });
      continue;
    }
    Texts records;
    for (int lane = k; lane < plan_.width; lane += size) {
      records.push_back(fmt::format("load<{}>(&{})", vector_type(load.type, size),
                                    in_lane(lane, [&] { return element(load); })));
    }
    columns[k] = concatenate(records, size);
  }
  if (size <= plan_.width) columns = transposed(id, columns);
  for (int k = 0; k < size; ++k) line("const {} v{}_{} = {};", vector_type(load.type), id, k, columns[k]);
}

Printer::Texts VectorPrinter::records_of(Id id) {
  const ir::Instruction& access = kernel_[id];
  const int size = access.access.width;
  Texts columns;
  for (int k = 0; k < size; ++k) columns.push_back(vector(access.operands[1 + k]));
  const Texts rows = transposed(id, columns);
  Texts records;
  for (int lane = 0; lane < plan_.width; ++lane) {
    const std::string& row = rows[lane % size];
    records.push_back(shuffle(row, row, size, [&](int i) { return lane / size * size + i; }));
  }
  return records;
}

bool VectorPrinter::has_records(const ir::Instruction& access) const {
  return (access.access.width == 2 || access.access.width == 4) && access.access.width <= plan_.width;
}

void VectorPrinter::print_in_each_lane(Id id) {
  const bool has_value = uses_[id] > 0;
  if (has_value) line("{} v{}_all;", vector_type(kernel_[id].type), id);
  for (int lane = 0; lane < plan_.width; ++lane) {
    if (has_value) open("");
    lane_ = std::to_string(lane);
    Printer::print_statement(id);
    lane_.clear();
    if (!has_value) continue;
    line("v{0}_all[{1}] = v{0};", id, lane);
    close();
  }
  if (has_value) define_vector(id, fmt::format("v{}_all", id));
}

void VectorPrinter::print_vector_store(Id id) {
  const ir::Instruction& store = kernel_[id];
  print_look_ahead(store);
  if (store.access.width == 1 && is_contiguous(kernel_, plan_, store)) {
    return line("store(&{}, {});", element(store), vector(store.operands[1]));
  }
  if (!has_records(store)) return print_in_each_lane(id);
  const Texts records = records_of(id);
  for (int lane = 0; lane < plan_.width; ++lane)
    line("store(&{}, {});", in_lane(lane, [&] { return element(store); }), records[lane]);
}

void VectorPrinter::print_vector_atomic(Id id) {
  const ir::Instruction& atomic = kernel_[id];
  const auto add = [&](const std::string& cell, int width, const std::string& amount) {
    line("store(&{0}, load<{1}>(&{0}) + {2});", cell, vector_type(atomic.type, width), amount);
  };
  const bool is_plain_sum =
      atomic.atomic == ir::Atomic::add && uses_[id] == 0 && !is_contended(target_, atomic);
  if (is_plain_sum && atomic.access.width == 1 && is_contiguous(kernel_, plan_, atomic)) {
    return add(element(atomic), plan_.width, vector(atomic.operands[1]));
  }
  if (!is_plain_sum || !has_records(atomic)) return print_in_each_lane(id);
  // One lane after another, as two may have the same cell.
  const Texts records = records_of(id);
  for (int lane = 0; lane < plan_.width; ++lane)
    add(in_lane(lane, [&] { return element(atomic); }), atomic.access.width, records[lane]);
}

}  // namespace sennit::backend
