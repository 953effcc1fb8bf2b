#include "check/history.hpp"

#include <algorithm>

namespace sennit::checking {

void Clock::advance(int stream) {
  times_.resize(std::max<std::size_t>(times_.size(), stream + 1));
  ++times_[stream];
}

void Clock::join(const Clock& other) {
  times_.resize(std::max(times_.size(), other.times_.size()));
  for (std::size_t i = 0; i < other.times_.size(); ++i) times_[i] = std::max(times_[i], other.times_[i]);
}

void History::forget(const Clock& host) {
  std::erase_if(trails_, [&](const Trail& trail) { return trail.latest() <= host[trail.stream]; });
}

History::Visit History::visit(const Step& step, Touch touch, int cell_bytes) {
  Visit visit;
  visit.step_ = &step;
  for (Trail& trail : trails_) {
    if (trail.stream == step.stream && trail.touch == touch && trail.shadow.cell_bytes() == cell_bytes)
      visit.own_ = &trail;
    if (trail.latest() > step.clock[trail.stream] && clash_of(touch, trail.touch) != Clash::never)
      visit.rivals_.push_back(&trail);
  }
  if (visit.own_ == nullptr)
    visit.own_ = &trails_.emplace_back(Trail{step.stream, touch, Shadow(cell_bytes)});
  visit.own_->steps.try_emplace(step.clock[step.stream], step);
  return visit;
}

std::optional<History::Visit::Meeting> History::Visit::note(i64 offset, i64 bytes, ir::Id access,
                                                            ir::Item item) const {
  std::optional<Meeting> meeting;
  for (const Trail* rival : rivals_) {
    rival->shadow.for_each_witness(offset, bytes, [&](const Witness& earlier, i64 place) {
      if (!meeting && earlier.time > step_->clock[rival->stream]) meeting = {rival->use_of(earlier), place};
    });
  }
  const Witness witness = Witness::of(step_->clock[step_->stream], access, item);
  for (i64 done = 0; done < bytes; done += own_->shadow.cell_bytes())
    own_->shadow.at(offset + done) = witness;
  return meeting;
}

Finding::Use History::Trail::use_of(const Witness& witness) const {
  const Step& step = steps.at(witness.time);
  return step.kernel ? ir::use_of(*step.kernel, witness.access, witness.item())
                     : use_of_call(touch, step.where);
}

Finding::Use use_of_call(Touch touch, Where where) {
  return {.action = touch.writes ? "written" : "read", .where = where};
}

void throw_unordered_streams(const Finding& finding) {
  ir::throw_finding(finding, "unordered streams: two of them use " + ir::element_of(finding),
                    "Order them with later.wait(earlier.record()), or synchronize the earlier one. Buffer's "
                    "read, write and fill are on the device's own stream.");
}

}  // namespace sennit::checking
