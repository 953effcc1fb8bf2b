#pragma once

#include <map>

#include "derivatives/structure.hpp"

namespace sennit::derivatives {

/// Repeats parts of a kernel inside its adjoint, as often as that asks, and without writing any buffer.
///
/// A shared or per-item array has *versions*: before code writes one whose present contents may be wanted
/// again, it gets a copy to write to. Most copies are never read, and `keep_needed` drops them.
class Replay : public Rewriter {
public:
  /// All that a statement needs to run again as it did.
  struct State {
    /// The values of its variables.
    std::map<Id, Id> variables;
    std::vector<int> versions;
  };

  /// The version of an array that nothing has written.
  static constexpr int blank = -1;

  Replay(const Kernel& source, bool keeps_rules);

  State state_before(Id statement);
  /// Gives the variables new ones, which start at those values.
  void return_to(const State& state);

  /// The arrays that `statement` would write if it were repeated here.
  std::set<int> written_by(Id statement) const;
  int& version_of(int array) { return versions_[array]; }
  /// Gives an array a new version with the same contents.
  void renew(int array);

  /// Opens a phase in which an item cannot change shared memory, since it could not copy that for itself.
  void open_frozen_phase(Id old);
  void close_frozen_phase();

  /// A scratch array of `count` elements like those of `model`, which can be used here.
  int declare_like(int model, i64 count, std::string label);
  /// The same, as long as `model` and full of zeros.
  int declare_zeros(int model, std::string label);
  /// Copies as many elements as `model` has, between arrays like it.
  void copy_elements(int model, int from, Id from_first, int to, Id to_first);
  bool is_in_phase() const;

  /// A load that stands for a value which cannot be had again reads from an array with this label. Its
  /// `count` is the instruction of the source.
  static constexpr std::string_view lost_label{"\0lost", 5};

private:
  std::optional<Id> repeat_instruction(Id old);
  Id repeat_access(Id old);
  Id lost_value(Id old);
  Id repeat_phase(Id old);
  Id repeat_collective(Id old);
  void on_each_element(int model, const std::function<void(Id)>& body);

  const Kernel& original_;
  const std::vector<std::vector<Field>> fields_;
  std::vector<int> versions_;
  const bool keeps_rules_;
  bool is_frozen_ = false;
};

}  // namespace sennit::derivatives
