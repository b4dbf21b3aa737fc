#ifndef ARCHIL_BENCH_TRACE_TASK_H_
#define ARCHIL_BENCH_TRACE_TASK_H_

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "trace/calibration.h"
#include "trace/resolver.h"
#include "trace/syscalls.h"
#include "trace/tracee.h"

namespace archil_bench::trace {

// What the threads of one process share.
struct Process {
  pid_t pid = 0;
  // Its name when it started. A program may later put its arguments there.
  std::string program;
  // Whether it has mapped a file of the store.
  bool maps_store = false;
  std::shared_ptr<Resolver> resolver;
  // The count of changes to any view when `resolver` was chosen.
  uint64_t view_changes = 0;
};

// A call whose exit the tracer waits for.
struct OpenCall {
  const Syscall* syscall = nullptr;
  Kind kind = Kind::kOther;
  // Keeps `place` valid.
  std::shared_ptr<Resolver> resolver;
  Place place = {nullptr, ""};
  // Null for a call on a descriptor.
  std::optional<Spelling> spelling;
  int fd = -1;
  // The second descriptor of a call that moves data between two.
  int other_fd = -1;
  bool is_folder = false;
  // It asks for a lock, and waits while another process holds that.
  bool awaits_holder = false;
  Reading entry;
};

// One traced thread.
struct Task {
  Tracee tracee;
  std::shared_ptr<Process> process;
  std::optional<OpenCall> call = std::nullopt;
  // Without a filter, the stops at entry and exit look alike.
  bool is_in_syscall = false;
};

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_TASK_H_
