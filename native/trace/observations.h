#ifndef ARCHIL_BENCH_TRACE_OBSERVATIONS_H_
#define ARCHIL_BENCH_TRACE_OBSERVATIONS_H_

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "trace/tally.h"

namespace archil_bench::trace {

// What the trace has shown so far. Hold `mutex` for every use, and make no call on a file meanwhile.
struct Observations {
  // Records that a program did something that the tracer cannot follow. lib/report/explain/unseen.ts has the codes.
  void NoteUnseen(const std::string& code, const std::string& program) {
    std::set<std::string>& programs = unseen[code];
    if (programs.size() < kMostNames) programs.insert(program);
  }

  void NoteExecutable(const std::string& program, const std::string& executable) {
    if (executables.size() < kMostNames) executables[program] = executable;
  }

  static constexpr size_t kMostNames = 128;

  std::mutex mutex;
  Tally tally;
  // Where the command runs, and whether that folder alone is the store.
  std::string folder;
  bool is_one_folder = false;
  // The calls on files of any file system, apart from the operating system's own.
  int64_t file_calls = 0;
  // The time of the calls on the store whose files have one of the suffixes that were asked for.
  int64_t suffix_ns = 0;
  // How often a thread has been stopped. It needs no lock.
  std::atomic<int64_t> stops{0};
  // Sampled: the time in page faults of `mappers`, with no call on the store in flight.
  int64_t fault_ns = 0;
  // The processes that have mapped a file of the store.
  std::set<pid_t> mappers;
  std::map<std::string, std::set<std::string>> unseen;
  // For each program, the name of the file that runs it, which for a script is its interpreter.
  std::map<std::string, std::string> executables;
  // Whether the command has ended, so that nothing more is counted.
  bool is_final = false;
};

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_OBSERVATIONS_H_
