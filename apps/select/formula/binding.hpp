#pragma once

#include "select/data/segment.hpp"
#include "select/formula/kernels.hpp"

namespace sennit::app {

/// The sources of a program's steps in one segment. It must last until the stream has done their kernel.
class Binding {
public:
  Binding(std::span<const Step> steps, Segment& segment, const Buffer<u32>& wanted, bool for_bounds);

  const Sources::Arguments& sources() const { return sources_; }
  /// What the ranks of texts refer to.
  const std::shared_ptr<const Dictionary>& texts() const { return texts_; }

  /// What the segment shows of a column that is an input.
  struct Input {
    Operand operand;
    std::shared_ptr<const Dictionary> dictionary;

    bool has_nulls() const { return !operand.values.present.empty(); }
  };
  const Input& input(const Step& step) const { return inputs_.at(step.columns[0]); }
  /// Tells the inputs among `steps` how they are stored in this segment.
  void fit(std::span<Step> steps) const;
  /// Whether a step makes nulls of its own, or is an input that has some.
  bool brings_nulls(const Step& step) const;

private:
  void add_values(const PlainColumn& column);
  void add_input(std::size_t column);
  void add_test(const Step& step);
  const Dictionary& dictionary_of(const Step& step) const;
  Memory rank_texts();
  void add_literals(const Memory& ranks);
  template <class T>
  Buffer<T> send(const std::vector<T>& values) const;

  std::span<const Step> steps_;
  Segment& segment_;
  bool for_bounds_;
  Sources::Arguments sources_;
  std::map<std::size_t, Input> inputs_;
  std::shared_ptr<const Dictionary> texts_;
  std::vector<i64> constants_;
  std::vector<std::vector<i32>> tables_;
};

}  // namespace sennit::app
