#ifndef ARCHIL_BENCH_TRACE_TRACER_H_
#define ARCHIL_BENCH_TRACE_TRACER_H_

#include <functional>
#include <memory>

#include "data/value.h"
#include "trace/observations.h"

namespace archil_bench::trace {

// Runs a command under ptrace, on a thread of its own. The process must have no other children, and should not handle
// SIGCHLD. If it ends, the command and all that it has started are killed.
class Tracer {
 public:
  // Each is called once, in this order, and must not block.
  struct Callbacks {
    std::function<void()> on_start;
    // The command has ended, or was refused, and the report is final.
    std::function<void()> on_exit;
    // No process is left. Until then, those that outlive the command need the tracer for each call that the filter
    // stops.
    std::function<void()> on_end;
  };

  // lib/directory/engine/tracer.ts describes the parameters and the report.
  static std::shared_ptr<Tracer> Start(Value parameters, Callbacks callbacks);

  // What is known so far. It never waits for the store.
  Value Report();

 private:
  void Run(const Value& parameters, Callbacks& callbacks);
  void Publish(const Value::Object& facts);

  Observations observations_;
  Value::Object facts_;
};

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_TRACER_H_
