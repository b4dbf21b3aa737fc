#include "trace/tasks.h"

#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <utility>

namespace archil_bench::trace {
namespace {

// A number in /proc/TID/status, or 0.
pid_t FieldOf(const std::string& status, const std::string& name) {
  const size_t at = status.find("\n" + name + ":");
  return at == std::string::npos ? 0 : std::strtol(&status[at + name.size() + 2], nullptr, 10);
}

bool StopsJob(int signal) { return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

}  // namespace

Tasks::Tasks(pid_t command, std::string program, bool uses_filter, Observer& observer)
    : uses_filter_(uses_filter), observer_(observer) {
  auto process = std::make_shared<Process>();
  process->pid = command;
  process->program = std::move(program);
  tasks_.emplace(command, Task{Tracee(command), std::move(process)});
}

void Tasks::Handle(pid_t tid, int status, int64_t now_ns) {
  if (!WIFSTOPPED(status)) return Remove(tid, now_ns);
  Task* task = Find(tid);
  if (task == nullptr) return Tracee(tid).Resume(!uses_filter_);
  int signal = 0;
  switch (Tracee::EventOf(status)) {
    case Tracee::Event::kSeccomp:
      if (uses_filter_) OnSyscallStop(*task, true, now_ns);
      break;
    case Tracee::Event::kExec:
      OnExec(*task, now_ns);
      break;
    case Tracee::Event::kStop:
      if (StopsJob(WSTOPSIG(status))) return task->tracee.Listen();
      break;
    case Tracee::Event::kNone:
      if (Tracee::IsSyscallStop(status)) {
        task->is_in_syscall = !uses_filter_ && !task->is_in_syscall;
        OnSyscallStop(*task, task->is_in_syscall, now_ns);
      } else {
        signal = WSTOPSIG(status);
      }
      break;
    default:
      // A new process takes its parent's name, so it is added before that parent can end or change.
      Find(task->tracee.EventThread());
  }
  task->tracee.Resume(!uses_filter_ || task->call.has_value(), signal);
}

std::set<std::string> Tasks::RunningPrograms() const {
  std::set<std::string> programs;
  for (const auto& entry : tasks_) programs.insert(entry.second.process->program);
  return programs;
}

// A new thread may stop before its parent's event tells of it.
Task* Tasks::Find(pid_t tid) {
  if (const auto known = tasks_.find(tid); known != tasks_.end()) return &known->second;
  const std::string status = ReadFile(ProcPath(tid, "status"));
  const pid_t pid = FieldOf(status, "Tgid");
  if (pid == 0 || status.find("\nState:\tZ") != std::string::npos) return nullptr;
  const auto source = tasks_.find(pid == tid ? FieldOf(status, "PPid") : pid);
  auto process = source == tasks_.end() ? std::make_shared<Process>() : source->second.process;
  if (process->pid != pid) {
    process = std::make_shared<Process>(*process);
    process->pid = pid;
    observer_.OnNewProcess(*process);
  }
  return &tasks_.emplace(tid, Task{Tracee(tid), std::move(process)}).first->second;
}

void Tasks::OnSyscallStop(Task& task, bool is_entry, int64_t now_ns) {
  if (!is_entry && !task.call) return;
  const auto registers = task.tracee.ReadRegisters();
  if (!is_entry) return observer_.OnExit(task, registers ? registers->result : 0, now_ns);
  if (registers) observer_.OnEntry(task, *registers);
}

void Tasks::OnExec(Task& task, int64_t now_ns) {
  const pid_t caller = task.tracee.EventThread();
  // Another thread has called exec, and has taken over the leader's id.
  if (caller != task.tracee.tid()) {
    Remove(caller, now_ns);
    observer_.OnEnd(task, now_ns);
    task = {Tracee(task.tracee.tid()), task.process, std::nullopt, !uses_filter_};
  }
  observer_.OnExec(task);
}

void Tasks::Remove(pid_t tid, int64_t now_ns) {
  const auto task = tasks_.find(tid);
  if (task == tasks_.end()) return;
  observer_.OnEnd(task->second, now_ns);
  tasks_.erase(task);
}

}  // namespace archil_bench::trace
