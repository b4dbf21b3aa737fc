#ifndef ARCHIL_BENCH_TRACE_CALIBRATION_H_
#define ARCHIL_BENCH_TRACE_CALIBRATION_H_

#include <cstdint>

#include "trace/filter.h"
#include "trace/proc.h"

namespace archil_bench::trace {

// What the tracer reads at the entry to a call, and again at its exit.
struct Reading {
  int64_t ns = 0;
  Scheduling scheduling;
};

// The part of a call's time that it would also take untraced.
struct Latency {
  int64_t ns;
  // Whether the thread slept, and did not only compute in the kernel.
  bool slept;
};

// How tracing works on this system, found by tracing a process whose calls do nothing.
class Calibration {
 public:
  // Throws a Refusal if the system does not allow ptrace.
  explicit Calibration(const Filter& filter);

  // Otherwise a process must stop at every call, as under gVisor.
  bool uses_filter() const { return uses_filter_; }
  // Whether the kernel tells how long a thread waited for a CPU.
  bool has_scheduling() const { return has_scheduling_; }
  // What the stops add to the time of one call.
  int64_t stop_ns() const { return stop_ns_; }

  Latency LatencyOf(const Reading& entry, const Reading& exit) const;

 private:
  // Returns whether every call stopped as expected.
  bool Measure(const Filter* filter);

  bool uses_filter_ = false;
  bool has_scheduling_ = false;
  int64_t stop_ns_ = 0;
  int64_t stop_running_ns_ = 0;
};

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_CALIBRATION_H_
