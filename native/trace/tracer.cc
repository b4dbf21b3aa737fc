#include "trace/tracer.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cerrno>
#include <exception>
#include <thread>
#include <utility>

#include "os/system.h"
#include "trace/calibration.h"
#include "trace/filter.h"
#include "trace/launch.h"
#include "trace/observer.h"
#include "trace/page_faults.h"
#include "trace/tasks.h"

namespace archil_bench::trace {
namespace {

std::vector<std::string> TextsOf(const Value& list) {
  std::vector<std::string> texts;
  for (const Value& text : list.AsArray()) texts.push_back(text.AsString());
  return texts;
}

Program ProgramOf(const Value& parameters) {
  Program program = {TextsOf(parameters["arguments"]),
                     TextsOf(parameters["environment"]),
                     parameters["folder"].AsString(),
                     {},
                     parameters["newSession"].AsBool()};
  for (const Value& fd : parameters["descriptors"].AsArray()) program.descriptors.push_back(fd.AsInteger());
  return program;
}

double Nanoseconds(timeval time) { return static_cast<double>(time.tv_sec * 1'000'000 + time.tv_usec) * 1000; }

Value ExitOf(int status) {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return Value::Object{{"code", WIFEXITED(status) ? Value(WEXITSTATUS(status)) : Value()},
                       {"signal", WIFSIGNALED(status) ? Value(WTERMSIG(status)) : Value()},
                       {"cpuNs", Nanoseconds(usage.ru_utime) + Nanoseconds(usage.ru_stime)}};
}

// Waking a CPU from sleep takes longer than most calls do, so the tracer looks for the next stop before it sleeps.
pid_t NextStop(int& status) {
  constexpr int64_t kPollNs = 60'000;
  for (const int64_t end_ns = os::NowNs() + kPollNs; os::NowNs() < end_ns; sched_yield()) {
    if (const pid_t tid = waitpid(-1, &status, __WALL | WNOHANG); tid != 0) return tid;
  }
  return waitpid(-1, &status, __WALL);
}

void CallOnce(std::function<void()>& callback) {
  if (callback) std::exchange(callback, nullptr)();
}

}  // namespace

std::shared_ptr<Tracer> Tracer::Start(Value parameters, Callbacks callbacks) {
  auto self = std::make_shared<Tracer>();
  std::thread([self] { SamplePageFaults(self->observations_); }).detach();
  std::thread([self, parameters = std::move(parameters), callbacks = std::move(callbacks)]() mutable {
    try {
      self->Run(parameters, callbacks);
    } catch (const Refusal& refusal) {
      self->Publish({{"refusal", Value::Object{{"step", refusal.step}, {"errno", refusal.error}}}});
    } catch (const std::exception&) {
      self->Publish({{"refusal", Value::Object{{"step", "trace"}, {"errno", ENOMEM}}}});
    }
    for (auto* callback : {&callbacks.on_start, &callbacks.on_exit, &callbacks.on_end}) CallOnce(*callback);
  }).detach();
  return self;
}

void Tracer::Run(const Value& parameters, Callbacks& callbacks) {
  const Filter filter;
  const Calibration calibration(filter);
  const Program program = ProgramOf(parameters);
  const Launch launch(program, calibration.uses_filter() ? &filter : nullptr);
  Observer observer(parameters, launch.pid(), calibration, observations_);
  const std::string& path = program.arguments.at(0);
  Tasks tasks(launch.pid(), path.substr(path.rfind('/') + 1), calibration.uses_filter(), observer);
  Publish({{"pid", launch.pid()},
           {"usesFilter", calibration.uses_filter()},
           {"hasScheduling", calibration.has_scheduling()},
           {"samplesFaults", CanSamplePageFaults()},
           {"stopNs", calibration.stop_ns()}});
  CallOnce(callbacks.on_start);

  while (true) {
    int status = 0;
    const pid_t tid = NextStop(status);
    const int64_t now_ns = os::NowNs();
    if (tid < 0 && errno == EINTR) continue;
    if (tid < 0) return;
    ++observations_.stops;
    tasks.Handle(tid, status, now_ns);
    if (tid != launch.pid() || WIFSTOPPED(status) || !callbacks.on_exit) continue;
    launch.RequireStarted();
    {
      const std::lock_guard lock(observations_.mutex);
      observations_.tally.Pause(now_ns);
      for (const std::string& name : tasks.RunningPrograms()) observations_.NoteUnseen("background", name);
      observations_.is_final = true;
    }
    Publish({{"exit", ExitOf(status)}});
    CallOnce(callbacks.on_exit);
  }
}

void Tracer::Publish(const Value::Object& facts) {
  const std::lock_guard lock(observations_.mutex);
  facts_.insert(facts_.end(), facts.begin(), facts.end());
}

Value Tracer::Report() {
  const std::lock_guard lock(observations_.mutex);
  Tally tally = observations_.tally;
  tally.Pause(os::NowNs());
  Value::Object unseen;
  for (const auto& [code, programs] : observations_.unseen) {
    unseen.emplace_back(code, Value::Array(programs.begin(), programs.end()));
  }
  Value::Array executables;
  for (const auto& [program, file] : observations_.executables) executables.emplace_back(Value::Array{program, file});
  Value::Object report = facts_;
  report.insert(report.end(), {{"totals", tally.ToValue()},
                               {"folder", observations_.folder},
                               {"isOneFolder", observations_.is_one_folder},
                               {"fileCalls", observations_.file_calls},
                               {"suffixNs", observations_.suffix_ns},
                               {"stops", observations_.stops.load()},
                               {"faultNs", observations_.fault_ns},
                               {"unseen", std::move(unseen)},
                               {"executables", std::move(executables)}});
  return report;
}

}  // namespace archil_bench::trace
