#include "trace/page_faults.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "os/system.h"
#include "trace/proc.h"

namespace archil_bench::trace {
namespace {

constexpr std::chrono::milliseconds kInterval(5);

// A thread that sleeps outside a system call is in a page fault.
bool IsInPageFault(pid_t tid) {
  if (ReadFile(ProcPath(tid, "syscall")).rfind("-1 ", 0) != 0) return false;
  const std::string stat = ReadFile(ProcPath(tid, "stat"));
  const size_t state = stat.rfind(") ");
  return state != std::string::npos && (stat[state + 2] == 'D' || stat[state + 2] == 'S');
}

bool HasThreadInPageFault(pid_t pid) {
  const std::vector<int> threads = ListNumbers(ProcPath(pid, "task"));
  return std::any_of(threads.begin(), threads.end(), IsInPageFault);
}

}  // namespace

bool CanSamplePageFaults() { return !ReadFile("/proc/self/syscall").empty(); }

void SamplePageFaults(Observations& observations) {
  for (int64_t last_ns = os::NowNs();;) {
    std::this_thread::sleep_for(kInterval);
    const int64_t now_ns = os::NowNs();
    const int64_t passed_ns = now_ns - std::exchange(last_ns, now_ns);
    std::unique_lock lock(observations.mutex);
    if (observations.is_final) return;
    if (!observations.tally.is_running() || observations.tally.IsStoreBusy()) continue;
    const std::set<pid_t> mappers = observations.mappers;
    lock.unlock();
    if (std::none_of(mappers.begin(), mappers.end(), HasThreadInPageFault)) continue;
    lock.lock();
    observations.fault_ns += passed_ns;
  }
}

}  // namespace archil_bench::trace
