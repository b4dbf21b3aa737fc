#ifndef ARCHIL_BENCH_TRACE_TRACEE_H_
#define ARCHIL_BENCH_TRACE_TRACEE_H_

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "trace/proc.h"

namespace archil_bench::trace {

struct Registers {
  uint64_t number;
  // Valid on entry to a call.
  std::array<uint64_t, 6> arguments;
  // Valid on exit from a call: its value, or a negative errno.
  int64_t result;
};

// One thread under ptrace. Only the thread that attached to it may use this, and only while the tracee is stopped.
class Tracee {
 public:
  enum class Event { kNone = 0, kFork = 1, kVfork = 2, kClone = 3, kExec = 4, kSeccomp = 7, kStop = 128 };

  // Attaches to a process and to all that it will start. They are killed if this thread ends. Returns an errno, or 0.
  static int Seize(pid_t pid);

  static Event EventOf(int wait_status) { return static_cast<Event>(wait_status >> 16); }
  static bool IsSyscallStop(int wait_status);

  explicit Tracee(pid_t tid);

  pid_t tid() const { return tid_; }

  // Null for a 32-bit program, and for a thread that was just killed.
  std::optional<Registers> ReadRegisters() const;
  std::optional<uint64_t> ReadWord(uint64_t address) const;
  // Null if the memory cannot be read.
  std::optional<std::string> ReadPath(uint64_t address) const;
  // The thread that the event is about.
  pid_t EventThread() const;
  Scheduling scheduling() const { return ReadScheduling(schedstat_); }

  // Lets it run, with a signal unless that is 0. With `to_syscall` it stops at its next entry to a call or exit from
  // one.
  void Resume(bool to_syscall, int signal = 0) const;
  // Leaves it stopped by job control, until SIGCONT.
  void Listen() const;

 private:
  pid_t tid_;
  Descriptor schedstat_;
};

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_TRACEE_H_
