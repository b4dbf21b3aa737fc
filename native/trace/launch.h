#ifndef ARCHIL_BENCH_TRACE_LAUNCH_H_
#define ARCHIL_BENCH_TRACE_LAUNCH_H_

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "trace/filter.h"
#include "trace/proc.h"

namespace archil_bench::trace {

// Why no trace could be taken.
struct Refusal {
  // `ptrace`, `fork`, `chdir` or `exec`.
  std::string step;
  int error;
};

// Forks a process that is traced before it calls `run`, which must be safe after a fork. `filter` may be null. The
// process first stops for a SIGURG, which it ignores. Throws a Refusal.
pid_t ForkTraced(const Filter* filter, const std::function<void()>& run);

struct Program {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  std::string folder;
  // The program gets these descriptors as 0, 1, 2 and so on. None may be lower than its new number.
  std::vector<int> descriptors;
  bool new_session;
};

// A program that has been started under the tracer.
class Launch {
 public:
  // Throws a Refusal.
  Launch(const Program& program, const Filter* filter);

  pid_t pid() const { return pid_; }

  // Once the process has ended: throws a Refusal if it never became the program.
  void RequireStarted() const;

 private:
  pid_t pid_;
  Descriptor errors_;
};

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_LAUNCH_H_
