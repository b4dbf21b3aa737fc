#ifndef ARCHIL_BENCH_TRACE_TASKS_H_
#define ARCHIL_BENCH_TRACE_TASKS_H_

#include <sys/types.h>

#include <memory>
#include <set>
#include <string>
#include <unordered_map>

#include "trace/observer.h"
#include "trace/task.h"

namespace archil_bench::trace {

// Follows the threads and processes of a command. It passes on their signals, and resumes each after every stop.
class Tasks {
 public:
  Tasks(pid_t command, std::string program, bool uses_filter, Observer& observer);

  // Takes what waitpid has returned.
  void Handle(pid_t tid, int status, int64_t now_ns);

  std::set<std::string> RunningPrograms() const;

 private:
  // Null if the thread is gone.
  Task* Find(pid_t tid);
  void OnSyscallStop(Task& task, bool is_entry, int64_t now_ns);
  void OnExec(Task& task, int64_t now_ns);
  void Remove(pid_t tid, int64_t now_ns);

  const bool uses_filter_;
  Observer& observer_;
  std::unordered_map<pid_t, Task> tasks_;
};

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_TASKS_H_
