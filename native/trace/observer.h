#ifndef ARCHIL_BENCH_TRACE_OBSERVER_H_
#define ARCHIL_BENCH_TRACE_OBSERVER_H_

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "data/value.h"
#include "trace/calibration.h"
#include "trace/observations.h"
#include "trace/scope.h"
#include "trace/task.h"

namespace archil_bench::trace {

// Decides at each stop whether the call is on the store, and counts it.
class Observer {
 public:
  // lib/directory/engine/tracer.ts describes the parameters.
  Observer(const Value& parameters, pid_t command, const Calibration& calibration, Observations& observations);

  // Sets `task.call` if it needs the stop at the call's exit.
  void OnEntry(Task& task, const Registers& registers);
  void OnExit(Task& task, int64_t result, int64_t now_ns);
  // The process runs a new program.
  void OnExec(Task& task);
  void OnNewProcess(const Process& process);
  void OnEnd(const Task& task, int64_t now_ns);

 private:
  void Observe(Task& task, const Syscall& syscall, const Registers& registers);
  // Returns whether the path was a marker.
  bool FollowMarker(const Task& task, const std::string& path);
  void StartIn(const Task& task, const std::string& folder);
  void Locate(const Task& task, OpenCall& call);
  void LocateAgain(const Task& task, OpenCall& call, int64_t result);
  void BeginLastCloses(const Task& task);
  Account AccountOf(const Task& task, const OpenCall& call, Scope::Outcome outcome);
  const std::shared_ptr<Resolver>& ResolverOf(const Task& task);
  void NoteUnseen(const char* code, const Task& task);
  void SetMapsStore(Process& process, bool maps_store);

  const pid_t command_;
  const Calibration& calibration_;
  Observations& observations_;
  const std::string folder_;
  // Empty unless the command marks the parts of its run that count.
  const std::string marker_;
  const std::string ignored_name_;
  const std::set<std::string> own_folders_;
  const std::set<std::string> suffixes_;
  const FileSystemTypes types_;

  // Null until the counting starts.
  std::optional<Scope> scope_;
  bool is_counting_ = false;
  uint64_t view_changes_ = 0;
  std::map<std::string, std::shared_ptr<Resolver>> resolvers_;
};

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_OBSERVER_H_
