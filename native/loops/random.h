#ifndef ARCHIL_BENCH_LOOPS_RANDOM_H_
#define ARCHIL_BENCH_LOOPS_RANDOM_H_

#include <cstdint>
#include <utility>

#include "data/histogram.h"
#include "data/value.h"
#include "threads/worker.h"

namespace archil_bench {

// `RandomRun` of lib/directory/engine/loops.ts.
inline Value::Object RandomOutput(int64_t start_ns, int64_t end_ns, uint64_t count, const Histogram& latencies) {
  Value::Array buckets;
  for (const auto& [middle, number] : latencies.Buckets()) buckets.emplace_back(Value::Array{middle, number});
  return {
      {"startNs", start_ns},
      {"endNs", end_ns},
      {"operations", count},
      {"slowestNs", latencies.max()},
      {"histogram", std::move(buckets)},
  };
}

// Repeats `operation`, first for the job's ramp and then for its duration, at most `limit` times in all. The operation
// makes its calls through the worker, and returns its latency.
template <typename Operation>
Value::Object RepeatOperation(Worker& worker, const Value& job, uint64_t limit, const Operation& operation) {
  const int64_t ramp_ns = job["rampNs"].AsInteger();
  const int64_t duration_ns = job["durationNs"].AsInteger();
  Histogram latencies;
  Stopwatch& watch = worker.watch();
  const int64_t origin_ns = worker.WaitForStart();

  watch.Restart();
  uint64_t discarded = 0;
  for (; watch.last_ns() - origin_ns < ramp_ns && discarded < limit / 10; ++discarded) operation();
  const int64_t start_ns = watch.last_ns();
  uint64_t count = 0;
  do {
    latencies.Add(operation());
    if (worker.index() == 0) worker.SetDone(watch.last_ns() - start_ns);
  } while (++count < limit - discarded && watch.last_ns() - origin_ns < ramp_ns + duration_ns);
  return RandomOutput(start_ns - origin_ns, watch.last_ns() - origin_ns, count, latencies);
}

}  // namespace archil_bench

#endif  // ARCHIL_BENCH_LOOPS_RANDOM_H_
