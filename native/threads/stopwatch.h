#ifndef ARCHIL_BENCH_THREADS_STOPWATCH_H_
#define ARCHIL_BENCH_THREADS_STOPWATCH_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "io/call.h"
#include "os/system.h"

namespace archil_bench {

// Times one thread's calls, and shows other threads the current call. The end of a call is the start of the next,
// so a call costs one reading of the clock and the parts add up to the whole.
class Stopwatch {
 public:
  struct Pending {
    Call call;
    int64_t since_ns;
  };

  // The latest reading.
  int64_t last_ns() const { return last_ns_; }
  int64_t Spent(Call call) const { return spent_[static_cast<size_t>(call)]; }
  int64_t Slowest(Call call) const { return slowest_[static_cast<size_t>(call)]; }

  // Resets the totals, and reads the clock.
  int64_t Restart() {
    spent_.fill(0);
    slowest_.fill(0);
    Lap();
    return last_ns_;
  }

  // Reads the clock. Returns the time since the previous reading, which is charged to no call.
  int64_t Lap() {
    const int64_t before = last_ns_;
    last_ns_ = os::NowNs();
    return last_ns_ - before;
  }

  template <typename Function>
  auto Time(Call call, const Function& function) {
    return TimeSince(call, last_ns_, function);
  }

  // For a wait on work that began earlier. Other threads see the call as having run since then.
  template <typename Function>
  auto TimeSince(Call call, int64_t since_ns, const Function& function) {
    const auto slot = static_cast<size_t>(call);
    pending_.store(static_cast<uint64_t>(since_ns - epoch_ns_) << kCallBits | slot, std::memory_order_relaxed);
    const auto result = function();
    const int64_t ns = Lap();
    pending_.store(0, std::memory_order_relaxed);
    spent_[slot] += ns;
    slowest_[slot] = std::max(slowest_[slot], ns);
    return result;
  }

  // The only method for other threads.
  Pending Peek() const {
    const uint64_t word = pending_.load(std::memory_order_relaxed);
    return {static_cast<Call>(word % (1U << kCallBits)), static_cast<int64_t>(word >> kCallBits) + epoch_ns_};
  }

 private:
  static constexpr unsigned kCallBits = 5;
  static_assert(kCallNames.size() <= 1U << kCallBits);

  const int64_t epoch_ns_ = os::NowNs();
  int64_t last_ns_ = epoch_ns_;
  std::array<int64_t, kCallNames.size()> spent_{};
  std::array<int64_t, kCallNames.size()> slowest_{};
  // One word, so that a reader never pairs a call with the start of another.
  std::atomic<uint64_t> pending_{0};
};

}  // namespace archil_bench

#endif  // ARCHIL_BENCH_THREADS_STOPWATCH_H_
