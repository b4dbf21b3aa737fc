#include "trace/calibration.h"

#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <vector>

#include "os/system.h"
#include "trace/launch.h"
#include "trace/tracee.h"

namespace archil_bench::trace {
namespace {

constexpr size_t kCalls = 64;
constexpr int kNoSuchFd = 0x7fffffff;

// Without the scheduler's counters, a call counts as having slept if it took this long, and longer than the stops.
constexpr int64_t kSleepNs = 50'000;

int64_t Median(std::vector<int64_t> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

Calibration::Calibration(const Filter& filter) {
  uses_filter_ = Measure(&filter);
  if (!uses_filter_ && !Measure(nullptr)) throw Refusal{"ptrace", ENOSYS};
}

bool Calibration::Measure(const Filter* filter) {
  const pid_t pid = ForkTraced(filter, [] {
    for (size_t i = 0; i < kCalls; ++i) syscall(SYS_close, kNoSuchFd);
  });
  const Tracee tracee(pid);
  std::vector<int64_t> whole;
  std::vector<int64_t> running;
  std::vector<int64_t> slices;
  std::optional<Reading> entry;
  for (int status = 0; waitpid(pid, &status, __WALL) == pid && WIFSTOPPED(status);) {
    const int64_t now_ns = os::NowNs();
    const auto registers = tracee.ReadRegisters();
    const Scheduling scheduling = tracee.scheduling();
    const bool is_entry =
        filter != nullptr ? Tracee::EventOf(status) == Tracee::Event::kSeccomp : Tracee::IsSyscallStop(status);
    if (entry) {
      if (registers && Tracee::IsSyscallStop(status) && registers->result == -EBADF) {
        whole.push_back(now_ns - entry->ns - (scheduling.queued_ns - entry->scheduling.queued_ns));
        running.push_back(scheduling.running_ns - entry->scheduling.running_ns);
        slices.push_back(scheduling.slices - entry->scheduling.slices);
      }
      entry.reset();
    } else if (is_entry && registers && registers->number == SYS_close && registers->arguments[0] == kNoSuchFd) {
      entry = {os::NowNs(), scheduling};
    }
    tracee.Resume(filter == nullptr || entry.has_value());
  }
  if (whole.size() != kCalls) return false;
  has_scheduling_ = Median(slices) == 1;
  stop_ns_ = std::max<int64_t>(0, Median(whole));
  stop_running_ns_ = Median(running);
  return true;
}

Latency Calibration::LatencyOf(const Reading& entry, const Reading& exit) const {
  const Scheduling& before = entry.scheduling;
  const Scheduling& after = exit.scheduling;
  const int64_t ns = std::max<int64_t>(0, exit.ns - entry.ns - stop_ns_);
  if (!has_scheduling_ || after.slices <= before.slices) return {ns, ns > std::max(kSleepNs, stop_ns_)};
  const int64_t running_ns = std::clamp<int64_t>(after.running_ns - before.running_ns - stop_running_ns_, 0, ns);
  // It kept its CPU from the entry to the exit, so the rest is the tracer's own delay.
  if (after.slices == before.slices + 1) return {running_ns, false};
  return {std::max(running_ns, ns - (after.queued_ns - before.queued_ns)), true};
}

}  // namespace archil_bench::trace
