#include "trace/tally.h"

#include <algorithm>
#include <vector>

namespace archil_bench::trace {
namespace {

constexpr size_t kMostFolders = 512;
constexpr size_t kMostPrograms = 128;

}  // namespace

void Tally::Sum::Add(const Sum& other) {
  count += other.count;
  share_ns += other.share_ns;
  waiting_ns += other.waiting_ns;
  latency_ns += other.latency_ns;
}

Value::Object Tally::Sum::ToObject() const {
  return {{"count", count}, {"shareNs", share_ns}, {"waitingNs", waiting_ns}, {"latencyNs", latency_ns}};
}

void Tally::Clock::Advance(int64_t now_ns) {
  const auto passed = static_cast<double>(now_ns - at_ns);
  at_ns = now_ns;
  if (in_flight > 0) share_ns += passed / in_flight;
  if (in_flight == 1) alone_ns += passed;
}

bool Tally::IsStoreBusy() const {
  const auto clock = clocks_.find("");
  return clock != clocks_.end() && clock->second.in_flight > 0;
}

void Tally::Resume(int64_t now_ns) {
  if (!is_running()) since_ns_ = now_ns;
}

void Tally::Pause(int64_t now_ns) {
  if (!is_running()) return;
  while (!pending_.empty()) Abort(pending_.begin()->first, now_ns, 1);
  wall_ns_ += now_ns - std::exchange(since_ns_, -1);
}

void Tally::Begin(pid_t tid, Account account, int64_t now_ns) {
  if (!is_running()) return;
  Abort(tid, now_ns, 1);
  Clock& clock = clocks_[account.mount];
  clock.Advance(now_ns);
  ++clock.in_flight;
  pending_.emplace(tid, Pending{std::move(account), clock});
}

void Tally::End(pid_t tid, const Account& account, int64_t now_ns, Latency latency, int count) {
  const auto pending = pending_.find(tid);
  if (pending == pending_.end()) return;
  const Clock& began = pending->second.began;
  Clock& clock = clocks_[pending->second.account.mount];
  clock.Advance(now_ns);
  --clock.in_flight;
  const auto seen_ns = static_cast<double>(std::max<int64_t>(1, now_ns - began.at_ns));
  const double real = std::min(1.0, static_cast<double>(latency.ns) / seen_ns);
  const double share_ns = clock.share_ns - began.share_ns;
  // The tracer's stops took time from the calls that were in flight beside this one, and they get it back.
  const double taken_ns = (share_ns - (clock.alone_ns - began.alone_ns)) * (1 - real);
  if (clock.in_flight > 0) clock.share_ns += taken_ns / clock.in_flight;
  Book(account, {count, share_ns * real, latency.slept ? share_ns * real : 0, static_cast<double>(latency.ns)});
  pending_.erase(pending);
}

void Tally::Abort(pid_t tid, int64_t now_ns, int count) {
  const auto pending = pending_.find(tid);
  if (pending == pending_.end()) return;
  End(tid, pending->second.account, now_ns, {now_ns - pending->second.began.at_ns, true}, count);
}

void Tally::Book(const Account& account, const Sum& sum) {
  if (!account.mount.empty()) return mounts_[account.mount].Add(sum);
  if (programs_.size() < kMostPrograms) programs_.insert(account.program);
  const std::string program = programs_.count(account.program) > 0 ? account.program : kOthers;
  folders_[account.folder][{program, account.kind}].Add(sum);
  if (folders_.size() > kMostFolders) MergeQuickestFolders();
}

void Tally::MergeQuickestFolders() {
  std::vector<std::pair<double, std::string>> times;
  for (const auto& [folder, cells] : folders_) {
    double ns = 0;
    for (const auto& cell : cells) ns += cell.second.share_ns;
    if (folder != kOthers) times.emplace_back(ns, folder);
  }
  std::sort(times.begin(), times.end());
  times.resize(times.size() / 2);
  Cells& others = folders_[kOthers];
  for (const auto& time : times) {
    for (const auto& [key, sum] : folders_[time.second]) others[key].Add(sum);
    folders_.erase(time.second);
  }
}

Value Tally::ToValue() const {
  Value::Array cells;
  for (const auto& [folder, own] : folders_) {
    for (const auto& [key, sum] : own) {
      Value::Object cell = sum.ToObject();
      const char* call = kKindNames[static_cast<size_t>(key.second)];
      cell.insert(cell.end(), {{"folder", folder}, {"program", key.first}, {"call", call}});
      cells.emplace_back(std::move(cell));
    }
  }
  Value::Array mounts;
  for (const auto& [point, sum] : mounts_) {
    Value::Object mount = sum.ToObject();
    mount.emplace_back("point", point);
    mounts.emplace_back(std::move(mount));
  }
  return Value::Object{{"wallNs", wall_ns_}, {"cells", std::move(cells)}, {"mounts", std::move(mounts)}};
}

}  // namespace archil_bench::trace
